//! Tells what a name in an `except` clause is certain to mean.
//!
//! The rest of the crate resolves a name to what it probably is. Calling a handler dead needs
//! certainty, so here every statement that might bind the name counts, and any doubt gives
//! [`Meaning::Unknown`].

use std::collections::HashMap;

use rustpython_parser::ast::{Expr, Stmt};

use super::Digest;
use crate::builtins;
use crate::names::{first_part, imports, join};
use crate::outline::Kind;
use crate::tokens::{self, Token, TokenKind};

/// With any of these in its text, a file may get names that none of its statements shows.
#[rustfmt::skip]
const DYNAMIC: [&str; 11] = [
    "# MAGIC", "builtin", "exec ", "exec(", "execfile", "get_ipython", "global_enum", "globals(",
    "locals(", "sys.modules", "vars()",
];
/// These exist only in Python 2 or on one system, and code that names them allows for that.
const NOT_EVERYWHERE: [&str; 3] = ["StandardError", "VMSError", "WindowsError"];
/// Libraries define classes under these built-in names, so a star import may replace them.
const OFTEN_REDEFINED: [&str; 3] = ["ConnectionError", "TimeoutError", "Warning"];
/// The built-in names that are no exceptions. `scripts/check_dead_handlers.py` compares the list with CPython's.
const OTHER_BUILTINS: &str = "Ellipsis NotImplemented abs aiter all anext any ascii bin bool breakpoint \
    bytearray bytes callable chr classmethod compile complex copyright credits delattr dict dir divmod \
    enumerate eval exec exit filter float format frozenset getattr globals hasattr hash help hex id input \
    int isinstance issubclass iter len license list locals map max memoryview min next object oct open ord \
    pow print property quit range repr reversed round set setattr slice sorted staticmethod str sum super \
    tuple type vars zip";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A built-in exception, by its usual name.
    Builtin(&'static str),
    /// A class that the file defines and that may be an exception, by its resolved name.
    Class(String),
    Imported(Imported),
    /// The module that `import name` binds.
    Module,
    /// A function, a class with no bases, or a built-in that is no exception.
    NoException,
    /// A constant whose value is a tuple.
    Tuple,
    /// A constant whose value is a list or a set.
    Collection,
    /// Nothing binds the name, or the first part of a dotted one.
    Undefined,
    /// Only statements under `if TYPE_CHECKING:` bind the name.
    ForTypeCheckers,
    Unknown,
}

/// A name that only imports bind, and all of them to the same thing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Imported {
    /// The absolute dotted name.
    pub path: String,
    pub is_relative: bool,
    /// The positions of the imports.
    pub positions: Vec<usize>,
}

/// The statements that might bind some chosen names.
pub(super) struct Binders {
    by_name: HashMap<String, Vec<Binder>>,
    /// The file can get names in no other way.
    are_all: bool,
}

#[derive(Clone, Copy)]
struct Binder {
    position: usize,
    /// The function or class in which the name is bound, or `None` for the module.
    scope: Option<usize>,
}

impl Digest {
    /// Checks that a member of this module is surely a function, or a class with no bases.
    pub fn is_no_exception(&self, name: &str) -> bool {
        self.meaning_among(&self.find_binders([name]), &[name], None) == Meaning::NoException
    }

    /// Checks whether the file allows for a module's lacking an attribute: it assigns to the dotted
    /// name, or asks the module what it has or which version it is.
    pub fn allows_for_absence(&self, dotted: &str) -> bool {
        let module = first_part(dotted);
        let signs = [
            format!("{dotted} ="),
            format!("attr({module}"),
            format!("{module}.__version__"),
        ];
        signs.iter().any(|sign| self.contains(sign))
    }

