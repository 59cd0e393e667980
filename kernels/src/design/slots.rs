//! Which channel has which slot: its row in the tables, and its number on the input port.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{ChannelMap, DesignError, require_capacity};
use crate::Slot;

/// The detid in each slot. Firmware has these wired in, so a channel keeps its slot whether it has
/// conditions or not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SlotMap(Vec<u32>);

impl SlotMap {
    /// Stands for the detid in a slot that no channel has.
    pub const FREE: u32 = 0;
    pub const EMPTY: Self = Self(Vec::new());

    /// The slots that the tables need, with the free ones among them.
    pub fn rows(&self) -> usize {
        self.0.len()
    }

    /// By slot.
    pub fn detids(&self) -> &[u32] {
        &self.0
    }

    /// Each channel's detid and slot.
    pub fn channels(&self) -> impl Iterator<Item = (u32, u32)> {
        let slots = self.0.iter().copied().zip(0..);
        slots.filter(|&(detid, _)| detid != Self::FREE)
    }

    /// Gives the lowest free slots to those of `detids` that have none.
    pub fn admit(&mut self, detids: &[u32]) {
        let known: HashSet<_> = self.0.iter().copied().collect();
        let mut new = detids.iter().filter(|detid| !known.contains(detid));
        let free = self.0.iter_mut().filter(|detid| **detid == Self::FREE);
        free.zip(&mut new).for_each(|(slot, &detid)| *slot = detid);
        self.0.extend(new);
    }
}

/// The slots under one set of conditions.
pub struct Placement {
    map: SlotMap,
    /// By a channel's position in the conditions.
    slots: Vec<Slot>,
    /// By detid, for channels that have a slot and no conditions.
    idle: BTreeMap<u32, Slot>,
}

impl Placement {
    /// `detids` are those of the conditions, in their order. A host that encodes the slots itself can
    /// do with a map that is full, so that only gives a warning.
    pub fn new(
        pinned: &SlotMap,
        detids: &[u32],
        capacity: usize,
    ) -> Result<(Self, Option<String>), DesignError> {
        require_capacity(detids.len(), capacity)?;
        let (mut map, mut warning) = (pinned.clone(), None);
        map.admit(detids);
        if map.rows() > capacity {
            warning = Some(format!(
                "the design file's `channels` and these conditions need {} slots, and its capacity is \
                 {capacity}. Slots are shared out anew here, but `generate` will refuse these conditions",
                map.rows()
            ));
            map = SlotMap(detids.into());
        }
        let slots = map.channels().map(|(detid, slot)| (detid, Slot(slot)));
        let mut idle = BTreeMap::from_iter(slots);
        let take = |detid| idle.remove(detid).expect("conditions have a channel once");
        let slots = detids.iter().map(take).collect();
        Ok((Self { map, slots, idle }, warning))
    }

    /// Those of the conditions' channels, in their order.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().map(|slot| slot.index())
    }

    /// The rows that are loaded: up to the last channel that has conditions.
    pub fn rows(&self) -> usize {
        self.slots().max().map_or(0, |last| last + 1)
    }

    /// The rows among those that have no conditions.
    pub fn gaps(&self) -> impl Iterator<Item = usize> {
        let mut is_gap = vec![true; self.rows()];
        self.slots().for_each(|slot| is_gap[slot] = false);
        (0..is_gap.len()).filter(move |&slot| is_gap[slot])
    }

    /// `position` is the channel's in the conditions, if it has any.
    #[inline]
    pub(crate) fn slot(&self, position: Option<Slot>, detid: u32) -> Option<Slot> {
        match position {
            Some(position) => Some(self.slots[position.index()]),
            None => self.idle.get(&detid).copied(),
        }
    }

    pub fn channel_map(&self) -> ChannelMap {
        let rows = self.map.channels().map(|(detid, slot)| vec![detid, slot]);
        ChannelMap {
            columns: &["detid", "slot"],
            rows: rows.collect(),
        }
    }
}
