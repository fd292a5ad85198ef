//! Resolves exception classes, so that each has one name and known ancestors.

use std::collections::HashMap;
use std::rc::Rc;

use python::digest::{Class, Handler};
use python::project::{Definition, Reach};
use python::{builtins, last_part};

use crate::file::{File, is_broad};
use crate::project::Project;
use crate::versions::{Timeout, Version};
use crate::{facts, public_names};

/// Limits how far base classes are followed, since they may form a cycle.
const MAX_DEPTH: usize = 16;
/// These bases add no ancestor that a handler could name.
const NEUTRAL_BASES: [&str; 3] = ["abc.ABC", "object", "typing.Generic"];

/// An exception class of Python, of a library or of the project.
pub struct Type<'a> {
    /// A class of the project is named after its file's path from the root, and that of an
    /// installed library has its public name.
    pub name: String,
    /// The names that an installed library has for the class, its public one among them.
    pub aliases: Vec<String>,
    /// The ancestors, nearest first. Where they are not known, `Exception` is assumed.
    pub ancestors: Vec<String>,
    pub are_ancestors_known: bool,
    /// The definition, if the project has it.
    pub home: Option<(&'a File, &'a Class)>,
}

impl Type<'_> {
    /// Answers as Python's `issubclass` does.
    pub fn is_a(&self, name: &str) -> bool {
        self.name == name || self.ancestors.iter().any(|ancestor| ancestor == name)
    }

    /// Checks whether two classes are the same, or one derives from the other.
    pub fn is_related_to(&self, other: &Type) -> bool {
        self.is_a(&other.name) || other.is_a(&self.name)
    }

    pub fn is_builtin(&self) -> bool {
        builtins::is_builtin(&self.name)
    }

    /// Returns the nearest built-in ancestor, if that says more than `Exception` does.
    pub fn builtin_base(&self) -> Option<&str> {
        let mut ancestors = self.ancestors.iter().map(String::as_str);
        ancestors.find(|ancestor| builtins::is_builtin(ancestor) && !is_broad(ancestor))
    }
}

/// Resolves and remembers the classes that the advice for one statement meets.
pub struct Types<'a> {
    pub project: &'a Project,
    version: Version,
    /// The outer key is the folder of the file that names a class, which decides what imports mean.
    /// The files of libraries all have `None`.
    known: HashMap<Option<&'a str>, HashMap<String, Option<Rc<Type<'a>>>>>,
}

impl<'a> Types<'a> {
    /// The classes are those of the oldest version of Python that `file` runs in.
    pub fn new(project: &'a Project, file: &File) -> Self {
        Self {
            project,
            version: file.oldest_python(project.oldest_python),
            known: HashMap::new(),
        }
    }

