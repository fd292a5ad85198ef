//! Records which spec a folder of results belongs to.
//!
//! A folder is named after its spec's file, so two specs of one name would overwrite each other.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use same_file::is_same_file;
use serde::{Deserialize, Serialize};

use super::records::{FORMAT, read_record};

const FILE: &str = "provenance/spec.json";

#[derive(Serialize, Deserialize)]
struct Owner {
    format: u64,
    /// The spec's path, relative to the folder that holds `results/`.
    spec: PathBuf,
}

/// Records that `folder`, which is `results/NAME`, belongs to `spec`.
pub fn claim(folder: &Path, spec: &Path) -> Result<()> {
    let (absolute, here) = (fs::canonicalize(spec)?, fs::canonicalize(".")?);
    let owner = Owner {
        format: FORMAT,
        spec: absolute.strip_prefix(here).unwrap_or(spec).into(),
    };
    files::write_json(&folder.join(FILE), &owner)
}

/// Returns whether any spec has claimed `folder`. Fails if another spec has, and still exists.
pub fn check(folder: &Path, spec: &Path) -> Result<bool> {
    let Some(Owner { spec: owner, .. }) = read_record(&folder.join(FILE))? else {
        return Ok(false);
    };
    let (shown, owner_shown) = (folder.display(), owner.display());
    // The comparison fails where the owner is missing, so the first root that has the owner
    // decides.
    let is_ours = roots(folder).find_map(|root| is_same_file(root.join(&owner), spec).ok());
    if is_ours == Some(false) {
        bail!(
            "{shown} holds the results of {owner_shown}; rename this spec, or name another folder for its results"
        );
    }
    Ok(true)
}

/// Lists the folders at which an owner's path may start, the likeliest first. `../..` comes last,
/// since it leads out of the project if `results/` is a symbolic link.
fn roots(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let default_folder = Path::new("results").join(folder.file_name().unwrap_or_default());
    let is_default = is_same_file(default_folder, folder).unwrap_or(false);
    let current = is_default.then(PathBuf::new);
    let grandparent = folder.ancestors().nth(2).map(PathBuf::from);
    [current, grandparent, Some(folder.join("../.."))]
        .into_iter()
        .flatten()
}
