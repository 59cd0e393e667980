//! Reads a row of memory for each lane into vectors of the type `V`, for generated code.

use std::mem::MaybeUninit;
use std::slice::from_ref;

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};

use super::memory::word_at;
use super::{Quad, transpose::Transpose};

pub(crate) const MOST_LANES: usize = 16;
/// A row of straight lines has so many values at 0, and then their slopes.
const LINES: usize = 16;

/// Where each lane's row of `N` words starts. It is best made well before it is used, since the
/// starts come from memory, and are slow to read while they are still on their way there.
#[repr(C, align(64))]
pub(crate) struct Rows<'a, T, const N: usize> {
    /// In bytes, two to a word, since a processor shifts faster than it loads.
    starts: [u64; MOST_LANES / 2],
    memory: &'a [T],
}

#[allow(unsafe_code)]
impl<'a, T: Pod, const N: usize> Rows<'a, T, N> {
    /// From each lane's own element of `memory`, however that is aligned. A lane that would read
    /// past the end reads the last words.
    #[inline(always)]
    pub fn at<S: Transpose, V: Pod>(set: S, memory: &'a [T], first: V) -> Self {
        const { assert!(N.is_multiple_of(4)) };
        let bytes = u32::try_from(size_of_val(memory)).expect("the memory is smaller than 4 GB");
        let last = bytes.checked_sub(4 * N as u32).expect("it holds a row");
        let (size, mut starts) = (size_of::<T>() as u32, [0; _]);
        set.enable(
            #[inline(always)]
            || {
                let first = set.min_u32s(cast(first), set.splat_u32s(last / size));
                let bytes = [set.mul_u32s(first, set.splat_u32s(size))];
                cast_slice_mut::<_, u32>(&mut starts)[..S::U32_LANES]
                    .copy_from_slice(cast_slice(&bytes));
            },
        );
        Self { starts, memory }
    }

    /// Gives the row of a lane, which lies in `memory`.
    #[inline(always)]
    fn pointers<S: Transpose>(&self) -> impl Fn(usize) -> *const Quad {
        let mut starts = [[0_u32; 2]; MOST_LANES / 2];
        for (pair, start) in starts[..S::U32_LANES.div_ceil(2)].iter_mut().enumerate() {
            *start = cast(word_at(&self.starts[pair]));
        }
        let base = self.memory.as_ptr().cast::<Quad>();
        move |lane| base.wrapping_byte_add(starts[lane / 2][lane % 2] as usize)
    }

    /// The last four words.
    #[inline(always)]
    pub fn quad<S: Transpose, V: Pod>(&self, set: S) -> [V; 4] {
        let mut vectors = [V::zeroed(); 4];
        set.enable(
            #[inline(always)]
            || {
                let row = self.pointers::<S>();
                vectors = cast(set.transpose_quads(
                    #[inline(always)]
                    // SAFETY: the row has `N` words of plain data.
                    |lane| unsafe { row(lane).add(N / 4 - 1).read_unaligned() },
                ));
            },
        );
        vectors
    }

    /// All words. They end up on the stack anyway, and copies of this code would overflow the cache.
    /// The compiler cannot see that zeroing the `room` first would be in vain.
    #[inline(never)]
    pub fn words<'r, S: Transpose, V: Pod>(
        &self,
        set: S,
        room: &'r mut MaybeUninit<[V; N]>,
    ) -> &'r [V; N] {
        let words: &mut [MaybeUninit<V>; N] = room.as_mut();
        set.enable(
            #[inline(always)]
            move || {
                let row = self.pointers::<S>();
                // Neighbouring channels often share a row, which then needs no transposing.
                let starts = &cast_slice::<_, u32>(&self.starts)[..S::U32_LANES];
                if N > 8 && set.is_uniform(bytemuck::pod_read_unaligned(cast_slice(starts))) {
                    for (index, vector) in words.iter_mut().enumerate() {
                        // SAFETY: the row has `N` words of plain data.
                        let word = unsafe { row(0).cast::<u32>().add(index).read_unaligned() };
                        vector.write(cast(set.splat_u32s(word)));
                    }
                    return;
                }
                let (pairs, odd) = words.as_chunks_mut::<8>();
                for (pair, vectors) in pairs.iter_mut().enumerate() {
                    let gathered: [V; 8] = cast(set.transpose_pairs(
                        #[inline(always)]
                        // SAFETY: as above.
                        |lane| unsafe { row(lane).cast::<[Quad; 2]>().add(pair).read_unaligned() },
                    ));
                    vectors.write_copy_of_slice(&gathered);
                }
                if !odd.is_empty() {
                    odd.write_copy_of_slice(&self.quad(set));
                }
            },
        );
        // SAFETY: every vector is written, as `N` is a multiple of 4.
        unsafe { room.assume_init_ref() }
    }
}

#[allow(unsafe_code)]
impl Rows<'_, Quad, { 2 * LINES }> {
    /// The lines, each lane's at its own place. They are worked out along the row, which leaves
    /// half as many words to transpose. The places pass by reference, since a copy would be in halves.
    #[inline(never)]
    pub fn lines_at<'r, S: Transpose, V: Pod>(
        &self,
        set: S,
        places: &V,
        room: &'r mut MaybeUninit<[V; LINES]>,
    ) -> &'r [V; LINES] {
        let words: &mut [MaybeUninit<V>; LINES] = room.as_mut();
        set.enable(
            #[inline(always)]
            move || {
                let (row, blocks) = (self.pointers::<S>(), LINES / S::U32_LANES);
                let mut by_lane = [[[[0; 4]; 2]; LINES / 8]; MOST_LANES];
                for (lane, &place) in cast_slice(from_ref(places)).iter().enumerate() {
                    let values = by_lane[lane].as_flattened_mut().as_flattened_mut();
                    // SAFETY: the row has `2 * blocks` vectors of plain data.
                    let read =
                        |block| unsafe { row(lane).cast::<S::f32s>().add(block).read_unaligned() };
                    for (block, values) in values.chunks_mut(S::U32_LANES).enumerate() {
                        let at = set.mul_add_f32s(
                            set.splat_f32s(place),
                            read(blocks + block),
                            read(block),
                        );
                        values.copy_from_slice(cast_slice(&[at]));
                    }
                }
                for (pair, words) in words.chunks_mut(8).enumerate() {
                    let vectors: [V; 8] = cast(set.transpose_pairs(
                        #[inline(always)]
                        |lane| by_lane[lane][pair],
                    ));
                    words.write_copy_of_slice(&vectors);
                }
            },
        );
        // SAFETY: every vector is written.
        unsafe { room.assume_init_ref() }
    }
}
