//! Lists the functions and classes of a file. Those that a handler defines are left out.

use std::sync::OnceLock;

use super::{Act, ActKind, Digest, acts_in, docstrings};
use crate::outline::Kind;
use crate::tree;

#[derive(Debug)]
pub struct Function {
    /// The name within the module, as in `Class.method`. That of a property's setter ends in `=`.
    pub name: Box<str>,
    pub position: usize,
    pub is_method: bool,
    /// Reading or setting an attribute runs the function.
    pub is_property: bool,
    body: OnceLock<Body>,
}

#[derive(Debug)]
struct Body {
    acts: Box<[Act]>,
    is_lazy: bool,
}

#[derive(Debug)]
pub struct Class {
    /// The name within the module, as in `Outer.Inner`.
    pub name: Box<str>,
    pub position: usize,
    bases: OnceLock<Vec<String>>,
}

impl Digest {
    /// Lists the functions and methods, sorted by name.
    pub fn functions(&self) -> &[Function] {
        self.functions.get_or_init(|| {
            let headers = self.definitions(Kind::Def);
            let mut functions =
                Vec::from_iter(headers.filter_map(|header| self.read_function(header)));
            // Of two definitions, such as an overload and its body, the later one holds.
            functions.reverse();
            functions.sort_by(|left, right| left.name.cmp(&right.name));
            functions.dedup_by(|left, right| left.name == right.name);
            functions
        })
    }

    /// Lists the functions that [`Self::functions`] leaves out, because a later one has their name.
    pub fn replaced_functions(&self) -> Vec<Function> {
        let all = self
            .definitions(Kind::Def)
            .filter_map(|header| self.read_function(header));
        let is_replaced = |function: &Function| {
            self.function(&function.name)
                .is_some_and(|kept| kept.position != function.position)
        };
        all.filter(is_replaced).collect()
    }

    /// Lists the classes, sorted by name.
    fn classes(&self) -> &[Class] {
        self.classes.get_or_init(|| {
            let mut classes = Vec::from_iter(self.definitions(Kind::Class).map(|position| Class {
                name: self.outline().qualified_name(position).into(),
                position,
                bases: OnceLock::new(),
            }));
            classes.sort_by(|left, right| left.name.cmp(&right.name));
            classes
        })
    }

    /// Finds a function by its name within the module.
    pub fn function(&self, name: &str) -> Option<&Function> {
        let functions = self.functions();
        let index = functions.binary_search_by_key(&name, |function| &function.name);
        Some(&functions[index.ok()?])
    }

    /// Finds a class by its name within the module.
    pub fn class(&self, name: &str) -> Option<&Class> {
        let classes = self.classes();
        let index = classes.binary_search_by_key(&name, |class| &class.name);
        Some(&classes[index.ok()?])
    }

    /// Lists what one of this file's functions documents and then does, in source order. The acts of
    /// its handlers are among them, and those of the functions inside it are not.
    pub fn acts<'a>(&self, function: &'a Function) -> &'a [Act] {
        &self.body(function).acts
    }

    /// Checks whether a `def` is decorated, or its name is used as a value, as in `map(parse, lines)`.
    /// Other code may then retry it, catch its exceptions or pass it anything.
    pub fn may_have_hidden_callers(&self, header: usize) -> bool {
        let outline = self.outline();
        outline
            .decorators(header)
            .any(|decorator| !self.is_plain_decorator(decorator))
            || self.uses_as_value(outline.name(header))
    }

    /// Checks whether a function is a generator or a coroutine, so that a call alone runs none of it.
    pub fn is_lazy(&self, function: &Function) -> bool {
        self.body(function).is_lazy
    }

    /// Returns the bases of one of this file's classes, resolved through the file's imports.
    pub fn bases<'a>(&self, class: &'a Class) -> &'a [String] {
        class.bases.get_or_init(|| {
            let header = self.source.tree(class.position);
            let Some(header) = header.as_ref().and_then(|tree| tree.as_class_def_stmt()) else {
                return Vec::new();
            };
            let names = self.names_at(class.position);
            let bases = header.bases.iter().filter_map(tree::leading_name);
            bases
                .map(|base| names.resolve(&base).unwrap_or_else(|| base.join(".")))
                .collect()
        })
    }

    /// Returns the class that `super()` most likely means at a statement.
    pub(super) fn first_base_around(&self, position: usize) -> Option<String> {
        let header = self.outline().enclosing(position, Kind::Class)?;
        let class = self.class(&self.outline().qualified_name(header))?;
        self.bases(class).first().cloned()
    }

    fn definitions(&self, kind: Kind) -> impl Iterator<Item = usize> {
        let outline = self.outline();
        outline
            .positions_of(kind)
            .filter(|&header| outline.statements[header].readable && !outline.is_in_handler(header))
    }

    fn read_function(&self, header: usize) -> Option<Function> {
        let outline = self.outline();
        let is_decorated = |ending| {
            outline
                .decorators(header)
                .any(|decorator| outline.source(decorator).ends_with(ending))
        };
        // The accessors of a property share its name, and must not hide its getter.
        if is_decorated(".deleter") {
            return None;
        }
        let is_setter = is_decorated(".setter");
        let name = outline.qualified_name(header) + if is_setter { "=" } else { "" };
        let scope = outline.scopes(header).next();
        Some(Function {
            name: name.into(),
            position: header,
            is_method: scope.is_some_and(|scope| outline.kind(scope) == Kind::Class),
            is_property: is_setter || is_decorated("property"),
            body: OnceLock::new(),
        })
    }

    fn body<'a>(&self, function: &'a Function) -> &'a Body {
        function.body.get_or_init(|| {
            let block = self.outline().block(function.position);
            let docstring = block
                .clone()
                .next()
                .filter(|&first| self.outline().kind(first) == Kind::Docstring);
            let mut acts = docstring.map_or(Vec::new(), |docstring| self.documented(docstring));
            let effects = acts_in(self, block, false);
            acts.extend(effects.acts);
            Body {
                acts: acts.into(),
                is_lazy: effects.yields
                    || self
                        .outline()
                        .source(function.position)
                        .starts_with("async"),
            }
        })
    }

    /// Makes an act for each class that a docstring says is raised.
    fn documented(&self, docstring: usize) -> Vec<Act> {
        let names = self.names_at(docstring);
        let mut acts = Vec::new();
        for (lines_before, name) in docstrings::raised(self.outline().source(docstring)) {
            if let Some(class) = names.resolve(&Vec::from_iter(name.split('.'))) {
                let mut act = self.act(docstring, ActKind::Documents, class);
                act.line += lines_before;
                acts.push(act);
            }
        }
        acts
    }
}
