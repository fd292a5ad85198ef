//! Writes each row to the results as soon as its last fold finishes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;

use super::results::{AttemptRecord, DatasetRecord, FORMAT, PREDICTIONS, RowRecord, read_record};
use super::{FoldRecord, Plan, Report, Results, Row, Study, storage};
use crate::harness::files::Batch;
use crate::harness::{Origin, Outcome, Output, StepId, files};
use crate::report::{EVENT_FILE, event_file};

/// Tables are drawn from all rows, so a run gives them at most one part in so many of its time.
const TABLE_PARTS: u32 = 20;

pub struct DatasetFacts<Census> {
    /// Of the samples, their labels and their folds. A row with another is outdated.
    pub digest: String,
    pub census: Census,
    /// Of each source, by name.
    pub checksums: BTreeMap<String, String>,
}

/// The outputs of a [`Row`]'s steps.
pub struct Finished<'a> {
    pub row: &'a Row,
    pub dataset: &'a Output,
    pub folds: Vec<&'a Output>,
    pub inputs: Vec<&'a Output>,
}

/// Values from the first epoch on, by tag.
pub type Curves = Vec<(&'static str, Vec<f32>)>;

/// What is written for a row.
pub struct Recording {
    /// As CSV.
    pub predictions: Vec<u8>,
    /// More CSV files, each named for the folder beside `predictions` that holds it.
    pub tables: Vec<(&'static str, Vec<u8>)>,
    /// TensorBoard runs, by name.
    pub curves: Vec<(String, Curves)>,
    pub folds: Vec<FoldRecord>,
}

pub struct Recorder<'a, S> {
    experiment: &'a S,
    plan: &'a Plan,
    results: &'a Results,
    origin: Origin,
    /// By data set and model, for every row of the plan: see [`RowRecord::local_files`].
    local_files: BTreeMap<String, BTreeMap<String, String>>,
    waiting: Vec<Row>,
    /// The steps that those rows are made from.
    wanted: BTreeSet<StepId>,
    finished: BTreeMap<StepId, Outcome>,
    /// Whether a row was recorded since the tables were written, and when they may be next.
    tables_lag: bool,
    next_tables: Instant,
    has_recorded: bool,
}

impl<'a, S: Study> Recorder<'a, S> {
    /// Fails now, rather than after the work, if the results cannot be read.
    pub fn new(
        experiment: &'a S,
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
            Report::read(experiment, plan, results)?;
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
            tables_lag: false,
            next_tables: Instant::now(),
            has_recorded: false,
        })
    }

    /// Takes note of a finished step, and records each row that it completes.
    pub fn finish(&mut self, step: StepId, outcome: &Outcome) -> Result<()> {
        if self.wanted.contains(&step) {
            self.finished.insert(step, outcome.clone());
            self.record_complete_rows()?;
        }
        if Instant::now() >= self.next_tables {
            self.update_tables()?;
        }
        Ok(())
    }

    /// Whether any row was recorded, so that tables and figures must be drawn however the run ends.
    pub fn has_recorded(&self) -> bool {
        self.has_recorded
    }

    /// Brings the tables up to the recorded rows.
    fn update_tables(&mut self) -> Result<()> {
        if std::mem::take(&mut self.tables_lag) {
            let _lock = self.results.lock()?;
            let start = Instant::now();
            Report::read(self.experiment, self.plan, self.results)?.write_tables()?;
            self.next_tables = start + start.elapsed() * TABLE_PARTS;
        }
        Ok(())
    }

    fn record_complete_rows(&mut self) -> Result<()> {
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
            self.record_outcome(row)?;
            (self.tables_lag, self.has_recorded) = (true, true);
        }
        Ok(())
    }

    fn record_outcome(&self, row: &Row) -> Result<()> {
        let dataset = match self.finished[&row.dataset_step].output() {
            Ok(dataset) => dataset,
            Err(reason) => return self.record_not_run(row, reason),
        };
        let facts = S::describe_dataset(dataset)?;
        self.record_dataset(&row.dataset, &facts)?;
        let outputs = |steps: &[StepId]| {
            let outputs = steps.iter().map(|step| self.finished[step].output());
            outputs.collect::<Result<Vec<_>, _>>()
        };
        match (outputs(&row.folds), outputs(&row.inputs)) {
            (Ok(folds), Ok(inputs)) => {
                let finished = Finished {
                    row,
                    dataset,
                    folds,
                    inputs,
                };
                self.record_row(row, facts, self.experiment.record(&finished)?)
            }
            (Err(reason), _) | (_, Err(reason)) => self.record_not_run(row, reason),
        }
    }

    fn record_dataset(&self, name: &str, facts: &DatasetFacts<S::Census>) -> Result<()> {
        let record = DatasetRecord {
            format: FORMAT,
            digest: facts.digest.clone(),
            census: &facts.census,
            local_files: self.local_files[name].clone(),
            experiment: self.experiment.with_only(None),
        };
        files::write_json(&self.results.dataset_path(name), &record)
    }

    fn record_row(
        &self,
        row: &Row,
        facts: DatasetFacts<S::Census>,
        mut recording: Recording,
    ) -> Result<()> {
        let mut tables = recording.tables;
        tables.push((PREDICTIONS, recording.predictions));
        // A run that confirms a row keeps its provenance. `compare` scores by the record's settings.
        let path = self.results.provenance_path(row);
        let recorded = read_record::<RowRecord<S>>(&path)?;
        let is_confirmed = self.results.why_missing::<S>(self.plan, row)?.is_none()
            && recorded.is_some_and(|old| old.experiment.scoring() == self.experiment.scoring())
            && self.results.holds_tables::<S>(row, &tables);
        let provenance = if is_confirmed {
            storage::read(&path)?
        } else {
            for fold in &mut recording.folds {
                fold.seconds = (fold.seconds * 100.0).round() / 100.0;
            }
            files::to_json(&RowRecord {
                format: FORMAT,
                study: Some(S::NAME.into()),
                origin: self.origin.clone(),
                dataset_digest: facts.digest,
                local_files: self.local_files_of(row),
                checksums: facts.checksums,
                folds: recording.folds,
                experiment: self.experiment.with_only(Some(&row.model)),
            })?
        };
        self.results.write_row::<S>(row, &tables, provenance)?;
        for path in [
            self.results.not_run_path(row),
            self.results.attempt_path(row),
        ] {
            files::remove(&path)?;
            files::remove_empty_folders(&self.results.folder, &path);
        }
        let curves = self.results.curves_path(row);
        files::remove(&curves)?;
        for (run, tags) in &recording.curves {
            files::write(&curves.join(run).join(EVENT_FILE), event_file(tags))?;
        }
        Ok(())
    }

    /// A row that was recorded with the same settings, perhaps elsewhere, stays.
    fn record_not_run(&self, row: &Row, reason: &str) -> Result<()> {
        if self.results.why_missing::<S>(self.plan, row)?.is_none() {
            return Ok(());
        }
        let dataset = self.results.dataset::<S>(self.plan, &row.dataset)?;
        let attempt = AttemptRecord {
            format: FORMAT,
            dataset_digest: dataset.map(|dataset| dataset.digest),
            local_files: self.local_files_of(row),
            experiment: self.experiment.with_only(Some(&row.model)),
        };
        let mut batch = Batch::default();
        batch.write(&self.results.attempt_path(row), files::to_json(&attempt)?)?;
        batch.write(&self.results.not_run_path(row), format!("{reason}\n"))?;
        batch.commit()
    }

    fn local_files_of(&self, row: &Row) -> Option<String> {
        self.local_files[&row.dataset].get(&row.model).cloned()
    }
}
