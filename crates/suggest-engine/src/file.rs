//! A source file as the tool keeps it: its digest, and its try statements with their terms.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use python::digest::{Act, Try};
use python::views::Views;
use python::{Digest, Problem, last_part};
use sparse::{Term, Terms};

use crate::versions::Version;
use crate::{facts, terms};

/// Some advice searches a file's imports, so their number must be bounded.
const MAX_IMPORTS: usize = 10_000;
/// Each handler of a statement is compared with all those before it.
const MAX_HANDLERS: usize = 200;
/// The first word in the term of a [`LinkKind::Namesake`].
pub(crate) const NAMESAKE: &str = "named";

/// One file of a project. It depends on no other file and on no model.
#[derive(Clone)]
pub struct File {
    /// Clones share the digest, and so share what it has parsed.
    pub digest: Arc<Digest>,
    is_installed: bool,
    tries: OnceLock<Tries>,
    /// The version of Python that the file declares, and the one that its code needs.
    versions: OnceLock<[Option<Version>; 2]>,
}

#[derive(Clone)]
struct Tries {
    statements: Vec<Statement>,
    problems: Vec<Problem>,
}

/// A try statement, with what is needed to compare it with others. It dereferences to its [`Try`].
#[derive(Clone, Debug)]
pub struct Statement {
    syntax: Try,
    /// The statement's index in [`File::statements`].
    pub index: usize,
    pub terms: Terms,
    pub(crate) links: Vec<Link>,
    /// The classes that the body is usually guarded against, according to the table of facts.
    pub(crate) expected: Vec<&'static str>,
}

/// Something that two statements can share, and that suggests that they catch the same.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub kind: LinkKind,
    pub(crate) term: Term,
    /// If the link is a call, this is its index among the statement's acts.
    pub act: usize,
}

/// Says what two linked statements have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// They call the same resolved name.
    Callee,
    /// They call something with the same last name.
    Namesake,
    /// They have the same body.
    Body,
    /// Their bodies differ only in names and literals.
    Shape,
    /// They are in functions of the same name.
    Function,
    /// They subscript a value of the same name.
    Container,
}

impl File {
    /// Reads a file from its bytes. [`Digest::of_bytes`] describes the path and the ranges.
    pub fn of_bytes(path: &str, bytes: &[u8]) -> Self {
        Self::new(Digest::of_bytes(path, bytes))
    }

    /// Reads an editor's buffer. [`Digest::of_text`] describes the ranges.
    pub fn of_text(path: &str, text: &str) -> Self {
        Self::new(Digest::of_text(path, text))
    }

    /// Makes a file of which nothing is parsed before it is needed, since perhaps only one of its
    /// definitions will be.
    pub fn on_demand(digest: Digest, is_installed: bool) -> Self {
        Self {
            digest: digest.into(),
            is_installed,
            tries: OnceLock::new(),
            versions: OnceLock::new(),
        }
    }

    fn new(digest: Digest) -> Self {
        let file = Self::on_demand(digest, false);
        file.prepare_for_index();
        file
    }

    /// Reads all that a project's index needs. Files are indexed in series, so call this in parallel before.
    pub fn prepare_for_index(&self) {
        self.digest.functions();
        self.digest.mentions();
        self.tries();
    }

    fn tries(&self) -> &Tries {
        self.tries.get_or_init(|| {
            let (tries, mut problems) = self.digest.try_statements();
            if let Some(first) = tries.first().filter(|_| self.is_past_limits()) {
                problems.push(Problem {
                    cell: first.cell,
                    line: first.line,
                    message: format!("suggested nothing: the file imports more than {MAX_IMPORTS} names; split or exclude it"),
                });
            }
            let crowded = tries.iter().filter(|statement| has_too_many_handlers(statement));
            problems.extend(crowded.map(|statement| Problem {
                cell: statement.cell,
                line: statement.line,
                message: format!("suggested nothing: the statement has more than {MAX_HANDLERS} handlers; merge some"),
            }));
            let statements = tries.into_iter().enumerate();
            Tries {
                statements: statements
                    .map(|(index, syntax)| Statement::new(self, index, syntax))
                    .collect(),
                problems,
            }
        })
    }

    /// Checks whether the file belongs to an installed library, and not to the project.
    pub fn is_installed(&self) -> bool {
        self.is_installed
    }

    /// Returns the oldest version of Python that the file runs in, given that of its project.
    pub fn oldest_python(&self, of_project: Version) -> Version {
        let read = || [Version::declared_in, Version::needed_by].map(|read| read(&self.digest));
        let [declared, needed] = *self.versions.get_or_init(read);
        let oldest = declared.unwrap_or(of_project);
        oldest.max(needed.unwrap_or(oldest))
    }

