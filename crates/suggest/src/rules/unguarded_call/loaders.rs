//! Tells what a call loads: a sample, a cache or a checkpoint to resume from.

use std::collections::HashSet;
use std::iter::once;

use python::digest::Function;
use python::project::Definition;
use python::{first_part, last_part};

use super::Hazard;
use crate::rules::TextContext;
use crate::rules::call_site::{CallSite, has_word};
use crate::rules::loaders::{MEDIA_LOADERS, STORE_LOADERS, TABLE_WRITERS};

/// A data set gives out its samples with these methods.
const SAMPLE_METHODS: [&str; 4] = ["__getitem__", "__getitems__", "__iter__", "__next__"];
/// This many calls lead from such a method to a function that still loads its samples.
const MAX_HELPER_DEPTH: usize = 2;

// A name that has one of these words as a part tells what its value is.
const SAMPLE_WORDS: [&str; 5] = ["example", "item", "record", "sample", "shard"];
#[rustfmt::skip]
const FILE_WORDS: [&str; 13] = [
    "file", "filename", "filenames", "files", "glob", "iterdir", "listdir", "path", "paths", "rglob",
    "samples", "scandir", "shards",
];
const CACHE_WORDS: [&str; 3] = ["cache", "cached", "memo"];
#[rustfmt::skip]
const CONFIGURATION_WORDS: [&str; 9] = [
    "args", "cfg", "conf", "config", "configs", "hparams", "options", "params", "settings",
];
const CHECKPOINT_WORDS: [&str; 5] = ["checkpoint", "checkpoints", "ckpt", "ckpts", "snapshot"];
const OUTPUT_WORDS: [&str; 6] = ["done", "finished", "out", "output", "results", "resume"];
const RESUME_WORDS: [&str; 6] = ["last", "latest", "newest", "restore", "resume", "resuming"];

/// Says what a loader reads, if a long run depends on it.
pub fn hazard(site: &CallSite, sample_functions: &HashSet<usize>) -> Option<Hazard> {
    let name = &*site.call.act.name;
    let is_store = STORE_LOADERS.contains(&name);
    if site
        .function()
        .is_some_and(|header| sample_functions.contains(&header))
    {
        Some(Hazard::Sample)
    } else if MEDIA_LOADERS.contains(&name) {
        reads_each_file_of_loop(site).then_some(Hazard::Sample)
    } else if is_store && loads_checkpoint_to_resume(site) {
        Some(Hazard::Checkpoint)
    } else if is_store && reads_each_file_of_loop(site) && reads_stored_samples(site) {
        Some(Hazard::Sample)
    } else {
        loads_cache(site).then_some(Hazard::Cache)
    }
}

/// Finds the methods with which a data set gives out samples, the functions that are named for loading
/// one, and the functions of the same file that those call.
pub fn sample_functions(context: &TextContext) -> HashSet<usize> {
    let TextContext { project, file, .. } = *context;
    let gives_samples = |function: &&Function| {
        let name = last_part(&function.name);
        let is_loader = has_word(name, &["decode", "fetch", "get", "load", "read"])
            && has_word(name, &SAMPLE_WORDS);
        is_loader || function.is_method && SAMPLE_METHODS.contains(&name)
    };
    let mut level = Vec::from_iter(file.digest.functions().iter().filter(gives_samples));
    let mut found = HashSet::from_iter(level.iter().map(|function| function.position));
    for _ in 0..MAX_HELPER_DEPTH {
        let acts = level.iter().flat_map(|function| file.digest.acts(function));
        let own_calls =
            acts.filter(|act| act.is_call() && act.name.starts_with(file.digest.module()));
        let callees = own_calls.filter_map(|act| match project.code.find(file, &act.name)? {
            Definition::Function(home, callee) if home.path() == file.path() => Some(callee),
            _ => None,
        });
        level = callees
            .filter(|callee| found.insert(callee.position))
            .collect();
    }
    found
}

/// Checks whether a call reads another file in each round of a loop over what may be many.
fn reads_each_file_of_loop(site: &CallSite) -> bool {
    let origins = site.origins(site.input());
    site.loops().any(|header| {
        let is_over_few = |(_, values): (&str, &str)| values.trim_start().starts_with(['[', '(']);
        origins.contains(&header) && !site.binding(header).is_some_and(is_over_few)
    })
}

