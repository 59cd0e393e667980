//! The books: every event that comes in goes out intact, or is counted as damaged under one cause.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pulsegate_engine::{BackendName, Error, Result};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::state::{self, PRIVATE, open_alone};

const VERSION: u32 = 1;
/// Room for the stream's counts. Writing over one page needs no free space, and no kill can tear it.
const PAGE: usize = 4096;

/// Counts by name.
pub(crate) type Counts = BTreeMap<Cow<'static, str>, u64>;

/// Events' numbers, by the cause of their damage.
pub(crate) type DamagedEvents = BTreeMap<String, Vec<u64>>;

/// What became of some events.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub events_in: u64,
    /// Intact, and written or answered.
    pub events_out: u64,
    /// The others, each under one cause. Whatever was intact in them is written too.
    pub events_damaged: Counts,
    /// Digis, hits or digits.
    pub items: u64,
    /// Rows by status name.
    pub status: Counts,
    /// Losses of raw data by cause, as `run` counts them.
    pub damaged: Counts,
    /// What was passed over by right.
    pub skipped: Counts,
}

pub(crate) fn raise(counts: &mut Counts, name: impl Into<Cow<'static, str>>, by: u64) {
    if by > 0 {
        *counts.entry(name.into()).or_default() += by;
    }
}

