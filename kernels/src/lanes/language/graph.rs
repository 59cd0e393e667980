//! The record of one function's operations, in the order in which they run.

use std::cell::RefCell;
use std::collections::HashMap;

use super::operations::{Operation, Type};

/// A node's position in its graph.
pub type Id = usize;

/// In a row of lines: so many values at 0, and then their slopes.
pub const LINES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Memory {
    /// Conditions and settings, addressed in quads of four words.
    Tables,
    /// The CPU's working data, addressed in half words.
    Source,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Input(usize),
    Constant(u32),
    /// This word of the tables.
    Uniform(u32),
    Apply(Operation, Type),
    /// Each lane's own address in a memory.
    Rows(Memory),
    /// The words of such rows, as many as are used.
    Gather,
    /// The lines of such rows, each lane's at its own place.
    Lines,
    /// Room for weighted sums of rows, and an update of it.
    Sums,
    Sum,
    /// One word of a gather, of lines or of a sum.
    Word(usize),
    /// Starts as its operand, and is assigned to in a loop.
    Variable(Type),
    While,
    Assign,
    EndWhile,
    Output(usize),
    /// Its operands may be worked out in a phase of their own.
    Phase {
        has_chains: bool,
    },
    /// Puts its operand in a slot, from which a later phase reads it.
    Keep(usize, Type),
    Kept(usize, Type),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub operands: Vec<Id>,
}

impl Node {
    pub fn ends_phase(&self) -> bool {
        matches!(self.kind, Kind::Phase { .. })
    }
}

#[derive(Default)]
struct Recording {
    nodes: Vec<Node>,
    /// The values that are in scope, so that none is computed twice.
    known: HashMap<Node, Id>,
}

thread_local! {
    static RECORDING: RefCell<Recording> = RefCell::default();
}

/// Adds a node that has an effect.
pub fn statement(kind: Kind, operands: &[Id]) -> Id {
    RECORDING.with_borrow_mut(|recording| {
        recording.nodes.push(Node {
            kind,
            operands: operands.into(),
        });
        recording.nodes.len() - 1
    })
}

/// Adds a node that has none, unless it is there already.
pub fn value(kind: Kind, operands: &[Id]) -> Id {
    let node = Node {
        kind,
        operands: operands.into(),
    };
    RECORDING.with_borrow_mut(|Recording { nodes, known }| {
        *known.entry(node).or_insert_with_key(|node| {
            nodes.push(node.clone());
            nodes.len() - 1
        })
    })
}

pub fn while_any(mask: Id, body: impl FnOnce()) {
    let start = statement(Kind::While, &[mask]);
    body();
    statement(Kind::EndWhile, &[mask]);
    RECORDING.with_borrow_mut(|recording| recording.known.retain(|_, id| *id < start));
}

/// The nodes that `function` makes, less those that lead to no output.
pub fn record(function: impl FnOnce()) -> Vec<(Id, Node)> {
    function();
    let nodes = RECORDING.take().nodes;
    let mut needed = vec![false; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev() {
        needed[id] |= matches!(
            node.kind,
            Kind::Output(_) | Kind::Phase { .. } | Kind::While | Kind::Assign | Kind::EndWhile
        );
        if needed[id] && !node.ends_phase() {
            node.operands
                .iter()
                .for_each(|&operand| needed[operand] = true);
        }
    }
    nodes
        .into_iter()
        .enumerate()
        .filter(|&(id, _)| needed[id])
        .collect()
}
