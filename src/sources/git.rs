//! The Python files of a git repository at one commit.
//!
//! They are read as blobs from a bare fetch, and kept as a zip archive. With no checkout there is
//! no hook, filter, submodule or link to follow.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use regex::Regex;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::archive::{Archive, ensure_expandable};
use super::download::{ensure_cached, ensure_no_password, is_hexadecimal};
use super::files::is_python;
use super::http::variable;

/// About a million files.
const MAX_LISTING_MIB: u64 = 128;

const SETTINGS: [&str; 9] = [
    "core.hooksPath=/dev/null",
    "core.askPass=",
    "credential.helper=",
    "fetch.negotiationAlgorithm=noop",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1000",
    "http.lowSpeedTime=120",
    "protocol.version=2",
];

/// Inside a hook, these would lead git to the user's own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Git's words for a server's own verdict. Anything else, a bare 403 too, may pass, and is a failure.
const VERDICTS: [(&str, &str); 3] = [
    (
        "repository '.*' not found|Repository not found|could not read Username|Authentication failed|returned error: 410",
        "it is deleted or private",
    ),
    (
        "returned error: 451|remote: .*(DMCA|(is|been) disabled)",
        "its host has taken it down",
    ),
    ("not our ref", "it does not have the commit"),
];

/// The error for a repository that trying again will not bring.
#[derive(Debug)]
pub struct Missing(pub String);

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

pub fn check_address(url: &str) -> Result<()> {
    ensure!(
        url.contains(':') && !url.starts_with('-'),
        "`{url}` is no address; give a repository on this machine as `path`"
    );
    ensure_no_password(url)
}

pub fn check_commit(commit: &str) -> Result<()> {
    ensure!(
        is_hexadecimal(commit, 40),
        "a commit is the 40 hexadecimal digits that `git rev-parse` prints, not `{commit}`"
    );
    Ok(())
}

pub fn ensure_installed() -> Result<()> {
    output(git().arg("--version")).map(drop)
}

/// The newest commit of the default branch.
pub fn head(url: &str) -> Result<String> {
    let listing = output(git().args(["ls-remote", "--", url, "HEAD"]))?;
    let listing = String::from_utf8_lossy(&listing);
    let commit = (listing.lines().find_map(|line| line.strip_suffix("\tHEAD")))
        .ok_or_else(|| Missing("it is empty".into()))?;
    check_commit(commit)?;
    Ok(commit.into())
}

/// Where [`fetch`] keeps a commit. Forks share it.
pub fn cached_path(commit: &str, cache: &Path) -> PathBuf {
    cache.join("repositories").join(format!("{commit}.zip"))
}

/// Gives the archive of a commit's Python files, fetching them if need be.
pub fn fetch(url: &str, commit: &str, cache: &Path) -> Result<PathBuf> {
    check_commit(commit)?;
    let path = cached_path(commit, cache);
    let make = |staging: &Path| {
        let bare = Bare { url, staging };
        let archive = staging.join("files.zip");
        bare.write_archive(&bare.fetch(commit)?, &archive)?;
        Ok(archive)
    };
    ensure_cached(&path, |path| Archive::open(path)?.verify(), make)?;
    Ok(path)
}

/// A temporary repository with no working tree.
struct Bare<'a> {
    url: &'a str,
    staging: &'a Path,
}

impl Bare<'_> {
    /// Fetches the commit's trees, and then its Python blobs alone. Gives their ids by path.
    fn fetch(&self, commit: &str) -> Result<BTreeMap<String, String>> {
        const FETCH: [&str; 5] = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--filter=blob:none",
        ];
        output(
            self.git()
                .args(["init", "--bare", "--template=", "--object-format=sha1"]),
        )?;
        output(self.git().args(FETCH).args(["--depth=1", "origin", commit]))?;
        let tree = self.list(commit)?;
        let tree = String::from_utf8_lossy(&tree);
        let blobs = tree.split('\0').filter_map(|entry| {
            let (about, path) = entry.split_once('\t')?;
            // Links and submodules have other modes.
            let (_, id) = about.strip_prefix("100")?.split_once(" blob ")?;
            is_python(path).then(|| (path.to_owned(), id.to_owned()))
        });
        let blobs: BTreeMap<_, _> = blobs.collect();
        if !blobs.is_empty() {
            let arguments = ["--no-write-fetch-head", "--stdin", "origin"];
            let ids = self.ids(&blobs)?;
            output(self.git().args(FETCH).args(arguments).stdin(ids))?;
        }
        Ok(blobs)
    }

    /// Trees can hold each other many times over, so a tiny commit may list billions of files.
    fn list(&self, commit: &str) -> Result<Vec<u8>> {
        let mut lister = (self.git().args(["ls-tree", "-r", "-z", commit]))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut tree = Vec::new();
        let listing = lister.stdout.take().expect("it is piped");
        let read = listing.take(MAX_LISTING_MIB << 20).read_to_end(&mut tree);
        let succeeded = lister.wait()?.success();
        let refusal = || {
            Missing(format!(
                "its list of files is past the limit of {MAX_LISTING_MIB} MiB"
            ))
        };
        ensure!((read? as u64) < MAX_LISTING_MIB << 20, refusal());
        ensure!(succeeded, "git cannot list the files of {commit}");
        Ok(tree)
    }

    fn write_archive(&self, blobs: &BTreeMap<String, String>, path: &Path) -> Result<()> {
        let mut reader = (self.git().args(["cat-file", "--batch=%(objectsize)"]))
            .stdin(self.ids(blobs)?)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let contents = BufReader::new(reader.stdout.take().expect("it is piped"));
        let copied = copy_blobs(contents, blobs.keys(), path);
        reader.wait()?;
        copied
    }

    fn ids(&self, blobs: &BTreeMap<String, String>) -> Result<File> {
        let path = self.staging.join("ids");
        let lines: String = blobs.values().flat_map(|id| [id, "\n"]).collect();
        fs::write(&path, lines)?;
        Ok(File::open(path)?)
    }

    fn git(&self) -> Command {
        let mut command = git();
        command.args(["-c", &format!("remote.origin.url={}", self.url)]);
        command.arg("--git-dir").arg(self.staging.join("git"));
        command
    }
}

