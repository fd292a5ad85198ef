//! Tells whether one call of a function can get to one of its statements, given the constants that
//! the call passes and the defaults that it leaves.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::iter::once;

use rustpython_parser::ast::{self, CmpOp, Constant, Expr};

use super::statement::{Purpose, Reader};
use super::traits::argument;
use super::{Act, Digest};
use crate::names::is_capitalised;
use crate::outline::Kind;
use crate::tree;

/// A condition that nests more deeply is not evaluated.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reachability {
    /// No condition on the way reads a parameter.
    Open,
    /// A condition on the way reads a parameter, and may hold.
    DependsOnArguments,
    /// A condition on the way fails for this call.
    Excluded,
}

/// Maps each parameter of a function to its value in one call, if that is a constant.
struct Arguments(HashMap<String, Option<Constant>>);

impl Digest {
    /// `position` is a statement of this file, in the function that `call` runs. `call` lies in `caller`.
    pub fn reachability(&self, position: usize, caller: &Digest, call: &Act) -> Reachability {
        let arguments = (self.outline().enclosing(position, Kind::Def)).and_then(|header| {
            Reader::visit(caller, call.position, Purpose::Proof, |reader| {
                self.arguments(header, reader.expression_of(call)?.as_call_expr()?)
            })?
        });
        let judged = self.earlier(position).filter_map(|clause| {
            let needed = self.truth_needed(clause, position)?;
            let condition = self.source.tree(clause)?.expr_stmt()?.value;
            Some(arguments.as_ref()?.judge(&condition, needed))
        });
        judged.max().unwrap_or(Reachability::Open)
    }

    /// Returns the value that a clause's condition must have for a later statement to run.
    fn truth_needed(&self, clause: usize, position: usize) -> Option<bool> {
        let outline = self.outline();
        let holds = |header| outline.block(header).contains(&position);
        let is_on_the_way = outline.statements[clause].parent.is_none_or(holds);
        match self.keyword(clause) {
            "if" | "elif" if holds(clause) => Some(true),
            "if" | "elif" if is_on_the_way && self.leaves_with_earlier_branches(clause) => {
                Some(false)
            }
            "if" | "elif" if is_on_the_way && self.is_in_later_branch(clause, position) => {
                Some(false)
            }
            _ => None,
        }
    }

    /// Checks whether a branch of an `if` leaves the code that follows, as do all branches before it.
    fn leaves_with_earlier_branches(&self, clause: usize) -> bool {
        let mut branches = once(clause).chain(self.earlier_siblings(clause));
        let decisive =
            branches.find(|&branch| self.keyword(branch) != "elif" || !self.always_leaves(branch));
        decisive.is_some_and(|branch| self.keyword(branch) == "if" && self.always_leaves(branch))
    }

    fn arguments(&self, header: usize, call: &ast::ExprCall) -> Option<Arguments> {
        let definition = self.source.tree(header)?;
        let may_pass_any = call.args.iter().any(Expr::is_starred_expr)
            || call.keywords.iter().any(|keyword| keyword.arg.is_none());
        // `Base.method(self, value)` passes what other calls of a method leave out.
        let on_class = tree::dotted(&call.func).is_some_and(|parts| is_capitalised(parts[0]));
        let passes_self = on_class
            && call
                .args
                .first()
                .and_then(tree::dotted)
                .is_some_and(|name| name == ["self"]);
        let is_implied = |name: &str| name == "cls" || (name == "self" && !passes_self);
        let parameters = tree::parameters(tree::arguments(&definition)?)
            .skip_while(|parameter| is_implied(&parameter.declaration.arg));
        let (mut values, mut is_positional) = (HashMap::new(), true);
        for (index, parameter) in parameters.enumerate() {
            let name = parameter.declaration.arg.as_str();
            is_positional &= parameter.stars == 0;
            let passed = argument(call, if is_positional { index } else { usize::MAX }, name);
            let is_reassigned = self.source.binders(name, Some(header)).len() > 1;
            let value = passed
                .or(parameter.default)
                .filter(|_| !may_pass_any && !is_reassigned);
            values.insert(name.into(), value.and_then(literal));
        }
        Some(Arguments(values))
    }
}

impl Arguments {
    fn judge(&self, condition: &Expr, needed: bool) -> Reachability {
        let mut nodes = tree::nodes_under([condition]).into_iter();
        let is_parameter = |name: &ast::ExprName| self.0.contains_key(name.id.as_str());
        if self.truth(condition, MAX_DEPTH) == Some(!needed) {
            Reachability::Excluded
        } else if nodes.any(|node| node.expression.as_name_expr().is_some_and(is_parameter)) {
            Reachability::DependsOnArguments
        } else {
            Reachability::Open
        }
    }

