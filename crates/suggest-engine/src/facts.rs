//! Looks up what Python's operations, its standard library and common libraries are known to raise.
//!
//! The tables `facts.txt` and `classes.txt` each explain their format at the top.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use python::digest::{Act, ActKind, Operation, Traits};
use python::{first_part, last_part};

pub(crate) const FACTS: &str = include_str!("facts.txt");
const CLASSES: &str = include_str!("classes.txt");

pub(crate) static BY_NAME: LazyLock<HashMap<String, Vec<Fact>>> = LazyLock::new(|| table(FACTS));

pub(crate) static ALL_CLASSES: LazyLock<Vec<Class>> = LazyLock::new(|| {
    let classes = rows(CLASSES).map(|row| {
        let mut names = row[0].split(' ');
        Class {
            name: names.next().unwrap_or_default(),
            aliases: names.collect(),
            bases: row
                .get(1)
                .map_or(Vec::new(), |bases| bases.split(' ').collect()),
        }
    });
    classes.collect()
});

/// Says that a call or an operation raises one class.
#[derive(Clone, Copy, Debug)]
pub struct Fact {
    /// This is `None` for a call that is taken to raise nothing.
    pub exception: Option<&'static str>,
    /// The call is usually guarded against this class, and does not merely raise it now and then.
    pub is_usual: bool,
    /// Plausible data can cause this, and not only contrived input or a fault of the program.
    pub is_plausible: bool,
    /// A damaged file causes this. The table marks only facts that are not usual.
    pub is_of_damage: bool,
    /// Completes the sentence "it raises this ...".
    pub when: &'static str,
    pub(crate) condition: Condition,
}

/// Says to which acts a fact applies.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Condition {
    arguments: Option<u8>,
    with: Traits,
    without: Traits,
}

impl Condition {
    /// Splits conditions such as `/2`, `+check` and `-check` from the end of a pattern.
    pub fn split_from(mut pattern: &str) -> (&str, Self) {
        let mut condition = Self::default();
        while let Some(sign) = pattern.rfind(['/', '+', '-']) {
            let word = &pattern[sign + 1..];
            match &pattern[sign..=sign] {
                "+" => condition.with.set(word, true),
                "-" => condition.without.set(word, true),
                _ => condition.arguments = Some(word.parse().expect("a count of arguments")),
            }
            pattern = &pattern[..sign];
        }
        (pattern, condition)
    }

    fn holds_for(self, act: &Act) -> bool {
        self.arguments.is_none_or(|count| act.arguments == count)
            && act.traits.has_all(self.with)
            && !act.traits.has_any(self.without)
    }

    /// Checks whether one act can have the traits that two conditions ask for.
    #[cfg(test)]
    pub fn agrees_with(self, other: Self) -> bool {
        !self.with.has_any(other.without) && !other.with.has_any(self.without)
    }
}

/// An exception class of a library.
pub struct Class {
    pub name: &'static str,
    pub bases: Vec<&'static str>,
    pub aliases: Vec<&'static str>,
}

/// Splits a table into rows and cells, without its comments.
pub fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    let lines = table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split('|').map(str::trim).collect())
}

/// Lists the patterns of a cell, with their braces expanded as a shell would.
pub fn patterns(cell: &str) -> Vec<String> {
    let mut pending = Vec::from_iter(cell.split(' ').map(String::from));
    let mut expanded = Vec::new();
    while let Some(pattern) = pending.pop() {
        match pattern.split_once('{') {
            Some((start, rest)) => {
                let (choices, end) = rest.split_once('}').expect("a closing brace");
                pending.extend(
                    choices
                        .split(',')
                        .map(|choice| [start, choice, end].concat()),
                );
            }
            None => expanded.push(pattern),
        }
    }
    expanded
}

/// Reads a table of facts, and maps each name to those about it.
pub(crate) fn table(text: &'static str) -> HashMap<String, Vec<Fact>> {
    let mut table = HashMap::<_, Vec<_>>::new();
    for row in rows(text) {
        let marked = row.get(1);
        for pattern in patterns(row[0]) {
            let (name, condition) = Condition::split_from(&pattern);
            table.entry(name.into()).or_default().push(Fact {
                exception: marked.map(|class| class.trim_end_matches('?')),
                is_usual: marked.is_some_and(|class| !class.ends_with('?')),
                is_plausible: marked.is_some_and(|class| !class.ends_with("??")),
                is_of_damage: row.get(3) == Some(&"damage"),
                when: row.get(2).unwrap_or(&""),
                condition,
            });
        }
    }
    table
}

