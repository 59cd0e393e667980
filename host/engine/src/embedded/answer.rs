//! What became of one input.

use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, RecordBatch};
use pulsegate_formats::{Counts, Field, Layout, Results, TableWriter};
use pulsegate_kernels::{ClusterFinder, Event, Simd};

use super::{Input, Notes, lock};
use crate::backends::Prepared;
use crate::{Error, Kernel, Result, clusters};

pub struct Answer<K: Kernel> {
    input: Arc<Input<K>>,
    outcomes: Vec<K::Outcome>,
    /// If they were wished for.
    pub clusters: Option<RecordBatch>,
    /// Losses of raw data in this event, by cause.
    pub damaged: Counts,
    /// About this event, and any warnings since the last answer.
    pub messages: Vec<String>,
}

impl<K: Kernel> Answer<K> {
    fn results(&self) -> Results<'_, K> {
        Results::new(&self.input.batch, &self.outcomes)
    }

    pub fn event(&self) -> Option<Event> {
        self.input.batch.spans().first().map(|(event, _)| *event)
    }

    /// `None` if no interval of validity covers the event, and empty if there are no intervals.
    pub fn conditions(&self) -> Option<&str> {
        self.input.conditions.as_ref().map(|set| &*set.name)
    }

    pub fn rows(&self) -> usize {
        self.results().rows()
    }

    pub fn fields(&self) -> Vec<Field> {
        K::outcome_columns(self.input.layout)
    }

    /// Each is made when it is asked for, since few callers use all.
    pub fn column(&self, position: usize) -> Option<ArrayRef> {
        self.results().column(self.input.layout, position)
    }

    /// As `run` writes it, with the header.
    pub fn csv(&self) -> Result<Vec<u8>> {
        let mut table = TableWriter::text_in_memory(&self.fields(), self.input.layout);
        table.results(&self.results(), self.conditions().unwrap_or_default())?;
        table.into_bytes()
    }
}

type Finders<K> = Prepared<<K as pulsegate_kernels::Kernel>::Conditions, Arc<ClusterFinder<K>>>;

/// Makes answers of outcomes.
pub(super) struct Finisher<K: Kernel> {
    pub settings: K::Settings,
    pub simd: Option<Simd>,
    pub finders: Option<Mutex<Finders<K>>>,
    /// Those that are of no one event.
    pub warnings: Notes,
}

impl<K: Kernel> Finisher<K> {
    pub fn finish(&self, outcomes: Vec<K::Outcome>, input: Arc<Input<K>>) -> Result<Answer<K>> {
        let (mut damaged, mut messages) = (input.damaged.clone(), input.messages.clone());
        for losses in outcomes.iter().filter_map(K::losses) {
            let notes = Notes::default();
            notes.log.absorb(losses);
            (notes.log.damaged().into_iter())
                .for_each(|(cause, count)| *damaged.entry(cause).or_default() += count);
            messages.extend(notes.take());
        }
        messages.extend(self.warnings.take());
        let clusters = self.finders.as_ref().map(|finders| {
            let mut table =
                TableWriter::columns_in_memory(&clusters::columns::<K>(), Layout::default());
            if let Some(set) = &input.conditions {
                let prepare = || {
                    K::clusters(&self.settings, set.tables.clone(), self.simd)
                        .map(Arc::new)
                        .map_err(Error::refused)
                };
                let find = lock(finders).load(&set.tables, prepare)?.clone();
                clusters::write::<K>(&mut table, &input.batch, &outcomes, &**find)?;
            }
            Ok(table.take_columns())
        });
        Ok(Answer {
            clusters: clusters.transpose()?,
            input,
            outcomes,
            damaged,
            messages,
        })
    }
}
