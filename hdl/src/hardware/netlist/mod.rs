//! Wires, registers and memories: what is printed as Verilog and what the built-in simulator clocks.

mod clocked;
mod logic;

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
    Drained,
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
    pub style: RamStyle,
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
}

impl RamStyle {
    /// What stands before its declaration.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Any => "",
            Self::Block => "(* ram_style = \"block\" *) ",
            Self::LookUpTables => "(* ram_style = \"distributed\" *) ",
        }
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
