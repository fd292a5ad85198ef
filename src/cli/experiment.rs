//! The arguments that name an experiment and its results, `catchwise report` and `catchwise schema`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::print;
use crate::exceptions::{Plan, Report, Results, Spec, Sweep, SweepReport, owner};
use crate::harness::{self, Override, files};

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
    pub fn load(&self) -> Result<(Sweep, Results)> {
        Ok((Sweep::load(&self.spec, &self.set)?, self.results()?))
    }

    /// Marks the spec's own folder as such, if that is where `results` go.
    pub fn claim(&self, results: &Results) -> Result<()> {
        match self.is_home(&results.folder) {
            true => owner::claim(&results.folder, &self.spec),
            false => Ok(()),
        }
    }

    fn home(&self, parent: &str) -> PathBuf {
        Path::new(parent).join(self.spec.file_stem().unwrap_or_default())
    }

    fn is_home(&self, folder: &Path) -> bool {
        let home = self.home("results");
        folder == home || same_file::is_same_file(folder, home).unwrap_or(false)
    }

    fn results(&self) -> Result<Results> {
        let plain = self.home("results");
        // Where the jobs run changes no result.
        let changes = self.set.iter().filter(|change| change.table() != "slurm");
        let changes = Vec::from_iter(changes.map(|change| change.text().to_owned()));
        let folder = match &self.out {
            Some(out) => out.clone(),
            None if changes.is_empty() => plain.clone(),
            None => plain.join("variants").join(files::folder_name(&changes)),
        };
        // Without --out, variants go inside the plain folder, so that is the one to ask about.
        let claimed = owner::check(self.out.as_ref().unwrap_or(&plain), &self.spec)?;
        let is_plain = self.is_home(&folder);
        let holds_plain_results = is_plain || (claimed && self.out.is_some());
        ensure!(
            !holds_plain_results || changes.is_empty(),
            "{} holds the results of the spec without --set; leave out --out, or name another folder",
            folder.display()
        );
        let figures = if is_plain {
            self.home("figures")
        } else {
            folder.join("figures")
        };
        Ok(Results { folder, figures })
    }
}

pub fn report(args: &Args) -> Result<()> {
    let (sweep, results) = args.load()?;
    ensure!(
        results.folder.is_dir(),
        "{} holds no results; make them with `catchwise run`, or name their folder with --out",
        results.folder.display()
    );
    results.check_some_row_is_current(&sweep)?;
    publish(&sweep, &results)
}

/// Draws everything from the recorded results, and prints the tables.
pub fn publish(sweep: &Sweep, results: &Results) -> Result<()> {
    let lock = results.lock()?;
    let tables = match sweep.plain() {
        Some(experiment) => {
            let report = Report::read(&experiment.spec, &Plan::new(experiment), results)?;
            report.write_tables()?;
            report.write_figures()?;
            report.markdown()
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

pub fn schema() -> Result<()> {
    print(&serde_json::to_string_pretty(&harness::schema::<Spec>())?)
}
