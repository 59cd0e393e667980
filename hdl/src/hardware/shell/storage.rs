//! Registers, counters and memories of run-time size. Like rust-hdl's own flip-flop, each has its
//! behaviour once in Rust and once in Verilog.

use rust_hdl_core::prelude::*;

use super::bus::{Bus, Payload};
use super::title::Title;
use crate::hardware::netlist::{RamStyle, SHALLOW_ROWS};

/// Takes `d` at each edge at which `load` is high.
#[derive(LogicBlock, Default)]
pub(crate) struct Register<T: Payload> {
    pub clock: Signal<In, Clock>,
    pub load: Signal<In, Bit>,
    pub d: Bus<In, T>,
    pub q: Bus<Out, T>,
}

impl<T: Payload> Register<T> {
    pub fn new(bits: u32) -> Self {
        Self {
            d: Bus::new(bits),
            q: Bus::new(bits),
            ..Self::default()
        }
    }
}

impl<T: Payload> Logic for Register<T> {
    fn update(&mut self) {
        if self.clock.pos_edge() && self.load.val() {
            self.q.next = self.d.val();
        }
    }

    fn connect(&mut self) {
        self.q.connect();
    }

    fn hdl(&self) -> Verilog {
        Verilog::Custom("always @(posedge clock) if (load) q <= d;".into())
    }
}

#[derive(LogicBlock, Default)]
pub(crate) struct Pointer {
    title: Title,
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    pub step: Signal<In, Bit>,
    pub slot: Bus<Out, u64>,
    pub lap: Signal<Out, Bit>,
    pub slot_after: Bus<Out, u64>,
    /// The slot after the coming edge, unless it resets.
    pub next_slot: Bus<Out, u64>,
    _count: u64,
}

impl Pointer {
    pub fn new(bits: u32) -> Self {
        Self {
            title: Title::new(
                &format!("pointer_{}", 1 << bits),
                "Steps through the slots of a buffer. `lap` flips each time it comes round.",
            ),
            slot: Bus::new(bits),
            slot_after: Bus::new(bits),
            next_slot: Bus::new(bits),
            ..Self::default()
        }
    }
}

impl Logic for Pointer {
    fn update(&mut self) {
        let (slots, step) = (1 << self.slot.width(), u64::from(self.step.val()));
        if self.clock.pos_edge() {
            self._count = if self.reset.val() {
                0
            } else {
                (self._count + step) % (2 * slots)
            };
        }
        self.slot.next = self._count & (slots - 1);
        self.lap.next = self._count >= slots;
        self.slot_after.next = (self._count + 1) & (slots - 1);
        self.next_slot.next = (self._count + step) & (slots - 1);
    }

    fn connect(&mut self) {
        self.slot.connect();
        self.lap.connect();
        self.slot_after.connect();
        self.next_slot.connect();
    }

    fn hdl(&self) -> Verilog {
        let bits = self.slot.width();
        let code = format!(
            "reg [{bits}:0] count;\n\
             wire [{bits}:0] count_after = count + {width}'d1;\n\
             wire [{bits}:0] next_count = step ? count_after : count;\n\
             always @(posedge clock) count <= reset ? {width}'d0 : next_count;\n\
             assign {{lap, slot}} = count;\n\
             assign slot_after = count_after[{top}:0];\n\
             assign next_slot = next_count[{top}:0];",
            width = bits + 1,
            top = bits - 1,
        );
        Verilog::Wrapper(Wrapper {
            code,
            cores: String::new(),
        })
    }
}

#[derive(LogicBlock, Default)]
pub(crate) struct Memory<T: Payload> {
    title: Title,
    pub clock: Signal<In, Clock>,
    pub write: Signal<In, Bit>,
    pub write_slot: Bus<In, u64>,
    pub d: Bus<In, T>,
    pub read_slot: Bus<In, u64>,
    pub q: Bus<Out, T>,
    _rows: Vec<T>,
}

impl<T: Payload> Memory<T> {
    pub fn new(slot_bits: u32, bits: u32) -> Self {
        Self {
            title: Title::new(
                &format!("memory_{}x{bits}", 1 << slot_bits),
                "A write port and a registered read port, which sees the row before a write.",
            ),
            write_slot: Bus::new(slot_bits),
            d: Bus::new(bits),
            read_slot: Bus::new(slot_bits),
            q: Bus::new(bits),
            _rows: vec![T::zero(bits); 1 << slot_bits],
            ..Self::default()
        }
    }
}

impl<T: Payload> Logic for Memory<T> {
    fn update(&mut self) {
        if self.clock.pos_edge() {
            self.q.next = self._rows[self.read_slot.val() as usize].clone();
            if self.write.val() {
                self._rows[self.write_slot.val() as usize] = self.d.val();
            }
        }
    }

    fn connect(&mut self) {
        self.q.connect();
    }

    fn hdl(&self) -> Verilog {
        let style = match self._rows.len() {
            ..=SHALLOW_ROWS => RamStyle::LookUpTables.attribute(),
            _ => RamStyle::Any.attribute(),
        };
        Verilog::Custom(format!(
            "{style}reg [{}:0] rows [0:{}];\n\
             always @(posedge clock) if (write) rows[write_slot] <= d;\n\
             always @(posedge clock) q <= rows[read_slot];",
            self.d.width() - 1,
            self._rows.len() - 1,
        ))
    }
}