    /// Returns `None` if the constants do not decide the condition.
    fn truth(&self, condition: &Expr, depth: usize) -> Option<bool> {
        let depth = depth.checked_sub(1)?;
        match condition {
            Expr::UnaryOp(not) if not.op.is_not() => Some(!self.truth(&not.operand, depth)?),
            Expr::BoolOp(chain) => {
                let truths = chain.values.iter().map(|value| self.truth(value, depth));
                decide(truths, chain.op.is_or())
            }
            Expr::Compare(chain) => {
                let lefts = [&*chain.left].into_iter().chain(&chain.comparators);
                let links = lefts.zip(&chain.ops).zip(&chain.comparators);
                decide(
                    links.map(|((left, &sign), right)| self.compare(left, sign, right)),
                    false,
                )
            }
            _ => match self.constant(condition)? {
                Constant::None => Some(false),
                Constant::Str(text) => Some(!text.is_empty()),
                other => Some(number(&other)? != 0.0),
            },
        }
    }

    fn compare(&self, left: &Expr, sign: CmpOp, right: &Expr) -> Option<bool> {
        if let CmpOp::In | CmpOp::NotIn = sign {
            let (Expr::Tuple(ast::ExprTuple { elts: items, .. })
            | Expr::List(ast::ExprList { elts: items, .. })
            | Expr::Set(ast::ExprSet { elts: items, .. })) = right
            else {
                return None;
            };
            let matches = items.iter().map(|item| self.compare(left, CmpOp::Eq, item));
            return Some(decide(matches, true)? == sign.is_in());
        }
        let (left, right) = (self.constant(left)?, self.constant(right)?);
        let order = number(&left)
            .zip(number(&right))
            .and_then(|(left, right)| left.partial_cmp(&right));
        let are_equal = order.map_or(left == right, Ordering::is_eq);
        Some(match sign {
            CmpOp::Eq | CmpOp::Is => are_equal,
            CmpOp::Lt => order?.is_lt(),
            CmpOp::LtE => order?.is_le(),
            CmpOp::Gt => order?.is_gt(),
            CmpOp::GtE => order?.is_ge(),
            _ => !are_equal,
        })
    }

    fn constant(&self, expression: &Expr) -> Option<Constant> {
        match expression {
            Expr::Name(name) => self.0.get(name.id.as_str())?.clone(),
            _ => literal(expression),
        }
    }
}

/// Combines truths as `or` does if `decisive` is true, and else as `and` does.
fn decide(truths: impl Iterator<Item = Option<bool>>, decisive: bool) -> Option<bool> {
    let mut outcome = Some(!decisive);
    for truth in truths {
        if truth == Some(decisive) {
            return truth;
        }
        outcome = outcome.and(truth);
    }
    outcome
}

/// Python has no negative constants, but only a minus sign before one.
fn literal(expression: &Expr) -> Option<Constant> {
    match expression {
        Expr::UnaryOp(sign) if sign.op.is_u_sub() => {
            Some(Constant::Float(-number(tree::constant(&sign.operand)?)?))
        }
        _ => tree::constant(expression).cloned(),
    }
}

fn number(constant: &Constant) -> Option<f64> {
    match constant {
        Constant::Bool(truth) => Some(f64::from(*truth)),
        Constant::Int(integer) => i32::try_from(integer).ok().map(f64::from),
        Constant::Float(number) => Some(*number),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Reachability::{DependsOnArguments, Excluded, Open};
    use super::*;

    #[test]
    fn a_calls_constants_and_defaults_decide_the_conditions_before_a_raise() {
        for (before, arguments, expected) in [
            ("if busy():", "1", Open),
            ("if size > 0:", "1", DependsOnArguments),
            ("if size > 0:", "0", Excluded),
            ("if size > 0:", "-1", Excluded),
            ("if size > 0:", "n", DependsOnArguments),
            (
                "if size == 1: return\n  elif size == 2: return\n  if busy():",
                "2",
                Excluded,
            ),
            (
                "if size > 1: pass\n  elif size == 2: return\n  if busy():",
                "2",
                Open,
            ),
            ("if not 0 < size < 1:", "0.5", Excluded),
            ("if size > limit():", "0", DependsOnArguments),
            ("if mode not in ('r', 'w'):", "n", Excluded),
            ("if mode not in ('r', 'w'):", "n, 'x'", DependsOnArguments),
            (
                "if mode not in ('r', 'w'):",
                "n, **options",
                DependsOnArguments,
            ),
            ("if strict and busy():", "n", Excluded),
            ("if strict or busy():", "n", DependsOnArguments),
            ("if strict:", "n, 'r', True", Excluded),
            ("if strict:", "n, strict=True", DependsOnArguments),
            ("if mode == 'r': return\n  if busy():", "n", Excluded),
            ("if size is None: pass\n  else:", "None", Excluded),
            ("strict = busy()\n  if strict:", "n", DependsOnArguments),
        ] {
            let code = format!(
                "def f(size, mode='r', *rest, strict=False):\n  {before} raise OSError\nf({arguments})\n"
            );
            let digest = Digest::of_text("a.py", &code);
            let last = digest.outline().all().end - 1;
            let call = digest.calls(last).remove(0).act;
            assert_eq!(
                digest.reachability(last - 1, &digest, &call),
                expected,
                "{code}"
            );
        }
    }
}
