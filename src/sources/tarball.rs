//! The members of a tar archive, which can only be read in order, copied to where threads can share them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use flate2::read::MultiGzDecoder;

use super::archive::ensure_expandable;

const DAMAGED: &str = "it is not a whole tar archive; fetch it again";

pub struct Tarball(Mutex<File>);

impl Tarball {
    /// Also gives the place of each plain file whose name is `wanted`. No name is ever used as a path.
    pub fn open(
        path: &Path,
        gzipped: bool,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<(Self, BTreeMap<String, Range<u64>>)> {
        let file = File::open(path)?;
        let mut archive = tar::Archive::new(if gzipped {
            Box::new(MultiGzDecoder::new(file)) as Box<dyn Read>
        } else {
            Box::new(file)
        });
        let (mut copies, mut members, mut end) = (tempfile::tempfile()?, BTreeMap::new(), 0_u64);
        for member in archive.entries()? {
            let mut member = member.context(DAMAGED)?;
            let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
            if member.header().entry_type().is_file() && wanted(&name) {
                ensure_expandable(end.saturating_add(member.size()))?;
                let start = end;
                end += io::copy(&mut member, &mut copies).context(DAMAGED)?;
                // As in unpacking, the last member of a name counts.
                members.insert(name.trim_start_matches("./").into(), start..end);
            }
        }
        // The checksum comes last.
        io::copy(&mut archive.into_inner(), &mut io::sink()).context(DAMAGED)?;
        Ok((Self(Mutex::new(copies)), members))
    }

    pub fn member(&self, place: &Range<u64>) -> Result<Vec<u8>> {
        let mut copies = self.0.lock().expect("no holder panicked");
        let mut bytes = vec![0; (place.end - place.start) as usize];
        copies.seek(SeekFrom::Start(place.start))?;
        copies.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
