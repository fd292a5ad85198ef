//! Infers a variable's value from all the statements that may have given it one.

use memchr::memmem;
use rustpython_parser::ast::{self, Expr, Operator, Stmt};

use super::statement::{Purpose, Reader};
use super::traits::argument;
use super::values::{Type, Value};
use crate::outline::Kind;
use crate::{last_part, tokens, tree};

/// A variable with more assignments than this may hold anything.
const MAX_ASSIGNMENTS: usize = 8;
/// A longer file is not searched for the calls of a function.
const MAX_SEARCHED_BYTES: usize = 1 << 18;
const MAX_CALLS: usize = 4;
/// These methods run before any other of their class.
const INITIALISERS: [&str; 3] = ["__init__", "__post_init__", "setUp"];

/// The statements that may have given a variable its value.
#[derive(Default)]
pub(super) struct Assignments {
    pub positions: Vec<usize>,
    /// One of them has surely run.
    pub is_certain: bool,
    /// They are in the function that reads the variable.
    is_local: bool,
}

impl Reader<'_> {
    /// Infers the value of a name or an attribute.
    pub(super) fn variable(&self, variable: &Expr, steps: &mut usize) -> Value {
        let parts = tree::dotted(variable).unwrap_or_default();
        let mut value = match (self.names.resolve(&parts).as_deref(), &parts[..]) {
            (Some("os.environ"), _) => Type::Mapping(Type::Text.into()).into(),
            (Some("sys.argv"), _) => Type::Sequence(Type::Text.into(), 1..=usize::MAX).into(),
            (Some("os.sep" | "os.devnull" | "sys.executable" | "__name__"), _) => Type::Text.into(),
            (Some("subprocess.PIPE" | "subprocess.STDOUT" | "subprocess.DEVNULL"), _) => {
                Type::Integer.into()
            }
            // In a fragment of code, a name is all that there is to go by.
            (Some(_), [name]) if !self.names.is_bound(name) => guess_by(name).into(),
            (None, [_] | ["self", _]) => self.assigned(&parts.join("."), steps),
            _ => match variable.as_attribute_expr() {
                Some(attribute) => {
                    known_attribute(self.infer(&attribute.value, steps), &attribute.attr)
                }
                None => Type::Unknown.into(),
            },
        };
        if let Some(kind) = self.checked_type(variable, &value.kind) {
            value = kind.into();
        }
        value.may_be_none = value.may_be_none && !self.is_checked_for_none(variable);
        value
    }

    fn assigned(&self, name: &str, steps: &mut usize) -> Value {
        if self.names.is_inner_variable(name) {
            let mut loops = (self.nodes.iter()).flat_map(|node| tree::generators(node.expression));
            let source = loops.find(|clause| is_named(&clause.target, name));
            let items = source.map(|clause| self.infer(&clause.iter, steps).kind.item());
            return items.unwrap_or(Type::Unknown).into();
        }
        let assignments = self.assignments(name);
        if assignments.positions.len() > MAX_ASSIGNMENTS {
            return Type::Unknown.into();
        }
        let values = assignments.positions.iter().map(|&position| {
            let given = |reader: &Reader| reader.given_to(name, steps);
            Reader::visit(self.digest, position, self.purpose, given)
                .unwrap_or(Type::Unknown.into())
        });
        let mut value = Value::any_of(values);
        // Other code may have closed a file that outlives this function.
        if !assignments.is_local && matches!(value.kind, Type::File { .. }) {
            value.kind = Type::Unknown;
        }
        // Any code can assign to a global or an attribute, though nobody replaces a logger.
        value.is_guess |= self.purpose == Purpose::Proof
            && value.kind.class() != Some("logging.getLogger")
            && (!assignments.is_local || self.is_declared_shared(name));
        value
    }

    /// Checks whether a `global` or a `nonlocal` lets another function assign to a name.
    fn is_declared_shared(&self, name: &str) -> bool {
        let shared = self.digest.shared_names.get_or_init(|| {
            let outline = self.digest.outline();
            let declarations = (outline.all().map(|position| outline.source(position)))
                .filter(|source| matches!(tokens::first_word(source), "global" | "nonlocal"));
            declarations
                .flat_map(tokens::spellings)
                .map(String::from)
                .collect()
        });
        shared.contains(name)
    }

    /// Finds the statements that may have bound `name` or `self.name` by the time that this one runs.
    pub(super) fn assignments(&self, name: &str) -> Assignments {
        let outline = self.digest.outline();
        if let Some(attribute) = name.strip_prefix("self.") {
            let Some(class) = outline.enclosing(self.position, Kind::Class) else {
                return Assignments::default();
            };
            let positions = [name, attribute].map(|name| self.binders(name, Some(class)));
            let positions = positions.concat();
            let is_initial = |&position: &usize| {
                let mut around = outline.ancestors(position);
                let header = around.find(|&header| {
                    !matches!(tokens::first_word(outline.source(header)), "else" | "with")
                });
                let is_first = |header| {
                    header == class
                        || outline.kind(header) == Kind::Def
                            && INITIALISERS.contains(&outline.name(header))
                };
                outline.kind(position) == Kind::Assignment && header.is_some_and(is_first)
            };
            return Assignments {
                is_certain: positions.iter().any(is_initial),
                is_local: false,
                positions,
            };
        }
        let own_scope = outline.scopes(self.position).next();
        for scope in outline.scopes(self.position).map(Some).chain([None]) {
            let positions = self.binders(name, scope);
            if positions.is_empty() {
                continue;
            } else if scope == own_scope {
                return self.reaching(&positions);
            }
            let always_runs = |&position: &usize| {
                Some(position) == scope || outline.statements[position].parent == scope
            };
            return Assignments {
                is_certain: positions.iter().any(always_runs),
                is_local: false,
                positions,
            };
        }
        Assignments::default()
    }

    fn binders(&self, name: &str, scope: Option<usize>) -> Vec<usize> {
        let mut positions = self.digest.source.binders(name, scope);
        positions.retain(|&position| self.sees(position));
        positions
    }

    /// Keeps those of a scope's bindings, given latest first, that no later one surely replaces.
    fn reaching(&self, binders: &[usize]) -> Assignments {
        let outline = self.digest.outline();
        let mut found = Assignments {
            is_local: true,
            ..Assignments::default()
        };
        let mut earliest = 0;
        for &binder in binders.iter().filter(|&&binder| binder < self.position) {
            found.positions.push(binder);
            found.is_certain |= self.surely_follows(binder, &["with", "else"])
                && self.do_other_branches_bind(binder, binders);
            if self.surely_follows(binder, &["with"]) && !is_augmented(outline.source(binder)) {
                earliest = binder;
                break;
            }
        }
        // A loop brings later bindings back round.
        let loops = (outline.ancestors(self.position))
            .filter(|&header| header > earliest && outline.is_loop(header));
        let again = self.position..loops.last().map_or(0, |header| outline.block(header).end);
        let later = binders.iter().filter(|binder| again.contains(binder));
        found.positions.extend(later);
        found
    }

    /// Checks, for each `else` between a binder and this statement, that the branches before it bind
    /// the name too, or leave.
    fn do_other_branches_bind(&self, binder: usize, binders: &[usize]) -> bool {
        let (digest, outline) = (self.digest, self.digest.outline());
        let parent = |position: usize| outline.statements[position].parent;
        let binds_or_leaves = |branch: usize| {
            digest.always_leaves(branch)
                || binders.iter().any(|&other| parent(other) == Some(branch))
        };
        let left = outline
            .ancestors(binder)
            .take_while(|&header| !outline.block(header).contains(&self.position));
        left.filter(|&header| digest.keyword(header) == "else")
            .all(|clause| {
                let siblings = digest.earlier_siblings(clause);
                let mut branches = siblings.skip_while(|&branch| {
                    matches!(digest.keyword(branch), "elif" | "except") && binds_or_leaves(branch)
                });
                branches
                    .next()
                    .is_some_and(|first| match digest.keyword(first) {
                        "if" => binds_or_leaves(first),
                        opening => opening == "try",
                    })
            })
    }

    /// Checks that an earlier statement has run, if the clauses that start with one of `entered` have.
    fn surely_follows(&self, earlier: usize, entered: &[&str]) -> bool {
        let outline = self.digest.outline();
        let holds_this = |header| outline.block(header).contains(&self.position);
        let is_entered = |header| entered.contains(&tokens::first_word(outline.source(header)));
        let mut left = outline
            .ancestors(earlier)
            .take_while(|&header| !holds_this(header));
        (outline.kind(earlier) != Kind::For || holds_this(earlier)) && left.all(is_entered)
    }

    /// Returns the value that this statement gives to a variable.
    fn given_to(&self, name: &str, steps: &mut usize) -> Value {
        let is_variable =
            |target: &Expr| is_named(target, name) || is_named(target, last_part(name));
        let mut stored = |value: &Expr| match value {
            // Its code runs later, wherever it is read.
            Expr::GeneratorExp(_) => Type::Unknown.into(),
            _ => self.infer(value, steps),
        };
        match self.statement {
            Stmt::Assign(assignment) if assignment.targets.iter().any(is_variable) => {
                stored(&assignment.value)
            }
            Stmt::Assign(assignment) if unpacks_flat(&assignment.targets[0]) => {
                stored(&assignment.value).item()
            }
            Stmt::AnnAssign(assignment) => {
                let value = assignment.value.as_deref().map(stored);
                let annotated = || self.annotated(&assignment.annotation);
                match value {
                    Some(value) if value.kind == Type::None => value.or(annotated()),
                    Some(value) => value,
                    None => annotated(),
                }
            }
            Stmt::AugAssign(assignment) => match (assignment.op, stored(&assignment.value).kind) {
                (Operator::Div, kind) if kind.is_number() => Type::Float.into(),
                (_, kind) => kind.into(),
            },
            Stmt::For(header) if is_variable(&header.target) => stored(&header.iter).item(),
            Stmt::With(header) => {
                let binds =
                    |item: &&ast::WithItem| item.optional_vars.as_deref().is_some_and(is_variable);
                let value = header
                    .items
                    .iter()
                    .find(binds)
                    .map(|item| stored(&item.context_expr));
                let file = value.filter(|value| matches!(value.kind, Type::File { .. }));
                file.unwrap_or(Type::Unknown.into())
            }
            statement => {
                let parameters = tree::arguments(statement)
                    .into_iter()
                    .flat_map(tree::parameters);
                match parameters
                    .enumerate()
                    .find(|(_, parameter)| parameter.declaration.arg.as_str() == name)
                {
                    Some((index, parameter)) => self.passed_as(index, &parameter, steps),
                    None => Type::Unknown.into(),
                }
            }
        }
    }

    /// The file's own calls outrank what a parameter's annotation or name says about `None`.
    fn passed_as(&self, index: usize, parameter: &tree::Parameter, steps: &mut usize) -> Value {
        let name = parameter.declaration.arg.as_str();
        match parameter.stars {
            0 if name != "self" => {}
            0 => return Type::Unknown.into(),
            1 => return Type::list_of(Type::Unknown).into(),
            _ => return Type::Mapping(Type::Unknown.into()).into(),
        }
        let mut passed = self.arguments_for(index, name, steps);
        passed.extend(parameter.default.map(|default| self.infer(default, steps)));
        let is_text = |value: &Value| matches!(value.kind, Type::Text | Type::None);
        let mut value = match &parameter.declaration.annotation {
            Some(annotation) => self.annotated(annotation),
            None if passed.iter().all(is_text) => Value {
                is_guess: true,
                ..guess_by(name).into()
            },
            None => Type::Unknown.into(),
        };
        value.may_be_none |= passed.iter().any(|value| value.may_be_none);
        value.is_guess |= passed.iter().any(|value| value.kind == Type::Parsed);
        // Python does not enforce an annotation, so a proof trusts it only while nothing speaks against it.
        value.is_guess |= self.purpose == Purpose::Proof
            && (passed.iter().any(|passed| passed.kind == Type::Unknown)
                || self.digest.may_have_hidden_callers(self.position)
                || self
                    .digest
                    .source
                    .binders(name, Some(self.position))
                    .iter()
                    .any(|&binder| self.indexes_by_text(binder, name)));
        value
    }

    /// A parameter that is annotated as text, and then replaced by `name["key"]`, was no text.
    fn indexes_by_text(&self, position: usize, name: &str) -> bool {
        let source = self.digest.outline().source(position);
        ["['", "[\""]
            .iter()
            .any(|opening| source.contains(&[name, opening].concat()))
    }

    /// Lists what the file's first calls of this `def` pass for one of its parameters.
    fn arguments_for(&self, index: usize, keyword: &str, steps: &mut usize) -> Vec<Value> {
        let (outline, mut passed) = (self.digest.outline(), Vec::new());
        if outline.text.len() > MAX_SEARCHED_BYTES {
            return passed;
        }
        let function = outline.name(self.position);
        let opening = [function, "("].concat();
        let callers = memmem::find_iter(outline.text.as_bytes(), &opening)
            .map(|offset| {
                outline
                    .statements
                    .partition_point(|statement| statement.span.end <= offset)
            })
            .filter(|&position| {
                position < outline.statements.len()
                    && outline.kind(position) != Kind::Def
                    && self.sees(position)
            });
        for position in callers.take(MAX_CALLS.min(*steps)) {
            Reader::visit(self.digest, position, self.purpose, |reader| {
                let arguments = reader.nodes.iter().filter_map(|node| {
                    let callee = node.chain().filter(|callee| callee.last() == function)?;
                    argument(
                        node.call()?,
                        index.saturating_sub(usize::from(callee.is_attribute())),
                        keyword,
                    )
                });
                passed.extend(arguments.map(|argument| reader.infer(argument, steps)));
            });
        }
        passed
    }
}