/// Finds a library's class by any of its names. A built-in is listed only if it has other names.
pub fn class(name: &str) -> Option<&'static Class> {
    static BY_ALIAS: LazyLock<HashMap<&str, &Class>> = LazyLock::new(|| {
        let names = |class: &'static Class| {
            let names = class.aliases.iter().chain([&class.name]);
            names.map(move |&name| (name, class))
        };
        ALL_CLASSES.iter().flat_map(names).collect()
    });
    BY_ALIAS.get(name).copied()
}

/// Checks whether the table has a row for exactly this name.
pub fn is_listed(name: &str) -> bool {
    BY_NAME.contains_key(name)
}

fn facts_named(name: &str) -> Option<&'static [Fact]> {
    BY_NAME.get(name).map(Vec::as_slice)
}

fn facts_of_resolved(name: &str) -> Option<&'static [Fact]> {
    facts_named(name).or_else(|| facts_named(&[name.rsplit_once('.')?.0, ".*"].concat()))
}

fn raising(facts: &'static [Fact], act: &Act) -> impl Iterator<Item = &'static Fact> {
    (facts.iter()).filter(|fact| fact.exception.is_some() && fact.condition.holds_for(act))
}

/// Returns the facts for an act, and whether they are sure to be about it. They are not if only a
/// method's name matches, or if a subscripted value may be a mapping or a sequence.
fn facts_about(act: &Act) -> Option<(&'static [Fact], bool)> {
    match act.kind {
        ActKind::Operation(operation) => {
            let facts = facts_named(&["<", operation.name(), ">"].concat())?;
            Some((facts, operation != Operation::Subscript))
        }
        ActKind::Call | ActKind::Method => {
            let resolved = act.is_resolved().then_some(&act.name);
            let mut names = act.exact_name.iter().chain(resolved);
            if let Some(facts) = names.find_map(|name| facts_of_resolved(name)) {
                return Some((facts, true));
            }
            let method = &act.name[act.name.rfind('.').unwrap_or(0)..];
            Some((
                facts_named(method).filter(|_| !act.traits.has("module"))?,
                false,
            ))
        }
        _ => None,
    }
}

/// Returns what an act raises and whether that is sure, or `None` if the table does not know the act.
pub fn raised_by(act: &Act) -> Option<(impl Iterator<Item = &'static Fact>, bool)> {
    let (facts, is_sure) = facts_about(act)?;
    Some((raising(facts, act), is_sure))
}

/// Checks whether a call opens a file or a folder by its path, and so fails if that is missing.
pub fn needs_file(act: &Act) -> bool {
    let is_for_path = |fact: &Fact| {
        fact.exception == Some("FileNotFoundError") && !act.name.starts_with("subprocess.")
    };
    facts_about(act).is_some_and(|(facts, _)| facts.iter().any(is_for_path))
}

/// Lists what importing a module raises, beyond what any import does.
pub fn raised_by_import(module: &str) -> &'static [Fact] {
    let package = first_part(module);
    let facts = facts_named(&["<import>", package].concat());
    facts
        .filter(|_| !is_always_there(package))
        .unwrap_or_default()
}

/// Checks whether every Python on every system has a module.
pub(crate) fn is_always_there(module: &str) -> bool {
    facts_named(&["<import>", module].concat()).is_some_and(|facts| facts[0].exception.is_none())
}

/// Lists what a call may raise if its receiver belongs to `library`, which is only a guess.
pub(crate) fn hints(library: &str, act: &Act) -> impl Iterator<Item = &'static Fact> {
    let facts = match act.kind {
        ActKind::Method | ActKind::Callback => {
            facts_named(&[library, ":", last_part(&act.name)].concat())
        }
        _ => None,
    };
    facts
        .into_iter()
        .flatten()
        .filter(|fact| fact.condition.holds_for(act))
}

pub(crate) fn libraries_with_hints() -> impl Iterator<Item = &'static str> {
    static LIBRARIES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
        BY_NAME
            .keys()
            .filter_map(|name| Some(name.split_once(':')?.0))
            .collect()
    });
    LIBRARIES.iter().copied()
}

/// Checks whether a call is one that nobody guards, such as `print`.
pub fn is_harmless(act: &Act) -> bool {
    facts_about(act).is_some_and(|(facts, _)| {
        facts.iter().any(|fact| fact.exception.is_none()) && raising(facts, act).next().is_none()
    })
}
