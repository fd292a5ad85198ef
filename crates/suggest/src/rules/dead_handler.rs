//! # `dead-handler`
//!
//! ## What it does
//!
//! Reports a handler that can never do its job:
//!
//! - It joins classes with `or`, `and` or `|`, or has them in a list, a set or an inner tuple.
//! - It names something that is no exception class: a string, an instance, a module, a function.
//! - It names a class that nothing defines, that its module lacks, or that only `if TYPE_CHECKING:`
//!   imports.
//! - It is there for a failed import, but needs a name from that very import.
//! - An earlier handler catches all that it names.
//!
//! The rule asks no model. It stays quiet wherever a name may mean something else, as after a star
//! import, or when several statements bind it.
//!
//! ## Why
//!
//! Python looks at an `except` clause only once an exception has occurred. So the mistake passes
//! every test in which nothing fails, and then ends the run that the handler was meant to save.
//!
//! ## Example
//!
//! ```python
//! try:
//!     import soundfile
//! except ImportError or OSError:
//!     soundfile = None
//! ```
//!
//! Use instead:
//!
//! ```python
//! try:
//!     import soundfile
//! except (ImportError, OSError):
//!     soundfile = None
//! ```
//!
//! ## Fix
//!
//! Writes the classes as one tuple, or the class in place of its instance or its quoted name. That
//! is safe where the old clause could only fail with a `TypeError`. After `or` and `and`, the handler
//! would catch more, so the classes must be built in, and the fix is judged as that of
//! `missing-handler` is: it may be unsafe, or not be offered.
//! Dropping an instance's arguments is unsafe, and so is a guess at a misspelt name. Handlers are
//! never moved or removed.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use python::digest::{Form, HandlerTypes, Imported, Joint, Meaning, Member, Part};
use python::project::{Definition, Reach};
use python::{builtins, first_part, last_part};
use suggest_engine::types::{Type, Types};

use super::standard_library::exceptions_of;
use super::{Check, Context, Finding, Rule, list_types, widening};
use crate::advice::Suggestion;
use crate::fix::{Action, Fix, Safety};
use crate::nearest::nearest;

pub static RULE: Rule = Rule {
    name: "dead-handler",
    description: "A handler that can never do its job",
    is_default: true,
    source: include_str!("dead_handler.rs"),
    check: Check::Statement(check),
};

/// The reason for a type that the clause was plainly meant to catch.
const NAMED: &str = "the handler names it";

fn check(context: &Context) -> Vec<Finding> {
    let all = context.file.digest.handler_types(context.statement);
    let classes = RefCell::new(Types::new(context.inquiry.types.project, context.file));
    let mut findings = Vec::new();
    for (index, types) in all.iter().enumerate() {
        let clause = Clause {
            context,
            classes: &classes,
            index,
            types,
            earlier: &all[..index],
        };
        let of_members = clause.faulty_members();
        if of_members.is_empty() {
            let fault = clause.wrongly_joined();
            findings.extend(
                fault
                    .or_else(|| clause.needs_failed_import())
                    .or_else(|| clause.shadowed()),
            );
        }
        findings.extend(of_members);
    }
    findings
}

/// One `except` clause of the statement.
struct Clause<'a, 'b> {
    context: &'b Context<'a>,
    classes: &'b RefCell<Types<'a>>,
    index: usize,
    types: &'b HandlerTypes,
    earlier: &'b [HandlerTypes],
}

/// What is wrong with one member of a clause, and what was probably meant.
struct Fault {
    message: String,
    meant: Option<(Suggestion, Safety)>,
}

impl Fault {
    fn new(message: String) -> Self {
        let meant = None;
        Self { message, meant }
    }

    fn of_module(name: &str) -> Self {
        Self::new(format!("`{name}` is a module, and no exception class"))
    }

    fn with_guess(message: String, guess: Option<Suggestion>) -> Self {
        let meant = guess.map(|guess| (guess, Safety::Unsafe));
        Self { message, meant }
    }
}

