//! What the handlers of one statement catch, and how that fits what its body can raise.

use std::ptr;

use python::digest::{Act, HandlerBlock};
use suggest_engine::causes::Cause;
use suggest_engine::file::is_broad;
use suggest_engine::types::Type;

use super::intent::is_absence;
use crate::rules::context::Context;

pub struct Handlers<'a> {
    /// The statement's own handlers, in order.
    pub own: Vec<Handler<'a>>,
    /// The classes that the statements and `contextlib.suppress` blocks around it catch.
    pub outer: Vec<&'a Type<'a>>,
    /// The causes that the statement's own handlers stop, each with the index of its handler.
    handled: Vec<(&'a Cause<'a>, usize)>,
}

pub struct Handler<'a> {
    pub classes: Vec<&'a Type<'a>>,
    pub block: HandlerBlock,
}

impl<'a> Handlers<'a> {
    /// Returns `None` if nothing can be missing: there is no handler, one is broad, or one names a
    /// variable, which may hold any class.
    pub fn read(context: &'a Context) -> Option<Self> {
        let statement = context.statement;
        let classes = context.caught.iter().map(Option::as_deref);
        let mut classes: Vec<&Type> = classes.collect::<Option<_>>()?;
        if statement.handlers.is_empty() || classes.iter().any(|class| is_broad(&class.name)) {
            return None;
        }
        let mut own = Vec::new();
        for (index, handler) in statement.handlers.iter().enumerate() {
            own.push(Handler {
                classes: classes.drain(..handler.caught.len()).collect(),
                block: context.file.digest.handler_block(statement, index),
            });
        }
        let handled = context.causes().filter_map(|cause| {
            let index = own.iter().position(|own| own.is_written_for(cause))?;
            Some((cause, index))
        });
        Some(Self {
            handled: handled.collect(),
            own,
            outer: classes,
        })
    }

    /// Lists the classes that the statement's own handlers name.
    pub fn all(&self) -> impl Iterator<Item = &'a Type<'a>> {
        self.own.iter().flat_map(|own| own.classes.iter().copied())
    }

    pub fn cover(&self, class: &Type) -> bool {
        self.all().any(|caught| class.is_a(&caught.name))
    }

    /// Checks whether the handlers are only about something that is absent.
    pub fn are_about_missing_file(&self) -> bool {
        self.all().all(is_absence)
    }

    pub fn name_relative_of(&self, class: &Type) -> bool {
        self.own.iter().any(|own| own.names_relative_of(class))
    }

    /// Lists the causes that the handlers stop, wholly or in part.
    pub fn handled(&self) -> impl Iterator<Item = &'a Cause<'a>> {
        self.handled.iter().map(|&(cause, _)| cause)
    }

    /// Returns the index of the first handler that stops a failure of an act.
    pub fn guarding(&self, act: &Act) -> Option<usize> {
        let handled = self.handled.iter();
        let of_act = handled.filter(|(cause, _)| ptr::eq(cause.start, act));
        of_act.map(|&(_, handler)| handler).min()
    }

    /// Returns the index of the handler that a cause's class would best be added to.
    pub fn best_for(&self, cause: &Cause) -> usize {
        self.guarding(cause.start).unwrap_or(self.own.len() - 1)
    }
}

impl Handler<'_> {
    /// A subclass of a library's class counts too. That of a built-in, such as `JSONDecodeError`,
    /// says nothing of the other acts that raise its base.
    fn is_written_for(&self, cause: &Cause) -> bool {
        let raised = &cause.class;
        let is_meant = |caught: &&Type| {
            raised.is_a(&caught.name) || !raised.is_builtin() && caught.is_a(&raised.name)
        };
        cause.fact.is_none_or(|fact| fact.is_plausible) && self.classes.iter().any(is_meant)
    }

    pub fn names_relative_of(&self, class: &Type) -> bool {
        self.classes
            .iter()
            .any(|caught| caught.is_related_to(class))
    }
}