pub(super) fn guess_by(name: &str) -> Type {
    match name.rsplit('_').next() {
        Some("text" | "str" | "string") => Type::Text,
        _ => Type::Unknown,
    }
}

fn known_attribute(owner: Value, attribute: &str) -> Value {
    match (owner.kind, attribute) {
        (Type::Path, "parent") => Type::Path.into(),
        (Type::Path, "name" | "stem" | "suffix") => Type::Text.into(),
        (Type::Made(maker), _) => match (maker.as_str(), attribute) {
            ("subprocess.run", "returncode")
            | ("requests.get" | "requests.head", "status_code") => Type::Integer.into(),
            ("requests.get", "text") => Type::Text.into(),
            ("requests.get", "content") => Type::Bytes.into(),
            _ => Type::Unknown.into(),
        },
        _ => Type::Unknown.into(),
    }
}

fn is_named(target: &Expr, name: &str) -> bool {
    tree::dotted(target).is_some_and(|parts| parts.into_iter().eq(name.split('.')))
}

fn unpacks_flat(target: &Expr) -> bool {
    (target.as_tuple_expr()).is_some_and(|targets| targets.elts.iter().all(Expr::is_name_expr))
}

/// Checks whether a statement is one such as `total += 1`.
fn is_augmented(statement: &str) -> bool {
    let target = statement.split('=').next().unwrap_or_default();
    target.ends_with(['+', '-', '*', '/', '%', '|', '&'])
}
