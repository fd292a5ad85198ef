//! `catchwise runs` and `catchwise compare`.

use std::path::PathBuf;

use anyhow::Result;

use super::print;
use crate::exceptions::{compare_runs, list_runs};

#[derive(clap::Args)]
pub struct RunsArgs {
    /// The folder to look in
    #[arg(default_value = "results")]
    folder: PathBuf,
}

#[derive(clap::Args)]
pub struct CompareArgs {
    /// A folder of results, as `catchwise runs` lists them
    a: PathBuf,
    /// Another
    b: PathBuf,
}

pub fn runs(args: &RunsArgs) -> Result<()> {
    print(&list_runs(&args.folder)?.to_markdown())
}

pub fn compare(args: &CompareArgs) -> Result<()> {
    let tables = compare_runs([&args.a, &args.b])?;
    tables
        .iter()
        .try_for_each(|table| print(&table.to_markdown()))
}
