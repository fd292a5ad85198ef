//! Judges a fix that makes a handler catch more. Every rule with such a fix asks here.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use python::digest::{Act, ActKind, Call, HandlerBlock};
use python::outline::Kind;
use python::{Digest, last_part};
use suggest_engine::types::Type;

use super::call_site::{has_word, mentions, variables};
use super::context::Context;
use super::loaders::TABLE_WRITERS;
use crate::fix::Safety;

/// A function with one of these words in its name may delete or overwrite data.
#[rustfmt::skip]
const DESTROYERS: [&str; 24] = [
    "copy2", "copyfile", "copytree", "delete", "download", "drop", "dump", "imwrite", "move", "purge",
    "remove", "rename", "rmdir", "rmtree", "save", "savetxt", "savez", "system", "truncate", "unlink",
    "urlretrieve", "wipe", "write", "writelines",
];
/// These tell the user something, and change nothing.
#[rustfmt::skip]
const REPORTERS: [&str; 6] = [
    "print", "sys.stderr.write", "sys.stdout.write", "tqdm.tqdm.write", "tqdm.write", "warnings.warn",
];
const LOG_METHODS: [&str; 6] = ["critical", "debug", "error", "exception", "info", "warning"];
/// These only prepare a message or an empty value.
const PURE_CALLS: [&str; 7] = ["dict", "format", "list", "repr", "set", "str", "type"];
/// A `for` loop over one of these has no end.
const ENDLESS: [&str; 4] = [
    "iter",
    "itertools.count",
    "itertools.cycle",
    "itertools.repeat",
];
/// A search reads about this many statements, and knows this many of the file's functions. Without
/// limits, a file's time would grow with the square of its findings.
const MAX_STATEMENTS: usize = 60;
const MAX_FUNCTIONS: usize = 1_000;
/// Only this many statements after a handler can cost it its fix. Those beyond make the fix unsafe.
const NEAR_STATEMENTS: usize = 15;

/// Returns how safe it is for the handler with this index to catch some more classes, or `None` if no
/// fix should be offered. A rule may know further reasons for doubt.
pub fn judge(context: &Context, handler: usize, classes: &[&Type]) -> Option<Safety> {
    let digest = &*context.file.digest;
    let clause = digest
        .outline()
        .handlers(context.statement.position())
        .nth(handler)?;
    let mut functions: HashMap<&str, Vec<usize>> = HashMap::new();
    for function in digest.functions().iter().take(MAX_FUNCTIONS) {
        let namesakes = functions.entry(last_part(&function.name)).or_default();
        namesakes.push(function.position);
    }
    let widening = Widening {
        functions,
        handler_block: digest.handler_block(context.statement, handler),
        context,
        digest,
        handler,
        clause,
        classes,
    };
    if widening.breaks_block()
        || widening.may_retry_for_ever()
        || widening.may_destroy_data()
        || widening.hides_later_handler()
    {
        return None;
    }
    let is_safe = widening.only_carries_on() && !widening.may_be_wanted_elsewhere();
    Some(if is_safe {
        Safety::Safe
    } else {
        Safety::Unsafe
    })
}

/// The calls that some statements may lead to.
struct Reach<'a> {
    calls: Vec<Call<'a>>,
    /// Whether the search ended within its limits.
    is_whole: bool,
}

fn first_statements(block: Range<usize>, count: usize) -> Range<usize> {
    block.start..block.end.min(block.start + count)
}

