//! A finished design: the one description that every backend executes or prints.

pub(crate) mod address_map;
mod analysis;
mod cut;
mod hash;
mod interface;
mod screen;
mod shuffle;

pub use cut::{Cut, Half};
pub use interface::Interface;
pub use screen::{Carry, Screen, Verdict};
pub use shuffle::Shuffle;

use std::panic::Location;
use std::sync::OnceLock;

use itertools::Itertools;

use crate::range::Range;
use crate::{Format, Op, Table, Width};

/// A node's position in [`Design::nodes`]. Operands always come earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a node's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Constant(i64),
    /// This port of [`Design::inputs`].
    Input(usize),
    Apply(Op),
    /// A word of a table. The operand is the row; settings and per-cell tables take none.
    Read {
        table: usize,
        word: usize,
    },
    /// This state variable at the start of a pass; in the next stage, after the last pass.
    State(usize),
    /// The operand, from the stage before, at a neighbouring cell: 0 if there is none.
    Neighbour(Offset),
}

/// A step across an image: `cells` along a row, and `lines` forward in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offset {
    pub cells: i32,
    pub lines: i32,
}

impl Offset {
    pub const NONE: Self = Self { cells: 0, lines: 0 };
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Node {
    pub source: Source,
    pub operands: Vec<NodeId>,
    /// Its stage. Later stages may use it too, unless it belongs to a pass.
    pub stage: usize,
    /// The innermost of [`Design::blocks`] in which it was made.
    pub block: Option<usize>,
    pub name: String,
    /// The kernel gave it this name. Any other node is called after what it helps to compute.
    pub is_named: bool,
    pub fraction: i32,
    pub location: &'static Location<'static>,
    pub(crate) range: Range,
}

impl Node {
    /// The narrowest format that range analysis proves.
    pub fn format(&self) -> Format {
        Format {
            width: self.width(),
            fraction: self.fraction,
        }
    }

    /// The lowest and the highest raw value that range analysis allows.
    pub fn limits(&self) -> [i64; 2] {
        [self.range.min as i64, self.range.max as i64]
    }

    pub(crate) fn is_constant(&self) -> bool {
        matches!(self.source, Source::Constant(_))
    }

    pub(crate) fn width(&self) -> Width {
        self.range.width()
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stage {
    pub name: String,
    pub kind: StageKind,
    /// Clock cycles between items. Above 1, hardware shares its larger operators.
    pub interval: u32,
    pub location: &'static Location<'static>,
}

impl Stage {
    /// Of an iterate stage.
    pub fn body(&self) -> Option<&Loop> {
        match &self.kind {
            StageKind::Iterate(body) => Some(body),
            _ => None,
        }
    }
}

/// A label on values, for people. [`crate::Builder::block`] makes one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block {
    pub name: String,
    pub description: String,
    /// The earlier block that it lies in.
    pub parent: Option<usize>,
    pub location: &'static Location<'static>,
}

#[derive(Clone, Debug)]
pub enum StageKind {
    /// One item in, one out.
    Map,
    /// Repeats its graph on a state until done.
    Iterate(Loop),
    /// Sees the neighbours of each cell of an image.
    Window,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// The state before the first pass, from earlier stages.
    pub initial: Vec<NodeId>,
    /// From an earlier stage: the item takes no pass.
    pub skip: NodeId,
    /// The state after a pass.
    pub next: Vec<NodeId>,
    /// This pass is the last. It includes the cap on passes, so every item ends.
    pub done: NodeId,
    pub cap: u32,
}

impl Loop {
    /// Every node that it refers to.
    pub fn nodes(&self) -> impl Iterator<Item = &NodeId> {
        let states = self.initial.iter().chain(&self.next);
        states.chain([&self.skip, &self.done])
    }
}

/// A field of the input or output stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Port {
    pub name: String,
    pub format: Format,
    pub description: String,
}

impl Port {
    pub(crate) fn new(name: &str, format: Format, description: &str) -> Self {
        Self {
            name: name.into(),
            format,
            description: description.into(),
        }
    }
}

/// Hardware counts the results in which an output port has any bit of `mask`, or is 0 if that is.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    pub name: String,
    pub description: String,
    pub port: usize,
    pub mask: i64,
}

/// Of an image's last stage, which gives nothing but zeros where `guard` does not hold.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sparse {
    /// A node of that stage.
    pub guard: NodeId,
    /// The copies of the stage in hardware, and so the results in a beat. Unit u serves the lanes
    /// u, u + units, and so on, from the lowest.
    pub units: usize,
}

