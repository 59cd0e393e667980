//! One file, from its raw bytes to a table of results.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use pulsegate_engine::{Error, Kernel, Result, hashes};
use pulsegate_formats::{Source, TableWriter};
use tracing::warn;

use super::input::Input;
use crate::accounts::{DamagedEvents, Tally};
use crate::conditions::Edition;
use crate::intake::Intake;
use crate::parcel::Origin;
use crate::queue::{Promise, Sender, broken_promise};
use crate::unpacker::{LISTED_EVENTS, Labels, Unpacker};

pub(super) struct Done {
    pub counts: Tally,
    pub damaged_events: DamagedEvents,
    /// Of the input.
    pub sha256: String,
}

/// Whose fault it is.
pub(super) enum Failure {
    /// The file's, after so many of its events.
    Unreadable(Error, u64),
    /// Ours, such as a full disk. The file is tried again.
    Blocked(Error),
}

/// `EMFILE` and `ENFILE`, for which there is no kind of error.
const NO_DESCRIPTORS: [i32; 2] = [24, 23];

fn open(path: &Path) -> Result<Arc<File>, Failure> {
    // Opening a pipe would wait for its writer.
    let file = path
        .metadata()
        .and_then(|metadata| match metadata.is_file() {
            true => File::open(path),
            false => Err(io::Error::other("is not a regular file")),
        });
    file.map(Arc::new).map_err(|error| {
        let is_ours = error
            .raw_os_error()
            .is_some_and(|code| NO_DESCRIPTORS.contains(&code));
        match (is_ours, Error::io(path.display(), error)) {
            (true, error) => Failure::Blocked(error),
            (false, error) => Failure::Unreadable(error, 0),
        }
    })
}

/// Writes to `draft` what `run` would.
pub(super) fn reconstruct<K: Kernel>(
    input: &Input,
    draft: &Path,
    edition: Arc<Edition<K>>,
    intake: &Intake<K>,
) -> Result<Done, Failure> {
    let (file, times) = (open(&input.path)?, input.times_path());
    times.as_deref().map(open).transpose()?;
    let mut options = intake.service.job.input_options.clone();
    options.event_times = times;
    let unpacker = Unpacker::new(edition, intake, &options);
    let mut unpacker = unpacker.map_err(|error| Failure::Unreadable(error, 0))?;
    let has_failed = Arc::new(AtomicBool::default());
    let failure = has_failed.clone();
    let watch = move |read: io::Result<usize>| read.inspect_err(|_| failure.store(true, Relaxed));
    // Some readers also write, to a temporary file.
    let blame = |error, events| match error {
        Error::Stopped(_) if !has_failed.load(Relaxed) => Failure::Blocked(error),
        _ => Failure::Unreadable(error, events),
    };
    let name = input.path.display().to_string();
    let source = Source::of_file(&name, file.clone(), Arc::new(watch));
    let parts = source.and_then(|source| unpacker.open(source, Labels::default(), intake));
    let mut parts = parts.map_err(|error| blame(error, 0))?;
    let (layout, columns) = (parts.layout, K::outcome_columns(parts.layout));
    let mut table = TableWriter::create(Some(draft), &columns, layout).map_err(Failure::Blocked)?;

    // Enough parts are under way to keep every device busy.
    let (promise, promises) = mpsc::sync_channel::<Promise<K>>(intake.service.devices.len().max(1));
    let (read, written) = std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let (mut tally, mut found) = (Tally::default(), Vec::new());
            for promise in promises {
                let part = promise.blocking_recv().unwrap_or_else(broken_promise);
                let part = part.map_err(|error| match error {
                    Error::Refused(_) => Failure::Unreadable(error, 0),
                    _ => Failure::Blocked(error),
                })?;
                let damaged = part
                    .write(&mut table, &mut tally)
                    .map_err(Failure::Blocked)?;
                found.extend(
                    damaged
                        .into_iter()
                        .filter(|_| tally.events_damaged() <= LISTED_EVENTS),
                );
            }
            Ok((tally, found))
        });
        let mut read = || {
            let (queue, origin) = (&intake.queue, Origin::File(file.clone()));
            let submit =
                |parcel| queue.submit(parcel, Sender::Files, origin.clone(), Instant::now());
            while let Some(batch) = parts.read()?
                && batch
                    .into_iter()
                    .all(|parcel| promise.send(submit(parcel)).is_ok())
            {}
            Ok(())
        };
        let read = read();
        drop(promise);
        (read, writer.join())
    });
    let written = written.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let mut tally = parts.tally;
    read.map_err(|error| blame(error, tally.events_in))?;
    match written {
        Ok((written, found)) => {
            tally.add(&written);
            for (cause, events) in found {
                let listed = parts.damaged_events.entry(cause).or_default();
                listed.extend(events);
            }
        }
        Err(Failure::Unreadable(error, _)) => {
            return Err(Failure::Unreadable(error, tally.events_in));
        }
        Err(blocked) => return Err(blocked),
    }
    if tally.items == 0 {
        warn!("{} holds no {} data", input.path.display(), K::NAME);
    }
    let unreadable =
        |error| Failure::Unreadable(Error::io(input.path.display(), error), tally.events_in);
    // The readers have left the file's own position at its start.
    let sha256 = hashes::of_reader(&*file).map_err(unreadable)?;
    table.finish().map_err(Failure::Blocked)?;
    Ok(Done {
        counts: tally,
        damaged_events: parts.damaged_events,
        sha256,
    })
}