struct Widening<'a> {
    context: &'a Context<'a>,
    digest: &'a Digest,
    handler: usize,
    /// The position of the handler's header.
    clause: usize,
    handler_block: HandlerBlock,
    classes: &'a [&'a Type<'a>],
    /// The positions of the file's functions, by their last names.
    functions: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Widening<'a> {
    fn block(&self) -> Range<usize> {
        self.digest.outline().block(self.clause)
    }

    fn calls(&self, positions: Range<usize>) -> impl Iterator<Item = Call<'a>> + use<'a> {
        let digest = self.digest;
        positions.flat_map(move |position| digest.calls(position))
    }

    /// Finds the calls of some statements, and those of the file's functions that they may lead to.
    fn reach(&self, positions: Range<usize>) -> Reach<'a> {
        let mut entered = HashSet::new();
        let (mut calls, mut pending) = (Vec::new(), VecDeque::from([positions]));
        let mut statements = 0;
        while statements <= MAX_STATEMENTS
            && let Some(block) = pending.pop_front()
        {
            statements += block.len();
            for call in self.calls(first_statements(block, MAX_STATEMENTS)) {
                let (name, outline) = (last_part(call.callee), self.digest.outline());
                let callees = self.functions.get(name).filter(|_| entered.insert(name));
                pending.extend(
                    callees
                        .into_iter()
                        .flatten()
                        .map(|&header| outline.block(header)),
                );
                calls.push(call);
            }
        }
        Reach {
            calls,
            is_whole: statements <= MAX_STATEMENTS
                && self.digest.functions().len() <= MAX_FUNCTIONS,
        }
    }

    /// Returns the positions from the handler to the end of its function, or else of its file.
    fn block_and_rest(&self) -> Range<usize> {
        let (outline, function) = (self.digest.outline(), self.context.statement.function);
        self.clause + 1
            ..function
                .map_or(outline.all(), |header| outline.block(header))
                .end
    }

    /// Lists the calls that run in the block or soon after it.
    fn calls_nearby(&self) -> impl Iterator<Item = Call<'a>> + use<'a> {
        self.calls(first_statements(self.block_and_rest(), NEAR_STATEMENTS))
    }

    // The reasons to offer no fix.

    /// The block reads an attribute of the old type or lets other code do so, or it reads a result
    /// that the new failure leaves unset, or a loop would go on with the result of its last round.
    fn breaks_block(&self) -> bool {
        let statement = self.context.statement;
        let block = &self.handler_block;
        let handler = &statement.handlers[self.handler];
        let hands_exception_on = handler.binds_name && handler.is_deliberate && !block.gives_up;
        let recovery = || self.digest.recovery(statement, self.handler);
        let keeps_last_items_result =
            block.leaves_result_unset && recovery().is_some_and(|recovery| recovery.is_per_item);
        block.inspects_exception
            || block.reads_result
            || hands_exception_on
            || keeps_last_items_result
    }

    /// A loop or a recursion that waits out a passing failure would never end on a lasting one.
    fn may_retry_for_ever(&self) -> bool {
        let (statement, outline) = (self.context.statement, self.digest.outline());
        let is_endless = |header: usize| {
            let mut calls = self.calls(header..header + 1);
            outline.kind(header) == Kind::For
                && calls.any(|call| ENDLESS.contains(&&*call.act.name))
        };
        let recurs = |function: &str| {
            let reached = self.reach(self.block()).calls.into_iter();
            let mut calls = reached.chain(self.calls_nearby());
            calls.any(|call| calls_by_name(&call, function))
        };
        self.digest.has_while_loop(statement)
            || outline.ancestors(self.clause).any(is_endless)
            || self.digest.function_name(statement).is_some_and(recurs)
    }

    /// What was done to an absent or a damaged file would also be done to one that is only out of
    /// reach. It may be done in the block, or later to a variable that the body passes on.
    fn may_destroy_data(&self) -> bool {
        let in_body = self.calls(self.context.statement.positions.clone());
        let inputs = Vec::from_iter(in_body.flat_map(|call| call.arguments).flat_map(variables));
        let is_on_input = |call: &Call| {
            let mut code = call.arguments.iter().chain([&call.callee]);
            code.any(|code| inputs.iter().any(|input| mentions(code, input)))
        };
        let mut later = self.calls_nearby();
        self.reach(self.block()).calls.iter().any(destroys)
            || later.any(|call| destroys(&call) && is_on_input(&call))
    }

    /// A later handler names a relative of a new type, and would no longer get it.
    fn hides_later_handler(&self) -> bool {
        let handlers = &self.context.statement.handlers;
        let count = |end: usize| {
            handlers[..end]
                .iter()
                .map(|own| own.caught.len())
                .sum::<usize>()
        };
        let later = &self.context.caught[count(self.handler + 1)..count(handlers.len())];
        let mut later = later.iter().flatten();
        later.any(|caught| self.classes.iter().any(|class| caught.is_related_to(class)))
    }

    // The reasons to call a fix unsafe.

    /// Checks that the block does no more than report the failure and go on without a result, and that
    /// nothing is then written that might lack that result.
    fn only_carries_on(&self) -> bool {
        let statement = self.context.statement;
        let is_harmless =
            |call: Call| reports(&call.act) || PURE_CALLS.contains(&last_part(&call.act.name));
        !statement.handlers[self.handler].is_deliberate
            && !self.handler_block.leaves_result_unset
            && self.block().all(|position| self.is_neutral(position))
            && self.calls(self.block()).all(is_harmless)
            && self.writes_nothing_afterwards()
    }

    fn writes_nothing_afterwards(&self) -> bool {
        let rest = self.block_and_rest();
        if rest.len() > MAX_STATEMENTS {
            return false;
        }
        let reach = self.reach(rest);
        reach.is_whole && !reach.calls.iter().any(destroys)
    }

    /// A value such as `False` or `"dirty"` is an answer that the old failure gave, and no default.
    fn is_neutral(&self, position: usize) -> bool {
        let outline = self.digest.outline();
        let source = outline.source(position);
        match (outline.kind(position), self.digest.keyword(position)) {
            (Kind::Assignment, _) => source
                .split_once('=')
                .is_some_and(|(_, value)| is_default(value)),
            (_, "return") => is_default(&source["return".len()..]),
            (_, "pass" | "continue") => true,
            (Kind::Other, _) => {
                let mut calls = self.calls(position..position + 1);
                calls.any(|call| reports(&call.act) && source.starts_with(call.callee))
            }
            _ => false,
        }
    }

    /// Other code may be getting the new types now: another handler, a decorator that retries, a
    /// caller, or the interpreter, which stops on Ctrl-C.
    fn may_be_wanted_elsewhere(&self) -> bool {
        let Context {
            file,
            statement,
            inquiry,
            ..
        } = self.context;
        let is_wanted =
            |class: &&Type| !class.is_a("Exception") || inquiry.may_be_caught_by_caller(class);
        statement.handlers.len() > 1
            || file.guards(statement.position()).next().is_some()
            || statement
                .function
                .is_some_and(|header| self.digest.may_have_hidden_callers(header))
            || self.classes.iter().any(is_wanted)
    }
}

