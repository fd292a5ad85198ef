//! A spec as TOML values that remember where they were written, so that any error can point there.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::{Ordered, files};

/// The newest spec format that this release reads.
const FORMAT: i64 = 1;

type Keys = Vec<String>;

/// One `--set key=value`.
#[derive(Clone, Debug)]
pub struct Override {
    text: String,
    keys: Keys,
    value: Value,
}

impl FromStr for Override {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (key, value) = text.split_once('=').context("write it as key=value")?;
        let value = value.trim();
        Ok(Self {
            text: text.into(),
            keys: key.split('.').map(|key| key.trim().into()).collect(),
            // A shell strips quotes, so whatever is no TOML value is a string.
            value: value.parse().unwrap_or_else(|_| value.into()),
        })
    }
}

impl Override {
    pub fn text(&self) -> &str {
        &self.text
    }
}

struct Place {
    /// `file:line`, or the `--set` argument.
    label: String,
    /// Later places have higher ranks.
    rank: usize,
}

pub struct Document {
    values: Table,
    places: BTreeMap<Keys, Place>,
    /// Keys that stand beside a tag: see [`Document::tag`].
    common_keys: BTreeMap<Keys, &'static [&'static str]>,
}

impl Document {
    pub fn load(path: &Path, overrides: &[Override]) -> Result<Self> {
        Self::parse(
            &path.display().to_string(),
            &files::read_text(path)?,
            overrides,
        )
    }

    fn parse(file: &str, text: &str, overrides: &[Override]) -> Result<Self> {
        let invalid = || format!("{file} is not valid TOML");
        let mut document = Self {
            values: text.parse().with_context(invalid)?,
            places: BTreeMap::from([(
                Keys::new(),
                Place {
                    label: file.into(),
                    rank: 0,
                },
            )]),
            common_keys: BTreeMap::new(),
        };
        let line_starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let place = |offset| {
            let line = 1 + line_starts.partition_point(|&start| start <= offset);
            Place {
                label: format!("{file}:{line}"),
                rank: offset,
            }
        };
        let root = DeValue::Table(DeTable::parse(text).with_context(invalid)?.into_inner());
        document.note_places(&[], &root, &place);
        for (index, change) in overrides.iter().enumerate() {
            document.apply(change, text.len() + index)?;
        }
        document.check_format()?;
        Ok(document)
    }

    fn note_places(&mut self, keys: &[String], value: &DeValue, place: &dyn Fn(usize) -> Place) {
        let mut note = |key: String, offset, child| {
            let keys = [keys, &[key]].concat();
            self.note_places(&keys, child, place);
            self.places.insert(keys, place(offset));
        };
        match value {
            DeValue::Table(table) => {
                for (key, child) in table {
                    note(key.get_ref().to_string(), key.span().start, child.get_ref());
                }
            }
            DeValue::Array(array) => {
                for (index, child) in array.iter().enumerate() {
                    note(index.to_string(), child.span().start, child.get_ref());
                }
            }
            _ => {}
        }
    }

    fn apply(&mut self, change: &Override, rank: usize) -> Result<()> {
        let label = format!("--set {}", change.text);
        let (last, parents) = change
            .keys
            .split_last()
            .expect("split yields at least one key");
        let mut table = &mut self.values;
        for (depth, key) in parents.iter().enumerate() {
            let place = Place {
                label: label.clone(),
                rank,
            };
            self.places
                .entry(parents[..=depth].to_vec())
                .or_insert(place);
            match table.entry(key).or_insert_with(|| Table::new().into()) {
                Value::Table(inner) => table = inner,
                _ => bail!("{label}: `{key}` is not a table; set it as a whole"),
            }
        }
        table.insert(last.clone(), change.value.clone());
        let rank = self.places.get(&change.keys).map_or(rank, |old| old.rank);
        self.places
            .retain(|keys, _| !keys.starts_with(&change.keys));
        self.places
            .insert(change.keys.clone(), Place { label, rank });
        Ok(())
    }

    fn check_format(&self) -> Result<()> {
        match self.values.get("format") {
            Some(Value::Integer(1..=FORMAT)) => Ok(()),
            Some(other) => Err(self.root().at("format").error(format!(
                "this release reads format {FORMAT}, not {other}; upgrade catchwise or correct the number"
            ))),
            None => Err(self.root().error(format!("a spec begins with `format = {FORMAT}`"))),
        }
    }

