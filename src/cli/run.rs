//! `catchwise run`.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::HumanDuration;

use super::fetch::Cache;
use super::progress::Progress;
use super::{experiment, note, print};
use crate::exceptions::{Plan, Recorder, Row, Selection, Tuning};
use crate::hardware::{self, Request};
use crate::harness::{self, Event, Graph, Outcome, StepId, Store};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    experiment: experiment::Args,
    /// List the steps, and which are cached, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Run only these models. Other recorded rows stay
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    models: Vec<String>,
    /// Run only these data sets
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    datasets: Vec<String>,
    /// Run only these test folds, from 0, into the cache. Nothing is recorded
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', group = "mode")]
    folds: Vec<usize>,
    /// Tune: train one split and print its scores on this validation fold. Nothing is tested or recorded
    #[arg(long, value_name = "NUMBER", group = "mode")]
    validate_fold: Option<usize>,
    /// Run only this step and those it needs, and print the folder of its output
    #[arg(long, value_name = "NAME", group = "mode", conflicts_with_all = ["models", "datasets"])]
    step: Option<String>,
    /// Where networks are trained
    #[arg(long, value_enum, default_value_t)]
    device: Request,
    /// Steps to run side by side [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    cache: Cache,
}

pub fn run(args: &Args) -> Result<()> {
    let (experiment, results) = args.experiment.load()?;
    let choice = hardware::choose(args.device)?;
    // A precision that this machine lacks is refused now, not after the downloads.
    let device = choice.hardware.device(experiment.spec.training.precision);
    device.context("training.precision")?;
    let plan = Plan::on(&experiment, choice.hardware);
    let selection = Selection {
        datasets: args.datasets.clone(),
        models: args.models.clone(),
    };
    let rows = selection.rows(&experiment.spec, &plan)?;
    let runner = Runner::new(args, &plan.graph)?;
    note(&choice.to_string());
    if !args.dry_run {
        crate::exceptions::fetch(&experiment, &args.cache.folder()?, &note)?;
    }

    if let Some(name) = &args.step {
        let target = plan.graph.find(name)?;
        return runner.run(&[target], |step, outcome| {
            let line = match outcome.output() {
                Ok(output) => output.folder().display().to_string(),
                Err(reason) => format!("not run: {reason}"),
            };
            Ok(Vec::from_iter((step == target).then_some(line)))
        });
    }
    if let Some(fold) = args.validate_fold {
        let mut tuning = Tuning::new(&experiment.spec, rows, fold)?;
        return runner.run(&tuning.targets(), |step, outcome| {
            tuning.finish(step, outcome)
        });
    }
    if !args.folds.is_empty() {
        return runner.run(&some_folds(&rows, &args.folds)?, |_, _| Ok(Vec::new()));
    }

    let targets: Vec<_> = rows.iter().flat_map(|row| row.folds.clone()).collect();
    let mut recorder = Recorder::new(&experiment, &plan, &results, rows)?;
    runner.run(&targets, |step, outcome| {
        recorder.finish(step, outcome)?;
        Ok(Vec::new())
    })?;
    if args.dry_run {
        return Ok(());
    }
    experiment::publish(&experiment, &plan, &results)
}

fn some_folds(rows: &[Row], folds: &[usize]) -> Result<Vec<StepId>> {
    let pairs = rows
        .iter()
        .flat_map(|row| folds.iter().map(move |&fold| (row, fold)));
    let steps = pairs.map(|(row, fold)| {
        let (step, last) = (row.folds.get(fold).copied(), row.folds.len() - 1);
        step.with_context(|| format!("there is no fold {fold}; choose from 0 to {last}"))
    });
    steps.collect()
}

struct Runner<'a> {
    graph: &'a Graph,
    store: Store,
    threads: NonZeroUsize,
    dry_run: bool,
}

impl<'a> Runner<'a> {
    fn new(args: &Args, graph: &'a Graph) -> Result<Self> {
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Ok(Self {
            graph,
            store: Store::new(args.cache.folder()?),
            threads: args.threads.unwrap_or(cores),
            dry_run: args.dry_run,
        })
    }

    /// Runs the targets, and prints the lines that `finish` gives for each finished step.
    fn run(
        &self,
        targets: &[StepId],
        mut finish: impl FnMut(StepId, &Outcome) -> Result<Vec<String>>,
    ) -> Result<()> {
        if self.dry_run {
            return self.list(targets);
        }
        let mut progress = Progress::new(self.graph, self.threads.get());
        harness::execute(self.graph, &self.store, targets, self.threads, |event| {
            progress.show(event);
            if let Event::Finished { step, outcome } = event {
                for line in finish(*step, outcome)? {
                    progress.suspend(|| print(&line))?;
                }
            }
            Ok(())
        })
    }

    fn list(&self, targets: &[StepId]) -> Result<()> {
        let steps = harness::survey(self.graph, &self.store, targets)?;
        let mut costs = Vec::new();
        for (step, output) in &steps {
            let state = if output.is_some() { "cached" } else { "to run" };
            print(&format!("{state}  {}", self.graph.name(*step)))?;
            costs.extend(output.is_none().then(|| self.graph.seconds(*step)));
        }
        let spread = costs.iter().sum::<f64>() / self.threads.get() as f64;
        let time = HumanDuration(Duration::from_secs(
            costs.iter().copied().fold(spread, f64::max) as u64,
        ));
        print(&format!(
            "{} of {} steps to run, in roughly {time}",
            costs.len(),
            steps.len()
        ))
    }
}
