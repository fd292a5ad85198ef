//! Which spec a folder of results belongs to. Folders are named after files, and names can clash.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::results::{FORMAT, read_record};
use crate::harness::files;

const FILE: &str = "provenance/spec.json";

#[derive(Serialize, Deserialize)]
struct Owner {
    format: u64,
    /// From the folder that holds `results/`.
    spec: PathBuf,
}

/// Makes `results/NAME` the home of `spec`.
pub fn claim(folder: &Path, spec: &Path) -> Result<()> {
    let (whole, here) = (fs::canonicalize(spec)?, fs::canonicalize(".")?);
    let owner = Owner {
        format: FORMAT,
        spec: whole.strip_prefix(here).unwrap_or(spec).into(),
    };
    files::write_json(&folder.join(FILE), &owner)
}

/// Whether some spec has claimed `folder`. Refuses the home of another, unless that spec is gone.
pub fn check(folder: &Path, spec: &Path) -> Result<bool> {
    let Some(Owner { spec: owner, .. }) = read_record(folder.join(FILE))? else {
        return Ok(false);
    };
    let (shown, owner_shown) = (folder.display(), owner.display());
    if let Ok(false) = same_file::is_same_file(folder.join("../..").join(&owner), spec) {
        bail!(
            "{shown} holds the results of {owner_shown}; rename this spec, or name another folder with --out"
        );
    }
    Ok(true)
}