    /// Returns what a dotted name means in an `except` clause, whose resolved names are `caught`.
    pub(super) fn meaning(&self, parts: &[&str], clause: usize, caught: &[String]) -> Meaning {
        let name = parts[0];
        if NOT_EVERYWHERE.contains(&name) || name.starts_with("__") {
            return Meaning::Unknown;
        }
        let builtin = builtins::named(name).filter(|_| parts.len() == 1);
        let has_star = || self.imports().named("*").next().is_some();
        let as_builtin = |builtin| match OFTEN_REDEFINED.contains(&name) && has_star() {
            true => Meaning::Unknown,
            false => Meaning::Builtin(builtin),
        };
        // Most clauses name only built-ins, and then the file need not be searched.
        if let Some(builtin) = builtin.filter(|builtin| caught.iter().any(|name| name == builtin)) {
            return as_builtin(builtin);
        }
        let binders = self.binders.get_or_init(|| {
            let outline = self.outline();
            let clauses = outline.positions_of(Kind::Except);
            self.find_binders(clauses.flat_map(|clause| tokens::spellings(outline.source(clause))))
        });
        if let Some(builtin) =
            builtin.filter(|_| binders.by_name.get(name).is_some_and(Vec::is_empty))
        {
            return as_builtin(builtin);
        }
        let is_other_builtin = || OTHER_BUILTINS.split(' ').any(|other| other == name);
        match self.meaning_among(binders, parts, Some(clause)) {
            Meaning::Undefined if is_other_builtin() && parts.len() == 1 => Meaning::NoException,
            Meaning::Undefined if is_other_builtin() || builtins::named(name).is_some() => {
                Meaning::Unknown
            }
            meaning => meaning,
        }
    }

    /// `user` is the statement that uses the name, or `None` for another module.
    fn meaning_among(&self, binders: &Binders, parts: &[&str], user: Option<usize>) -> Meaning {
        let outline = self.outline();
        let Some(all) = binders.by_name.get(parts[0]) else {
            return Meaning::Unknown;
        };
        let scopes = Vec::from_iter(user.into_iter().flat_map(|user| outline.scopes(user)));
        let is_visible =
            |binder: &&Binder| binder.scope.is_none_or(|scope| scopes.contains(&scope));
        let visible = all.iter().filter(is_visible).map(|binder| binder.position);
        let (for_type_checkers, positions): (Vec<_>, Vec<_>) =
            visible.partition(|&position| self.never_runs(position));
        let meaning = match positions[..] {
            [] if for_type_checkers.is_empty() => Meaning::Undefined,
            [] => Meaning::ForTypeCheckers,
            [only] if outline.kind(only) != Kind::Import => {
                self.defined(parts, only).unwrap_or(Meaning::Unknown)
            }
            _ => self.imported(parts, positions).unwrap_or(Meaning::Unknown),
        };
        // A class or an import is hardly ever replaced behind the file's back.
        match meaning {
            Meaning::Class(_) | Meaning::Imported(_) | Meaning::Module => meaning,
            _ if binders.are_all => meaning,
            _ => Meaning::Unknown,
        }
    }

    fn never_runs(&self, position: usize) -> bool {
        let outline = self.outline();
        let mut headers = outline
            .ancestors(position)
            .map(|header| outline.source(header));
        headers.any(|header| matches!(header, "if TYPE_CHECKING:" | "if typing.TYPE_CHECKING:"))
    }

    /// Returns `None` unless all the statements import the same thing under the name.
    fn imported(&self, parts: &[&str], positions: Vec<usize>) -> Option<Meaning> {
        let read = |&position: &usize| {
            let tree = self.source.tree(position)?;
            let mut names = imports::read(&tree, &self.source.module).into_iter();
            let import = names.rfind(|import| import.name == parts[0])?;
            Some((import, tree.is_import_stmt()))
        };
        let all = positions.iter().map(read).collect::<Option<Vec<_>>>()?;
        let (first, is_module) = all.first()?;
        if all.iter().any(|(other, _)| other.path != first.path) {
            return None;
        }
        Some(match parts {
            [_] if *is_module => Meaning::Module,
            _ => Meaning::Imported(Imported {
                path: join([&*first.path].into_iter().chain(parts[1..].iter().copied())),
                is_relative: first.source.starts_with('.'),
                positions,
            }),
        })
    }

