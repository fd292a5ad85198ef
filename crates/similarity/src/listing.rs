//! A table that lists programs by problem, repository, commit and path, as a source of programs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use harness::{Context, Unavailable};
use sources::records::{self, Field};
use sources::{Files, git};

use crate::cpp;
use crate::programs::{self, Program};

const FIELDS: [Field; 5] = [
    Field::Required("problem"),
    Field::Required("repository"),
    Field::Required("commit"),
    Field::Required("path"),
    Field::Optional("author"),
];

/// A repository's address and one of its commits.
type Pin = (String, String);

#[derive(Debug, PartialEq)]
struct Listed {
    problem: String,
    author: String,
}

/// Tells a table from a folder or an archive.
pub fn is_listing(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let extensions = [".tsv", ".csv", ".txt", ".json", ".jsonl"];
    !path.is_dir() && extensions.iter().any(|end| name.ends_with(end))
}

/// Fetches the listed files, and no others. Each program is named `PROBLEM/AUTHOR/PATH`.
///
/// A published solution often names its problem, so each loses its comments and its names of files.
pub fn fetch(table: &Path, context: &Context) -> Result<Vec<Program>> {
    let (pins, mut programs, mut missing) = (read(table)?, Vec::new(), Vec::new());
    for (done, ((url, commit), files)) in pins.iter().enumerate() {
        context.progress(done, pins.len());
        let paths = BTreeSet::from_iter(files.keys().map(String::as_str));
        let archive = git::fetch_listed(url, commit, &paths, context.cache()).map_err(|error| {
            Unavailable(format!(
                "cannot fetch {url} ({error:#}); check its address and commit in the table, or run again later, or remove its rows"
            ))
        })?;
        let texts =
            Files::all(&archive)?.map(|path, bytes| (path.to_owned(), programs::decode(bytes)));
        let texts = HashMap::<_, _>::from_iter(texts.results);
        for (path, Listed { problem, author }) in files {
            let Some(text) = texts.get(path) else {
                missing.push(format!("{url} has no readable file {path:?} at {commit}"));
                continue;
            };
            programs.push(Program {
                name: format!("{problem}/{author}/{path}"),
                text: cpp::without_labels(text),
                author: Some(author.clone()),
            });
        }
    }
    ensure!(
        missing.is_empty(),
        "correct or remove these rows of {}:\n{}",
        table.display(),
        missing.join("\n")
    );
    programs.sort_by(|left, right| left.name.cmp(&right.name));
    number_namesakes(&mut programs);
    Ok(programs)
}

/// One author may have the same path in several repositories or commits, and results need distinct names.
fn number_namesakes(sorted: &mut [Program]) {
    for namesakes in sorted.chunk_by_mut(|left, right| left.name == right.name) {
        for (number, program) in (1..).zip(namesakes).skip(1) {
            program.name += &format!(" ({number})");
        }
    }
}

/// Returns the listed files of each commit, by path.
fn read(table: &Path) -> Result<BTreeMap<Pin, BTreeMap<String, Listed>>> {
    let mut pins = BTreeMap::<Pin, BTreeMap<String, Listed>>::new();
    let mut seen = HashSet::new();
    records::read(table, FIELDS, |record| {
        let [problem, url, commit, path, mut author] = record.each_ref().map(records::text);
        let path = path.trim_start_matches("./").to_owned();
        ensure!(
            url.contains(':'),
            "{url:?} is no address; write a repository on this machine as `file:///home/me/repository`"
        );
        git::check_address(&url)?;
        git::check_commit(&commit)?;
        ensure!(!path.is_empty(), "its `path` is empty");
        ensure!(
            !problem.is_empty() && !problem.contains('/'),
            "its `problem` must be a name with no `/`, not {problem:?}"
        );
        if author.is_empty() {
            author = owner(&url).into();
        }
        // A commit's file is the same under any address, such as a fork's.
        let commit = commit.to_lowercase();
        ensure!(
            seen.insert((commit.clone(), path.clone())),
            "{path:?} is listed twice; remove one row"
        );
        let files = pins.entry((url, commit)).or_default();
        files.insert(path, Listed { problem, author });
        Ok(())
    })?;
    let problems = pins
        .values()
        .flat_map(BTreeMap::values)
        .map(|file| &file.problem);
    ensure!(
        BTreeSet::from_iter(problems).len() > 1,
        "{} must list the programs of several problems",
        table.display()
    );
    Ok(pins)
}

/// Returns the `lab` of `https://host/lab/net` or of `git@host:lab/net`.
fn owner(url: &str) -> &str {
    let mut parts = url.trim_end_matches('/').rsplit(['/', ':']);
    parts.nth(1).unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_of_one_name_are_numbered() {
        let mut programs = ["p/me/a.c", "p/me/a.c", "p/me/a.c", "p/me/b.c"].map(|name| Program {
            name: name.into(),
            text: String::new(),
            author: None,
        });
        number_namesakes(&mut programs);
        let expected = ["p/me/a.c", "p/me/a.c (2)", "p/me/a.c (3)", "p/me/b.c"];
        assert_eq!(programs.map(|program| program.name), expected);
    }
}
