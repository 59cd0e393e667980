//! Adds registers, counters and memories to a netlist.

use super::{BlockId, Driver, InputPin, Memory, MemoryId, NetId, Netlist, RamStyle};
use crate::{Op, Width};

impl Netlist {
    /// The register behind an input pin.
    pub fn pin(&mut self, name: &str, pin: InputPin, offset: u32, width: Width) -> NetId {
        let input = self.add(&format!("{name}_pin"), width, Driver::Pin { pin, offset });
        let is_counted = matches!(
            pin,
            InputPin::Freed | InputPin::InputWaits | InputPin::OutputWaits
        );
        let is_control = is_counted || matches!(pin, InputPin::Valid | InputPin::Write);
        self.hold(name, input, None, is_control)
    }

    /// A register that holds its value until [`Netlist::connect`] gives it an input.
    pub fn state(&mut self, name: &str, width: Width, reset: Option<i64>) -> NetId {
        let driver = Driver::Register {
            input: NetId(self.nets.len()),
            enable: None,
            reset,
        };
        self.add(name, width, driver)
    }

    /// Sets the input of a register, or the address of a read, and when it is taken.
    pub fn connect(&mut self, net: NetId, mut source: NetId, when: Option<NetId>) {
        if let Driver::Read { memory, .. } = self.nets[net.0].driver
            && let Some(bank) = self.memories[memory.0].bank
        {
            let block = self.memories[memory.0].place.block;
            source = self.within(block, |netlist| netlist.banked(source, bank));
        }
        let when = when.filter(|&when| self.value(when) != Some(1));
        match &mut self.nets[net.0].driver {
            Driver::Register { input, enable, .. }
            | Driver::Read {
                address: input,
                enable,
                ..
            } => {
                (*input, *enable) = (source, when);
            }
            _ => unreachable!("only registers and reads are connected late"),
        }
    }

    pub fn register(&mut self, name: &str, input: NetId, enable: Option<NetId>) -> NetId {
        self.hold(name, input, enable, false)
    }

    /// A register that a reset clears.
    pub fn control(&mut self, name: &str, input: NetId, enable: Option<NetId>) -> NetId {
        self.hold(name, input, enable, true)
    }

    /// Either kind of register.
    pub fn hold(&mut self, name: &str, net: NetId, when: Option<NetId>, is_control: bool) -> NetId {
        let register = self.state(name, self.width(net), is_control.then_some(0));
        self.connect(register, net, when);
        register
    }

    /// Registers of one bit that a reset clears, and that wait to be connected.
    pub fn flags<const N: usize>(&mut self, names: [&str; N]) -> [NetId; N] {
        names.map(|name| self.state(name, Width::BIT, Some(0)))
    }

    /// Two registers that wait to be connected, and their product behind another: the form that packs into a DSP slice.
    pub fn multiplier(
        &mut self,
        name: impl Fn(&str) -> String,
        widths: [Width; 2],
    ) -> ([NetId; 2], NetId) {
        let [a, b] = widths.map(Width::signed_bits);
        let inputs = [("a", a), ("b", b)]
            .map(|(part, bits)| self.state(&name(part), Width::signed(bits), None));
        let product = self.logic_as(&name("m"), Op::Multiply, &inputs, Width::signed(a + b));
        let held = self.register(&name("p"), product, None);
        self.dsps.push(vec![inputs[0], inputs[1], product, held]);
        (inputs, held)
    }

    /// Adds the last [`Netlist::multiplier`]'s product to a sum, or subtracts it, in the same DSP slice.
    /// The names are of the adder and of the register behind it, which it gives.
    pub fn accumulate(
        &mut self,
        names: [&str; 2],
        op: Op,
        operands: [NetId; 2],
        width: Width,
    ) -> NetId {
        let sum = self.logic_as(names[0], op, &operands, width);
        let result = self.register(names[1], sum, None);
        let slice = self.dsps.last_mut().expect("a multiplier comes first");
        slice.extend([sum, result]);
        result
    }

    /// A counter of `width` that wraps round, and starts from 0.
    pub fn counter(&mut self, name: &str, width: Width, step: NetId) -> NetId {
        let count = self.state(name, width, Some(0));
        let never = self.constant(0);
        self.count_until(count, never, step);
        count
    }

    /// Makes the register `count` go up on each `step`, or back to 0 if `restart` holds.
    pub fn count_until(&mut self, count: NetId, restart: NetId, step: NetId) {
        let (name, width) = (self.name(count), self.width(count));
        let (zero, one) = (self.constant(0), self.constant(1));
        let mut next = self.logic_as(&format!("{name}_up"), Op::Add, &[count, one], width);
        if self.value(restart) != Some(0) {
            next = self.select(&format!("{name}_next"), restart, zero, next);
        }
        self.connect(count, next, Some(step));
    }

    pub fn memory(&mut self, name: &str, width: Width, rows: usize) -> MemoryId {
        self.memories.push(Memory {
            name: name.into(),
            width,
            rows,
            constants: Vec::new(),
            write: None,
            bank: None,
            style: RamStyle::Any,
            place: self.here,
        });
        MemoryId(self.memories.len() - 1)
    }

    pub fn write(&mut self, memory: MemoryId, enable: NetId, address: NetId, data: NetId) {
        self.memories[memory.0].write = Some([enable, address, data]);
    }

    pub fn read(
        &mut self,
        name: &str,
        memory: MemoryId,
        address: NetId,
        enable: Option<NetId>,
    ) -> NetId {
        let driver = Driver::Read {
            memory,
            address,
            enable,
        };
        let read = self.add(name, self.memories[memory.0].width, driver);
        self.connect(read, address, enable);
        read
    }

    /// A row's address in one of two banks.
    pub fn banked(&mut self, row: NetId, bank: NetId) -> NetId {
        let key = (row, bank, self.here.block);
        if let Some(&address) = self.banked_rows.get(&key) {
            return address;
        }
        let name = format!("{}_in_bank", self.nets[row.0].name);
        let address = self.concatenate(&name, row, bank, 1);
        self.banked_rows.insert(key, address);
        address
    }

    /// For each memory, the innermost block that holds all who read it.
    pub fn readers(&self) -> Vec<Option<BlockId>> {
        let mut readers = vec![None; self.memories.len()];
        for net in &self.nets {
            if let Driver::Read { memory, .. } = net.driver {
                let others = readers[memory.0].unwrap_or(net.place.block);
                readers[memory.0] = Some(self.blocks.common(others, net.place.block));
            }
        }
        readers
    }
}
