//! # `broad-handler`
//!
//! ## What it does
//!
//! Reports a handler that is bare or catches `Exception` or `BaseException`, when every operation of
//! the body is understood, and at most three types cover all that plausible data can raise there.
//! It leaves a handler alone that skips a bad sample, falls back on other code, or is broad on purpose.
//!
//! ## Why
//!
//! A broad handler hides bugs, such as a misspelt name, along with the failure that it was written
//! for. A bare one also swallows Ctrl-C.
//!
//! ## Example
//!
//! ```python
//! def read_port(text: str):
//!     try:
//!         return int(text)
//!     except Exception:
//!         return 80
//! ```
//!
//! Use instead:
//!
//! ```python
//! def read_port(text: str):
//!     try:
//!         return int(text)
//!     except ValueError:
//!         return 80
//! ```
//!
//! ## Fix
//!
//! Replaces the handler's types, and adds the imports that the new ones need. Any other exception
//! then leaves the statement.
//!
//! The fix is safe if the body uses only the standard library, and the type of each of its values
//! is known, from a literal, an annotation, an `isinstance` or the call that made it. Otherwise it
//! is unsafe, since a value of an unusual class may raise something else. The type of a global, a
//! nonlocal or an attribute never counts as known, since other code can assign to it. Nor does an
//! annotation, if the file passes a value of unknown type, or the function is decorated or passed on.
//!
//! It is also unsafe if the handler catches Ctrl-C and the body waits for another program.

use std::collections::BTreeSet;

use python::digest::{Act, ActKind, Handler, Operation, Recovery};
use python::last_part;
use suggest_engine::facts;

use super::context::{Candidate, Context, MAX_TYPES, signals_bug};
use super::exemptions::{
    has_unfinished_handler, is_in_generated_module, names_class_that_may_be_missing,
};
use super::hazards::{Hazard, Hazards};
use super::{Check, Finding, Rule, list_types};
use crate::advice::Suggestion;
use crate::fix::{Action, Fix, Safety};
use crate::reasons::describe_cause;

pub static RULE: Rule = Rule {
    name: "broad-handler",
    description: "A bare or broad handler where a specific type is likely",
    is_default: true,
    source: include_str!("broad_handler.rs"),
    check: Check::Statement(|context| Vec::from_iter(check(context))),
};

const MAX_ACTS: usize = 14;
/// One of these stands for two of its subclasses if either is rare, as `ValueError` does for text
/// that cannot be parsed and text that cannot even be decoded.
const FAMILIES: [&str; 2] = ["LookupError", "ValueError"];

/// A value of the wrong type causes these.
const FOR_WRONG_TYPES: [&str; 3] = ["AttributeError", "OverflowError", "TypeError"];

fn check(context: &Context) -> Option<Finding> {
    let index = context.find_broad_handler()?;
    let (file, statement) = (context.file, context.statement);
    let handler = &statement.handlers[index];
    if has_unfinished_handler(context)
        || is_in_generated_module(context)
        || is_meant_to_be_broad(context, handler)
    {
        return None;
    }
    let mut hazards = Hazards::find(context.inquiry.types.project, file, statement)?;
    // `except Exception` never caught Ctrl-C, so the narrowed handler must not.
    hazards
        .all
        .retain(|hazard| hazard.class.is_a("Exception") || !names_exception(handler));
    hazards.all.retain(|hazard| !decodes_commit_hash(hazard));
    let recovery = file.digest.recovery(statement, index)?;
    if skips_bad_sample(&recovery, &hazards.all)
        || falls_back(&recovery)
        || runs_against_alarm(context)
        || guards_only_against_the_unexpected(&hazards.all)
    {
        return None;
    }
    let chosen = choose_types(context, &hazards.all)?;
    let types = Vec::from_iter(&chosen);
    if types.len() > MAX_TYPES || names_class_that_may_be_missing(context, &types) {
        return None;
    }
    if types
        .iter()
        .any(|class| rests_on_ignorance(context, class, &hazards.all))
    {
        return None;
    }
    let suggestions = types
        .iter()
        .map(|candidate| explained(candidate, &hazards.all));
    let suggestions = suggestions.collect::<Option<Vec<_>>>()?;
    let (specific, broad) = (list_types(&suggestions, "and"), describe(handler));
    let may_be_for_interrupt = hazards.waits && !names_exception(handler);
    Some(Finding {
        rule: &RULE,
        span: context.handler_span(index),
        message: format!("catch {specific} instead of {broad}"),
        probability: probability(context, handler, &types),
        types: suggestions,
        fix: Some(Fix {
            action: Action::Narrow,
            handler: index,
            safety: if hazards.are_certain && !may_be_for_interrupt {
                Safety::Safe
            } else {
                Safety::Unsafe
            },
        }),
    })
}

