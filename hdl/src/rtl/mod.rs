//! Registers, memories and logic on buses of any width, for what a graph cannot say: parsers, queues
//! and the wiring between datapaths.
//!
//! A [`Sketch`] records a [`Module`], which is printed as Verilog or clocked by a [`Machine`]. Both
//! operands of an operation have one width, and so has its result, so no Verilog sizing rule decides a value.

mod machine;
mod package;
mod queues;
mod verilog;
mod wire;

use std::cell::RefCell;
use std::sync::Arc;

pub use machine::Machine;
pub use package::CardFolder;
pub use queues::Queue;
use wire::Binary;
pub use wire::{Wire, WireOperand};

use crate::Hardware;
use crate::hardware::modules::Port;
use crate::hardware::netlist::RamStyle;

type Id = usize;

#[derive(Clone, Debug)]
enum Node {
    Constant(u64),
    Input,
    /// Of its updates, each with its condition, the last that applies counts.
    Register(Vec<(Option<Id>, Id)>),
    /// From this bit up.
    Slice(Id, u32),
    /// The lowest part first.
    Join(Vec<Id>),
    Not(Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
    /// For each bit of the result, a mask of the operand's bits whose parity it is.
    Parities(Id, Vec<Vec<u64>>),
    /// A register that takes a row as it was before this cycle's write.
    Read {
        ram: usize,
        address: Id,
        enable: Option<Id>,
    },
    /// An output of an instance.
    Pin(usize, String),
}

#[derive(Clone, Debug)]
struct Net {
    node: Node,
    bits: u32,
    name: String,
}

#[derive(Clone, Debug)]
struct Ram {
    name: String,
    bits: u32,
    rows: usize,
    style: RamStyle,
    /// Enable, address and data.
    write: [Id; 3],
}

#[derive(Clone, Debug)]
enum Part {
    Module(Module),
    /// With the start of its modules' names.
    Datapath(&'static str, Hardware),
}

#[derive(Clone, Debug)]
struct Instance {
    name: String,
    part: Part,
    inputs: Vec<(String, Id)>,
    /// Of a datapath: low while it has nothing to do, so that a simulation can leave it out.
    is_awake: Option<Id>,
}

#[derive(Debug, Default)]
struct Body {
    name: String,
    sentence: String,
    file: &'static str,
    nets: Vec<Net>,
    outputs: Vec<(String, Id)>,
    rams: Vec<Ram>,
    instances: Vec<Instance>,
}

/// A finished module. It has the inputs `clock` and `reset` besides its own.
#[derive(Clone, Debug)]
pub struct Module(Arc<Body>);

/// A module under construction. A fault in it is the program's, and panics.
pub struct Sketch(RefCell<Body>);

/// What a memory asks to be built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    LookUpTables,
    Block,
    /// AMD's UltraRAM, of 4,096 rows.
    Ultra,
}

#[derive(Clone, Copy)]
pub struct Memory<'s>(&'s Sketch, usize);

/// An instance, to be wired up.
#[derive(Clone, Copy)]
pub struct Placed<'s>(&'s Sketch, usize);

const RESET: Id = 0;

impl Sketch {
    /// `name` follows the top module's in its own. The top module has none.
    #[track_caller]
    pub fn new(name: &str, sentence: &str) -> Self {
        let file = std::panic::Location::caller().file();
        let sketch = Self(RefCell::new(Body {
            name: name.into(),
            sentence: sentence.into(),
            file,
            ..Body::default()
        }));
        sketch.input("reset", 1);
        sketch
    }

    pub fn finish(&self) -> Module {
        Module(self.0.take().into())
    }

