//! Reads the list of pinned repositories, and the list of their fixes.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use sources::git;
use sources::records::{self, Field};

use crate::spec::Half;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    pub url: String,
    /// The commit at which all statements are checked.
    pub pin: String,
    pub fixes: Vec<Fix>,
}

/// A commit that added types to the handlers of a try statement, and left its body alone.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub commit: String,
    pub parent: String,
    pub path: String,
    /// The line of `try` in the parent.
    pub line: usize,
    /// The types as the commit wrote them.
    pub added: Vec<String>,
}

/// Repositories by the SHA-256 of their addresses, which is an order that nobody chose.
type Repositories = BTreeMap<[u8; 32], Repository>;

fn key(url: &str) -> [u8; 32] {
    Sha256::digest(url.to_lowercase()).into()
}

/// Returns one half of the repositories, or all of them, each with its fixes.
pub fn read(pins: &Path, fixes: &Path, half: Option<Half>) -> Result<Vec<Repository>> {
    let mut repositories = read_pins(pins)?;
    add_fixes(fixes, &mut repositories)?;
    let mut chosen = Vec::from_iter(repositories.into_values());
    let middle = chosen.len() / 2;
    match half {
        Some(Half::First) => chosen.truncate(middle),
        Some(Half::Second) => chosen = chosen.split_off(middle),
        None => {}
    }
    ensure!(
        !chosen.is_empty(),
        "{} lists too few repositories to fill this data set",
        pins.display()
    );
    chosen.sort_by(|left, right| left.url.cmp(&right.url));
    Ok(chosen)
}

fn read_pins(path: &Path) -> Result<Repositories> {
    let mut repositories = Repositories::new();
    let fields = [
        Field::Required("repository"),
        Field::Required("commit"),
        Field::Optional("status"),
    ];
    records::read(path, fields, |cells| {
        let [url, pin, status] = cells.each_ref().map(records::text);
        // A lock file also lists the repositories that could not be had.
        if !matches!(status.to_lowercase().as_str(), "" | "fetched") {
            return Ok(());
        }
        git::check_address(&url)?;
        let repository = Repository {
            url: url.clone(),
            pin: commit(&pin)?,
            fixes: Vec::new(),
        };
        let is_new = repositories.insert(key(&url), repository).is_none();
        ensure!(is_new, "{url} is listed twice; remove one");
        Ok(())
    })?;
    Ok(repositories)
}

/// Adds the fixes of the kind `added`. The others narrow or widen a broad handler.
fn add_fixes(path: &Path, repositories: &mut Repositories) -> Result<()> {
    #[rustfmt::skip]
    let fields = ["repository", "kind", "commit", "parent", "path", "line", "before", "after"];
    records::read(path, fields.map(Field::Required), |values| {
        let [texts @ .., before, after] = &values;
        let [url, kind, own, parent, path, line] = texts.each_ref().map(records::text);
        match kind.to_lowercase().as_str() {
            "added" => {}
            "narrowed" | "widened" => return Ok(()),
            _ => bail!("`kind` must be `added`, `narrowed` or `widened`, not `{kind}`"),
        }
        let (before, mut added) = (names("before", before)?, names("after", after)?);
        added.retain(|name| !before.contains(name));
        ensure!(!added.is_empty(), "`after` adds no type to `before`");
        let line = line.parse().ok();
        let fix = Fix {
            commit: commit(&own)?,
            parent: commit(&parent)?,
            path,
            line: line.context("`line` must be a whole number")?,
            added,
        };
        let repository = repositories.get_mut(&key(&url)).with_context(|| {
            format!("{url} is not in the table of repositories; add it there, or remove its fixes")
        })?;
        repository.fixes.push(fix);
        Ok(())
    })
}

fn commit(text: &str) -> Result<String> {
    git::check_commit(text)?;
    Ok(text.to_lowercase())
}

fn names(field: &str, value: &Value) -> Result<Vec<String>> {
    let names = Vec::deserialize(value).ok();
    names.with_context(|| format!("`{field}` must be a JSON list of names"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn research(half: Option<Half>) -> Vec<Repository> {
        let folder = Path::new("../../experiments/corpora");
        let [pins, fixes] =
            ["research.lock", "handler-fixes.jsonl.gz"].map(|file| folder.join(file));
        read(&pins, &fixes, half).unwrap()
    }

    #[test]
    fn the_halves_part_the_research_corpus() {
        let [first, second] = [Half::First, Half::Second].map(|half| research(Some(half)));
        assert_eq!((first.len(), second.len()), (140, 140));
        assert!(
            research(None)
                .iter()
                .all(|repository| { first.contains(repository) != second.contains(repository) })
        );
        let fixes = first.iter().flat_map(|repository| &repository.fixes);
        assert_eq!(fixes.count(), 92);
    }
}
