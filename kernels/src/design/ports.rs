//! The ports that both calorimeters have: a slot in, a status out.

use fixed::types::U8F0;
use pulsegate_hdl::{Builder, Column, Columns, Design, Format, Framing, Stream, Value};
use rayon::prelude::*;

use crate::chunks::in_chunks;
use crate::{Batch, Slot, Status};

/// The rows that one thread encodes or decodes at a time.
const CHUNK: usize = 1024;

/// Whose item this is, as the `slot` port says.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'g> {
    /// A row of the channels' tables, whatever the port says.
    pub row: Value<'g>,
    pub exists: Value<'g>,
    pub has_conditions: Value<'g>,
}

impl<'g> Identity<'g> {
    pub const FORMAT: Format = Format::unsigned(24, 0);
    /// The slot of an id that names no channel of the detector.
    const NO_SUCH_CHANNEL: i64 = (1 << Self::FORMAT.width.bits) - 1;

    /// Declares the port. `loaded` is the setting that counts the channels in the tables.
    pub fn input(graph: &'g Builder, loaded: Column, capacity: usize) -> Self {
        let slot = graph.input(
            "slot",
            Self::FORMAT,
            "The channel's row in the tables. All ones: no such channel exists. Any other value \
             from `channels` up: it has no conditions",
        );
        let has_conditions = slot.lt(graph.get(loaded)) & slot.lt(capacity as i64);
        Self {
            // Row 0 is always loaded, so no result depends on memory that was never written.
            row: has_conditions
                .select(slot, 0)
                .min(capacity as i64 - 1)
                .named("row"),
            exists: !slot.equals(Self::NO_SUCH_CHANNEL),
            has_conditions,
        }
    }

    /// The port's value for an id that may name a channel, which may have a slot.
    pub fn encode(slot: Option<Option<Slot>>) -> i64 {
        match slot {
            Some(Some(slot)) => slot.0.into(),
            Some(None) => Self::NO_SUCH_CHANNEL - 1,
            None => Self::NO_SUCH_CHANNEL,
        }
    }
}

pub(crate) fn status_bit(condition: Value<'_>, status: Status) -> Value<'_> {
    condition.select(i64::from(status.bits()), 0)
}

/// Declares the port, and the counter of the results that are imprecise.
#[track_caller]
pub(crate) fn output_status(graph: &Builder, description: &str, status: Value) {
    graph.output("status", Format::of::<U8F0>(), description, status);
    graph.count(
        "imprecise",
        "Results that saturated or lost their precision",
        Status::IMPRECISE.bits().into(),
    );
}

/// A design's output columns, read as the numbers that they stand for.
pub(crate) struct Outputs<'a> {
    columns: &'a Columns,
    units: Vec<f64>,
}

impl<'a> Outputs<'a> {
    pub fn new(design: &Design, columns: &'a Columns) -> Self {
        let units = design.outputs().iter().map(|port| port.format.decode(1));
        Self {
            columns,
            units: units.collect(),
        }
    }

    /// One outcome for each row. `blank` can be any.
    pub fn map_rows<T: Copy + Send + Sync>(
        &self,
        blank: T,
        outcome: impl Fn(usize) -> T + Copy + Sync,
    ) -> Vec<T> {
        in_chunks(self.columns[0].len(), CHUNK, blank, |rows, sink| {
            sink.put(rows.map(outcome))
        })
    }

    #[inline]
    pub fn number(&self, port: usize, row: usize) -> f64 {
        self.columns[port][row] as f64 * self.units[port]
    }
}

/// One row of `N` ports for each item, with each event's end marked.
pub(crate) fn item_stream<T: Sync, const N: usize>(
    batch: &Batch<T>,
    encode: impl Fn(&crate::Event, &T) -> [i64; N] + Sync,
) -> Stream {
    let count = batch.items().len();
    let mut columns: [_; N] = std::array::from_fn(|_| vec![0; count]);
    let mut rests = columns.each_mut().map(Vec::as_mut_slice);
    let (mut chunks, mut ends) = (Vec::new(), Vec::with_capacity(count));
    for (event, items) in batch.events() {
        ends.extend((1..=items.len()).map(|seen| seen == items.len()));
        for items in items.chunks(CHUNK) {
            let columns = rests.each_mut().map(|rest| {
                let rows = rest.split_off_mut(..items.len());
                rows.expect("the events hold the batch's items")
            });
            chunks.push((event, items, columns));
        }
    }
    chunks
        .into_par_iter()
        .for_each(|(event, items, mut columns)| {
            for (row, item) in items.iter().enumerate() {
                for (column, value) in columns.iter_mut().zip(encode(event, item)) {
                    column[row] = value;
                }
            }
        });
    Stream {
        columns: columns.into(),
        framing: Framing::Items(ends),
    }
}
