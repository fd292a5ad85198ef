//! Lists recorded runs, and compares two, from their folders alone.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::once;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use super::predictions;
use super::results::{RowRecord, read_record};
use crate::eval::Metric;
use crate::report::{Cell, Table};

/// By data set and model.
type Records = BTreeMap<(String, String), RowRecord>;

fn records(folder: &Path) -> Result<Records> {
    let mut records = Records::new();
    let files = WalkDir::new(folder.join("provenance"))
        .min_depth(2)
        .max_depth(2);
    for path in files
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path)
    {
        let name = |path: &Path| path.file_stem().unwrap_or_default().display().to_string();
        if path
            .extension()
            .is_some_and(|extension| extension == "json")
            && !name(&path).starts_with('.')
        {
            let row = (name(path.parent().unwrap_or(folder)), name(&path));
            records.extend(read_record(path)?.map(|record| (row, record)));
        }
    }
    Ok(records)
}

/// Every folder of results under `root`, the newest first.
pub fn list_runs(root: &Path) -> Result<Table> {
    let folders = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
    let folders = folders
        .map(walkdir::DirEntry::into_path)
        .filter(|folder| folder.join("provenance").is_dir());
    let mut runs: Vec<(u64, PathBuf, Records)> = Vec::new();
    for folder in folders {
        let records = records(&folder)?;
        let time = records.values().map(|record| record.origin.unix_time).max();
        runs.extend(time.map(|time| (time, folder, records)));
    }
    ensure!(
        !runs.is_empty(),
        "{} holds no results; make some with `catchwise run`, or name their folder",
        root.display()
    );
    runs.sort_by_key(|(time, ..)| std::cmp::Reverse(*time));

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
    for (time, folder, records) in runs {
        let distinct = |texts: &mut dyn Iterator<Item = String>| {
            Vec::from_iter(BTreeSet::from_iter(texts)).join(", ")
        };
        let commits = &mut records.values().filter_map(|record| {
            let commit = record.origin.commit.as_ref()?;
            Some(format!("{}{}", commit.get(..8)?, commit.get(40..)?))
        });
        let folds = records.values().flat_map(|record| &record.folds);
        // RFC 3339 ends with the year 9999.
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(time.min(253_402_300_799));
        table.row(
            [
                folder.display().to_string(),
                humantime::format_rfc3339(time).to_string(),
                distinct(commits),
                distinct(&mut folds.map(|fold| fold.device.clone())),
                distinct(
                    &mut records
                        .values()
                        .map(|record| record.experiment.spec.seed.to_string()),
                ),
                distinct(&mut records.keys().map(|(dataset, _)| dataset.clone())),
                distinct(&mut records.keys().map(|(_, model)| model.clone())),
            ]
            .map(Cell::Text),
        );
    }
    Ok(table)
}

/// The settings that differ between two folders of results, and the scores of the rows in both.
pub fn compare_runs(folders: [&Path; 2]) -> Result<[Table; 2]> {
    let runs = [records(folders[0])?, records(folders[1])?];
    for (folder, records) in folders.iter().zip(&runs) {
        ensure!(
            !records.is_empty(),
            "{} holds no recorded rows; `catchwise runs` lists the folders that do, such as a sweep's points",
            folder.display()
        );
    }
    let [a, b] = folders.map(Path::display);
    let metrics = &Metric::ALL[..Metric::ALL.len() / 2];
    let columns = ["Row", "Run"]
        .into_iter()
        .chain(metrics.iter().map(|metric| metric.title()));
    let mut scores = Table::new(
        "Micro averages: mean and standard deviation over the folds.",
        columns,
    );
    let mut changes = BTreeSet::new();
    for row @ (dataset, model) in BTreeSet::from_iter(runs.iter().flat_map(Records::keys)) {
        let name = format!("{dataset}/{model}");
        let (Some(first), Some(second)) = (runs[0].get(row), runs[1].get(row)) else {
            let only = if runs[0].contains_key(row) { "A" } else { "B" };
            scores.row([Cell::Text(name), Cell::Note(format!("only in {only}"))]);
            continue;
        };
        let [old, new] = [settings(first)?, settings(second)?];
        for key in old
            .keys()
            .chain(new.keys())
            .filter(|key| old.get(*key) != new.get(*key))
        {
            changes.insert((key.clone(), old.get(key).cloned(), new.get(key).cloned()));
        }
        let mut means = Vec::new();
        for (run, folder, record) in [("A", folders[0], first), ("B", folders[1], second)] {
            let path = folder.join("predictions").join(format!("{name}.csv"));
            let threshold = record.experiment.spec.metrics.threshold;
            let measured = predictions::read(&path)?.scores(threshold);
            let cells = measured[..metrics.len()].iter().map(|score| Cell::Mean {
                mean: score.mean,
                deviation: score.deviation,
                best: false,
            });
            scores.row(
                [name.clone(), run.into()]
                    .map(Cell::Text)
                    .into_iter()
                    .chain(cells),
            );
            means.push(measured);
        }
        let gains = (0..metrics.len())
            .map(|metric| format!("{:+.3}", means[1][metric].mean - means[0][metric].mean));
        scores.row(
            [name.clone(), "B - A".into()]
                .into_iter()
                .chain(gains)
                .map(Cell::Text),
        );
        if first.dataset_digest != second.dataset_digest {
            scores.footnote(format!(
                "The two runs of {name} had other samples or folds."
            ));
        }
    }
    let mut table = Table::new(
        format!("What differs between A, {a}, and B, {b}, in the rows that both have."),
        ["Key", "A", "B"],
    );
    for (key, old, new) in changes {
        let values = [old, new].map(|value| value.map_or(Cell::Empty, Cell::Text));
        table.row(once(Cell::Text(key)).chain(values));
    }
    Ok([table, scores])
}

/// By the key that `--set` would take, with what else a row's numbers may depend on.
fn settings(record: &RowRecord) -> Result<BTreeMap<String, String>> {
    let mut spec = serde_json::to_value(&record.experiment.spec)?;
    // A record keeps a model's keys under its kind, where a spec has them beside it.
    for model in spec["models"]
        .as_object_mut()
        .into_iter()
        .flat_map(|models| models.values_mut())
    {
        let tagged = model["kind"].take();
        for (kind, keys) in tagged.as_object().into_iter().flatten() {
            model["kind"] = kind.as_str().into();
            for (key, value) in keys.as_object().into_iter().flatten() {
                model[key] = value.clone();
            }
        }
    }
    spec["commit"] = record.origin.commit.clone().into();
    spec["device"] = record.folds.first().map(|fold| fold.device.clone()).into();
    spec["checksum"] = serde_json::to_value(&record.checksums)?;
    let (mut flat, mut unread) = (BTreeMap::new(), vec![(Vec::new(), &spec)]);
    while let Some((keys, value)) = unread.pop() {
        match value {
            Value::Null => {}
            Value::Object(table) => unread.extend(
                table
                    .iter()
                    .map(|(key, value)| ([&keys[..], &[key.as_str()]].concat(), value)),
            ),
            _ => drop(
                flat.insert(
                    keys.join("."),
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), String::from),
                ),
            ),
        }
    }
    Ok(flat)
}
