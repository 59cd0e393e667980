//! Runs independent items on a device without ever holding all their columns.
//!
//! A column takes eight bytes for each value, so those of a long batch would go through main memory
//! several times. A share's stay in one core's cache.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Executor, Offload, Piece};
use crate::{Columns, Contents};

/// The rows that one thread encodes or decodes at a time.
const SHARE: usize = 512;

impl Offload {
    /// As [`Self::run`] for one stream of items, with a row for each of `results`. `encode` gives some
    /// rows' input columns. `decode` gets some rows, their output columns and their results.
    pub fn run_rows<E: Executor, T: Send>(
        &mut self,
        executor: &mut E,
        contents: &Arc<Contents>,
        results: &mut [T],
        encode: impl Fn(Range<usize>) -> Columns + Sync,
        decode: impl Fn(Range<usize>, Columns, &mut [T]) + Sync,
    ) -> Result<(), E::Error> {
        assert!(self.buffers.image.is_none(), "cells need their neighbours");
        self.make_resident(executor, &[contents], 1)?;
        let (inputs, outputs) = (&self.buffers.inputs, &self.buffers.outputs);
        executor.run(
            0,
            &Piece::of_items(results.len(), executor.capacity(0)),
            |Piece { items, .. }, columns| {
                let mut rests =
                    Vec::from_iter(columns.iter_mut().map(|column| column.chunks_mut(SHARE)));
                let share = |first: usize| {
                    let words = Vec::from_iter(rests.iter_mut().filter_map(Iterator::next));
                    (first..items.end.min(first + SHARE), words)
                };
                let shares = Vec::from_iter(items.clone().step_by(SHARE).map(share));
                shares
                    .into_par_iter()
                    .with_max_len(2)
                    .for_each(|(rows, words)| {
                        let values = encode(rows);
                        for (word, column) in words.into_iter().enumerate() {
                            inputs.put_word(&values, 0, word, column);
                        }
                    });
            },
            |Piece { items, .. }, columns| {
                let shares = results[items.clone()].par_chunks_mut(SHARE).enumerate();
                shares.with_max_len(2).for_each(|(share, results)| {
                    let (first, end) = (share * SHARE, share * SHARE + results.len());
                    let mut values = vec![Vec::new(); outputs.fields.len()];
                    for (field, values) in outputs.fields.iter().zip(&mut values) {
                        field.get_all(columns, first..end, values);
                    }
                    decode(items.start + first..items.start + end, values, results);
                });
            },
        )
    }
}