impl<'a> Clause<'a, '_> {
    /// Returns a finding with no types and no fix.
    fn finding(&self, span: Range<usize>, message: String) -> Finding {
        Finding {
            rule: &RULE,
            span,
            message,
            probability: 1.0,
            types: Vec::new(),
            fix: None,
        }
    }

    fn replacement(&self, Range { start, end }: Range<usize>, safety: Safety) -> Fix {
        Fix {
            action: Action::Replace { start, end },
            handler: self.index,
            safety,
        }
    }

    fn span(&self) -> Range<usize> {
        self.context.handler_span(self.index)
    }

    /// Returns the class that a member's name is sure to mean.
    fn class(&self, member: &Member) -> Option<Rc<Type<'a>>> {
        let name = match &member.meaning {
            Meaning::Builtin(name) => *name,
            Meaning::Class(path) | Meaning::Imported(Imported { path, .. }) => path,
            _ => return None,
        };
        self.classes.borrow_mut().get(self.context.file, name)
    }

    /// Returns the class of a member that is a plain name, and not a call or a string.
    fn named_class(&self, member: &Member) -> Option<Rc<Type<'a>>> {
        self.class(member).filter(|_| member.form == Form::Name)
    }

    // The members that are no exception classes.

    fn faulty_members(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for part in &self.types.parts {
            // `errors or ()` and its like choose between values, of which any may be right.
            if matches!(part.joint, Some(Joint::Or | Joint::And)) && !self.starts_with_class(part) {
                continue;
            }
            let faults = part
                .members
                .iter()
                .filter_map(|member| self.fault(part, member));
            findings.extend(faults.map(|Fault { message, meant }| {
                let mut finding = self.finding(part.span.clone(), message);
                if let Some((class, safety)) = meant {
                    finding.types.push(class);
                    if part.joint.is_none() && !self.types.has_comment {
                        finding.fix = Some(self.replacement(part.span.clone(), safety));
                    }
                }
                finding
            }));
        }
        findings
    }

    fn starts_with_class(&self, part: &Part) -> bool {
        let first = part.members.first();
        first.is_some_and(|first| self.named_class(first).is_some())
    }

    fn fault(&self, part: &Part, member: &Member) -> Option<Fault> {
        let (name, root) = (&member.written, first_part(&member.written));
        let message = match (member.form, &member.meaning) {
            (Form::Call | Form::String, _) => return self.stands_in_for_class(member),
            (Form::Value, _) | (_, Meaning::NoException) => {
                format!("`{name}` is no exception class")
            }
            (_, Meaning::Imported(imported)) => return self.lacking_in_module(member, imported),
            (_, Meaning::Undefined) => {
                let message = format!("`{root}` is not defined");
                return Some(Fault::with_guess(message, self.guess_undefined(name)));
            }
            (_, Meaning::ForTypeCheckers) => format!("`{root}` exists only for type checkers"),
            (_, Meaning::Module) => return Some(Fault::of_module(name)),
            (_, Meaning::Collection) => format!("`{name}` is a list or a set; make it a tuple"),
            (_, Meaning::Tuple) if self.types.is_tuple && part.joint.is_none() => {
                format!("`except` takes no tuple inside its tuple; write `*{name}`")
            }
            _ => return None,
        };
        Some(Fault::new(message))
    }

    /// Judges `except ValueError():` and `except "ValueError":`.
    fn stands_in_for_class(&self, member: &Member) -> Option<Fault> {
        let class = self.class(member).filter(|class| class.are_ancestors_known);
        let (message, safety) = match member.form {
            Form::String => ("`except` takes a class, and not a string", Safety::Safe),
            // Any other call may return the classes to catch.
            _ if class.is_none() => return None,
            // Whoever wrote `ValueError("bad size")` may have meant only the errors with that message.
            _ => (
                "`except` takes a class, and not an instance",
                Safety::Unsafe,
            ),
        };
        let meant = class.map(|class| (as_written(member, &class), safety));
        let message = message.into();
        Some(Fault { message, meant })
    }

    /// Judges a name from another module, if we know all that the module has.
    fn lacking_in_module(&self, member: &Member, imported: &Imported) -> Option<Fault> {
        if self
            .class(member)
            .is_some_and(|class| class.are_ancestors_known)
        {
            return None;
        }
        let (code, file) = (&self.context.inquiry.types.project.code, self.context.file);
        let (written, path) = (&member.written, &imported.path);
        let (module, name) = path.rsplit_once('.')?;
        let bound = path.strip_suffix(&written[first_part(written).len()..])?;
        // A file of the project takes the place of the standard module of its name.
        let is_standard =
            || !imported.is_relative && code.module(file, first_part(module)).is_none();
        if let Some((outer, class)) = module.split_once('.')
            && class.starts_with(char::is_uppercase)
            && is_standard()
            && exceptions_of(outer).is_some_and(|classes| classes.contains(&name))
        {
            let message =
                format!("`{name}` belongs to the module `{outer}`, and not to its class `{class}`");
            return Some(Fault::with_guess(
                message,
                self.guess_undefined(&format!("{outer}.{name}")),
            ));
        }
        let known = exceptions_of(module).filter(|_| is_standard());
        let definition = || code.find_within(Reach::LibrariesAtRunTime, file, path);
        let lacks = match known {
            Some(classes) => !classes.contains(&name),
            None => match definition() {
                Some(Definition::Class(home, class)) => home.digest.is_no_exception(&class.name),
                Some(Definition::Function(home, function)) => {
                    home.digest.is_no_exception(&function.name)
                }
                None if self.class(member).is_none() && code.is_module(file, path) => {
                    return Some(Fault::of_module(written));
                }
                // An import of what is absent fails by itself, so the file is for another version.
                None => code.certainly_lacks(file, path) && !code.certainly_lacks(file, bound),
            },
        };
        if !lacks || file.digest.allows_for_absence(written) {
            return None;
        }
        let message = format!("`{module}` has no exception class `{name}`");
        let spelt_right = nearest(name, known.unwrap_or_default().iter().copied())
            .zip(written.rsplit_once('.'))
            .map(|(class, (prefix, _))| {
                guess(format!("{module}.{class}"), format!("{prefix}.{class}"))
            });
        let of_module = || self.ranked(|class| first_part(class) == first_part(module));
        Some(Fault::with_guess(message, spelt_right.or_else(of_module)))
    }

    /// Returns the class that an undefined name lacks an import for, or is a misspelling of.
    fn guess_undefined(&self, name: &str) -> Option<Suggestion> {
        if let Some((module, class)) = name.rsplit_once('.') {
            let is_standard = exceptions_of(module).is_some_and(|known| known.contains(&class));
            return is_standard.then(|| Suggestion {
                import: Some(format!("import {module}")),
                reason: NAMED.into(),
                ..guess(name.into(), name.into())
            });
        }
        let namesake = self.ranked(|class| last_part(class) == name);
        namesake.or_else(|| {
            let builtin = builtins::named(&format!("{name}Error"));
            let builtin = builtin.or_else(|| nearest(name, builtins::all().chain(["IOError"])))?;
            Some(guess(builtins::named(builtin)?.into(), builtin.into()))
        })
    }

    /// Returns the likeliest type for this statement whose resolved name is wanted.
    fn ranked(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Suggestion> {
        let candidates = self.context.candidates.iter();
        let mut suggestions = candidates.map(|candidate| &candidate.suggestion);
        suggestions
            .find(|class| is_wanted(&class.exception))
            .cloned()
    }

    // The classes that are joined in a way that `except` does not understand.

    fn wrongly_joined(&self) -> Option<Finding> {
        let mut parts = self.types.parts.iter();
        let (message, safety) = parts.find_map(|part| self.judge_joint(part))?;
        let mut finding = self.finding(self.span(), message);
        let members = self.types.members();
        let classes = members.map(|member| Some((member, self.named_class(member)?)));
        let classes = classes.collect::<Option<Vec<_>>>().unwrap_or_default();
        for (member, class) in &classes {
            let has_base = classes
                .iter()
                .any(|(_, other)| surely_derives(class, &other.name) && other.name != class.name);
            if !has_base {
                finding.types.push(as_written(member, class));
            }
        }
        if !finding.types.is_empty() && !self.types.has_comment {
            finding.fix = safety.map(|safety| self.replacement(self.span(), safety));
        }
        Some(finding)
    }

    /// Returns the message, and how safe it is to write the clause as one tuple, if that may be offered.
    fn judge_joint(&self, part: &Part) -> Option<(String, Option<Safety>)> {
        let message = match part.joint? {
            Joint::Or => return self.judge_choice(part, "or"),
            Joint::And => return self.judge_choice(part, "and"),
            Joint::Union if !self.starts_with_class(part) => return None,
            Joint::Union => "`except` takes a tuple of classes, and not a union",
            Joint::Collection => "`except` takes a tuple of classes, and not a list or a set",
            Joint::Tuple => "`except` takes no tuple inside its tuple",
        };
        Some((message.into(), Some(Safety::Safe)))
    }

    /// `ImportError or ModuleNotFoundError` does its job, since the first covers the second.
    fn judge_choice(&self, part: &Part, operator: &str) -> Option<(String, Option<Safety>)> {
        if !self.starts_with_class(part) {
            return None;
        }
        let kept = self.types.members().filter(|member| !member.is_discarded);
        let kept = kept
            .map(|member| self.named_class(member))
            .collect::<Option<Vec<_>>>()?;
        let discarded = part.members.iter().filter(|member| member.is_discarded);
        let lost = Vec::from_iter(discarded.filter_map(|member| {
            let class = self.named_class(member)?;
            let is_covered = kept.iter().any(|kept| class.is_a(&kept.name));
            (!is_covered).then(|| as_written(member, &class))
        }));
        let names = list_types(&lost, "or");
        let message = format!("`{operator}` picks one class, so this never catches {names}");
        (!lost.is_empty()).then(|| (message, self.safety_of_catching_more()))
    }

    /// A discarded name has never been looked up, so only a built-in one is sure to exist.
    fn safety_of_catching_more(&self) -> Option<Safety> {
        let discarded = || self.types.members().filter(|member| member.is_discarded);
        let classes = Vec::from_iter(discarded().filter_map(|member| self.named_class(member)));
        let classes = Vec::from_iter(classes.iter().map(|class| &**class));
        let safety = widening::judge(self.context, self.index, &classes)?;
        let are_builtin = discarded().all(|member| matches!(member.meaning, Meaning::Builtin(_)));
        Some(if are_builtin { safety } else { Safety::Unsafe })
    }

    // The clauses that are written well, but stand in the wrong place.

    /// When the import fails, looking up the name raises a `NameError` before `ImportError` is caught.
    fn needs_failed_import(&self) -> Option<Finding> {
        let handlers = &self.context.statement.handlers;
        let catches_first = |name: &String| builtins::is_subclass("ModuleNotFoundError", name);
        let names_failure = |name: &String| builtins::is_subclass(name, "ImportError");
        let (earlier, rest) = handlers.split_at(self.index);
        if earlier
            .iter()
            .flat_map(|handler| &handler.caught)
            .any(catches_first)
            || !rest
                .iter()
                .flat_map(|handler| &handler.caught)
                .any(names_failure)
        {
            return None;
        }
        let mut members = self.types.members();
        let member =
            members.find(|member| !member.is_discarded && self.is_bound_too_late(member))?;
        let root = first_part(&member.written);
        let message = format!(
            "`{root}` is not defined here if an import in the body fails; catch `ImportError` first, on its own"
        );
        Some(self.finding(self.span(), message))
    }

    /// Checks that only the body imports a name, and no sooner than its first import that may fail.
    fn is_bound_too_late(&self, member: &Member) -> bool {
        let Meaning::Imported(Imported { positions, .. }) = &member.meaning else {
            return false;
        };
        let Context {
            file, statement, ..
        } = self.context;
        // Outside a function, the name of a built-in falls back on that.
        if statement.function.is_none() && builtins::named(&member.written).is_some() {
            return false;
        }
        let mut imports = file.digest.imports_near(statement.position()).all();
        positions
            .iter()
            .all(|position| statement.positions.contains(position))
            && imports.any(|import| {
                (statement.position()..=positions[0]).contains(&import.reach.start)
                    && exceptions_of(first_part(&import.source)).is_none()
            })
    }

    fn shadowed(&self) -> Option<Finding> {
        let members = self.types.members();
        let covering = members.map(|member| self.first_to_catch(member));
        let covering = covering.collect::<Option<Vec<_>>>()?;
        let (index, base) = covering.into_iter().max_by_key(|&(index, _)| index)?;
        let line = self.context.statement.handlers[index].line;
        let base = base.map_or("`except`".into(), |base| format!("`{}`", base.written));
        let message = format!("this handler never runs, since {base} on line {line} comes first");
        Some(self.finding(self.span(), message))
    }

    /// Finds the first earlier clause that is sure to catch a member's class, and the base it names.
    fn first_to_catch(&self, member: &Member) -> Option<(usize, Option<&Member>)> {
        let class = self.named_class(member)?;
        let covers = |base: &&Member| {
            let base = self.named_class(base).filter(|_| !base.is_discarded);
            base.is_some_and(|base| surely_derives(&class, &base.name))
        };
        self.earlier
            .iter()
            .enumerate()
            .find_map(|(index, earlier)| {
                let is_bare = self.context.statement.handlers[index].types.is_none();
                let base = earlier.members().find(covers);
                (is_bare || base.is_some()).then_some((index, base))
            })
    }
}

