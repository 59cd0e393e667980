//! Runs a program on one block of lanes.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use pulsegate_hdl::Contents;

use super::instruction::{Action, Factors, Narrowing, Overflow, Place, Row};
use super::memory::Memory;
use super::program::{Program, SINK};
use super::rows::{Rows, gather};
use super::vector::{LANES, PARTS, Portable, Unit, each_part};

/// How many lanes the accumulator holds.
pub(super) fn slice_lanes(arch: Arch) -> usize {
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => <pulp::x86::V3 as Unit>::LANES,
        _ => LANES,
    }
}

pub(super) struct Run<'a, 'c> {
    pub program: &'a Program,
    pub memory: &'a mut Memory,
    pub contents: &'a Contents,
    pub cursors: &'a mut [Rows<'c>],
    pub block: usize,
    /// The lanes that have an item.
    pub count: usize,
    /// In an image, each lane's place in its line.
    pub places: &'a [u32; LANES],
    /// In an image, each lane's neighbour at each of the stage's offsets. Beyond the store: none.
    pub neighbours: &'a [[u32; LANES]],
}

impl WithSimd for Run<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        self.with(Portable);
    }
}

/// Unlike a closure, this is sure to be compiled for its unit's instructions.
#[cfg(target_arch = "x86_64")]
struct On<'a, 'c, U>(Run<'a, 'c>, U);

#[cfg(target_arch = "x86_64")]
impl<U: Unit> pulp::NullaryFnOnce for On<'_, '_, U> {
    type Output = ();

    #[inline(always)]
    fn call(self) {
        self.0.with(self.1);
    }
}

