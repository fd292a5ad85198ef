//! The rules, which decide when code deserves a finding.
//!
//! A rule is one file of this folder, listed in [`RULES`]. The rest is shared by all rules:
//! `context` is what they are told about a statement, `hazards` proves all that a body can raise,
//! `widening` judges the fixes that catch more, and `exemptions` holds the reasons to stay quiet that
//! several rules have in common.

mod broad_handler;
mod call_site;
mod context;
mod dead_handler;
mod exemptions;
mod hazards;
mod loaders;
mod missing_handler;
mod standard_library;
#[cfg(test)]
mod testing;
mod unguarded_call;
mod widening;

use std::ops::Range;

use anyhow::{Result, anyhow};
use suggest_engine::{File, Project};

use crate::advice::Suggestion;
use crate::fix::{Action, Fix};
use crate::nearest::nearest;
pub(crate) use context::{Candidate, Context};

/// Settings, suppression comments and the output formats all learn the rules from this list.
pub static RULES: &[&Rule] = &[
    &broad_handler::RULE,
    &dead_handler::RULE,
    &missing_handler::RULE,
    &unguarded_call::RULE,
];

/// A finding is reported from this probability, unless the user sets `min-probability`.
pub const DEFAULT_MIN_PROBABILITY: f64 = 0.75;

#[derive(Debug)]
pub struct Rule {
    /// The name that users see and write, such as `broad-handler`.
    pub name: &'static str,
    /// What the rule reports, on one line with no final stop.
    pub description: &'static str,
    /// The rule is on unless the user turns it off.
    pub is_default: bool,
    /// The rule's own file, whose opening comment is its [`Self::explanation`].
    source: &'static str,
    check: Check,
}

/// What a rule looks at. It returns its findings however unlikely they are, since settings are
/// applied later.
#[derive(Debug)]
enum Check {
    /// The rule judges one try statement.
    Statement(fn(&Context) -> Vec<Finding>),
    /// The rule searches a whole text, and reports code that may lie outside any try statement.
    Text(fn(&TextContext) -> Vec<Finding>),
}

/// What a rule is told about a file, or about one cell of a notebook.
#[derive(Clone, Copy)]
pub struct TextContext<'a> {
    pub project: &'a Project,
    pub file: &'a File,
    pub cell: Option<usize>,
    /// The text that the spans of the findings point into.
    pub text: &'a str,
}

impl Rule {
    /// Finds a rule by its name. The error proposes the nearest name.
    pub fn named(name: &str) -> Result<&'static Self> {
        let found = RULES.iter().copied().find(|rule| rule.name == name);
        found.ok_or_else(|| match Self::nearest(name) {
            Some(rule) => anyhow!("unknown rule `{name}`; did you mean `{rule}`?"),
            None => {
                let known = Vec::from_iter(RULES.iter().map(|rule| format!("`{}`", rule.name)));
                anyhow!(
                    "unknown rule `{name}`, expected one of {}",
                    known.join(", ")
                )
            }
        })
    }

    /// Returns the name of the rule that a misspelt name probably means.
    pub(crate) fn nearest(name: &str) -> Option<&'static str> {
        nearest(name, RULES.iter().map(|rule| rule.name))
    }

    /// Returns the rule's page, in Markdown: what it does, why, an example, and its fix.
    pub fn explanation(&self) -> String {
        let comment = (self.source.lines()).map_while(|line| line.strip_prefix("//!"));
        String::from_iter(comment.flat_map(|line| [line.strip_prefix(' ').unwrap_or(line), "\n"]))
    }

    /// Checks whether the rule may report a file that has no try statement.
    pub(crate) fn checks_text(&self) -> bool {
        matches!(self.check, Check::Text(_))
    }

    pub(crate) fn check_text(&self, context: &TextContext) -> Vec<Finding> {
        match self.check {
            Check::Text(check) => check(context),
            Check::Statement(_) => Vec::new(),
        }
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// One thing that a rule reports. A try statement may have several.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: &'static Rule,
    /// The bytes of the text to underline.
    pub span: Range<usize>,
    pub message: String,
    /// How likely the types are to be right. It is compared with `min-probability`.
    pub probability: f64,
    /// The types to catch, best first. None is a subclass of another.
    pub types: Vec<Suggestion>,
    /// How to catch the types, if an edit can do that.
    pub fix: Option<Fix>,
}

impl Finding {
    /// Checks whether each type is a matter of its own. If they replace a handler's, they go together.
    pub(crate) fn has_separate_types(&self) -> bool {
        self.fix
            .as_ref()
            .is_none_or(|fix| matches!(fix.action, Action::Add | Action::Widen { .. }))
    }

    /// Drops some of the types, from the message too.
    pub(crate) fn retain_types(&mut self, keep: impl Fn(&Suggestion) -> bool) {
        let all = self.types.clone();
        self.types.retain(keep);
        // A dropped type may be the one that was to stand for some of the handler's own.
        if let Some(fix) = self.fix.as_mut().filter(|_| self.types.len() < all.len()) {
            fix.action = Action::Add;
        }
        for conjunction in ["and", "or"] {
            let [old, new] = [&all, &self.types].map(|types| list_types(types, conjunction));
            self.message = self.message.replace(&old, &new);
        }
    }
}

/// Runs on one try statement every rule that judges those.
pub(crate) fn check(context: &Context) -> Vec<Finding> {
    let findings = RULES.iter().flat_map(|rule| match rule.check {
        Check::Statement(check) => check(context),
        Check::Text(_) => Vec::new(),
    });
    findings.collect()
}

/// Lists types for a message, as in "`A`, `B` and `C`".
fn list_types(types: &[Suggestion], conjunction: &str) -> String {
    let names = Vec::from_iter(types.iter().map(|class| format!("`{}`", class.spelling)));
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => names.concat(),
    }
}

#[cfg(test)]
mod tests;
