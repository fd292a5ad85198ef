//! Fetches the repositories of a table of links, and writes their lock file.
//!
//! This comes before the steps, in one process, so the load on a host is the same however many
//! machines then mine.

use std::fs::{self, File};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::links::LinksSpec;
use super::lock::{Entry, Lock, Status};
use crate::exceptions::Experiment;
use crate::sources::git::{self, Missing};

/// The rest after each attempt that fails, in pauses. There is one attempt more than these.
const BACK_OFF: [f64; 2] = [4.0, 16.0];
/// So many repositories in a row without a success are the network's fault, whatever it answers.
const MAX_STREAK: usize = 25;
/// The lock is saved as often as takes at most one part in so many of the time.
const SAVING_PARTS: u32 = 20;

/// Brings every lock file of an experiment, and the cache, up to date. `tell` gets lines of progress.
pub fn fetch(experiment: &Experiment, cache: &Path, tell: &dyn Fn(&str)) -> Result<()> {
    for (name, spec) in experiment.spec.corpus.links.iter() {
        let tell = |line: &str| tell(&format!("fetch/{name}: {line}"));
        fetch_table(spec, &experiment.folder, cache, &tell)
            .with_context(|| format!("corpus.links.{name}"))?;
    }
    Ok(())
}

fn fetch_table(spec: &LinksSpec, folder: &Path, cache: &Path, tell: &dyn Fn(&str)) -> Result<()> {
    let (addresses, unusable) = spec.addresses(folder, cache)?;
    if let Some(first) = unusable.first() {
        let count = unusable.len();
        tell(&format!(
            "passed over {count} links that name no repository; the first is {first:?}"
        ));
    }
    let _turn = wait_for_turn(cache)
        .with_context(|| format!("cannot write to the cache {}", cache.display()))?;
    let path = folder.join(&spec.lock);
    let mut lock = Lock::read(&path)?;
    let wanted = addresses.iter().filter_map(|url| match lock.0.get(url) {
        None => Some((url.as_str(), String::new())),
        Some(Entry { status, commit, .. }) => {
            let is_lost = *status == Status::Fetched && !git::cached_path(commit, cache).exists();
            (is_lost || *status == Status::Failed).then(|| (url.as_str(), commit.clone()))
        }
    });
    let wanted: Vec<_> = wanted.collect();
    if !wanted.is_empty() {
        git::ensure_installed()?;
        let mut ledger = Ledger {
            lock: &mut lock,
            path: &path,
            doubted: Vec::new(),
            lost: Vec::new(),
            streak: 0,
            next_save: Instant::now(),
        };
        let outcome = fetch_all(&wanted, spec, cache, |done, url, entry| {
            let state = [&entry.note, &entry.commit][usize::from(entry.note.is_empty())];
            tell(&format!("[{done}/{}] {url}: {state}", wanted.len()));
            ledger.record(url, entry)
        });
        ledger.close(outcome)?;
    }

    let with = |status| -> Vec<_> {
        let has = |url: &&String| lock.0[*url].status == status;
        addresses.iter().filter(has).collect()
    };
    let failed = with(Status::Failed);
    if let Some(&first) = failed.first() {
        bail!(
            "{} repositories could not be fetched, such as {first} ({}); run again to retry them, or change their status in {} from `failed` to `skipped`",
            failed.len(),
            lock.0[first].note,
            path.display()
        );
    }
    let [fetched, missing, skipped] =
        [Status::Fetched, Status::Missing, Status::Skipped].map(|status| with(status).len());
    tell(&format!(
        "{fetched} repositories fetched, {missing} missing and {skipped} skipped; see {}",
        path.display()
    ));
    Ok(())
}

/// Two runs on one cache take turns, so that neither undoes the other's lock file.
fn wait_for_turn(cache: &Path) -> Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("fetch.lock"))?;
    file.lock()?;
    Ok(file)
}