fn describe(handler: &Handler) -> &'static str {
    if handler.types.is_none() {
        "everything"
    } else if handler.caught.iter().any(|name| name == "BaseException") {
        "`BaseException`"
    } else {
        "`Exception`"
    }
}

fn probability(context: &Context, handler: &Handler, types: &[&Candidate]) -> f64 {
    // A handler that also swallows Ctrl-C is worse, so it gets the more generous measure.
    if !names_exception(handler) {
        return context.share_of(types, &context.candidates);
    }
    let misses = types
        .iter()
        .map(|candidate| 1.0 - context.family_probability(&candidate.class));
    1.0 - misses.product::<f64>()
}

fn names_exception(handler: &Handler) -> bool {
    handler.caught.iter().any(|name| name == "Exception")
}

/// Returns the fewest types that cover the hazards, best first. Returns `None` if the file cannot
/// name one of them.
fn choose_types<'a>(context: &Context<'a>, hazards: &[Hazard]) -> Option<Vec<Candidate<'a>>> {
    let covers = |base: &Hazard, other: &Hazard| other.class.ancestors.contains(&base.class.name);
    let widest = Vec::from_iter(
        hazards
            .iter()
            .filter(|hazard| !hazards.iter().any(|base| covers(base, hazard))),
    );
    let names = Vec::from_iter(widest.iter().map(|hazard| {
        let class = &hazard.class;
        let is_shared = |base: &&str| {
            let is_rare_sibling = |other: &&Hazard| other.class.is_a(base) && !other.is_usual();
            let mut family = widest.iter().filter(|other| other.class.is_a(base));
            class.is_a(base)
                && widest.iter().any(is_rare_sibling)
                && family.any(|other| other.class.name != class.name)
        };
        FAMILIES.into_iter().find(is_shared).unwrap_or(&class.name)
    }));
    let candidates = BTreeSet::from_iter(names)
        .into_iter()
        .map(|name| context.candidate(name));
    let mut types = candidates.collect::<Option<Vec<_>>>()?;
    let likelihood = |candidate: &Candidate| context.family_probability(&candidate.class);
    types.sort_by(|left, right| likelihood(right).total_cmp(&likelihood(left)));
    Some(types)
}

/// Gives a type the reason of its likeliest hazard, since only those are sure to apply here.
fn explained(candidate: &Candidate, hazards: &[Hazard]) -> Option<Suggestion> {
    let class = &candidate.class;
    let covered = hazards
        .iter()
        .filter(|hazard| hazard.class.is_a(&class.name));
    let likeliest =
        covered.min_by_key(|hazard| (!hazard.is_usual(), hazard.class.name != class.name))?;
    Some(Suggestion {
        reason: describe_cause(&likeliest.to_cause(), class),
        ..candidate.suggestion.clone()
    })
}

// The exemptions.

fn is_meant_to_be_broad(context: &Context, handler: &Handler) -> bool {
    is_deliberate(handler)
        || backs_up_specific_types(context)
        || has_long_body(context)
        || runs_until_stopped(context)
        || runs_at_shutdown(context)
}

/// A handler that raises or hands the exception on hides nothing, and one with a comment such as
/// `noqa: BLE001` has been thought about.
fn is_deliberate(handler: &Handler) -> bool {
    handler.is_deliberate
}

