//! Reading, reconstruction and writing, side by side, with one batch in each.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use pulsegate_formats::{Calendar, EventReader, Results, Set, TableWriter};
use pulsegate_kernels::{Batch, Event, Status};
use rayon::prelude::*;

use crate::backends::BATCH_ITEMS;
use crate::inputs::Inputs;
use crate::{Backend, Error, Kernel, Log, Result};

/// Events that share their conditions, and what became of them.
pub struct Part<K: Kernel> {
    pub batch: Batch<K::Item>,
    /// `None` if no interval of validity covers these events.
    pub conditions: Option<Set<K::Conditions>>,
    /// Digis, hits or digits.
    pub size: usize,
    /// For each backend, one outcome for each item.
    pub outcomes: Vec<Vec<K::Outcome>>,
}

impl<K: Kernel> Part<K> {
    pub fn new(conditions: Option<Set<K::Conditions>>) -> Self {
        Self {
            batch: Batch::default(),
            conditions,
            size: 0,
            outcomes: Vec::new(),
        }
    }

    /// How much of a batch it fills. Empty events are not free.
    pub fn weight(&self) -> usize {
        self.size.max(self.batch.spans().len())
    }

    /// Writes the first backend's rows.
    pub fn write(&self, table: &mut TableWriter) -> Result<()> {
        let results = Results::<K>::new(&self.batch, &self.outcomes[0]);
        table.results(&results, self.set_name())
    }

    /// The digis, hits or digits that it turned out to hold.
    pub fn count(&self) -> usize {
        (self.batch.items().iter().zip(&self.outcomes[0]))
            .map(|(item, outcome)| K::count(item, outcome))
            .sum()
    }

    /// The first backend's rows that have each status, by its name.
    pub fn statuses(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let mut counts = [0_u64; 256];
        match self.conditions {
            None => counts[usize::from(Status::NO_CONDITIONS.bits())] = self.count() as u64,
            Some(_) => (self.batch.items().iter().zip(&self.outcomes[0]))
                .flat_map(|(item, outcome)| K::records(item, outcome))
                .for_each(|record| counts[usize::from(K::status(record).bits())] += 1),
        }
        let met = (0..=u8::MAX).zip(counts).filter(|&(_, count)| count > 0);
        met.flat_map(|(bits, count)| {
            Status::from_bits_truncate(bits)
                .names()
                .map(move |name| (name, count))
        })
    }

    /// Each event with its items and one backend's outcomes.
    pub fn events(
        &self,
        backend: usize,
    ) -> impl Iterator<Item = (&Event, &[K::Item], &[K::Outcome])> {
        let (items, outcomes) = (self.batch.items(), &self.outcomes[backend]);
        let spans = self.batch.spans().iter();
        spans.map(|(event, span)| (event, &items[span.clone()], &outcomes[span.clone()]))
    }

    /// Each of one backend's rows, with its event and its item.
    pub(crate) fn records(
        &self,
        backend: usize,
    ) -> impl Iterator<Item = (&Event, &K::Item, &K::Record)> {
        let outcomes = self.batch.iter().zip(&self.outcomes[backend]);
        outcomes.flat_map(|((event, item), outcome)| {
            let records = K::records(item, outcome).iter();
            records.map(move |record| (event, item, record))
        })
    }

    /// Empty if the conditions have no intervals, or none that covers these events.
    pub fn set_name(&self) -> &str {
        self.conditions.as_ref().map_or("", |set| &set.name)
    }
}

/// Tells sets apart that differ in more than their names.
fn address<C>(set: Option<&Set<C>>) -> Option<usize> {
    set.map(|set| Arc::as_ptr(&set.tables).addr())
}

/// Cuts events into batches. Each has a part for every run of events that share their conditions.
pub struct Batcher<'a, K: Kernel> {
    pub calendar: &'a Calendar<K::Conditions>,
    pub log: &'a Log,
    /// A batch ends with the event that brings it to this many digis, hits or digits.
    pub size: usize,
}

/// A batch holds on to its conditions, so it ends at this many.
const MOST_SETS: usize = 16;

