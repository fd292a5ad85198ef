//! The projects that an experiment reads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec::check_names;
use crate::harness::{Ordered, Section, nearest};
use crate::sources::{Wheel, read_corpus};

/// The code to learn from. Each project belongs to a group, and data sets are made of groups.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CorpusSpec {
    /// A table of pinned wheels.
    pub packages: Option<PathBuf>,
    /// The projects to take from that table. If empty, all.
    pub only: Vec<String>,
    /// Projects on this machine, by name.
    #[schemars(with = "std::collections::BTreeMap<String, LocalSpec>")]
    pub local: Ordered<LocalSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LocalSpec {
    /// The group that it belongs to.
    pub group: String,
    /// A folder, a wheel, a file or a notebook.
    pub path: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Project {
    pub name: String,
    pub group: String,
    pub source: Source,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Wheel(Wheel),
    /// As the spec gives it.
    Local(PathBuf),
}

impl CorpusSpec {
    /// The table's wheels in its order, then the local sources by name.
    pub fn projects(&self, folder: &Path, section: &Section) -> Result<Vec<Project>> {
        let mut projects = Vec::new();
        if let Some(table) = &self.packages {
            let packages = read_corpus(&folder.join(table));
            for package in
                packages.map_err(|error| section.at("packages").error(format!("{error:#}")))?
            {
                let name = package.project;
                let plain = name.starts_with(char::is_alphanumeric) && !name.contains('/');
                section.require(
                    "packages",
                    plain,
                    format!(
                        "the project `{name}` must start with a letter or digit, and hold no /"
                    ),
                )?;
                projects.push(Project {
                    name,
                    group: package.group,
                    source: Source::Wheel(package.wheel),
                });
            }
        }
        let listed = projects
            .iter()
            .map(|project| project.name.as_str())
            .collect();
        check_known("project", &self.only, &listed, &section.at("only"))?;
        projects.retain(|project| self.only.is_empty() || self.only.contains(&project.name));

        check_names(&self.local, &section.at("local"))?;
        projects.extend(self.local.iter().map(|(name, local)| Project {
            name: name.into(),
            group: local.group.clone(),
            source: Source::Local(local.path.clone()),
        }));
        section.require(
            "packages",
            !projects.is_empty(),
            "name a table of wheels, or add [corpus.local.NAME]",
        )?;
        let mut names = BTreeSet::new();
        match projects.iter().find(|project| !names.insert(&project.name)) {
            Some(Project { name, .. }) => {
                Err(section.error(format!("two projects are named `{name}`; rename one")))
            }
            None => Ok(projects),
        }
    }
}

pub fn check_groups(groups: &[String], projects: &[Project], section: &Section) -> Result<()> {
    let known = projects
        .iter()
        .map(|project| project.group.as_str())
        .collect();
    check_known("group", groups, &known, section)
}

fn check_known(
    what: &str,
    names: &[String],
    known: &BTreeSet<&str>,
    section: &Section,
) -> Result<()> {
    match names
        .iter()
        .enumerate()
        .find(|(_, name)| !known.contains(name.as_str()))
    {
        Some((index, name)) => {
            let advice = nearest(name, known.iter().copied());
            Err(section
                .at(index)
                .error(format!("the corpus has no {what} `{name}`; {advice}")))
        }
        None => Ok(()),
    }
}
