//! Writes each row to the results as soon as its last fold finishes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Result, anyhow};

use super::dataset::Dataset;
use super::results::{DatasetRecord, FORMAT, FoldRecord, RowRecord};
use super::{Experiment, Fitted, Plan, Report, Results, Row, curves, predictions};
use crate::harness::{Origin, Outcome, Output, StepId, files};

pub struct Recorder<'a> {
    experiment: &'a Experiment,
    plan: &'a Plan,
    results: &'a Results,
    origin: Origin,
    /// By data set and model, for every row of the plan: see [`RowRecord::local_files`].
    local_files: BTreeMap<String, BTreeMap<String, String>>,
    waiting: Vec<Row>,
    /// The steps that those rows are made from.
    wanted: BTreeSet<StepId>,
    finished: BTreeMap<StepId, Outcome>,
}

impl<'a> Recorder<'a> {
    /// Fails now, rather than after the work, if the results cannot be read.
    pub fn new(
        experiment: &'a Experiment,
        plan: &'a Plan,
        results: &'a Results,
        rows: Vec<Row>,
        origin: Origin,
        watched: impl Fn(&Row) -> Option<String>,
    ) -> Result<Self> {
        let mut local_files = BTreeMap::<_, BTreeMap<_, _>>::new();
        for row in &plan.rows {
            let of_dataset = local_files.entry(row.dataset.clone()).or_default();
            of_dataset.extend(watched(row).map(|digest| (row.model.clone(), digest)));
        }
        if results.folder.exists() {
            let _lock = results.lock()?;
            Report::read(&experiment.spec, plan, results)?;
        }
        let wanted = rows.iter().flat_map(|row| {
            row.folds
                .iter()
                .chain(&row.inputs)
                .chain([&row.dataset_step])
        });
        Ok(Self {
            experiment,
            plan,
            results,
            origin,
            local_files,
            wanted: wanted.copied().collect(),
            waiting: rows,
            finished: BTreeMap::new(),
        })
    }

    /// Takes note of a finished step, and records each row that it completes.
    pub fn finish(&mut self, step: StepId, outcome: &Outcome) -> Result<()> {
        if !self.wanted.contains(&step) {
            return Ok(());
        }
        self.finished.insert(step, outcome.clone());
        let complete = |row: &mut Row| {
            let mut steps = row
                .folds
                .iter()
                .chain(&row.inputs)
                .chain([&row.dataset_step]);
            steps.all(|step| self.finished.contains_key(step))
        };
        let rows: Vec<_> = self.waiting.extract_if(.., complete).collect();
        for row in &rows {
            let _lock = self.results.lock()?;
            let dataset = self.finished[&row.dataset_step].output();
            let dataset = Dataset::read(dataset.map_err(|reason| anyhow!("{reason}"))?)?;
            self.record_dataset(&row.dataset, &dataset)?;
            let folds = row.folds.iter().map(|fold| self.finished[fold].output());
            match folds.collect::<Result<Vec<_>, _>>() {
                Ok(folds) => self.record_row(row, &dataset, &folds)?,
                Err(reason) => self.record_not_run(row, reason)?,
            }
            Report::read(&self.experiment.spec, self.plan, self.results)?.write_tables()?;
        }
        Ok(())
    }

    fn with_only(&self, model: Option<&str>) -> Experiment {
        let mut experiment = self.experiment.clone();
        experiment
            .spec
            .models
            .0
            .retain(|(name, _)| Some(name.as_str()) == model);
        experiment.spec.published.0.clear();
        experiment
    }

    fn record_dataset(&self, name: &str, dataset: &Dataset) -> Result<()> {
        let record = DatasetRecord {
            format: FORMAT,
            digest: dataset.digest(),
            census: dataset.census.clone(),
            local_files: self.local_files[name].clone(),
            experiment: self.with_only(None),
        };
        files::write_json(&self.results.dataset_path(name), &record)
    }

    fn record_row(&self, row: &Row, dataset: &Dataset, outputs: &[&Output]) -> Result<()> {
        let folds = outputs
            .iter()
            .map(|output| Fitted::read(output))
            .collect::<Result<Vec<_>>>()?;
        let csv = predictions::render(dataset, &folds)?;
        let inputs = row
            .inputs
            .iter()
            .flat_map(|input| self.finished[input].output());
        curves::write(
            &self.results.curves_path(row),
            &folds,
            &Vec::from_iter(inputs),
        )?;
        let (path, provenance) = (
            self.results.predictions_path(row),
            self.results.provenance_path(row),
        );
        files::remove(&self.results.not_run_path(row))?;
        // A run that confirms a row leaves it as it is.
        if self.results.why_missing(self.plan, row)?.is_none() && fs::read(&path)? == csv {
            return Ok(());
        }
        let folds = folds
            .into_iter()
            .zip(outputs)
            .map(|(fold, output)| FoldRecord {
                device: fold.device,
                precision: fold.precision,
                seconds: (output.seconds() * 100.0).round() / 100.0,
                details: fold.details,
            });
        let record = RowRecord {
            format: FORMAT,
            origin: self.origin.clone(),
            dataset_digest: dataset.digest(),
            local_files: self.local_files[&row.dataset].get(&row.model).cloned(),
            checksums: dataset.census.projects.clone(),
            folds: folds.collect(),
            experiment: self.with_only(Some(&row.model)),
        };
        // In this order, a kill never leaves new predictions under old provenance.
        files::remove(&provenance)?;
        files::write(&path, csv)?;
        files::write_json(&provenance, &record)
    }

    /// A row that was recorded with the same settings, perhaps elsewhere, stays.
    fn record_not_run(&self, row: &Row, reason: &str) -> Result<()> {
        match self.results.why_missing(self.plan, row)? {
            Some(_) => files::write(&self.results.not_run_path(row), format!("{reason}\n")),
            None => Ok(()),
        }
    }
}
