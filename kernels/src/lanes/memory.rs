//! Moves words between memory and vectors of the type `V`, for generated code.

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};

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
        // Only this copy need be in memory.
        return store_few(&std::array::from_fn(|word| words[word]), rows);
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

/// Asks for the cache line of `value`, so that a later read need not wait for it.
#[inline(always)]
pub(crate) fn prefetch<T>(value: *const T) {
    fetch_line::<false>(value.cast());
}

/// The same, but only into the second cache, which can wait for several times as many lines at once.
#[inline(always)]
pub(crate) fn prefetch_far<T>(value: *const T) {
    fetch_line::<true>(value.cast());
}

#[inline(always)]
fn fetch_line<const IS_FAR: bool>(address: *const i8) {
    // SAFETY: every x86-64 processor has the instruction, and it takes any address.
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code, unused_unsafe)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match IS_FAR {
            true => _mm_prefetch::<_MM_HINT_T1>(address),
            false => _mm_prefetch::<_MM_HINT_T0>(address),
        }
    }
    _ = address;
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
