//! # `missing-handler`
//!
//! ## What it does
//!
//! Reports a failure that the handlers were evidently meant to survive, but that neither they nor
//! those around them catch. Most often a call fails in two ways, and only one of them is handled.
//! It stays quiet if earlier code may have ruled the failure out, or made the input itself.
//!
//! ## Why
//!
//! The statement looks safe, but the failure that it overlooks still ends the program.
//!
//! ## Example
//!
//! ```python
//! import ast
//!
//! try:
//!     value = ast.literal_eval(text)
//! except ValueError:
//!     value = text
//! ```
//!
//! Use instead:
//!
//! ```python
//! import ast
//!
//! try:
//!     value = ast.literal_eval(text)
//! except (ValueError, SyntaxError):
//!     value = text
//! ```
//!
//! ## Fix
//!
//! Adds the types to a handler, with the imports that they need.
//!
//! The fix is safe if the statement has one handler, which recovers from another failure of the very
//! same call, and if nothing else in the body can raise the new types. The block must only log, pass,
//! continue or give an empty default. No decorator, and no `try` around the statement or around a
//! call of its function, may be getting the types now. The fix is never safe for the failure of a
//! request or a command, nor if it leaves a result of the body unset.
//!
//! There is no fix if the handler's block would not work for the new types: it reads an attribute
//! of the exception or a result that would be unset, it may try again for ever, or it deletes or
//! overwrites data. Nor is there one if a later handler would be hidden, if a function's refusal of
//! its input would be swallowed, or if a type comes from a module that may be missing. Write a handler
//! of its own for the type there.

mod feasibility;
mod handlers;
mod intent;
mod oversights;
mod remedy;
#[cfg(test)]
mod tests;

use python::last_part;
use suggest_engine::causes::Cause;
use suggest_engine::types::Type;

use super::context::{Candidate, Context, is_usual};
use super::exemptions::{has_unfinished_handler, is_in_generated_module, is_test};
use super::{Check, Finding, Rule, list_types};
use crate::Suggestion;
use crate::reasons::describe_cause;
use handlers::Handlers;
use oversights::{Oversight, is_os_error, is_timeout};

pub static RULE: Rule = Rule {
    name: "missing-handler",
    description: "A failure that the handlers were meant to survive, but do not catch",
    is_default: true,
    source: include_str!("missing_handler.rs"),
    check: Check::Statement(|context| Vec::from_iter(check(context))),
};

/// One call seldom fails in more ways than this.
const MAX_TYPES: usize = 5;
/// A longer body is guarded as a whole, and not for the failures of its single steps.
const MAX_ACTS: usize = 24;

/// A type to add, with the cause that calls for it.
struct Gap<'a> {
    candidate: &'a Candidate<'a>,
    cause: &'a Cause<'a>,
    oversight: Oversight,
}

fn check(context: &Context) -> Option<Finding> {
    if context.statement.acts.len() > MAX_ACTS
        || has_unfinished_handler(context)
        || is_in_generated_module(context)
        || is_in_test(context)
    {
        return None;
    }
    let handlers = Handlers::read(context)?;
    let gaps = find_gaps(context, &handlers);
    let handler = handlers.best_for(gaps.first()?.cause);
    let types = Vec::from_iter(gaps.iter().map(|gap| Suggestion {
        reason: describe_cause(gap.cause, &gap.candidate.class),
        ..gap.candidate.suggestion.clone()
    }));
    Some(Finding {
        rule: &RULE,
        span: context.handler_span(handler),
        message: format!("no handler catches {}", list_types(&types, "or")),
        probability: probability(context, &handlers, &gaps),
        fix: remedy::fix(context, &handlers, handler, &gaps),
        types,
    })
}

/// Returns the types to add, best first. None is a subclass of another.
fn find_gaps<'a>(context: &'a Context, handlers: &Handlers) -> Vec<Gap<'a>> {
    let mut gaps = Vec::new();
    for candidate in &context.candidates {
        let class = &candidate.class;
        let causes = context
            .causes()
            .filter(|cause| cause.class.name == class.name);
        let overlooked = causes
            .filter_map(|cause| Some((cause, Oversight::of(context, handlers, cause)?)))
            .min_by_key(|&(_, oversight)| oversight);
        if let Some((cause, oversight)) = overlooked
            && !is_exempt(context, handlers, class)
        {
            gaps.push(Gap {
                candidate,
                cause,
                oversight,
            });
        }
    }
    let all = Vec::from_iter(gaps.iter().map(|gap| gap.candidate));
    gaps.retain(|gap| !all.iter().any(|other| other.is_base_of(gap.candidate)));
    gaps.truncate(MAX_TYPES);
    gaps
}

