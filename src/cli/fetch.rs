//! `catchwise fetch`, and the cache folder that it shares with `run`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{experiment, note};
use crate::exceptions;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    experiment: experiment::Args,
    #[command(flatten)]
    cache: Cache,
}

#[derive(clap::Args)]
pub struct Cache {
    /// The folder for downloads and finished steps [default: catchwise, in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "CATCHWISE_CACHE")]
    cache: Option<PathBuf>,
}

impl Cache {
    pub fn folder(&self) -> Result<PathBuf> {
        let default = || Some(dirs::cache_dir()?.join("catchwise"));
        (self.cache.clone().or_else(default))
            .context("this user has no cache folder; set CATCHWISE_CACHE")
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (experiment, _) = args.experiment.load()?;
    ensure!(
        !experiment.spec.corpus.links.0.is_empty(),
        "the spec has no [corpus.links.NAME]; `catchwise run` downloads other sources as it needs them"
    );
    exceptions::fetch(&experiment, &args.cache.folder()?, &note)
}
