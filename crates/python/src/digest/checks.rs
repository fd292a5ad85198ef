//! Finds what the code has made sure of before an expression runs, as `if key in cache` does.

use std::ops::Range;

use rustpython_parser::ast::{self, CmpOp, Constant, Expr, Operator, Ranged, Stmt, UnaryOp};

use super::statement::Reader;
use super::values::{Type, of_class};
use crate::outline::Kind;
use crate::tokens;
use crate::tree::{self, Chain, same};

/// A check counts for this many statements.
const MAX_DISTANCE: usize = 30;
/// These words may take items out of a collection, or files off the disk.
#[rustfmt::skip]
const REMOVALS: [&str; 11] = [
    "clear", "del", "discard", "heappop", "pop", "popitem", "popleft", "remove", "rename", "rmtree", "unlink",
];
const FILE_CHECKS: [&str; 5] = ["exists", "is_dir", "is_file", "isdir", "isfile"];

/// Something that is known to hold.
#[derive(Clone, Copy)]
enum Known<'a> {
    /// A condition has this truth value.
    Condition(&'a Expr, bool),
    /// A loop has taken `target` from `iterable`.
    Item {
        target: &'a Expr,
        iterable: &'a Expr,
    },
    /// An assignment has stored something here.
    Stored(&'a Expr),
    /// A statement with this text has run.
    Ran(&'a str),
}

impl Reader<'_> {
    /// Checks whether a collection is known to hold a key or an item.
    pub(super) fn is_known_member(&self, key: &Expr, collection: &Expr) -> bool {
        let is_collection = |other: &Expr| {
            same(other, collection)
                || receiver_of(other, &["keys"]).is_some_and(|owner| same(owner, collection))
        };
        self.knows(collection, Some(key), |known| match known {
            Known::Condition(condition, holds) => {
                let is_got = |value: &Expr| {
                    receiver_of(value, &["get"]).is_some_and(is_collection)
                        && argument_of(value, "get").is_some_and(|got| same(got, key))
                };
                match comparison(condition, holds) {
                    Some((left, CmpOp::In, right)) => same(left, key) && is_collection(right),
                    Some((left, CmpOp::IsNot, right)) => is_got(left) && tree::is_none(right),
                    _ => holds && is_got(condition),
                }
            }
            Known::Ran(_) => false,
            // The items of a list are no indexes of it.
            Known::Item { target, iterable } => {
                let keys = receiver_of(iterable, &["keys"]);
                let indexes =
                    argument_of(iterable, "range").and_then(|end| argument_of(end, "len"));
                let is_mapping = || matches!(self.value(collection).kind, Type::Mapping(_));
                same(target, key)
                    && (keys
                        .or(indexes)
                        .is_some_and(|owner| same(owner, collection))
                        || same(iterable, collection) && is_mapping())
            }
            Known::Stored(target) => (target.as_subscript_expr())
                .is_some_and(|item| same(&item.value, collection) && same(&item.slice, key)),
        })
    }

    /// Checks whether a collection is known to have at least some number of items.
    pub(super) fn is_known_to_hold(&self, collection: &Expr, count: usize) -> bool {
        self.has_checked(collection, None, |condition, holds| {
            let is_length =
                |side: &Expr| argument_of(side, "len").is_some_and(|owner| same(owner, collection));
            let least = match comparison(condition, holds) {
                Some((left, sign, right)) if is_length(left) => {
                    match (sign, tree::integer(right)) {
                        (CmpOp::Gt, Some(limit)) => limit.saturating_add(1),
                        (CmpOp::GtE | CmpOp::Eq, Some(limit)) => limit,
                        (CmpOp::NotEq, Some(0)) => 1,
                        _ => 0,
                    }
                }
                _ => i64::from(holds && (same(condition, collection) || is_length(condition))),
            };
            usize::try_from(least).is_ok_and(|least| least >= count)
        })
    }

    pub(super) fn is_known_nonzero(&self, number: &Expr) -> bool {
        let is_positive = |side: &Expr| match tree::constant(side) {
            Some(&Constant::Float(constant)) => constant > 0.0,
            _ => tree::integer(side).is_some_and(|constant| constant > 0),
        };
        match number {
            // Code adds a small constant to a divisor, or takes its `max` with one, to keep it from zero.
            Expr::BinOp(sum) if sum.op == Operator::Add => {
                matches!(tree::constant(&sum.right), Some(&Constant::Float(small)) if small > 0.0 && small < 0.01)
            }
            Expr::Call(call) if tree::dotted(&call.func).is_some_and(|name| name == ["max"]) => {
                call.args.iter().any(is_positive)
            }
            _ if is_positive(number) => true,
            _ => match argument_of(number, "len") {
                Some(collection) => self.is_known_to_hold(collection, 1),
                None => self.has_checked(number, None, |condition, holds| {
                    match comparison(condition, holds) {
                        Some((left, CmpOp::Gt | CmpOp::NotEq, right))
                            if tree::integer(right) == Some(0) =>
                        {
                            same(left, number)
                        }
                        Some((left, CmpOp::Gt | CmpOp::GtE, right)) => {
                            same(left, number) && is_positive(right)
                        }
                        _ => holds && same(condition, number),
                    }
                }),
            },
        }
    }

    pub(super) fn is_known_to_exist(&self, path: &Expr) -> bool {
        self.has_checked(path, None, |condition, holds| {
            let as_argument = FILE_CHECKS
                .iter()
                .find_map(|name| argument_of(condition, name));
            let checked = as_argument.or_else(|| receiver_of(condition, &FILE_CHECKS));
            holds && checked.is_some_and(|checked| same(checked, path))
        })
    }

    /// Checks whether `hasattr` has found an attribute whose name `is_name` accepts.
    pub(super) fn is_known_to_have(&self, owner: &Expr, is_name: impl Fn(&Expr) -> bool) -> bool {
        self.has_checked(owner, None, |condition, holds| {
            holds && matches!(arguments_of(condition, "hasattr"), [checked, name] if same(checked, owner) && is_name(name))
        })
    }

    pub(super) fn is_known_digits(&self, text: &Expr) -> bool {
        if let (Some(found), [group]) = (receiver_of(text, &["group"]), arguments_of(text, "group"))
        {
            let has_only_digits = tree::integer(group) > Some(0);
            return has_only_digits && self.value(found).kind == Type::Match { has_only_digits };
        }
        self.has_checked(text, None, |condition, holds| {
            let checked = receiver_of(condition, &["isdecimal", "isdigit"]);
            holds && checked.is_some_and(|checked| same(checked, text))
        })
    }

    pub(super) fn is_checked_for_none(&self, variable: &Expr) -> bool {
        self.has_checked(variable, None, |condition, holds| {
            match comparison(condition, holds) {
                Some((left, CmpOp::IsNot | CmpOp::NotEq, right)) => {
                    same(left, variable) && tree::is_none(right)
                }
                _ => holds && same(condition, variable),
            }
        }) || self.is_known_to_exist(variable)
            || self.has_used_attribute_of(variable)
    }

    /// Checks whether an earlier assignment, such as `word = text.lower()`, would have failed for `None`.
    fn has_used_attribute_of(&self, variable: &Expr) -> bool {
        let Some(parts) = tree::dotted(variable) else {
            return false;
        };
        let usage = format!(" = {}.", parts.join("."));
        self.knows(variable, None, |known| matches!(known, Known::Ran(text) if text.contains(&usage) && !text.contains(" if ")))
    }

    /// Returns the type that an `isinstance` has shown a variable to have. `before` is its type without that.
    pub(super) fn checked_type(&self, variable: &Expr, before: &Type) -> Option<Type> {
        let mut class = None;
        self.has_checked(variable, None, |condition, holds| {
            if let [checked, named] = arguments_of(condition, "isinstance")
                && holds
                && same(checked, variable)
            {
                class = tree::dotted(named).and_then(|parts| self.names.resolve(&parts));
            }
            class.is_some()
        });
        Some(match (of_class(&class?), before) {
            (Type::Mapping(_), Type::Parsed) => Type::Mapping(Type::Parsed.into()),
            (Type::Sequence(..), Type::Parsed) => Type::list_of(Type::Parsed),
            (kind, _) => kind,
        })
    }

    fn has_checked(
        &self,
        subject: &Expr,
        key: Option<&Expr>,
        mut shows: impl FnMut(&Expr, bool) -> bool,
    ) -> bool {
        self.knows(
            subject,
            key,
            |known| matches!(known, Known::Condition(condition, holds) if shows(condition, holds)),
        )
    }

    /// Checks whether `shows` accepts something that holds where `subject` is evaluated. The search
    /// goes back until a statement may change `subject` or `key`.
    fn knows(
        &self,
        subject: &Expr,
        key: Option<&Expr>,
        mut shows: impl FnMut(Known) -> bool,
    ) -> bool {
        let Some(name) = variable_in(subject) else {
            return false;
        };
        if self.knows_within_statement(subject, &mut shows) {
            return true;
        }
        let outline = self.digest.outline();
        let names = [Some(name), key.and_then(variable_in)];
        let changes = |position| {
            names
                .iter()
                .flatten()
                .any(|name| self.may_change(position, name))
        };
        let function = outline.scopes(self.position).next();
        let first = function.map_or(0, |header| header + 1);
        let seen = |positions: Range<usize>| positions.filter(|&position| self.sees(position));
        for earlier in seen(first..self.position).rev().take(MAX_DISTANCE) {
            if outline.source(earlier).contains(name) && self.is_shown_by(earlier, &mut shows) {
                return true;
            }
            let block = outline.block(earlier);
            let repeats = block.contains(&self.position) && outline.is_loop(earlier);
            let may_undo = |(count, position)| count >= MAX_DISTANCE || changes(position);
            if changes(earlier) || repeats && seen(block).enumerate().any(may_undo) {
                break;
            }
        }
        false
    }

    /// Looks at the `and`, `or`, `if` and `for` of this statement that decide whether `subject` is evaluated.
    fn knows_within_statement(
        &self,
        subject: &Expr,
        shows: &mut impl FnMut(Known) -> bool,
    ) -> bool {
        let holds = |part: &Expr| part.range().contains_range(subject.range());
        let around = self.nodes.iter().map(|node| node.expression);
        around
            .filter(|outer| holds(outer))
            .any(|outer| match outer {
                Expr::IfExp(choice) => {
                    !holds(&choice.test) && implies(&choice.test, holds(&choice.body), shows)
                }
                Expr::BoolOp(chain) => {
                    let mut before = chain.values.iter().take_while(|value| !holds(value));
                    before.any(|value| implies(value, chain.op.is_and(), shows))
                }
                _ => {
                    let mut clauses = tree::generators(outer)
                        .iter()
                        .take_while(|clause| !holds(&clause.iter));
                    clauses.any(
                        |ast::Comprehension {
                             target, iter, ifs, ..
                         }| {
                            let mut filters = ifs.iter().take_while(|filter| !holds(filter));
                            shows(Known::Item {
                                target,
                                iterable: iter,
                            }) || filters.any(|filter| implies(filter, true, shows))
                        },
                    )
                }
            })
    }

    /// Looks at what an earlier statement has made sure of by the time that this one runs.
    fn is_shown_by(&self, earlier: usize, shows: &mut impl FnMut(Known) -> bool) -> bool {
        let outline = self.digest.outline();
        let holds_this = |header| outline.block(header).contains(&self.position);
        if !outline.statements[earlier].parent.is_none_or(holds_this) {
            return false;
        }
        if outline.kind(earlier) == Kind::Assignment && shows(Known::Ran(outline.source(earlier))) {
            return true;
        }
        let tree = || self.digest.source.tree(earlier);
        let truth = match (
            tokens::first_word(outline.source(earlier)),
            holds_this(earlier),
        ) {
            ("if" | "elif" | "while", true) | ("assert", _) => true,
            ("if", false) if self.digest.always_leaves(earlier) => false,
            ("if" | "elif", false) if self.digest.is_in_later_branch(earlier, self.position) => {
                false
            }
            ("for", true) => {
                let header = tree().and_then(Stmt::for_stmt);
                return header.is_some_and(|header| {
                    shows(Known::Item {
                        target: &header.target,
                        iterable: &header.iter,
                    })
                });
            }
            _ if outline.kind(earlier) == Kind::Assignment
                && outline.source(earlier).contains("] =") =>
            {
                return tree().is_some_and(|tree| {
                    tree::targets(&tree)
                        .iter()
                        .any(|target| shows(Known::Stored(target)))
                });
            }
            _ => return false,
        };
        match tree() {
            Some(Stmt::Expr(condition)) => implies(&condition.value, truth, shows),
            Some(Stmt::Assert(assertion)) => implies(&assertion.test, truth, shows),
            _ => false,
        }
    }

    /// Checks whether a statement may assign to a variable, or take something out of it.
    fn may_change(&self, position: usize, name: &str) -> bool {
        let outline = self.digest.outline();
        let source = outline.source(position);
        if !source.contains(name) {
            return false;
        }
        let words = Vec::from_iter(tokens::spellings(source));
        let targets = match outline.kind(position) {
            Kind::Assignment => words.split(|&word| word == "=").next(),
            Kind::For => words.split(|&word| word == "in").next(),
            Kind::With => words.splitn(2, |&word| word == "as").nth(1),
            _ => None,
        };
        let targets = targets.unwrap_or_default();
        let is_assigned = !targets.contains(&"[") && targets.contains(&name);
        is_assigned || words.contains(&name) && words.iter().any(|word| REMOVALS.contains(word))
    }
}

/// Checks whether `shows` accepts one of the simple conditions that follow from a condition's truth value.
fn implies(condition: &Expr, holds: bool, shows: &mut impl FnMut(Known) -> bool) -> bool {
    let mut pending = vec![(condition, holds)];
    while let Some((condition, holds)) = pending.pop() {
        match condition {
            Expr::UnaryOp(not) if not.op == UnaryOp::Not => pending.push((&not.operand, !holds)),
            Expr::BoolOp(chain) if chain.op.is_and() == holds => {
                pending.extend(chain.values.iter().map(|value| (value, holds)));
            }
            _ if shows(Known::Condition(condition, holds)) => return true,
            _ => {}
        }
    }
    false
}

/// Returns the sides of a comparison, and the sign that is true of them.
fn comparison(condition: &Expr, holds: bool) -> Option<(&Expr, CmpOp, &Expr)> {
    let comparison = condition.as_compare_expr()?;
    let (&[sign], [right]) = (&comparison.ops[..], &comparison.comparators[..]) else {
        return None;
    };
    let sign = match sign {
        _ if holds => sign,
        CmpOp::Eq => CmpOp::NotEq,
        CmpOp::NotEq => CmpOp::Eq,
        CmpOp::Lt => CmpOp::GtE,
        CmpOp::LtE => CmpOp::Gt,
        CmpOp::Is => CmpOp::IsNot,
        CmpOp::NotIn => CmpOp::In,
        _ => return None,
    };
    Some((&comparison.left, sign, right))
}

/// Returns a name that every statement about an expression's value has to mention.
fn variable_in(mut expression: &Expr) -> Option<&str> {
    loop {
        expression = match expression {
            Expr::Subscript(item) => &item.value,
            _ => return Some(Chain::of(expression)?.last()),
        };
    }
}

/// Returns the arguments, if an expression calls something whose last name is `function`.
fn arguments_of<'a>(expression: &'a Expr, function: &str) -> &'a [Expr] {
    match expression {
        Expr::Call(call)
            if Chain::of(&call.func).is_some_and(|callee| callee.last() == function) =>
        {
            &call.args
        }
        _ => &[],
    }
}

fn argument_of<'a>(expression: &'a Expr, function: &str) -> Option<&'a Expr> {
    match arguments_of(expression, function) {
        [only] => Some(only),
        _ => None,
    }
}

/// Returns the receiver, if an expression calls one of some methods.
fn receiver_of<'a>(expression: &'a Expr, methods: &[&str]) -> Option<&'a Expr> {
    let method = expression.as_call_expr()?.func.as_attribute_expr()?;
    methods
        .contains(&method.attr.as_str())
        .then_some(&method.value)
}
