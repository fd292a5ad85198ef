//! What a rule is told about one try statement, and the probabilities that it can ask for.

use std::iter::once;
use std::ops::Range;
use std::rc::Rc;

use python::digest::Act;
use suggest_engine::causes::Cause;
use suggest_engine::file::is_broad;
use suggest_engine::inquiry::Inquiry;
use suggest_engine::types::{Type, Types};
use suggest_engine::{File, Statement};

use crate::advice::Suggestion;
use crate::reasons::reason;
use crate::spelling::Speller;

/// A fix with more types than this would be harder to read than the handler that it replaces.
pub const MAX_TYPES: usize = 3;
/// A type with at least this probability is worth naming beside the best one.
pub const PLAUSIBLE: f64 = 0.2;
/// Callees that make more unknown calls than this may raise much more than they show.
const MAX_UNKNOWN_CALLS_IN_CALLEES: usize = 2;
/// [`Context::share_of`] never divides by less than this, since a small total means that the
/// model knows little of the body.
const MIN_TOTAL: f64 = 0.8;
/// The same limit is lower when the table of facts knows every call of the body.
const MIN_TOTAL_OF_KNOWN_BODY: f64 = 0.5;
/// These mostly signal a bug or an abstract method, and not a failure that callers should expect.
const BUG_TYPES: [&str; 4] = [
    "AssertionError",
    "NotImplementedError",
    "RuntimeError",
    "TypeError",
];

/// One try statement with its evidence and its ranked types.
///
/// An *act* is something that code does and that may raise: a call, a subscript, an import. A
/// *cause* is one way for an act of the body to raise a class. Its `depth` is 0 if the act raises
/// the class itself, 1 if the function that it calls does, and so on.
pub struct Context<'a> {
    pub file: &'a File,
    pub statement: &'a Statement,
    pub inquiry: Inquiry<'a>,
    /// The types that the model ranked, best first.
    pub candidates: Vec<Candidate<'a>>,
    /// What the statement catches, and what the try statements and `contextlib.suppress` blocks
    /// around it do. A name that resolves to no class, such as a variable, gives `None`.
    pub caught: Vec<Option<Rc<Type<'a>>>>,
}

/// A suggestion together with its class, whose ancestors the rules need.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub suggestion: Suggestion,
    pub class: Rc<Type<'a>>,
}

impl<'a> Candidate<'a> {
    /// Returns `None` if no code at the statement can refer to the class.
    pub fn new(
        inquiry: &Inquiry<'a>,
        speller: &Speller,
        class: Rc<Type<'a>>,
        probability: f64,
        is_covered: bool,
    ) -> Option<Self> {
        let spelling = speller.spell(&class)?;
        let suggestion = Suggestion {
            exception: speller.resolved_name(&class),
            spelling: spelling.written,
            import: spelling.import,
            probability,
            reason: reason(inquiry, &class),
            is_covered,
        };
        Some(Self { suggestion, class })
    }

    pub fn probability(&self) -> f64 {
        self.suggestion.probability
    }

    /// Checks whether a handler that names this type would stop the cause's exception.
    pub fn catches(&self, cause: &Cause) -> bool {
        cause.class.is_a(&self.class.name)
    }

    /// Checks whether `other` is a subclass of this type, and not the type itself.
    pub fn is_base_of(&self, other: &Self) -> bool {
        other.class.ancestors.contains(&self.class.name)
    }
}

impl<'a> Context<'a> {
    pub fn new(mut inquiry: Inquiry<'a>, candidates: Vec<Candidate<'a>>) -> Self {
        let (file, statement) = (inquiry.file, inquiry.statement);
        let handled = once(statement)
            .chain(file.guards(statement.position()))
            .flat_map(|statement| &statement.handlers)
            .flat_map(|handler| &handler.caught);
        let suppressed = file
            .digest
            .suppressions(statement.position())
            .flat_map(|suppression| &suppression.classes);
        let names = handled.chain(suppressed);
        let caught = names.map(|name| inquiry.types.get(file, name)).collect();
        Self {
            file,
            statement,
            inquiry,
            candidates,
            caught,
        }
    }

