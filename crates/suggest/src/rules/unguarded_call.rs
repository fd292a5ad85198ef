//! # `unguarded-call`
//!
//! ## What it does
//!
//! Reports a call that has no `try` around it, in the few places where a long run most often dies:
//!
//! - `next(batches)` in a loop, which fails when the data runs out;
//! - loading a sample, in a data set or in a loop over files, which fails at the first damaged one;
//! - loading a cache, or a checkpoint to resume from, which a killed run may have left half written;
//! - a forward or backward pass outside its function's own out-of-memory handler.
//!
//! It is off by default. Turn it on with `--select unguarded-call`.
//!
//! ## Why
//!
//! These calls work for hours, or in every test, before they fail. The program could go on: it
//! could start a new epoch, skip the sample, make the cache again or take an older checkpoint.
//!
//! ## Example
//!
//! ```python
//! batches = iter(loader)
//! for step in range(steps):
//!     batch = next(batches)
//! ```
//!
//! Use instead:
//!
//! ```python
//! batches = iter(loader)
//! for step in range(steps):
//!     try:
//!         batch = next(batches)
//!     except StopIteration:
//!         batches = iter(loader)
//!         batch = next(batches)
//! ```
//!
//! ## Fix
//!
//! There is none, since only you know how the run should go on.

mod batches;
mod loaders;
mod passes;

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::LazyLock;

use python::digest::{Act, Handler};
use python::last_part;
use python::outline::Kind;
use regex::Regex;
use suggest_engine::causes::is_stopped;
use suggest_engine::types::{Type, Types};
use suggest_engine::{File, Statement, facts};

use super::call_site::CallSite;
use super::exemptions::is_test;
use super::{Check, Finding, Rule, TextContext, list_types};
use crate::advice::Suggestion;
use crate::spelling::Speller;
use batches::may_run_out;
use loaders::sample_functions;
use passes::{guards_memory, memory_guards, runs_model};

pub static RULE: Rule = Rule {
    name: "unguarded-call",
    description: "A call with no `try`, where a long run most needs one",
    is_default: false,
    source: include_str!("unguarded_call.rs"),
    check: Check::Text(check),
};

const OUT_OF_MEMORY: &str = "torch.cuda.OutOfMemoryError";
/// A longer body is guarded as a whole, and not for the sake of one call.
const MAX_ACTS_OF_OWN_TRY: usize = 14;

/// A kind of place where a long run dies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Hazard {
    EndOfData,
    Sample,
    Cache,
    Checkpoint,
    OutOfMemory,
}

impl Hazard {
    fn consequence(self) -> &'static str {
        match self {
            Self::EndOfData => "the run ends when its data runs out",
            Self::Sample => "one damaged sample ends the run",
            Self::Cache => "a half-written file fails every later run",
            Self::Checkpoint => "a half-written checkpoint keeps the run from resuming",
            Self::OutOfMemory => "this pass lies outside the function's out-of-memory handler",
        }
    }
}

fn check(context: &TextContext) -> Vec<Finding> {
    static OF_INTEREST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("next|load|open|read|File").expect("a valid pattern"));
    let (file, outline) = (context.file, context.file.digest.outline());
    if is_test(file) || file.is_past_limits() {
        return Vec::new();
    }
    let mut search = Search {
        context,
        types: Types::new(context.project, file),
        sample_functions: sample_functions(context),
        memory_guards: memory_guards(file),
    };
    let (mut findings, mut reported) = (Vec::new(), HashSet::new());
    for position in outline
        .all()
        .filter(|&position| outline.statements[position].cell == context.cell)
    {
        let function = outline.enclosing(position, Kind::Def);
        if !OF_INTEREST.is_match(outline.source(position))
            && !search.memory_guards.contains(&function)
        {
            continue;
        }
        for call in file.digest.calls(position) {
            let site = CallSite {
                digest: &file.digest,
                call,
            };
            let Some(hazard) = search.hazard(&site) else {
                continue;
            };
            // One `try` can hold all that a function reads for one sample.
            let key = (function, site.call.act.name.clone());
            if let Some(finding) = search.finding(&site, hazard)
                && (hazard != Hazard::Sample || reported.insert(key))
            {
                findings.push(finding);
            }
        }
    }
    findings
}

struct Search<'a> {
    context: &'a TextContext<'a>,
    types: Types<'a>,
    /// The positions of the functions that give out or load samples.
    sample_functions: HashSet<usize>,
    /// The functions that have an out-of-memory handler, and `None` if the top level has one.
    memory_guards: HashSet<Option<usize>>,
}

impl<'a> Search<'a> {
    fn hazard(&self, site: &CallSite) -> Option<Hazard> {
        if is_in_handler(site) {
            None
        } else if super::loaders::is_loader(&site.call.act.name) {
            loaders::hazard(site, &self.sample_functions)
        } else if self.memory_guards.contains(&site.function()) && runs_model(site) {
            Some(Hazard::OutOfMemory)
        } else {
            may_run_out(self.context, site).then_some(Hazard::EndOfData)
        }
    }

