//! Tells whether a failure can happen where it is reported.
//!
//! A fact says how a call can fail anywhere. Here its input may be the program's own, or may have
//! been checked a line earlier. No list of checks is complete, so the burden of proof is reversed:
//! any sign that earlier code has seen to the input counts against the failure.

use python::digest::{
    ActKind, History, Import, Ingredients, Operation, Provenance, Reachability, Scrutiny, is_parser,
};
use python::first_part;
use suggest_engine::causes::Cause;
use suggest_engine::facts;

use super::oversights::{
    CONVERSIONS, Case, is_failure_of_other_program, is_os_error, is_subscript,
};
use crate::rules::call_site::has_word;
use crate::rules::context::is_usual;
use crate::rules::loaders::is_loader;

/// The functions of these modules work on the program's own values, so their failures are its faults.
const COMPUTING_MODULES: [&str; 4] = ["inspect", "math", "random", "typing"];
/// The same holds for these, apart from their loaders and the parts in [`DATA_DEPENDENT`].
const ARRAY_MODULES: [&str; 2] = ["numpy", "torch"];
const DATA_DEPENDENT: [&str; 4] = [
    "numpy.linalg.",
    "torch.cuda.",
    "torch.jit.",
    "torch.linalg.",
];
/// Whether these can fail is decided where their code is made, which is seldom in sight.
const CODE_RUNNERS: [&str; 2] = ["compile", "exec"];
/// Only a bounded queue can be full, and its bound is seldom in sight either.
const FULL_QUEUES: [&str; 2] = ["asyncio.QueueFull", "queue.Full"];
/// With these, code goes through a syntax tree, whose nodes need no parsing.
const TREE_WORDS: [&str; 4] = ["node", "parse", "tree", "walk"];

