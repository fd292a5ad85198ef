//! No label of a test fold may reach the model that is tested on it.

use std::collections::BTreeSet;

use crate::lab::{self, LABELS, Lab};

const FOLD: &str = "1";

/// For each model, whether scrambling the handlers of one test fold, and of all its copies in any
/// source, changes that fold's probabilities.
fn scrambling_shows(settings: &str) -> Vec<(String, bool)> {
    let lab = Lab::new();
    let mut corpus = lab::corpus();
    lab.stdout(&format!("run small.toml {settings} --out before"));
    let tested = |out: &str, model: &str| {
        let mut rows = lab.rows(&format!("{out}/predictions/small/{model}.csv"));
        rows.retain(|row| row[3] == FOLD);
        assert!(rows.len() > 10);
        rows
    };

    let ids: BTreeSet<_> = tested("before", "tfidf")
        .into_iter()
        .map(|row| row[0].clone())
        .collect();
    let in_fold = corpus
        .iter()
        .enumerate()
        .filter(|(index, statement)| ids.contains(&statement.id(*index)));
    let bodies: BTreeSet<_> = in_fold
        .map(|(_, statement)| statement.body.clone())
        .collect();
    for statement in corpus
        .iter_mut()
        .filter(|statement| bodies.contains(&statement.body))
    {
        statement.label = (statement.label + 1) % LABELS.len();
    }
    lab.write_corpus(&corpus);
    let same_folds = "--set datasets.small.folds_from=before/predictions/small/tfidf.csv";
    lab.stdout(&format!(
        "run small.toml {settings} {same_folds} --out after"
    ));

    let compare = |model: String| {
        let (before, after) = (tested("before", &model), tested("after", &model));
        assert_eq!(before.len(), after.len());
        let pairs = || before.iter().zip(&after);
        assert!(pairs().all(|(old, new)| old[..4] == new[..4] && old[4] != new[4]));
        let changed = pairs().any(|(old, new)| old[5..] != new[5..]);
        (model, changed)
    };
    lab::models().into_iter().map(compare).collect()
}

#[test]
fn scrambled_handlers_change_no_prediction() {
    for settings in ["", "--set copies.collapse=false --set folds.by=project"] {
        for (model, changed) in scrambling_shows(settings) {
            assert!(!changed, "test labels reach {model} with `{settings}`");
        }
    }
}

#[test]
fn scrambled_handlers_expose_copies_that_leak_into_training() {
    for (model, changed) in
        scrambling_shows("--set copies.collapse=false --set copies.cluster=false")
    {
        assert!(changed, "the leak went unseen in {model}");
    }
}

#[test]
fn pretraining_text_owes_nothing_to_handlers() {
    let lab = Lab::new();
    let text = || {
        let folder = lab.stdout("run small.toml --step text");
        serde_json::from_str::<Vec<String>>(&lab.read(&format!("{}/texts.json", folder.trim())))
            .unwrap()
    };
    lab.write(
        "alpha/made.py",
        "# @generated\ndef made():\n    try:\n        made()\n    except KeyError:\n        pass\n",
    );
    let before = text();
    let mut corpus = lab::corpus();
    assert!(
        corpus
            .iter()
            .all(|statement| before.contains(&statement.body))
    );
    assert_eq!(
        before
            .iter()
            .filter(|text| text.starts_with("def "))
            .count(),
        20
    );
    for word in ["except", "Error", "made"] {
        assert!(!before.concat().contains(word), "{word}");
    }
    corpus.iter_mut().for_each(|statement| statement.label = 0);
    lab.write_corpus(&corpus);
    assert_eq!(text(), before);
}
