//! Recognises the failures that the handlers' author would let through, if asked.

use python::digest::{Act, History, Operation, Provenance, Scrutiny};
use python::last_part;
use suggest_engine::facts;
use suggest_engine::types::Type;

use super::oversights::{Case, LIKELY, Oversight, is_os_error, is_timeout};
use crate::rules::call_site::has_word;
use crate::rules::context::Context;
use crate::rules::loaders::{MEDIA_LOADERS, STORE_LOADERS};

/// With these words, code speaks of a file that it can do without or make anew, or of damage.
#[rustfmt::skip]
const EXPENDABLE: [&str; 15] = [
    "broken", "cache", "cached", "checkpoint", "checkpoints", "ckpt", "ckpts", "corrupt", "corrupted",
    "damaged", "progress", "resume", "resumed", "state", "unreadable",
];
/// A body that only opens a file and parses it has at most this many acts.
const MAX_ACTS_OF_PLAIN_LOAD: usize = 3;
/// A longer body does a job with its program, and does not merely ask it something.
const MAX_ACTS_OF_PROBE: usize = 10;
/// Every machine that runs the code has these programs.
#[rustfmt::skip]
const COMMON_PROGRAMS: [&str; 16] = [
    "bash", "cat", "cp", "grep", "gzip", "ls", "mkdir", "mv", "pip", "ps", "python", "python3", "rm", "sh",
    "sys.executable", "tar",
];
/// git does a job with these commands, and does not merely describe the checkout.
const GIT_JOBS: [&str; 8] = [
    "add", "checkout", "clone", "commit", "fetch", "ls-files", "pull", "show",
];
/// A program that starts at all succeeds with these.
const VERSION_OPTIONS: [&str; 3] = ["--help", "--version", "-V"];

