//! The digest of a file: what it defines, imports and does, and where its try statements lie.
//!
//! Making a digest only cuts the text into statements. Everything else is parsed on first use and
//! then remembered, because advice on a try statement reaches few of its project's functions.

mod acts;
mod calls;
mod checks;
mod clauses;
mod definitions;
mod division;
mod docstrings;
mod exports;
mod handler_blocks;
mod handler_types;
mod handlers;
mod history;
mod import_places;
mod imports;
mod meanings;
mod mentions;
mod modules;
mod origins;
mod places;
mod provenance;
mod reachability;
mod recovery;
mod results;
mod statement;
mod steps;
mod suppressions;
#[cfg(test)]
mod tests;
mod traits;
mod tries;
mod usages;
mod values;
mod variables;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, OnceLock, PoisonError};

pub use acts::{Act, ActKind, Operation, Traits};
pub use calls::Call;
pub use definitions::{Class, Function};
pub use handler_blocks::HandlerBlock;
pub use handler_types::{Form, HandlerTypes, Joint, Member, Part};
pub use handlers::{Element, Handler};
pub use history::{History, Ingredients, Scrutiny};
pub use imports::{Import, Imports};
pub use meanings::{Imported, Meaning};
pub use mentions::Mention;
pub use provenance::{Provenance, is_parser};
pub use reachability::Reachability;
pub use recovery::Recovery;
pub use steps::{Certainty, Step};
pub use suppressions::Suppression;
pub use tries::Try;

pub(crate) use statement::acts_in;

use crate::file_text::{self, OriginalOffsets};
use crate::names::{Names, Source};
use crate::outline::{Kind, Outline};
use crate::{Problem, decode, notebook, parse};

/// One Python file or notebook. It depends on no other file.
///
/// Statements are referred to by *position*: their index among all statements of the file.
///
/// ```
/// use python::Digest;
///
/// let digest = Digest::of_text("app/io.py", "import json as js\ndef load(text):\n    return js.loads(text)\n");
/// let load = digest.function("load").unwrap();
/// assert_eq!(&*digest.acts(load)[0].name, "json.loads");
/// ```
pub struct Digest {
    path: String,
    pub(crate) source: Source,
    /// The faults that decoding and cutting found.
    pub(crate) problems: Vec<Problem>,
    is_generated: bool,
    offsets: OriginalOffsets,
    /// The statements that might bind the names in `except` clauses.
    binders: OnceLock<meanings::Binders>,
    functions: OnceLock<Vec<Function>>,
    classes: OnceLock<Vec<Class>>,
    imports: OnceLock<imports::ImportIndex>,
    mentions: OnceLock<Vec<Mention>>,
    suppressions: OnceLock<Vec<Suppression>>,
    top_level_acts: OnceLock<Vec<Act>>,
    /// The names that a `global` or a `nonlocal` lets other functions assign to.
    shared_names: OnceLock<HashSet<String>>,
    functions_used_as_values: OnceLock<HashSet<String>>,
    /// The names of the environment variables that the file sets.
    environment_settings: OnceLock<HashSet<String>>,
    /// The answers of [`Self::contains`] so far.
    searched: Mutex<HashMap<String, bool>>,
}

impl Digest {
    /// Reads a file, decoded as Python would decode it. Ranges point into what [`crate::texts`]
    /// gives for the same bytes.
    ///
    /// `path` is relative to the project's root and uses `/`. The extension `.ipynb` marks a notebook.
    pub fn of_bytes(path: &str, bytes: &[u8]) -> Self {
        let mut problems = Vec::new();
        let text = decode::text(bytes, &mut problems);
        Self::of_decoded(path, &text, problems)
    }

    /// Reads an editor's buffer. Ranges point into `text` itself, whatever its line ends or byte
    /// order mark. Those of a notebook still point into its cells.
    pub fn of_text(path: &str, text: &str) -> Self {
        let (normalized, offsets) = file_text::normalize(text);
        let mut digest = Self::of_decoded(path, &normalized, Vec::new());
        if !notebook::is_notebook(path) {
            digest.offsets = offsets;
        }
        digest
    }

    pub(crate) fn of_decoded(path: &str, text: &str, mut problems: Vec<Problem>) -> Self {
        let outline = Outline::of_path(path, text, &mut problems);
        Self {
            path: path.into(),
            source: Source::new(path, outline),
            problems,
            is_generated: file_text::declares_itself_generated(text),
            offsets: OriginalOffsets::default(),
            binders: OnceLock::new(),
            functions: OnceLock::new(),
            classes: OnceLock::new(),
            imports: OnceLock::new(),
            mentions: OnceLock::new(),
            suppressions: OnceLock::new(),
            top_level_acts: OnceLock::new(),
            shared_names: OnceLock::new(),
            functions_used_as_values: OnceLock::new(),
            environment_settings: OnceLock::new(),
            searched: Mutex::default(),
        }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Returns the file's dotted name from the project's root.
    pub fn module(&self) -> &str {
        &self.source.module.dotted
    }

    /// Checks whether the file declares itself generated.
    pub fn is_generated(&self) -> bool {
        self.is_generated
    }

    /// Checks that no statement of the file, or of one cell, has a syntax error. A statement that
    /// may be too long to parse is taken on trust.
    pub fn parses(&self, cell: Option<usize>) -> bool {
        let outline = self.outline();
        let parses = |position| match outline.source(position) {
            source if source.len() > parse::MAX_TOKENS => true,
            source if outline.kind(position) == Kind::Except => parse::handler(source).is_ok(),
            _ => self.source.tree(position).is_some(),
        };
        let mut in_cell =
            (outline.all()).filter(|&position| outline.statements[position].cell == cell);
        self.problems.iter().all(|problem| problem.cell != cell) && in_cell.all(parses)
    }

    /// Checks whether the file has some text. The answer is remembered, since every statement may ask.
    pub fn contains(&self, text: &str) -> bool {
        let mut searched = self.searched.lock().unwrap_or_else(PoisonError::into_inner);
        *(searched.entry(text.into())).or_insert_with(|| self.outline().text.contains(text))
    }

    /// Checks whether the top level binds a name other than by an import.
    pub fn defines_global(&self, name: &str) -> bool {
        self.source.defines_global(name)
    }

    /// Lists the try statements whose bodies hold a statement, innermost first, within its function.
    pub fn guards(&self, position: usize) -> impl Iterator<Item = usize> {
        self.outline().enclosing_in_function(position, Kind::Try)
    }

    /// Counts the bytes that two files' paths share at their start.
    pub fn nearness(&self, other: &Self) -> usize {
        let pairs = self.path.bytes().zip(other.path.bytes());
        pairs.take_while(|(own, other)| own == other).count()
    }

    pub fn outline(&self) -> &Outline {
        &self.source.outline
    }

    fn names_at(&self, position: usize) -> Names<'_> {
        Names::at(&self.source, position)
    }
}

impl AsRef<Digest> for Digest {
    fn as_ref(&self) -> &Self {
        self
    }
}
