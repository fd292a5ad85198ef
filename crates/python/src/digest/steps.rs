//! Lists every *step* of some code: its acts, and also what its operators, loops, conditions and
//! formats do.
//!
//! Acts are evidence, and leave out what seldom matters. Steps are for proofs, so code has none
//! unless all of it is understood.

use rustpython_parser::ast::{self, CmpOp, Expr, ExprContext, Operator, Ranged, Stmt, UnaryOp};

use super::results::decodes_output;
use super::statement::{Purpose, Reader};
use super::values::{Type, Value, of_operation};
use super::{Act, ActKind, Digest, Function, Operation, Try};
use crate::outline::Kind;
use crate::tree::{self, Node};
use crate::{first_part, tokens};

/// Longer code is not understood, which also bounds the time.
const MAX_STATEMENTS: usize = 60;
const MAX_EXPRESSIONS: usize = 120;
/// These keywords bring no failure that the table of facts lacks, as a `key` or a `cls` would.
#[rustfmt::skip]
const PLAIN_KEYWORDS: [&str; 20] = [
    "capture_output", "check", "cwd", "encoding", "end", "errors", "exist_ok", "flush",
    "ignore_errors", "indent", "maxsplit", "missing_ok", "mode", "newline", "parents", "sep", "shell",
    "stderr", "stdout", "timeout",
];
/// Of the functions for files, only these take such a keyword. The others always fail with it.
const FILE_OPTIONS: [(&str, &[&str]); 4] = [
    (
        "exist_ok",
        &["os.makedirs", "pathlib.Path.mkdir", "pathlib.Path.touch"],
    ),
    ("ignore_errors", &["shutil.rmtree"]),
    ("missing_ok", &["pathlib.Path.unlink"]),
    ("parents", &["pathlib.Path.mkdir"]),
];
/// These functions iterate over their arguments, which runs any generator among them.
#[rustfmt::skip]
const ITERATING: [&str; 11] = [
    "all", "any", "enumerate", "list", "list.extend", "next", "set", "sorted", "str.join", "tuple", "zip",
];
const PLAIN_DECORATORS: [&str; 4] = ["@classmethod", "@dataclass", "@property", "@staticmethod"];
const PYTHON_2_TYPES: [&str; 3] = ["basestring", "long", "unicode"];
/// These modules lack some members on some systems, and reading a member runs no code.
const PLAIN_MODULES: [&str; 5] = ["errno", "os", "signal", "socket", "sys"];

#[derive(Clone, Debug)]
pub struct Step {
    /// A method is named with its receiver's type. For an attribute that may be a property,
    /// [`Act::method`] holds the name that the property would have.
    pub act: Act,
    pub operands: Certainty,
}

/// Says how well the types of a step's operands are known. The worst of them decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Known,
    /// A parameter's name or the use of a value suggests its type, or other code can replace the value.
    Guessed,
    Unknown,
    /// A value may well be `None`, or is whatever a parser found.
    Doubtful,
}

impl Certainty {
    fn of(value: &Value) -> Self {
        match &value.kind {
            Type::Parsed => Self::Doubtful,
            _ if value.may_be_none => Self::Doubtful,
            Type::Sequence(item, _) => Self::of(&(**item).clone().into()),
            kind if kind.is_opaque() => Self::Unknown,
            _ if value.is_guess => Self::Guessed,
            _ => Self::Known,
        }
    }
}

impl Digest {
    /// Returns `None` unless all of the body is understood, as do the two methods below.
    pub fn steps_of_body(&self, statement: &Try) -> Option<Vec<Step>> {
        self.steps_of_block(statement.position())
    }

    pub fn steps_of_function(&self, function: &Function) -> Option<Vec<Step>> {
        let mut decorators = self.outline().decorators(function.position);
        let is_plain = decorators.all(|decorator| self.is_plain_decorator(decorator));
        self.steps_of_block(function.position)
            .filter(|_| is_plain && !self.is_lazy(function))
    }

    pub fn steps_of_top_level(&self) -> Option<Vec<Step>> {
        self.steps(self.top_level())
    }

