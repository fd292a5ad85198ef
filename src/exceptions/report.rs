//! Measures the recorded predictions, and writes the summary, tables and figures.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};

use super::dataset::Census;
use super::differences::{self, FoldScores, Group};
use super::predictions::Score;
use super::results::{RowRecord, read_record};
use super::{Plan, Results, Row, Spec, diagnostics, figures, predictions, tables};
use crate::eval::Metric;
use crate::harness::files;
use crate::report::Table;

pub struct Report<'a> {
    spec: &'a Spec,
    results: &'a Results,
    pub(super) datasets: Vec<DatasetReport<'a>>,
}

pub(super) struct DatasetReport<'a> {
    pub name: &'a str,
    pub title: &'a str,
    pub census: Option<Census>,
    /// In the spec's order.
    pub models: Vec<ModelReport<'a>>,
}

pub(super) struct ModelReport<'a> {
    pub name: &'a str,
    pub caption: String,
    /// Or why the model was not run.
    pub measured: Result<Measured, String>,
}

pub(super) struct Measured {
    pub file: predictions::File,
    pub folds: usize,
    /// In the order of [`Metric::ALL`].
    pub scores: Vec<Score>,
    pub by_fold: FoldScores,
}

impl<'a> Report<'a> {
    pub fn read(spec: &'a Spec, plan: &Plan, results: &'a Results) -> Result<Self> {
        let mut datasets = Vec::new();
        for (name, dataset) in spec.datasets.iter() {
            let census = results.dataset(plan, name)?.map(|record| record.census);
            let counts = census.clone().unwrap_or_default();
            let rows = plan.rows.iter().filter(|row| row.dataset == name);
            let models = spec.models.iter().zip(rows).map(|((name, model), row)| {
                let measured = match results.why_missing(plan, row)? {
                    Some(reason) => Err(reason),
                    None => Ok(Measured::read(
                        results,
                        row,
                        &counts,
                        spec.metrics.threshold,
                    )?),
                };
                Ok(ModelReport {
                    name,
                    caption: model.caption(name),
                    measured,
                })
            });
            let (title, models) = (
                dataset.title.as_deref().unwrap_or(name),
                models.collect::<Result<_>>()?,
            );
            datasets.push(DatasetReport {
                name,
                title,
                census,
                models,
            });
        }
        Ok(Self {
            spec,
            results,
            datasets,
        })
    }

    pub fn write_tables(&self) -> Result<()> {
        let folder = &self.results.folder;
        files::write(&folder.join("summary.csv"), self.summary()?)?;
        let compared = self.compared();
        for (name, csv) in [
            (
                "differences.csv",
                differences::to_csv(&compared, &["model"])?,
            ),
            (
                "calibration.csv",
                diagnostics::calibration_csv(&self.datasets)?,
            ),
            (
                "errors-by-label.csv",
                diagnostics::errors_csv(&self.datasets)?,
            ),
        ] {
            files::write(&folder.join(name), csv)?;
        }
        self.tables(&compared)
            .iter()
            .try_for_each(|(name, table)| write_table(folder, name, table))
    }

    pub fn write_figures(&self) -> Result<()> {
        self.datasets.iter().try_for_each(|dataset| {
            figures::write(dataset, &self.results.figures)?;
            diagnostics::write_figures(dataset, &self.results.figures)
        })
    }

    /// Tables 1 and 2.
    pub fn markdown(&self) -> String {
        let [(_, corpus), (_, micro), ..] = self.tables(&self.compared());
        format!("{}\n{}", corpus.to_markdown(), micro.to_markdown())
    }

    fn compared(&self) -> Vec<Group<'a>> {
        self.datasets.iter().map(Group::of_models).collect()
    }

    fn tables(&self, compared: &[Group]) -> [(&str, Table); 4] {
        let (micro, macros) = (
            0..Metric::ALL.len() / 2,
            Metric::ALL.len() / 2..Metric::ALL.len(),
        );
        [
            ("table1", tables::corpus(&self.datasets)),
            (
                "table2",
                tables::scores(self.spec, &self.datasets, compared, "Micro", micro),
            ),
            (
                "table2-macro",
                tables::scores(self.spec, &self.datasets, compared, "Macro", macros),
            ),
            (
                "table-differences",
                differences::table(compared, Metric::Auprc, "all pairs of models on a data set"),
            ),
        ]
    }

    fn summary(&self) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(["dataset", "model", "metric", "mean", "std", "folds"])?;
        self.summary_rows()
            .iter()
            .try_for_each(|row| writer.write_record(row))?;
        Ok(writer.into_inner()?)
    }

    pub(super) fn summary_rows(&self) -> Vec<[String; 6]> {
        let mut rows = Vec::new();
        for dataset in &self.datasets {
            for model in &dataset.models {
                let Ok(measured) = &model.measured else {
                    continue;
                };
                rows.extend(
                    Metric::ALL
                        .iter()
                        .zip(&measured.scores)
                        .map(|(metric, score)| {
                            [
                                dataset.name.into(),
                                model.name.into(),
                                metric.name().into(),
                                format!("{:.6}", score.mean),
                                format!("{:.6}", score.deviation),
                                measured.folds.to_string(),
                            ]
                        }),
                );
            }
        }
        rows
    }
}

pub(super) fn write_table(folder: &Path, name: &str, table: &Table) -> Result<()> {
    let forms = [
        ("csv", table.to_csv()),
        ("md", table.to_markdown()),
        ("tex", table.to_latex()),
    ];
    forms.iter().try_for_each(|(extension, text)| {
        files::write(&folder.join(name).with_extension(extension), text)
    })
}

impl Measured {
    fn read(results: &Results, row: &Row, census: &Census, threshold: f64) -> Result<Self> {
        let path = results.predictions_path(row);
        let (file, samples) = (predictions::read(&path)?, census.samples);
        ensure!(
            file.rows.len() == samples,
            "{} has {} samples, but its data set has {samples}; restore it, or delete it and run again",
            path.display(),
            file.rows.len()
        );
        let record: Option<RowRecord> = read_record(results.provenance_path(row))?;
        let folds = record.iter().flat_map(|record| &record.folds);
        let thinned =
            folds.map(|fold| Some(fold.details.get("training_samples")?.as_u64()? as usize));
        let trained = thinned
            .sum::<Option<usize>>()
            .unwrap_or_else(|| trained(&file) + census.untested * file.folds);
        Ok(Self {
            by_fold: FoldScores::new(&file, threshold, trained),
            folds: file.folds,
            scores: file.scores(threshold),
            file,
        })
    }
}

/// The training samples of all splits together. A cluster trains a split unless it has a sample in
/// the test fold or in the next, which validates.
fn trained(file: &predictions::File) -> usize {
    let mut clusters: BTreeMap<&str, (usize, BTreeSet<usize>)> = BTreeMap::new();
    for row in &file.rows {
        let (size, barred) = clusters.entry(&row.group).or_default();
        *size += 1;
        barred.extend([row.fold, (row.fold + file.folds - 1) % file.folds]);
    }
    let sizes = clusters.values();
    sizes
        .map(|(size, barred)| size * (file.folds - barred.len()))
        .sum()
}
