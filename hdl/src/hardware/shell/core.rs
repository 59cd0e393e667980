//! The scheduled datapath as one rust-hdl block.

use std::sync::Arc;

use rust_hdl_core::prelude::*;

use super::bus::{Bus, Wide};
use super::title::Title;
use crate::hardware::lower::Datapath;
use crate::hardware::netlist::{InputPin, NetId, OutputPin};
use crate::hardware::stepper::Stepper;

/// The netlist's printer names these pins too.
#[derive(LogicBlock, Default)]
pub(crate) struct Core {
    title: Title,
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    /// May be high only while `in_ready` is.
    pub in_valid: Signal<In, Bit>,
    pub in_ready: Signal<Out, Bit>,
    pub in_data: Bus<In, Wide>,
    pub in_last: Signal<In, Bit>,
    /// Asks the port to take no further event.
    pub in_close: Signal<Out, Bit>,
    /// The port is closed, and has handed on every beat that it took.
    pub in_drained: Signal<In, Bit>,
    /// A beat waits at the input port, or at the output port.
    pub in_waits: Signal<In, Bit>,
    pub out_waits: Signal<In, Bit>,
    /// A result leaves the result buffer.
    pub out_freed: Signal<In, Bit>,
    pub out_valid: Signal<Out, Bit>,
    pub out_slot: Bus<Out, u64>,
    pub out_lap: Signal<Out, Bit>,
    pub out_data: Bus<Out, Wide>,
    pub out_last: Signal<Out, Bit>,
    pub write: Signal<In, Bit>,
    pub write_address: Bus<In, u64>,
    pub write_data: Bus<In, u64>,
    pub write_is_whole: Signal<In, Bit>,
    pub written: Signal<Out, Bit>,
    pub write_failed: Signal<Out, Bit>,
    pub read_address: Bus<In, u64>,
    pub read_data: Bus<Out, u64>,
    pub read_failed: Signal<Out, Bit>,
    _verilog: String,
    _stepper: Stepper,
}

impl Core {
    pub fn new(datapath: &Datapath, verilog: String, stepper: Stepper) -> Self {
        Self {
            title: Title::new("datapath", "The tables and the pipelines. It never stalls."),
            in_data: Bus::new(datapath.input.whole_bits()),
            out_slot: Bus::new(datapath.slots.ilog2()),
            out_data: Bus::new(datapath.output.whole_bits()),
            write_address: Bus::new(datapath.addresses.bits),
            write_data: Bus::new(32),
            read_address: Bus::new(datapath.addresses.bits),
            read_data: Bus::new(32),
            _verilog: verilog,
            _stepper: stepper,
            ..Self::default()
        }
    }

    pub fn value(&self, net: NetId) -> i64 {
        self._stepper.value(net)
    }

    fn output_bits(&mut self) -> [(OutputPin, &mut Signal<Out, Bit>); 8] {
        [
            (OutputPin::Ready, &mut self.in_ready),
            (OutputPin::Close, &mut self.in_close),
            (OutputPin::Valid, &mut self.out_valid),
            (OutputPin::Lap, &mut self.out_lap),
            (OutputPin::Last, &mut self.out_last),
            (OutputPin::Written, &mut self.written),
            (OutputPin::WriteFailed, &mut self.write_failed),
            (OutputPin::ReadFailed, &mut self.read_failed),
        ]
    }
}

impl Logic for Core {
    fn update(&mut self) {
        if !self.clock.pos_edge() {
            return;
        }
        let mut stepper = std::mem::take(&mut self._stepper);
        let data = self.in_data.val();
        let words = [
            self.write_address.val(),
            self.write_data.val(),
            self.read_address.val(),
        ];
        let bit = |signal: &Signal<In, Bit>| if signal.val() { &[1][..] } else { &[0][..] };
        stepper.clock(self.reset.val(), |pin| match pin {
            InputPin::Valid => bit(&self.in_valid),
            InputPin::Last => bit(&self.in_last),
            InputPin::Drained => bit(&self.in_drained),
            InputPin::Freed => bit(&self.out_freed),
            InputPin::InputWaits => bit(&self.in_waits),
            InputPin::OutputWaits => bit(&self.out_waits),
            InputPin::Data => &data,
            InputPin::Write => bit(&self.write),
            InputPin::WriteAddress => &words[0..1],
            InputPin::WriteData => &words[1..2],
            InputPin::WriteIsWhole => bit(&self.write_is_whole),
            InputPin::ReadAddress => &words[2..3],
        });
        let word = |pin| {
            let mut word = [0];
            stepper.output(pin, &mut word);
            word[0]
        };
        for (pin, signal) in self.output_bits() {
            signal.next = word(pin) != 0;
        }
        self.out_slot.next = word(OutputPin::Slot);
        self.read_data.next = word(OutputPin::ReadData);
        stepper.output(OutputPin::Data, Arc::make_mut(&mut self.out_data.next));
        self._stepper = stepper;
    }

    fn connect(&mut self) {
        self.output_bits()
            .into_iter()
            .for_each(|(_, signal)| signal.connect());
        self.out_slot.connect();
        self.out_data.connect();
        self.read_data.connect();
    }

    fn hdl(&self) -> Verilog {
        Verilog::Wrapper(Wrapper {
            code: self._verilog.clone(),
            cores: String::new(),
        })
    }
}