    fn steps_of_block(&self, header: usize) -> Option<Vec<Step>> {
        let outline = self.outline();
        self.steps(outline.walk(outline.block(header), |kind| kind == Kind::Def))
    }

    fn steps(&self, positions: impl Iterator<Item = usize>) -> Option<Vec<Step>> {
        let (outline, mut steps) = (self.outline(), Vec::new());
        for (count, position) in positions.enumerate() {
            require(count < MAX_STATEMENTS && outline.statements[position].readable)?;
            match outline.kind(position) {
                // A default or a base may be a call.
                Kind::Def | Kind::Class if outline.source(position).matches('(').count() > 1 => {
                    return None;
                }
                Kind::Def | Kind::Docstring => {}
                Kind::Class => require(!outline.source(position).contains(['.', '=']))?,
                Kind::Decorator => require(self.is_plain_decorator(position))?,
                Kind::Try | Kind::Except | Kind::Magic => return None,
                _ => Reader::visit(self, position, Purpose::Proof, |reader| {
                    let steps = &mut steps;
                    Lister {
                        reader,
                        steps,
                        line: outline.statements[position].line,
                    }
                    .statement()
                })??,
            }
        }
        Some(steps)
    }

    pub(super) fn is_plain_decorator(&self, position: usize) -> bool {
        PLAIN_DECORATORS.contains(&self.outline().source(position))
    }
}

/// Ends the listing unless a condition holds.
fn require(is_understood: bool) -> Option<()> {
    is_understood.then_some(())
}

/// Lists the steps of one statement. Its methods return `None` for what is not understood.
struct Lister<'a> {
    reader: &'a Reader<'a>,
    steps: &'a mut Vec<Step>,
    /// The line of the expression that is being read.
    line: usize,
}