    pub fn path(&self) -> &str {
        self.digest.path()
    }

    /// Lists every try statement in source order, including those that have no handler yet.
    pub fn statements(&self) -> &[Statement] {
        &self.tries().statements
    }

    /// Lists what could not be read, as `mine` reports it.
    pub fn problems(&self) -> &[Problem] {
        &self.tries().problems
    }

    /// Checks whether the file declares itself generated.
    pub fn is_generated(&self) -> bool {
        self.digest.is_generated()
    }

    /// Checks whether the file is too large to be advised on.
    pub fn is_past_limits(&self) -> bool {
        self.digest.imports().all().nth(MAX_IMPORTS).is_some()
    }

    /// Returns the file's folder, which ends in `/` unless it is the root.
    pub fn folder(&self) -> &str {
        let path = self.path();
        &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
    }

    /// Lists the try statements whose bodies hold a position, innermost first, within its function.
    pub fn guards(&self, position: usize) -> impl Iterator<Item = &Statement> {
        self.digest.guards(position).map(|guard| {
            let statements = self.statements();
            &statements[statements.partition_point(|statement| statement.position() < guard)]
        })
    }

    /// Formats a place as `path:line`, or as `path:cell N:line` in a notebook.
    pub fn place(&self, cell: Option<usize>, line: usize) -> String {
        let cell = cell.map(|cell| format!("cell {cell}:"));
        format!("{}:{}{line}", self.path(), cell.unwrap_or_default())
    }
}

impl AsRef<Digest> for File {
    fn as_ref(&self) -> &Digest {
        &self.digest
    }
}

impl Deref for Statement {
    type Target = Try;

    fn deref(&self) -> &Try {
        &self.syntax
    }
}

impl Statement {
    fn new(file: &File, index: usize, syntax: Try) -> Self {
        let digest = &file.digest;
        // A library's statements are compared with no others, so they need no terms.
        let views = if file.is_installed {
            Views::default()
        } else {
            Views::in_file(digest, &syntax)
        };
        Self {
            index,
            terms: terms::of_views(&views),
            links: links(digest, &syntax, &views),
            expected: usually_guarded_against(&syntax.acts),
            syntax,
        }
    }

    /// Lists what the handlers name besides `Exception` and `BaseException`, sorted and without repeats.
    pub fn specific(&self) -> Vec<&str> {
        let names = self.handlers.iter().flat_map(|handler| &handler.caught);
        let specific = names.map(String::as_str).filter(|name| !is_broad(name));
        Vec::from_iter(BTreeSet::from_iter(specific))
    }

    pub fn names_specific_types(&self) -> bool {
        let mut names = self.handlers.iter().flat_map(|handler| &handler.caught);
        names.any(|name| !is_broad(name))
    }

    /// Checks whether two statements of one file are the same, or the body of either holds the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.positions.contains(&other.position()) || other.positions.contains(&self.position())
    }
}

/// Checks whether a statement is too large to be advised on.
pub fn has_too_many_handlers(statement: &Try) -> bool {
    statement.handlers.len() > MAX_HANDLERS
}

pub fn is_broad(name: &str) -> bool {
    matches!(name, "Exception" | "BaseException")
}

fn usually_guarded_against(acts: &[Act]) -> Vec<&'static str> {
    let facts = acts
        .iter()
        .filter_map(facts::raised_by)
        .flat_map(|(facts, _)| facts);
    let classes = facts
        .filter(|fact| fact.is_usual)
        .filter_map(|fact| fact.exception);
    Vec::from_iter(BTreeSet::from_iter(classes))
}

fn links(digest: &Digest, statement: &Try, views: &Views) -> Vec<Link> {
    let mut links = Vec::new();
    let mut add = |kind, words: &[&str], act| {
        let term = terms::link(words);
        links.push(Link { kind, term, act });
    };
    for (index, act) in statement.acts.iter().enumerate() {
        if act.is_call() && !facts::is_harmless(act) {
            if act.is_resolved() {
                add(LinkKind::Callee, &["callee", &act.name], index);
            }
            add(LinkKind::Namesake, &[NAMESAKE, last_part(&act.name)], index);
        }
    }
    add(
        LinkKind::Shape,
        &Vec::from_iter(views.shapes().iter().map(String::as_str)),
        0,
    );
    add(LinkKind::Body, &text::tokens(&statement.text), 0);
    if let Some(function) = digest.function_name(statement) {
        add(LinkKind::Function, &["in", function], 0);
    }
    for container in &statement.containers {
        add(LinkKind::Container, &["item", container], 0);
    }
    links.sort_by_key(|link| link.term);
    links.dedup_by_key(|link| link.term);
    links
}
