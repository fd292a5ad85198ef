//! Tells where the receiver and the arguments of a call come from. The answers are likely but not
//! sure, so they serve as evidence and never in a proof.

use rustpython_parser::ast::{self, Expr};

use super::acts::{Act, Traits};
use super::statement::Reader;
use super::traits::argument;
use crate::last_part;
use crate::tree::{self, Chain};

/// This many statements before a call are searched for one that prepares it.
const MAX_DISTANCE: usize = 30;
/// A value is traced through this many variables.
const MAX_VARIABLES: usize = 2;
#[rustfmt::skip]
const STREAMS: [&str; 10] = [
    "bz2.open", "gzip.open", "io.BytesIO", "io.StringIO", "io.open", "lzma.open", "open",
    "pathlib.Path.open", "typing.BinaryIO", "typing.TextIO",
];
/// These methods of a pool return an `AsyncResult`.
const POOL_METHODS: [&str; 3] = ["apply_async", "map_async", "starmap_async"];

impl Reader<'_> {
    /// `name` is that of the act.
    pub(super) fn add_origins(&self, name: &str, call: &ast::ExprCall, traits: &mut Traits) {
        let first = call.args.first();
        if name.starts_with("subprocess.") {
            traits.set(
                "checked",
                first.is_some_and(|command| self.has_found_program(command)),
            );
        } else if name.starts_with("socket.socket.") {
            traits.set("timeout", self.has_set_timeout(call));
        } else if name == "socket.create_connection" {
            traits.set("timeout", call.args.len() > 1);
        } else if name == "numpy.load" {
            traits.set(
                "npy",
                first
                    .and_then(end_of_path)
                    .is_some_and(|end| end.ends_with(".npy")),
            );
        }
    }

    /// Checks whether a call is given an open file or a buffer in place of a path.
    pub(super) fn is_given_stream(&self, call: &ast::ExprCall) -> bool {
        let maker = call.args.first().and_then(|first| self.maker_of(first));
        maker.is_some_and(|maker| STREAMS.contains(&&*maker))
            || argument(call, usize::MAX, "fileobj").is_some()
    }

    /// Returns the class of a job whose result a method waits for, for a limited time.
    pub(super) fn awaited_job(&self, act: &Act, call: &ast::ExprCall) -> Option<&'static str> {
        let receiver = &call.func.as_attribute_expr()?.value;
        match last_part(&act.name) {
            "result" => {
                let is_future = act.name.starts_with("concurrent.futures.");
                let index = if is_future { 0 } else { usize::MAX };
                let timeout = argument(call, index, "timeout")?;
                (!tree::is_none(timeout) && (is_future || !act.is_resolved()))
                    .then_some("concurrent.futures.Future")
            }
            "get" if act.arguments == 1 && self.digest.contains("_async(") => {
                // Celery has the same methods, with classes of its own.
                let has_celery = self.digest.imports().of_package("celery").next().is_some();
                let timeout = argument(call, 0, "timeout")?;
                (!has_celery
                    && !tree::is_none(timeout)
                    && !tree::is_string(timeout)
                    && self.comes_from_pool(receiver, MAX_VARIABLES))
                .then_some("multiprocessing.pool.AsyncResult")
            }
            _ => None,
        }
    }

    fn comes_from_pool(&self, value: &Expr, variables_left: usize) -> bool {
        let made = value.as_list_comp_expr().map_or(value, |list| &list.elt);
        if let Expr::Call(maker) = made {
            return Chain::of(&maker.func)
                .is_some_and(|callee| POOL_METHODS.contains(&callee.last()));
        }
        let Some(parts) = tree::dotted(value).filter(|_| variables_left > 0) else {
            return false;
        };
        let assigns_job = |reader: &Reader| match reader.statement {
            ast::Stmt::Assign(ast::StmtAssign { value, .. })
            | ast::Stmt::For(ast::StmtFor { iter: value, .. }) => {
                reader.comes_from_pool(value, variables_left - 1)
            }
            _ => false,
        };
        let latest = self
            .assignments(&parts.join("."))
            .positions
            .first()
            .copied();
        latest.and_then(|position| Reader::visit(self.digest, position, self.purpose, assigns_job))
            == Some(true)
    }

    fn maker_of(&self, value: &Expr) -> Option<String> {
        match value {
            Expr::Call(maker) => self.names.resolve(&tree::dotted(&maker.func)?),
            _ => self.names.type_of(&tree::dotted(value)?),
        }
    }

    /// Checks whether `shutil.which` has looked for the program of a command.
    fn has_found_program(&self, command: &Expr) -> bool {
        let program = (command.as_list_expr())
            .and_then(|words| words.elts.first())
            .unwrap_or(command);
        self.maker_of(program).as_deref() == Some("shutil.which")
            || self.follows_call("which", |search| {
                search
                    .args
                    .first()
                    .is_some_and(|sought| tree::same(sought, program))
            })
    }

    fn has_set_timeout(&self, call: &ast::ExprCall) -> bool {
        self.follows_call("settimeout", |setting| {
            let methods = setting
                .func
                .as_attribute_expr()
                .zip(call.func.as_attribute_expr());
            methods.is_some_and(|(earlier, later)| tree::same(&earlier.value, &later.value))
                && !setting.args.iter().any(tree::is_none)
        })
    }

    /// Checks whether an earlier statement of this function has a call of some name that `is_wanted` accepts.
    fn follows_call(&self, name: &str, is_wanted: impl Fn(&ast::ExprCall) -> bool) -> bool {
        let outline = self.digest.outline();
        let first = outline
            .scopes(self.position)
            .next()
            .map_or(0, |header| header + 1);
        let has_call = |reader: &Reader| {
            reader.nodes.iter().any(|node| {
                node.chain().is_some_and(|callee| callee.last() == name)
                    && node.call().is_some_and(&is_wanted)
            })
        };
        let earlier = (first..self.position)
            .rev()
            .filter(|&position| self.sees(position));
        earlier.take(MAX_DISTANCE).any(|position| {
            outline.source(position).contains(name)
                && Reader::visit(self.digest, position, self.purpose, has_call) == Some(true)
        })
    }
}

/// Returns the text in which a path ends, as `.npy` is for `f"{name}.npy"` and `folder / ".npy"`.
fn end_of_path(mut path: &Expr) -> Option<&str> {
    loop {
        path = match path {
            Expr::JoinedStr(text) => text.values.last()?,
            Expr::BinOp(format) if format.op.is_mod() => &format.left,
            Expr::BinOp(joint) => &joint.right,
            Expr::Call(call) => match Chain::of(&call.func)?.last() {
                "format" => &call.func.as_attribute_expr()?.value,
                _ => call.args.last()?,
            },
            _ => return tree::text(path),
        };
    }
}