fn copy_blobs<'a>(
    mut contents: impl BufRead,
    names: impl Iterator<Item = &'a String>,
    path: &Path,
) -> Result<()> {
    let (mut archive, mut total) = (ZipWriter::new(File::create(path)?), 0_u64);
    for name in names {
        let lost = || format!("git did not deliver {name}");
        let mut size = String::new();
        contents.read_line(&mut size)?;
        let size: u64 = size.trim().parse().ok().with_context(lost)?;
        total = total.saturating_add(size);
        ensure_expandable(total).map_err(|error| Missing(error.to_string()))?;
        archive.start_file(name, SimpleFileOptions::default())?;
        io::copy(&mut contents.by_ref().take(size), &mut archive)?;
        // The newline after a blob, which also shows that it was whole.
        contents.read_exact(&mut [0]).with_context(lost)?;
    }
    archive.finish()?;
    Ok(())
}

/// The user's git, with their proxy and mirrors. It never prompts, and offers no stored password.
fn git() -> Command {
    let mut command = Command::new("git");
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command.stdin(Stdio::null()).envs([
        ("GIT_ALLOW_PROTOCOL", "https:http:ssh:file"),
        ("GIT_ASKPASS", ""),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("LC_ALL", "C"),
    ]);
    static SSH: LazyLock<Option<String>> = LazyLock::new(users_ssh);
    command.envs(
        SSH.iter()
            .map(|ssh| ("GIT_SSH_COMMAND", format!("{ssh} -o BatchMode=yes"))),
    );
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// In git's own order. None if it is the program in `GIT_SSH`, which may know no options.
fn users_ssh() -> Option<String> {
    let configured = || {
        let setting = output(Command::new("git").args([
            "config",
            "--global",
            "--includes",
            "core.sshCommand",
        ]));
        Some(String::from_utf8_lossy(&setting.ok()?).trim().to_owned())
    };
    let plain = || variable("GIT_SSH").is_none().then(|| "ssh".into());
    variable("GIT_SSH_COMMAND")
        .or_else(configured)
        .or_else(plain)
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = (command.output()).context("cannot start git; install version 2.29 or later")?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = String::from_utf8_lossy(&output.stderr);
    Err(match verdict(&message) {
        Some(reason) => Missing(reason.into()).into(),
        None => anyhow!(
            "git failed: {}",
            Vec::from_iter(message.split_whitespace()).join(" ")
        ),
    })
}

fn verdict(message: &str) -> Option<&'static str> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        VERDICTS.map(|(pattern, _)| Regex::new(pattern).expect("a valid pattern"))
    });
    let found = PATTERNS.iter().position(|it| it.is_match(message))?;
    Some(VERDICTS[found].1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_failure_is_no_verdict() {
        for cause in [
            "Could not resolve host: example.org",
            "Failed to connect to example.org port 443: Connection timed out",
            "CONNECT tunnel failed, response 404",
            "The requested URL returned error: 403",
            "The requested URL returned error: 429",
            "The requested URL returned error: 502",
        ] {
            let message = format!("fatal: unable to access 'https://example.org/a/b/': {cause}");
            assert_eq!(verdict(&message), None, "{cause}");
        }
        let takedown = "remote: Repository unavailable due to DMCA takedown.\nfatal: error: 403";
        assert_eq!(verdict(takedown), Some("its host has taken it down"));
    }
}
