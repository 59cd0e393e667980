//! The interpreter's registers and stores.

use std::ops::Range;

use super::instruction::Place;
use super::program::Compiled;
use super::vector::{LANES, Lanes};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Block(pub Lanes);

const ZEROS: Block = Block([0; LANES]);

pub(super) struct Memory {
    /// The registers, then each store's blocks.
    pub blocks: Vec<Block>,
    pub flags: Vec<Block>,
    pub layout: Layout,
    stores: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    registers: usize,
    blocks_per_store: usize,
}

impl Layout {
    /// Where `place` is for the items of `block`.
    #[inline(always)]
    pub fn index(self, place: Place, block: usize) -> usize {
        match place {
            Place::Register(register) => register as usize,
            Place::Store(store) => self.registers + store as usize * self.blocks_per_store + block,
        }
    }

    #[inline(always)]
    pub fn blocks_of(self, store: u32) -> Range<usize> {
        self.index(Place::Store(store), 0)..self.index(Place::Store(store + 1), 0)
    }
}

impl Memory {
    pub fn new(compiled: &Compiled) -> Self {
        Self {
            blocks: compiled
                .constants
                .iter()
                .map(|&value| Block([value; LANES]))
                .collect(),
            flags: vec![ZEROS; compiled.flag_registers as usize],
            layout: Layout {
                registers: compiled.registers as usize,
                blocks_per_store: 0,
            },
            stores: compiled.stores as usize,
        }
    }

    pub fn make_room(&mut self, items: usize) {
        // An odd stride spreads the stores over the sets of the cache.
        self.layout.blocks_per_store = items.div_ceil(LANES) | 1;
        let blocks = self.layout.registers + self.stores * self.layout.blocks_per_store;
        self.blocks.resize(self.blocks.len().max(blocks), ZEROS);
    }

    pub fn store(&mut self, store: u32) -> &mut [i64] {
        bytemuck::cast_slice_mut(&mut self.blocks[self.layout.blocks_of(store)])
    }

    pub fn value(&self, place: Place, item: usize) -> i64 {
        self.blocks[self.layout.index(place, item / LANES)].0[item % LANES]
    }

    pub fn copy(&mut self, from: Place, to: u32) {
        for (block, index) in self.layout.blocks_of(to).enumerate() {
            self.blocks[index] = self.blocks[self.layout.index(from, block)];
        }
    }

    /// Copies single items, each from a position in one store to a position in another.
    pub fn move_items(&mut self, from: u32, to: u32, moves: &[(u32, u32)]) {
        let [from, to] = [from, to].map(|store| self.layout.blocks_of(store).start * LANES);
        let values: &mut [i64] = bytemuck::cast_slice_mut(&mut self.blocks);
        for &(source, target) in moves {
            values[to + target as usize] = values[from + source as usize];
        }
    }
}
