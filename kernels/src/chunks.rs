//! Makes a batch's results on the current `rayon` pool, a chunk at a time.

use std::ops::Range;

use rayon::prelude::*;

/// Where a chunk's results go.
pub(crate) enum Sink<'a, T> {
    End(&'a mut Vec<T>),
    Blanks(&'a mut [T]),
}

impl<T> Sink<'_, T> {
    /// Adds the chunk's next results, and lends them back.
    #[inline(always)]
    pub fn put(&mut self, results: impl ExactSizeIterator<Item = T>) -> &mut [T] {
        match self {
            Self::End(earlier) => extend(earlier, results),
            Self::Blanks(rest) => {
                let blanks = rest.split_off_mut(..results.len());
                let blanks = blanks.expect("a chunk has one result for each index");
                for (blank, result) in blanks.iter_mut().zip(results) {
                    *blank = result;
                }
                blanks
            }
        }
    }
}

/// `Vec::extend` is not inlined, and so would lack its caller's vector instructions.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn extend<T>(list: &mut Vec<T>, new: impl ExactSizeIterator<Item = T>) -> &mut [T] {
    list.reserve(new.len());
    let (before, mut added) = (list.len(), 0);
    for (room, value) in list.spare_capacity_mut().iter_mut().zip(new) {
        room.write(value);
        added += 1;
    }
    // SAFETY: so many have been written.
    unsafe { list.set_len(before + added) };
    &mut list[before..]
}

/// `make` puts a result for each index of its range. Several threads overwrite copies of `blank`.
///
/// A parallel `map` would need no blanks, but in some builds it hands each result over through the
/// stack, and the wait for those stores costs ECAL a third of its time.
pub(crate) fn in_chunks<T: Copy + Send + Sync>(
    count: usize,
    chunk: usize,
    blank: T,
    make: impl Fn(Range<usize>, Sink<T>) + Sync,
) -> Vec<T> {
    let from = |first: usize| first..count.min(first + chunk);
    let mut results = Vec::with_capacity(count);
    if rayon::current_num_threads() == 1 {
        for first in (0..count).step_by(chunk) {
            make(from(first), Sink::End(&mut results));
        }
    } else {
        results.par_extend(rayon::iter::repeat_n(blank, count).with_min_len(chunk));
        let chunks = results.par_chunks_mut(chunk).enumerate().with_max_len(1);
        chunks.for_each(|(index, blanks)| make(from(index * chunk), Sink::Blanks(blanks)));
    }
    results
}
