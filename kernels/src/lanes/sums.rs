//! Weighted sums of rows of the tables, for generated code.
//!
//! A vector here runs along one lane's row. So only the sums are transposed, and a lane
//! whose sums stay as they are costs nothing.

use std::mem::MaybeUninit;
use std::slice::from_ref;

use bytemuck::{Pod, bytes_of, cast, cast_slice, cast_slice_mut, pod_read_unaligned};

use super::{MOST_LANES, Quad, Rows, transpose::Transpose};

const MOST_WORDS: usize = 64;

pub(crate) struct Sums<V, const ROWS: usize> {
    /// The first quad of each.
    rows: [V; ROWS],
    /// The words of the first lane, then those of the second, and so on.
    totals: [V; MOST_WORDS],
}

impl<V: Pod, const ROWS: usize> Sums<V, ROWS> {
    #[inline(always)]
    pub fn of_rows(rows: [V; ROWS]) -> Self {
        Self {
            rows,
            totals: [V::zeroed(); _],
        }
    }

    #[inline(never)]
    pub fn update<'a, S: Transpose, const N: usize>(
        &mut self,
        set: S,
        tables: &[Quad],
        changed: &V,
        weights: &[V; ROWS],
        transposed: &'a mut MaybeUninit<[V; N]>,
    ) -> &'a [V; N] {
        let Self { rows, totals } = self;
        set.enable(
            #[inline(always)]
            || {
                let (lanes, vectors) = (S::U32_LANES, N.div_ceil(S::U32_LANES));
                let word =
                    |vector: &V, lane: usize| cast_slice::<V, u32>(from_ref(vector))[lane % lanes];
                let mut open = (0..lanes).fold(0, |all, lane| all | word(changed, lane) << lane);
                // A branch on each weight would be mispredicted, so for a weight of 0 the first row is read again.
                let (mut starts, mut later, zero) = (*rows, set.splat_u32s(0), set.splat_u32s(0));
                for row in 1..ROWS {
                    let weight = cast(weights[row]);
                    later = set.or_u32s(later, weight);
                    starts[row] = cast(set.select_u32s(
                        set.equal_u32s(weight, zero),
                        cast(rows[0]),
                        cast(rows[row]),
                    ));
                }
                let count = if bytes_of(&later) == bytes_of(&zero) {
                    1
                } else {
                    ROWS
                };
                while open != 0 {
                    let lane = open.trailing_zeros() as usize;
                    open &= open - 1;
                    let mut sums = [set.splat_f32s(0.0); N];
                    for row in 0..count {
                        let start = word(&starts[row], lane) as usize;
                        let (words, _) =
                            S::as_simd_f32s(cast_slice(&tables[start..start + MOST_WORDS / 4]));
                        let weight = set.splat_f32s(f32::from_bits(word(&weights[row], lane)));
                        for (sum, &words) in sums.iter_mut().zip(&words[..vectors]) {
                            *sum = set.mul_add_f32s(weight, words, *sum);
                        }
                    }
                    cast_slice_mut(totals)[lane * MOST_WORDS / lanes..][..vectors]
                        .copy_from_slice(&sums[..vectors]);
                }
            },
        );
        const LANES: [u32; MOST_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        let by_lane: &[[u32; MOST_WORDS]] = cast_slice(totals);
        let lanes: V = pod_read_unaligned(cast_slice(&LANES[..S::U32_LANES]));
        Rows::at(set, by_lane, lanes).words(set, transposed)
    }
}
