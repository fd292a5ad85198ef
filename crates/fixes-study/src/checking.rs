//! Runs the tool on one repository: just before each of its fixes, and at its pinned commit.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use python::last_part;
use sources::{Files, git};
use suggest::rules::Finding;
use suggest::{Advice, Suggestion};
use suggest_engine::blank::{Blanking, Versions};
use suggest_engine::model::is_label;
use suggest_engine::types::Types;
use suggest_engine::{File, Model, Project, Statement};
use text::csv_text;

use crate::corpus::{Fix, Repository};
use crate::records::{AddedType, Counts, PinnedFinding, Recorded};

/// The rule whose findings are also counted apart.
const MAIN_RULE: &str = "missing-handler";

/// The tool with its default rules. It reads a commit as it reads an archive: whole, and with no
/// environment.
pub struct Tool<'a> {
    pub model: &'a Model,
    pub min_probability: f64,
    /// The folder that keeps the fetched commits.
    pub cache: &'a Path,
}

impl Tool<'_> {
    pub fn check(&self, repository: &Repository) -> Result<Recorded> {
        let mut recorded = self.check_pin(repository)?;
        let fixes = &repository.fixes;
        for parent in BTreeSet::from_iter(fixes.iter().map(|fix| &fix.parent)) {
            let files = self.fetch(repository, parent)?.map(File::of_bytes);
            let project = Project::from_iter(files.results);
            for fix in fixes.iter().filter(|fix| fix.parent == *parent) {
                let added = self.check_before(fix, repository, &project)?;
                recorded.added_types.extend(added);
            }
        }
        Ok(recorded)
    }

    fn fetch(&self, Repository { url, .. }: &Repository, commit: &str) -> Result<Files> {
        let archive = git::fetch(url, commit, false, self.cache).with_context(|| {
            format!("cannot fetch {url} at {commit}; run again, or take it out of both lists")
        })?;
        Files::open(&archive)
    }

    /// Returns a statement's advice, and those of its findings that the tool reports by default.
    fn advise(
        &self,
        project: &Project,
        file: &File,
        statement: &Statement,
    ) -> (Advice, Vec<Finding>) {
        let advice = Advice::new(project, file, statement, self.model);
        let findings = advice.findings(self.min_probability);
        let reported = findings.filter(|finding| finding.rule.is_default && !file.is_generated());
        let reported = reported.cloned().collect();
        (advice, reported)
    }

    /// Says what the tool made of each type of a fix. `project` is the fix's parent.
    fn check_before(
        &self,
        fix: &Fix,
        repository: &Repository,
        project: &Project,
    ) -> Result<Vec<AddedType>> {
        let find = || {
            let file = project.file(&fix.path)?;
            let mut statements = file.statements().iter();
            Some((file, statements.find(|found| found.line == fix.line)?))
        };
        let (file, statement) = find().with_context(|| {
            format!(
                "{} has no `try` at {}:{} in {}; correct that fix, or remove it",
                repository.url, fix.path, fix.line, fix.parent
            )
        })?;
        let (advice, findings) = self.advise(project, file, statement);
        let uncovered = Vec::from_iter(advice.uncovered());
        let reported = Vec::from_iter(findings.iter().flat_map(|finding| &finding.types));
        let mut types = Types::new(project, file);
        let outcomes = fix.added.iter().map(|added| {
            let class = types.get(file, added);
            let covers = |suggestion: &&Suggestion| {
                let suggested = suggestion.exception.as_str();
                match &class {
                    Some(class) if class.is_a(suggested) => true,
                    Some(class) if class.are_ancestors_known && class.home.is_none() => false,
                    _ => are_namesakes(added, suggested),
                }
            };
            AddedType {
                repository: csv_text(&repository.url),
                commit: fix.commit.clone(),
                path: csv_text(&fix.path),
                line: fix.line,
                added: csv_text(added),
                rank: uncovered.iter().position(covers).map(|index| index + 1),
                reported: reported.iter().any(covers),
                first_uncovered: join(uncovered.iter().copied().take(3)),
            }
        });
        Ok(outcomes.collect())
    }

    fn check_pin(&self, repository: &Repository) -> Result<Recorded> {
        let files = self.fetch(repository, &repository.pin)?.map(Versions::read);
        let files = Vec::from_iter(files.results.into_iter().flatten());
        let mut project = Versions::index(&files);
        let [all, fifth] = [Blanking::All, Blanking::Fifth]
            .map(|blanking| self.check_first_builtins(&mut project, &files, blanking));
        let count_right = |outcomes: &[bool]| outcomes.iter().filter(|&&right| right).count();
        let mut counts = Counts {
            repository: csv_text(&repository.url),
            with_builtin: all.len(),
            right_all_blanked: count_right(&all),
            right_fifth_blanked: count_right(&fifth),
            ..Counts::default()
        };
        let mut pinned = Vec::new();
        for file in project.files().filter(|file| !file.is_generated()) {
            let statements = file.statements().iter();
            for statement in statements.filter(|statement| !statement.handlers.is_empty()) {
                let (_, findings) = self.advise(&project, file, statement);
                let is_main = |finding: &Finding| finding.rule.name == MAIN_RULE;
                counts.statements += 1;
                counts.with_finding += usize::from(!findings.is_empty());
                counts.with_missing_handler += usize::from(findings.iter().any(is_main));
                pinned.extend(findings.iter().map(|finding| PinnedFinding {
                    repository: counts.repository.clone(),
                    path: csv_text(file.path()),
                    line: statement.line,
                    rule: finding.rule.name.into(),
                    types: join(&finding.types),
                }));
            }
        }
        Ok(Recorded {
            added_types: Vec::new(),
            repositories: vec![counts],
            findings: pinned,
        })
    }

    /// Says of each statement that catches a built-in whether it catches the first one suggested.
    fn check_first_builtins(
        &self,
        project: &mut Project,
        files: &[Versions],
        blanking: Blanking,
    ) -> Vec<bool> {
        let outcomes = blanking.observe(project, files, |project, file, statement, sample| {
            sample.caught.iter().find(|name| is_label(name))?;
            let suggestions = Advice::new(project, file, statement, self.model).suggestions;
            let mut names = suggestions.iter().map(|suggestion| &suggestion.exception);
            let first = names.find(|name| is_label(name));
            Some(first.is_some_and(|first| sample.caught.contains(first)))
        });
        outcomes.into_iter().flatten().collect()
    }
}

/// The list of fixes has names as they were written, and a fix may have brought its own import. So
/// a class that neither Python nor our table defines is compared by its last name.
fn are_namesakes(written: &str, resolved: &str) -> bool {
    !is_label(written) && !is_label(resolved) && last_part(written) == last_part(resolved)
}

fn join<'a>(types: impl IntoIterator<Item = &'a Suggestion>) -> String {
    let names = types.into_iter().map(|class| class.exception.as_str());
    csv_text(&Vec::from_iter(names).join("|"))
}
