//! Tells whether a value came from outside the program. Only such a value can be malformed in ways
//! that its author has never seen.

use rustpython_parser::ast::{self, Expr, Operator, Stmt};

use super::history::assigned_value;
use super::statement::Reader;
use super::values::MAX_STEPS;
use crate::tree::{self, Chain};

#[rustfmt::skip]
const PARSERS: [&str; 8] = [
    "ast.literal_eval", "json.load", "json.loads", "toml.load", "tomllib.load", "yaml.full_load",
    "yaml.load", "yaml.safe_load",
];
const CUTTERS: [&str; 5] = ["findall", "readlines", "rsplit", "split", "splitlines"];
/// These give text that nobody has checked, as what a pattern's group matched is.
#[rustfmt::skip]
const READERS: [&str; 8] = [
    "check_output", "group", "groups", "input", "open", "read", "read_text", "readline",
];
/// These give a number, or text in a form that the program has chosen.
#[rustfmt::skip]
const MAKERS: [&str; 21] = [
    "abs", "b64encode", "count", "dump", "dumps", "float", "getsource", "int", "isoformat", "len", "max",
    "mean", "min", "range", "repr", "round", "safe_dump", "strftime", "sum", "to_json", "unparse",
];
/// These give much the same value as their receiver, or as their arguments.
#[rustfmt::skip]
const CONVERTERS: [&str; 23] = [
    "BytesIO", "Path", "StringIO", "abspath", "decode", "dedent", "encode", "enumerate", "expanduser", "format",
    "get", "join", "joinpath", "list", "lower", "lstrip", "replace", "rstrip", "sorted", "str", "strip", "tqdm",
    "with_suffix",
];

/// Says where a value comes from. If a value has several sources, the one that comes later in this list counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provenance {
    /// It is written out in the code.
    Written,
    /// It is an argument of the function, just as that came.
    Argument,
    /// It is a part of an argument, or anything else of which the code shows no more.
    #[default]
    Given,
    /// It is the environment, or one of its variables.
    Environment,
    /// It is read from a file, from a program or from the user.
    Read,
    /// It is a list of the fields of some text, of which there is always one.
    Fields,
    /// It is a list of the words, lines or matches in some text, and may be empty.
    Pieces,
    /// A parser found it in some text.
    Parsed,
    /// A call returned it, and may have made sure of it, as a download or a listing does of a path.
    Returned,
    /// The program worked it out: it is a number, or text that it serialised.
    Computed,
}

impl Provenance {
    /// Checks whether the value was handed to the code, which has done nothing to it since.
    pub fn is_given(self) -> bool {
        matches!(self, Self::Argument | Self::Given)
    }

    fn of_item(self) -> Self {
        match self {
            Self::Fields | Self::Pieces => Self::Read,
            Self::Argument => Self::Given,
            whole => whole,
        }
    }
}

/// Checks whether the name of a call is one that turns outside text into mappings and lists.
pub fn is_parser(name: &str) -> bool {
    PARSERS.contains(&name) || name.ends_with(".json")
}

