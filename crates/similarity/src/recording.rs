//! Writes a row's result files from its steps' outputs, and reads them back to compute its metrics.
//!
//! The files hold names and numbers, but no program text.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use harness::Context;
use harness::study::{
    Finished, FoldRecord, FoldScores, Measured, PREDICTIONS, Recording, Results, Row, storage,
};
use serde::de::DeserializeOwned;
use serde_json::json;
use text::csv_text;

use crate::authors::FalsePositives;
use crate::encoders::Log;
use crate::evaluation::{self, Evaluator, ValidationScores};
use crate::model::Manifest;
use crate::parts::Census;
use crate::vectors::{DECIMALS, Vector};

/// The file of a training step that holds its [`Log`].
pub const LOG: &str = "log.json";
/// The file of a testing step that holds its [`FalsePositives`], if the authors are known.
const FALSE_POSITIVES: &str = "false-positives.json";
/// The table of each test program's average precision.
pub const QUERIES: &str = "queries";
/// The table of each epoch's loss, threshold and validation accuracy.
const THRESHOLDS: &str = "thresholds";

/// The test pairs of a row, as they were recorded.
pub struct Predictions {
    pub truth: Vec<bool>,
    pub scores: Vec<f64>,
    pub threshold: f64,
}

/// Writes the tables of the test pairs and the test programs. A pair names its programs by their
/// rows in the second table, counted from one.
pub fn write_test(
    evaluator: &Evaluator,
    vectors: &[Vector],
    threshold: f64,
    context: &Context,
) -> Result<()> {
    context.write_json(
        FALSE_POSITIVES,
        &FalsePositives::count(&evaluator.part, vectors, threshold),
    )?;

    let mut pairs = vec![["first", "second", "similar", "score"].map(String::from)];
    let labelled = evaluator.pairs.iter().zip(&evaluator.truth);
    for ((&[first, second], &similar), score) in labelled.zip(evaluator.scores(vectors)) {
        pairs.push([
            (first + 1).to_string(),
            (second + 1).to_string(),
            u8::from(similar).to_string(),
            format!("{score:.DECIMALS$}"),
        ]);
    }
    files::write(
        &context.output(PREDICTIONS),
        storage::to_csv(pairs.into_iter())?,
    )?;

    let mut queries = vec![["program", "average_precision"].map(String::from)];
    let precisions = evaluation::average_precisions(vectors, &evaluator.part.problems);
    for (name, precision) in evaluator.part.names.iter().zip(precisions) {
        let precision = precision.map(|precision| format!("{precision:.DECIMALS$}"));
        queries.push([csv_text(name), precision.unwrap_or_default()]);
    }
    files::write(
        &context.output(QUERIES),
        storage::to_csv(queries.into_iter())?,
    )
}

/// Collects a finished row's files. The row's inputs are its model, then the training step of each
/// member, and then the steps that embed.
pub fn record(finished: &Finished) -> Result<Recording> {
    let test = finished.folds[0];
    let Manifest {
        validation,
        members,
        ..
    } = Manifest::load(finished.inputs[0].folder())?;
    let mut logs = Vec::<(String, Log)>::new();
    for (member, training) in members.into_iter().zip(&finished.inputs[1..]) {
        logs.push((member.name, training.read_json(LOG)?));
    }

    let mut details = BTreeMap::from([
        ("threshold".into(), json!(validation.threshold)),
        ("validation_accuracy".into(), json!(validation.accuracy)),
        ("validation_map_at_r".into(), json!(validation.map_at_r)),
    ]);
    if let Some(rates) = test.read_json::<Option<FalsePositives>>(FALSE_POSITIVES)? {
        details.insert(FalsePositives::KEY.into(), json!(rates));
    }
    for (name, log) in &logs {
        if let Some(version) = &log.checkpoint {
            details.insert(format!("checkpoint of {name}"), json!(version));
        }
    }

    // The networks of one model may have been trained on different kinds of GPU. TF-IDF always
    // runs on the CPU, so it is reported only if there is no network.
    let mut reported = Vec::from_iter(logs.iter().map(|(_, log)| log));
    if reported.iter().any(|log| log.kept.is_some()) {
        reported.retain(|log| log.kept.is_some());
    }
    let devices = BTreeSet::from_iter(reported.iter().map(|log| log.device.as_str()));
    let input_seconds: f64 = finished.inputs.iter().map(|input| input.seconds()).sum();
    Ok(Recording {
        predictions: fs::read(test.folder().join(PREDICTIONS))?,
        tables: vec![
            (QUERIES, fs::read(test.folder().join(QUERIES))?),
            (THRESHOLDS, thresholds_table(&logs, &validation)?),
        ],
        folds: vec![FoldRecord {
            device: Vec::from_iter(devices).join(" and "),
            precision: reported[0].precision.clone(),
            seconds: test.seconds() + input_seconds,
            details,
        }],
    })
}

