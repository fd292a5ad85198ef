//! `catchwise report`.

use anyhow::{Result, ensure};

use super::experiment::{Args, Loaded};
use super::print;
use super::studies::for_study;
use crate::harness::study::{Plan, Report, Results, Study, Sweep, SweepReport};

pub fn run(args: &Args) -> Result<()> {
    let spec = args.source.load()?;
    for_study!(spec.study()?, spec.study_error(), redraw(&spec, args))
}

fn redraw<S: Study>(spec: &Loaded, args: &Args) -> Result<()> {
    let (sweep, results) = (spec.sweep::<S>()?, args.results::<S>()?);
    ensure!(
        results.folder.is_dir(),
        "{} holds no results; make them with `catchwise run`, or name their folder with --out",
        results.folder.display()
    );
    results.check_some_row_is_current(&sweep)?;
    publish(&sweep, &results)
}

/// Draws everything from the recorded results, and prints the tables.
pub fn publish<S: Study>(sweep: &Sweep<S>, results: &Results) -> Result<()> {
    let lock = results.lock()?;
    let tables = match sweep.plain() {
        Some(experiment) => {
            let report = Report::read(experiment, &Plan::of(experiment), results)?;
            let tables = report.write_tables()?;
            S::write_figures(&report)?;
            tables
        }
        None => SweepReport::publish(sweep, results)?,
    };
    drop(lock);
    print(&tables)?;
    print(&format!(
        "Results are in {}, and figures in {}.",
        results.folder.display(),
        results.figures.display()
    ))
}