/// Checks whether a call is of a function or of its own class's method, and not of a module's namesake.
fn calls_by_name(call: &Call, function: &str) -> bool {
    call.callee == function || call.act.kind != ActKind::Call && last_part(call.callee) == function
}

fn reports(act: &Act) -> bool {
    let name = act.exact_name.as_deref().unwrap_or(&act.name);
    REPORTERS.contains(&name)
        || name.starts_with("logging.") && LOG_METHODS.contains(&last_part(name))
}

fn destroys(call: &Call) -> bool {
    let name = last_part(call.callee);
    let is_write_mode = |argument: &&str| {
        matches!(
            argument.trim_matches(['"', '\'']),
            "w" | "wb" | "wt" | "w+" | "wb+" | "w+b"
        )
    };
    let writes = has_word(name, &DESTROYERS)
        || TABLE_WRITERS.contains(&name)
        || matches!(&*call.act.name, "os.replace" | "shutil.copy")
        || call.arguments.iter().any(is_write_mode);
    writes && !reports(&call.act)
}

/// Checks whether some code is nothing, an empty value or a variable.
fn is_default(value: &str) -> bool {
    let value = value.trim();
    match value {
        "" | "0" | "''" | "\"\"" | "()" | "[]" | "{}" => true,
        "True" | "False" => false,
        _ => variables(value).next() == Some(value),
    }
}
