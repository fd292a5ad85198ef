//! The `[training]` table, and what every step that runs a network shares.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::hardware::Hardware;
use crate::harness::{Context, Section, Unavailable, files};
use crate::tensor::Precision;
use crate::train::{Diverged, History, Journal, Objective, Schedule, Trainer};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingSpec {
    /// The most passes over the training folds.
    pub epochs: usize,
    /// Training stops after this many epochs without a better validation AUPRC.
    pub patience: usize,
    /// Samples in a step.
    pub batch: usize,
    /// The share of the steps over which the rates rise. They then fall to zero.
    pub warmup: f64,
    /// The largest norm of all gradients together.
    pub clip: f64,
    /// A longer text loses its end.
    pub max_tokens: usize,
    /// How the factors of matrix products are rounded.
    pub precision: Precision,
}

impl Default for TrainingSpec {
    fn default() -> Self {
        Self {
            epochs: 16,
            patience: 5,
            batch: 64,
            warmup: 0.1,
            clip: 1.0,
            max_tokens: 256,
            precision: Precision::F32,
        }
    }
}

impl TrainingSpec {
    pub fn check(&self, table: &Section) -> Result<()> {
        check_count(table, "epochs", self.epochs, 1..=10_000)?;
        check_count(table, "patience", self.patience, 1..=10_000)?;
        check_count(table, "batch", self.batch, 1..=4096)?;
        check_count(table, "max_tokens", self.max_tokens, 3..=4096)?;
        check_fraction(table, "warmup", self.warmup)?;
        check_positive(table, "clip", self.clip)
    }

    pub(super) fn schedule(&self) -> Schedule {
        Schedule {
            epochs: self.epochs,
            batch: self.batch,
            warmup: self.warmup,
            patience: self.patience,
        }
    }
}

pub(super) fn check_count(
    table: &Section,
    key: &str,
    value: usize,
    range: std::ops::RangeInclusive<usize>,
) -> Result<()> {
    let rule = format!("must be from {} to {}", range.start(), range.end());
    table.require(key, range.contains(&value), rule)
}

pub(super) fn check_fraction(table: &Section, key: &str, value: f64) -> Result<()> {
    table.require(key, (0.0..=0.99).contains(&value), "must be from 0 to 0.99")
}

pub(super) fn check_positive(table: &Section, key: &str, value: f64) -> Result<()> {
    let positive = value > 0.0 && value.is_finite();
    table.require(key, positive, "must be a number above 0")
}

/// What a network's numbers depend on, beside its settings and the file of its step.
pub(super) fn code(own_file: &str, hardware: Hardware) -> Vec<String> {
    let shared = [
        own_file,
        include_str!("training.rs"),
        env!("SOURCE_train"),
        env!("SOURCE_models"),
        env!("SOURCE_ops"),
        env!("SOURCE_tensor"),
        env!("SOURCE_text"),
    ];
    let parts = shared.into_iter().map(String::from);
    parts.chain([hardware.to_string()]).collect()
}

/// Divergence is a finding about one model, and no reason to stop the others or a sweep.
pub(super) fn fit<O: Objective>(
    trainer: &Trainer<O>,
    schedule: Schedule,
    seed: u64,
    context: &Context,
) -> Result<History> {
    let history = trainer.fit(schedule, seed, &StepJournal::new(context));
    history.map_err(|error| match error.is::<Diverged>() {
        true => Unavailable(error.to_string()).into(),
        false => error,
    })
}

/// A guess at the time to train `weights` weights on `tokens` tokens, on one core.
pub(super) fn seconds(weights: usize, tokens: usize) -> f64 {
    const OPERATIONS_PER_SECOND: f64 = 1e11;
    6.0 * weights as f64 * tokens as f64 / OPERATIONS_PER_SECOND
}

/// Keeps the state of training in the step's scratch folder, where a rerun finds it.
struct StepJournal<'a> {
    context: &'a Context<'a>,
    /// When a state is next worth keeping.
    due: Cell<Instant>,
}

impl<'a> StepJournal<'a> {
    const FILE: &'static str = "training.state";
    /// Short epochs are quicker to repeat than to write down. So a write is followed by this many
    /// times its own length of training, up to the longest pause.
    const TRAINING_PER_WRITE: u32 = 200;
    const LONGEST_PAUSE: Duration = Duration::from_secs(10);

    fn new(context: &'a Context) -> Self {
        Self {
            context,
            due: Cell::new(Instant::now()),
        }
    }
}

impl Journal for StepJournal<'_> {
    fn progress(&self, steps_taken: usize, steps: usize) {
        self.context.progress(steps_taken, steps);
    }

    fn wants_state(&self) -> bool {
        Instant::now() >= self.due.get()
    }

    fn keep(&self, state: &[u8]) -> Result<()> {
        let start = Instant::now();
        files::write(&self.context.scratch().join(Self::FILE), state)?;
        let pause = (start.elapsed() * Self::TRAINING_PER_WRITE).min(Self::LONGEST_PAUSE);
        self.due.set(Instant::now() + pause);
        Ok(())
    }

    fn kept(&self) -> Option<Vec<u8>> {
        let state = std::fs::read(self.context.scratch().join(Self::FILE)).ok();
        state.inspect(|_| {
            self.context
                .note("resuming from the last epoch that was kept")
        })
    }
}
