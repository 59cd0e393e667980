//! Wires, registers and memories: what is printed as Verilog and what the built-in simulator clocks.

use std::collections::HashMap;

use crate::range::Range;
use crate::{Op, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NetId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct MemoryId(pub usize);

/// The datapath's inputs. Each goes straight into a register, so outputs follow from state alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputPin {
    Valid,
    Last,
    Data,
    Write,
    WriteAddress,
    WriteData,
    WriteIsWhole,
    ReadAddress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutputPin {
    Ready,
    Valid,
    Last,
    Slot,
    Lap,
    Data,
    Written,
    WriteFailed,
    ReadData,
    ReadFailed,
}

#[derive(Clone, Debug)]
pub(crate) enum Driver {
    Constant(i64),
    Pin {
        pin: InputPin,
        offset: u32,
    },
    /// The result is cut to the net's width. Operands are earlier nets.
    Logic(Op, Vec<NetId>),
    /// `reset` is the value that a reset gives. Only control registers have one.
    Register {
        input: NetId,
        enable: Option<NetId>,
        reset: Option<i64>,
    },
    /// A registered read, which sees the memory as it was before this cycle's write.
    Read {
        memory: MemoryId,
        address: NetId,
        enable: Option<NetId>,
    },
}

impl Driver {
    pub fn inputs(&self) -> Vec<NetId> {
        match self {
            Self::Constant(_) | Self::Pin { .. } => Vec::new(),
            Self::Logic(_, operands) => operands.clone(),
            Self::Register { input, enable, .. }
            | Self::Read {
                address: input,
                enable,
                ..
            } => [*input].into_iter().chain(*enable).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Net {
    pub name: String,
    pub width: Width,
    pub driver: Driver,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Write {
    pub enable: NetId,
    pub address: NetId,
    pub data: NetId,
}

#[derive(Clone, Debug)]
pub(crate) struct Memory {
    pub name: String,
    pub width: Width,
    pub rows: usize,
    pub constants: Vec<i64>,
    pub write: Option<Write>,
    /// If it has two banks, the lowest address bit of every read.
    pub bank: Option<NetId>,
    /// Asks for block memory, whatever a tool would choose.
    pub is_block: bool,
}

impl Memory {
    /// Left to themselves, tools build even large tables of constants from logic.
    pub fn is_block_rom(&self) -> bool {
        self.constants.len() >= 256
    }
}

/// `bits` bits of an output pin from `offset`, which hold `net` extended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub pin: OutputPin,
    pub offset: u32,
    pub bits: u32,
    pub net: NetId,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Netlist {
    pub nets: Vec<Net>,
    pub memories: Vec<Memory>,
    pub outputs: Vec<Output>,
    /// Registers that outlast a reset, and are 0 when the device is configured.
    pub lasting: Vec<NetId>,
    /// The first net of each part, with the heading that it is printed under.
    pub sections: Vec<(NetId, String)>,
    /// The nets of the values that the kernel named, by stage.
    pub named: Vec<(usize, String, NetId)>,
    /// Where the nets of a stage, or of none, begin.
    stages: Vec<(NetId, Option<usize>)>,
    prefix: String,
    uses_of_name: HashMap<String, usize>,
    constants: HashMap<i64, NetId>,
    banked_rows: HashMap<(NetId, NetId), NetId>,
}

impl Netlist {
    /// Starts a part whose names begin with `prefix`.
    pub fn section(&mut self, prefix: &str, heading: String) {
        self.prefix = prefix.into();
        self.sections.push((NetId(self.nets.len()), heading));
    }

    /// The nets that follow are counted with this stage.
    pub fn enter_stage(&mut self, stage: Option<usize>) {
        self.stages.push((NetId(self.nets.len()), stage));
    }

    /// Notes that `net` carries a named value of the current stage.
    pub fn name(&mut self, name: &str, net: NetId) {
        let stage = self.stages.last().and_then(|&(_, stage)| stage);
        self.named
            .extend(stage.map(|stage| (stage, name.into(), net)));
    }

    pub fn stage_of(&self, net: NetId) -> Option<usize> {
        self.stages.iter().rfind(|(first, _)| *first <= net)?.1
    }

    pub fn width(&self, net: NetId) -> Width {
        self.nets[net.0].width
    }

    pub fn value(&self, net: NetId) -> Option<i64> {
        match self.nets[net.0].driver {
            Driver::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn constant(&mut self, value: i64) -> NetId {
        *self.constants.entry(value).or_insert_with(|| {
            let (width, driver) = (Range::point(value).width(), Driver::Constant(value));
            self.nets.push(Net {
                name: String::new(),
                width,
                driver,
            });
            NetId(self.nets.len() - 1)
        })
    }

    /// The register behind an input pin.
    pub fn pin(&mut self, name: &str, pin: InputPin, offset: u32, width: Width) -> NetId {
        let input = self.add(&format!("{name}_pin"), width, Driver::Pin { pin, offset });
        let reset = matches!(pin, InputPin::Valid | InputPin::Write).then_some(0);
        self.add(
            name,
            width,
            Driver::Register {
                input,
                enable: None,
                reset,
            },
        )
    }

    pub fn output(&mut self, pin: OutputPin, offset: u32, bits: u32, net: NetId) {
        self.outputs.push(Output {
            pin,
            offset,
            bits,
            net,
        });
    }

    /// An operation whose result is known to fit `width`, or is meant to wrap to it.
    pub fn logic_as(&mut self, name: &str, op: Op, operands: &[NetId], width: Width) -> NetId {
        let values: Option<Vec<_>> = operands.iter().map(|&net| self.value(net)).collect();
        if let Some(mut values) = values {
            values.resize(3, 0);
            return self.constant(width.wrap(op.evaluate(values[0], values[1], values[2])));
        }
        // Bits above the result's width move down into it, so the shifter must be as wide as they.
        let whole = self.width(operands[0]);
        if op == Op::ShiftRight && self.value(operands[1]).is_none() && whole != width {
            let shifted = self.logic_as(&format!("{name}_whole"), op, operands, whole);
            return self.resize(name, shifted, width);
        }
        self.add(name, width, Driver::Logic(op, operands.to_vec()))
    }

    /// An operation at the width that its operands' widths call for.
    pub fn logic(&mut self, name: &str, op: Op, operands: &[NetId]) -> NetId {
        let range = |&net: &NetId| self.value(net).map_or(self.width(net).into(), Range::point);
        let range = op.range(&operands.iter().map(range).collect::<Vec<_>>());
        match range.constant() {
            Some(value) => self.constant(value),
            None => self.logic_as(name, op, operands, range.width()),
        }
    }

    /// An operation on a net and a constant.
    pub fn logic_with(&mut self, name: &str, op: Op, net: NetId, value: i64) -> NetId {
        let value = self.constant(value);
        self.logic(name, op, &[net, value])
    }

    pub fn resize(&mut self, name: &str, net: NetId, width: Width) -> NetId {
        if self.width(net) == width {
            net
        } else {
            self.logic_as(name, Op::Wrap(width), &[net], width)
        }
    }

    pub fn slice(&mut self, name: &str, net: NetId, low: u32, bits: u32) -> NetId {
        if bits == 0 {
            return self.constant(0);
        }
        let low = self.constant(low.into());
        self.logic_as(name, Op::ShiftRight, &[net, low], Width::unsigned(bits))
    }

    /// `high`, followed by the lowest `bits` bits of `low`.
    pub fn concatenate(&mut self, name: &str, high: NetId, low: NetId, bits: u32) -> NetId {
        let width = Width::unsigned(self.width(high).bits + bits);
        let raised = self.logic_with(
            &format!("{name}_high"),
            Op::ShiftLeft(width),
            high,
            bits.into(),
        );
        self.logic(name, Op::Or, &[raised, low])
    }

    pub fn not(&mut self, name: &str, condition: NetId) -> NetId {
        self.logic_with(name, Op::Xor, condition, 1)
    }

    pub fn all(&mut self, name: &str, conditions: &[NetId]) -> NetId {
        self.tree(name, Op::And, conditions, 1)
    }

    pub fn any(&mut self, name: &str, values: &[NetId]) -> NetId {
        self.tree(name, Op::Or, values, 0)
    }

    fn tree(&mut self, name: &str, op: Op, nets: &[NetId], neutral: i64) -> NetId {
        let nets: Vec<_> = nets
            .iter()
            .copied()
            .filter(|&net| self.value(net) != Some(neutral))
            .collect();
        match nets[..] {
            [] => self.constant(neutral),
            [only] => only,
            _ => {
                let (left, right) = nets.split_at(nets.len() / 2);
                let halves = [left, right].map(|half| self.tree(name, op, half, neutral));
                self.logic(name, op, &halves)
            }
        }
    }

    pub fn select(&mut self, name: &str, condition: NetId, then: NetId, otherwise: NetId) -> NetId {
        if then == otherwise {
            then
        } else {
            self.logic(name, Op::Select, &[condition, then, otherwise])
        }
    }

    /// `value` if the condition holds, else 0.
    pub fn gate(&mut self, name: &str, condition: NetId, value: NetId) -> NetId {
        let zero = self.constant(0);
        self.select(name, condition, value, zero)
    }

    /// A register that holds its value until [`Netlist::connect`] gives it an input.
    pub fn state(&mut self, name: &str, width: Width, reset: Option<i64>) -> NetId {
        let input = NetId(self.nets.len());
        self.add(
            name,
            width,
            Driver::Register {
                input,
                enable: None,
                reset,
            },
        )
    }

    /// Sets the input of a register, or the address of a read, and when it is taken.
    pub fn connect(&mut self, net: NetId, mut source: NetId, when: Option<NetId>) {
        if let Driver::Read { memory, .. } = self.nets[net.0].driver
            && let Some(bank) = self.memories[memory.0].bank
        {
            source = self.banked(source, bank);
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
        let register = self.state(name, self.width(input), None);
        self.connect(register, input, enable);
        register
    }

    /// A register that a reset clears.
    pub fn control(&mut self, name: &str, input: NetId, enable: Option<NetId>) -> NetId {
        let register = self.state(name, self.width(input), Some(0));
        self.connect(register, input, enable);
        register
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
        let name = self.local_name(count);
        let (zero, one) = (self.constant(0), self.constant(1));
        let mut next = self.logic_as(
            &format!("{name}_up"),
            Op::Add,
            &[count, one],
            self.width(count),
        );
        if self.value(restart) != Some(0) {
            next = self.select(&format!("{name}_next"), restart, zero, next);
        }
        self.connect(count, next, Some(step));
    }

    pub fn memory(&mut self, name: &str, width: Width, rows: usize) -> MemoryId {
        let name = self.unique_name(name);
        self.memories.push(Memory {
            name,
            width,
            rows,
            constants: Vec::new(),
            write: None,
            bank: None,
            is_block: false,
        });
        MemoryId(self.memories.len() - 1)
    }

    pub fn write(&mut self, memory: MemoryId, enable: NetId, address: NetId, data: NetId) {
        self.memories[memory.0].write = Some(Write {
            enable,
            address,
            data,
        });
    }

    pub fn read(
        &mut self,
        name: &str,
        memory: MemoryId,
        address: NetId,
        enable: Option<NetId>,
    ) -> NetId {
        let width = self.memories[memory.0].width;
        let read = self.add(
            name,
            width,
            Driver::Read {
                memory,
                address,
                enable: None,
            },
        );
        self.connect(read, address, enable);
        read
    }

    /// A row's address in one of two banks.
    pub fn banked(&mut self, row: NetId, bank: NetId) -> NetId {
        if let Some(&address) = self.banked_rows.get(&(row, bank)) {
            return address;
        }
        let address = self.concatenate(&format!("{}_in_bank", self.local_name(row)), row, bank, 1);
        self.banked_rows.insert((row, bank), address);
        address
    }

    /// For each net and for each memory, whether an output depends on it.
    pub fn live(&self) -> (Vec<bool>, Vec<bool>) {
        let mut nets = vec![false; self.nets.len()];
        let mut memories = vec![false; self.memories.len()];
        let mut pending: Vec<_> = self.outputs.iter().map(|output| output.net).collect();
        while let Some(net) = pending.pop() {
            if std::mem::replace(&mut nets[net.0], true) {
                continue;
            }
            let driver = &self.nets[net.0].driver;
            pending.extend(driver.inputs());
            if let Driver::Read { memory, .. } = driver {
                memories[memory.0] = true;
                let write = self.memories[memory.0].write;
                pending.extend(
                    write
                        .iter()
                        .flat_map(|write| [write.enable, write.address, write.data]),
                );
            }
        }
        (nets, memories)
    }

    pub fn add(&mut self, name: &str, width: Width, driver: Driver) -> NetId {
        let name = self.unique_name(name);
        self.nets.push(Net {
            name,
            width,
            driver,
        });
        NetId(self.nets.len() - 1)
    }

    fn local_name(&self, net: NetId) -> String {
        let name = &self.nets[net.0].name;
        name.strip_prefix(&self.prefix).unwrap_or(name).into()
    }

    /// A legal identifier. The prefix keeps it clear of keywords, and a number of earlier names.
    fn unique_name(&mut self, name: &str) -> String {
        let whole = format!("{}_{name}", self.prefix);
        let parts = whole
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|part| !part.is_empty());
        let base = parts.collect::<Vec<_>>().join("_");
        let mut name = base.clone();
        while self.uses_of_name.contains_key(&name) {
            let uses = self.uses_of_name.entry(base.clone()).or_default();
            *uses += 1;
            name = format!("{base}_n{uses}");
        }
        self.uses_of_name.insert(name.clone(), 0);
        name
    }
}