    /// Returns the class that a resolved name means in a file, or `None` if that is known only at run time.
    pub fn get(&mut self, from: &'a File, name: &str) -> Option<Rc<Type<'a>>> {
        self.get_within(from, name, MAX_DEPTH)
    }

    /// Checks whether a handler of `file` is known to catch a class.
    pub fn catches(&mut self, file: &'a File, handler: &Handler, class: &Type) -> bool {
        self.cover(file, &handler.caught, class)
    }

    /// Checks whether one of some resolved names in `file` means a class, or a base of it.
    pub(crate) fn cover(&mut self, file: &'a File, names: &[String], class: &Type) -> bool {
        let mut named = names.iter().filter_map(|name| self.get(file, name));
        named.any(|named| class.is_a(&named.name))
    }

    fn get_within(&mut self, from: &'a File, name: &str, depth: usize) -> Option<Rc<Type<'a>>> {
        let folder = if builtins::is_builtin(name) {
            Some("")
        } else {
            (!from.is_installed()).then(|| from.folder())
        };
        if let Some(known) = self
            .known
            .get(&folder)
            .and_then(|classes| classes.get(name))
        {
            return known.clone();
        }
        let found = self.resolve(from, name, depth.checked_sub(1)?).map(Rc::new);
        let known = self.known.entry(folder).or_default();
        known.insert(name.into(), found.clone());
        found
    }

    fn resolve(&mut self, from: &'a File, name: &str, depth: usize) -> Option<Type<'a>> {
        let name = match self.version.timeout(name) {
            Some(Timeout::Own { name, base }) => {
                return Some(self.derive(name.into(), &[base], from, depth));
            }
            Some(Timeout::Builtin) => "TimeoutError",
            None => name,
        };
        let library = facts::class(name);
        let name = library.map_or(name, |class| class.name);
        if builtins::is_builtin(name) {
            return Some(self.derive(name.into(), builtins::bases(name), from, depth));
        }
        if let Some(class) = library {
            return Some(self.derive(name.into(), &class.bases, from, depth));
        }
        match self.project.code.find_within(Reach::Libraries, from, name) {
            Some(Definition::Class(file, class)) if file.is_installed() => {
                self.resolve_installed(file, class, depth)
            }
            Some(Definition::Class(file, class)) => {
                let name = [file.digest.module(), ".", &class.name].concat();
                let bases = Vec::from_iter(file.digest.bases(class).iter().map(String::as_str));
                let home = Some((file, class));
                Some(Type {
                    home,
                    ..self.derive(name, &bases, file, depth)
                })
            }
            None if is_imported_class(from, name) => {
                Some(self.derive(name.into(), &[], from, depth))
            }
            _ => None,
        }
    }

    fn resolve_installed(
        &mut self,
        file: &'a File,
        class: &Class,
        depth: usize,
    ) -> Option<Type<'a>> {
        let aliases = public_names::of_class(self.project, file, class);
        let resolved = if facts::class(&aliases[0]).is_some() {
            self.resolve(file, &aliases[0], depth)?
        } else {
            let bases = Vec::from_iter(file.digest.bases(class).iter().map(String::as_str));
            self.derive(aliases[0].clone(), &bases, file, depth)
        };
        Some(Type {
            aliases,
            ..resolved
        })
    }

    /// Checks whether a base is no exception, and has no bases that might be one.
    fn is_mixin(&self, file: &'a File, base: &str) -> bool {
        let is_neutral = |base: &str| NEUTRAL_BASES.contains(&base);
        is_neutral(base)
            || facts::class(base).is_none()
                && !builtins::is_builtin(base)
                && matches!(
                    self.project.code.find_within(Reach::Libraries, file, base),
                    Some(Definition::Class(home, class))
                        if home.digest.bases(class).iter().all(|base| is_neutral(base))
                )
    }

    /// Makes a class from its direct bases, which are resolved in `file`.
    fn derive(&mut self, name: String, bases: &[&str], file: &'a File, depth: usize) -> Type<'a> {
        let bases = Vec::from_iter(bases.iter().filter(|base| !self.is_mixin(file, base)));
        let mut are_ancestors_known = !bases.is_empty() || name == "BaseException";
        let mut ancestors = Vec::<String>::new();
        for base in bases {
            let Some(base) = self.get_within(file, base, depth) else {
                are_ancestors_known = false;
                continue;
            };
            are_ancestors_known &= base.are_ancestors_known;
            for ancestor in [&base.name].into_iter().chain(&base.ancestors) {
                if !ancestors.contains(ancestor) {
                    ancestors.push(ancestor.clone());
                }
            }
        }
        if !are_ancestors_known && !ancestors.iter().any(|ancestor| ancestor == "BaseException") {
            ancestors.extend(["Exception", "BaseException"].map(String::from));
        }
        Type {
            name,
            aliases: Vec::new(),
            ancestors,
            are_ancestors_known,
            home: None,
        }
    }
}

/// Checks whether a name that the project does not define looks like a class that `file` imports.
fn is_imported_class(file: &File, name: &str) -> bool {
    let last = last_part(name).trim_start_matches('_');
    let is_camel_case = last.starts_with(char::is_uppercase) && last.contains(char::is_lowercase);
    let is_dotted_name = name.contains('.')
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || "._".contains(character));
    (is_camel_case || last == "error")
        && is_dotted_name
        && file.digest.imports().leading_to(name).next().is_some()
}