/// Returns a row for each epoch of each encoder, and a last row for the whole model.
fn thresholds_table(logs: &[(String, Log)], validation: &ValidationScores) -> Result<Vec<u8>> {
    let cell = |value: Option<f64>| value.map_or(String::new(), |value| value.to_string());
    let header = [
        "encoder",
        "epoch",
        "loss",
        "threshold",
        "validation_accuracy",
        "kept",
    ];
    let mut rows = vec![header.map(String::from)];
    for (name, log) in logs {
        for (number, epoch) in (1..).zip(&log.epochs) {
            let is_kept = log.kept == Some(number);
            rows.push([
                name.clone(),
                number.to_string(),
                epoch.loss.to_string(),
                cell(epoch.threshold),
                cell(epoch.score),
                u8::from(is_kept).to_string(),
            ]);
        }
    }
    let threshold = validation.threshold.to_string();
    let accuracy = validation.accuracy.to_string();
    rows.push(["(model)", "", "", &threshold, &accuracy, "1"].map(String::from));
    storage::to_csv(rows.into_iter())
}

/// Computes a row's accuracy and MAP@R from its recorded files.
pub fn measure(
    results: &Results,
    row: &Row,
    census: &Census,
    folds: &[FoldRecord],
) -> Result<Measured<Predictions>> {
    let is_pair =
        |&(_, _, similar, score): &(usize, usize, u8, f64)| similar <= 1 && score.abs() <= 1.0;
    let pairs = read(&results.predictions_path(row), census.test.pairs, is_pair)?;
    let is_query = |(_, precision): &(String, Option<f64>)| {
        precision.is_none_or(|precision| (0.0..=1.0).contains(&precision))
    };
    let queries = read(
        &results.table_path(QUERIES, row),
        census.test.programs,
        is_query,
    )?;
    let threshold = folds
        .first()
        .and_then(|fold| fold.details.get("threshold")?.as_f64());
    let threshold =
        threshold.with_context(|| format!("the provenance of {} has no threshold", row.model))?;

    let (mut truth, mut scores, mut tested) = (Vec::new(), Vec::new(), Vec::new());
    for (first, second, similar, score) in pairs {
        truth.push(similar == 1);
        scores.push(score);
        tested.push((first, second, similar));
    }
    let (names, precisions): (Vec<_>, Vec<_>) = queries.into_iter().unzip();
    let accuracy = eval::accuracy(&truth, &scores, threshold);
    Ok(Measured {
        by_fold: FoldScores {
            identities: vec![files::digest(&(names, tested))],
            scores: vec![vec![accuracy, evaluation::map_at_r(&precisions)]],
            sizes: None,
        },
        predictions: Predictions {
            truth,
            scores,
            threshold,
        },
    })
}

/// Reads a recorded table, which must have `count` rows that are all valid.
fn read<T: DeserializeOwned>(
    path: &Path,
    count: usize,
    is_valid: fn(&T) -> bool,
) -> Result<Vec<T>> {
    let text = storage::read(path)?;
    let attempt = || {
        let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
        let rows = rows.collect::<Result<Vec<T>, _>>()?;
        ensure!(
            rows.len() == count,
            "it has {} rows, not {count}",
            rows.len()
        );
        ensure!(rows.iter().all(is_valid), "a number in it is out of range");
        Ok(rows)
    };
    attempt().with_context(|| {
        format!(
            "{} is damaged; restore it, or delete the row's provenance and run again",
            storage::locate(path).display()
        )
    })
}
