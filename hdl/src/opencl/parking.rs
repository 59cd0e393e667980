//! Keeps what a long loop only reads in private memory, where that is more than a GPU has registers for.
//!
//! Left to itself, NVIDIA's compiler widens and shifts such values before the loop, keeps every form
//! of them, and then spills the loop's own work as well.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::c::{Carrier, Dialect, Printer};
use crate::{Design, NodeId};

/// Half of a work-item's registers.
const MOST_IN_REGISTERS: usize = 128;

#[derive(Default)]
pub(super) struct Parking {
    places: BTreeMap<NodeId, usize>,
    /// The parked values that a node is the first of its loop to read.
    first_reads: BTreeMap<NodeId, Vec<NodeId>>,
}

impl Parking {
    /// For one kernel's stages.
    pub fn new(design: &Design, span: &Range<usize>) -> Self {
        let mut parking = Self::default();
        for stage in span
            .clone()
            .filter(|&stage| design.stages()[stage].body().is_some())
        {
            let mut taken: BTreeSet<_> = design.made_before(stage, design.stage_operands(stage));
            taken.retain(|&id| {
                let node = design.node(id);
                span.contains(&node.stage) && Carrier::of(node.width()) == Carrier::Narrow
            });
            if taken.len() <= MOST_IN_REGISTERS {
                continue;
            }
            for reader in super::order::frugal(design, stage) {
                for &id in design
                    .node(reader)
                    .operands
                    .iter()
                    .filter(|id| taken.remove(id))
                {
                    let next = parking.places.len();
                    parking.places.entry(id).or_insert(next);
                    parking.first_reads.entry(reader).or_default().push(id);
                }
            }
        }
        parking
    }

    /// Other compilers get a plain array, and put its elements where they like.
    pub fn declaration(&self) -> String {
        match self.places.len() {
            0 => String::new(),
            count => format!(
                "#if defined(__NV_CL_C_VERSION) || defined(__NVPTX__)\nvolatile\n#endif\nint parked[{count}];\n"
            ),
        }
    }

    /// A node's statement, between the reads that it needs and the write of its own value.
    pub fn around(&self, printer: &Printer<impl Dialect>, id: NodeId, statement: String) -> String {
        let read = |&id: &NodeId| printer.declare(id, &format!("parked[{}]", self.places[&id]));
        let reads = self.first_reads.get(&id).into_iter().flatten().map(read);
        let write = self.places.get(&id);
        let write = write.map(|place| format!("parked[{place}] = {};\n", printer.value(id)));
        reads.chain([statement]).chain(write).collect()
    }
}