impl Reader<'_> {
    pub(super) fn provenance(&self, expression: &Expr) -> Provenance {
        let mut steps_left = MAX_STEPS;
        self.trace(expression, &mut steps_left)
    }

    /// Lists what a call works on: the value whose method it is, and its first argument.
    pub(super) fn subjects_of<'b>(&self, call: &'b ast::ExprCall) -> Vec<&'b Expr> {
        let receiver = self.receiver_of(call);
        let named = call.keywords.first().filter(|_| receiver.is_none());
        let first = call.args.first().or(named.map(|named| &named.value));
        receiver.into_iter().chain(first).collect()
    }

    /// A module is no receiver.
    fn receiver_of<'b>(&self, call: &'b ast::ExprCall) -> Option<&'b Expr> {
        let receiver = &*call.func.as_attribute_expr()?.value;
        self.resolved(receiver).is_none().then_some(receiver)
    }

    fn resolved(&self, expression: &Expr) -> Option<String> {
        self.names.resolve(&tree::dotted(expression)?)
    }

    fn trace(&self, expression: &Expr, steps: &mut usize) -> Provenance {
        let Some(steps_left) = steps.checked_sub(1) else {
            return Provenance::Returned;
        };
        *steps = steps_left;
        match expression {
            Expr::Constant(_) => Provenance::Written,
            Expr::JoinedStr(ast::ExprJoinedStr { values: parts, .. })
            | Expr::BoolOp(ast::ExprBoolOp { values: parts, .. })
            | Expr::List(ast::ExprList { elts: parts, .. })
            | Expr::Tuple(ast::ExprTuple { elts: parts, .. }) => self.trace_all(parts, steps),
            Expr::FormattedValue(ast::ExprFormattedValue { value, .. })
            | Expr::UnaryOp(ast::ExprUnaryOp { operand: value, .. })
            | Expr::Await(ast::ExprAwait { value, .. }) => self.trace(value, steps),
            Expr::IfExp(choice) => self.trace_all([&*choice.body, &choice.orelse], steps),
            // These three operators also join texts and paths.
            Expr::BinOp(joint)
                if matches!(joint.op, Operator::Add | Operator::Mod | Operator::Div) =>
            {
                self.trace_all([&*joint.left, &joint.right], steps)
            }
            Expr::BinOp(_) | Expr::Compare(_) => Provenance::Computed,
            Expr::Subscript(item) if item.slice.is_slice_expr() => self.trace(&item.value, steps),
            Expr::Subscript(item) => self.trace(&item.value, steps).of_item(),
            Expr::Call(call) => self.trace_call(call, steps),
            Expr::Name(_) | Expr::Attribute(_) => self.trace_variable(expression, steps),
            _ => Provenance::Given,
        }
    }

    fn trace_all<'b>(
        &self,
        parts: impl IntoIterator<Item = &'b Expr>,
        steps: &mut usize,
    ) -> Provenance {
        let traced = parts.into_iter().map(|part| self.trace(part, steps));
        traced.max().unwrap_or(Provenance::Written)
    }

    fn trace_call(&self, call: &ast::ExprCall, steps: &mut usize) -> Provenance {
        let name = self.resolved(&call.func).unwrap_or_default();
        let function = Chain::of(&call.func).map_or("", |callee| callee.last());
        match function {
            _ if is_parser(&name) || is_parser(&[".", function].concat()) => Provenance::Parsed,
            "getenv" => Provenance::Environment,
            _ if name == "os.environ.get" => Provenance::Environment,
            _ if name == "os.path.split" => Provenance::Computed,
            "split" | "rsplit" if call.args.first().is_some_and(|mark| !tree::is_none(mark)) => {
                Provenance::Fields
            }
            _ if CUTTERS.contains(&function) => Provenance::Pieces,
            _ if READERS.contains(&function) => Provenance::Read,
            _ if MAKERS.contains(&function) => Provenance::Computed,
            _ if CONVERTERS.contains(&function) => {
                self.trace_all(self.receiver_of(call).into_iter().chain(&call.args), steps)
            }
            _ => Provenance::Returned,
        }
    }

    fn trace_variable(&self, variable: &Expr, steps: &mut usize) -> Provenance {
        let parts = tree::dotted(variable).unwrap_or_default();
        let last = Chain::of(variable).map_or("", |chain| chain.last());
        match (self.names.resolve(&parts).as_deref(), &parts[..]) {
            (Some("os.environ"), _) => Provenance::Environment,
            (Some("sys.argv"), _) => Provenance::Fields,
            // In a fragment of code, a name that nothing binds stands for an argument.
            (Some(_), [name]) if !self.names.is_bound(name) => Provenance::Argument,
            (None, [name]) if self.names.is_inner_variable(name) => {
                let mut loops =
                    (self.nodes.iter()).flat_map(|node| tree::generators(node.expression));
                let source = loops.find(|clause| tree::same(&clause.target, variable));
                source.map_or(Provenance::Given, |clause| {
                    self.trace(&clause.iter, steps).of_item()
                })
            }
            (None, [_] | ["self", _]) => {
                let positions = self.assignments(&parts.join(".")).positions.into_iter();
                let given = positions.filter_map(|position| {
                    Reader::visit(self.digest, position, self.purpose, |reader| {
                        reader.trace_assigned(steps)
                    })
                });
                // Other code may fill or replace what an attribute starts as.
                let least = if parts.len() > 1 {
                    Provenance::Given
                } else {
                    Provenance::Written
                };
                given.max().unwrap_or_default().max(least)
            }
            _ if matches!(last, "ndim" | "shape" | "size") => Provenance::Computed,
            _ => Provenance::Given,
        }
    }

    /// Traces what this statement gives to its variables.
    fn trace_assigned(&self, steps: &mut usize) -> Provenance {
        let Some(value) = assigned_value(self.statement) else {
            return match tree::arguments(self.statement) {
                Some(_) => Provenance::Argument,
                None => Provenance::Given,
            };
        };
        let whole = self.trace(value, steps);
        match value {
            // An empty list is there to be filled.
            Expr::List(list) if list.elts.is_empty() => Provenance::Given,
            _ if matches!(self.statement, Stmt::For(_)) => whole.of_item(),
            _ if tree::unpacked_target(self.statement).is_some() => whole.of_item(),
            _ => whole,
        }
    }
}
