//! What a run and its jobs tell each other through their folder, and the work of one job.
//!
//! A key may depend on a GPU that only the job sees. So each finished step leaves a receipt with
//! its key, and whoever needs its output follows that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::harness::lease::Lease;
use crate::harness::{Event, Graph, Outcome, StepId, Store, executor, files};

const SUBMISSION: &str = "submission.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Submission<T> {
    pub cache: PathBuf,
    /// The steps that are left to jobs, inputs first.
    pub steps: Vec<StepId>,
    /// What the graph is planned from.
    pub frozen: T,
}

#[derive(Serialize, Deserialize)]
enum Receipt {
    Ran(String),
    Cached(String),
    Unavailable(String),
}

impl Lease<'_> {
    pub(super) fn write_submission(&self, submission: &Submission<impl Serialize>) -> Result<()> {
        files::write_json(&self.folder.join(SUBMISSION), submission)
    }

    fn receipt_path(&self, step: StepId) -> PathBuf {
        self.folder.join(format!("receipts/{}.json", step.0))
    }

    pub(super) fn write_receipt(&self, step: StepId, outcome: &Outcome) -> Result<()> {
        if let Ok(output) = outcome.output() {
            self.pin(output.key())?;
        }
        let receipt = match outcome {
            Outcome::Ran(output) => Receipt::Ran(output.key().into()),
            Outcome::Cached(output) => Receipt::Cached(output.key().into()),
            Outcome::Unavailable(reason) => Receipt::Unavailable(reason.clone()),
        };
        files::write_json(&self.receipt_path(step), &receipt)
    }

    /// None until both the receipt and an intact output can be seen from here.
    pub(super) fn read_receipt(&self, step: StepId) -> Option<Outcome> {
        Some(match files::read_json(&self.receipt_path(step)).ok()? {
            Receipt::Ran(key) => Outcome::Ran(self.store.find(&key)?),
            Receipt::Cached(key) => Outcome::Cached(self.store.find(&key)?),
            Receipt::Unavailable(reason) => Outcome::Unavailable(reason),
        })
    }

    /// Leaves a receipt for each of `steps` that this machine finds cached.
    pub(super) fn survey(&self, graph: &Graph, steps: &[StepId]) -> Result<()> {
        let earlier = graph
            .needed(steps)
            .into_iter()
            .filter_map(|step| Some((step, self.read_receipt(step)?.output().ok()?.clone())));
        let mut cached = BTreeMap::from_iter(earlier);
        executor::find_cached(graph, self.store, steps, &mut cached)?;
        let found = steps
            .iter()
            .filter_map(|step| Some((*step, cached.remove(step)?)));
        found
            .into_iter()
            .try_for_each(|(step, output)| self.write_receipt(step, &Outcome::Cached(output)))
    }
}

/// One task of an array, on a compute node.
pub struct Job<T> {
    folder: PathBuf,
    submission: Submission<T>,
}

impl<T: DeserializeOwned> Job<T> {
    pub fn open(folder: &Path) -> Result<Self> {
        let submission = files::read_json(&folder.join(SUBMISSION))?;
        Ok(Self {
            folder: folder.into(),
            submission,
        })
    }

    pub fn frozen(&self) -> &T {
        &self.submission.frozen
    }

    /// Does the step with this number. With none, finds out which steps are cached.
    pub fn work(
        &self,
        graph: &Graph,
        step: Option<usize>,
        observe: impl Fn(Event) + Sync,
    ) -> Result<()> {
        let Submission { cache, steps, .. } = &self.submission;
        let store = Store::new(cache);
        let lease = Lease::join(&store, &self.folder)?;
        let Some(number) = step else {
            return lease.survey(graph, steps);
        };
        let step = steps.iter().find(|step| step.0 == number);
        let step = *step.with_context(|| format!("step {number} was not submitted"))?;
        observe(Event::Planned(vec![step]));
        let mut finished = BTreeMap::new();
        for &input in &graph.steps[step.0].inputs {
            let name = graph.name(input);
            let outcome = lease.read_receipt(input);
            finished.insert(
                input,
                outcome.with_context(|| format!("the output of {name} is missing or damaged"))?,
            );
        }
        let outcome = executor::run(graph, &lease, step, graph.inputs(step, &finished), &observe)?;
        lease.write_receipt(step, &outcome)?;
        observe(Event::Finished { step, outcome });
        Ok(())
    }
}