/// Fetches `(address, commit)` pairs side by side, until `record` fails.
fn fetch_all(
    wanted: &[(&str, String)],
    spec: &LinksSpec,
    cache: &Path,
    mut record: impl FnMut(usize, &str, Entry) -> Result<()>,
) -> Result<()> {
    let next = &AtomicUsize::new(0);
    let rest = |pauses: f64| thread::sleep(Duration::from_secs_f64(spec.pause * pauses));
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(0);
        for _ in 0..spec.parallel {
            let sender = sender.clone();
            scope.spawn(move || {
                while let Some((url, commit)) = wanted.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let mut entry = attempt(url, commit.clone(), cache);
                    for pauses in BACK_OFF {
                        if entry.status == Status::Failed {
                            rest(pauses);
                            entry = attempt(url, entry.commit, cache);
                        }
                    }
                    if sender.send((url, entry)).is_err() {
                        return;
                    }
                    rest(1.0);
                }
            });
        }
        drop(sender);
        (receiver.into_iter().zip(1..))
            .try_for_each(|((url, entry), done)| record(done, url, entry))
    })
}

/// Takes the newest commit if `commit` is empty.
fn attempt(url: &str, mut commit: String, cache: &Path) -> Entry {
    let mut fetch = || {
        if commit.is_empty() {
            commit = git::head(url)?;
        }
        git::fetch(url, &commit, cache)
    };
    let (status, note) = match fetch() {
        Ok(_) => (Status::Fetched, String::new()),
        Err(error) if error.is::<Missing>() => (Status::Missing, error.to_string()),
        Err(error) => (Status::Failed, format!("{error:#}")),
    };
    Entry {
        status,
        commit,
        note,
    }
}

/// Decides which outcomes enter the lock. A proxy or a portal can answer "not found" to everything,
/// so a repository counts as missing only beside others that can be fetched.
struct Ledger<'a> {
    lock: &'a mut Lock,
    path: &'a Path,
    /// Reported missing since the last success.
    doubted: Vec<(String, Entry)>,
    /// Fetched once, but not now. Their rows stay, since results may rest on their samples.
    lost: Vec<(String, Entry)>,
    streak: usize,
    next_save: Instant,
}

impl Ledger<'_> {
    fn record(&mut self, url: &str, entry: Entry) -> Result<()> {
        // Those that failed before may be all that is left, and say nothing about the network.
        let before = self.lock.0.get(url).map(|it| it.status);
        if entry.status == Status::Fetched {
            self.lock.0.extend(self.doubted.drain(..));
            self.streak = 0;
        } else if before != Some(Status::Failed) {
            self.streak += 1;
        }
        ensure!(
            self.streak < MAX_STREAK,
            "{MAX_STREAK} repositories in a row could not be fetched, the last being {url} ({}); check the network, and run again to go on",
            entry.note
        );
        if before == Some(Status::Fetched) && entry.status != Status::Fetched {
            self.lost.push((url.into(), entry));
        } else if entry.status == Status::Missing {
            self.doubted.push((url.into(), entry));
        } else {
            self.lock.0.insert(url.into(), entry);
        }
        let start = Instant::now();
        if start >= self.next_save {
            self.lock.write(self.path)?;
            self.next_save = start + start.elapsed() * SAVING_PARTS;
        }
        Ok(())
    }

    fn close(mut self, outcome: Result<()>) -> Result<()> {
        let outcome = outcome.and_then(|()| self.settle());
        self.lock.write(self.path).and(outcome)?;
        match self.lost.first() {
            Some((url, entry)) => bail!(
                "{} repositories that were fetched before are not in the cache and cannot be fetched now, such as {url} ({}); check the network and run again, or copy `repositories` from a cache that has them, or give up their samples by changing their status in {} from `fetched` to `skipped`",
                self.lost.len(),
                entry.note,
                self.path.display()
            ),
            None => Ok(()),
        }
    }

    /// The last outcomes have no later success beside them, so a fetched repository is asked again.
    fn settle(&mut self) -> Result<()> {
        let Some((url, entry)) = self.doubted.first() else {
            return Ok(());
        };
        let fetched = (self.lock.0.iter()).filter(|(_, entry)| entry.status == Status::Fetched);
        let mut witnesses = fetched.take(MAX_STREAK);
        ensure!(
            witnesses.any(|(url, _)| git::head(url).is_ok()),
            "no repository answers, and {url} seems missing ({}); check the network and the table, and run again",
            entry.note
        );
        self.lock.0.extend(self.doubted.drain(..));
        Ok(())
    }
}