impl Run<'_, '_> {
    pub fn on(self, arch: Arch) {
        match arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => simd.vectorize(On(self, simd)),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(simd) => simd.vectorize(On(self, simd)),
            _ => arch.dispatch(self),
        }
    }

    #[inline(always)]
    fn with<U: Unit>(mut self, u: U) {
        for slice in 0..self.count.div_ceil(U::LANES) {
            self.run_slice(u, slice);
        }
    }

    #[inline(always)]
    fn run_slice<U: Unit>(&mut self, u: U, slice: usize) {
        let (first_lane, layout) = (slice * U::LANES, self.memory.layout);
        let slice = self.block * (LANES / U::LANES) + slice;
        let blocks: &mut [[U::Vector; PARTS]] = cast_slice_mut(&mut self.memory.blocks);
        let flags: &mut [[U::Vector; PARTS]] = cast_slice_mut(&mut self.memory.flags);
        let zero = u.splat(0);
        // Only the second has an address, so the first can stay in registers.
        let (mut accumulator, mut in_memory) = ([zero; PARTS], [zero; PARTS]);
        macro_rules! at {
            ($place:expr) => {
                &blocks[layout.index($place, slice)]
            };
        }
        // Each name stands for one part of the accumulator, or of the operand of that name.
        macro_rules! update {
            (|$own:ident $(, $operand:ident)*| $result:expr) => {{
                $(let $operand = at!($operand);)*
                each_part!(part => {
                    let $own = accumulator[part];
                    $(let $operand = $operand[part];)*
                    accumulator[part] = $result;
                });
            }};
        }
        macro_rules! clipped {
            ($value:expr, $width:expr) => {
                u.min(u.max($value, u.splat($width.min())), u.splat($width.max()))
            };
        }
        macro_rules! wrapped {
            ($value:expr, $low:ident, $mask:ident) => {
                u.add(u.and(u.subtract($value, $low), $mask), $low)
            };
        }
        macro_rules! with_product {
            ($join:ident, $b:ident, $c:ident, $factors:ident) => {{
                let right = u.splat($factors.right.into());
                match $factors {
                    Factors {
                        short: true,
                        right: 0,
                    } => update!(|a, $b, $c| u.$join(a, u.multiply_short($b, $c))),
                    Factors { short: true, .. } => update!(
                        |a, $b, $c| u.$join(a, u.shift_right(u.multiply_short($b, $c), right))
                    ),
                    _ => update!(|a, $b, $c| u.$join(a, u.shift_right(u.multiply($b, $c), right))),
                }
            }};
        }
        for instruction in self.program {
            if let Some(place) = instruction.load {
                accumulator = *at!(place);
            }
            match instruction.action {
                Action::Keep => {}
                Action::Add(b) => update!(|a, b| u.add(a, b)),
                Action::Subtract(b) => update!(|a, b| u.subtract(a, b)),
                Action::AddBoth(b, c) => update!(|a, b, c| u.add(u.add(a, b), c)),
                Action::SubtractBoth(b, c) => update!(|a, b, c| u.subtract(u.subtract(a, b), c)),
                Action::AddShifted(b, left) => {
                    update!(|a, b| u.add(a, u.shift_left(b, u.splat(left.into()))))
                }
                Action::Multiply(b, Factors { short: true, .. }) => {
                    update!(|a, b| u.multiply_short(a, b))
                }
                Action::Multiply(b, _) => update!(|a, b| u.multiply(a, b)),
                Action::AddProduct(b, c, factors) => with_product!(add, b, c, factors),
                Action::SubtractProduct(b, c, factors) => with_product!(subtract, b, c, factors),
                Action::AddProducts(b, c, d, e) => {
                    update!(|a, b, c, d, e| u
                        .add(u.add(a, u.multiply_short(b, c)), u.multiply_short(d, e)))
                }
                Action::SubtractProducts(b, c, d, e) => update!(|a, b, c, d, e| u.subtract(
                    u.subtract(a, u.multiply_short(b, c)),
                    u.multiply_short(d, e)
                )),
                Action::OrBoth(b, c) => update!(|a, b, c| u.or(u.or(a, b), c)),
                Action::And(b) => update!(|a, b| u.and(a, b)),
                Action::Or(b) => update!(|a, b| u.or(a, b)),
                Action::Xor(b) => update!(|a, b| u.xor(a, b)),
                Action::Less(b) => update!(|a, b| u.less(a, b)),
                Action::Greater(b) => update!(|a, b| u.less(b, a)),
                Action::Equal(b) => update!(|a, b| u.equal(a, b)),
                Action::Choose(b, c) => update!(|a, b, c| u.select(a, b, c)),
                Action::KeepIf(b, c) => update!(|a, b, c| u.select(b, a, c)),
                Action::Scale(left, offset) => {
                    update!(|a| u.add(u.shift_left(a, u.splat(left.into())), u.splat(offset)))
                }
                Action::ShiftLeftBy(b) => update!(|a, b| u.shift_left(a, b)),
                Action::ShiftRight(right) => update!(|a| u.shift_right(a, u.splat(right.into()))),
                Action::ShiftRightBy(b) => update!(|a, b| u.shift_right(a, b)),
                Action::ShiftRightOf(b, left) => {
                    update!(|a, b| u.shift_right(u.shift_left(b, u.splat(left.into())), a))
                }
                Action::Wrap(right, width) => {
                    let (low, mask) = (
                        u.splat(width.min()),
                        u.splat(width.max().wrapping_sub(width.min())),
                    );
                    match (right, width.signed) {
                        (0, true) => update!(|a| wrapped!(a, low, mask)),
                        (_, true) => update!(|a| wrapped!(
                            u.shift_bits_right(a, u.splat(right.into())),
                            low,
                            mask
                        )),
                        _ => update!(|a| u.and(u.shift_bits_right(a, u.splat(right.into())), mask)),
                    }
                }
                Action::Clip(offset, width) => update!(|a| u.clip_short(
                    u.add(a, u.splat(offset)),
                    u.splat(width.min()),
                    u.splat(width.max())
                )),
                Action::Overflows(width) => {
                    update!(|a| u.xor(u.equal(a, clipped!(a, width)), u.splat(1)))
                }
                Action::BitLength => {
                    update!(|a| u.bit_length(u.xor(a, u.subtract(zero, u.less(a, zero)))))
                }
                Action::Narrow(ref narrowing, overflow) => {
                    let &Narrowing {
                        low, right, width, ..
                    } = narrowing;
                    let (places, mut bits) = (u.splat(right.into()), zero);
                    update!(|a| {
                        let biased = u.add(a, u.splat(narrowing.biased_offset));
                        bits = u.or(bits, biased);
                        biased
                    });
                    if u.is_zero(u.and(bits, u.splat(narrowing.outside))) {
                        update!(|a| u.add(u.shift_bits_right(a, places), u.splat(low)));
                    } else {
                        update!(|a| u.shift_right(u.add(a, u.splat(low << right)), places));
                        if let Some(Overflow { register, .. }) = overflow {
                            let flags = &mut flags[register as usize];
                            each_part!(part => {
                                let fits = u.equal(accumulator[part], clipped!(accumulator[part], width));
                                flags[part] = u.or(flags[part], u.xor(fits, u.splat(1)));
                            });
                        }
                        if overflow.is_some_and(|overflow| overflow.wraps) {
                            let (low, mask) =
                                (u.splat(low), u.splat(width.max().wrapping_sub(low)));
                            update!(|a| wrapped!(a, low, mask));
                        } else {
                            update!(|a| clipped!(a, width));
                        }
                    }
                }
                Action::TakeFlags(register) => {
                    accumulator = std::mem::replace(&mut flags[register as usize], [zero; PARTS]);
                }
                Action::Read(word, row) => {
                    let rows = accumulator;
                    let rows = std::hint::black_box(&rows);
                    let values = self.contents.word(word.table as usize, word.word as usize);
                    let lanes = cast_slice_mut(&mut in_memory);
                    match row {
                        Row::First => lanes.fill(values[0]),
                        Row::OfCell => gather(values, &self.places[first_lane..], lanes),
                        Row::InAccumulator => gather(values, cast_slice::<_, u64>(rows), lanes),
                    }
                    accumulator = in_memory;
                }
                Action::Seek(cursor) => {
                    in_memory = accumulator;
                    self.cursors[cursor.0 as usize].seek(cast_slice(&in_memory));
                    accumulator = [zero; PARTS];
                }
                Action::Fetch(cursor, word, targets) => {
                    let rows = &self.cursors[cursor.0 as usize];
                    let [a, b, c, d] = targets;
                    let index = |target: Option<Place>| {
                        layout.index(target.unwrap_or(Place::Register(SINK)), slice)
                    };
                    let (a, b, c, d) = (index(a), index(b), index(c), index(d));
                    each_part!(part => {
                        let vectors = u.transpose(
                            #[inline(always)]
                            |lane| rows.quad(U::LANES / PARTS * part + lane, word),
                        );
                        [blocks[a][part], blocks[b][part], blocks[c][part], blocks[d][part]] = vectors;
                    });
                    accumulator = [zero; PARTS];
                }
                Action::Neighbour(store, offset) => {
                    let store = &cast_slice(blocks.as_flattened())[layout.lanes_of(store)];
                    let cells = &self.neighbours[offset as usize][first_lane..];
                    gather(store, cells, cast_slice_mut(&mut in_memory));
                    accumulator = in_memory;
                }
            }
            if let Some(place) = instruction.save {
                blocks[layout.index(place, slice)] = accumulator;
            }
        }
    }
}
