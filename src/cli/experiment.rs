//! The arguments that name an experiment and its results, and `catchwise report`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::print;
use crate::exceptions::{Experiment, Plan, Report, Results};
use crate::harness::{Override, files};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The experiment's TOML file
    spec: PathBuf,
    /// Change a key of the spec, as in models.tfidf.c=10. The results get a folder of their own
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// The folder for results and figures [default: results/NAME and figures/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn load(&self) -> Result<(Experiment, Results)> {
        Ok((Experiment::load(&self.spec, &self.set)?, self.results()?))
    }

    fn results(&self) -> Result<Results> {
        let name = self.spec.file_stem().unwrap_or_default();
        let plain = Path::new("results").join(name);
        let folder = match &self.out {
            Some(out) => out.clone(),
            None if self.set.is_empty() => plain.clone(),
            None => plain.join("variants").join(self.variant_name()),
        };
        let is_plain = folder == plain
            || fs::canonicalize(&folder)
                .is_ok_and(|folder| fs::canonicalize(&plain).is_ok_and(|plain| plain == folder));
        ensure!(
            !is_plain || self.set.is_empty(),
            "{} holds the results of the spec without --set; leave out --out, or name another folder",
            folder.display()
        );
        let figures = if is_plain {
            Path::new("figures").join(name)
        } else {
            folder.join("figures")
        };
        Ok(Results { folder, figures })
    }

    /// Readable where it can be, and told apart by a digest.
    fn variant_name(&self) -> String {
        let texts: Vec<_> = self.set.iter().map(Override::text).collect();
        let plain = |c: char| {
            if c.is_ascii_alphanumeric() || "._=".contains(c) {
                c
            } else {
                '-'
            }
        };
        let readable: String = texts.join("-").chars().map(plain).take(60).collect();
        format!("{readable}-{}", &files::digest(&texts)[..8])
    }
}

pub fn report(args: &Args) -> Result<()> {
    let (experiment, results) = args.load()?;
    ensure!(
        results.folder.is_dir(),
        "{} holds no results; make them with `catchwise run`, or name their folder with --out",
        results.folder.display()
    );
    publish(&experiment, &Plan::new(&experiment), &results)
}

/// Draws everything from the recorded results, and prints the tables.
pub fn publish(experiment: &Experiment, plan: &Plan, results: &Results) -> Result<()> {
    let report = Report::read(&experiment.spec, plan, results)?;
    report.write_tables()?;
    report.write_figures()?;
    print(&report.markdown())?;
    print(&format!(
        "Results are in {}, and figures in {}.",
        results.folder.display(),
        results.figures.display()
    ))
}
