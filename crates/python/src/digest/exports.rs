//! Reads what a module offers to the code that imports it.

use std::sync::LazyLock;

use regex::Regex;
use rustpython_parser::ast::{self, Constant, Expr, Stmt};

use super::{Digest, Function};
use crate::outline::Kind;
use crate::tree;

impl Digest {
    /// Returns the file's text with LF at its line ends, or the text of all its cells.
    pub fn text(&self) -> &str {
        &self.outline().text
    }

    /// Checks whether the module seems to make members when they are first used.
    pub fn loads_lazily(&self) -> bool {
        self.defines_global("__getattr__") || self.contains("sys.modules[__name__]")
    }

    /// Checks whether the module may have members that none of its statements names.
    pub fn binds_dynamically(&self) -> bool {
        static DYNAMIC: LazyLock<Regex> = LazyLock::new(|| {
            let words =
                r"globals\(|locals\(|vars\(|exec\(|setattr\(|sys\.modules|__path__|__dict__";
            Regex::new(words).expect("a valid pattern")
        });
        let outline = self.outline();
        let hides_stars =
            |position| outline.is_in_handler(position) && outline.source(position).ends_with('*');
        DYNAMIC.is_match(&outline.text)
            || !self.problems.is_empty()
            || outline.positions_of(Kind::Import).any(hides_stars)
            || self.may_bind_global("__getattr__")
    }

    /// Checks whether some statement may give the module a member of this name. It errs towards yes.
    pub fn may_bind_global(&self, name: &str) -> bool {
        let outline = self.outline();
        let may_bind = |position| {
            let source = outline.source(position);
            let is_global = outline.scopes(position).next().is_none();
            outline.kind(position) != Kind::Docstring
                && (is_global || source.starts_with("global "))
                && crate::tokens::spellings(source).any(|word| word == name)
        };
        outline.all().any(may_bind)
    }

    /// Checks that `from module import *` brings a name along, if the module has it.
    pub fn star_exports(&self, name: &str) -> bool {
        if !self.defines_global("__all__") {
            return !name.starts_with('_');
        }
        let outline = self.outline();
        let lists = outline.all().map(|position| outline.source(position));
        let quoted = [format!("'{name}'"), format!("\"{name}\"")];
        lists
            .filter(|source| source.starts_with("__all__"))
            .any(|source| quoted.iter().any(|name| source.contains(name)))
    }

    /// Returns the resolved name that the annotation of a function's result starts with.
    pub fn returned_class(&self, function: &Function) -> Option<String> {
        let (Stmt::FunctionDef(ast::StmtFunctionDef { returns, .. })
        | Stmt::AsyncFunctionDef(ast::StmtAsyncFunctionDef { returns, .. })) =
            self.source.tree(function.position)?
        else {
            return None;
        };
        let annotation = returns?;
        let parts = match &*annotation {
            Expr::Constant(ast::ExprConstant {
                value: Constant::Str(quoted),
                ..
            }) => quoted.split('.').collect(),
            written => tree::leading_name(written)?,
        };
        self.names_at(function.position).resolve(&parts)
    }
}
