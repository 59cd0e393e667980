//! What a job met on its way: damage, data that is not its business, and warnings.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// After this many reports of damage, only the first of each further cause is reported.
const REPORTS: u64 = 10;
const WARNINGS: usize = 100;

/// Counts by cause.
pub type Counts = BTreeMap<&'static str, u64>;

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// A shared handle: clones add to the same counts. By default nobody hears the messages.
#[derive(Clone, Default, derive_more::Debug)]
pub struct Log(#[debug(skip)] Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    damaged: Counts,
    lost_events: Counts,
    skipped: Counts,
    losses: u64,
    warned: BTreeSet<String>,
    listener: Option<Listener>,
    /// Of a log that keeps its losses for another: each one's cause and message.
    kept: Option<Vec<(&'static str, String)>>,
}

impl Log {
    /// `listener` hears each warning once, and the first few losses.
    pub fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let log = Self::default();
        log.state().listener = Some(Arc::new(listener));
        log
    }

    /// A log with the same listener, and counts of its own.
    pub fn fresh(&self) -> Self {
        let log = Self::default();
        log.state().listener = self.state().listener.clone();
        log
    }

    /// A log that keeps its losses for [`Self::absorb`].
    pub(crate) fn deferred() -> Self {
        let log = Self::default();
        log.state().kept = Some(Vec::new());
        log
    }

    /// Counts and reports what was met in one event that was unpacked apart from its reader.
    pub fn absorb(&self, event: &Self) {
        let (event, mut state) = (event.state(), self.state());
        for (cause, message) in event.kept.iter().flatten() {
            state.damage(cause, 1, message);
        }
        for (cause, count) in &event.skipped {
            *state.skipped.entry(cause).or_default() += count;
        }
    }

    /// Passes a message on, unless it was given before or a hundred others were.
    pub fn warn_once(&self, message: impl Display) {
        let (mut state, message) = (self.state(), message.to_string());
        if state.warned.len() <= WARNINGS && state.warned.insert(message.clone()) {
            let is_last = state.warned.len() > WARNINGS;
            state.tell(match is_last {
                true => "further warnings are not shown",
                false => &message,
            });
        }
    }

    /// Losses of raw data.
    pub fn damaged(&self) -> Counts {
        self.state().damaged.clone()
    }

    /// What was passed over by right, such as other detectors' fragments.
    pub fn skipped(&self) -> Counts {
        self.state().skipped.clone()
    }

    /// Those of [`Self::damaged`] that are whole events, which no reader gave.
    pub fn lost_events(&self) -> Counts {
        self.state().lost_events.clone()
    }

    pub(crate) fn damage(&self, cause: &'static str, place: Place, detail: impl Display) {
        self.state()
            .damage(cause, 1, format_args!("{place}: {detail}"));
    }

    pub(crate) fn lose_events(
        &self,
        cause: &'static str,
        count: u64,
        place: Place,
        detail: impl Display,
    ) {
        let mut state = self.state();
        *state.lost_events.entry(cause).or_default() += count;
        state.damage(cause, count, format_args!("{place}: {detail}"));
    }

    #[inline]
    pub(crate) fn skip(&self, cause: &'static str, count: u64) {
        if count > 0 {
            *self.state().skipped.entry(cause).or_default() += count;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn damage(&mut self, cause: &'static str, count: u64, message: impl Display) {
        self.losses += 1;
        let total = self.damaged.entry(cause).or_default();
        *total += count;
        let is_told = *total == count || self.losses <= REPORTS;
        if let Some(kept) = &mut self.kept {
            kept.push((
                cause,
                if is_told {
                    message.to_string()
                } else {
                    String::new()
                },
            ));
        } else if is_told {
            self.tell(&format!("{message} [{cause}]"));
        }
    }

    fn tell(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }
}

/// Where in a raw file something lies.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub file: &'a str,
    pub offset: u64,
    pub event: Option<u64>,
    /// The kind of source, such as FED, and its number.
    pub source: Option<(&'static str, u16)>,
    /// The offset is that of packed data, inside which nothing has an offset in the file.
    pub is_packed: bool,
}

impl<'a> Place<'a> {
    pub fn new(file: &'a str, offset: u64) -> Self {
        Self {
            file,
            offset,
            event: None,
            source: None,
            is_packed: false,
        }
    }

    pub fn packed(self) -> Self {
        Self {
            is_packed: true,
            ..self
        }
    }

    pub fn after(self, bytes: usize) -> Self {
        Self {
            offset: self.offset + if self.is_packed { 0 } else { bytes as u64 },
            ..self
        }
    }

    pub fn of(self, kind: &'static str, number: u16) -> Self {
        Self {
            source: Some((kind, number)),
            ..self
        }
    }
}

impl Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, byte {}", self.file, self.offset)?;
        if let Some(event) = self.event {
            write!(f, ", event {event}")?;
        }
        self.source
            .map_or(Ok(()), |(kind, number)| write!(f, ", {kind} {number}"))
    }
}