    /// Returns the candidate for a class that a rule has proven. The model leaves out the classes that it
    /// finds least likely, and those get a probability of 0.
    pub fn candidate(&self, name: &str) -> Option<Candidate<'a>> {
        let ranked = self
            .candidates
            .iter()
            .find(|ranked| ranked.class.name == name);
        ranked.cloned().or_else(|| {
            let project = self.inquiry.types.project;
            let class = Types::new(project, self.file).get(self.file, name)?;
            let is_covered = self.find_broad_handler().is_some();
            Candidate::new(
                &self.inquiry,
                &Speller::new(project, self.file, self.statement),
                class,
                0.0,
                is_covered,
            )
        })
    }

    /// Returns the acts of the body, without those of the functions that it defines or calls.
    pub fn acts(&self) -> impl Iterator<Item = &'a Act> {
        self.inquiry.acts()
    }

    pub fn causes(&self) -> impl Iterator<Item = &Cause<'a>> {
        self.inquiry.causes.all.iter()
    }

    /// Returns the calls of the body that the table of facts does not know. Those of the project's
    /// own functions are among them.
    pub fn unknown_calls(&self) -> &[&'a Act] {
        &self.inquiry.causes.unknown_calls
    }

    /// Counts the calls in the body's callees that neither the table nor the project knows.
    pub fn unknown_calls_in_callees(&self) -> usize {
        self.inquiry.causes.remote_unknowns
    }

    /// Checks whether the body's callees may raise much more than their causes show.
    pub fn has_opaque_callees(&self) -> bool {
        self.unknown_calls_in_callees() > MAX_UNKNOWN_CALLS_IN_CALLEES
    }

    /// Checks whether the table of facts knows every call of the body.
    pub fn knows_every_call(&self) -> bool {
        self.inquiry.knows_every_call()
    }

    /// Returns the index of the first handler that is bare or broad.
    pub fn find_broad_handler(&self) -> Option<usize> {
        let mut handlers = self.statement.handlers.iter();
        handlers.position(|handler| handler.caught.iter().any(|name| is_broad(name)))
    }

    /// Returns the span of a handler's types, or of its `except` if it is bare.
    pub fn handler_span(&self, handler: usize) -> Range<usize> {
        let handler = &self.statement.handlers[handler];
        handler.types.as_ref().unwrap_or(&handler.keyword).clone()
    }

    /// Returns the probability of a class, one of its bases or one of its subclasses. These add up
    /// because a handler seldom names two of them.
    pub fn family_probability(&self, class: &Type) -> f64 {
        let candidates = self.candidates.iter();
        let family = candidates.filter(|candidate| candidate.class.is_related_to(class));
        family.map(Candidate::probability).sum::<f64>().min(1.0)
    }

    /// Returns the probability of `chosen` and their relatives, as a fraction of that of `among`.
    ///
    /// The model leaves some probability to classes that it cannot name. Dividing by the total
    /// keeps that from counting against the chosen types.
    pub fn share_of<'b>(
        &self,
        chosen: &[&Candidate],
        among: impl IntoIterator<Item = &'b Candidate<'b>>,
    ) -> f64 {
        let (mut held, mut total) = (0.0, 0.0);
        for candidate in among {
            if self.is_idle_guess(candidate) {
                continue;
            }
            total += candidate.probability();
            if is_related_to_any(candidate, chosen) {
                held += candidate.probability();
            }
        }
        let min_total = if self.knows_every_call() {
            MIN_TOTAL_OF_KNOWN_BODY
        } else {
            MIN_TOTAL
        };
        f64::min(held / f64::clamp(total, min_total, 1.0), 1.0)
    }

    /// Checks whether the model ranks a type such as `TypeError` only because it is common: every call of
    /// the body is known, and none raises it.
    fn is_idle_guess(&self, candidate: &Candidate) -> bool {
        signals_bug(&candidate.class)
            && self.knows_every_call()
            && !self.has_related_cause(&candidate.class)
    }

    /// Checks whether the body can raise the class, one of its bases or one of its subclasses.
    pub fn has_related_cause(&self, class: &Type) -> bool {
        self.causes().any(|cause| cause.class.is_related_to(class))
    }
}

fn is_related_to_any(candidate: &Candidate, others: &[&Candidate]) -> bool {
    let mut others = others.iter();
    others.any(|other| other.class.is_related_to(&candidate.class))
}

/// Checks whether a cause is the failure that its act is usually guarded against, as `ValueError` is for
/// `int()`, whereas `OverflowError` is only possible.
pub fn is_usual(cause: &Cause) -> bool {
    cause.depth == 0 && cause.fact.is_some_and(|fact| fact.is_usual)
}

pub fn signals_bug(class: &Type) -> bool {
    BUG_TYPES.contains(&class.name.as_str())
}
