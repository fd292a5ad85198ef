//! Arguments, progress and exit codes. The only part that prints.

mod bench;
mod cache;
mod doctor;
mod experiment;
mod fetch;
mod history;
mod job;
pub mod mine;
mod progress;
mod run;
mod runner;
mod score;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Which exceptions should a Python try statement catch?
#[derive(Parser)]
#[command(name = "catchwise", version)]
enum Command {
    /// Run an experiment, from its corpus to its tables and figures
    Run(run::Args),
    /// Fetch the repositories that an experiment's tables of links name, and write their lock files
    Fetch(fetch::Args),
    /// Redraw an experiment's tables and figures from its recorded results
    Report(experiment::Args),
    /// List the recorded runs
    Runs(history::RunsArgs),
    /// Show how two recorded runs differ, in settings and in scores
    Compare(history::CompareArgs),
    /// Remove from the cache the steps that have not been used for long
    Prune(cache::PruneArgs),
    /// Print the JSON Schema of specs
    Schema,
    #[command(hide = true)]
    Job(job::Args),
    /// Print every try statement that has a handler, as JSON Lines
    Mine(mine::Args),
    /// Print the metrics of any tool's predictions, as CSV
    Score(score::Args),
    /// Show what this machine offers, and check its GPU against its CPU
    Doctor(doctor::Args),
    /// Measure how many tokens a second the networks train on, as JSON Lines
    Bench(bench::Args),
}

pub fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Run(args) => run::run(&args),
        Command::Report(args) => experiment::report(&args),
        Command::Runs(args) => history::runs(&args),
        Command::Compare(args) => history::compare(&args),
        Command::Prune(args) => cache::prune(&args),
        Command::Schema => experiment::schema(),
        Command::Job(args) => job::run(&args),
        Command::Mine(args) => mine::run(args),
        Command::Fetch(args) => fetch::run(&args),
        Command::Score(args) => score::run(args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Bench(args) => bench::run(&args),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            note(&format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

/// Prints a line that is no result.
fn note(line: &str) {
    drop(writeln!(io::stderr(), "{line}"));
}

/// Prints a line. A reader that has left, such as `head`, stops nothing.
fn print(line: &str) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
