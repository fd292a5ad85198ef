//! The step that finds the try statements of one project.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::corpus::{Project, Source};
use crate::harness::{Context, Output, Step};
use crate::python::{self, TryStatement};
use crate::sources::{Files, fingerprint};

const FILE: &str = "mined.json";
const CODE: [&str; 3] = [
    include_str!("mining.rs"),
    env!("SOURCE_python"),
    env!("SOURCE_sources"),
];
/// A rough rate: large wheels are mostly compiled code, which is checked but not read.
const WHEEL_BYTES_A_SECOND: f64 = 50e6;

#[derive(Default, Serialize, Deserialize)]
pub struct Mined {
    /// Each with its file's path, in order of path and line.
    pub statements: Vec<(String, TryStatement)>,
    /// The paths of files that declare themselves generated.
    pub generated: BTreeSet<String>,
    pub problems: Vec<String>,
    /// The SHA-256 that was pinned, or the fingerprint of a local source.
    pub checksum: String,
}

impl Mined {
    pub fn read(output: &Output) -> Result<Self> {
        output.read_json(FILE)
    }
}

pub fn step(project: &Project, folder: &Path) -> Step {
    let (source, base) = (project.source.clone(), folder.to_owned());
    reading("mine", project, folder, move |files, context| {
        let modules = files.map(|path, bytes| (path.to_owned(), python::read(path, bytes)));
        let checksum = match &source {
            Source::Wheel(wheel) => wheel.sha256.clone(),
            Source::Local(path) => fingerprint(&base.join(path))?,
        };
        let mut mined = Mined {
            checksum,
            ..Mined::default()
        };
        mined.problems.extend(
            modules
                .unreadable
                .iter()
                .map(|file| format!("{}: {}", file.path, file.reason)),
        );
        for (path, module) in modules.results {
            mined
                .problems
                .extend(module.problems.iter().map(|problem| problem.in_file(&path)));
            mined.statements.extend(
                module
                    .statements
                    .into_iter()
                    .map(|statement| (path.clone(), statement)),
            );
            mined.generated.extend(module.generated.then_some(path));
        }
        if let Some(first) = mined.problems.first() {
            let count = mined.problems.len();
            context.note(format!("passed over {count} unreadable places, which `catchwise mine` lists; the first is {first}"));
        }
        context.write_json(FILE, &mined)
    })
}

/// A step that reads a project's files, after downloading them if need be.
pub fn reading(
    kind: &str,
    project: &Project,
    folder: &Path,
    work: impl Fn(&Files, &Context) -> Result<()> + Send + Sync + 'static,
) -> Step {
    let name = format!("{kind}/{}", project.name);
    let step = match project.source.clone() {
        Source::Wheel(wheel) => {
            let seconds = 1.0 + wheel.bytes as f64 / WHEEL_BYTES_A_SECOND;
            Step::new(name, move |context| {
                work(&Files::open(&wheel.fetch(context.cache())?)?, context)
            })
            .seconds(seconds)
        }
        Source::Local(path) => {
            let (path, watched) = (folder.join(&path), folder.join(&path));
            Step::new(name, move |context| work(&Files::open(&path)?, context))
                .watch(move || fingerprint(&watched))
        }
    };
    step.settings(&project.source).code(&CODE)
}
