//! The folder of recorded results, and the rule for which of them still answer a spec.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Plan, Row, Study, Sweep};
use crate::harness::{Origin, files};

/// The newest format of the records that this release reads and writes.
pub(super) const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct DatasetRecord<S, Census> {
    pub format: u64,
    pub digest: String,
    pub census: Census,
    /// Each model's [`RowRecord::local_files`] at the last run, whether or not that ran the model.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub local_files: BTreeMap<String, String>,
    /// With no models.
    pub experiment: S,
}

/// The provenance of a predictions file.
#[derive(Serialize, Deserialize)]
pub(super) struct RowRecord<S> {
    pub format: u64,
    /// Absent from the first records, which are all of the default study.
    pub study: Option<String>,
    pub origin: Origin,
    pub dataset_digest: String,
    /// A digest of what the user's files gave it beside its samples: a checkpoint, or more code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_files: Option<String>,
    /// Of each project in the data set.
    pub checksums: BTreeMap<String, String>,
    pub folds: Vec<FoldRecord>,
    /// With this model alone.
    pub experiment: S,
}

#[derive(Serialize, Deserialize)]
pub struct FoldRecord {
    pub device: String,
    pub precision: String,
    pub seconds: f64,
    /// Worth recording, such as the epoch that was kept.
    pub details: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone)]
pub struct Results {
    pub folder: PathBuf,
    pub figures: PathBuf,
}

impl Results {
    /// Makes the folder, and keeps other runs on this machine out of it while the lock lives.
    /// Only Unix can lock a folder.
    pub fn lock(&self) -> Result<Option<File>> {
        let lock = || File::open(&self.folder).and_then(|folder| folder.lock().map(|()| folder));
        let locked =
            fs::create_dir_all(&self.folder).and_then(|()| cfg!(unix).then(lock).transpose());
        locked.with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    pub(super) fn curves_path(&self, row: &Row) -> PathBuf {
        self.folder
            .join("tensorboard")
            .join(&row.dataset)
            .join(&row.model)
    }

    pub(super) fn dataset_path(&self, dataset: &str) -> PathBuf {
        self.folder.join("datasets").join(format!("{dataset}.json"))
    }

    pub fn predictions_path(&self, row: &Row) -> PathBuf {
        self.table_path("predictions", row)
    }

    /// For a name in [`super::Recording::tables`].
    pub fn table_path(&self, name: &str, row: &Row) -> PathBuf {
        self.row_path(name, row, "csv")
    }

    pub(super) fn provenance_path(&self, row: &Row) -> PathBuf {
        self.row_path("provenance", row, "json")
    }

    pub(super) fn not_run_path(&self, row: &Row) -> PathBuf {
        self.row_path("not-run", row, "txt")
    }

    fn row_path(&self, folder: &str, row: &Row, extension: &str) -> PathBuf {
        let file = format!("{}.{extension}", row.model);
        self.folder.join(folder).join(&row.dataset).join(file)
    }

    /// The record of a data set, if it was made with the plan's settings.
    pub(super) fn dataset<S: Study>(
        &self,
        plan: &Plan,
        dataset: &str,
    ) -> Result<Option<DatasetRecord<S, S::Census>>> {
        let record: Option<DatasetRecord<S, _>> = read_record(self.dataset_path(dataset))?;
        Ok(record.filter(|record| {
            Plan::of(&record.experiment).dataset_recipe(dataset) == plan.dataset_recipe(dataset)
        }))
    }

    /// Without one, redrawing would only wipe the tables and figures.
    pub fn check_some_row_is_current<S: Study>(&self, sweep: &Sweep<S>) -> Result<()> {
        let mut reasons = Vec::new();
        for point in &sweep.points {
            let (plan, results) = (Plan::of(&point.experiment), point.results(self));
            for row in &plan.rows {
                let Some(reason) = results.why_missing::<S>(&plan, row)? else {
                    return Ok(());
                };
                reasons.push(format!("{}/{}: {reason}", row.dataset, row.model));
            }
        }
        bail!(
            "no row in {} answers this spec ({}); use `catchwise run`, or undo the spec's change",
            self.folder.display(),
            reasons.first().map_or("", String::as_str)
        )
    }

    /// Why a row cannot be shown, if it cannot. A record's settings are read and planned anew, so
    /// it stays valid when a later release adds a key with a default.
    pub(super) fn why_missing<S: Study>(&self, plan: &Plan, row: &Row) -> Result<Option<String>> {
        let recipe = |plan: &Plan| plan.recipe(&row.dataset, &row.model).map(String::from);
        let dataset = self.dataset::<S>(plan, &row.dataset)?;
        let digest = dataset.as_ref().map(|dataset| &dataset.digest);
        let files_now = (dataset.as_ref()).and_then(|dataset| dataset.local_files.get(&row.model));
        let reason = match read_record::<RowRecord<S>>(self.provenance_path(row))? {
            Some(record) if recipe(&Plan::of(&record.experiment)) != recipe(plan) => {
                "its recorded run had other settings"
            }
            Some(record) if Some(&record.dataset_digest) != digest => {
                "its recorded run had other samples"
            }
            Some(record) if files_now.is_some() && record.local_files.as_ref() != files_now => {
                "its recorded run read other local files"
            }
            Some(_) if self.predictions_path(row).exists() => return Ok(None),
            _ => "no run is recorded",
        };
        let attempt = self.not_run_path(row);
        Ok(Some(if attempt.exists() {
            files::read_text(&attempt)?.trim().into()
        } else {
            reason.into()
        }))
    }
}

pub(super) fn read_record<T: DeserializeOwned>(path: PathBuf) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    if !path.exists() {
        return Ok(None);
    }
    let remedy = "a record is damaged; restore it, or delete it and run again";
    let Versioned { format } = files::read_json(&path).context(remedy)?;
    ensure!(
        format <= FORMAT,
        "{} has format {format}, but this release reads {FORMAT}; upgrade catchwise",
        path.display()
    );
    files::read_json(&path).context(remedy).map(Some)
}
