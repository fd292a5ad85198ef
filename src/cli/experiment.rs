//! The arguments that name an experiment and its results.

use std::iter::once;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail, ensure};
use drawing::{Draw, Drawings};
use harness::study::{
    Results, Selection, Study, Sweep, VARIANTS, owner, recorded_study, run_folders,
};
use harness::{Document, Override};

use super::studies::{DEFAULT, NAMES, for_study};

#[derive(clap::Args)]
#[group(skip)]
pub struct SpecArgs {
    /// The experiment's TOML file
    spec: PathBuf,
    /// Change a key of the spec, as in models.tfidf.c=10. A path starts from the spec's folder
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// Leave a key out of the spec, as in models.codebert or sweep. This happens before any --set
    #[arg(long, value_name = "KEY", value_delimiter = ',', value_parser = Override::dropping)]
    drop: Vec<Override>,
}

/// A spec whose TOML has been parsed, but whose keys no study has checked yet.
pub struct Loaded<'a> {
    document: Document,
    path: &'a Path,
}

impl SpecArgs {
    /// Returns the changes in the order in which they apply, so that a dropped key can be set again.
    fn overrides(&self) -> Vec<Override> {
        [&self.drop[..], &self.set].concat()
    }

    pub fn load(&self) -> Result<Loaded<'_>> {
        Ok(Loaded {
            document: Document::load(&self.spec, &self.overrides())?,
            path: &self.spec,
        })
    }
}

impl Loaded<'_> {
    pub fn study(&self) -> Result<Option<String>> {
        self.document.study()
    }

    /// Returns a function that turns a message into an error at the spec's `study` key.
    pub fn study_error(&self) -> impl Fn(String) -> Error {
        |message| self.document.root().at("study").error(message)
    }

    /// Checks the keys that say what is drawn from `sweep`.
    pub fn drawings<S: Draw>(&self, sweep: &Sweep<S>) -> Result<Drawings> {
        Drawings::read(&self.document, self.path, sweep)
    }

    /// Checks the spec as one of study `S`. If it fits another study instead, the error says so.
    pub fn sweep<S: Study>(&self) -> Result<Sweep<S>> {
        Sweep::read(self.document.clone(), self.path).map_err(|error| {
            let fits = |name: &str| {
                for_study!(Some(name.into()), self.study_error(), check(self)).is_ok()
            };
            match NAMES.iter().find(|&&name| name != S::NAME && fits(name)) {
                Some(name) => anyhow!("{error:#}; or, as its keys fit another study, write `study = \"{name}\"` at its top"),
                None => error,
            }
        })
    }
}

fn check<S: Study>(spec: &Loaded) -> Result<()> {
    Sweep::<S>::read(spec.document.clone(), spec.path).map(drop)
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub source: SpecArgs,
    /// The folder for results and figures [default: results/NAME and figures/NAME; with --set or --drop, a folder under results/NAME/variants]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn new(source: SpecArgs, out: Option<PathBuf>) -> Self {
        Self { source, out }
    }

    /// Records that the default folder belongs to this spec, if that is where `results` go.
    pub fn claim(&self, results: &Results) -> Result<()> {
        match self.is_default_folder(&results.folder) {
            true => owner::claim(&results.folder, &self.source.spec),
            false => Ok(()),
        }
    }

    /// Returns `parent/NAME`, where NAME is the name of the spec's file.
    fn default_folder(&self, parent: &str) -> PathBuf {
        Path::new(parent).join(self.source.spec.file_stem().unwrap_or_default())
    }

    fn is_default_folder(&self, folder: &Path) -> bool {
        let default = self.default_folder("results");
        folder == default || same_file::is_same_file(folder, default).unwrap_or(false)
    }

    /// Returns the `--drop` and `--set` options that can change a result. Where Slurm runs the jobs cannot.
    fn changes(&self) -> Vec<String> {
        let overrides = self.source.overrides().into_iter();
        let changes = overrides.filter(|change| change.table() != "slurm");
        changes.map(|change| change.text().to_owned()).collect()
    }

    /// Chooses the folders for results and figures, and refuses any that hold another spec's.
    pub fn results<S: Study>(&self, sweep: &Sweep<S>) -> Result<Results> {
        self.results_of_selection(sweep, &Selection::default())
    }

    /// Returns the rows to draw from, if `results` has none of its own and another folder has
    /// current ones: the spec's default folder, or that of a spec which it extends.
    pub fn borrowed_records<S: Study>(
        &self,
        spec: &Loaded,
        sweep: &Sweep<S>,
        selection: &Selection,
        results: &Results,
    ) -> Result<Option<Results>> {
        // With no change to try out, an --out that holds nothing is a mistake.
        let is_unchanged = self.changes().is_empty() && describe(selection).is_empty();
        if results.holds_records() || (self.out.is_some() && is_unchanged) {
            return Ok(None);
        }
        let specs = once(&self.source.spec).chain(spec.document.bases());
        let folders = specs.filter_map(|spec| {
            let folder = Path::new("results").join(spec.file_stem()?);
            owner::check(&folder, spec).is_ok().then_some(folder)
        });
        Results::best_for(sweep, folders.collect())
    }

    /// Chooses the folders as [`Self::results`] does. A `selection` to draw counts as a change.
    pub fn results_of_selection<S: Study>(
        &self,
        sweep: &Sweep<S>,
        selection: &Selection,
    ) -> Result<Results> {
        let default = self.default_folder("results");
        let changes = [self.changes(), describe(selection)].concat();
        let folder = match &self.out {
            Some(out) => out.clone(),
            None if changes.is_empty() => default.clone(),
            None => default.join(VARIANTS).join(files::folder_name(&changes)),
        };
        // Without --out, variants go inside the default folder, so that is the one to ask about.
        let is_claimed = owner::check(self.out.as_ref().unwrap_or(&default), &self.source.spec)?;
        let is_default = self.is_default_folder(&folder);
        let holds_unchanged_spec = is_default || (is_claimed && self.out.is_some());
        ensure!(
            !holds_unchanged_spec || changes.is_empty(),
            "{} holds the results of the spec without --set or --drop; leave out --out, or name another folder",
            folder.display()
        );
        check_holds_no_other_study::<S>(&folder)?;
        let figures = if is_default {
            self.default_folder("figures")
        } else {
            folder.join("figures")
        };
        Ok(Results::new(folder, figures, sweep.storage))
    }
}

/// Returns a selection in the form of `--set` arguments, for the name of its variant.
fn describe(selection: &Selection) -> Vec<String> {
    let lists = [
        ("datasets", &selection.datasets),
        ("models", &selection.models),
    ]
    .into_iter();
    let given = lists.filter(|(_, names)| !names.is_empty());
    given
        .map(|(option, names)| format!("only-{option}={}", names.join(",")))
        .collect()
}

/// Refuses the folder of another study, whose `summary.csv` this one would overwrite.
fn check_holds_no_other_study<S: Study>(folder: &Path) -> Result<()> {
    let points = folder.join("points");
    for part in once(folder.to_owned()).chain(run_folders(&points)) {
        // A damaged record is reported where it is needed.
        if let Ok(Some(study)) = recorded_study(&part, DEFAULT)
            && study != S::NAME
        {
            bail!(
                "{} holds results of the {study} study, and not of {}; name another folder for its results",
                folder.display(),
                S::NAME
            );
        }
    }
    Ok(())
}