    pub fn reset(&self) -> Wire<'_> {
        Wire {
            sketch: self,
            id: RESET,
        }
    }

    pub fn input(&self, name: &str, bits: u32) -> Wire<'_> {
        self.add(Node::Input, bits).named(name)
    }

    pub fn output(&self, name: &str, wire: Wire) {
        self.0.borrow_mut().outputs.push((name.into(), wire.id));
    }

    pub fn constant(&self, value: u64, bits: u32) -> Wire<'_> {
        assert!(
            bits >= 64 || value >> bits == 0,
            "{value} does not fit {bits} bits"
        );
        self.add(Node::Constant(value), bits)
    }

    /// It keeps its value until [`Wire::set`] or [`Wire::set_if`] gives it another.
    pub fn register(&self, name: &str, bits: u32) -> Wire<'_> {
        self.add(Node::Register(Vec::new()), bits).named(name)
    }

    /// A register that a reset clears.
    pub fn control(&self, name: &str, bits: u32) -> Wire<'_> {
        let register = self.register(name, bits);
        register.set_if(self.reset(), 0);
        register
    }

    /// The lowest part first.
    pub fn join<'s>(&'s self, parts: impl IntoIterator<Item = Wire<'s>>) -> Wire<'s> {
        match Vec::from_iter(parts)[..] {
            [only] => only,
            ref parts => self.add(
                Node::Join(parts.iter().map(|part| part.id).collect()),
                parts.iter().map(|part| part.bits()).sum(),
            ),
        }
    }

    /// The bitwise or.
    pub fn any<'s>(&'s self, wires: impl IntoIterator<Item = Wire<'s>>) -> Wire<'s> {
        wires
            .into_iter()
            .reduce(|a, b| a | b)
            .expect("there is a wire")
    }

    /// A memory with `data`'s width and a row for each `address`, which is written if `enable` is high.
    pub fn memory<'s>(
        &'s self,
        name: &str,
        storage: Storage,
        enable: Wire,
        address: Wire,
        data: Wire,
    ) -> Memory<'s> {
        let style = match storage {
            Storage::LookUpTables => RamStyle::LookUpTables,
            Storage::Block => RamStyle::Block,
            Storage::Ultra => RamStyle::Ultra,
        };
        let ram = Ram {
            name: name.into(),
            bits: data.bits(),
            rows: 1 << address.bits(),
            style,
            write: [enable.id, address.id, data.id],
        };
        let rams = &mut self.0.borrow_mut().rams;
        rams.push(ram);
        Memory(self, rams.len() - 1)
    }

    pub fn instance(&self, name: &str, module: &Module) -> Placed<'_> {
        self.place(name, Part::Module(module.clone()))
    }

    /// A design's tables and pipelines, without their shell. `kind` starts its modules' names.
    pub fn datapath(&self, name: &str, kind: &'static str, hardware: &Hardware) -> Placed<'_> {
        self.place(name, Part::Datapath(kind, hardware.clone()))
    }

    fn place(&self, name: &str, part: Part) -> Placed<'_> {
        let instances = &mut self.0.borrow_mut().instances;
        instances.push(Instance {
            name: name.into(),
            part,
            inputs: vec![("reset".into(), RESET)],
            is_awake: None,
        });
        Placed(self, instances.len() - 1)
    }

    fn add(&self, node: Node, bits: u32) -> Wire<'_> {
        let nets = &mut self.0.borrow_mut().nets;
        nets.push(Net {
            node,
            bits,
            name: String::new(),
        });
        Wire {
            sketch: self,
            id: nets.len() - 1,
        }
    }
}

impl<'s> Memory<'s> {
    /// The row, one cycle later. It holds while `enable` is low.
    pub fn read(self, name: &str, address: Wire, enable: Option<Wire>) -> Wire<'s> {
        let bits = self.0.0.borrow().rams[self.1].bits;
        let read = Node::Read {
            ram: self.1,
            address: address.id,
            enable: enable.map(|enable| enable.id),
        };
        self.0.add(read, bits).named(name)
    }
}

impl<'s> Placed<'s> {
    #[track_caller]
    pub fn drive(self, port: &str, value: impl WireOperand<'s>) -> Self {
        let wire = value.with_bits(self.0, self.bits(port, true));
        let inputs = &mut self.0.0.borrow_mut().instances[self.1].inputs;
        inputs.retain(|(name, _)| name != port);
        inputs.push((port.into(), wire.id));
        self
    }

