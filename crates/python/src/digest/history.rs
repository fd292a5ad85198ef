//! Tells what has happened to the values that an act works on: where they come from, and whether
//! earlier code has looked at them.
//!
//! [`super::checks`] proves that a failure is ruled out, and so knows only a few forms of check.
//! This module asks the opposite question, whether anything *may* have ruled it out, so any form counts.

use std::ops::Range;
use std::ptr;

use rustpython_parser::ast::{CmpOp, Expr, Ranged, Stmt};

use super::provenance::Provenance;
use super::statement::{Purpose, Reader};
use super::values::Type;
use super::{Act, ActKind, Digest};
use crate::outline::Kind;
use crate::tokens;
use crate::tree::{self, Chain, Node};

/// This many statements before an act are searched.
const MAX_DISTANCE: usize = 60;
/// A value is traced through this many variables, and through this many assignments of each.
const MAX_VARIABLES: usize = 2;
const MAX_ASSIGNMENTS: usize = 4;
/// A longer statement is not searched, and is taken to have tested whatever it names.
const MAX_EXPRESSIONS: usize = 300;
/// These only show a value or build a path from it, and so leave the disk as it is.
#[rustfmt::skip]
const BYSTANDERS: [&str; 17] = [
    "Path", "abspath", "basename", "debug", "dirname", "error", "expanduser", "format", "info", "join",
    "joinpath", "print", "splitext", "str", "warn", "warning", "with_suffix",
];

/// What the code before a call or a subscript shows of its operands.
#[derive(Debug, Default)]
pub struct History {
    /// Where the subscripted value comes from, or a call's receiver and first argument.
    pub provenance: Provenance,
    pub scrutiny: Scrutiny,
    /// An earlier call was given an operand, and so may have made its file.
    pub is_handed_on: bool,
    /// The act reads the first or the last item, which only an empty sequence lacks.
    pub reads_end: bool,
    /// The keywords that the call itself passes.
    pub keywords: Vec<String>,
    pub ingredients: Ingredients,
}

/// What an act's operands are made from, nearest first.
#[derive(Debug, Default)]
pub struct Ingredients {
    /// The dotted names that are read, as `args.path` and `sys.executable` are.
    pub names: Vec<String>,
    /// The last names of what is called.
    pub calls: Vec<String>,
    /// The literal texts.
    pub texts: Vec<String>,
}

/// Says how closely earlier code has looked at a value, or at one that it is made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scrutiny {
    #[default]
    None,
    /// A condition has asked whether it is empty or `None`.
    Presence,
    /// A condition has looked further, or the same item has been used before.
    Content,
}

/// What an earlier statement has to mention in order to bear on an act.
#[derive(Default)]
struct Trail {
    /// The dotted names of variables.
    variables: Vec<String>,
    /// The key of a subscript, or the texts of a call's first argument.
    literals: Vec<String>,
    ingredients: Ingredients,
}

impl Digest {
    /// Returns `None` for an act that is no call and no subscript, or that lies in an f-string.
    pub fn history(&self, act: &Act) -> Option<History> {
        Reader::visit(self, act.position, Purpose::Proof, |reader| {
            reader.history(reader.expression_of(act)?)
        })?
    }

    /// Checks whether a statement reads a variable of which its author knows more than we can infer,
    /// to judge by the code before `start`.
    pub fn reads_familiar_unknown(&self, position: usize, start: usize) -> bool {
        let reads = |reader: &Reader| {
            reader
                .nodes
                .iter()
                .any(|node| reader.is_familiar_unknown(node, start))
        };
        Reader::visit(self, position, Purpose::Proof, reads) == Some(true)
    }

    /// Lists the nearest statements before a position in its function, latest first.
    pub fn earlier(&self, position: usize) -> impl Iterator<Item = usize> {
        let scope = |position| self.outline().scopes(position).next();
        let first = scope(position).map_or(0, |header| header + 1);
        let nearest = (first..position).rev().take(MAX_DISTANCE);
        nearest.filter(move |&earlier| scope(earlier) == scope(position))
    }

    /// Lists those of the [`Self::earlier`] statements that lie directly in the same block.
    pub(super) fn earlier_siblings(&self, position: usize) -> impl Iterator<Item = usize> {
        let parent = |position: usize| self.outline().statements[position].parent;
        self.earlier(position)
            .filter(move |&earlier| parent(earlier) == parent(position))
    }
}

