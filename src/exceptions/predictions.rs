//! The predictions file: `sample,project,group,fold,labels`, then a probability a label.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use csv::StringRecord;

use super::Fitted;
use super::dataset::Dataset;
use crate::eval::Predictions;
use crate::harness::files;

const COLUMNS: [&str; 5] = ["sample", "project", "group", "fold", "labels"];

/// Gives each sample the scores of the fold that tested it.
pub fn render(dataset: &Dataset, folds: &[Fitted]) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(
        COLUMNS
            .into_iter()
            .chain(dataset.labels.iter().map(String::as_str)),
    )?;
    let mut scores: Vec<_> = folds
        .iter()
        .map(|fold| fold.test.chunks(dataset.labels.len()))
        .collect();
    for sample in &dataset.samples {
        let labels: Vec<_> = sample
            .labels
            .iter()
            .map(|&label| &*dataset.labels[label])
            .collect();
        let scores = scores[sample.fold]
            .next()
            .context("a fold has too few scores")?;
        writer.serialize((
            &sample.id,
            &sample.project,
            sample.group,
            sample.fold,
            labels.join("|"),
            scores,
        ))?;
    }
    Ok(writer.into_inner()?)
}

pub struct File {
    pub labels: Vec<String>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub sample: String,
    pub fold: usize,
    truth: Vec<bool>,
    scores: Vec<f64>,
}

impl File {
    pub fn pooled(&self) -> Predictions {
        self.gather(&self.rows)
    }

    pub fn by_fold(&self) -> Vec<Predictions> {
        let mut folds = BTreeMap::<_, Vec<_>>::new();
        for row in &self.rows {
            folds.entry(row.fold).or_default().push(row);
        }
        folds.into_values().map(|rows| self.gather(rows)).collect()
    }

    fn gather<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Predictions {
        let mut predictions = Predictions {
            labels: self.labels.len(),
            ..Predictions::default()
        };
        for row in rows {
            predictions.truth.extend(&row.truth);
            predictions.scores.extend(&row.scores);
        }
        predictions
    }
}

pub fn read(path: &Path) -> Result<File> {
    let text = files::read_text(path)?;
    let mut reader = csv::ReaderBuilder::new()
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let header = reader.headers()?;
    let fixed = header
        .iter()
        .zip(COLUMNS)
        .all(|(found, name)| found.eq_ignore_ascii_case(name));
    ensure!(
        fixed && header.len() > COLUMNS.len(),
        "{}: the first line must be `{}` and then the labels, separated by commas",
        path.display(),
        COLUMNS.join(",")
    );
    let labels: Vec<_> = header
        .iter()
        .skip(COLUMNS.len())
        .map(String::from)
        .collect();
    let (mut rows, mut samples) = (Vec::new(), BTreeSet::new());
    for record in reader.records() {
        let record = record?;
        let line = record.position().map_or(0, csv::Position::line);
        let place = || format!("{}:{line}", path.display());
        if record.iter().any(|cell| !cell.is_empty()) {
            let row = parse_row(&record, &labels).with_context(place)?;
            ensure!(
                samples.insert(row.sample.clone()),
                "{}: {} is listed twice; remove one",
                place(),
                row.sample
            );
            rows.push(row);
        }
    }
    Ok(File { labels, rows })
}

fn parse_row(record: &StringRecord, labels: &[String]) -> Result<Row> {
    let width = COLUMNS.len() + labels.len();
    ensure!(
        record.len() == width,
        "it has {} cells, but the header has {width}",
        record.len()
    );
    let mut truth = vec![false; labels.len()];
    for label in record[4].split_terminator('|') {
        let column = labels.iter().position(|known| known == label.trim());
        truth[column.with_context(|| format!("the label `{label}` has no column"))?] = true;
    }
    let scores = record.iter().skip(COLUMNS.len()).map(|cell| {
        let score = cell
            .parse()
            .ok()
            .filter(|score| (0.0..=1.0).contains(score));
        score.with_context(|| format!("`{cell}` is no probability; write one like 0.25"))
    });
    Ok(Row {
        sample: record[0].into(),
        fold: record[3]
            .parse()
            .with_context(|| format!("the fold `{}` is no whole number", &record[3]))?,
        truth,
        scores: scores.collect::<Result<_>>()?,
    })
}
