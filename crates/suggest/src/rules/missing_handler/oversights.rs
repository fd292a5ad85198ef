//! Tells a failure that was overlooked from one that was let through knowingly.
//!
//! Nearly every body can raise more than its handlers catch, and most of that should end the program.
//! So a cause counts only if the handlers show that their author meant to survive its kind.

use std::ptr;

use python::digest::{Act, ActKind, Operation, Recovery, is_parser};
use python::{first_part, last_part};
use suggest_engine::causes::Cause;
use suggest_engine::facts;
use suggest_engine::types::Type;

use super::handlers::Handlers;
use crate::rules::context::{Context, PLAUSIBLE, is_usual, signals_bug};
use crate::rules::loaders::is_loader;

/// The model must give a type this probability where the evidence alone is too weak.
pub const LIKELY: f64 = 0.5;
/// A subscript must reach this probability, since most cannot fail for reasons that we do not see.
const MIN_SUBSCRIPT_PROBABILITY: f64 = 0.1;
/// In a longer body, the handlers say little about the steps that they were not written for.
const MAX_ACTS_OF_SHORT_BODY: usize = 14;
/// These steer a program, so a handler for them is not there to survive a failure.
#[rustfmt::skip]
const SIGNALS: [&str; 10] = [
    "CancelledError", "Empty", "FileExistsError", "Full", "GeneratorExit", "KeyboardInterrupt",
    "OutOfRangeError", "StopAsyncIteration", "StopIteration", "SystemExit",
];
/// Almost any code can raise these, with no sign of it.
const UNFORESEEABLE: [&str; 6] = [
    "MemoryError",
    "NameError",
    "RuntimeError",
    "TypeError",
    "UnicodeError",
    "Warning",
];
/// A handler for one of these is about the program, and not about its data.
const OTHER_MATTERS: [&str; 4] = ["AttributeError", "ImportError", "NameError", "TypeError"];
/// These libraries talk to other programs, which can fail whatever they are sent.
const CLIENTS: [&str; 6] = [
    "aiohttp",
    "httpx",
    "openai",
    "requests",
    "subprocess",
    "urllib",
];
pub const CONVERSIONS: [&str; 2] = ["float", "int"];

/// The reason to believe that a cause was overlooked, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oversight {
    /// The handlers catch another failure of the same call, as `ValueError` is of `ast.literal_eval`.
    SameCall,
    /// The handlers catch a class that only has the name of the one raised, such as `TimeoutError`.
    Namesake,
    /// A function that the body calls says that it fails in this way.
    Announced,
    /// The handlers catch one kind of bad input, and this is another.
    BadInput,
    /// The handlers catch nothing that the body is known to raise, as with `except IndexError`
    /// around `text.index("=")`.
    WrongType,
}

impl Oversight {
    /// Returns `None` if the handlers cover the cause, or seem to leave it out knowingly.
    pub fn of(context: &Context, handlers: &Handlers, cause: &Cause) -> Option<Self> {
        let case = Case {
            context,
            handlers,
            cause,
        };
        let oversight = case.oversight()?;
        let history = context.file.digest.history(cause.start).unwrap_or_default();
        (case.is_feasible(&history) && !case.is_let_through(oversight, &history))
            .then_some(oversight)
    }
}

/// One cause in a try body. The files beside this one give it more methods.
pub struct Case<'a> {
    pub context: &'a Context<'a>,
    pub handlers: &'a Handlers<'a>,
    pub cause: &'a Cause<'a>,
}

