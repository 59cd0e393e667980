//! The two ends of the engine, and their pins.

use super::line::Cells;
use crate::hardware::beat::{BeatLayout, USER_WORD_BITS};
use crate::hardware::netlist::{InputPin, NetId, Netlist, OutputPin};
use crate::{Design, Port, Width};

/// What enters the engine, from registers.
#[derive(Clone)]
pub(super) struct Entry {
    pub valid: NetId,
    pub last: NetId,
    /// TUSER, from its lowest bits.
    pub user: Vec<NetId>,
    pub values: Cells,
}

/// What leaves it.
pub(super) struct Exit {
    /// A beat may enter in the next cycle.
    pub ready: NetId,
    pub valid: NetId,
    pub last: NetId,
    /// The slot and, above it, the lap, if items change order.
    pub tag: Option<NetId>,
    pub user: Vec<NetId>,
    pub values: Cells,
    /// Of an engine that keeps its own count: the slots that it needs, and whether it is empty.
    pub meter: Option<(usize, NetId)>,
}

impl Entry {
    pub fn build(netlist: &mut Netlist, design: &Design, layout: &BeatLayout) -> Self {
        let valid = netlist.pin("valid", InputPin::Valid, 0, Width::BIT);
        let last = netlist.pin("last", InputPin::Last, 0, Width::BIT);
        let word = |low: u32| {
            let width = Width::unsigned(USER_WORD_BITS.min(layout.user_bits() - low));
            netlist.pin("user", InputPin::Data, layout.user_offset() + low, width)
        };
        let lows = (0..layout.user_bits()).step_by(USER_WORD_BITS as usize);
        let (user, lanes) = (lows.map(word).collect(), design.layout.lanes());
        let lane = |lane| {
            netlist.here.lane = (lanes > 1).then_some(lane);
            let field = |(index, port): (usize, &Port)| {
                let (offset, width) = (layout.offset(lane, index), port.format.width);
                netlist.pin(&port.name, InputPin::Data, offset, width)
            };
            design.inputs.iter().enumerate().map(field).collect()
        };
        let values = (0..lanes).map(lane).collect();
        Self {
            valid,
            last,
            user,
            values,
        }
    }

    /// Whether a frame is under way after this cycle. It connects the register that says so of the last.
    pub fn is_in_frame(&self, netlist: &mut Netlist, was_in_frame: NetId) -> NetId {
        let goes_on = netlist.not("frame_goes_on", self.last);
        let is_in_frame = netlist.select("is_in_frame", self.valid, goes_on, was_in_frame);
        netlist.connect(was_in_frame, is_in_frame, None);
        is_in_frame
    }

    /// All but `valid`.
    pub fn nets(&self) -> Vec<NetId> {
        [vec![self.last], self.user.clone(), self.values.concat()].concat()
    }

    /// One of the same shape, with what stands for [`Self::nets`].
    pub fn with_nets(&self, valid: NetId, nets: &[NetId]) -> Self {
        let (user, values) = nets[1..].split_at(self.user.len());
        Self {
            valid,
            last: nets[0],
            user: user.into(),
            values: values.chunks(self.values[0].len()).map(Vec::from).collect(),
        }
    }
}

impl Exit {
    pub fn build(&self, netlist: &mut Netlist, layout: &BeatLayout, slots: usize) {
        let bits = slots.ilog2();
        let tag = self
            .tag
            .unwrap_or_else(|| netlist.counter("tag", Width::unsigned(bits + 1), self.valid));
        let (slot, lap) = (
            netlist.slice("slot", tag, 0, bits),
            netlist.slice("lap", tag, bits, 1),
        );
        netlist.output(OutputPin::Ready, 0, 1, self.ready);
        netlist.output(OutputPin::Valid, 0, 1, self.valid);
        netlist.output(OutputPin::Last, 0, 1, self.last);
        netlist.output(OutputPin::Slot, 0, bits, slot);
        netlist.output(OutputPin::Lap, 0, 1, lap);
        for (lane, values) in self.values.iter().enumerate() {
            for (port, &value) in values.iter().enumerate() {
                let (offset, bits) = (layout.offset(lane, port), layout.container(port));
                netlist.output(OutputPin::Data, offset, bits, value);
            }
        }
        let mut offset = layout.user_offset();
        for &word in &self.user {
            let bits = netlist.width(word).bits;
            netlist.output(OutputPin::Data, offset, bits, word);
            offset += bits;
        }
    }
}
