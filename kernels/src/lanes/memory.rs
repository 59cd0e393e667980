//! Moves words between memory and vectors of the type `V`, for generated code.

use bytemuck::{Pod, cast, cast_slice};

use super::transpose::Transpose;

/// The first words of a column.
#[inline(always)]
pub(crate) fn load<V: Pod>(column: &[u32]) -> V {
    bytemuck::pod_read_unaligned(cast_slice(&column[..size_of::<V>() / 4]))
}

/// `run` needs rows enough for a vector. Spare lanes repeat the first, and so take no pass of their own.
#[inline(always)]
pub(crate) fn in_whole_vectors<const LANES: usize, const IN: usize, const OUT: usize>(
    columns: [&[u32]; IN],
    rows: &mut [[u32; OUT]],
    run: impl FnOnce([&[u32]; IN], &mut [[u32; OUT]]),
) {
    if rows.len() >= LANES {
        run(columns, rows);
    } else if !rows.is_empty() {
        let columns = columns.map(|column| {
            let mut words = [column[0]; LANES];
            words[..rows.len()].copy_from_slice(&column[..rows.len()]);
            words
        });
        let mut whole = [[0; OUT]; LANES];
        run(columns.each_ref().map(|words| &words[..]), &mut whole);
        rows.copy_from_slice(&whole[..rows.len()]);
    }
}

/// Writes each lane's words to its row.
#[inline]
pub(crate) fn store<S: Transpose, V: Pod, const N: usize>(
    set: S,
    words: [V; N],
    rows: &mut [[u32; N]],
) {
    const { assert!(N == 1 || N.is_multiple_of(4)) };
    let rows = &mut rows[..S::U32_LANES];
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