impl Case<'_> {
    fn oversight(&self) -> Option<Oversight> {
        if self.handlers.cover(&self.cause.class) {
            None
        } else if self.is_failure_of_guarded_call() {
            Some(Oversight::SameCall)
        } else if self.is_mistaken_for_namesake() {
            Some(Oversight::Namesake)
        } else if self.loads_library_as_if_imported() || self.unpacks_as_if_indexed() {
            Some(Oversight::WrongType)
        } else if !self.is_meant_to_survive() {
            None
        } else if self.is_announced() {
            Some(Oversight::Announced)
        } else if self.is_bad_input() {
            Some(Oversight::BadInput)
        } else {
            self.is_mistaken_for_another()
                .then_some(Oversight::WrongType)
        }
    }

    /// Reads the block of the handler that the cause's class would be added to.
    pub fn recovery(&self) -> Option<Recovery> {
        let handler = self.handlers.best_for(self.cause);
        (self.context.file.digest).recovery(self.context.statement, handler)
    }

    pub fn catches(&self, name: &str) -> bool {
        self.handlers.all().any(|class| class.name == name)
    }

    pub fn probability(&self) -> f64 {
        self.context.family_probability(&self.cause.class)
    }

    pub fn gives_up(&self) -> bool {
        let handler = &self.handlers.own[self.handlers.best_for(self.cause)];
        handler.block.gives_up
    }

    /// Checks whether the body's own act often fails in this way. A fact that rests on a method's
    /// name alone needs the model's agreement.
    fn is_usual(&self) -> bool {
        let act = self.cause.start;
        let is_ambiguous = act.is_operation() || matches!(last_part(&act.name), "pop" | "remove");
        is_usual(self.cause)
            && (self.cause.is_sure || !is_ambiguous && self.probability() >= LIKELY)
    }

    // The same call.

    fn is_failure_of_guarded_call(&self) -> bool {
        let (act, class) = (self.cause.start, &self.cause.class);
        if self.handlers.guarding(act).is_none() {
            return false;
        } else if act.is(Operation::Import) {
            return !self.gives_up() && self.is_failure_of_guarded_import();
        }
        // An error of the handler's own is right only if it blames the same thing: the file or its data.
        let would_mislead =
            self.gives_up() && (is_os_error(class) || self.handlers.all().any(is_os_error));
        self.is_usual() && !act.is_operation() && !class.is_a("ImportError") && !would_mislead
    }

    fn is_failure_of_guarded_import(&self) -> bool {
        let (Cause { class, fact, .. }, (_, end)) = (self.cause, self.cause.end);
        let Some(fact) = fact.filter(|_| self.cause.is_sure && end.is(Operation::Import)) else {
            return false;
        };
        let names = self
            .context
            .file
            .digest
            .imported_at(self.cause.start.position);
        if class.name == "ImportError" {
            // Only a package with compiled code has a fact of its own.
            let mut of_packages = names.iter().flat_map(|name| facts::raised_by_import(name));
            let is_of_package = of_packages.any(|own| ptr::eq(own, fact));
            let mut handlers = self.context.statement.handlers.iter();
            // A handler that passes the exception on was written for the missing module alone.
            return (is_of_package || self.imports_name_of_library(&names))
                && !handlers.any(|handler| handler.is_deliberate);
        }
        // Whoever lists more than `ImportError` for a whole package wants to survive a broken installation too.
        let is_thorough = self.handlers.all().any(|class| !class.is_a("ImportError"))
            && names.iter().all(|name| !name.contains('.'));
        !class.is_a("ImportError") && (fact.is_usual || is_thorough)
    }

    /// `from` can find a large library and still miss a name, in another release of it. A handler that
    /// imports from elsewhere was written for a module that has moved.
    fn imports_name_of_library(&self, names: &[String]) -> bool {
        let is_in_large_library = |name: &String| {
            name.matches('.').count() > 1 && !facts::raised_by_import(name).is_empty()
        };
        self.context.file.digest.keyword(self.cause.start.position) == "from"
            && names.iter().any(is_in_large_library)
            && !self.handler_does(|act| act.is(Operation::Import))
    }

    // A class of the same name.

    /// Checks whether a handler names a class that nothing here raises, and that reads like the cause's.
    fn is_mistaken_for_namesake(&self) -> bool {
        let (cause, name) = (self.cause, last_part(&self.cause.class.name));
        let is_namesake = |caught: &Type| {
            is_timeout(caught) && is_timeout(&cause.class)
                || caught.name == "queue.Empty" && name == "QueueEmpty"
                || caught.is_builtin() && caught.name == name
        };
        let is_idle = |caught: &Type| {
            let mut handled = self.handlers.handled();
            !caught.is_a(&cause.class.name) && !handled.any(|other| other.class.is_a(&caught.name))
        };
        let is_firm = match cause.fact {
            Some(fact) => cause.depth == 0 && fact.is_plausible,
            None => cause.depth == 1 && cause.is_sure,
        };
        is_firm
            && self
                .handlers
                .all()
                .any(|caught| is_namesake(caught) && is_idle(caught))
    }

    // Two common mistakes about Python itself.

    /// A native library that is missing raises no `ImportError`.
    fn loads_library_as_if_imported(&self) -> bool {
        first_part(&self.cause.start.name) == "ctypes"
            && self.is_usual()
            && self.catches("ImportError")
    }

    /// Too few fields in `key, value = line.split("=")` raise no `IndexError`.
    fn unpacks_as_if_indexed(&self) -> bool {
        let act = self.cause.start;
        act.is(Operation::Unpack)
            && self.catches("IndexError")
            && self.handlers.handled().next().is_none()
            && self.context.knows_every_call()
            && self
                .context
                .file
                .digest
                .outline()
                .source(act.position)
                .contains("split(")
    }

    // Another step of the body.

    /// Checks whether the handlers are there to go on after a failure of a short body.
    fn is_meant_to_survive(&self) -> bool {
        let statement = self.context.statement;
        let is_signal = |class: &Type| SIGNALS.contains(&last_part(&class.name));
        let runs_until_stopped = self.context.acts().any(|act| act.is(Operation::LongRun));
        statement.acts.len() <= MAX_ACTS_OF_SHORT_BODY
            && !self.gives_up()
            && !self.handlers.all().all(is_signal)
            && !self.handlers.all().all(|class| class.is_a("ImportError"))
            && !runs_until_stopped
            && !self.signals_bug()
    }

    /// A `RuntimeError` that a docstring announces, or that a loader raises, is a failure like any other.
    fn signals_bug(&self) -> bool {
        let (class, (_, end)) = (&self.cause.class, self.cause.end);
        if self.cause.depth == 0 && is_loader(&end.name) {
            return false;
        }
        class.is_a("NotImplementedError")
            || signals_bug(class)
                && !(class.name == "RuntimeError" && end.kind == ActKind::Documents)
    }

    /// Checks whether a callee documents the class, or raises it so that callers can catch it. It
    /// raises most built-ins only to refuse a wrong argument.
    fn is_announced(&self) -> bool {
        let (cause, (_, end)) = (self.cause, self.cause.end);
        let is_guarded = self.handlers.guarding(cause.start).is_some();
        let is_only_call = self.context.unknown_calls().len() == 1;
        let is_expected = match end.kind {
            ActKind::Raise if cause.class.is_builtin() => false,
            ActKind::Raise | ActKind::Documents => is_guarded || is_only_call,
            _ => false,
        };
        cause.depth == 1
            && cause.is_sure
            && is_expected
            && self.is_like_handled_failure()
            && !self.handlers.name_relative_of(&cause.class)
    }

    /// A handler for a class from elsewhere, or for a missing attribute or module, is about another
    /// matter than the callee's refusal.
    fn is_like_handled_failure(&self) -> bool {
        let class = &self.cause.class;
        let module = |class: &Type| {
            class
                .name
                .rsplit_once('.')
                .map(|(module, _)| module.to_owned())
        };
        let is_sibling = |caught: &Type| !class.is_builtin() && module(caught) == module(class);
        let is_about_data = |caught: &Type| {
            caught.is_builtin() && !OTHER_MATTERS.iter().any(|name| caught.is_a(name))
        };
        let is_of_property = self.cause.start.is_operation() && class.is_builtin();
        !is_of_property
            && (self.handlers.all().any(is_sibling) || self.handlers.all().all(is_about_data))
    }

    /// Checks whether the failure comes from data that the program does not control, when the
    /// handlers are about such data too.
    fn is_bad_input(&self) -> bool {
        let (act, class) = (self.cause.start, &self.cause.class);
        if !self.is_usual() {
            return false;
        } else if class.name == "StopIteration" {
            return self.shares_line_with(|_| true) || self.probability() >= LIKELY;
        } else if class.name == "AttributeError" {
            // Text that a pattern does not match is as bad as text that its group cannot convert.
            let is_of_match = act
                .exact_name
                .as_ref()
                .unwrap_or(&act.name)
                .starts_with("re.");
            return is_of_match && (self.catches("ValueError") || self.catches("IndexError"));
        } else if self.handlers.handled().next().is_none() {
            return false;
        }
        match class.name.as_str() {
            "KeyError" | "IndexError" if act.is_operation() => self.is_lookup_in_input(),
            "ValueError" if CONVERSIONS.contains(&&*act.name) => self.converts_input(),
            _ if is_os_error(class) => self.handlers.handled().any(is_parse_error),
            _ if class.is_builtin() && !is_loader(&act.name) => false,
            _ => self.handlers.handled().any(is_from_outside) || self.parses_guarded_lookup(),
        }
    }

    /// A parser is a conversion too, as in `Version(reply["version"])` and `json.loads(reply)["score"]`.
    fn parses_guarded_lookup(&self) -> bool {
        self.cause.class.is_a("ValueError")
            && self.probability() >= PLAUSIBLE
            && self.shares_line_with(|other| {
                is_subscript(other) && (other.is_inner || &*self.cause.start.name == "json.loads")
            })
    }

    /// Whether the value does come from outside is a matter of [`Self::is_feasible`].
    fn is_lookup_in_input(&self) -> bool {
        let act = self.cause.start;
        if act.method.as_deref() == Some("os.environ.__getitem__") {
            true
        } else if act.is(Operation::KeyLookup) {
            // Code that also calls `get` knows which of the keys are optional.
            self.follows_parser() && !self.context.acts().any(|other| &*other.name == ".get")
        } else {
            let is_converted = self.shares_line_with(|other| CONVERSIONS.contains(&&*other.name));
            self.follows_guarded_key()
                || is_converted && self.probability() >= MIN_SUBSCRIPT_PROBABILITY
        }
    }

    /// Checks whether the body parses some text before the act.
    fn follows_parser(&self) -> bool {
        let acts = self.context.acts();
        let mut earlier = acts.take_while(|&other| !ptr::eq(other, self.cause.start));
        earlier.any(|other| is_parser(&other.name))
    }

    /// One expression fails at either of its steps, as `reply["choices"][0]` does.
    pub fn follows_guarded_key(&self) -> bool {
        let act = self.cause.start;
        let pairs = self.context.statement.acts.array_windows();
        self.catches("KeyError")
            && pairs.into_iter().any(|[key, index]| {
                ptr::eq(index, act)
                    && key.position == act.position
                    && is_subscript(key)
                    && !key.is(Operation::IndexLookup)
                    && key.is_inner == act.is_inner
            })
    }

    /// Checks whether the text for a number comes from a guarded lookup or from a guarded file.
    fn converts_input(&self) -> bool {
        let reads_file = |cause: &Cause| cause.depth == 0 && cause.class.is_a("OSError");
        self.probability() >= PLAUSIBLE
            && (self
                .shares_line_with(|other| is_subscript(other) || last_part(&other.name) == "group")
                || self.handlers.handled().any(reads_file))
    }

    /// Checks whether the handlers stop a failure of some kind of act on the cause's line.
    fn shares_line_with(&self, is_wanted: impl Fn(&Act) -> bool) -> bool {
        let mut guarded = self.handlers.handled().map(|cause| cause.start);
        guarded.any(|act| {
            act != self.cause.start && act.position == self.cause.start.position && is_wanted(act)
        })
    }

    /// Checks whether this is the failure that the handlers were written for, under a wrong name.
    fn is_mistaken_for_another(&self) -> bool {
        let (context, cause) = (self.context, self.cause);
        let is_raised_by_callee = cause.depth == 1 && cause.is_sure && cause.fact.is_none();
        let is_unexplained = |class: &Type| {
            context.family_probability(class) < PLAUSIBLE && !self.may_be_raised_unseen(class)
        };
        (self.is_usual() || is_raised_by_callee && !context.has_opaque_callees())
            && self.probability() >= LIKELY
            && !self
                .handlers
                .handled()
                .any(|handled| handled.fact.is_none_or(|fact| fact.is_usual))
            && self.handlers.all().all(is_unexplained)
    }

    /// Checks whether the body could raise a class in some way that no cause shows.
    fn may_be_raised_unseen(&self, class: &Type) -> bool {
        let context = self.context;
        let mut unknown = context.unknown_calls().iter();
        // An integer can be a key, and a class's own `__getitem__` or `get` may raise either.
        let is_on_unknown_container = |act: &Act| {
            is_subscript(act) && act.method.as_deref() != Some("os.environ.__getitem__")
                || last_part(&act.name) == "get"
        };
        // A division by a constant is no act, so only the text shows it.
        !class.is_builtin()
            || UNFORESEEABLE.iter().any(|name| class.is_a(name))
            || context.inquiry.calls_back()
            || unknown.any(|&call| call != self.cause.start)
            || class.is_a("LookupError") && context.acts().any(is_on_unknown_container)
            || class.is_a("ZeroDivisionError") && context.statement.text.contains(['/', '%'])
            || class.is_a("AttributeError")
                && context
                    .acts()
                    .any(|act| act.kind == ActKind::Method || act.is(Operation::Attribute))
    }
}

fn is_parse_error(cause: &Cause) -> bool {
    is_usual(cause) && !cause.class.is_builtin() && !cause.class.is_a("OSError")
}

/// Checks whether a class is `OSError`, or one of its built-in kinds.
pub fn is_os_error(class: &Type) -> bool {
    class.is_builtin() && class.is_a("OSError")
}

/// Checks whether a class reports that a server or another program failed, or took too long.
pub fn is_failure_of_other_program(class: &Type) -> bool {
    CLIENTS.contains(&first_part(&class.name)) || is_timeout(class)
}

pub fn is_timeout(class: &Type) -> bool {
    matches!(
        last_part(&class.name),
        "Timeout" | "TimeoutError" | "TimeoutExpired" | "timeout"
    )
}

pub fn is_subscript(act: &Act) -> bool {
    matches!(act.kind, ActKind::Operation(operation) if operation.is_subscript())
}

/// Checks whether a cause is a failure of a file, of a network, or of a library that reads them.
fn is_from_outside(cause: &Cause) -> bool {
    cause.depth == 0 && (cause.class.is_a("OSError") || !cause.class.is_builtin())
}