/// A class whose bases we cannot see may derive from `BaseException` alone, as the classes that
/// cancel a task do. Any other whose name ends in `Error` is taken to be an `Exception`.
fn surely_derives(class: &Type, base: &str) -> bool {
    let is_plain_error = class.name.ends_with("Error") && !class.name.contains("Cancel");
    class.is_a(base) && (class.are_ancestors_known || base != "Exception" || is_plain_error)
}

fn as_written(member: &Member, class: &Type) -> Suggestion {
    Suggestion {
        reason: NAMED.into(),
        ..guess(class.name.clone(), member.written.clone())
    }
}

fn guess(exception: String, spelling: String) -> Suggestion {
    Suggestion {
        exception,
        spelling,
        import: None,
        probability: 1.0,
        reason: "its name is the nearest".into(),
        is_covered: false,
    }
}

#[cfg(test)]
mod tests {
    use python::editing::apply;
    use serde::Deserialize;

    use super::RULE;
    use crate::rules::Finding;
    use crate::tests::project;
    use crate::{Advice, built_in_model};

    #[derive(Deserialize)]
    struct Cases {
        opening: String,
        errors: String,
        case: Vec<Case>,
    }

    #[derive(Deserialize)]
    struct Case {
        #[serde(default)]
        before: String,
        body: String,
        clauses: Vec<String>,
        message: Option<String>,
        fixed: Option<String>,
        #[serde(default)]
        is_safe: bool,
    }

