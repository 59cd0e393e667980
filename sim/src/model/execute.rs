//! Runs a program on one block of lanes.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use pulsegate_hdl::{Contents, Width};

use super::instruction::{Action, Factors, Narrowing, Overflow, Row};
use super::memory::{Block, Memory};
use super::program::Program;
use super::vector::{LANES, Portable, Unit};

pub(super) struct Run<'a> {
    pub program: &'a Program,
    pub memory: &'a mut Memory,
    pub contents: &'a Contents,
    pub block: usize,
    /// In an image, each lane's place in its line.
    pub places: &'a [u32; LANES],
    /// In an image, each lane's neighbour at each of the stage's offsets. Beyond the store: none.
    pub neighbours: &'a [[u32; LANES]],
}

impl WithSimd for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        self.with(Portable);
    }
}

/// Unlike a closure, this is sure to be compiled for its unit's instructions.
#[cfg(target_arch = "x86_64")]
struct On<'a, U, const PARTS: usize>(Run<'a>, U);

#[cfg(target_arch = "x86_64")]
impl<U: Unit<PARTS>, const PARTS: usize> pulp::NullaryFnOnce for On<'_, U, PARTS> {
    type Output = ();

    #[inline(always)]
    fn call(self) {
        self.0.with(self.1);
    }
}