/// A condition that marks an item as imprecise.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Flag {
    pub node: NodeId,
    /// Of the condition, or of the value that does not fit.
    pub name: String,
}

/// What a design's stream carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Independent items, one per beat. With an iterate stage, `slots` may be in flight.
    Items { slots: usize },
    /// An image, line by line, `lanes` cells per beat. A line has at most `beats` beats, and is
    /// made of rows that each start on a new beat.
    Image { lanes: usize, beats: usize },
}

impl Layout {
    pub fn lanes(self) -> usize {
        match self {
            Self::Items { .. } => 1,
            Self::Image { lanes, .. } => lanes,
        }
    }
}

/// A chain of stages over typed fixed-point values with proven ranges. [`crate::Builder`] makes one.
#[derive(Clone, Debug)]
pub struct Design {
    pub(crate) name: String,
    pub(crate) layout: Layout,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    pub(crate) results: Vec<NodeId>,
    pub(crate) counters: Vec<Counter>,
    pub(crate) flags: Vec<Flag>,
    pub(crate) tables: Vec<Table>,
    pub(crate) stages: Vec<Stage>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) nodes: Vec<Node>,
    /// Headings and paragraphs for the data sheet.
    pub(crate) notes: Vec<(String, String)>,
    pub(crate) screen: Option<Screen>,
    pub(crate) shuffle: Option<Shuffle>,
    pub(crate) sparse: Option<Sparse>,
    pub(crate) interface: Interface,
    pub(crate) hash: OnceLock<u64>,
}

impl Design {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// Identifies what the design computes and how it is addressed. Names and the order of the
    /// kernel's statements do not enter.
    pub fn hash(&self) -> u64 {
        *self.hash.get_or_init(|| hash::hash(self))
    }

    /// What the control port's first four words read as: "PGAT", the map's version, and the hash.
    pub(crate) fn identity(&self) -> [u32; 4] {
        let (low, high) = (self.hash() as u32, (self.hash() >> 32) as u32);
        let magic = u32::from_be_bytes(*b"PGAT");
        [magic, address_map::VERSION, low, high]
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The node behind each output port. All belong to the last stage, or are constants.
    pub fn results(&self) -> &[NodeId] {
        &self.results
    }

    /// If hardware gives a list of results in place of one for each cell.
    pub fn sparse(&self) -> Option<Sparse> {
        self.sparse
    }

    /// The same design with one more output, if it has a sparse stage: whether the cell is in the list.
    pub fn showing_guard(&self) -> Self {
        let mut design = self.clone();
        if let Some(sparse) = self.sparse {
            design.outputs.push(Port::new("guard", Format::BIT, ""));
            design.results.push(sparse.guard);
            design.hash = OnceLock::new();
        }
        design
    }

    pub(crate) fn sparse_in(&self, stage: usize) -> Option<Sparse> {
        self.sparse.filter(|_| stage + 1 == self.stages.len())
    }

    pub fn flags(&self) -> &[Flag] {
        &self.flags
    }

    /// The output port and the bits in it that the counter of this name watches.
    pub fn counter(&self, name: &str) -> Option<(usize, i64)> {
        let counter = self.counters.iter().find(|counter| counter.name == name)?;
        Some((counter.port, counter.mask))
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The blocks around a block and then itself, from the outermost.
    pub fn nesting(&self, block: usize) -> Vec<usize> {
        let outwards = std::iter::successors(Some(block), |&inner| self.blocks[inner].parent);
        Vec::from_iter(outwards).into_iter().rev().collect()
    }

    /// Their names, joined by dots.
    pub fn block_path(&self, block: usize) -> String {
        let name = |block: usize| self.blocks[block].name.as_str();
        self.nesting(block).into_iter().map(name).join(".")
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    /// The nodes that a stage computes, operands first. Constants belong to no stage.
    pub fn stage_nodes(&self, stage: usize) -> impl Iterator<Item = (NodeId, &Node)> {
        let nodes = self.node_ids().zip(&self.nodes);
        nodes.filter(move |(_, node)| node.stage == stage && !node.is_constant())
    }

    /// The operands of those nodes, each as often as it is one.
    pub fn stage_operands(&self, stage: usize) -> impl Iterator<Item = NodeId> {
        self.stage_nodes(stage)
            .flat_map(|(_, node)| node.operands.iter().copied())
    }
}
