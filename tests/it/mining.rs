//! Mining, held to CPython's answers.

use std::fs;
use std::path::{Path, PathBuf};

use catchwise::python;
use catchwise::sources::{Files, read_corpus};

const CASES: &str = "tests/fixtures/mining/cases";

#[test]
fn awkward_files_give_the_expected_statements() {
    let rows = Files::open(Path::new(CASES)).unwrap().map(|path, bytes| {
        let statements = python::read(path, bytes).statements.into_iter();
        statements
            .map(|found| {
                format!(
                    "{path}\t{}\t{}\t{}\n",
                    found.line,
                    found.nested,
                    found.exceptions.join("|")
                )
            })
            .collect::<String>()
    });
    let expected = fs::read_to_string(format!("{CASES}/expected.tsv")).unwrap();
    assert_eq!(rows.results.concat(), expected.split_once('\n').unwrap().1);
}

#[test]
#[ignore = "downloads 864 MB of wheels into $CATCHWISE_CACHE"]
fn the_corpus_gives_cpythons_counts() {
    #[derive(serde::Deserialize)]
    struct Counts {
        try_statements: usize,
        not_nested: usize,
    }
    let cache =
        PathBuf::from(std::env::var_os("CATCHWISE_CACHE").expect("CATCHWISE_CACHE names a folder"));
    let list = Path::new("experiments/corpora/packages.tsv");
    let packages = read_corpus(list).unwrap();
    assert_eq!(packages.len(), 19);
    let mut table = csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .from_path(list)
        .unwrap();
    for (package, expected) in packages.iter().zip(table.deserialize::<Counts>()) {
        let expected = expected.unwrap();
        let modules = Files::open(&package.wheel.fetch(&cache).unwrap())
            .unwrap()
            .map(python::read);
        assert_eq!(modules.unreadable, []);
        assert!(
            modules
                .results
                .iter()
                .all(|module| module.problems.is_empty()),
            "{}",
            package.project
        );
        let statements = modules.results.iter().flat_map(|module| &module.statements);
        let counts = (
            statements.clone().count(),
            statements.filter(|found| !found.nested).count(),
        );
        assert_eq!(
            counts,
            (expected.try_statements, expected.not_nested),
            "{}",
            package.project
        );
    }
}
