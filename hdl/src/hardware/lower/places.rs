//! The netlist's blocks for a design's stages, lanes and blocks.

use std::collections::HashMap;
use std::ops::Range;

use crate::Design;
use crate::hardware::netlist::{BlockId, Blocks};

/// Lanes go into groups of this many, which keeps a stage's module short.
const LANES_IN_A_GROUP: usize = 8;

pub(super) struct Places<'d> {
    design: &'d Design,
    pub engine: BlockId,
    /// By stage, lane and the design's block.
    known: HashMap<(usize, usize, Option<usize>), BlockId>,
}

impl<'d> Places<'d> {
    pub fn new(design: &'d Design, engine: BlockId) -> Self {
        let known = HashMap::new();
        Self {
            design,
            engine,
            known,
        }
    }

    pub fn stage(&self, blocks: &mut Blocks, stage: usize) -> BlockId {
        let own = &self.design.stages[stage];
        let (name, interval) = (&own.name, own.interval);
        let sentence = format!("The stage `{name}`, which takes a beat every {interval} cycle(s)");
        // Two stages may have one name.
        let id = blocks.child(self.engine, &format!("stage{stage}_{name}"), &sentence);
        let block = &mut blocks[id];
        (block.module, block.file) = (format!("{name}_stage"), own.location.file());
        block.stage = Some(stage);
        id
    }

    /// Of the values that have this `label`, in one lane of a stage.
    pub fn of(
        &mut self,
        blocks: &mut Blocks,
        stage: usize,
        lane: usize,
        label: Option<usize>,
    ) -> BlockId {
        if let Some(&known) = self.known.get(&(stage, lane, label)) {
            return known;
        }
        let id = match label {
            Some(index) => {
                let own = &self.design.blocks[index];
                let parent = self.of(blocks, stage, lane, own.parent);
                let id = blocks.child(parent, &own.name, &own.description);
                (blocks[id].label, blocks[id].file) = (label, own.location.file());
                blocks[id].module = self.module(stage, &self.design.block_path(index));
                id
            }
            None => self.lane(blocks, stage, lane),
        };
        self.known.insert((stage, lane, label), id);
        id
    }

    fn module(&self, stage: usize, name: &str) -> String {
        format!("{}_{name}", self.design.stages[stage].name)
    }

    fn lane(&self, blocks: &mut Blocks, stage: usize, lane: usize) -> BlockId {
        let module = |kind: &str| self.module(stage, kind);
        let (stage, count) = (self.stage(blocks, stage), self.design.layout.lanes());
        let mut nest = |parent, (kind, number): (&str, usize), sentence, lanes: Range<usize>| {
            let id = blocks.child(parent, &format!("{kind}{number}"), sentence);
            blocks[id].module = module(kind);
            (blocks[id].lanes, blocks[id].file) = (Some(lanes), blocks[stage].file);
            id
        };
        let first = lane - lane % LANES_IN_A_GROUP;
        let parent = match count {
            1 => return stage,
            ..=LANES_IN_A_GROUP => stage,
            _ => {
                let (name, sentence) = (("group", lane / LANES_IN_A_GROUP), "Lanes side by side");
                nest(
                    stage,
                    name,
                    sentence,
                    first..count.min(first + LANES_IN_A_GROUP),
                )
            }
        };
        let sentence = "One lane. `leftN` and `rightN` come from the lanes N below and N above it";
        nest(parent, ("lane", lane - first), sentence, lane..lane + 1)
    }
}
