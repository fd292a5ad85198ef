//! What a run of `catchwise suggest` has to say, before it is put into a format.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use suggest_engine::Statement;

use super::identity::Identity;
use super::scope::{resolve, with_slashes};
use crate::advice::{Advice, Suggestion};
use crate::fix::{Repair, Safety};
use crate::lines::{line_end, line_number, line_start};
use crate::rules::{Finding, Rule, TextContext};

#[derive(Default)]
pub struct Report {
    /// The entries, by file and then in source order.
    pub entries: Vec<Entry>,
    pub warnings: Vec<String>,
    pub files: Vec<CheckedFile>,
    /// The number of findings that were fixed, and so have no entry.
    pub fixed: usize,
    /// The number of findings that the baseline hides.
    pub in_baseline: usize,
}

pub struct CheckedFile {
    pub absolute: PathBuf,
    /// The rules that were on.
    pub rules: Vec<&'static Rule>,
}

impl Report {
    /// Counts the findings, which leaves out the entries that only `--all` adds.
    pub fn findings(&self) -> usize {
        let entries = self.entries.iter();
        entries.filter(|entry| entry.rule.is_some()).count()
    }
}

/// One finding or, under `--all`, one try statement that has none.
pub struct Entry {
    pub name: Name,
    /// The line of `try`, or of a call that is reported outside any.
    pub line: usize,
    pub cell: Option<usize>,
    /// The whole lines from `line` to the last of `span`.
    pub excerpt: String,
    /// The bytes of `excerpt` to underline.
    pub span: Range<usize>,
    /// The rule, or `None` if the entry is no finding.
    pub rule: Option<&'static Rule>,
    pub message: String,
    /// The types to show, best first.
    pub suggestions: Vec<Suggestion>,
    pub repair: Option<Repair>,
    /// The text that was checked, which the repair points into.
    pub(super) text: Arc<str>,
    pub(super) identity: Identity,
}

impl Entry {
    /// Makes the entry of a finding. `statement` is the try statement that it is about, if any.
    pub(super) fn new(
        name: &Name,
        context: &TextContext,
        text: &Arc<str>,
        statement: Option<&Statement>,
        finding: Finding,
    ) -> Self {
        let identity = Identity::of(context, statement, &finding);
        let (first, line) = match statement {
            Some(statement) => (statement.keyword.start, statement.line),
            None => (finding.span.start, line_number(text, finding.span.start)),
        };
        let (excerpt, span) = excerpt(text, first, &finding.span);
        let fix = finding.fix.zip(statement);
        Self {
            name: name.clone(),
            line,
            cell: context.cell,
            excerpt,
            span,
            rule: Some(finding.rule),
            message: finding.message,
            repair: fix.map(|(fix, statement)| fix.repair(&finding.types, text, statement)),
            suggestions: finding.types,
            text: text.clone(),
            identity,
        }
    }

    /// Makes an entry that points at `try`, and has no types yet.
    pub(super) fn without_finding(name: &Name, text: &str, statement: &Statement) -> Self {
        let (excerpt, span) = excerpt(text, statement.keyword.start, &statement.keyword);
        Self {
            name: name.clone(),
            line: statement.line,
            cell: statement.cell,
            excerpt,
            span,
            rule: None,
            message: "the likeliest types to catch".into(),
            suggestions: Vec::new(),
            repair: None,
            text: Arc::default(),
            identity: Identity::default(),
        }
    }

    /// Says how safe the entry's fix is, if it has one.
    pub fn safety(&self) -> Option<Safety> {
        self.repair.as_ref().map(|repair| repair.safety)
    }

    /// Shows the statement's likeliest types as well as those of the fix.
    pub(super) fn add_shortlist(&mut self, advice: &Advice) {
        let mut shown = Vec::from_iter(advice.shortlist().into_iter().cloned());
        // A finding's own reason is the one that applies to it.
        shown.retain(|other| {
            self.suggestions
                .iter()
                .all(|own| own.exception != other.exception)
        });
        shown.append(&mut self.suggestions);
        shown.sort_by(|left, right| right.probability.total_cmp(&left.probability));
        self.suggestions = shown;
    }
}

/// Returns the whole lines from that of `first` to the last of `span`, and the span within them.
fn excerpt(text: &str, first: usize, span: &Range<usize>) -> (String, Range<usize>) {
    let start = line_start(text, first);
    let lines = &text[start..line_end(text, span.end)];
    (lines.into(), span.start - start..span.end - start)
}

/// The names of one checked file. `source` and `path` are those that `catchwise mine` gives.
#[derive(Clone)]
pub struct Name {
    /// The PATH on the command line that led to the file.
    pub source: String,
    /// The file's path within that folder or archive, or its last part if it was named itself.
    pub path: String,
    /// The file's path from the working folder.
    pub shown: String,
    pub absolute: PathBuf,
}

impl Name {
    pub(super) fn of_file(given: &Path) -> Self {
        let file_name = given.file_name().unwrap_or_default();
        Self {
            source: given.to_string_lossy().into(),
            path: file_name.to_string_lossy().into(),
            shown: with_slashes(given.strip_prefix(".").unwrap_or(given)),
            absolute: resolve(given),
        }
    }

    /// Names the file at `path` inside the folder or archive `given`, which resolves to `resolved`.
    pub(super) fn inside(given: &Path, resolved: &Path, path: &Path) -> Self {
        Self {
            source: given.to_string_lossy().into(),
            path: with_slashes(path),
            shown: with_slashes(&given.strip_prefix(".").unwrap_or(given).join(path)),
            absolute: resolved.join(path),
        }
    }
}