/// Checks whether the names of a call's input, or that of its function, have one of some words.
fn is_about(site: &CallSite, words: &[&str]) -> bool {
    has_word(site.function_name(), words)
        || site
            .code_of_input()
            .iter()
            .any(|code| has_word(code, words))
}

/// A loop may also read a few arrays of results, or the parts of a model's weights.
fn reads_stored_samples(site: &CallSite) -> bool {
    let mut headers = site.loops().map(|header| site.outline().source(header));
    headers.any(|code| has_word(code, &FILE_WORDS) || has_word(code, &SAMPLE_WORDS))
        && !is_about(site, &CHECKPOINT_WORDS)
        && !is_about(site, &["model", "weights"])
        && first_part(&site.call.act.name) != "safetensors"
}

/// A run that is only told to load some weights should stop if it cannot, so that is no hazard. A
/// function that is named for loading checkpoints serves to resume as well.
fn loads_checkpoint_to_resume(site: &CallSite) -> bool {
    let outline = site.outline();
    let is_conditional = || {
        site.headers()
            .any(|header| has_word(outline.source(header), &["resume"]))
    };
    let restores_optimiser = || {
        let mut later =
            (site.position()..site.surroundings().end).map(|position| outline.source(position));
        later.any(|code| {
            code.contains(".load_state_dict(")
                && first_part(code.trim_start_matches("self.")).contains("opt")
        })
    };
    let is_checkpoint = is_about(site, &CHECKPOINT_WORDS)
        || has_word(outline.source(site.position()), &CHECKPOINT_WORDS);
    let loads_weights =
        is_checkpoint || matches!(first_part(&site.call.act.name), "safetensors" | "torch");
    loads_weights && (is_about(site, &RESUME_WORDS) || is_conditional() || restores_optimiser())
        || is_checkpoint && has_fallback(site)
        || loads_weights && has_word(site.function_name(), &CHECKPOINT_WORDS)
}

/// A cache is a file that is named so, or that the code reads if it exists and can do without.
fn loads_cache(site: &CallSite) -> bool {
    let (name, input) = (&site.call.act.name, site.code_of_input());
    let reads_whole_file = |code: &&str| {
        [".read(", ".read_bytes(", ".read_text("]
            .iter()
            .any(|call| code.contains(call))
    };
    // A table, YAML, or a file for each round of a loop, is more often an input that may be absent.
    let seems_input =
        name.ends_with("read_csv") || first_part(name) == "yaml" || reads_each_file_of_loop(site);
    let may_be_unnamed_cache = || has_fallback(site) && (!seems_input || is_also_written(site));
    // A run that was killed leaves half a line at the end of what it had written so far.
    let reads_own_lines = || has_fallback(site) && is_about(site, &OUTPUT_WORDS);
    if &**name == "json.loads" && reads_own_lines() {
        return true;
    }
    (!name.ends_with("loads") || input.iter().any(reads_whole_file))
        && !is_configuration(site)
        && !is_about(site, &["download", "hub"])
        && (is_about(site, &CACHE_WORDS) || may_be_unnamed_cache())
}

/// People write a configuration, and should hear of its faults at once. An option that only gives
/// the path, as in `args.cache`, does not show that the file is one.
fn is_configuration(site: &CallSite) -> bool {
    let mut code = site
        .code_of_input()
        .into_iter()
        .chain([site.function_name()]);
    code.any(|code| {
        let mut names = code
            .split_inclusive(|character: char| !character.is_alphanumeric() && character != '_');
        names.any(|name| !name.ends_with(['.', '[']) && has_word(name, &CONFIGURATION_WORDS))
            || code.contains("config.json")
    })
}

/// Checks whether the code looks for the file first, and goes on if it is missing.
fn has_fallback(site: &CallSite) -> bool {
    let (digest, outline) = (site.digest, site.outline());
    let gives_up =
        |child| digest.keyword(child) == "raise" || outline.source(child).contains("exit(");
    site.existence_check().is_some_and(|check| {
        let clauses = once(check).chain(digest.later_clauses(check));
        let mut others =
            clauses.filter(|&clause| !outline.block(clause).contains(&site.position()));
        !others.any(|clause| digest.children(clause).any(gives_up))
    })
}

/// Checks whether the code near a call writes the table that it reads.
fn is_also_written(site: &CallSite) -> bool {
    let mut calls = site
        .surroundings()
        .flat_map(|position| site.digest.calls(position));
    calls.any(|call| {
        TABLE_WRITERS.contains(&last_part(call.callee))
            && call.arguments.first() == Some(&site.input())
    })
}
