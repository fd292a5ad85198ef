//! `catchwise job`, which Slurm runs on a compute node.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::note;
use super::progress::Progress;
use super::runner::choose_hardware;
use crate::exceptions::{Experiment, Plan, Sweep};
use crate::hardware::Request;
use crate::harness::{Graph, Job};

#[derive(clap::Args)]
pub struct Args {
    /// The folder of the run that submitted it
    folder: PathBuf,
    /// The step of each task of the array
    steps: Vec<usize>,
    #[arg(long, env = "SLURM_ARRAY_TASK_ID")]
    task: usize,
}

/// All that a job plans from, so that it reads no spec.
#[derive(Serialize, Deserialize)]
pub struct Frozen {
    device: String,
    /// Each with its folder, which an experiment does not store.
    experiments: Vec<(PathBuf, Experiment)>,
}

impl Frozen {
    pub fn new(sweep: &Sweep, device: Request) -> Self {
        let experiments = sweep.points.iter().map(|point| &point.experiment);
        Self {
            device: format!("{device:?}"),
            experiments: experiments
                .map(|it| (it.folder.clone(), it.clone()))
                .collect(),
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let job = Job::<Frozen>::open(&args.folder)?;
    let mut experiments = Vec::new();
    for (folder, mut experiment) in job.frozen().experiments.clone() {
        experiment.folder = folder;
        experiments.push(experiment);
    }
    let device = Request::from_str(&job.frozen().device, true).map_err(|error| anyhow!(error))?;
    let choice = choose_hardware(device, &experiments)?;
    note(&choice.to_string());
    let mut graph = Graph::default();
    for experiment in &experiments {
        Plan::add(&mut graph, experiment, choice.hardware);
    }
    let step = (!args.steps.is_empty())
        .then(|| args.steps.get(args.task).context("this task has no step"));
    let progress = Mutex::new(Progress::new(&graph, 1));
    job.work(&graph, step.transpose()?.copied(), |event| {
        if let Ok(mut progress) = progress.lock() {
            progress.show(&event);
        }
    })
}
