//! Finds the try statements that wait for an exception to come out of another statement.

use std::ptr;

use python::digest::{Act, ActKind, Function};
use python::{first_part, last_part};

use crate::file::{File, NAMESAKE, Statement, is_broad};
use crate::inquiry::Inquiry;
use crate::similarity::MAX_POSTINGS;
use crate::types::{Type, Types};
use crate::{Project, causes, terms};

/// Limits how many statements are followed to see where their exceptions come from.
const MAX_FOLLOWED: usize = 24;
/// Limits how many of a file's own try statements are searched, since each of them may ask.
const MAX_NEIGHBOURS: usize = 200;

impl<'a> Inquiry<'a> {
    /// Checks whether a try statement around a call of this statement's function names a class that
    /// the body lets out. The statements of the same file are searched, and those that call a
    /// function of the same name.
    pub fn is_awaited_by_caller(&self, class: &Type) -> bool {
        let project = self.types.project;
        self.possible_callers()
            .filter(|&(home, other)| names(project, home, other, class))
            .take(MAX_FOLLOWED)
            .any(|(home, other)| {
                let causes = causes::find(&mut Types::new(project, home), home, other);
                causes.all.iter().any(|cause| {
                    let (end_file, end) = cause.end;
                    let is_own = |own: &causes::Cause| {
                        let (own_file, own_end) = own.end;
                        ptr::eq(own_file, end_file) && own_end.position == end.position
                    };
                    cause.depth > 0
                        && cause.class.is_a(&class.name)
                        && self.causes.all.iter().any(is_own)
                })
            })
    }

    /// Checks whether a try statement that may lead to this statement's function may catch a class,
    /// even by a broad handler. Where [`Self::is_awaited_by_caller`] needs proof, any doubt counts here.
    pub fn may_be_caught_by_caller(&self, class: &Type) -> bool {
        if self.file.statements().len() > MAX_NEIGHBOURS {
            return true;
        }
        let (project, digest) = (self.types.project, &self.file.digest);
        let may_enter_file = |name: &str| {
            let is_method = |function: &Function| last_part(&function.name) == last_part(name);
            first_part(name) == first_part(digest.module())
                || digest.functions().iter().any(is_method)
        };
        self.possible_callers().any(|(home, other)| {
            let mut types = Types::new(project, home);
            let mut caught = other.handlers.iter().flat_map(|handler| &handler.caught);
            let may_catch = |name: &String| {
                let named = types.get(home, name);
                named.is_none_or(|named| named.is_related_to(class))
            };
            let may_call = |act: &Act| act.kind == ActKind::Callback || may_enter_file(&act.name);
            caught.any(may_catch) && (!ptr::eq(home, self.file) || other.acts.iter().any(may_call))
        })
    }

    /// Lists the statements that call a function named as this statement's is, and the others of its file.
    fn possible_callers(&self) -> impl Iterator<Item = (&'a File, &'a Statement)> {
        let (project, file, statement) = (self.types.project, self.file, self.statement);
        let function = file.digest.function_name(statement);
        let all = function.into_iter().flat_map(move |function| {
            let slots = project.postings(terms::link(&[NAMESAKE, function]));
            let callers = slots
                .iter()
                .take(MAX_POSTINGS)
                .map(|&slot| project.precedent(slot));
            let neighbours = file.statements().iter().take(MAX_NEIGHBOURS);
            let neighbours = neighbours.map(move |other| (file, other));
            (callers.map(|caller| (caller.file(), caller.statement()))).chain(neighbours)
        });
        all.filter(move |&(_, other)| !ptr::eq(other, statement))
    }
}

/// Checks whether a statement's handlers name a class, a subclass, or a base that is not broad.
fn names(project: &Project, file: &File, statement: &Statement, class: &Type) -> bool {
    let mut types = Types::new(project, file);
    let names = statement
        .handlers
        .iter()
        .flat_map(|handler| &handler.caught);
    names
        .filter(|name| !is_broad(name))
        .filter_map(|name| types.get(file, name))
        .any(|named| named.is_related_to(class))
}