    /// Prepares the entries of `table` that choose their type by a `tag` key. Keys other than
    /// `common` move to `tag.<its value>`, which serde reads as a plain enum. An internally tagged
    /// enum would read the original, but forgets which key was at fault.
    pub fn tag(&mut self, table: &str, tag: &str, common: &'static [&'static str]) -> Result<()> {
        let mut entries = match self.values.get(table) {
            Some(Value::Table(entries)) => entries.clone(),
            _ => return Ok(()),
        };
        let names: Keys = entries.keys().cloned().collect();
        for (name, entry) in entries.iter_mut() {
            let Value::Table(entry) = entry else { continue };
            let section = self.root().at(table).at(name);
            let variant = match entry.remove(tag) {
                Some(Value::String(variant)) => variant,
                Some(_) => return Err(section.at(tag).error("must be a name in quotes")),
                None => {
                    let others = names
                        .iter()
                        .filter(|other| *other != name)
                        .map(String::as_str);
                    let near_tag = entry.keys().find(|key| closest(key, [tag]).is_some());
                    return Err(match (near_tag, closest(name, others)) {
                        (Some(key), _) => section.at(key).error(format!("did you mean `{tag}`?")),
                        (_, Some(other)) => {
                            section.error(format!("has no `{tag}`; did you mean `{other}`?"))
                        }
                        _ => section.error(format!("has no `{tag}`; add one")),
                    });
                }
            };
            let (kept, own): (Table, Table) = std::mem::take(entry)
                .into_iter()
                .partition(|(key, _)| common.contains(&key.as_str()));
            *entry = kept;
            entry.insert(tag.into(), Table::from_iter([(variant, own.into())]).into());
            self.common_keys
                .insert(vec![table.into(), name.clone(), tag.into()], common);
        }
        self.values.insert(table.into(), entries.into());
        Ok(())
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_path_to_error::deserialize(Value::Table(self.values.clone())).map_err(|error| {
            let (mut keys, mut common) = (Keys::new(), [].as_slice());
            let message = error.inner().message();
            for segment in error.path() {
                match segment {
                    Segment::Map { key } => keys.push(key.clone()),
                    Segment::Seq { index } => keys.push(index.to_string()),
                    Segment::Enum { .. } => {
                        if let Some(beside_tag) = self.common_keys.get(&keys) {
                            common = beside_tag;
                            keys.pop();
                        }
                    }
                    Segment::Unknown => {}
                }
            }
            Section {
                document: self,
                keys,
            }
            .error(reword(message, common))
        })
    }

    pub fn root(&self) -> Section<'_> {
        Section {
            document: self,
            keys: Keys::new(),
        }
    }
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into advice.
fn reword(message: &str, common: &[&str]) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => {
            format!(
                "unknown key; {}",
                nearest(key, quoted.chain(common.iter().copied()))
            )
        }
        Some(value) if message.starts_with("unknown variant") => {
            format!("unknown value `{value}`; {}", nearest(value, quoted))
        }
        Some(key) if message.starts_with("missing field") => format!("has no `{key}`; add one"),
        _ => message
            .replace("expected usize", "expected a whole number, 0 or more")
            .replace("expected u64", "expected a whole number, 0 or more")
            .replace("expected f64", "expected a number")
            .replace("expected f32", "expected a number"),
    }
}

fn closest<'a>(name: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = valid
        .into_iter()
        .map(|valid| (strsim::jaro_winkler(&name, &valid.to_lowercase()), valid));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(score, _)| *score > 0.7)
        .map(|(_, valid)| valid)
}

/// Advice for someone who wrote `name`: the nearest valid name, or else all of them.
pub fn nearest<'a>(name: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    match closest(name, valid.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if valid.is_empty() => "remove it".into(),
        None => format!("choose from `{}`", valid.join("`, `")),
    }
}

/// A key of a document, for checks that types cannot make.
pub struct Section<'a> {
    document: &'a Document,
    keys: Keys,
}

impl Section<'_> {
    /// A key of this table, or an index of this array.
    pub fn at(&self, key: impl ToString) -> Self {
        let keys = [&self.keys[..], &[key.to_string()]].concat();
        Self {
            document: self.document,
            keys,
        }
    }

    /// Fails at `key` unless the check `holds`. The `rule` reads like "must be above 0".
    pub fn require(&self, key: &str, holds: bool, rule: impl Display) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(self.at(key).error(rule))
        }
    }

    pub fn error(&self, message: impl Display) -> Error {
        let label = &self.place().label;
        match self.keys.join(".").as_str() {
            "" => anyhow!("{label}: {message}"),
            key => anyhow!("{label}: {key}: {message}"),
        }
    }

    /// Puts this table's entries back in the order in which they were written.
    pub fn restore_order<T>(&self, table: &mut Ordered<T>) {
        table.0.sort_by_key(|(name, _)| self.at(name).place().rank);
    }

    /// A key left at its default has the place of the table around it.
    fn place(&self) -> &Place {
        let mut prefixes = (0..=self.keys.len())
            .rev()
            .map(|length| &self.keys[..length]);
        prefixes
            .find_map(|keys| self.document.places.get(keys))
            .expect("the root has a place")
    }
}