impl Case<'_> {
    pub fn is_feasible(&self, history: &History) -> bool {
        let (act, class) = (self.cause.start, &self.cause.class);
        if act.is(Operation::Import) {
            self.may_fail_to_import()
        } else if is_subscript(act) {
            self.may_lack_item(history)
        } else if self.cause.fact.is_none() {
            self.may_be_raised_by_callee(history)
        } else if self.is_about_missing_file() {
            may_be_missing(history)
        } else if &*act.name == "numpy.load" && class.name == "zipfile.BadZipFile" {
            !history
                .ingredients
                .texts
                .iter()
                .any(|text| text.ends_with(".npy"))
        } else if first_part(&act.name) == "huggingface_hub" {
            self.may_fail_at_hub(history)
        } else if class.name == "StopIteration" {
            history.provenance.is_given() && history.scrutiny == Scrutiny::None
        } else if act.traits.has("optional") && class.name == "TypeError" {
            history.scrutiny == Scrutiny::None && history.provenance != Provenance::Computed
        } else if act.name.contains("cuda") {
            !self.has_asked_about(&["cuda", "gpu", "rocm"])
        } else if self.is_fault_of_program() {
            false
        } else {
            self.is_of_outside_world() || self.may_get_bad_value(history)
        }
    }

    /// Checks whether a condition on the way to the act has one of some words.
    fn has_asked_about(&self, words: &[&str]) -> bool {
        let (digest, position) = (&self.context.file.digest, self.cause.start.position);
        let outline = digest.outline();
        // Other conditions at a module's top level are about other imports.
        let earlier = digest
            .earlier(position)
            .filter(|_| self.context.statement.function.is_some());
        let mut conditions = (outline.ancestors(position).chain(earlier))
            .filter(|&header| matches!(digest.keyword(header), "assert" | "elif" | "if"));
        conditions.any(|header| has_word(outline.source(header), words))
    }

    /// Checks whether the cause is that a file cannot be opened, and not that it is damaged.
    pub fn is_about_missing_file(&self) -> bool {
        let Cause {
            class, start, fact, ..
        } = self.cause;
        is_os_error(class)
            && facts::needs_file(start)
            && fact.is_some_and(|fact| !fact.when.contains("damaged"))
    }

    /// A package that the file has loaded already, or has just asked about, is there and works.
    fn may_fail_to_import(&self) -> bool {
        let (digest, position) = (&self.context.file.digest, self.cause.start.position);
        let imports = digest.imports_near(position);
        let has_run = |import: &Import| {
            !import.is_optional
                && import.reach.contains(&position)
                && digest.is_unconditional_for(import.reach.start, position)
        };
        if digest.keyword(position) == "from" {
            // Another release of a package that works may still lack a name.
            if self.cause.class.name == "ImportError" && self.catches("ModuleNotFoundError") {
                return true;
            }
            let is_from_loaded_module = |name: &String| {
                let module = name.rsplit_once('.').map(|(module, _)| module);
                let mut of_package = imports.of_package(first_part(name));
                of_package.any(|import| has_run(import) && module == Some(&import.source))
            };
            if (digest.imported_at(position).iter()).all(is_from_loaded_module) {
                return false;
            }
        }
        let is_loaded = |package: &str| imports.of_package(package).any(has_run);
        // `is_scatter_available()` asks about `torch_scatter`.
        let was_asked_about =
            |package: &str| self.has_asked_about(&Vec::from_iter(package.rsplit('_').take(1)));
        // The package may be loaded by a module of the project that the body imports.
        let (home, import) = self.cause.end;
        let names = home.digest.imported_at(import.position);
        let mut packages = names.iter().map(|name| first_part(name));
        !packages.any(|package| is_loaded(package) || was_asked_about(package))
    }

    /// The program knows the shape of its own data, except that a list in a mapping may be empty.
    fn may_lack_item(&self, history: &History) -> bool {
        let Ingredients { calls, texts, .. } = &history.ingredients;
        let digest = &self.context.file.digest;
        let is_index = self.cause.class.name == "IndexError";
        let may_be_empty = history.reads_end && self.follows_guarded_key();
        let may_lack = match history.provenance {
            Provenance::Parsed => true,
            Provenance::Environment => !texts
                .iter()
                .any(|name| digest.sets_environment_variable(name)),
            Provenance::Pieces => is_index,
            // A pattern has chosen the names of some files, and so knows their fields.
            Provenance::Fields => {
                is_index && !history.reads_end && !calls.iter().any(|call| call.ends_with("glob"))
            }
            Provenance::Returned => may_be_empty,
            Provenance::Argument | Provenance::Given => {
                may_be_empty || self.expects_lookup_to_fail()
            }
            Provenance::Written | Provenance::Read | Provenance::Computed => false,
        };
        let reassuring = match history.reads_end {
            true => Scrutiny::Presence,
            false => Scrutiny::Content,
        };
        may_lack && history.scrutiny < reassuring
    }

    /// Checks whether a handler can only have been written for the subscript, under a wrong name.
    fn expects_lookup_to_fail(&self) -> bool {
        !self.catches("AttributeError") && !self.handlers.handled().any(is_usual)
    }

    /// A callee's docstring is true of the same arguments as its `raise` is, if it has one.
    fn may_be_raised_by_callee(&self, history: &History) -> bool {
        let cause = self.cause;
        if cause.class.is_a("FileNotFoundError") && !may_be_missing(history) {
            return false;
        }
        let raises = Vec::from_iter(self.context.causes().filter(|other| {
            let (_, end) = other.end;
            other.start == cause.start
                && other.class.name == cause.class.name
                && other.depth == 1
                && end.kind == ActKind::Raise
        }));
        raises.is_empty() || raises.iter().any(|raise| self.may_reach(raise, history))
    }

    /// Whoever has just tested an argument has seen to it that the callee accepts it.
    fn may_reach(&self, raise: &Cause, history: &History) -> bool {
        let (home, end) = raise.end;
        match (home.digest).reachability(end.position, &self.context.file.digest, raise.start) {
            Reachability::Open => true,
            Reachability::DependsOnArguments => history.scrutiny < Scrutiny::Content,
            Reachability::Excluded => false,
        }
    }

    /// The bases of the hub's classes differ between its releases, and were once those of `requests`.
    fn may_fail_at_hub(&self, history: &History) -> bool {
        let mut caught = self.handlers.all();
        !caught.any(|class| class.name.ends_with("HTTPError") || class.name == "OSError")
            && history
                .keywords
                .iter()
                .all(|name| name != "local_files_only")
    }

    fn is_fault_of_program(&self) -> bool {
        let act = self.cause.start;
        let module = first_part(&act.name);
        let depends_on_data = facts::needs_file(act)
            || DATA_DEPENDENT
                .iter()
                .any(|start| act.name.starts_with(start));
        COMPUTING_MODULES.contains(&module)
            || ARRAY_MODULES.contains(&module) && !depends_on_data
            || CODE_RUNNERS.contains(&&*act.name)
            || FULL_QUEUES.contains(&self.cause.class.name.as_str())
    }

    /// A file, a server or another program can fail whatever the code has checked.
    fn is_of_outside_world(&self) -> bool {
        let class = &self.cause.class;
        facts::needs_file(self.cause.start)
            || class.is_a("OSError")
            || is_failure_of_other_program(class)
    }

    fn may_get_bad_value(&self, history: &History) -> bool {
        let act = self.cause.start;
        let Ingredients {
            names,
            calls,
            texts,
        } = &history.ingredients;
        if matches!(
            history.provenance,
            Provenance::Written | Provenance::Computed
        ) {
            return false;
        }
        // The first call is the act itself, whose name may be `parse` too.
        let mut inputs = names.iter().chain(calls.iter().skip(1));
        if first_part(&act.name) == "ast" && inputs.any(|name| has_word(name, &TREE_WORDS)) {
            return false;
        }
        // A test can show that a text is a number, but hardly that it is JSON, Python or a pickle.
        if is_parser(&act.name) || is_loader(&act.name) || &*act.name == "eval" {
            return true;
        }
        if history.scrutiny == Scrutiny::Content {
            return false;
        }
        // Most of what is converted to a number is another kind of number, or has matched a pattern for digits.
        let is_unknown = matches!(history.provenance, Provenance::Given | Provenance::Returned);
        let may_be_text = !is_unknown || act.traits.has("text");
        let has_digits = texts
            .iter()
            .any(|text| text.contains(r"\d") || text.contains("0-9"));
        !CONVERSIONS.contains(&&*act.name) || (may_be_text && !has_digits)
    }
}

/// A file that the code has just looked for, listed, fetched or written is there.
fn may_be_missing(history: &History) -> bool {
    let is_unchecked = history.provenance.is_given()
        || matches!(
            history.provenance,
            Provenance::Written | Provenance::Environment
        );
    is_unchecked && history.scrutiny < Scrutiny::Content && !history.is_handed_on
}
