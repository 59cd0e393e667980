//! Prints a design's stages as statements of a language of the C family.
//!
//! A value is a signed integer of 32 bits wherever its proven range allows, and of 64 otherwise.

mod expression;
pub(crate) mod hls;
mod stages;

pub(crate) use stages::Printer;

use crate::{Design, NodeId, Offset, Width};

/// The machine integer that carries a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Carrier {
    Narrow = 32,
    Wide = 64,
}

impl Carrier {
    pub fn of(width: Width) -> Self {
        if width.signed_bits() <= 32 {
            Self::Narrow
        } else {
            Self::Wide
        }
    }
}

/// A language's names for its integers, and where a design's data is. Each gives an expression.
pub(crate) trait Dialect {
    fn signed(&self, carrier: Carrier) -> &'static str;
    fn unsigned(&self, carrier: Carrier) -> String {
        format!("u{}", self.signed(carrier))
    }
    /// Of either carrier, and defined for 0.
    fn leading_zeros(&self, value: &str) -> String;
    fn input(&self, port: usize) -> String;
    /// Settings and per-cell tables take no row.
    fn read(&self, table: usize, word: usize, row: Option<&str>) -> String;
    fn neighbour(&self, node: NodeId, offset: Offset) -> String;
    /// A stage's nodes, each after its operands.
    fn order(&self, design: &Design, stage: usize) -> Vec<NodeId> {
        design.stage_nodes(stage).map(|(id, _)| id).collect()
    }
    /// What stands in a stage for a node's declaration.
    fn statement(&self, _node: NodeId, declaration: String) -> String {
        declaration
    }
}
