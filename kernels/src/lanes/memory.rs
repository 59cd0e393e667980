//! Moves words between memory and vectors of the type `V`, for generated code.

use std::mem::MaybeUninit;

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};

use super::Quad;
use super::transpose::Transpose;

pub(super) const MOST_LANES: usize = 16;

/// The first words of a column. Spare lanes repeat the first, and so take no pass of their own.
#[inline(always)]
pub(crate) fn load<V: Pod>(column: &[u32]) -> V {
    match column.get(..size_of::<V>() / 4) {
        Some(words) => bytemuck::pod_read_unaligned(cast_slice(words)),
        None => load_few(column),
    }
}

#[cold]
fn load_few<V: Pod>(column: &[u32]) -> V {
    let mut vector = [V::zeroed()];
    let words = cast_slice_mut(&mut vector);
    words.fill(column[0]);
    words[..column.len()].copy_from_slice(column);
    vector[0]
}

/// Writes each lane's words to its row, as far as there are rows.
#[inline]
pub(crate) fn store<S: Transpose, V: Pod, const N: usize>(
    set: S,
    words: [V; N],
    rows: &mut [[u32; N]],
) {
    const { assert!(N == 1 || N.is_multiple_of(4)) };
    let Some(rows) = rows.get_mut(..S::U32_LANES) else {
        return store_few(&words, rows);
    };
    set.enable(
        #[inline(always)]
        || {
            if N == 1 {
                rows.as_flattened_mut().copy_from_slice(cast_slice(&words));
            }
            let (pairs, odd) = words.as_chunks::<4>().0.as_chunks::<2>();
            for (pair, &vectors) in pairs.iter().enumerate() {
                set.transpose_eight(
                    cast(vectors),
                    #[inline(always)]
                    |lane, first, quads| {
                        let row = &mut rows[lane].as_chunks_mut().0[2 * pair + first..];
                        row[..quads.len()].copy_from_slice(quads);
                    },
                );
            }
            if let &[vectors] = odd {
                set.transpose_vectors(
                    cast(vectors),
                    #[inline(always)]
                    |lane, words| rows[lane].as_chunks_mut().0[N / 4 - 1] = words,
                );
            }
        },
    );
}

#[cold]
fn store_few<V: Pod, const N: usize>(words: &[V; N], rows: &mut [[u32; N]]) {
    for (lane, row) in rows.iter_mut().enumerate() {
        *row = words
            .each_ref()
            .map(|vector| cast_slice(std::slice::from_ref(vector))[lane]);
    }
}

/// The four words that start at each lane's own element of `memory`, however that is aligned. A lane
/// that would read past the end reads the last words.
#[inline(always)]
pub(crate) fn gather<S: Transpose, T: Pod, V: Pod>(set: S, memory: &[T], first: V) -> [V; 4] {
    *gather_in_place(set, memory, &first, &mut MaybeUninit::uninit())
}

/// The same for `N` words. They end up on the stack anyway, and copies of this code would overflow the cache.
/// Vectors pass by reference, since a copy here would be in halves, which a whole load must wait for.
#[inline(never)]
pub(crate) fn gather_row<'a, S: Transpose, T: Pod, V: Pod, const N: usize>(
    set: S,
    memory: &[T],
    first: &V,
    row: &'a mut MaybeUninit<[V; N]>,
) -> &'a [V; N] {
    gather_in_place(set, memory, first, row)
}

/// Asks for the cache line of `value`, so that a later read need not wait for it.
#[inline(always)]
pub(crate) fn prefetch<T>(value: *const T) {
    // SAFETY: every x86-64 processor has the instruction, and it takes any address.
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code, unused_unsafe)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(value.cast());
    }
    _ = value;
}

/// Reads a word of a row where it is used. The compiler would read it early, and copy it to another place on the stack.
#[inline(always)]
pub(crate) fn word_at<V: Pod>(word: &V) -> V {
    // SAFETY: a reference can be read.
    #[allow(unsafe_code)]
    unsafe {
        std::ptr::read_volatile(word)
    }
}

/// The compiler cannot see that zeroing a long row first would be in vain.
#[inline]
#[allow(unsafe_code)]
fn gather_in_place<'a, S: Transpose, T: Pod, V: Pod, const N: usize>(
    set: S,
    memory: &[T],
    first: &V,
    row: &'a mut MaybeUninit<[V; N]>,
) -> &'a [V; N] {
    const { assert!(N.is_multiple_of(4)) };
    let last = memory.len().checked_sub((4 * N).div_ceil(size_of::<T>()));
    let last = last.expect("the memory holds at least one row");
    let last = last.min(u32::MAX as usize / (size_of::<T>() / unit::<T>())) as u32;
    let words: &mut [MaybeUninit<V>; N] = row.as_mut();
    set.enable(
        #[inline(always)]
        move || {
            let per_element = (size_of::<T>() / unit::<T>()) as u32;
            let first = set.min_u32s(cast(*first), set.splat_u32s(last));
            let starts = [set.mul_u32s(first, set.splat_u32s(per_element))];
            // An address comes faster from memory than out of a vector register.
            let starts: &[u32] = cast_slice(&starts);
            // Neighbouring channels often share a row, which then needs no transposing.
            if N > 4 && set.is_uniform(first) {
                let bytes = &cast_slice::<T, u8>(memory)[starts[0] as usize * unit::<T>()..];
                for (vector, &word) in words.iter_mut().zip(&bytes.as_chunks().0[..N]) {
                    vector.write(cast(set.splat_u32s(u32::from_ne_bytes(word))));
                }
                return;
            }
            // Eight offsets fit in registers. More are read where they are used.
            let read = |lane: usize| word_at(&starts[lane]) as usize * unit::<T>();
            let mut held = [0; 8];
            if S::U32_LANES <= held.len() {
                for (lane, offset) in held[..S::U32_LANES].iter_mut().enumerate() {
                    *offset = read(lane);
                }
            }
            let start = |lane: usize, quad: usize| {
                let offset = if S::U32_LANES <= held.len() {
                    held[lane]
                } else {
                    read(lane)
                };
                let base = memory.as_ptr().cast::<u8>().wrapping_add(16 * quad);
                base.wrapping_add(offset)
            };
            let (pairs, odd) = words.as_chunks_mut::<8>();
            for (pair, vectors) in pairs.iter_mut().enumerate() {
                let gathered: [V; 8] = cast(set.transpose_pairs(
                    #[inline(always)]
                    // SAFETY: no row starts after `last`, so each lies in `memory`, which is plain data.
                    |lane| unsafe { start(lane, 2 * pair).cast::<[Quad; 2]>().read_unaligned() },
                ));
                vectors.write_copy_of_slice(&gathered);
            }
            if let Some(vectors) = odd.first_chunk_mut::<4>() {
                let gathered: [V; 4] = cast(set.transpose_quads(
                    #[inline(always)]
                    // SAFETY: as above.
                    |lane| unsafe { start(lane, N / 4 - 1).cast::<Quad>().read_unaligned() },
                ));
                vectors.write_copy_of_slice(&gathered);
            }
        },
    );
    // SAFETY: every vector is written, as `N` is a multiple of 4.
    unsafe { row.assume_init_ref() }
}

/// Bytes in the steps of a gather's addresses, which x86 can scale by itself.
#[inline(always)]
fn unit<T>() -> usize {
    size_of::<T>().min(8)
}
