//! The tree of blocks that a netlist's nets belong to. Each block is printed as a module.

use std::ops::{Index, IndexMut, Range};
use std::panic::Location;

/// The default is the root. A parent always comes before its children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct BlockId(pub usize);

/// Where a net is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub block: BlockId,
    /// The lane of an image that it serves.
    pub lane: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub parent: BlockId,
    pub children: Vec<BlockId>,
    /// Of its instance, and of its module.
    pub name: String,
    pub module: String,
    pub sentence: String,
    /// The Rust file that made it.
    pub file: &'static str,
    /// The lanes that it serves, its stage, and the kernel's block that it lies in. Children inherit these.
    pub lanes: Option<Range<usize>>,
    pub stage: Option<usize>,
    pub label: Option<usize>,
    /// For one copy of a unit: the values that take turns on it.
    pub turns: Vec<String>,
    /// The cycles of its stage in which its work begins and ends.
    pub cycles: Option<[u32; 2]>,
}

impl Block {
    pub fn is_unit(&self) -> bool {
        !self.turns.is_empty()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Blocks(Vec<Block>);

impl Default for Blocks {
    fn default() -> Self {
        Self(vec![Block::default()])
    }
}

impl Blocks {
    pub const ROOT: BlockId = BlockId(0);

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The child of this name, which is made if there is none.
    #[track_caller]
    pub fn child(&mut self, parent: BlockId, name: &str, sentence: &str) -> BlockId {
        let above = &self[parent];
        if let Some(&known) = above.children.iter().find(|&&id| self[id].name == name) {
            return known;
        }
        let block = Block {
            parent,
            name: name.into(),
            module: match parent {
                Self::ROOT => name.into(),
                _ => format!("{}_{name}", above.module),
            },
            sentence: sentence.into(),
            file: Location::caller().file(),
            lanes: above.lanes.clone(),
            stage: above.stage,
            label: above.label,
            ..Block::default()
        };
        let id = BlockId(self.len());
        self.0.push(block);
        self[parent].children.push(id);
        id
    }

    /// The block, its parent, and so on to the root.
    pub fn upwards(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let parent = |&id: &BlockId| (id != Self::ROOT).then(|| self[id].parent);
        std::iter::successors(Some(block), parent)
    }

    /// The innermost block that holds both.
    pub fn common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            (a, b) = (a.min(b), self[a.max(b)].parent);
        }
        a
    }

    pub fn place(&self, block: BlockId) -> Place {
        let lanes = self[block].lanes.as_ref().filter(|lanes| lanes.len() == 1);
        let lane = lanes.map(|lanes| lanes.start);
        Place { block, lane }
    }

    /// Notes work from cycle `first` to `last` in a block of a stage, and in those around it.
    pub fn work_in(&mut self, mut block: BlockId, [first, last]: [u32; 2]) {
        while self[block].stage.is_some() && !self[block].is_unit() {
            let [from, to] = self[block].cycles.unwrap_or([first, last]);
            self[block].cycles = Some([from.min(first), to.max(last)]);
            block = self[block].parent;
        }
    }
}

impl Index<BlockId> for Blocks {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.0[id.0]
    }
}

impl IndexMut<BlockId> for Blocks {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.0[id.0]
    }
}