impl Lister<'_> {
    fn statement(&mut self) -> Option<()> {
        let reader = self.reader;
        let source = reader.digest.outline().source(reader.position);
        require(reader.nodes.len() <= MAX_EXPRESSIONS && !reader.has_unparsed_fields())?;
        require(
            !matches!(tokens::first_word(source), "case" | "match" | "while")
                || reader.statement.is_assign_stmt(),
        )?;
        match reader.statement {
            Stmt::Pass(_) | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Global(_) => {}
            Stmt::Return(_) | Stmt::AnnAssign(_) | Stmt::Delete(_) => {}
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                _ = self.operation(Operation::Import, Certainty::Known)
            }
            Stmt::Raise(raise) => {
                self.push(reader.raise(raise)?, Certainty::Known);
                return Some(());
            }
            Stmt::Assert(assertion) => {
                self.operation(Operation::Assert, Certainty::Known);
                self.truth(&assertion.test)?;
            }
            Stmt::Expr(clause) if source.ends_with(':') => self.truth(&clause.value)?,
            Stmt::Expr(_) => {}
            Stmt::Assign(assignment) => {
                for target in &assignment.targets {
                    self.unpacking(target, &assignment.value)?;
                }
            }
            Stmt::AugAssign(update) => self.operator(&update.target, update.op, &update.value)?,
            Stmt::For(header) => self.loop_over(&header.target, &header.iter)?,
            Stmt::With(header) => {
                let mut managers = header
                    .items
                    .iter()
                    .map(|item| reader.value(&item.context_expr));
                require(managers.all(|manager| matches!(manager.kind, Type::File { .. })))?;
            }
            _ => return None,
        }
        let first_line = self.line;
        for node in reader.nodes {
            let start = node.in_string.unwrap_or(node.expression).start().to_usize();
            self.line = first_line + tokens::count_line_ends(source.as_bytes().get(..start)?);
            self.expression(node)?;
        }
        Some(())
    }

    fn expression(&mut self, node: &Node) -> Option<()> {
        match node.expression {
            Expr::Constant(_) | Expr::JoinedStr(_) | Expr::List(_) | Expr::Tuple(_) => Some(()),
            Expr::Dict(mapping) => require(mapping.keys.iter().all(Option::is_some)),
            Expr::Name(name) => self.name(node, name),
            Expr::Attribute(attribute) => self.attribute(node, attribute),
            Expr::Subscript(subscript) => self.subscript(subscript),
            Expr::Slice(slice) => {
                let bounds = [&slice.lower, &slice.upper, &slice.step]
                    .into_iter()
                    .flatten();
                require(
                    bounds
                        .into_iter()
                        .all(|bound| is_sure_integer(&self.reader.value(bound))),
                )
            }
            Expr::Call(call) => self.call(call),
            Expr::BinOp(binary) => self.operator(&binary.left, binary.op, &binary.right),
            Expr::UnaryOp(not) if not.op == UnaryOp::Not => self.truth(&not.operand),
            Expr::UnaryOp(sign) => require(is_sure_number(&self.reader.value(&sign.operand))),
            Expr::BoolOp(chain) => chain.values.iter().try_for_each(|value| self.truth(value)),
            Expr::IfExp(choice) => self.truth(&choice.test),
            Expr::Compare(comparison) => match (&comparison.ops[..], &comparison.comparators[..]) {
                (&[sign], [right]) => self.comparison(&comparison.left, sign, right),
                _ => None,
            },
            Expr::FormattedValue(field) => {
                // A format such as `.2f` refuses most types.
                require(field.format_spec.is_none())?;
                self.implied_call("str", &field.value);
                Some(())
            }
            Expr::ListComp(_) | Expr::GeneratorExp(_) => {
                for clause in tree::generators(node.expression) {
                    require(!clause.is_async)?;
                    self.loop_over(&clause.target, &clause.iter)?;
                    clause
                        .ifs
                        .iter()
                        .try_for_each(|filter| self.truth(filter))?;
                }
                Some(())
            }
            _ => None,
        }
    }

    fn name(&mut self, node: &Node, name: &ast::ExprName) -> Option<()> {
        let (
            Reader {
                names,
                digest,
                statement,
                ..
            },
            id,
        ) = (self.reader, name.id.as_str());
        if self.reader.is_only_written(name.ctx) || names.is_inner_variable(id) {
            return Some(());
        }
        require(name.ctx != ExprContext::Del)?;
        if names.is_imported(id) {
            // An import that failed leaves its name unbound, or `None`.
            return require(!digest.imports().named(id).any(|import| import.is_optional));
        }
        let assignments = self.reader.assignments(id);
        if !assignments.positions.is_empty() || names.is_bound(id) {
            if self.reader.value(node.expression).is_guess {
                self.guess();
            }
            return require(assignments.is_certain);
        }
        // The name may be that of a module which the file has forgotten to import.
        if matches!(node.parent, Some(Expr::Attribute(_))) {
            self.guess();
        }
        if PYTHON_2_TYPES.contains(&id) || node.parent.is_none() && statement.is_expr_stmt() {
            self.operation(Operation::Name, Certainty::Known);
        }
        // A notebook has no `__file__`.
        require(id != "__file__")
    }

    fn attribute(&mut self, node: &Node, attribute: &ast::ExprAttribute) -> Option<()> {
        let reader = self.reader;
        let parts = tree::dotted(node.expression).unwrap_or_default();
        let is_known = !reader.value(node.expression).kind.is_opaque();
        if node.call().is_some() {
            return Some(());
        } else if parts
            .first()
            .is_some_and(|root| reader.names.is_imported(root))
        {
            require(attribute.ctx.is_load())?;
            if node.chain().is_some() && !is_known {
                require(
                    parts.len() == 2
                        && PLAIN_MODULES.contains(&first_part(&reader.names.resolve(&parts)?)),
                )?;
                self.operation(Operation::Attribute, Certainty::Known);
            }
            return Some(());
        }
        let is_own = matches!(parts[..], ["self", _]);
        let is_written = reader.is_only_written(attribute.ctx);
        require(attribute.ctx.is_load() || is_own && attribute.ctx.is_store())?;
        let owner = reader.value(&attribute.value);
        if is_known && !is_own && owner.kind.class().is_some() {
            self.may_lack_attribute(&owner);
            return Some(());
        }
        let assignments = is_own.then(|| reader.assignments(&parts.join(".")))?;
        // Any attribute that the class does not assign itself may be a property, and run any code.
        require(!assignments.positions.is_empty())?;
        let is_there =
            is_written || assignments.is_certain || reader.is_attribute_checked(attribute);
        let certainty = if is_written {
            Certainty::Known
        } else {
            Certainty::Guessed
        };
        let act = self.operation(Operation::Attribute, certainty);
        act.traits.set("checked", is_there);
        act.method = Some(
            [attribute.attr.as_str(), if is_written { "=" } else { "" }]
                .concat()
                .into(),
        );
        Some(())
    }

    fn subscript(&mut self, subscript: &ast::ExprSubscript) -> Option<()> {
        let reader = self.reader;
        let (mut container, key) = (
            reader.value(&subscript.value),
            reader.value(&subscript.slice),
        );
        // In a fragment of code, the use of a name is all that there is to go by.
        let is_stranger =
            (subscript.value.as_name_expr()).is_some_and(|name| !reader.names.is_bound(&name.id));
        if is_stranger && container.kind == Type::Unknown && key.kind == Type::Text {
            container = Value {
                is_guess: true,
                ..Type::Mapping(Type::Unknown.into()).into()
            };
        }
        let is_sequence = matches!(
            container.kind,
            Type::Sequence(..) | Type::Text | Type::Bytes
        );
        let is_mapping = matches!(container.kind, Type::Mapping(_));
        if subscript.slice.is_slice_expr() || reader.is_only_written(subscript.ctx) {
            let is_slice = subscript.slice.is_slice_expr() && subscript.ctx.is_load();
            // `os.environ` takes only text.
            let is_dict = container.kind == Type::Mapping(Type::Unknown.into());
            require(if is_slice { is_sequence } else { is_dict })?;
            self.doubt(&container);
            return Some(());
        }
        let operation = match (&container.kind, &key.kind) {
            _ if is_mapping => Operation::KeyLookup,
            (_, Type::Integer) if is_sequence => Operation::IndexLookup,
            (Type::Parsed | Type::Unknown, Type::Text) => Operation::KeyLookup,
            (Type::Parsed, _) => Operation::Subscript,
            // With any other key, an unknown value may be a data set that loads a sample.
            _ => return None,
        };
        require(subscript.ctx != ExprContext::Del || is_mapping)?;
        self.doubt(&key);
        let is_checked = reader.is_subscript_checked(subscript);
        let is_plain = (is_mapping || is_sequence) && !container.may_be_none;
        let certainty = if is_plain && !container.is_guess {
            Certainty::Known
        } else {
            Certainty::Unknown
        };
        let traits = &mut self.operation(operation, certainty).traits;
        traits.set("checked", is_checked);
        traits.set("collection", is_plain);
        traits.set("unknown", container.kind == Type::Unknown && !is_checked);
        Some(())
    }

    fn call(&mut self, call: &ast::ExprCall) -> Option<()> {
        let reader = self.reader;
        let on_self = tree::dotted(&call.func).and_then(|parts| match parts[..] {
            ["self", method] => Some((
                [&reader.names.type_of(&["self"])?, ".", method].concat(),
                None,
            )),
            _ => None,
        });
        let (name, receiver) = on_self.or_else(|| reader.callee_of(call))?;
        let mut keywords = call.keywords.iter().map(|keyword| keyword.arg.as_deref());
        require(
            keywords.all(|keyword| keyword.is_some_and(|keyword| is_plain_keyword(&name, keyword))),
        )?;
        if ITERATING.contains(&&*name) || matches!(&*name, "max" | "min") && call.args.len() == 1 {
            call.args
                .iter()
                .try_for_each(|argument| self.iteration(argument))?;
        }
        // Whether a program's output can be decoded depends on the program.
        require(!(name.starts_with("subprocess.") && decodes_output(call)))?;
        if name == "str.format" {
            let template = tree::text(&call.func.as_attribute_expr()?.value)?;
            require(has_plain_fields(template, call.args.len()))?;
        }
        if let Some(receiver) = &receiver {
            // Whether text can be written depends on the system's encoding.
            let is_text_file = matches!(
                receiver.kind,
                Type::File {
                    is_binary: false,
                    ..
                }
            );
            require(
                !(is_text_file && name == "open.write" && tree::text(call.args.first()?).is_none()),
            )?;
            self.may_lack_attribute(receiver);
        }
        let arguments = call
            .args
            .iter()
            .chain(call.keywords.iter().map(|keyword| &keyword.value));
        let values = arguments
            .filter(|argument| !argument.is_constant_expr())
            .map(|argument| reader.value(argument));
        let guess = receiver
            .iter()
            .filter(|receiver| receiver.is_guess)
            .map(|_| Certainty::Guessed);
        let certainty = values.map(|value| Certainty::of(&value)).chain(guess).max();
        let kind = if receiver.is_some() {
            ActKind::Method
        } else {
            ActKind::Call
        };
        let mut act = reader.digest.act(reader.position, kind, &*name);
        act.arguments = (call.args.len() + call.keywords.len()).min(3) as u8;
        act.traits = reader.traits_of_call(&name, call);
        self.push(act, certainty.unwrap_or(Certainty::Known));
        Some(())
    }

    fn operator(&mut self, left: &Expr, operator: Operator, right: &Expr) -> Option<()> {
        use Operator::{Add, Div, FloorDiv, Mod, Mult, Sub};
        let [first, second] = [left, right].map(|operand| self.reader.value(operand));
        if operator == Mod && !first.kind.is_number() {
            let mut fields = tree::text(left)?.split('%').skip(1);
            let is_plain = right.is_tuple_expr() || !second.kind.is_opaque();
            return require(is_plain && fields.all(|field| field.starts_with(['r', 's'])));
        }
        let is_scalar = |value: &Value| value.kind.is_number() || value.kind == Type::Text;
        if of_operation(first.kind.clone(), operator, second.kind.clone()) != Type::Unknown {
            self.doubt(&first);
            self.doubt(&second);
        } else {
            // Two unknown values may be arrays of different shapes, or tensors on different devices.
            require(is_scalar(&first) || is_scalar(&second))?;
            require(matches!(operator, Add | Sub | Mult | Div | FloorDiv))?;
            self.operation(Operation::Operand, Certainty::Unknown);
        }
        if matches!(operator, Div | FloorDiv | Mod)
            && second.kind != Type::Text
            && first.kind != Type::Path
        {
            let is_checked = self.reader.is_known_nonzero(right);
            let act = self.operation(Operation::Ratio, Certainty::Known);
            act.traits.set("checked", is_checked);
        }
        Some(())
    }

    /// Comparing what may be an array gives an array, whose truth is ambiguous.
    fn comparison(&mut self, left: &Expr, sign: CmpOp, right: &Expr) -> Option<()> {
        let [left, right] = [left, right].map(|side| self.reader.value(side));
        let are_plain = !left.kind.is_opaque() && !right.kind.is_opaque();
        match (sign, &left.kind, &right.kind) {
            (CmpOp::Is | CmpOp::IsNot, ..) => {}
            (CmpOp::Eq | CmpOp::NotEq, ..) => require(are_plain)?,
            (CmpOp::In | CmpOp::NotIn, Type::Text, Type::Unknown | Type::Parsed) => {
                self.operation(Operation::Operand, Certainty::Unknown);
            }
            (CmpOp::In | CmpOp::NotIn, Type::Text | Type::Integer, kind) => {
                require(kind.is_collection() || *kind == left.kind)?;
                self.doubt(&left);
                self.doubt(&right);
            }
            (CmpOp::In | CmpOp::NotIn, ..) => return None,
            _ => require(is_sure_number(&left) && is_sure_number(&right))?,
        }
        Some(())
    }

    fn truth(&mut self, condition: &Expr) -> Option<()> {
        match condition {
            Expr::BoolOp(_) | Expr::Compare(_) | Expr::UnaryOp(_) => {}
            Expr::BinOp(_) | Expr::Subscript(_) => {
                require(!self.reader.value(condition).kind.is_opaque())?
            }
            _ => self.implied_call("bool", condition),
        }
        Some(())
    }

    fn loop_over(&mut self, target: &Expr, iterable: &Expr) -> Option<()> {
        let callee = iterable
            .as_call_expr()
            .and_then(|call| self.reader.callee_of(call));
        let gives_pairs =
            callee.is_some_and(|(name, _)| matches!(&*name, "dict.items" | "enumerate" | "zip"));
        let is_flat = |targets: &ast::ExprTuple| targets.elts.iter().all(Expr::is_name_expr);
        require(
            target.is_name_expr() || gives_pairs && target.as_tuple_expr().is_some_and(is_flat),
        )?;
        self.iteration(iterable)
    }

    fn iteration(&mut self, iterable: &Expr) -> Option<()> {
        let value = self.reader.value(iterable);
        match value.kind {
            Type::File { .. } => {
                let act =
                    self.reader
                        .digest
                        .act(self.reader.position, ActKind::Method, "open.readline");
                let reader = self.reader;
                reader.add_type(iterable, &mut self.push(act, Certainty::Known).traits);
            }
            Type::Text | Type::Parsed => self.doubt(&value),
            _ => {
                require(value.kind.is_collection())?;
                self.doubt(&value);
            }
        }
        Some(())
    }

    fn unpacking(&mut self, target: &Expr, source: &Expr) -> Option<()> {
        let (Expr::Tuple(ast::ExprTuple { elts: targets, .. })
        | Expr::List(ast::ExprList { elts: targets, .. })) = target
        else {
            return Some(());
        };
        require(
            !targets
                .iter()
                .any(|inner| inner.is_tuple_expr() || inner.is_list_expr()),
        )?;
        if !matches!(self.reader.value(source).kind, Type::Sequence(_, lengths) if lengths == (targets.len()..=targets.len()))
        {
            self.operation(Operation::Unpack, Certainty::Known);
        }
        self.iteration(source)
    }

    /// Notes that an operand may be of a type that its operation refuses.
    fn doubt(&mut self, operand: &Value) {
        if operand.may_be_none || operand.kind == Type::Parsed {
            self.operation(Operation::Operand, Certainty::Doubtful);
        }
    }

    /// Notes that a value may not be of the type whose method or attribute is used.
    fn may_lack_attribute(&mut self, owner: &Value) {
        if owner.may_be_none || owner.kind.class().is_none() {
            self.operation(Operation::Attribute, Certainty::Doubtful);
        }
    }

    /// Notes that a value is only likely to be what it seems. Asking for its type raises nothing.
    fn guess(&mut self) {
        let act = (self.reader.digest).act(self.reader.position, ActKind::Call, "type");
        self.push(act, Certainty::Guessed);
    }

    fn implied_call(&mut self, function: &str, argument: &Expr) {
        let act = self
            .reader
            .digest
            .act(self.reader.position, ActKind::Call, function);
        self.push(act, Certainty::of(&self.reader.value(argument)));
    }

    fn operation(&mut self, operation: Operation, operands: Certainty) -> &mut Act {
        self.push(self.reader.operation(operation), operands)
    }

    fn push(&mut self, mut act: Act, operands: Certainty) -> &mut Act {
        act.line = self.line;
        let index = self.steps.len();
        self.steps.push(Step { act, operands });
        &mut self.steps[index].act
    }
}

fn is_sure_number(value: &Value) -> bool {
    value.kind.is_number() && !value.may_be_none
}

fn is_sure_integer(value: &Value) -> bool {
    value.kind == Type::Integer && !value.may_be_none
}

fn is_plain_keyword(callee: &str, keyword: &str) -> bool {
    let option = FILE_OPTIONS.iter().find(|(name, _)| *name == keyword);
    PLAIN_KEYWORDS.contains(&keyword) && option.is_none_or(|(_, takers)| takers.contains(&callee))
}

/// Checks that each field of a template for `str.format` is `{}` or a number, and has an argument.
fn has_plain_fields(template: &str, arguments: usize) -> bool {
    let mut fields = template.split('{').skip(1).enumerate();
    fields.all(|(index, field)| match field.split_once('}') {
        Some(("", _)) => index < arguments,
        Some((number, _)) => number.parse().is_ok_and(|index: usize| index < arguments),
        None => false,
    })
}
