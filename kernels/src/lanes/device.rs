//! Puts generated OpenCL C into kernels, and runs those on independent items.

use std::fmt::Write;

use pulsegate_hdl::opencl::{Executor, Piece, Routine, Step};
use rayon::prelude::*;

/// The items that one thread packs or unpacks at a time.
const SHARE: usize = 2048;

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
    results.resize(count, unpack(&[0; OUT]));
    executor.run(
        routine,
        &Piece::of_items(count, executor.capacity(routine)),
        |piece, columns| pack_in_parallel(piece, columns, &pack),
        |piece, columns| {
            let columns: &[_; OUT] = columns.try_into().expect("the routine has these outputs");
            let shares = results[piece.items.clone()].par_chunks_mut(SHARE);
            shares.enumerate().for_each(|(share, results)| {
                let columns = columns.map(|column| &column[share * SHARE..]);
                // Said once, this need not be checked for each word.
                assert!(columns.iter().all(|column| column.len() >= results.len()));
                for (row, result) in results.iter_mut().enumerate() {
                    // `from_fn` would be a call here, which costs as much as the rest.
                    let mut words = [0; OUT];
                    for (word, column) in words.iter_mut().zip(&columns) {
                        *word = column[row];
                    }
                    *result = unpack(&words);
                }
            });
        },
    )?;
    Ok(results)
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
        .for_each(|(first, columns)| pack(first, columns));
}
