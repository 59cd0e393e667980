//! The free-running counters that time shared operators and delay lines.

use std::collections::HashMap;

use crate::Width;
use crate::hardware::netlist::{BlockId, NetId, Netlist};

/// Each is made once, when it is first needed. `cycleN` counts cycles modulo N, and `beatN_of_I` whole
/// intervals of I cycles.
#[derive(Debug, Default)]
pub(crate) struct Phases {
    block: BlockId,
    counters: HashMap<(u32, u32), NetId>,
    pulses: HashMap<(u32, u32), NetId>,
    bits: HashMap<(u32, u32, BlockId), NetId>,
}

impl Phases {
    pub fn new(netlist: &mut Netlist, parent: BlockId) -> Self {
        let sentence = "The free-running counters that time shared operators and delay lines";
        Self {
            block: netlist.blocks.child(parent, "phases", sentence),
            ..Self::default()
        }
    }

    /// The cycle's number modulo `interval`.
    fn phase(&mut self, netlist: &mut Netlist, interval: u32) -> NetId {
        self.rounds(netlist, 1, interval)
    }

    pub fn phase_bit(&mut self, netlist: &mut Netlist, interval: u32, bit: u32) -> NetId {
        let phase = self.phase(netlist, interval);
        let key = (interval, bit, netlist.here.block);
        *(self.bits.entry(key)).or_insert_with(|| netlist.slice("phase_bit", phase, bit, 1))
    }

    /// High in the cycles whose phase is `cycle` modulo `interval`.
    pub fn pulse(&mut self, netlist: &mut Netlist, interval: u32, cycle: u32) -> NetId {
        let wanted = cycle % interval;
        if interval == 1 {
            return netlist.constant(1);
        }
        if let Some(&pulse) = self.pulses.get(&(interval, wanted)) {
            return pulse;
        }
        let name = format!("phase_{wanted}_of_{interval}");
        let phase = self.phase(netlist, interval);
        let before = (wanted + interval - 1) % interval;
        let pulse = netlist.within(self.block, |netlist| {
            let next = netlist.equals(&format!("{name}_next"), phase, before.into());
            let pulse = netlist.state(&name, Width::BIT, Some((wanted == 0).into()));
            netlist.connect(pulse, next, None);
            pulse
        });
        self.pulses.insert((interval, wanted), pulse);
        pulse
    }

    /// Counts whole intervals, modulo `modulus`.
    pub fn rounds(&mut self, netlist: &mut Netlist, interval: u32, modulus: u32) -> NetId {
        if let Some(&counter) = self.counters.get(&(interval, modulus)) {
            return counter;
        }
        let name = match interval {
            1 => format!("cycle{modulus}"),
            _ => format!("beat{modulus}_of_{interval}"),
        };
        let step = self.pulse(netlist, interval, interval - 1);
        let counter = netlist.within(self.block, |netlist| {
            let counter = netlist.state(&name, Width::to_index(modulus as usize), Some(0));
            let last = i64::from(modulus) - 1;
            let at_end = netlist.equals(&format!("{name}_end"), counter, last);
            netlist.count_until(counter, at_end, step);
            counter
        });
        self.counters.insert((interval, modulus), counter);
        counter
    }
}
