//! Scores models on one validation fold, with no test fold and no record.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};

use super::dataset::Dataset;
use super::{Fitted, Row, Spec, Split};
use crate::eval::measure;
use crate::harness::{Outcome, StepId};

pub struct Tuning {
    rows: Vec<Row>,
    withheld: usize,
    threshold: f64,
    datasets: BTreeMap<StepId, Outcome>,
}

impl Tuning {
    pub fn new(spec: &Spec, rows: Vec<Row>, validation_fold: usize) -> Result<Self> {
        let count = spec.folds.count;
        ensure!(
            validation_fold < count,
            "there is no fold {validation_fold}; choose from 0 to {}",
            count - 1
        );
        Ok(Self {
            rows,
            withheld: (validation_fold + count - 1) % count,
            threshold: spec.metrics.threshold,
            datasets: BTreeMap::new(),
        })
    }

    pub fn targets(&self) -> Vec<StepId> {
        self.rows
            .iter()
            .map(|row| row.tunings[self.withheld])
            .collect()
    }

    /// Takes note of a finished step, and gives a line for each row that it completes.
    pub fn finish(&mut self, step: StepId, outcome: &Outcome) -> Result<Vec<String>> {
        if self.rows.iter().any(|row| row.dataset_step == step) {
            self.datasets.insert(step, outcome.clone());
        }
        let rows = self
            .rows
            .iter()
            .filter(|row| row.tunings[self.withheld] == step);
        rows.map(|row| {
            Ok(format!(
                "{}/{}: {}",
                row.dataset,
                row.model,
                self.describe(row, outcome)?
            ))
        })
        .collect()
    }

    fn describe(&self, row: &Row, outcome: &Outcome) -> Result<String> {
        let output = match outcome.output() {
            Ok(output) => output,
            Err(reason) => return Ok(format!("not run: {reason}")),
        };
        let dataset = self.datasets[&row.dataset_step].output();
        let dataset = Dataset::read(dataset.map_err(|reason| anyhow!("{reason}"))?)?;
        let (split, fitted) = (
            Split::new(&dataset, self.withheld, 0),
            Fitted::read(output)?,
        );
        let scores = measure(
            &split.validation_predictions(&fitted.validation),
            self.threshold,
        );
        let mut parts = vec![format!("validation_samples={}", split.validation.len())];
        parts.extend(
            scores
                .iter()
                .map(|(metric, score)| format!("{}={score:.3}", metric.name())),
        );
        parts.push(format!("seconds={:.1}", output.seconds()));
        parts.extend(
            fitted
                .details
                .iter()
                .map(|(name, value)| format!("{name}={value}")),
        );
        Ok(parts.join(" "))
    }
}
