//! Recognises the failures that the handlers' author would let through, if asked.

use python::digest::{Act, ActKind, History, Ingredients, Operation, Provenance, Scrutiny};
use python::{first_part, last_part};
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
const ARCHIVE_MODULES: [&str; 5] = ["bz2", "gzip", "lzma", "tarfile", "zipfile"];
/// A body that only opens a file and parses it has at most this many acts.
const MAX_ACTS_OF_PLAIN_LOAD: usize = 3;
/// A longer body does a job with its program, and does not merely ask it something.
const MAX_ACTS_OF_PROBE: usize = 10;
/// Every machine that runs the code has these programs.
#[rustfmt::skip]
const COMMON_PROGRAMS: [&str; 15] = [
    "bash", "cat", "cp", "grep", "gzip", "ls", "mkdir", "mv", "pip", "ps", "python", "python3", "rm", "sh", "tar",
];
/// git does a job with these commands, and does not merely describe the checkout.
const GIT_JOBS: [&str; 8] = [
    "add", "checkout", "clone", "commit", "fetch", "ls-files", "pull", "show",
];
/// A program that starts at all succeeds with these.
const VERSION_OPTIONS: [&str; 3] = ["--help", "--version", "-V"];

impl Case<'_> {
    pub fn is_let_through(&self, oversight: Oversight, history: &History) -> bool {
        if !self.cause.class.is_a("Exception")
            || self.would_be_raised_again()
            || self.reads_to_end_of_stream()
        {
            return true;
        }
        // A handler for a namesake is meant for this very failure, whatever it then does.
        if oversight == Oversight::Namesake {
            return false;
        }
        self.would_only_reword_error()
            || self.would_fail_again_in_handler(history)
            || self.waits_for_server()
            || self.skips_duplicate_row()
            || self.reads_optional_input(history)
            || self.needs_file_to_be_there()
            || self.counts_on_program(history)
            || self.reads_malformed_variable(history)
    }

    fn would_be_raised_again(&self) -> bool {
        self.context.statement.handlers[self.handlers.best_for(self.cause)].reraises
    }

    /// In a loop, `EOFError` marks the normal end of a stream, and another type would hide damage.
    fn reads_to_end_of_stream(&self) -> bool {
        self.catches("EOFError")
            && self
                .context
                .file
                .digest
                .has_while_loop(self.context.statement)
    }

    /// A handler that raises or exits ends the run anyway. Only its likeliest failure deserves its message.
    fn would_only_reword_error(&self) -> bool {
        let raises_same_class =
            |act: &Act| act.kind == ActKind::Raise && self.cause.class.is_a(&act.name);
        self.gives_up() && (self.probability() < LIKELY || self.handler_does(raises_same_class))
    }

    /// A row that is there already is an answer of the database, and no failure of it.
    fn skips_duplicate_row(&self) -> bool {
        self.handlers
            .all()
            .all(|class| last_part(&class.name) == "IntegrityError")
    }

    /// A handler that makes the same call again is there for the one failure that it can get round. One
    /// that rebuilds a cache may read it afterwards.
    fn would_fail_again_in_handler(&self, history: &History) -> bool {
        let name = last_part(&self.cause.start.name);
        self.handler_does(|act| act.is_call() && last_part(&act.name) == name)
            && !self.is_of_expendable_file(history)
    }

    pub fn handler_does(&self, is_wanted: impl Fn(&Act) -> bool) -> bool {
        self.recovery()
            .is_some_and(|recovery| recovery.acts.iter().any(is_wanted))
    }

    fn skips_item(&self) -> bool {
        self.recovery().is_some_and(|recovery| recovery.is_per_item)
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
        // Around a binary format, a plain `OSError` is often meant for damage too.
        let may_mean_damage = !handlers.are_about_missing_file();
        // Only whoever survives a damaged image cares about an oversized one.
        if self.cause.class.name.ends_with("DecompressionBombError") {
            return !may_mean_damage;
        }
        let name = &*act.name;
        let is_binary = MEDIA_LOADERS.contains(&name)
            || STORE_LOADERS.contains(&name)
            || ARCHIVE_MODULES.contains(&first_part(name));
        if is_binary && (may_mean_damage || self.skips_item()) {
            return false;
        }
        let is_load_or_default = (is_binary || name.starts_with("json.load"))
            && self.context.statement.acts.len() <= MAX_ACTS_OF_PLAIN_LOAD
            && !self.tries_another_way();
        !is_load_or_default && !self.is_of_expendable_file(history)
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
        let Ingredients { names, texts, .. } = &history.ingredients;
        let mut code = (blocks.map(|position| outline.source(position)))
            .chain(names.iter().chain(texts).map(String::as_str))
            .chain(file.digest.function_name(statement));
        code.any(|code| has_word(code, &EXPENDABLE))
            || self.handler_does(|act| {
                act.is_call() && has_word(last_part(&act.name), &["dump", "save"])
            })
    }

    /// To survive a damaged file is to survive a missing one, unless the handler reads it in another
    /// way, or the file is one of a list.
    fn needs_file_to_be_there(&self) -> bool {
        self.is_about_missing_file() && (self.tries_another_way() || self.skips_item())
    }

    /// Checks whether the handler does more than report the failure and give a default.
    fn tries_another_way(&self) -> bool {
        self.gives_up()
            || self.handler_does(|act| {
                act.is(Operation::Import) || (act.is_call() && !facts::is_harmless(act))
            })
    }

    /// Nobody doubts that the shell's own tools start, and whoever catches only a timeout counts on
    /// the program too. A program that is only asked for its version does not fail.
    fn counts_on_program(&self, history: &History) -> bool {
        if first_part(&self.cause.start.name) != "subprocess" {
            return false;
        }
        let Ingredients { names, texts, .. } = &history.ingredients;
        let words = Vec::from_iter(texts.iter().flat_map(|text| text.split_whitespace()));
        let has_any = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        if !self.cause.class.is_a("OSError") {
            return self.cause.class.name.ends_with("CalledProcessError")
                && has_any(&VERSION_OPTIONS);
        }
        let is_needed = match words.first() {
            Some(&"git") => has_any(&GIT_JOBS),
            Some(program) => COMMON_PROGRAMS.contains(program) || program.starts_with("./"),
            None => false,
        };
        is_needed
            || names.iter().any(|name| name == "sys.executable")
            || history.scrutiny == Scrutiny::Content
            || self.handlers.all().all(is_timeout)
            || self.context.statement.acts.len() > MAX_ACTS_OF_PROBE
    }

    /// An environment variable that may be unset should still be refused if it is malformed.
    fn reads_malformed_variable(&self, history: &History) -> bool {
        history.provenance == Provenance::Environment && self.cause.class.is_a("ValueError")
    }
}

pub fn is_absence(class: &Type) -> bool {
    last_part(&class.name).ends_with("NotFoundError")
}