    /// Returns the module of a case, as `scripts/check_dead_handlers.py` writes it for CPython.
    fn module(cases: &Cases, case: &Case, clauses: &[String]) -> String {
        let handlers = clauses
            .iter()
            .map(|types| format!("except {types}:\n    pass\n"));
        let (opening, before, body) = (&cases.opening, &case.before, &case.body);
        format!(
            "{opening}{before}\ntry:\n    {body}\n{}",
            String::from_iter(handlers)
        )
    }

    /// Returns this rule's findings for the module's last try statement, and the module once fixed.
    fn check(cases: &Cases, text: &str) -> (Vec<Finding>, String) {
        let project = project(&[("main.py", text), ("errors.py", &cases.errors)]);
        let file = project.file("main.py").unwrap();
        let statement = file.statements().last().unwrap();
        let advice = Advice::new(&project, file, statement, built_in_model());
        let own = advice.findings(1.0).filter(|finding| finding.rule == &RULE);
        let findings = Vec::from_iter(own.cloned());
        let edits = findings
            .first()
            .and_then(|finding| Some(finding.fix.as_ref()?.edits(&finding.types, text, statement)));
        (findings, apply(text, &edits.unwrap_or_default()))
    }

    #[test]
    fn each_case_that_cpython_has_judged_gets_its_message_and_its_fix() {
        let fixture = include_str!("../../../../tests/fixtures/suggest/dead.toml");
        let cases: Cases = toml::from_str(fixture).unwrap();
        for case in &cases.case {
            let text = module(&cases, case, &case.clauses);
            let (findings, fixed) = check(&cases, &text);
            let messages = Vec::from_iter(findings.iter().map(|finding| &finding.message));
            assert_eq!(messages, Vec::from_iter(&case.message), "{text}");
            let Some(types) = &case.fixed else {
                assert_eq!(fixed, text);
                continue;
            };
            assert!(fixed.contains(&format!("\nexcept {types}:\n")), "{fixed}");
            assert_eq!(check(&cases, &fixed).0, [], "{fixed}");
            let safety = findings[0].fix.as_ref().unwrap().safety;
            assert_eq!(safety.name() == "safe", case.is_safe, "{text}");
        }
    }
}