type Parts<K> = Vec<Part<K>>;

impl<K: Kernel> Batcher<'_, K> {
    /// `read` appends the next event's items.
    pub fn next(
        &self,
        mut read: impl FnMut(&mut Vec<K::Item>) -> Result<Option<Event>>,
    ) -> Result<Option<Parts<K>>> {
        let (mut parts, mut sets, mut items) = (Parts::<K>::new(), BTreeSet::new(), Vec::new());
        let (mut size, mut events) = (0, 0);
        while size < self.size
            && events < self.size.max(BATCH_ITEMS)
            && sets.len() < MOST_SETS
            && let Some(event) = read(&mut items)?
        {
            let conditions = self.calendar.covering(&event)?;
            let part = match parts.last_mut() {
                Some(last) if Set::is_same(last.conditions.as_ref(), conditions.as_ref()) => last,
                _ => {
                    if conditions.is_none() {
                        self.log.warn_once(uncovered(&event));
                    }
                    let part = parts.push_mut(Part::new(conditions));
                    sets.insert(address(part.conditions.as_ref()));
                    part
                }
            };
            let own: usize = items.iter().map(K::size).sum();
            (part.size, size, events) = (part.size + own, size + own, events + 1);
            // An event that fills a batch is not copied.
            match part.batch.spans() {
                [] if own >= self.size => part.batch = Batch::of_event(event, take(&mut items)),
                _ => part.batch.push_event(event, items.drain(..)),
            }
        }
        Ok(Some(parts).filter(|parts| !parts.is_empty()))
    }
}

pub(crate) fn uncovered(event: &Event) -> String {
    let known = [("run", event.run), ("lumi", event.lumi)].into_iter();
    let known: String = known
        .filter_map(|(name, n)| Some(format!(", {name} {}", n?)))
        .collect();
    let hint = if event.run.is_none() {
        "; an input without runs may need --run"
    } else {
        ""
    };
    format!(
        "no interval of validity covers event {}{known}{hint}",
        event.number
    )
}

/// Events, and the conditions that cover them.
pub(crate) type Covered<'a, K> = (
    &'a Batch<<K as pulsegate_kernels::Kernel>::Item>,
    Option<&'a Set<<K as pulsegate_kernels::Kernel>::Conditions>>,
);

/// For each backend, one outcome for each item.
type Outcomes<K> = Vec<Vec<<K as pulsegate_kernels::Kernel>::Outcome>>;

/// Backends, with the conditions that they hold.
pub struct Workers<K: Kernel> {
    pub backends: Vec<Box<dyn Backend<K>>>,
    loaded: Option<Arc<K::Conditions>>,
    /// Memory for events that are done together.
    joined: Batch<K::Item>,
    /// Spent in reconstruction.
    pub seconds: f64,
}

impl<K: Kernel> Workers<K> {
    pub fn new(backends: Vec<Box<dyn Backend<K>>>) -> Self {
        Self {
            backends,
            loaded: None,
            joined: Batch::default(),
            seconds: 0.0,
        }
    }

    /// Gives each part its outcomes.
    pub fn work(&mut self, parts: Vec<&mut Part<K>>) -> Result<()> {
        let covered = parts
            .iter()
            .map(|part| (&part.batch, part.conditions.as_ref()));
        let outcomes = self.outcomes(&Vec::from_iter(covered))?;
        for (part, outcomes) in parts.into_iter().zip(outcomes) {
            part.outcomes = outcomes;
        }
        Ok(())
    }

