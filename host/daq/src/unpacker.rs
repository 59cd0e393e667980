//! From one sender's bytes to parts, with each loss blamed on one event.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use pulsegate_engine::{Batcher, Kernel, Log, Result};
use pulsegate_formats::{Counts, EventReader, InputOptions, Layout, Opener, Source};
use pulsegate_kernels::{Event, KernelSettings};

use crate::accounts::{self, DamagedEvents, Tally, raise};
use crate::conditions::Edition;
use crate::intake::Intake;
use crate::parcel::Parcel;

pub(crate) const LISTED_EVENTS: u64 = 10_000;

/// What a sender says of its events, beyond their bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Labels {
    /// For events that carry none.
    pub run: Option<u32>,
    pub lumi: Option<u32>,
    /// It overrides any table.
    pub time: Option<u64>,
    pub numbering: Numbering,
}

/// How the TPC's time frames are numbered.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Numbering {
    /// As `run` does.
    #[default]
    WholeFile,
    /// By their orbits, and the first need not be frame 0.
    Excerpt,
    From(u64),
}

pub(crate) struct Unpacker<K: Kernel> {
    pub edition: Arc<Edition<K>>,
    opener: Opener<K::Item>,
    log: Log,
    /// Hears what a backend finds in the raw data.
    later: Log,
    /// What has been taken from the log: losses, what was skipped, and the losses that are events.
    booked: (Counts, Counts, Counts),
}

impl<K: Kernel> Unpacker<K> {
    pub fn new(
        edition: Arc<Edition<K>>,
        intake: &Intake<K>,
        options: &InputOptions,
    ) -> Result<Self> {
        let log = intake.service.job.log.fresh();
        Ok(Self {
            opener: K::opener(&edition.folder, &intake.settings, options)?,
            edition,
            later: log.fresh(),
            log,
            booked: Default::default(),
        })
    }

    pub fn open(
        &mut self,
        source: Source,
        mut labels: Labels,
        intake: &Intake<K>,
    ) -> Result<Parts<'_, K>> {
        // An earlier source that was refused may have left some.
        self.booked = (
            self.log.damaged(),
            self.log.skipped(),
            self.log.lost_events(),
        );
        let source = source.reporting_to(&self.log);
        let (reader, job) = ((self.opener)(source)?, &intake.service.job);
        if reader.numbers_frames() {
            labels.numbering = Numbering::WholeFile;
        }
        (labels.run, labels.lumi) = (labels.run.or(job.run), labels.lumi.or(job.lumi));
        let (contents, mut layout) = (reader.contents(), Layout::default());
        layout.runs = contents.runs || labels.run.is_some();
        (layout.sets, layout.mode) = (self.edition.calendar.varies(), intake.settings.mode());
        layout.amplitudes = K::has_extras(contents, intake.service.amplitudes);
        Ok(Parts {
            unpacker: self,
            reader,
            labels,
            layout,
            weight: intake.queue.batch_weight(),
            blame: None,
            damaged_events: BTreeMap::new(),
            tally: Tally::default(),
        })
    }
}

/// The events of one file or frame.
pub(crate) struct Parts<'a, K: Kernel> {
    unpacker: &'a mut Unpacker<K>,
    reader: Box<dyn EventReader<K::Item>>,
    labels: Labels,
    /// The columns that `run` would write.
    pub layout: Layout,
    weight: usize,
    /// The first loss of an event that has given only some of its pieces.
    blame: Option<&'static str>,
    /// The numbers of the first events that are given though they are damaged, by cause.
    pub damaged_events: DamagedEvents,
    /// The events in, and the damage. Those that are out are counted as they are written.
    pub tally: Tally,
}

impl<K: Kernel> Parts<'_, K> {
    /// The parcels of one batch, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<Vec<Parcel<K>>>> {
        let edition = self.unpacker.edition.clone();
        let log = self.unpacker.log.clone();
        let mut are_intact = VecDeque::new();
        let batcher = Batcher::<K> {
            calendar: &edition.calendar,
            log: &log,
            size: self.weight,
        };
        let parts = batcher.next(|items| {
            let (event, is_intact) = self.read_event(items)?.unzip();
            are_intact.extend(is_intact);
            Ok(event)
        })?;
        take_news(
            log.skipped(),
            &mut self.unpacker.booked.1,
            &mut self.tally.skipped,
        );
        let parcel = |part: pulsegate_engine::Part<K>| {
            let intact = are_intact.drain(..part.batch.spans().len()).collect();
            let parcel = Parcel {
                part,
                edition: edition.number,
                intact,
                log: self.unpacker.later.clone(),
            };
            parcel
                .event_without_conditions()
                .inspect(|event| log.warn_once(lack(event)));
            parcel
        };
        Ok(parts.map(|parts| parts.into_iter().map(parcel).collect()))
    }

    fn read_event(&mut self, items: &mut Vec<K::Item>) -> Result<Option<(Event, bool)>> {
        let mut event = self.reader.read_event(items)?;
        let is_first = self.tally.events_in == 0;
        let is_empty = items.iter().all(|item| K::size(item) == 0);
        // The reader begins with frame 0 even where the pages do not.
        if self.labels.numbering == Numbering::Excerpt && is_first && is_empty {
            let mut later = Vec::new();
            if let Some(next) = self.reader.read_event(&mut later)? {
                (event, *items) = (Some(next), later);
            }
        }
        let Unpacker { log, booked, .. } = &mut *self.unpacker;
        let mut losses = take_news(log.damaged(), &mut booked.0, &mut self.tally.damaged);
        // Whole events that were lost are no part of this one.
        for (cause, count) in take_news(log.lost_events(), &mut booked.2, &mut Default::default()) {
            self.tally.lose(cause, count);
            losses.remove(cause);
        }
        self.blame = self.blame.or(losses.into_keys().next());
        if event.is_some() && !K::ends_event(items) {
            return Ok(event.map(|event| (self.labels.apply(event), false)));
        }
        let cause = self.blame.take();
        match cause {
            Some(cause) => self.tally.lose(cause, 1),
            None => self.tally.events_in += u64::from(event.is_some()),
        }
        let event = event.map(|event| self.labels.apply(event));
        if let Some((cause, event)) = cause.zip(event) {
            let listed = self.damaged_events.entry(cause.into()).or_default();
            listed.extend(
                Some(event.number).filter(|_| self.tally.events_damaged() <= LISTED_EVENTS),
            );
        }
        Ok(event.map(|event| (event, cause.is_none())))
    }
}

impl Labels {
    fn apply(&self, event: Event) -> Event {
        Event {
            run: event.run.or(self.run),
            lumi: event.lumi.or(self.lumi),
            time: self.time.or(event.time),
            number: match self.numbering {
                Numbering::From(first) => first.saturating_add(event.number),
                _ => event.number,
            },
        }
    }
}

fn lack(event: &Event) -> String {
    let section = match event.run.zip(event.lumi) {
        Some((run, lumi)) => format!("of run {run}, lumi {lumi}"),
        None => "without a run and a luminosity section".into(),
    };
    format!("events {section} have no conditions: no interval covers them, or ECAL has no time")
}

/// What `now` has beyond `booked`, which catches up. It is also added to `total`.
fn take_news(mut now: Counts, booked: &mut Counts, total: &mut accounts::Counts) -> Counts {
    now.retain(|&name, count| {
        *count -= booked.insert(name, *count).unwrap_or(0);
        raise(total, name, *count);
        *count > 0
    });
    now
}
