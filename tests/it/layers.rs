//! The rules of docs/architecture.md, held against the source.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

const ARCHITECTURE: &str = include_str!("../../docs/architecture.md");
const STUDIES: [&str; 2] = ["exceptions", "similarity"];

/// From the top down, as the page lists them.
fn layers() -> Vec<&'static str> {
    let rows = ARCHITECTURE
        .lines()
        .filter_map(|line| line.strip_prefix("| `"));
    rows.filter_map(|row| Some(row.split_once("` |")?.0))
        .collect()
}

/// Each file under a folder of `src/`, with that folder and its code less the comments.
fn sources() -> Vec<(String, String, String)> {
    let paths = WalkDir::new("src").min_depth(2).into_iter();
    let paths = paths.map(|entry| entry.unwrap().into_path());
    let read = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        let code = text.lines().filter(|line| !line.trim().starts_with("//"));
        let folder = path.iter().nth(1).unwrap().display().to_string();
        (
            path.display().to_string(),
            folder,
            Vec::from_iter(code).join("\n"),
        )
    };
    let rust = paths.filter(|path| path.extension().is_some_and(|end| end == "rs"));
    rust.map(|path| read(&path)).collect()
}

/// The folders that some code names, by a path from the crate's root or up through `super`.
fn imports<'a>(code: &'a str, layers: &[&str], depth: usize) -> Vec<&'a str> {
    let root = format!(r"(?:\bcrate::|(?:super::){{{depth},}})(\w+|\{{[^;]*)");
    let first_names = Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap();
    let paths = Vec::from_iter(Regex::new(&root).unwrap().captures_iter(code));
    let names = paths
        .iter()
        .flat_map(|path| first_names.captures_iter(path.get(1).unwrap().as_str()));
    let names = names.map(|name| name.get(1).unwrap().as_str());
    names.filter(|name| layers.contains(name)).collect()
}

#[test]
fn imports_are_found_in_every_form() {
    let code = "use crate::{eval, ops::x};\nlet a = crate::cli::f();\nuse super::super::text;\nuse super::report;";
    let layers = ["cli", "report", "ops", "eval", "text"];
    assert_eq!(imports(code, &layers, 2), ["eval", "ops", "cli", "text"]);
}

#[test]
fn a_folder_imports_only_from_those_below_it() {
    let layers = layers();
    for (path, folder, code) in sources() {
        let own = layers.iter().position(|layer| *layer == folder);
        let own = own.unwrap_or_else(|| panic!("docs/architecture.md lacks `{folder}`"));
        let depth = path.trim_end_matches("/mod.rs").matches('/').count();
        for name in imports(&code, &layers, depth) {
            let is_other_study =
                name != folder && [name, &folder].iter().all(|it| STUDIES.contains(it));
            assert!(
                layers[own..].contains(&name) && !is_other_study,
                "{path} imports `{name}`"
            );
        }
    }
}

#[test]
fn only_some_folders_print_read_files_or_are_unsafe() {
    let prints = Regex::new(r"\b(e?print(ln)?!|dbg!|io::std(out|err)\()").unwrap();
    let reads = Regex::new(r"\b(fs|process|net)::|std::(fs|process|net)\b").unwrap();
    let is_unsafe = Regex::new(r"\bunsafe (\{|fn|impl)").unwrap();
    for (path, folder, code) in sources() {
        if path.ends_with("tests.rs") {
            continue;
        }
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let is_in = |folders: &[&str]| folders.contains(&folder.as_str());
        assert!(is_in(&["cli"]) || !prints.is_match(code), "{path} prints");
        let is_pure = is_in(&["python", "eval", "train", "ops"])
            || (path.starts_with("src/suggest/engine/") && !path.contains("/tests/"));
        assert!(!is_pure || !reads.is_match(code), "{path} does I/O");
        assert!(
            is_in(&["tensor", "ops"]) || !is_unsafe.is_match(code),
            "{path} is unsafe"
        );
    }
}