pub(crate) fn raise_all(
    counts: &mut Counts,
    more: impl IntoIterator<Item = (impl Into<Cow<'static, str>>, u64)>,
) {
    for (name, by) in more {
        raise(counts, name, by);
    }
}

impl Tally {
    /// Events that came in and gave nothing.
    pub(crate) fn lost(cause: &'static str, events: u64) -> Self {
        let mut tally = Self::default();
        tally.lose(cause, events);
        tally
    }

    pub(crate) fn lose(&mut self, cause: &'static str, events: u64) {
        self.events_in += events;
        raise(&mut self.events_damaged, cause, events);
    }

    /// Of all causes.
    pub fn events_damaged(&self) -> u64 {
        self.events_damaged.values().sum()
    }

    /// Rows that are `invalid` or `no_conditions`.
    pub(crate) fn rows_without_result(&self) -> u64 {
        let names = ["invalid", "no_conditions"].into_iter();
        names.filter_map(|name| self.status.get(name)).sum()
    }

    /// Whether the data stopped before its end.
    pub(crate) fn ends_early(&self) -> bool {
        ["truncated", "event_missing"]
            .iter()
            .any(|&cause| self.damaged.contains_key(cause))
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.events_in += other.events_in;
        self.events_out += other.events_out;
        self.items += other.items;
        for (ours, theirs) in [
            (&mut self.events_damaged, &other.events_damaged),
            (&mut self.status, &other.status),
            (&mut self.damaged, &other.damaged),
            (&mut self.skipped, &other.skipped),
        ] {
            (theirs.iter()).for_each(|(name, &count)| raise(ours, name.clone(), count));
        }
    }
}

/// What a service has done, with what earlier ones left in its folders.
#[derive(Clone, Debug, Serialize)]
pub struct Account {
    /// Of this format.
    pub version: u32,
    pub kernel: &'static str,
    pub backend: BackendName,
    /// Of files and stream together.
    #[serde(flatten)]
    pub total: Tally,
    pub files_done: u64,
    pub files_failed: u64,
    /// Since this service started, by reason.
    pub files_skipped: Counts,
}

/// The counts at one moment.
#[derive(Clone, Debug, Default)]
pub(crate) struct Balance {
    pub files: Tally,
    pub files_done: u64,
    pub files_failed: u64,
    pub files_skipped: Counts,
    pub stream: Tally,
    /// Events of the stream that are in, and not yet answered.
    pub in_flight: u64,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    version: u32,
    /// The first service to find none enters its own.
    kernel: Option<String>,
    counts: Cow<'a, Tally>,
}

#[derive(Debug, Default)]
struct State {
    balance: Balance,
    /// Holds the stream's counts through a restart.
    store: Option<(File, &'static str)>,
    is_behind: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Books(Mutex<State>);

impl Books {
    /// Takes up the stream's counts where the last service in this folder left them.
    pub fn resume(&self, folder: &Path, kernel: &'static str) -> Result<()> {
        let path = folder.join(PRIVATE).join("stream.json");
        let file = open_alone(&path)?;
        let text = io::read_to_string(&file).map_err(|error| Error::io(path.display(), error))?;
        let mut tally = match state::parse::<Stored>(text.as_bytes(), VERSION) {
            _ if text.trim().is_empty() => Tally::default(),
            Ok(Stored {
                kernel: Some(theirs),
                ..
            }) if theirs != kernel => {
                let cause = format!("this state folder is {theirs}'s; give {kernel} another");
                return Err(Error::in_file(path.display(), cause));
            }
            Ok(stored) => stored.counts.into_owned(),
            Err(cause) => {
                let cause = format!("{cause}; remove it to count from zero");
                return Err(Error::in_file(path.display(), cause));
            }
        };
        let settled = tally.events_out + tally.events_damaged();
        let unanswered = tally.events_in.saturating_sub(settled);
        raise(&mut tally.events_damaged, "killed", unanswered);
        let mut state = self.0.lock();
        (state.balance.stream, state.store) = (tally, Some((file, kernel)));
        state.save();
        Ok(())
    }

    pub fn balance(&self) -> Balance {
        self.0.lock().balance.clone()
    }

    pub fn account(&self, kernel: &'static str, backend: BackendName) -> Account {
        let mut balance = self.balance();
        balance.files.add(&balance.stream);
        Account {
            version: VERSION,
            kernel,
            backend,
            total: balance.files,
            files_done: balance.files_done,
            files_failed: balance.files_failed,
            files_skipped: balance.files_skipped,
        }
    }

    pub fn enter_file(&self, tally: &Tally, has_failed: bool) {
        let balance = &mut self.0.lock().balance;
        balance.files.add(tally);
        balance.files_done += u64::from(!has_failed);
        balance.files_failed += u64::from(has_failed);
    }

    pub fn skip_file(&self, reason: &'static str) {
        raise(&mut self.0.lock().balance.files_skipped, reason, 1);
    }

    /// Counts events of the stream in.
    pub fn admit(self: &Arc<Self>, events: u64) -> Ticket {
        let mut state = self.0.lock();
        state.balance.stream.events_in += events;
        state.balance.in_flight += events;
        state.save();
        Ticket {
            books: self.clone(),
            events,
            fate: None,
        }
    }
}

impl State {
    fn save(&mut self) {
        let Some((file, kernel)) = &self.store else {
            return;
        };
        let counts = Cow::Borrowed(&self.balance.stream);
        let stored = Stored {
            version: VERSION,
            kernel: Some(kernel.to_string()),
            counts,
        };
        let mut page = serde_json::to_vec(&stored).expect("counts are plain values");
        page.resize(page.len().max(PAGE), b' ');
        let written = file.write_all_at(&page, 0);
        if let Some(error) = written.as_ref().err().filter(|_| !self.is_behind) {
            warn!(%error, "the stream's counts cannot be saved, and a restart would set them back");
        }
        self.is_behind = written.is_err();
    }
}

/// Events in flight. However they end, dropping this counts them.
pub(crate) struct Ticket {
    books: Arc<Books>,
    events: u64,
    fate: Option<Tally>,
}

impl Ticket {
    pub fn settle(mut self, fate: Tally) {
        self.fate = Some(fate);
    }

    pub fn lose(self, cause: &'static str) {
        let fate = Tally::lost(cause, self.events);
        self.settle(fate);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut fate =
            (self.fate.take()).unwrap_or_else(|| Tally::lost("undelivered", self.events));
        // They were counted as they came.
        fate.events_in = 0;
        let mut state = self.books.0.lock();
        state.balance.stream.add(&fate);
        state.balance.in_flight -= self.events;
        state.save();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_in_flight_at_a_kill_are_counted_at_the_next_start() {
        let folder = tempfile::tempdir().unwrap();
        let books = Arc::new(Books::default());
        books.resume(folder.path(), "hcal").unwrap();
        drop(books.admit(2));
        let _in_flight = books.admit(3);
        books.0.lock().store = None;

        let next = Books::default();
        next.resume(folder.path(), "hcal").unwrap();
        let mut expected = Tally::lost("undelivered", 2);
        expected.lose("killed", 3);
        assert_eq!(next.balance().stream, expected);
    }
}
