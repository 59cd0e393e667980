//! Moves words between memory and vectors of the type `V`, for generated code.

use std::mem::MaybeUninit;

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};

use super::Quad;
use super::transpose::Transpose;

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
    set.vectorize(
        #[inline(always)]
        || {
            if N == 1 {
                rows.as_flattened_mut().copy_from_slice(cast_slice(&words));
            }
            for (quad, &vectors) in words.as_chunks::<4>().0.iter().enumerate() {
                set.transpose_vectors(
                    cast(vectors),
                    #[inline(always)]
                    |lane, words| rows[lane].as_chunks_mut().0[quad] = words,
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

/// The `N` words that start at each lane's own element of `memory`, however that is aligned. A lane
/// that would read past the end reads the last words.
#[inline(always)]
pub(crate) fn gather<S: Transpose, T: Pod, V: Pod, const N: usize>(
    set: S,
    memory: &[T],
    first: V,
) -> [V; N] {
    // The compiler cannot see that zeroing a long row first would be in vain.
    let mut words = [MaybeUninit::uninit(); N];
    if N > 4 {
        gather_apart(set, memory, &first, &mut words);
    } else {
        gather_in_place(set, memory, &first, &mut words);
    }
    // SAFETY: both write every vector, as `N` is a multiple of 4.
    #[allow(unsafe_code)]
    unsafe {
        words.as_ptr().cast::<[V; N]>().read()
    }
}

/// Long rows end up on the stack anyway, and their copies of this code would overflow the cache.
/// Vectors pass by reference, since a copy here would be in halves, which a whole load must wait for.
#[inline(never)]
fn gather_apart<S: Transpose, T: Pod, V: Pod, const N: usize>(
    set: S,
    memory: &[T],
    first: &V,
    words: &mut [MaybeUninit<V>; N],
) {
    gather_in_place(set, memory, first, words);
}

#[inline]
fn gather_in_place<S: Transpose, T: Pod, V: Pod, const N: usize>(
    set: S,
    memory: &[T],
    first: &V,
    words: &mut [MaybeUninit<V>; N],
) {
    const { assert!(N.is_multiple_of(4)) };
    let last = memory.len().checked_sub((4 * N).div_ceil(size_of::<T>()));
    let last = last.expect("the memory holds at least one row");
    let last = last.min(u32::MAX as usize / (size_of::<T>() / unit::<T>())) as u32;
    set.vectorize(
        #[inline(always)]
        move || {
            let per_element = (size_of::<T>() / unit::<T>()) as u32;
            let first = set.min_u32s(cast(*first), set.splat_u32s(last));
            let starts = [set.mul_u32s(first, set.splat_u32s(per_element))];
            let starts: &[u32] = cast_slice(&starts);
            for (quad, vectors) in words.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                let base = memory.as_ptr().cast::<u8>().wrapping_add(16 * quad);
                let gathered: [V; 4] = cast(set.transpose_quads(
                    #[inline(always)]
                    // SAFETY: no row starts after `last`, so each lies in `memory`, which is plain data.
                    #[allow(unsafe_code)]
                    |lane| unsafe {
                        // An address comes faster from memory than out of a vector register.
                        base.add(std::ptr::read_volatile(&starts[lane]) as usize * unit::<T>())
                            .cast::<Quad>()
                            .read_unaligned()
                    },
                ));
                *vectors = gathered.map(MaybeUninit::new);
            }
        },
    );
}

/// Bytes in the steps of a gather's addresses, which x86 can scale by itself.
#[inline(always)]
fn unit<T>() -> usize {
    size_of::<T>().min(8)
}
