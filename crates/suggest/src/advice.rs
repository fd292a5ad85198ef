//! The ranked suggestions for one try statement, and the findings that the rules make of them.

use suggest_engine::file::{has_too_many_handlers, is_broad};
use suggest_engine::inquiry::Inquiry;
use suggest_engine::model::is_label;
use suggest_engine::{File, Model, Project, Statement};

use crate::rules::{self, Candidate, Context, Finding};
use crate::spelling::Speller;

/// The number of suggestions that are worth showing.
pub(crate) const SHORTLIST_LENGTH: usize = 5;
/// The shortlist grows until it has this many types that the handlers lack.
const UNCOVERED_IN_SHORTLIST: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice {
    /// The types to catch, best first. The statement's own handlers do not affect their order.
    /// There are five to twenty, so show [`Self::shortlist`] outside completion.
    pub suggestions: Vec<Suggestion>,
    findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    /// The resolved name, as `catchwise mine` gives it: `KeyError` or `pkg.errors.Bad`.
    pub exception: String,
    /// How this file can write the class at this statement, once it has `import`.
    pub spelling: String,
    /// The import that the spelling needs, with no line end: `from pkg.errors import Bad`.
    pub import: Option<String>,
    /// The probability that a developer who names specific types here names this one.
    pub probability: f64,
    /// The strongest evidence, as a clause with no final stop: "line 12 raises it".
    pub reason: String,
    /// Whether one of the statement's handlers catches the class already, or a base of it.
    pub is_covered: bool,
}

impl Advice {
    /// Advises on a statement of `file`, which must be one of the project's files.
    pub fn new(project: &Project, file: &File, statement: &Statement, model: &Model) -> Self {
        Self::ranked_by(project, file, statement, |inquiry| {
            model.rank(&statement.terms, &inquiry.evidence())
        })
    }

    /// Advises with given probabilities for resolved names, in place of a model's.
    pub fn from_scores(
        project: &Project,
        file: &File,
        statement: &Statement,
        mut scores: Vec<(String, f64)>,
    ) -> Self {
        scores.retain(|(name, _)| !is_broad(name));
        scores.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        Self::ranked_by(project, file, statement, |_| scores)
    }

    fn ranked_by(
        project: &Project,
        file: &File,
        statement: &Statement,
        rank: impl FnOnce(&mut Inquiry) -> Vec<(String, f64)>,
    ) -> Self {
        if file.is_past_limits() || has_too_many_handlers(statement) {
            return Self::default();
        }
        let mut inquiry = Inquiry::new(project, file, statement);
        let speller = Speller::new(project, file, statement);
        let ranked = rank(&mut inquiry).into_iter();
        let candidates = ranked
            .filter_map(|(name, probability)| candidate(&mut inquiry, &speller, &name, probability))
            .collect();
        let context = Context::new(inquiry, candidates);
        let findings = rules::check(&context);
        let candidates = context.candidates.into_iter();
        Self {
            suggestions: candidates.map(|candidate| candidate.suggestion).collect(),
            findings,
        }
    }

    /// Returns the five best suggestions. The best built-in and the three best that no handler
    /// covers follow in their order, if they are not among the five.
    pub fn shortlist(&self) -> Vec<&Suggestion> {
        let all = || self.suggestions.iter();
        let builtin = all().find(|suggestion| is_label(&suggestion.exception));
        let mut wanted = Vec::from_iter(all().take(SHORTLIST_LENGTH).chain(builtin));
        wanted.extend(self.uncovered().take(UNCOVERED_IN_SHORTLIST));
        Vec::from_iter(all().filter(|suggestion| wanted.contains(suggestion)))
    }

    /// Lists the suggestions that none of the statement's handlers covers, best first.
    pub fn uncovered(&self) -> impl Iterator<Item = &Suggestion> {
        let suggestions = self.suggestions.iter();
        suggestions.filter(|suggestion| !suggestion.is_covered)
    }

    /// Returns the findings that reach a probability. Settings and comments may yet silence them.
    pub fn findings(&self, min_probability: f64) -> impl Iterator<Item = &Finding> {
        let findings = self.findings.iter();
        findings.filter(move |finding| finding.probability >= min_probability)
    }
}

impl Suggestion {
    /// Returns the suggestion on one line, with its probability, reason and import.
    pub fn explain(&self) -> String {
        let mut line = format!("`{}`", self.spelling);
        // A rule that asks no model gives a probability of 1, which is no estimate.
        if self.probability < 1.0 {
            line += &format!(" ({})", self.percent());
        }
        line += &format!(": {}", self.reason);
        if let Some(import) = &self.import {
            line += &format!("; needs `{import}`");
        }
        line
    }

    /// Returns the probability as a percentage, never rounded to 0% or 100%.
    pub fn percent(&self) -> String {
        match 100.0 * self.probability {
            ..1.0 => "<1%".into(),
            percent => format!("{:.0}%", percent.min(99.0)),
        }
    }
}

/// Returns `None` if `name` is no class, or if no code at the statement can refer to it.
fn candidate<'a>(
    inquiry: &mut Inquiry<'a>,
    speller: &Speller,
    name: &str,
    probability: f64,
) -> Option<Candidate<'a>> {
    let file = inquiry.file;
    let from_evidence = inquiry.classes.get(name).cloned();
    let class = from_evidence.or_else(|| inquiry.types.get(file, name))?;
    let mut handlers = inquiry.statement.handlers.iter();
    let is_covered = handlers.any(|handler| inquiry.types.catches(file, handler, &class));
    Candidate::new(inquiry, speller, class, probability, is_covered)
}