impl<'a> Reader<'a> {
    pub(super) fn expression_of(&self, act: &Act) -> Option<&'a Expr> {
        let outside_strings = self.nodes.iter().filter(|node| node.in_string.is_none());
        let mut expressions = outside_strings.map(|node| node.expression);
        expressions.find(|expression| match (expression, act.kind) {
            (Expr::Subscript(item), ActKind::Operation(operation)) => {
                operation.is_subscript() && item.value.end().to_usize() == act.offset
            }
            (Expr::Call(call), _) => act.is_call() && call.func.end().to_usize() == act.offset,
            _ => false,
        })
    }

    fn is_familiar_unknown(&self, node: &Node, start: usize) -> bool {
        let (digest, outline) = (self.digest, self.digest.outline());
        let name = match node.expression {
            Expr::Name(name) if name.ctx.is_load() => name.id.as_str(),
            _ => return false,
        };
        if name == "self" || self.names.resolve(&[name]).is_some() {
            return false;
        }
        let mentions_name =
            |&earlier: &usize| tokens::spellings(outline.source(earlier)).any(|word| word == name);
        let mut mentions = digest.earlier(start).filter(mentions_name);
        let value = self.value(node.expression);
        if value.may_be_none {
            return mentions
                .any(|earlier| matches!(digest.keyword(earlier), "assert" | "elif" | "if"));
        }
        let is_unknown = match value.kind {
            // The methods of a logger or a session are known by the call that made it.
            Type::Made(_) => node.chain().is_some(),
            kind => kind == Type::Unknown,
        };
        if !is_unknown {
            return false;
        }
        // A variable that is no parameter has been mentioned once, by its assignment.
        let binders = self.assignments(name).positions;
        let is_parameter = binders
            .iter()
            .any(|&binder| outline.kind(binder) == Kind::Def);
        let was_used = mentions.count() > usize::from(!is_parameter);
        was_used || self.provenance(node.expression) == Provenance::Read
    }

    fn history(&self, expression: &Expr) -> Option<History> {
        let (mut trail, mut history) = (Trail::default(), History::default());
        let (subjects, named) = match expression {
            Expr::Subscript(item) => {
                history.reads_end = matches!(tree::integer(&item.slice), Some(0 | -1));
                (vec![&*item.value], Some(&*item.slice))
            }
            _ => {
                let call = expression.as_call_expr()?;
                let keywords = call
                    .keywords
                    .iter()
                    .filter_map(|named| named.arg.as_deref());
                history.keywords.extend(keywords.map(String::from));
                (self.subjects_of(call), call.args.first())
            }
        };
        let provenances = subjects.into_iter().map(|subject| self.provenance(subject));
        history.provenance = provenances.max().unwrap_or_default();
        let texts = tree::nodes_under(named).into_iter();
        let texts = texts.filter_map(|node| tree::text(node.expression));
        trail.literals.extend(texts.map(String::from));
        self.add_to_trail(expression, MAX_VARIABLES, &mut trail);

        self.add_scrutiny(&trail, expression, &mut history);
        for position in self.digest.earlier(self.position) {
            let source = self.digest.outline().source(position);
            let mut needles = trail.variables.iter().chain(&trail.literals);
            if needles.any(|needle| source.contains(needle)) {
                Reader::visit(self.digest, position, self.purpose, |reader| {
                    reader.add_scrutiny(&trail, expression, &mut history);
                });
            }
        }
        history.ingredients = trail.ingredients;
        Some(history)
    }

    /// Adds the variables that an expression reads, and those that they are made from in turn.
    fn add_to_trail(&self, expression: &Expr, variables_left: usize, trail: &mut Trail) {
        let mut nodes = tree::nodes_under([expression]);
        nodes.truncate(MAX_EXPRESSIONS);
        let texts = nodes.iter().filter_map(|node| tree::text(node.expression));
        trail.ingredients.texts.extend(texts.map(String::from));
        let callees = nodes
            .iter()
            .filter_map(|node| node.call().and(node.chain()));
        trail
            .ingredients
            .calls
            .extend(callees.map(|callee| callee.last().to_owned()));
        for parts in nodes.iter().filter_map(variable_at) {
            let name = parts.join(".");
            if trail.ingredients.names.contains(&name) {
                continue;
            }
            trail.ingredients.names.push(name.clone());
            if self.names.resolve(&parts).is_some() || matches!(parts[..], ["self" | "cls"]) {
                continue;
            }
            let assignments = self.assignments(&name).positions.into_iter();
            trail.variables.push(name);
            for position in assignments.take(MAX_ASSIGNMENTS) {
                Reader::visit(self.digest, position, self.purpose, |reader| {
                    // No test of a text shows what a parser will find in it.
                    if let Some(value) = assigned_value(reader.statement)
                        && variables_left > 0
                        && reader.provenance(value) != Provenance::Parsed
                    {
                        reader.add_to_trail(value, variables_left - 1, trail);
                    }
                });
            }
        }
    }

    /// Notes how this statement uses a trail. `act` is the expression whose history is wanted, and
    /// it may lie in this statement.
    fn add_scrutiny(&self, trail: &Trail, act: &Expr, history: &mut History) {
        if self.nodes.len() > MAX_EXPRESSIONS {
            history.scrutiny = Scrutiny::Content;
            return;
        }
        let is_own = self.nodes.iter().any(|node| ptr::eq(node.expression, act));
        let holds = |outer: &Expr, inner: &Expr| outer.range().contains_range(inner.range());
        let mut conditions = self.conditions();
        conditions.retain(|condition| !(is_own && holds(condition, act)));
        let source = self.digest.outline().source(self.position);
        let is_about_operand = source.contains("environ")
            || source.contains("getenv")
            || self.nodes.iter().any(|node| trail.is_read_by(node));
        for node in self.nodes {
            let is_in_condition = conditions.iter().any(|outer| holds(outer, node.expression));
            if is_own && !is_in_condition {
                continue;
            }
            let is_literal = tree::text(node.expression)
                .is_some_and(|text| trail.literals.iter().any(|literal| literal == text));
            let is_same_item = act.is_subscript_expr()
                && (tree::same(node.expression, act) || (is_literal && is_about_operand));
            let is_mention = is_literal || trail.is_read_by(node);
            if is_same_item {
                history.scrutiny = Scrutiny::Content;
            } else if is_mention {
                let scrutiny = self.scrutiny_of_mention(node, is_in_condition);
                history.scrutiny = history.scrutiny.max(scrutiny);
                history.is_handed_on |= self.is_handed_to_call(node.expression);
            }
        }
    }

    fn scrutiny_of_mention(&self, node: &Node, is_in_condition: bool) -> Scrutiny {
        // A length that is kept, or that a loop counts to, is there to be compared with.
        let callee =
            (node.parent.and_then(Expr::as_call_expr)).and_then(|call| Chain::of(&call.func));
        let keeps_length = callee.is_some_and(|callee| callee.last() == "len")
            && assigned_value(self.statement).is_some();
        if is_in_condition && asks_for_presence(node) {
            Scrutiny::Presence
        } else if is_in_condition || keeps_length {
            Scrutiny::Content
        } else {
            Scrutiny::None
        }
    }

    /// Lists the expressions of this statement whose truth decides what runs next.
    fn conditions(&self) -> Vec<&'a Expr> {
        let mut conditions = Vec::new();
        match self.statement {
            Stmt::Assert(assertion) => conditions.push(&*assertion.test),
            Stmt::Expr(clause) if self.digest.outline().kind(self.position) == Kind::Clause => {
                conditions.push(&clause.value);
            }
            _ => {}
        }
        for node in self.nodes {
            match node.expression {
                Expr::IfExp(choice) => conditions.push(&choice.test),
                Expr::BoolOp(chain) => conditions.extend(chain.values.iter().rev().skip(1)),
                other => {
                    let clauses = tree::generators(other).iter();
                    conditions.extend(clauses.flat_map(|clause| &clause.ifs));
                }
            }
        }
        conditions
    }

    fn is_handed_to_call(&self, value: &Expr) -> bool {
        let mut calls = (self.nodes.iter()).filter_map(|node| node.expression.as_call_expr());
        calls.any(|call| {
            let is_bystander = |callee: Chain| BYSTANDERS.contains(&callee.last());
            Range::<usize>::from(call.range).contains(&value.start().to_usize())
                && !Chain::of(&call.func).is_some_and(is_bystander)
        })
    }
}

