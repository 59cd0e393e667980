//! Files that arrive in a folder. It is polled, since a network file system tells of no changes.

mod arrival;
mod attempts;
mod file;
mod finished;
mod input;
mod ledger;
mod listing;

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use pulsegate_engine::{Error, Kernel, Result};
use pulsegate_formats::write_file;
use tracing::{error, info, warn};

use crate::Folders;
use crate::accounts::Tally;
use crate::intake::Intake;
use crate::monitor::Concern;
use crate::state::PRIVATE;
use arrival::Arrivals;
use attempts::{Attempts, MOST_DEATHS};
use file::{Done, Failure};
pub(crate) use input::times_path;
use input::{ENDINGS, Input};
use ledger::Entry;
pub(crate) use ledger::Ledger;
use listing::Strangers;

/// Between two looks at an idle folder.
const LOOK: Duration = Duration::from_millis(25);
/// Between two attempts while results cannot be written.
const RETRY: Duration = Duration::from_secs(1);
/// For conditions that changed just before a file came.
const STAGING: Duration = Duration::from_secs(30);
/// For a writer that has stopped, before `/healthz` tells of its file.
const UNCLOSED: Duration = Duration::from_secs(60);
const FAILED: &str = "failed";

/// Makes the folders that are not there.
pub(crate) fn prepare(folders: &Folders) -> Result<()> {
    let make = |path: &Path| {
        let made = std::fs::create_dir_all(path).and_then(|()| path.read_dir());
        let full = made.and_then(|_| path.canonicalize());
        full.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Error::in_file(path.display(), "is not a folder"),
            _ => Error::in_file(path.display(), error),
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
    folders: &'a Folders,
    ledger: Ledger,
    intake: &'a Intake<K>,
    arrivals: Arrivals,
    attempts: Attempts,
    strangers: Strangers,
}

impl<'a, K: Kernel> Watcher<'a, K> {
    pub fn new(folders: &'a Folders, ledger: Ledger, intake: &'a Intake<K>) -> Result<Self> {
        Ok(Self {
            arrivals: Arrivals::new(&folders.watched),
            attempts: Attempts::open(folders.output.join(PRIVATE).join("attempts"))?,
            strangers: Strangers::default(),
            folders,
            ledger,
            intake,
        })
    }

    /// Until the drain, at which it finishes the file in hand.
    pub fn run(mut self) {
        let health = &self.intake.monitor.health;
        while !self.intake.drain.has_begun() {
            match self.round() {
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
        if self.intake.monitor.health.clear(Concern::Files) {
            info!("files are taken again");
        }
    }

    /// Does the files that are whole, oldest first. Gives the time to the next round.
    fn round(&mut self) -> Result<Duration> {
        self.ledger.publish()?;
        let (start, monitor) = (Instant::now(), &self.intake.monitor);
        let mut inputs = self.unfinished()?;
        monitor.files_waiting.set(inputs.len() as i64);
        match self.arrivals.sift(&mut inputs, UNCLOSED) {
            Some(path) => {
                let text = format!("{} waits for its writer to close it", path.display());
                if monitor.health.note(Concern::Unclosed, text.clone()) {
                    warn!("{text}");
                }
            }
            None => _ = monitor.health.clear(Concern::Unclosed),
        }
        // A crowded folder must not take a whole core.
        let mut pause = (10 * start.elapsed()).clamp(LOOK, RETRY);
        // A file that may have killed a service holds up no other.
        inputs.retain(|input| self.attempts.is_due(input));
        inputs.sort_by_cached_key(|input| (self.attempts.deaths(input), input.clone()));
        for input in inputs.iter().take_while(|_| !self.intake.drain.has_begun()) {
            self.finish(input)?;
            self.recover();
            pause = Duration::ZERO;
        }
        Ok(pause)
    }

    fn unfinished(&mut self) -> Result<Vec<Input>> {
        let (mut inputs, others) = listing::list(&self.folders.watched, K::DETECTOR.needs_time)?;
        for path in self.strangers.news(others) {
            let (file, endings) = (path.display(), ENDINGS.join(", ."));
            warn!(%file, "the file is skipped: only .{endings} are taken, each also with .gz");
            self.intake.books.skip_file("ending");
        }
        for [earlier, file] in self.ledger.finished.sift(&mut inputs) {
            warn!(
                file,
                earlier, "the file is skipped: it was done under its earlier name"
            );
            self.intake.books.skip_file("renamed");
        }
        Ok(inputs)
    }

    /// Gives the provenance too.
    fn attempt(&self, input: &Input) -> Result<(Done, String), Failure> {
        let unreadable = |error| Failure::Unreadable(error, 0);
        match self.attempts.deaths(input) {
            0 => {}
            MOST_DEATHS.. => {
                return Err(unreadable(Error::refused(format!(
                    "{}: is set aside, since the service died {MOST_DEATHS} times with it in hand; \
                    `touch` asks for it again",
                    input.path.display()
                ))));
            }
            deaths => warn!(
                file = input.name(),
                deaths, "the service died with this file in hand"
            ),
        }
        let output = self
            .output_name(input, self.folders.format.extension())
            .map_err(unreadable)?;
        let (draft, edition) = (self.ledger.draft(&output), self.intake.editions.newest());
        edition
            .provenance
            .store(&self.folders.output)
            .map_err(Failure::Blocked)?;
        let provenance = edition.provenance.id.clone();
        let work = AssertUnwindSafe(|| file::reconstruct(input, &draft, edition, self.intake));
        let done = self
            .attempts
            .make(input, || catch_unwind(work))
            .map_err(Failure::Blocked)?;
        let done = done.map_err(|_| unreadable(Error::stopped("its reader panicked")))??;
        Ok((done, provenance))
    }

    /// Fails only if the fault is not the file's.
    fn finish(&mut self, input: &Input) -> Result<()> {
        let (intake, start, file) = (self.intake, Instant::now(), input.name());
        let look = || Input::look(input.path.clone(), K::DETECTOR.needs_time);
        self.ledger.tidy()?;
        intake.editions.catch_up(&intake.service, STAGING);
        let done = self.attempt(input);
        let looks_cut = done.as_ref().map_or_else(
            |failure| matches!(failure, Failure::Unreadable(..)),
            |(done, _)| input.stamp.is_empty() || done.counts.ends_early(),
        );
        // One that is still being written, or was replaced, is met again.
        if look().map_or(done.is_err(), |now| now != *input)
            || (looks_cut && self.arrivals.may_yet_grow(input))
        {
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
                    ..Entry::default()
                };
                intake
                    .monitor
                    .health
                    .note_yield("file", &entry.counts, true);
                self.ledger.enter(input, entry, &intake.books)?;
                error!(file, %error, "the file cannot be read");
            }
            Ok((done, provenance)) => {
                let (output, counts) = (self.free_name(input, &done.sha256)?, done.counts);
                note.inspect(|note| _ = std::fs::remove_file(self.folders.output.join(note)));
                let (events, damaged) = (counts.events_in, counts.events_damaged());
                let rows_without_result = counts.rows_without_result();
                intake.monitor.health.note_yield("file", &counts, false);
                let entry = Entry {
                    output: Some(output.clone()),
                    error: None,
                    counts,
                    damaged_events: done.damaged_events,
                    sha256: Some(done.sha256),
                    provenance: Some(provenance),
                };
                self.ledger.enter(input, entry, &intake.books)?;
                let seconds = start.elapsed().as_secs_f64();
                intake.monitor.file_latency.observe(seconds);
                info!(
                    file,
                    output, events, damaged, rows_without_result, seconds, "the file is done"
                );
            }
        }
        self.attempts.forget(input);
        intake.monitor.files_waiting.dec();
        Ok(())
    }

    /// `NAME.csv`, unless other events' result or another's file has that name; then `NAME.2.csv`, and so on.
    fn free_name(&self, input: &Input, sha256: &str) -> Result<String> {
        let extension = self.folders.format.extension();
        let usual = self.output_name(input, extension)?;
        let is_free = |name: &String| self.folders.output.join(name).symlink_metadata().is_err();
        if is_free(&usual) {
            return Ok(usual);
        }
        let stem = &usual[..usual.len() - extension.len()];
        let own = self.ledger.results_of(input, sha256, stem)?;
        // The number must fit into a file's name.
        let stem = stem[..stem.floor_char_boundary(230)].trim_end_matches('.');
        let numbered = (2_u64..).map(|number| format!("{stem}.{number}.{extension}"));
        let mut names = [usual.clone()].into_iter().chain(numbered);
        let output = names
            .find(|name| own.contains(name) || is_free(name))
            .expect("the names never end");
        if output != usual {
            warn!(
                file = input.name(),
                output, "{usual} holds other events, and is kept"
            );
        }
        Ok(output)
    }

    /// Refuses a name that no rename could give.
    fn output_name(&self, input: &Input, extension: &str) -> Result<String> {
        let refuse = |path: &Path, cause| Error::in_file(path.display(), cause);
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