    /// Reads the one statement that binds a name, which is no import.
    fn defined(&self, parts: &[&str], position: usize) -> Option<Meaning> {
        let outline = self.outline();
        let &[name] = parts else { return None };
        let is_decorated = outline.decorators(position).next().is_some();
        match self.source.tree(position)? {
            Stmt::ClassDef(class) if class.name.as_str() == name => {
                let is_object =
                    |base: &Expr| base.as_name_expr().is_some_and(|base| &base.id == "object");
                let is_plain = class.bases.iter().all(is_object) && class.keywords.is_empty();
                Some(match is_plain && !is_decorated {
                    true => Meaning::NoException,
                    false => {
                        Meaning::Class(join([self.module(), &outline.qualified_name(position)]))
                    }
                })
            }
            Stmt::FunctionDef(function) if function.name.as_str() == name && !is_decorated => {
                Some(Meaning::NoException)
            }
            Stmt::Assign(assignment) if assignment.targets.iter().all(Expr::is_name_expr) => {
                // An empty one is there for other code to replace.
                match *assignment.value {
                    Expr::Tuple(tuple) if !tuple.elts.is_empty() => Some(Meaning::Tuple),
                    Expr::List(list) if !list.elts.is_empty() => Some(Meaning::Collection),
                    Expr::Set(_) => Some(Meaning::Collection),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn find_binders<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Binders {
        let outline = self.outline();
        let mut by_name =
            HashMap::from_iter(names.into_iter().map(|name| (name.into(), Vec::new())));
        let mut are_all =
            self.problems.is_empty() && !DYNAMIC.iter().any(|word| outline.text.contains(word));
        for position in outline.all() {
            let (source, kind) = (outline.source(position), outline.kind(position));
            are_all &= match kind {
                Kind::Import => !source.ends_with('*'),
                Kind::Magic => source.starts_with('!') || source.starts_with("%matplotlib"),
                _ => true,
            };
            self.add_binders(position, &mut by_name);
        }
        Binders { by_name, are_all }
    }

    fn add_binders(&self, position: usize, by_name: &mut HashMap<String, Vec<Binder>>) {
        let outline = self.outline();
        let (source, kind) = (outline.source(position), outline.kind(position));
        let code = Vec::from_iter(tokens::code(source));
        for (index, token) in code.iter().enumerate() {
            let name = token.text(source);
            let Some(binders) = by_name
                .get_mut(name)
                .filter(|_| token.kind == TokenKind::Word)
            else {
                continue;
            };
            let binds = match kind {
                Kind::Import => self.may_import(position, name),
                _ => may_bind(source, kind, &code, index),
            };
            if binds && binders.last().is_none_or(|last| last.position != position) {
                let scope = match tokens::first_word(source) {
                    "global" | "nonlocal" => None,
                    _ if kind == Kind::Def && token.depth > 0 => Some(position),
                    _ => outline.scopes(position).next(),
                };
                binders.push(Binder { position, scope });
            }
        }
    }

    /// Checks whether an import that mentions a name may bind it.
    fn may_import(&self, position: usize, name: &str) -> bool {
        // In a package, importing from a submodule also binds that submodule's name.
        self.path().ends_with("__init__.py")
            || self.source.tree(position).is_none_or(|tree| {
                let imported = imports::read(&tree, &self.source.module);
                imported.iter().any(|import| import.name == name)
            })
    }
}

/// Checks whether the word at `index` of a statement's tokens may be a name that it binds.
fn may_bind(source: &str, kind: Kind, code: &[Token], index: usize) -> bool {
    let previous = code[..index].last().map_or("", |token| token.text(source));
    let rest = source[code[index].span.end..].trim_start();
    if matches!(previous, "as" | "class" | "def") || rest.starts_with(":=") {
        return true;
    }
    let first_word = tokens::first_word(source);
    if previous == "." || rest.starts_with(['.', '(', '[']) && first_word != "type" {
        return false;
    }
    match kind {
        Kind::Def | Kind::For => true,
        Kind::With => code[..index].iter().any(|token| token.text(source) == "as"),
        _ if matches!(first_word, "case" | "del" | "global" | "nonlocal") => true,
        Kind::Assignment => code[index..].iter().any(|token| token.is_outermost(b'=')),
        // Python 2 binds the `error` of `except OSError, error:`.
        Kind::Except => previous == "," && code[index].depth == 0,
        _ => false,
    }
}