/// Beside specific types, a broad one is a last resort that somebody chose.
fn backs_up_specific_types(context: &Context) -> bool {
    context.statement.names_specific_types()
}

/// A long body is guarded as a whole, and not for the failures of its single steps.
fn has_long_body(context: &Context) -> bool {
    context.statement.acts.len() > MAX_ACTS
}

/// The handler around a training loop or a `main()` is there to clean up, however the run ends.
fn runs_until_stopped(context: &Context) -> bool {
    context.acts().any(|act| act.is(Operation::LongRun))
}

/// The handler of a timer's signal raises its exception in whatever code is running.
fn runs_against_alarm(context: &Context) -> bool {
    let digest = &context.file.digest;
    digest.contains("signal.alarm(") || digest.contains("signal.setitimer(")
}

/// `__del__` may meet an object that was never completed, and modules that are already gone.
fn runs_at_shutdown(context: &Context) -> bool {
    context.file.digest.function_name(context.statement) == Some("__del__")
}

/// One odd item must not end a long run, whatever is wrong with it. Only the system can refuse a
/// body that raises nothing but `OSError`, as one that tidies files away does.
fn skips_bad_sample(recovery: &Recovery, hazards: &[Hazard]) -> bool {
    let reads_data = hazards.iter().any(|hazard| !hazard.class.is_a("OSError"));
    recovery.continues || recovery.is_per_item && reads_data
}

/// A handler that tries another way is right however the first one failed.
fn falls_back(recovery: &Recovery) -> bool {
    recovery.acts.iter().any(|act| !only_reports(act))
}

fn only_reports(act: &Act) -> bool {
    match act.kind {
        ActKind::Operation(_) => act.is_inner,
        _ => last_part(&act.name) == "exit" || facts::is_harmless(act) && !act.is_kept,
    }
}

/// A hash is ASCII, and nearly every project asks git for one.
fn decodes_commit_hash(hazard: &Hazard) -> bool {
    let (file, act) = hazard.to_cause().end;
    let code = file.digest.outline().source(act.position);
    hazard.class.name == "UnicodeDecodeError"
        && code.contains("rev-parse")
        && !["--abbrev-ref", "--git-dir", "--show", "--symbolic"]
            .iter()
            .any(|option| code.contains(option))
}

/// A value of unknown type forces a class such as `TypeError` into the fix. That is right for a
/// function's fresh argument. But if earlier code has worked with the value, the class probably cannot occur.
fn rests_on_ignorance(context: &Context, candidate: &Candidate, hazards: &[Hazard]) -> bool {
    let (digest, start) = (&context.file.digest, context.statement.position());
    let covered = hazards
        .iter()
        .filter(|hazard| hazard.class.is_a(&candidate.class.name));
    let mut causes = covered.map(Hazard::to_cause);
    // Whether an attribute of `self` is there depends on the order of calls, which its author knows.
    let is_probe = hazards
        .iter()
        .all(|hazard| hazard.class.name == "AttributeError");
    let is_of_self = |act: &Act| act.is(Operation::Attribute) && act.method.is_some() && !is_probe;
    FOR_WRONG_TYPES.contains(&candidate.class.name.as_str())
        && causes.all(|cause| {
            (!cause.is_sure || cause.start.traits.has("optional"))
                && (is_of_self(cause.start)
                    || digest.reads_familiar_unknown(cause.start.position, start))
        })
}

/// If the body has no usual failure, the handler is there for what nobody foresaw. A body that
/// only tries out an attribute, a name or an unpacking is another matter.
fn guards_only_against_the_unexpected(hazards: &[Hazard]) -> bool {
    let is_expected = |hazard: &Hazard| hazard.is_usual() && !signals_bug(&hazard.class);
    let is_probe = |name: &&str| hazards.iter().all(|hazard| hazard.class.name == *name);
    hazards.is_empty()
        || !hazards.iter().any(is_expected)
            && !["AttributeError", "NameError", "ValueError"]
                .iter()
                .any(is_probe)
}

#[cfg(test)]
mod tests;
