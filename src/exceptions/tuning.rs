//! Scores models on one validation fold, with no test fold and no record.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};

use super::dataset::Dataset;
use super::{Fitted, Row, Spec, Split, Sweep};
use crate::eval::{Metric, measure};
use crate::harness::{Outcome, StepId};
use crate::report::{Cell, Table};

pub struct Tuning {
    rows: Vec<Row>,
    withheld: usize,
    threshold: f64,
    datasets: BTreeMap<StepId, Outcome>,
    /// In the order of [`Metric::ALL`], for each step that gave any.
    scores: BTreeMap<StepId, Vec<f64>>,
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
            scores: BTreeMap::new(),
        })
    }

    pub fn targets(&self) -> Vec<StepId> {
        self.rows
            .iter()
            .map(|row| row.tunings[self.withheld])
            .collect()
    }

    /// A sweep's validation scores, as means over its seeds. `tunings` has one for each point.
    pub fn table(sweep: &Sweep, tunings: &[Self]) -> Table {
        let mut settings: Vec<(Vec<String>, Vec<f64>)> = Vec::new();
        for (point, tuning) in sweep.points.iter().zip(tunings) {
            for row in &tuning.rows {
                let names = [&[row.dataset.clone(), row.model.clone()], &point.values[..]].concat();
                let scores = tuning.scores.get(&row.tunings[tuning.withheld]);
                let score = scores.map_or(f64::NAN, |scores| scores[sweep.metric]);
                match settings.iter_mut().find(|(known, _)| *known == names) {
                    Some((_, seeds)) => seeds.push(score),
                    None => settings.push((names, vec![score])),
                }
            }
        }
        settings.sort_by(|a, b| a.0[..2].cmp(&b.0[..2]));
        let keys = sweep.keys.iter().map(String::as_str);
        let columns = ["Data set", "Model"].into_iter().chain(keys);
        let mut table = Table::new(
            "Validation scores, as means over the seeds.",
            columns.chain([Metric::ALL[sweep.metric].title()]),
        );
        for (names, seeds) in settings {
            let mean = seeds.iter().sum::<f64>() / seeds.len() as f64;
            let mean = match mean.is_nan() {
                true => "not run".into(),
                false => format!("{mean:.3}"),
            };
            table.row(names.into_iter().chain([mean]).map(Cell::Text));
        }
        table
    }

    /// Takes note of a finished step, and gives a line for each row that it completes.
    pub fn finish(&mut self, step: StepId, outcome: &Outcome) -> Result<Vec<String>> {
        if self.rows.iter().any(|row| row.dataset_step == step) {
            self.datasets.insert(step, outcome.clone());
        }
        let rows = self.rows.iter();
        let rows = Vec::from_iter(
            rows.filter(|row| row.tunings[self.withheld] == step)
                .cloned(),
        );
        rows.iter()
            .map(|row| {
                Ok(format!(
                    "{}/{}: {}",
                    row.dataset,
                    row.model,
                    self.describe(row, outcome)?
                ))
            })
            .collect()
    }

    fn describe(&mut self, row: &Row, outcome: &Outcome) -> Result<String> {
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
        let values = scores.iter().map(|(_, score)| *score).collect();
        self.scores.insert(row.tunings[self.withheld], values);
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