/// Returns the share of the model's probability, among the usual failures of the body, that the
/// handlers would cover with the new ones. It is low if the model takes the statement to be about something else.
fn probability(context: &Context, handlers: &Handlers, gaps: &[Gap]) -> f64 {
    // A namesake leaves no doubt of what the statement is about.
    if gaps.iter().any(|gap| gap.oversight == Oversight::Namesake) {
        return 1.0;
    }
    let (mut covered, mut left_out) = (0.0, 0.0);
    for candidate in &context.candidates {
        let class = &candidate.class;
        let is_added = |gap: &Gap| gap.candidate.class.is_related_to(class);
        let is_usual_cause = |cause: &Cause| {
            let is_of_other_act = gaps.iter().all(|gap| gap.cause.start != cause.start);
            is_of_other_act && is_usual(cause) && candidate.catches(cause)
        };
        if handlers.name_relative_of(class) || gaps.iter().any(is_added) {
            covered += candidate.probability();
        } else if context.causes().any(is_usual_cause) {
            left_out += candidate.probability();
        }
    }
    covered / f64::max(covered + left_out, f64::MIN_POSITIVE)
}

fn is_in_test(
    Context {
        file, statement, ..
    }: &Context,
) -> bool {
    let function = file.digest.function_name(statement).unwrap_or_default();
    function.starts_with("test_") || is_test(file)
}

// The exemptions for one type.

fn is_exempt(context: &Context, handlers: &Handlers, class: &Type) -> bool {
    has_unknown_ancestors(class)
        || is_meant_for_outer_handler(handlers, class)
        || may_be_caught_by_another_name(handlers, class)
        || is_other_kind_of_os_error(handlers, class)
        || is_general_base(handlers, class)
        || is_raised_on_purpose(context, class)
        || is_meant_for_caller(context, class)
}

/// A class whose ancestors we do not know may derive from one that is caught already.
fn has_unknown_ancestors(class: &Type) -> bool {
    !class.are_ancestors_known
}

/// The new type would take an exception away from a statement around this one.
fn is_meant_for_outer_handler(handlers: &Handlers, class: &Type) -> bool {
    handlers
        .outer
        .iter()
        .any(|outer| outer.is_related_to(class))
}

/// A caught class of the same name is probably this one, reached through another module. One that
/// we know nothing about may be a base of any other class of its package. The timeouts that we know
/// are distinct, whatever their names.
fn may_be_caught_by_another_name(handlers: &Handlers, class: &Type) -> bool {
    let package = python::first_part(&class.name);
    handlers
        .all()
        .filter(|caught| !caught.is_builtin())
        .any(|caught| {
            let is_distinct =
                is_timeout(caught) && caught.are_ancestors_known && caught.home.is_none();
            last_part(&caught.name) == last_part(&class.name) && !is_distinct
                || !caught.are_ancestors_known && python::first_part(&caught.name) == package
        })
}

/// Whoever names one built-in kind of `OSError` has chosen to let the other kinds pass.
fn is_other_kind_of_os_error(handlers: &Handlers, class: &Type) -> bool {
    let is_chosen_kind =
        |caught: &Type| is_os_error(caught) || caught.name == "shutil.SameFileError";
    is_os_error(class) && handlers.all().any(is_chosen_kind)
}

/// Whoever names `OutOfMemoryError` does not want every `RuntimeError`. The bases of missing files and
/// modules are different, since they stand for failures of the same kind.
fn is_general_base(handlers: &Handlers, class: &Type) -> bool {
    class.is_builtin()
        && !matches!(class.name.as_str(), "ImportError" | "OSError")
        && handlers.name_relative_of(class)
}

/// The new type would swallow what the body itself raises past its handlers.
fn is_raised_on_purpose(context: &Context, class: &Type) -> bool {
    let mut causes = context.causes();
    causes.any(|cause| cause.depth == 0 && cause.fact.is_none() && cause.class.is_a(&class.name))
}

/// The function lets the type out because one of its callers handles it.
fn is_meant_for_caller(context: &Context, class: &Type) -> bool {
    context.inquiry.is_awaited_by_caller(class)
}
