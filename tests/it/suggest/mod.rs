//! `catchwise suggest` and `catchwise lsp`, as their users run them.

mod editor;
mod files;
mod formats;
mod learning;
mod saved;
mod server;
mod settings;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Any sound model narrows this handler to `ValueError`.
const BROAD: &str = "def parse(text):\n    try:\n        return text.index('=')\n    except Exception:\n        return 0\n";
/// A function that raises its project's own exception, and a call that guards against another.
const STORE: &str = "class Locked(Exception):\n    pass\n\n\ndef acquire(name):\n    if name:\n        raise Locked(name)\n";
const CALLER: &str = "from shop.store import acquire\n\n\ndef buy(name):\n    try:\n        acquire(name)\n    except Exception:\n        return None\n";

/// A temporary folder, with a home of its own beside the working folder.
struct Folder(TempDir);

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::create_dir(folder.0.path().join("work")).unwrap();
        files
            .iter()
            .for_each(|(file, text)| folder.write(file, text));
        folder
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0
            .path()
            .canonicalize()
            .unwrap()
            .join("work")
            .join(file)
    }

    fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), bytes).unwrap();
    }

    /// `arguments` are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_catchwise"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.path(""));
        command.env_clear().env("HOME", self.path("../home"));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn suggest(&self, arguments: &str) -> Run {
        run(&mut self.command(&format!("suggest {arguments}")), "")
    }

    fn json(&self, arguments: &str) -> Vec<Value> {
        self.suggest(&format!("--format json {arguments}")).json()
    }

    /// The file of each finding.
    fn reported(&self, arguments: &str) -> Vec<String> {
        strings(&self.json(arguments), "file")
    }

    fn error(&self, arguments: &str) -> String {
        let run = self.suggest(arguments);
        assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{}", run.stderr);
        run.stderr.replace(self.path("").to_str().unwrap(), "")
    }
}

impl Run {
    fn json(&self) -> Vec<Value> {
        serde_json::from_str(&self.stdout).expect(&self.stderr)
    }
}

fn run(command: &mut Command, input: &str) -> Run {
    let mut child = command.spawn().unwrap();
    drop(child.stdin.take().unwrap().write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn strings<'a>(objects: impl IntoIterator<Item = &'a Value>, key: &str) -> Vec<String> {
    let values = objects.into_iter().map(|it| it[key].as_str().unwrap());
    values.map(String::from).collect()
}

fn notebook(code: &str) -> String {
    let cells = [("markdown", "# Title"), ("code", "%time 1"), ("code", code)];
    let cells =
        cells.map(|(kind, source)| serde_json::json!({"cell_type": kind, "source": source}));
    serde_json::json!({"cells": cells, "nbformat": 4}).to_string()
}
