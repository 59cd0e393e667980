//! Puts generated OpenCL C into kernels, and runs those on independent items.

use std::fmt::Write;

use pulsegate_hdl::opencl::{Executor, Piece, Routine, Step};
use rayon::prelude::*;

use super::memory::prefetch_far;

/// The items that one thread packs or unpacks at a time.
const SHARE: usize = 1024;
/// The words of a column in one cache line.
const LINE: usize = 16;
/// So many rows ahead of those being unpacked, their words are asked for, and then the places of their results.
const WORDS_AHEAD: usize = 8 * LINE;
const RESULTS_AHEAD: usize = 3 * LINE;

/// Statements that read the words `in0`, `in1`, ... and declare `out0`, `out1`, ...
pub(crate) struct Snippet<const IN: usize, const OUT: usize>(pub &'static str);

impl<const IN: usize, const OUT: usize> Snippet<IN, OUT> {
    /// A block that takes its inputs from these expressions, and puts its outputs in these places.
    pub fn call(&self, inputs: [String; IN], outputs: [String; OUT]) -> String {
        let mut text = String::from("{\n");
        for (index, input) in inputs.iter().enumerate() {
            _ = writeln!(text, "    const uint in{index} = {input};");
        }
        self.0
            .lines()
            .for_each(|line| _ = writeln!(text, "    {line}"));
        for (index, output) in outputs.iter().enumerate() {
            _ = writeln!(text, "    {output} = out{index};");
        }
        text + "}\n"
    }

    /// A routine of one kernel, which does nothing else.
    pub fn routine(&self, name: &str) -> Routine {
        let body = self.call(columns("input", 0), columns("output", 0));
        let steps = vec![Step {
            name: name.into(),
            body,
        }];
        Routine {
            inputs: IN,
            scratch: 0,
            outputs: OUT,
            steps,
        }
    }
}

/// The item's words in consecutive columns of one of a kernel's buffers.
pub(crate) fn columns<const N: usize>(buffer: &str, first: usize) -> [String; N] {
    std::array::from_fn(|column| format!("{buffer}[{} * stride + item]", first + column))
}

/// Sends `count` items through a routine, and has their results replace those given.
/// `pack` fills columns with the items from a given one on.
pub(crate) fn offload<E: Executor, T: Clone + Send, const IN: usize, const OUT: usize>(
    executor: &mut E,
    routine: usize,
    (count, mut results): (usize, Vec<T>),
    pack: impl Fn(usize, [&mut [u32]; IN]) + Sync,
    unpack: impl Fn(&[u32; OUT]) -> T + Sync,
) -> Result<Vec<T>, E::Error> {
    // Spent results are overwritten, so only new places need a blank.
    let blank = unpack(&[0; OUT]);
    // One thread is quicker by `resize` alone.
    if rayon::current_num_threads() > 1 {
        let blanks = rayon::iter::repeat_n(blank.clone(), count.saturating_sub(results.len()));
        results.par_extend(blanks.with_min_len(SHARE));
    }
    results.resize(count, blank);
    executor.run(
        routine,
        &Piece::of_items(count, executor.capacity(routine)),
        |piece, columns| pack_in_parallel(piece, columns, &pack),
        |piece, columns| {
            let columns: &[_; OUT] = columns.try_into().expect("the routine has these outputs");
            let shares = results[piece.items.clone()].par_chunks_mut(SHARE);
            shares
                .with_max_len(1)
                .enumerate()
                .for_each(|(share, results)| {
                    let (lines, rest) = results.as_chunks_mut::<LINE>();
                    let mut first = share * SHARE;
                    // With their length a constant, whole lines are copied without a call.
                    for results in lines {
                        unpack_line(columns, first, results, &unpack);
                        first += LINE;
                    }
                    unpack_line(columns, first, rest, &unpack);
                });
        },
    )?;
    Ok(results)
}

/// The words have just come from a device, and a batch's results are too many for a cache. A processor
/// does not follow so many columns by itself, and would wait for each line of each.
#[inline(always)]
fn unpack_line<T, const OUT: usize>(
    columns: &[&[u32]; OUT],
    first: usize,
    results: &mut [T],
    unpack: &impl Fn(&[u32; OUT]) -> T,
) {
    // In a copy, every word is at a known place, and needs neither a pointer nor a check.
    let mut lines = [[0; LINE]; OUT];
    for (line, column) in lines.iter_mut().zip(columns) {
        prefetch_far(column.as_ptr().wrapping_add(first + WORDS_AHEAD));
        line[..results.len()].copy_from_slice(&column[first..first + results.len()]);
    }
    let coming = results
        .as_ptr()
        .wrapping_add(RESULTS_AHEAD)
        .cast::<[u32; LINE]>();
    (0..size_of::<T>() / size_of::<u32>()).for_each(|line| prefetch_far(coming.wrapping_add(line)));
    for (row, result) in (0..LINE).zip(results) {
        // `from_fn` would be a call here, which costs as much as the rest.
        let mut words = [0; OUT];
        for (word, line) in words.iter_mut().zip(&lines) {
            *word = line[row];
        }
        *result = unpack(&words);
    }
}

/// One thread cannot keep a GPU's link busy.
pub(crate) fn pack_in_parallel<const IN: usize>(
    piece: &Piece,
    columns: &mut [&mut [u32]],
    pack: impl Fn(usize, [&mut [u32]; IN]) + Sync,
) {
    let columns: &mut [_; IN] = columns.try_into().expect("the routine has these inputs");
    let mut shares = columns.each_mut().map(|column| column.chunks_mut(SHARE));
    let share = |first| {
        (
            first,
            shares
                .each_mut()
                .map(|rest| rest.next().unwrap_or_default()),
        )
    };
    let shares: Vec<_> = piece.items.clone().step_by(SHARE).map(share).collect();
    shares
        .into_par_iter()
        .with_max_len(1)
        .for_each(|(first, columns)| pack(first, columns));
}
