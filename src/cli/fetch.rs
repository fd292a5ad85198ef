//! `catchwise fetch`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::cache::Cache;
use super::{experiment, note};
use crate::exceptions::{self, Sweep};
use crate::harness::files;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    experiment: experiment::Args,
    #[command(flatten)]
    cache: Cache,
}

pub fn run(args: &Args) -> Result<()> {
    let (sweep, _) = args.experiment.load()?;
    let mut corpora = sweep
        .points
        .iter()
        .map(|point| &point.experiment.spec.corpus);
    ensure!(
        corpora.any(|corpus| !corpus.links.0.is_empty()),
        "the spec has no [corpus.links.NAME]; `catchwise run` downloads other sources as it needs them"
    );
    links(&sweep, &args.cache)
}

/// Points with the same tables of links fetch once.
pub fn links(sweep: &Sweep, cache: &Cache) -> Result<()> {
    let mut seen = BTreeSet::new();
    for experiment in sweep.points.iter().map(|point| &point.experiment) {
        if seen.insert(files::digest(&experiment.spec.corpus.links)) {
            exceptions::fetch(experiment, &cache.folder()?, &note)?;
        }
    }
    Ok(())
}