impl Case<'_> {
    pub fn is_let_through(&self, oversight: Oversight, history: &History) -> bool {
        let (class, statement) = (&self.cause.class, self.context.statement);
        let handler = &statement.handlers[self.handlers.best_for(self.cause)];
        // The exception would only be raised again.
        if handler.reraises || !class.is_a("Exception") {
            return true;
        }
        // In a loop, `EOFError` marks the normal end of a stream, and another type would hide damage.
        self.catches("EOFError") && self.context.file.digest.has_while_loop(statement)
            || oversight != Oversight::Namesake
                && (self.would_only_reword_error()
                    || self.would_fail_again_in_handler() && !self.is_of_expendable_file(history)
                    || self.waits_for_server()
                    || self.reads_optional_input(history)
                    || self.is_about_missing_file() && self.needs_file_to_be_there()
                    || self.counts_on_program(history)
                    || self.reads_malformed_variable(history))
    }

    /// A handler that raises or exits ends the run anyway. Only its likeliest failure deserves its message.
    fn would_only_reword_error(&self) -> bool {
        self.gives_up() && self.probability() < LIKELY
    }

    /// A handler that makes the same call again is there for the one failure that it can get round.
    fn would_fail_again_in_handler(&self) -> bool {
        let name = last_part(&self.cause.start.name);
        let is_same_call = |act: &Act| act.is_call() && last_part(&act.name) == name;
        self.recovery()
            .is_some_and(|recovery| recovery.acts.iter().any(is_same_call))
    }

    /// Whoever catches a refused connection has met the usual failure of a request, unless it has
    /// others that we can name, such as a timeout.
    fn waits_for_server(&self) -> bool {
        let base = &self.cause.class;
        let is_refusal =
            |caught: &Type| caught.is_a(&base.name) && last_part(&caught.name) == "ConnectionError";
        let is_other_failure =
            |class: &Type| class.ancestors.contains(&base.name) && !self.handlers.cover(class);
        self.handlers.all().any(is_refusal)
            && !(self.context.causes()).any(|cause| is_other_failure(&cause.class))
    }

    /// An input that may be absent should still be refused if it is malformed. It is otherwise with
    /// one sample of many, with a file for which a default will do, and with one that an earlier run
    /// may have left unfinished.
    fn reads_optional_input(&self, history: &History) -> bool {
        let (handlers, act) = (self.handlers, self.cause.start);
        let is_about_file = handlers
            .handled()
            .any(|cause| facts::needs_file(cause.start));
        if !is_about_file
            || !handlers
                .all()
                .all(|class| is_os_error(class) || is_absence(class))
        {
            return false;
        }
        let name = &*act.name;
        let is_binary = MEDIA_LOADERS.contains(&name) || STORE_LOADERS.contains(&name);
        // Around a binary format, a plain `OSError` is often meant for damage too.
        let may_mean_damage = !handlers.are_about_missing_file();
        let skips_sample = self.recovery().is_some_and(|recovery| recovery.is_per_item);
        // Only whoever survives a damaged image cares about an oversized one.
        if self.cause.class.name.ends_with("DecompressionBombError") {
            return !may_mean_damage;
        }
        let is_load_or_default = (is_binary || name.starts_with("json.load"))
            && self.context.statement.acts.len() <= MAX_ACTS_OF_PLAIN_LOAD
            && !self.tries_another_way();
        !(is_binary && (may_mean_damage || skips_sample)
            || is_load_or_default
            || self.is_of_expendable_file(history))
    }

    /// Checks whether the code calls a file a cache or the like, or its handler makes the file anew.
    fn is_of_expendable_file(&self, history: &History) -> bool {
        let Context {
            file, statement, ..
        } = self.context;
        let outline = file.digest.outline();
        let blocks = outline
            .handlers(statement.position())
            .flat_map(|clause| outline.block(clause));
        let mut code = (blocks.map(|position| outline.source(position)))
            .chain(history.ingredients.iter().map(String::as_str))
            .chain(file.digest.function_name(statement));
        let saves = |act: &Act| act.is_call() && has_word(last_part(&act.name), &["dump", "save"]);
        code.any(|code| has_word(code, &EXPENDABLE))
            || self
                .recovery()
                .is_some_and(|recovery| recovery.acts.iter().any(saves))
    }

    /// To survive a damaged file is to survive a missing one, unless the handler reads it in another
    /// way, or the file is one of a list.
    fn needs_file_to_be_there(&self) -> bool {
        self.tries_another_way() || self.recovery().is_some_and(|recovery| recovery.is_per_item)
    }

    /// Checks whether the handler does more than report the failure and give a default.
    fn tries_another_way(&self) -> bool {
        let does_work =
            |act: &Act| act.is(Operation::Import) || act.is_call() && !facts::is_harmless(act);
        self.gives_up()
            || self
                .recovery()
                .is_some_and(|recovery| recovery.acts.iter().any(does_work))
    }

    /// Nobody doubts that the shell's own tools start, and whoever catches only a timeout counts on
    /// the program too. A program that is only asked for its version does not fail.
    fn counts_on_program(&self, history: &History) -> bool {
        let has_any = |words: &[&str]| {
            history
                .ingredients
                .iter()
                .any(|name| words.contains(&name.as_str()))
        };
        if !self.cause.start.name.starts_with("subprocess.") {
            false
        } else if self.cause.class.is_a("OSError") {
            self.handlers.all().all(is_timeout)
                || self.context.statement.acts.len() > MAX_ACTS_OF_PROBE
                || has_any(&COMMON_PROGRAMS)
                || has_any(&["git"]) && has_any(&GIT_JOBS)
                || history
                    .ingredients
                    .iter()
                    .any(|name| name.starts_with("./"))
                || history.scrutiny == Scrutiny::Content
        } else {
            has_any(&VERSION_OPTIONS)
        }
    }

    /// An environment variable that may be unset should still be refused if it is malformed.
    fn reads_malformed_variable(&self, history: &History) -> bool {
        history.provenance == Provenance::Environment && self.cause.class.is_a("ValueError")
    }
}

pub fn is_absence(class: &Type) -> bool {
    last_part(&class.name).ends_with("NotFoundError")
}