impl Run<'_> {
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
    fn with<U: Unit<PARTS>, const PARTS: usize>(mut self, u: U) {
        for slice in 0..size_of::<Block>() / size_of::<[U::Vector; PARTS]>() {
            self.run_slice(u, slice);
        }
    }

    #[inline(always)]
    fn run_slice<U: Unit<PARTS>, const PARTS: usize>(&mut self, u: U, slice: usize) {
        let Self {
            program,
            contents,
            block,
            places,
            neighbours,
            ..
        } = *self;
        let slices = size_of::<Block>() / size_of::<[U::Vector; PARTS]>();
        let (first_lane, layout) = (slice * (LANES / slices), self.memory.layout);
        let blocks: &mut [[U::Vector; PARTS]] = cast_slice_mut(&mut self.memory.blocks);
        let flags: &mut [[U::Vector; PARTS]] = cast_slice_mut(&mut self.memory.flags);
        let zero = u.splat(0);
        let mut accumulator = [zero; PARTS];
        macro_rules! at {
            ($place:expr) => {
                &blocks[layout.index($place, block) * slices + slice]
            };
        }
        // Each name stands for one part of the accumulator, or of the operand of that name.
        macro_rules! update {
            (|$own:ident $(, $operand:ident)*| $result:expr) => {{
                $(let $operand = at!($operand);)*
                for part in 0..PARTS {
                    let $own = accumulator[part];
                    $(let $operand = $operand[part];)*
                    accumulator[part] = $result;
                }
            }};
        }
        macro_rules! clipped {
            ($value:expr, $width:expr) => {
                u.min(u.max($value, u.splat($width.min())), u.splat($width.max()))
            };
        }
        macro_rules! with_product {
            ($join:ident, $b:ident, $c:ident, $factors:ident) => {{
                let right = u.splat($factors.right.into());
                if $factors.short {
                    update!(|a, $b, $c| u.$join(a, u.shift_right(u.multiply_short($b, $c), right)))
                } else {
                    update!(|a, $b, $c| u.$join(a, u.shift_right(u.multiply($b, $c), right)))
                }
            }};
        }
        for instruction in program {
            if let Some(place) = instruction.load {
                accumulator = *at!(place);
            }
            match instruction.action {
                Action::Keep => {}
                Action::Add(b) => update!(|a, b| u.add(a, b)),
                Action::Subtract(b) => update!(|a, b| u.subtract(a, b)),
                Action::AddShifted(b, left) => {
                    update!(|a, b| u.add(a, u.shift_left(b, u.splat(left.into()))))
                }
                Action::Multiply(b, Factors { short: true, .. }) => {
                    update!(|a, b| u.multiply_short(a, b))
                }
                Action::Multiply(b, _) => update!(|a, b| u.multiply(a, b)),
                Action::AddProduct(b, c, factors) => with_product!(add, b, c, factors),
                Action::SubtractProduct(b, c, factors) => with_product!(subtract, b, c, factors),
                Action::And(b) => update!(|a, b| u.and(a, b)),
                Action::Or(b) => update!(|a, b| u.or(a, b)),
                Action::Xor(b) => update!(|a, b| u.xor(a, b)),
                Action::Less(b) => update!(|a, b| u.less(a, b)),
                Action::Greater(b) => update!(|a, b| u.less(b, a)),
                Action::Equal(b) => update!(|a, b| u.equal(a, b)),
                Action::Choose(b, c) => update!(|a, b, c| u.select(a, b, c)),
                Action::KeepIf(b, c) => update!(|a, b, c| u.select(b, a, c)),
                Action::ShiftLeft(left) => update!(|a| u.shift_left(a, u.splat(left.into()))),
                Action::ShiftLeftBy(b) => update!(|a, b| u.shift_left(a, b)),
                Action::ShiftRight(right) => update!(|a| u.shift_right(a, u.splat(right.into()))),
                Action::ShiftRightBy(b) => update!(|a, b| u.shift_right(a, b)),
                Action::ShiftRightOf(b, left) => {
                    update!(|a, b| u.shift_right(u.shift_left(b, u.splat(left.into())), a))
                }
                Action::Wrap(Width { signed: true, bits }) => {
                    let spare = u.splat(64 - i64::from(bits));
                    update!(|a| u.shift_right(u.shift_left(a, spare), spare));
                }
                Action::Wrap(width) => update!(|a| u.and(a, u.splat(width.max()))),
                Action::Overflows(width) => {
                    update!(|a| u.xor(u.equal(a, clipped!(a, width)), u.splat(1)))
                }
                Action::BitLength => update!(|a| {
                    let magnitude = u.xor(a, u.shift_right(a, u.splat(63)));
                    u.subtract(u.splat(64), u.leading_zeros(magnitude))
                }),
                Action::Narrow(Narrowing {
                    offset,
                    right,
                    width,
                }) if width.bits == 64 && width.signed => {
                    update!(|a| u.shift_right(u.add(a, u.splat(offset)), u.splat(right.into())));
                }
                Action::Narrow(Narrowing {
                    offset,
                    right,
                    width,
                }) => {
                    update!(|a| clipped!(
                        u.shift_right(u.add(a, u.splat(offset)), u.splat(right.into())),
                        width
                    ));
                }
                Action::NarrowFlagging(
                    Narrowing {
                        offset,
                        right,
                        width,
                    },
                    Overflow { register, wraps },
                ) => {
                    let mut lost = zero;
                    update!(|a| {
                        let value = u.shift_right(u.add(a, u.splat(offset)), u.splat(right.into()));
                        lost = u.or(lost, u.xor(value, clipped!(value, width)));
                        value
                    });
                    if !u.is_zero(lost) {
                        let flags = &mut flags[register as usize * slices + slice];
                        for (flag, value) in flags.iter_mut().zip(&mut accumulator) {
                            let kept = clipped!(*value, width);
                            *flag = u.or(*flag, u.xor(u.equal(*value, kept), u.splat(1)));
                            let (low, bits) = (
                                u.splat(width.min()),
                                u.splat(width.max().wrapping_sub(width.min())),
                            );
                            *value = match wraps {
                                true => u.add(u.and(u.subtract(*value, low), bits), low),
                                false => kept,
                            };
                        }
                    }
                }
                Action::TakeFlags(register) => {
                    let flags = &mut flags[register as usize * slices + slice];
                    accumulator = std::mem::replace(flags, [zero; PARTS]);
                }
                Action::Read(word, row) => {
                    let values = contents.word(word.table as usize, word.word as usize);
                    accumulator = match row {
                        Row::First => [u.splat(values[0]); PARTS],
                        Row::OfCell => gather(values, &places[first_lane..], [zero; PARTS]),
                        Row::InAccumulator => {
                            let rows = accumulator;
                            let lanes: &[u64] = cast_slice(&rows);
                            let (first, mut differences) = (u.splat(lanes[0] as i64), zero);
                            for part in rows {
                                differences = u.or(differences, u.xor(part, first));
                            }
                            match u.is_zero(differences) {
                                true => [u.splat(read(values, lanes[0])); PARTS],
                                false => gather(values, lanes, [zero; PARTS]),
                            }
                        }
                    };
                }
                Action::Neighbour(store, offset) => {
                    let store = layout.blocks_of(store);
                    let values = cast_slice(&blocks[store.start * slices..store.end * slices]);
                    let rows = &neighbours[offset as usize][first_lane..];
                    accumulator = gather(values, rows, [zero; PARTS]);
                }
            }
            if let Some(place) = instruction.save {
                blocks[layout.index(place, block) * slices + slice] = accumulator;
            }
        }
    }
}

/// A row that the host never set reads as 0, and so does a neighbour that is not there. No branch
/// could tell which are.
#[inline(always)]
fn read(values: &[i64], row: impl Into<u64>) -> i64 {
    let row = row.into() as usize;
    let Some(last) = values.len().checked_sub(1) else {
        return 0;
    };
    std::hint::select_unpredictable(row <= last, values[row.min(last)], 0)
}

/// Fills `vectors` from the first of `rows`.
#[inline(always)]
fn gather<V: Pod, const PARTS: usize>(
    values: &[i64],
    rows: &[impl Into<u64> + Copy],
    mut vectors: [V; PARTS],
) -> [V; PARTS] {
    let lanes: &mut [i64] = cast_slice_mut(&mut vectors);
    let rows = &rows[..lanes.len()];
    for (lane, &row) in lanes.iter_mut().zip(rows) {
        *lane = read(values, row);
    }
    vectors
}
