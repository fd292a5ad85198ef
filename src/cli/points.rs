//! Runs the points of a sweep, so that a bad one does not stop the others.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::runner::Runner;
use super::{note, print};
use crate::harness::study::{Study, Sweep};
use crate::harness::{Graph, Outcome, StepId};

/// The points that failed, each as its settings and the reason.
#[must_use]
pub struct Failures(Vec<String>);

impl Failures {
    /// Call it once all that the other points gave is written.
    pub fn into_result(self) -> Result<()> {
        match &self.0[..] {
            [] => Ok(()),
            [only] => bail!("the other points are done, but not {only}"),
            several => bail!(
                "{} points failed, and any others are done:\n  {}",
                several.len(),
                several.join("\n  ")
            ),
        }
    }
}

/// Runs each point's `targets`, and calls `finish` once for each step.
///
/// When a step fails, the points that need it are given up, and their steps finish as unavailable.
/// A failure that every point shares, or that is not one step's, ends the run.
pub fn run<S: Study>(
    sweep: &Sweep<S>,
    runner: &Runner<S>,
    graph: &Graph,
    targets: &[Vec<StepId>],
    mut finish: impl FnMut(StepId, &Outcome) -> Result<Vec<String>>,
) -> Result<Failures> {
    let mut finished = BTreeSet::new();
    let mut finish_once = |step, outcome: &Outcome| match finished.insert(step) {
        true => finish(step, outcome),
        false => Ok(Vec::new()),
    };
    let mut reasons: BTreeMap<usize, String> = BTreeMap::new();
    let settings = |point: usize| sweep.points[point].settings.join(" ");
    loop {
        let live = Vec::from_iter((0..targets.len()).filter(|point| !reasons.contains_key(point)));
        let wanted = Vec::from_iter(live.iter().flat_map(|&point| &targets[point]).copied());
        let Err(error) = runner.run(graph, &wanted, &mut finish_once) else {
            break;
        };
        let Some((step, reason)) = graph.failure(&error) else {
            return Err(error);
        };
        let lost = graph.dependents(step);
        let is_lost = |point: &usize| targets[*point].iter().any(|target| lost.contains(target));
        let given_up = Vec::from_iter(live.into_iter().filter(is_lost));
        if given_up.is_empty() || given_up.len() == targets.len() {
            return Err(error);
        }
        for point in given_up {
            note(&format!("going on without {}: {reason}", settings(point)));
            reasons.insert(point, reason.clone());
        }
    }
    for (&point, reason) in &reasons {
        for step in graph.needed(&targets[point]) {
            for line in finish_once(step, &Outcome::Unavailable(reason.clone()))? {
                print(&line)?;
            }
        }
    }
    let failures = reasons
        .iter()
        .map(|(&point, reason)| format!("{}: {reason}", settings(point)));
    Ok(Failures(failures.collect()))
}