impl Trail {
    /// An attribute counts too, since `table.shape` or `path.exists` says something of its owner.
    fn is_read_by(&self, node: &Node) -> bool {
        let Some(parts) = variable_at(node) else {
            return false;
        };
        let mut variables = self.variables.iter();
        variables.any(|variable| parts.starts_with(&Vec::from_iter(variable.split('.'))))
    }
}

/// Returns the dotted name that is read at a node, without any method that is called on it.
fn variable_at<'a>(node: &Node<'a>) -> Option<Vec<&'a str>> {
    let mut parts = node.chain()?.dotted()?.to_vec();
    if node.call().is_some() {
        parts.pop();
    }
    (!parts.is_empty() && tree::context(node.expression).is_load()).then_some(parts)
}

/// Checks whether a condition uses a value as `if value`, `if not value` and `value is None` do.
fn asks_for_presence(node: &Node) -> bool {
    match node.parent {
        None | Some(Expr::BoolOp(_) | Expr::UnaryOp(_) | Expr::IfExp(_)) => true,
        Some(Expr::Compare(comparison)) => matches!(comparison.ops[..], [CmpOp::Is | CmpOp::IsNot]),
        Some(Expr::Call(_)) => node.chain().is_some_and(|callee| callee.last() == "strip"),
        _ => false,
    }
}

/// Returns what a statement assigns, loops over or enters.
pub(super) fn assigned_value(statement: &Stmt) -> Option<&Expr> {
    match statement {
        Stmt::Assign(assignment) => Some(&assignment.value),
        Stmt::AugAssign(assignment) => Some(&assignment.value),
        Stmt::AnnAssign(assignment) => assignment.value.as_deref(),
        Stmt::For(header) => Some(&header.iter),
        _ => Some(&tree::with_items(statement).first()?.context_expr),
    }
}
