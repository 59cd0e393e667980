//! Reading, reconstruction and writing, side by side, with one batch in each.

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

    /// Empty if the conditions have no intervals, or none that covers these events.
    pub(crate) fn set_name(&self) -> &str {
        self.conditions.as_ref().map_or("", |set| &set.name)
    }
}

fn is_same<T>(one: &Option<Set<T>>, other: &Option<Set<T>>) -> bool {
    let tables = |set: &Option<Set<T>>| set.as_ref().map(|set| Arc::as_ptr(&set.tables));
    tables(one) == tables(other)
}

/// Cuts the input into batches, and at every change of conditions.
pub(crate) struct Batches<'a, K: Kernel> {
    inputs: Inputs<K>,
    calendar: &'a Calendar<K::Conditions>,
    log: &'a Log,
    size: usize,
    /// An event that belongs to the next batch, whose items are in `items`.
    held: Option<Event>,
    items: Vec<K::Item>,
}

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
            held: None,
            items: Vec::new(),
        }
    }

    fn next(&mut self) -> Result<Option<Reconstructed<K>>> {
        let (mut batch, mut conditions, mut size) = (Batch::default(), None, 0);
        while size < self.size && batch.spans().len() < self.size.max(BATCH_ITEMS) {
            let event = match self.held.take() {
                None => self.inputs.read_event(&mut self.items)?,
                held => held,
            };
            let Some(event) = event else { break };
            let set = self.calendar.covering(&event)?;
            if !batch.spans().is_empty() && !is_same(&set, &conditions) {
                self.held = Some(event);
                break;
            }
            if set.is_none() && batch.spans().is_empty() {
                self.log.warn_once(uncovered(&event));
            }
            conditions = set;
            size += self.items.iter().map(K::size).sum::<usize>();
            batch.push_event(event, self.items.drain(..));
        }
        let outcomes = Vec::new();
        Ok((!batch.spans().is_empty()).then_some(Reconstructed {
            batch,
            conditions,
            outcomes,
        }))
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
    loaded: Option<Set<K::Conditions>>,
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

    fn work(&mut self, mut part: Reconstructed<K>) -> Result<Reconstructed<K>> {
        let items = part.batch.items().len();
        let Some(set) = part.conditions.as_ref().filter(|_| items > 0) else {
            part.outcomes = vec![vec![K::without_conditions(); items]; self.backends.len()];
            return Ok(part);
        };
        if !is_same(&part.conditions, &self.loaded) {
            self.backends
                .iter_mut()
                .try_for_each(|backend| backend.load(&set.tables))?;
            self.loaded = Some(set.clone());
        }
        let start = Instant::now();
        for backend in &mut self.backends {
            let outcomes = backend.reconstruct(&part.batch)?;
            if outcomes.len() != items {
                let cause = format!(
                    "a backend gave {} results for {items} items",
                    outcomes.len()
                );
                return Err(Error::Stopped(cause));
            }
            part.outcomes.push(outcomes);
        }
        self.seconds += start.elapsed().as_secs_f64();
        Ok(part)
    }

    /// Hands every batch to `sink`, in order. With one thread in the pool, no other is started.
    pub fn drain(
        &mut self,
        mut batches: Batches<K>,
        mut sink: impl FnMut(&Reconstructed<K>) -> Result<()> + Send,
    ) -> Result<()> {
        if rayon::current_num_threads() == 1 {
            while let Some(part) = batches.next()? {
                sink(&self.work(part)?)?;
            }
            return Ok(());
        }
        std::thread::scope(|scope| {
            let (to_work, read) = mpsc::sync_channel(0);
            let (to_sink, worked) = mpsc::sync_channel(0);
            scope.spawn(move || {
                while let Some(part) = batches.next().transpose() {
                    let has_failed = part.is_err();
                    if to_work.send(part).is_err() || has_failed {
                        break;
                    }
                }
            });
            let writer = scope.spawn(move || worked.into_iter().try_for_each(|part| sink(&part)));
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
