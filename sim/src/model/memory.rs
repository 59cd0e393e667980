//! The interpreter's registers and stores.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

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

/// A *slice* is the lanes that the accumulator holds. A register is one slice, so that registers lie close in the cache.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    slice_lanes: usize,
    register_slices: usize,
    slices_per_store: usize,
}

impl Layout {
    /// Where `place` is for the items of `slice`. No processor could foresee a branch here.
    #[inline(always)]
    pub fn index(self, place: Place, slice: usize) -> usize {
        let (Place::Register(number) | Place::Store(number)) = place;
        let number = number as usize;
        let in_store = number.wrapping_mul(self.slices_per_store);
        let in_store = in_store.wrapping_add(self.register_slices + slice);
        select_unpredictable(matches!(place, Place::Store(_)), in_store, number)
    }

    #[inline(always)]
    pub fn lanes_of(self, store: u32) -> Range<usize> {
        let start = self.index(Place::Store(store), 0) * self.slice_lanes;
        start..start + self.slices_per_store * self.slice_lanes
    }
}

impl Memory {
    pub fn new(compiled: &Compiled, slice_lanes: usize) -> Self {
        let slices = LANES / slice_lanes;
        let mut blocks = vec![ZEROS; (compiled.registers as usize).div_ceil(slices)];
        let registers = cast_slice_mut(&mut blocks).chunks_mut(slice_lanes);
        for (register, &value) in registers.zip(&compiled.constants) {
            register.fill(value);
        }
        Self {
            layout: Layout {
                slice_lanes,
                register_slices: blocks.len() * slices,
                slices_per_store: 0,
            },
            blocks,
            flags: vec![ZEROS; compiled.flag_registers as usize],
            stores: compiled.stores as usize,
        }
    }

    pub fn make_room(&mut self, items: usize) {
        // An odd stride spreads the stores over the sets of the cache.
        self.layout.slices_per_store = items.div_ceil(self.layout.slice_lanes) | 1;
        let lanes = self.layout.lanes_of(self.stores as u32).start;
        self.blocks
            .resize(self.blocks.len().max(lanes.div_ceil(LANES)), ZEROS);
    }

    pub fn store(&mut self, store: u32) -> &mut [i64] {
        &mut cast_slice_mut(&mut self.blocks)[self.layout.lanes_of(store)]
    }

    pub fn value(&self, place: Place, item: usize) -> i64 {
        let lane = match place {
            Place::Register(register) => register as usize * self.layout.slice_lanes,
            Place::Store(store) => self.layout.lanes_of(store).start + item,
        };
        cast_slice(&self.blocks)[lane]
    }

    /// From a store or a constant.
    pub fn copy(&mut self, from: Place, to: u32) {
        match from {
            Place::Store(from) => cast_slice_mut::<_, i64>(&mut self.blocks)
                .copy_within(self.layout.lanes_of(from), self.layout.lanes_of(to).start),
            Place::Register(_) => {
                let value = self.value(from, 0);
                self.store(to).fill(value);
            }
        }
    }

    /// Copies single items, each from a position in one store to a position in another.
    pub fn move_items(&mut self, from: u32, to: u32, moves: &[(u32, u32)]) {
        let [from, to] = [from, to].map(|store| self.layout.lanes_of(store).start);
        let values: &mut [i64] = cast_slice_mut(&mut self.blocks);
        for &(source, target) in moves {
            values[to + target as usize] = values[from + source as usize];
        }
    }
}
