//! The ports that both calorimeters have: a slot in, a status out.

use pulsegate_hdl::{Builder, Format, Value};

use crate::{Slot, Status};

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
    const NO_SUCH_CHANNEL: u32 = (1 << Self::FORMAT.width.bits) - 1;

    /// `loaded` is the setting that counts the channels in the tables.
    pub fn new(slot: Value<'g>, loaded: Value<'g>, capacity: usize) -> Self {
        let has_conditions = slot.lt(loaded) & slot.lt(capacity as i64);
        Self {
            // Row 0 is always loaded, so no result depends on memory that was never written.
            row: has_conditions
                .select(slot, 0)
                .min(capacity as i64 - 1)
                .named("row"),
            exists: !slot.equals(i64::from(Self::NO_SUCH_CHANNEL)),
            has_conditions,
        }
    }

    /// The port's value for an id that may name a channel, which may have a slot.
    pub fn encode(slot: Option<Option<Slot>>) -> u32 {
        match slot {
            Some(Some(slot)) => slot.0,
            Some(None) => Self::NO_SUCH_CHANNEL - 1,
            None => Self::NO_SUCH_CHANNEL,
        }
    }
}

pub(crate) fn status_bit(condition: Value<'_>, status: Status) -> Value<'_> {
    condition.select(i64::from(status.bits()), 0)
}

pub(crate) fn count_imprecise(graph: &Builder) {
    let text = "Results that saturated or lost their precision";
    graph.count_in("status", "imprecise", text, Status::IMPRECISE.bits().into());
}