    /// Batches with the same tables are done together, so that each set is loaded once.
    pub(crate) fn outcomes(&mut self, batches: &[Covered<K>]) -> Result<Vec<Outcomes<K>>> {
        let (mut found, mut waiting) = (
            vec![Vec::new(); batches.len()],
            Vec::from_iter(0..batches.len()),
        );
        while let Some(&first) = waiting.first() {
            let (batch, set) = batches[first];
            let is_alike = |at: &mut usize| address(batches[*at].1) == address(set);
            let alike = Vec::from_iter(waiting.extract_if(.., is_alike));
            if alike.len() == 1 {
                found[first] = self.reconstruct(set, batch)?;
                continue;
            }
            let mut joined = take(&mut self.joined);
            let spans = Vec::from_iter(alike.iter().map(|&at| {
                let start = joined.items().len();
                joined.append(batches[at].0);
                start..joined.items().len()
            }));
            let outcomes = self.reconstruct(set, &joined)?;
            joined.clear();
            self.joined = joined;
            for (backend, outcomes) in self.backends.iter_mut().zip(outcomes) {
                let own = spans.par_iter().map(|span| outcomes[span.clone()].to_vec());
                for (&at, own) in alike.iter().zip(own.collect::<Vec<_>>()) {
                    found[at].push(own);
                }
                backend.reuse(outcomes);
            }
        }
        Ok(found)
    }

    pub fn load(&mut self, tables: &Arc<K::Conditions>) -> Result<()> {
        if self.loaded.as_ref().map(Arc::as_ptr) != Some(Arc::as_ptr(tables)) {
            for backend in &mut self.backends {
                backend.load(tables)?;
            }
            self.loaded = Some(tables.clone());
        }
        Ok(())
    }

    fn reconstruct(
        &mut self,
        set: Option<&Set<K::Conditions>>,
        batch: &Batch<K::Item>,
    ) -> Result<Outcomes<K>> {
        let items = batch.items().len();
        let Some(Set { tables, .. }) = set.filter(|_| items > 0) else {
            let outcomes = Vec::from_iter(batch.items().iter().map(K::uncovered));
            return Ok(vec![outcomes; self.backends.len()]);
        };
        self.load(tables)?;
        let start = Instant::now();
        let outcomes =
            self.backends
                .iter_mut()
                .map(|backend| match backend.reconstruct(batch)? {
                    outcomes if outcomes.len() == items => Ok(outcomes),
                    outcomes => Err(Error::Stopped(format!(
                        "a backend gave {} results for {items} items",
                        outcomes.len()
                    ))),
                });
        let outcomes = outcomes.collect();
        self.seconds += start.elapsed().as_secs_f64();
        outcomes
    }

    /// Hands every batch to `sink`, in order. With one thread in the pool, no other is started.
    pub(crate) fn drain(
        &mut self,
        mut inputs: Inputs<K>,
        calendar: &Calendar<K::Conditions>,
        log: &Log,
        mut sink: impl FnMut(&Part<K>) -> Result<()> + Send,
    ) -> Result<()> {
        let sizes = self.backends.iter().map(|backend| backend.batch_items());
        let batcher = Batcher::<K> {
            calendar,
            log,
            size: sizes.fold(1, usize::max),
        };
        let mut next = move || batcher.next(|items| inputs.read_event(items));
        let (to_reuse, written) = mpsc::channel::<Vec<Vec<K::Outcome>>>();
        let mut sink = move |part: Part<K>| sink(&part).map(|()| _ = to_reuse.send(part.outcomes));
        let mut work = |mut parts: Parts<K>| {
            for outcomes in written.try_iter() {
                (self.backends.iter_mut().zip(outcomes))
                    .for_each(|(backend, spent)| backend.reuse(spent));
            }
            self.work(parts.iter_mut().collect()).map(|()| parts)
        };
        if rayon::current_num_threads() == 1 {
            while let Some(part) = next()? {
                work(part)?.into_iter().try_for_each(&mut sink)?;
            }
            return Ok(());
        }
        std::thread::scope(|scope| {
            let (to_work, read) = mpsc::sync_channel(0);
            let (to_sink, worked) = mpsc::sync_channel::<Parts<K>>(0);
            scope.spawn(move || {
                while let Some(part) = next().transpose() {
                    let has_failed = part.is_err();
                    if to_work.send(part).is_err() || has_failed {
                        break;
                    }
                }
            });
            let writer = scope.spawn(move || worked.into_iter().flatten().try_for_each(sink));
            for part in read {
                if to_sink.send(work(part?)?).is_err() {
                    break;
                }
            }
            drop(to_sink);
            writer
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
