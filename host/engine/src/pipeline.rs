//! Reading, reconstruction and writing, side by side, with one batch in each.

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use pulsegate_formats::{Calendar, EventReader, Set};
use pulsegate_kernels::{Batch, Event};

use crate::backends::BATCH_ITEMS;
use crate::inputs::Inputs;
use crate::{Backend, Error, Kernel, Log, Result};

/// Events that share their conditions, and what became of them.
pub struct Reconstructed<K: Kernel> {
    pub(crate) batch: Batch<K::Item>,
    /// `None` if no interval of validity covers these events.
    pub(crate) conditions: Option<Set<K::Conditions>>,
    /// For each backend, one outcome for each item.
    pub(crate) outcomes: Vec<Vec<K::Outcome>>,
}

impl<K: Kernel> Reconstructed<K> {
    /// Each event with its items and one backend's outcomes.
    pub(crate) fn events(
        &self,
        backend: usize,
    ) -> impl Iterator<Item = (&Event, &[K::Item], &[K::Outcome])> {
        let (items, outcomes) = (self.batch.items(), &self.outcomes[backend]);
        let spans = self.batch.spans().iter();
        spans.map(|(event, span)| (event, &items[span.clone()], &outcomes[span.clone()]))
    }

    /// Tells sets apart that differ in more than their names.
    fn tables(&self) -> Option<usize> {
        self.conditions
            .as_ref()
            .map(|set| Arc::as_ptr(&set.tables).addr())
    }

    /// Empty if the conditions have no intervals, or none that covers these events.
    pub(crate) fn set_name(&self) -> &str {
        self.conditions.as_ref().map_or("", |set| &set.name)
    }
}

/// Cuts the input into batches. Each has a part for every run of events that share their conditions.
pub(crate) struct Batches<'a, K: Kernel> {
    inputs: Inputs<K>,
    calendar: &'a Calendar<K::Conditions>,
    log: &'a Log,
    size: usize,
    items: Vec<K::Item>,
}

/// A batch holds on to its conditions, so it ends at this many.
const MOST_SETS: usize = 16;

type Parts<K> = Vec<Reconstructed<K>>;

impl<'a, K: Kernel> Batches<'a, K> {
    pub fn new(
        inputs: Inputs<K>,
        calendar: &'a Calendar<K::Conditions>,
        log: &'a Log,
        size: usize,
    ) -> Self {
        Self {
            inputs,
            calendar,
            log,
            size,
            items: Vec::new(),
        }
    }

    fn next(&mut self) -> Result<Option<Parts<K>>> {
        let (mut parts, mut sets, mut size, mut events) =
            (Parts::<K>::new(), BTreeSet::new(), 0, 0);
        while size < self.size
            && events < self.size.max(BATCH_ITEMS)
            && sets.len() < MOST_SETS
            && let Some(event) = self.inputs.read_event(&mut self.items)?
        {
            let conditions = self.calendar.covering(&event)?;
            let part = match parts.last_mut() {
                Some(last) if Set::is_same(last.conditions.as_ref(), conditions.as_ref()) => last,
                _ => {
                    if conditions.is_none() {
                        self.log.warn_once(uncovered(&event));
                    }
                    let part = parts.push_mut(Reconstructed {
                        batch: Batch::default(),
                        conditions,
                        outcomes: Vec::new(),
                    });
                    sets.insert(part.tables());
                    part
                }
            };
            (size, events) = (
                size + self.items.iter().map(K::size).sum::<usize>(),
                events + 1,
            );
            part.batch.push_event(event, self.items.drain(..));
        }
        Ok(Some(parts).filter(|parts| !parts.is_empty()))
    }
}

fn uncovered(event: &Event) -> String {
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

/// Backends, with the conditions that they hold.
pub(crate) struct Workers<K: Kernel> {
    pub backends: Vec<Box<dyn Backend<K>>>,
    loaded: Option<Arc<K::Conditions>>,
    /// Spent in reconstruction.
    pub seconds: f64,
}

impl<K: Kernel> Workers<K> {
    pub fn new(backends: Vec<Box<dyn Backend<K>>>) -> Self {
        Self {
            backends,
            loaded: None,
            seconds: 0.0,
        }
    }

    /// Parts with the same tables are done together, so that each set is loaded once.
    fn work(&mut self, mut parts: Parts<K>) -> Result<Parts<K>> {
        let mut waiting = Vec::from_iter(&mut parts);
        while let Some(tables) = waiting.first().map(|part| part.tables()) {
            let mut alike;
            (alike, waiting) = waiting
                .into_iter()
                .partition::<Vec<_>, _>(|part| part.tables() == tables);
            if let [part] = &mut alike[..] {
                part.outcomes = self.reconstruct(part.conditions.as_ref(), &part.batch)?;
                continue;
            }
            let mut joined = Batch::default();
            for (event, items) in alike.iter().flat_map(|part| part.batch.events()) {
                joined.push_event(*event, items.iter().cloned());
            }
            for outcomes in self.reconstruct(alike[0].conditions.as_ref(), &joined)? {
                let mut outcomes = outcomes.into_iter();
                for part in &mut alike {
                    part.outcomes
                        .push(outcomes.by_ref().take(part.batch.items().len()).collect());
                }
            }
        }
        Ok(parts)
    }

    /// Each backend's outcomes.
    fn reconstruct(
        &mut self,
        set: Option<&Set<K::Conditions>>,
        batch: &Batch<K::Item>,
    ) -> Result<Vec<Vec<K::Outcome>>> {
        let items = batch.items().len();
        let Some(Set { tables, .. }) = set.filter(|_| items > 0) else {
            return Ok(vec![
                vec![K::without_conditions(); items];
                self.backends.len()
            ]);
        };
        if !self
            .loaded
            .as_ref()
            .is_some_and(|loaded| Arc::ptr_eq(loaded, tables))
        {
            self.backends
                .iter_mut()
                .try_for_each(|backend| backend.load(tables))?;
            self.loaded = Some(tables.clone());
        }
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
    pub fn drain(
        &mut self,
        mut batches: Batches<K>,
        mut sink: impl FnMut(&Reconstructed<K>) -> Result<()> + Send,
    ) -> Result<()> {
        if rayon::current_num_threads() == 1 {
            while let Some(part) = batches.next()? {
                self.work(part)?.iter().try_for_each(&mut sink)?;
            }
            return Ok(());
        }
        std::thread::scope(|scope| {
            let (to_work, read) = mpsc::sync_channel(0);
            let (to_sink, worked) = mpsc::sync_channel::<Parts<K>>(0);
            scope.spawn(move || {
                while let Some(part) = batches.next().transpose() {
                    let has_failed = part.is_err();
                    if to_work.send(part).is_err() || has_failed {
                        break;
                    }
                }
            });
            let writer = scope.spawn(move || {
                worked
                    .into_iter()
                    .flatten()
                    .try_for_each(|part| sink(&part))
            });
            for part in read {
                if to_sink.send(self.work(part?)?).is_err() {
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
