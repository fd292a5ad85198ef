//! Decides whether the missing types can be added to a handler, and whether that is safe.

use python::digest::{ActKind, Imported, Meaning, Part};
use python::first_part;
use suggest_engine::causes::Cause;
use suggest_engine::types::Type;

use super::Gap;
use super::handlers::Handlers;
use super::intent::is_absence;
use super::oversights::{Oversight, is_failure_of_other_program, is_os_error};
use crate::fix::{Action, Fix, Safety};
use crate::rules::context::{Context, signals_bug};
use crate::rules::exemptions::names_class_that_may_be_missing;
use crate::rules::widening;

/// These modules of the standard library define classes of the table of facts, and every Python has them.
#[rustfmt::skip]
const ALWAYS_THERE: [&str; 16] = [
    "asyncio", "binascii", "concurrent", "configparser", "csv", "gzip", "http", "json", "pickle",
    "queue", "socket", "struct", "subprocess", "tarfile", "urllib", "zipfile",
];

/// Returns `None` if adding the types to the handler with this index could break the code.
pub fn fix(context: &Context, handlers: &Handlers, handler: usize, gaps: &[Gap]) -> Option<Fix> {
    let addition = Addition {
        context,
        handlers,
        handler,
        gaps,
    };
    if addition.needs_doubtful_module() || addition.swallows_refusal() {
        return None;
    }
    let classes = Vec::from_iter(gaps.iter().map(|gap| &*gap.candidate.class));
    let safety = match widening::judge(context, handler, &classes)? {
        Safety::Safe if addition.is_same_failure() => Safety::Safe,
        _ => Safety::Unsafe,
    };
    let action = match addition.covered_elements() {
        None | Some(0) => Action::Add,
        Some(covered) => Action::Widen { covered },
    };
    Some(Fix {
        action,
        handler,
        safety,
    })
}

struct Addition<'a> {
    context: &'a Context<'a>,
    handlers: &'a Handlers<'a>,
    handler: usize,
    gaps: &'a [Gap<'a>],
}

impl Addition<'_> {
    /// Returns a bit for each of the handler's types that a new one covers, or `None` if its types
    /// cannot be rewritten.
    fn covered_elements(&self) -> Option<u64> {
        let Context {
            file, statement, ..
        } = self.context;
        let handler = &statement.handlers[self.handler];
        let types = file
            .digest
            .handler_types(statement)
            .into_iter()
            .nth(self.handler)?;
        let count = types.parts.len();
        if types.has_comment || count != handler.elements.len() || count > u64::BITS as usize {
            return None;
        }
        let class_of = |part: &Part| {
            let name = match &part
                .members
                .first()
                .filter(|_| part.joint.is_none())?
                .meaning
            {
                Meaning::Builtin(name) => *name,
                Meaning::Class(path) | Meaning::Imported(Imported { path, .. }) => path,
                _ => return None,
            };
            let index = handler.caught.iter().position(|caught| caught == name)?;
            Some(self.handlers.own[self.handler].classes[index])
        };
        let is_covered = |class: &Type| {
            self.gaps
                .iter()
                .any(|gap| class.is_a(&gap.candidate.class.name))
        };
        let bits = types.parts.iter().enumerate();
        bits.map(|(index, part)| Some(u64::from(is_covered(class_of(part)?)) << index))
            .sum()
    }

    /// The new types would also stop what is meant to end the run.
    fn swallows_refusal(&self) -> bool {
        let mut uncovered = self
            .context
            .causes()
            .filter(|cause| !self.handlers.cover(&cause.class));
        uncovered.any(|cause| {
            let mut swallowing = self.gaps.iter().filter(|gap| gap.candidate.catches(cause));
            swallowing.any(|gap| self.is_refusal(cause, gap))
        })
    }

    /// Checks whether a cause that a gap's type would catch is a deliberate stop.
    fn is_refusal(&self, cause: &Cause, gap: &Gap) -> bool {
        let (home, end) = cause.end;
        let is_of_gap = gap.cause.start == cause.start;
        if end.kind != ActKind::Raise || home.is_installed() {
            // The `RuntimeError` of a damaged file is also that of weights which do not fit their model.
            return !is_of_gap && signals_bug(&cause.class);
        }
        // Whoever catches one of a function's own classes, or its "not found", has probably seen the others.
        let catches_sibling = self.handlers.handled().any(|other| {
            other.start == cause.start && (other.class.home.is_some() || is_absence(&other.class))
        });
        let is_announced = is_of_gap
            && gap.cause.fact.is_none()
            && (gap.oversight != Oversight::WrongType || !cause.class.is_builtin());
        !is_announced || catches_sibling
    }

    /// A library that the file does not load in any case may not be installed.
    fn needs_doubtful_module(&self) -> bool {
        let (digest, position) = (&self.context.file.digest, self.context.statement.position());
        let imports = digest.imports();
        let is_loaded = |package| {
            let mut of_package = imports.of_package(package);
            of_package.any(|import| {
                import.is_global && digest.is_unconditional_for(import.reach.start, position)
            })
        };
        let candidates = Vec::from_iter(self.gaps.iter().map(|gap| gap.candidate));
        names_class_that_may_be_missing(self.context, &candidates)
            || self.packages_to_import().any(|package| !is_loaded(package))
    }

    /// Lists the packages that the fix would import from, besides those that are always there.
    fn packages_to_import(&self) -> impl Iterator<Item = &str> {
        let suggestions = self.gaps.iter().map(|gap| &gap.candidate.suggestion);
        suggestions
            .filter(|suggestion| suggestion.import.is_some())
            .map(|suggestion| first_part(&suggestion.exception))
            .filter(|package| !ALWAYS_THERE.contains(package))
    }

    /// The block then runs in the same state as before, for one more failure of the same call.
    fn is_same_failure(&self) -> bool {
        let (context, handlers) = (self.context, self.handlers);
        let is_only_from_guarded_calls = |gap: &Gap| {
            let mut causes = context
                .causes()
                .filter(|cause| gap.candidate.catches(cause));
            gap.oversight == Oversight::SameCall
                && gap.candidate.class.name != "ImportError"
                // A timeout, a refusal, an outage and a command's status each tell a caller something
                // else, so none of them may silently take the place of another.
                && !is_failure_of_other_program(&gap.candidate.class)
                && causes.all(|cause| handlers.guarding(cause.start).is_some())
        };
        // Around a loader, `except OSError` mostly means that the file may be absent. To carry on without
        // such a file is not to carry on without one that is damaged.
        !handlers.all().all(is_os_error)
            && !handlers.are_about_missing_file()
            && context.knows_every_call()
            && self.gaps.iter().all(is_only_from_guarded_calls)
            // Another release of a library may keep the class elsewhere.
            && self.packages_to_import().next().is_none()
    }
}
