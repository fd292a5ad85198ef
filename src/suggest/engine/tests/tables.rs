//! The tables of facts against CPython, and the model's file.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::super::facts::{ALL_CLASSES, BY_NAME, FACTS, table};
use super::super::types::Types;
use super::super::{Model, Project};
use crate::python::builtins;

/// `scripts/suggest_fixtures.py` writes it.
#[derive(Deserialize)]
struct Oracle {
    raised: BTreeSet<String>,
    ancestors: BTreeMap<String, String>,
}

fn oracle() -> Oracle {
    serde_json::from_str(include_str!(
        "../../../../tests/fixtures/suggest/cpython.json"
    ))
    .unwrap()
}

#[test]
fn cpython_has_raised_each_fact_of_the_standard_library() {
    let standard = table(FACTS.split_once("# Libraries").unwrap().0);
    let facts = standard.iter().flat_map(|(name, facts)| {
        (facts.iter()).filter_map(move |fact| Some(format!("{name} {}", fact.exception?)))
    });
    assert_eq!(BTreeSet::from_iter(facts), oracle().raised);
    for exception in BY_NAME.values().flatten().filter_map(|fact| fact.exception) {
        let is_listed = ALL_CLASSES.iter().any(|class| class.name == exception);
        assert!(is_listed || builtins::is_builtin(exception), "{exception}");
    }
}

#[test]
fn classes_have_cpythons_built_in_ancestors_and_no_false_ones() {
    let project: Project = super::project(&[("a.py", "")]);
    let (file, mut types) = (project.file("a.py").unwrap(), Types::new(&project));
    let ancestors = oracle().ancestors;
    for (name, expected) in &ancestors {
        let class = types.get(file, name).unwrap();
        let expected = Vec::from_iter(expected.split(' '));
        let mut ours = class.ancestors.iter().chain([&class.name]);
        assert!(ours.all(|it| expected.contains(&it.as_str())), "{name}");
        assert!(
            expected
                .iter()
                .all(|it| !builtins::is_builtin(it) || class.is_a(it)),
            "{name}"
        );
    }
    assert!(ancestors.len() > 60);
}

#[test]
fn the_model_is_stored_whole_and_damage_is_refused() {
    let bytes = Model::built_in().to_bytes().unwrap();
    assert!(bytes == include_bytes!("../suggest.safetensors") && bytes.len() <= 8_000_000);
    let refusal = |bytes: &[u8]| Model::from_bytes(bytes).err().unwrap().to_string();
    let changed = |old: &str, new: &str| {
        let at = bytes
            .windows(old.len())
            .position(|it| it == old.as_bytes())
            .unwrap();
        [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
    };
    assert!(refusal(&changed(r#"format\":1"#, r#"format\":9"#)).ends_with("upgrade catchwise"));
    for damaged in [
        &[][..],
        &bytes[..bytes.len() - 1],
        &changed("ranker.0.1", "ranker.0.7"),
        &changed("KeyError", "KeyErrer"),
    ] {
        assert!(refusal(damaged).contains("damaged"));
    }
}