    /// Drives each of these inputs from the output of that name of another instance.
    pub fn take_from(self, other: Self, ports: &[&str]) -> Self {
        ports
            .iter()
            .fold(self, |_, port| self.drive(port, other.get(port)))
    }

    #[track_caller]
    pub fn get(self, port: &str) -> Wire<'s> {
        let known = self.0.0.borrow().pin(self.1, port);
        let name = format!("{}_{port}", self.0.0.borrow().instances[self.1].name);
        let bits = self.bits(port, false);
        known.map_or_else(
            || self.0.add(Node::Pin(self.1, port.into()), bits).named(name),
            |id| Wire { sketch: self.0, id },
        )
    }

    /// A datapath may sleep unless it has items in it, is offered one, or is written to.
    pub fn sleep_unless(self, is_awake: Wire) {
        self.0.0.borrow_mut().instances[self.1].is_awake = Some(is_awake.id);
    }

    #[track_caller]
    fn bits(self, port: &str, is_input: bool) -> u32 {
        let ports = self.0.0.borrow().instances[self.1].part.ports();
        let found = ports
            .iter()
            .find(|own| own.is_input() == is_input && own.name == port);
        found
            .unwrap_or_else(|| panic!("there is no port `{port}`"))
            .bits
    }
}

impl Part {
    /// The reset, the other inputs, and then the outputs. The clock is not among them.
    fn ports(&self) -> Vec<Port> {
        match self {
            Self::Module(Module(body)) => body.ports(),
            Self::Datapath(_, hardware) => hardware.datapath_ports(),
        }
    }
}

impl Body {
    fn ports(&self) -> Vec<Port> {
        let inputs = self
            .nets
            .iter()
            .filter(|net| matches!(net.node, Node::Input));
        let inputs = inputs.map(|net| Port::input(&net.name, net.bits));
        let output = |(name, id): &(String, Id)| Port::output(name, self.nets[*id].bits);
        inputs.chain(self.outputs.iter().map(output)).collect()
    }

    /// The net of an instance's output, if that is used.
    fn pin(&self, instance: usize, port: &str) -> Option<Id> {
        let is_pin = |net: &Net| matches!(&net.node, Node::Pin(own, name) if *own == instance && name == port);
        self.nets.iter().position(is_pin)
    }
}

impl Instance {
    fn input(&self, port: &str) -> Id {
        let driven = self.inputs.iter().find(|(name, _)| name == port);
        driven
            .unwrap_or_else(|| panic!("nothing drives `{port}` of `{}`", self.name))
            .1
    }
}

impl Node {
    /// Every net that it refers to.
    fn nets_mut(&mut self) -> Vec<&mut Id> {
        match self {
            Self::Constant(_) | Self::Input | Self::Pin(..) => Vec::new(),
            Self::Register(updates) => updates
                .iter_mut()
                .flat_map(|(condition, value)| condition.iter_mut().chain([value]))
                .collect(),
            Self::Slice(a, _) | Self::Not(a) | Self::Parities(a, _) => vec![a],
            Self::Join(parts) => parts.iter_mut().collect(),
            Self::Binary(_, a, b) => vec![a, b],
            Self::Select(condition, a, b) => vec![condition, a, b],
            Self::Read {
                address, enable, ..
            } => enable.iter_mut().chain([address]).collect(),
        }
    }

    /// What its value follows from within a cycle.
    fn operands(&self) -> Vec<Id> {
        match *self {
            Self::Slice(a, _) | Self::Not(a) | Self::Parities(a, _) => vec![a],
            Self::Join(ref parts) => parts.clone(),
            Self::Binary(_, a, b) => vec![a, b],
            Self::Select(condition, a, b) => vec![condition, a, b],
            _ => Vec::new(),
        }
    }
}
