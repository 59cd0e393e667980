//! Files that arrive in a folder. It is polled, since a network file system tells of no changes.

mod file;
mod input;
mod ledger;

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use pulsegate_engine::{Error, Kernel, Result, Subject};
use pulsegate_formats::write_file;
use tracing::{error, info, warn};

use crate::Folders;
use crate::accounts::Tally;
use crate::monitor::Concern;
use crate::service::Shared;
use file::Failure;
use input::Input;
pub(crate) use input::{Stamp, times_path};
use ledger::Entry;
pub(crate) use ledger::Ledger;

/// Between two looks at an idle folder.
const LOOK: Duration = Duration::from_millis(25);
/// Between two attempts while results cannot be written.
const RETRY: Duration = Duration::from_secs(1);
/// For conditions that changed just before a file came.
const STAGING: Duration = Duration::from_secs(30);
const FAILED: &str = "failed";

/// Makes the folders that are not there.
pub(crate) fn prepare(folders: &Folders) -> Result<()> {
    let make = |path: &Path| {
        let made = std::fs::create_dir_all(path).and_then(|()| path.read_dir());
        let full = made.and_then(|_| path.canonicalize());
        full.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Error::refused(format!("{}: is not a folder", path.display()))
            }
            _ => Error::refused(format!("{}: {error}", path.display())),
        })
    };
    if !folders.watched.exists() {
        warn!("{} did not exist, and is made", folders.watched.display());
    }
    match make(&folders.watched)? == make(&folders.output)? {
        true => Err(Error::refused(
            "--watch and --output-dir must be two folders",
        )),
        false => Ok(()),
    }
}

pub(crate) struct Watcher<'a, K: Kernel> {
    pub folders: &'a Folders,
    pub ledger: Ledger,
    pub shared: &'a Shared<K>,
}

impl<K: Kernel> Watcher<'_, K> {
    /// Until the drain, at which it finishes the file in hand.
    pub fn run(mut self) {
        let (health, mut seen) = (&self.shared.monitor.health, Vec::new());
        while !self.shared.drain.has_begun() {
            match self.round(&mut seen) {
                Ok(pause) => {
                    self.recover();
                    std::thread::sleep(pause);
                }
                Err(error) => {
                    if health.note(Concern::Files, format!("files wait: {error}")) {
                        error!(%error, "files wait until this is mended");
                    }
                    std::thread::sleep(RETRY);
                }
            }
        }
    }

    fn recover(&self) {
        if self.shared.monitor.health.clear(Concern::Files) {
            info!("files are taken again");
        }
    }

    /// Does the files that are as they were `seen` last time, oldest first. Gives the time to the next round.
    fn round(&mut self, seen: &mut Vec<Input>) -> Result<Duration> {
        self.ledger.publish()?;
        let start = Instant::now();
        let earlier = std::mem::replace(seen, self.list()?);
        // A crowded folder must not take a whole core.
        let mut pause = (10 * start.elapsed()).clamp(LOOK, RETRY);
        let waiting = &self.shared.monitor.files_waiting;
        waiting.set(seen.len() as i64);
        for input in seen
            .iter()
            .filter(|input| earlier.binary_search(input).is_ok())
        {
            if self.shared.drain.has_begun() {
                break;
            }
            self.finish(input)?;
            self.recover();
            waiting.dec();
            pause = Duration::ZERO;
        }
        Ok(pause)
    }

    fn list(&mut self) -> Result<Vec<Input>> {
        let (folder, mut inputs) = (&self.folders.watched, Vec::new());
        let failed = |error| Error::io(folder.display(), error);
        for entry in folder.read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name().into_encoded_bytes();
            if input::stem(&entry.path()).is_some() && !name.starts_with(b".") {
                inputs.extend(Input::look(entry.path(), K::SUBJECT == Subject::Ecal));
            }
        }
        self.ledger.sift(&mut inputs);
        inputs.sort();
        Ok(inputs)
    }

    /// Fails only if the fault is not the file's.
    fn finish(&mut self, input: &Input) -> Result<()> {
        let (shared, start, file) = (self.shared, Instant::now(), input.name());
        self.ledger.tidy()?;
        shared.editions.catch_up(&shared.service, STAGING);
        let output = self.output_name(input, self.folders.format.extension());
        let done = output
            .map_err(|error| Failure::Unreadable(error, 0))
            .and_then(|output| {
                let draft = self.ledger.draft(&output);
                // Otherwise the same file would end the service at each restart.
                let tally = catch_unwind(AssertUnwindSafe(|| {
                    file::reconstruct(input, &draft, shared)
                }));
                let panicked = |_| {
                    Err(Failure::Unreadable(
                        Error::stopped("its reader panicked"),
                        0,
                    ))
                };
                Ok((output, tally.unwrap_or_else(panicked)?))
            });
        // One that is still being written, or was replaced, is met again.
        let now = Input::look(input.path.clone(), K::SUBJECT == Subject::Ecal);
        if now.map_or(done.is_err(), |now| now != *input) {
            return Ok(());
        }
        let note = self.output_name(input, FAILED).ok();
        match done {
            Err(Failure::Blocked(error)) => return Err(error),
            Err(Failure::Unreadable(error, events)) => {
                let reason = error.to_string();
                let write =
                    |note| write_file(&self.ledger.draft(note), format!("{reason}\n").as_bytes());
                note.as_deref().map(write).transpose()?;
                let entry = Entry {
                    output: note,
                    error: Some(reason),
                    counts: Tally::lost("unreadable", events),
                };
                self.ledger.enter(input, entry, &shared.books)?;
                error!(file, %error, "the file cannot be read");
            }
            Ok((output, counts)) => {
                if self.folders.output.join(&output).exists() {
                    warn!(file, output, "an earlier result is replaced");
                }
                note.inspect(|note| _ = std::fs::remove_file(self.folders.output.join(note)));
                let (events, damaged) = (counts.events_in, counts.events_damaged());
                let rows_without_result = counts.rows_without_result();
                let entry = Entry {
                    output: Some(output),
                    error: None,
                    counts,
                };
                self.ledger.enter(input, entry, &shared.books)?;
                let seconds = start.elapsed().as_secs_f64();
                shared.monitor.file_latency.observe(seconds);
                info!(
                    file,
                    events, damaged, rows_without_result, seconds, "the file is done"
                );
            }
        }
        Ok(())
    }

    /// Refuses a name that no rename could give.
    fn output_name(&self, input: &Input, extension: &str) -> Result<String> {
        let refuse =
            |path: &Path, cause: &str| Error::refused(format!("{}: {cause}", path.display()));
        let stem = input::stem(&input.path).and_then(|stem| stem.to_str());
        let stem = stem.ok_or_else(|| refuse(&input.path, "its name is not UTF-8"))?;
        let name = format!("{stem}.{extension}");
        let path = self.folders.output.join(&name);
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => Err(refuse(&path, "is a folder")),
            Err(error) if error.kind() == ErrorKind::InvalidFilename => {
                Err(refuse(&path, "the name is too long"))
            }
            _ => Ok(name),
        }
    }
}
