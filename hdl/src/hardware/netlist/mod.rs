//! Wires, registers and memories: what is printed as Verilog and what the built-in simulator clocks.

mod blocks;
mod clocked;
mod logic;

use std::collections::{BTreeSet, HashMap};

pub(crate) use blocks::{Block, BlockId, Blocks, Place};

use crate::range::Range;
use crate::{Family, Op, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NetId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct MemoryId(pub usize);

/// The datapath's inputs. Each goes straight into a register, so outputs follow from state alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputPin {
    Valid,
    Last,
    Drained,
    Freed,
    InputWaits,
    OutputWaits,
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
    Close,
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

impl InputPin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Valid => "in_valid",
            Self::Last => "in_last",
            Self::Drained => "in_drained",
            Self::Freed => "out_freed",
            Self::InputWaits => "in_waits",
            Self::OutputWaits => "out_waits",
            Self::Data => "in_data",
            Self::Write => "write",
            Self::WriteAddress => "write_address",
            Self::WriteData => "write_data",
            Self::WriteIsWhole => "write_is_whole",
            Self::ReadAddress => "read_address",
        }
    }
}

impl OutputPin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "in_ready",
            Self::Close => "in_close",
            Self::Valid => "out_valid",
            Self::Last => "out_last",
            Self::Slot => "out_slot",
            Self::Lap => "out_lap",
            Self::Data => "out_data",
            Self::Written => "written",
            Self::WriteFailed => "write_failed",
            Self::ReadData => "read_data",
            Self::ReadFailed => "read_failed",
        }
    }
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
    /// The binary point of the kernel's value that it carries.
    pub fraction: Option<i32>,
    pub driver: Driver,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct Memory {
    pub name: String,
    pub width: Width,
    pub rows: usize,
    pub constants: Vec<i64>,
    /// Enable, address and data.
    pub write: Option<[NetId; 3]>,
    /// If it has two banks, the lowest address bit of every read.
    pub bank: Option<NetId>,
    pub style: RamStyle,
    /// Its reads are printed there too, wherever they were asked for.
    pub place: Place,
}

/// A memory of no more rows fits look-up tables without a multiplexer behind them.
pub(crate) const SHALLOW_ROWS: usize = 64;

/// What a written memory asks to be built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RamStyle {
    Any,
    Block,
    /// Left to themselves, tools may spend scarce blocks on a shallow memory that is wide.
    LookUpTables,
    Ultra,
}

impl RamStyle {
    /// What stands before its declaration.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Any => "",
            Self::Block => "(* ram_style = \"block\" *) ",
            Self::Ultra => "(* ram_style = \"ultra\" *) ",
            Self::LookUpTables => "(* ram_style = \"distributed\" *) ",
        }
    }

    /// Quartus has an attribute of its own.
    pub fn respell(verilog: String, family: Family) -> String {
        let Some(block) = family.quartus_block() else {
            return verilog;
        };
        let spelt = |style: &str| format!("(* ramstyle = \"{style}\" *) ");
        (verilog.replace(Self::Block.attribute(), &spelt(block)))
            .replace(Self::LookUpTables.attribute(), &spelt("MLAB"))
    }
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
    pub family: Family,
    pub nets: Vec<Net>,
    pub memories: Vec<Memory>,
    pub outputs: Vec<Output>,
    /// Registers that outlast a reset, and are 0 when the device is configured.
    pub lasting: Vec<NetId>,
    /// The registers in which units take their operands.
    pub unit_operands: BTreeSet<NetId>,
    /// The nets of each DSP slice: two input registers first, and the register of its result last.
    pub dsps: Vec<Vec<NetId>>,
    /// The nets of the values that the kernel named, by stage.
    pub named: Vec<(usize, String, NetId)>,
    pub blocks: Blocks,
    /// Where new nets go.
    pub here: Place,
    constants: HashMap<i64, NetId>,
    banked_rows: HashMap<(NetId, NetId, BlockId), NetId>,
}

impl Netlist {
    pub fn new(family: Family) -> Self {
        Self {
            family,
            ..Self::default()
        }
    }

    pub fn enter(&mut self, block: BlockId) {
        self.here = self.blocks.place(block);
    }

    /// Enters a child of `parent`, and gives it.
    #[track_caller]
    pub fn open(&mut self, parent: BlockId, name: &str, sentence: &str) -> BlockId {
        let block = self.blocks.child(parent, name, sentence);
        self.enter(block);
        block
    }

    /// Builds something in another block, and comes back.
    pub fn within<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.here;
        self.enter(block);
        let built = build(self);
        self.here = before;
        built
    }

    pub fn block_of(&self, net: NetId) -> &Block {
        &self.blocks[self.nets[net.0].place.block]
    }

    /// Whether it only picks and moves the bits of another net.
    pub fn is_wiring(&self, net: NetId) -> bool {
        match &self.nets[net.0].driver {
            Driver::Logic(Op::Wrap(_), _) => true,
            Driver::Logic(Op::ShiftLeft(_) | Op::ShiftRight, operands) => {
                self.value(operands[1]).is_some()
            }
            _ => false,
        }
    }

    /// How many of a net's lowest bits are wired to 0.
    pub fn zero_bits(&self, net: NetId) -> u32 {
        match &self.nets[net.0].driver {
            Driver::Logic(Op::ShiftLeft(_), operands) => {
                self.value(operands[1]).map_or(0, |places| places as u32)
            }
            &Driver::Register {
                input, reset: None, ..
            } if input < net => self.zero_bits(input),
            _ => 0,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = NetId> + use<> {
        (0..self.nets.len()).map(NetId)
    }

    pub fn driver(&self, net: NetId) -> &Driver {
        &self.nets[net.0].driver
    }

    /// A copy, to call other nets after it.
    pub fn name(&self, net: NetId) -> String {
        self.nets[net.0].name.clone()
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
        if let Some(&known) = self.constants.get(&value) {
            return known;
        }
        let net = self.add("", Range::point(value).width(), Driver::Constant(value));
        self.nets[net.0].place = Place::default();
        self.constants.insert(value, net);
        net
    }

    pub fn output(&mut self, pin: OutputPin, offset: u32, bits: u32, net: NetId) {
        self.outputs.push(Output {
            pin,
            offset,
            bits,
            net,
        });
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
                pending.extend(self.memories[memory.0].write.iter().flatten());
            }
        }
        (nets, memories)
    }

    /// Names need not differ: the printer numbers those that meet in a module.
    pub fn add(&mut self, name: &str, width: Width, driver: Driver) -> NetId {
        self.nets.push(Net {
            name: name.into(),
            width,
            fraction: None,
            driver,
            place: self.here,
        });
        NetId(self.nets.len() - 1)
    }
}
