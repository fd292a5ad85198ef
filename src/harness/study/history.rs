//! Lists recorded runs, from their folders alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::de::{DeserializeOwned, IgnoredAny};
use walkdir::WalkDir;

use super::results::{PROVENANCE, RowRecord, read_record};
use super::set_aside::SET_ASIDE;
use super::{Study, storage};
use crate::report::{Cell, Table};

/// By data set and model.
pub(super) type Records<S> = BTreeMap<(String, String), RowRecord<S>>;

/// Lists the files `folder/DATASET/MODEL.extension`, compressed or not, by data set and model.
pub(super) fn row_files(folder: &Path, extension: &str) -> BTreeMap<(String, String), PathBuf> {
    let name = |path: &Path| path.file_stem().unwrap_or_default().display().to_string();
    let entries = WalkDir::new(folder)
        .min_depth(2)
        .max_depth(2)
        .into_iter()
        .flatten();
    let paths = entries.map(|entry| storage::plain_path(entry.path()));
    let paths = paths.filter(|path| {
        path.extension().is_some_and(|own| own == extension) && !name(path).starts_with('.')
    });
    let rows = paths.map(|path| ((name(path.parent().unwrap_or(folder)), name(&path)), path));
    rows.collect()
}

pub(super) fn records<S: DeserializeOwned>(folder: &Path) -> Result<Records<S>> {
    let mut records = Records::new();
    for (row, path) in row_files(&folder.join(PROVENANCE), "json") {
        records.extend(read_record(&path)?.map(|record| (row, record)));
    }
    Ok(records)
}

/// The study of a folder's records, if it has any. One that names no study is of the `default`.
pub fn recorded_study(folder: &Path, default: &str) -> Result<Option<String>> {
    let first = records::<IgnoredAny>(folder)?.into_values().next();
    Ok(first.map(|record| record.study.unwrap_or_else(|| default.into())))
}

/// Every folder under `root` that may hold recorded rows, less those that were set aside.
pub fn run_folders(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    let entries =
        entries.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != SET_ASIDE);
    let folders = entries.flatten().map(walkdir::DirEntry::into_path);
    folders.filter(|folder| folder.join(PROVENANCE).is_dir())
}

/// A folder of results, as `catchwise runs` lists it.
pub struct Run {
    unix_time: u64,
    cells: [String; 7],
}

impl Run {
    /// None if no row is recorded there.
    pub fn read<S: Study>(folder: &Path) -> Result<Option<Self>> {
        let records = records::<S>(folder)?;
        let Some(unix_time) = records.values().map(|it| it.origin.unix_time).max() else {
            return Ok(None);
        };
        let distinct = |texts: &mut dyn Iterator<Item = String>| {
            Vec::from_iter(BTreeSet::from_iter(texts)).join(", ")
        };
        let commits = &mut records.values().filter_map(|record| {
            let commit = record.origin.commit.as_ref()?;
            Some(format!("{}{}", commit.get(..8)?, commit.get(40..)?))
        });
        let folds = records.values().flat_map(|record| &record.folds);
        // RFC 3339 ends with the year 9999.
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(unix_time.min(253_402_300_799));
        let cells = [
            folder.display().to_string(),
            humantime::format_rfc3339(time).to_string(),
            distinct(commits),
            distinct(&mut folds.map(|fold| fold.device.clone())),
            distinct(&mut records.values().map(|it| it.experiment.seed().to_string())),
            distinct(&mut records.keys().map(|(dataset, _)| dataset.clone())),
            distinct(&mut records.keys().map(|(_, model)| model.clone())),
        ];
        Ok(Some(Self { unix_time, cells }))
    }

    /// The newest first.
    pub fn table(mut runs: Vec<Self>) -> Table {
        runs.sort_by_key(|run| std::cmp::Reverse(run.unix_time));
        let columns = [
            "Folder",
            "Last run",
            "Commit",
            "Device",
            "Seed",
            "Data sets",
            "Models",
        ];
        let mut table = Table::new("Recorded runs.", columns);
        for run in runs {
            table.row(run.cells.map(Cell::Text));
        }
        table
    }
}