    /// Returns `None` if some of the call's failures are caught, since `missing-handler` then judges the rest.
    fn finding(&mut self, site: &CallSite, hazard: Hazard) -> Option<Finding> {
        let TextContext { project, file, .. } = *self.context;
        let mut failures = self.failures(site, hazard);
        let act = &site.call.act;
        if !matches!(hazard, Hazard::EndOfData | Hazard::OutOfMemory) && self.has_own_try(act) {
            return None;
        }
        for (class, _) in &failures {
            if is_stopped(&mut self.types, class, file, act, 0)
                || self.is_guarded_by_caller(site, class)
            {
                return None;
            }
        }
        if hazard == Hazard::OutOfMemory
            && file
                .guards(act.position)
                .any(|guard| guards_memory(file, guard))
        {
            return None;
        }
        // The code that looks for a cache or a checkpoint knows what to do without one.
        failures.retain(|(class, _)| hazard == Hazard::Sample || class.name != "FileNotFoundError");
        let speller = Speller::at(project, file, act.position);
        let callee = if site.call.callee.contains(['(', '\n']) {
            last_part(site.call.callee)
        } else {
            site.call.callee
        };
        let suggestion = |(class, when): &(Rc<Type>, &str)| {
            let spelling = speller.spell(class)?;
            Some(Suggestion {
                exception: speller.resolved_name(class),
                spelling: spelling.written,
                import: spelling.import,
                probability: 1.0,
                reason: format!("`{callee}()` on line {} raises it {when}", act.line),
                is_covered: false,
            })
        };
        let has_listed_base = |class: &Type| {
            failures
                .iter()
                .any(|(base, _)| class.ancestors.contains(&base.name))
        };
        let widest = failures.iter().filter(|(class, _)| !has_listed_base(class));
        let types = Vec::from_iter(widest.filter_map(suggestion));
        (!types.is_empty()).then(|| Finding {
            rule: &RULE,
            span: site.call.span.clone(),
            message: format!(
                "nothing catches {}: {}",
                list_types(&types, "or"),
                hazard.consequence()
            ),
            probability: 1.0,
            types,
            fix: None,
        })
    }

    /// Checks whether a try statement was written for a loader: it is short, or catches even a rare failure of it.
    fn has_own_try(&mut self, act: &Act) -> bool {
        let file = self.context.file;
        let is_for_failure = |handler: &Handler| {
            handler
                .caught
                .iter()
                .any(|name| name != "KeyboardInterrupt")
        };
        let is_short = |guard: &Statement| {
            guard.acts.len() <= MAX_ACTS_OF_OWN_TRY && guard.handlers.iter().any(is_for_failure)
        };
        let mut facts = facts::raised_by(act)
            .into_iter()
            .flat_map(|(facts, _)| facts);
        file.guards(act.position).any(is_short)
            || facts.any(|fact| {
                let class = fact.exception.and_then(|name| self.types.get(file, name));
                class.is_some_and(|class| is_stopped(&mut self.types, &class, file, act, 0))
            })
    }

    /// Lists the classes that a hazard raises, each with the words that say when.
    fn failures(&mut self, site: &CallSite, hazard: Hazard) -> Vec<(Rc<Type<'a>>, &'static str)> {
        let mut named = match hazard {
            Hazard::OutOfMemory => vec![(OUT_OF_MEMORY, "if the GPU runs out of memory")],
            _ => {
                let facts = facts::raised_by(&site.call.act)
                    .into_iter()
                    .flat_map(|(facts, _)| facts);
                // A file that is cut short fails in several ways, and a handler needs them all.
                let of_bad_file = facts.filter(|fact| fact.is_usual || fact.is_of_damage);
                Vec::from_iter(of_bad_file.filter_map(|fact| Some((fact.exception?, fact.when))))
            }
        };
        let mut seen = HashSet::new();
        named.retain(|&(class, _)| seen.insert(class));
        let file = self.context.file;
        let classes = named
            .into_iter()
            .filter_map(|(name, when)| Some((self.types.get(file, name)?, when)));
        classes.collect()
    }

    /// Checks whether a try statement of the project catches a class around a call of the site's function.
    fn is_guarded_by_caller(&mut self, site: &CallSite, class: &Type) -> bool {
        let TextContext { project, file, .. } = *self.context;
        let mut names = vec![site.function_name()];
        // A helper is also guarded by a `try` around the function that calls it.
        let callers = file.digest.functions().iter().filter(|function| {
            let is_near = self.sample_functions.contains(&function.position);
            is_near
                && file
                    .digest
                    .acts(function)
                    .iter()
                    .any(|act| calls_name(act, site.function_name()))
        });
        names.extend(callers.map(|caller| last_part(&caller.name)));
        let is_call = |home: &File, act: &Act| {
            names.iter().any(|name| calls_name(act, name))
                && project
                    .code
                    .find(home, &act.name)
                    .is_none_or(|found| found.file().path() == file.path())
        };
        project.files().any(|home| {
            let mut acts = home
                .statements()
                .iter()
                .flat_map(|statement| &statement.acts);
            acts.any(|act| is_call(home, act) && is_stopped(&mut self.types, class, home, act, 0))
        })
    }
}

fn calls_name(act: &Act, name: &str) -> bool {
    act.is_call() && !name.is_empty() && last_part(&act.name) == name
}

/// A call in a handler is the second attempt, and should fail if that does too.
fn is_in_handler(site: &CallSite) -> bool {
    site.headers()
        .any(|header| site.outline().kind(header) == Kind::Except)
}

#[cfg(test)]
mod tests;
