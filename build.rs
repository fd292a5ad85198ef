//! Hashes each folder of `src/` into `SOURCE_<folder>`, so that a step can be keyed by its code.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    // What any step's output also depends on: the crates' versions, and how seeds are derived.
    let mut common = DefaultHasher::new();
    for file in ["Cargo.lock", "src/harness/files.rs"] {
        println!("cargo::rerun-if-changed={file}");
        hash_tree(Path::new(file), &mut common)?;
    }
    for folder in children(Path::new("src"))? {
        if let Some(name) = folder.file_name().filter(|_| folder.is_dir()) {
            let mut hasher = common.clone();
            hash_tree(&folder, &mut hasher)?;
            let (name, hash) = (name.display(), hasher.finish());
            println!("cargo::rustc-env=SOURCE_{name}={hash:x}");
        }
    }
    Ok(())
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        for child in children(path)? {
            hash_tree(&child, hasher)?;
        }
    } else if path.is_file() {
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}
