//! Takes digis through the vectors a chunk at a time, regrouping them so that few lanes idle.

use std::cell::RefCell;

use super::layout::{
    CAPACITORS, CODER_QUADS, FIT_ROW, GROUP_WORD, GROUPS, INPUT_WORDS, ITERATIONS_WORD,
    MEASURED_WORDS, STATUS_SHIFT,
};
use super::{Float, generated, words};
use crate::Status;
use crate::chunks::{Sink, in_chunks};
use crate::hcal::{Digi, Hit};
use crate::lanes::sort_by_group;

/// Enough digis to sort into full vectors, and few enough to stay in the cache.
const CHUNK: usize = 1024;
/// Digis whose records are asked for at once.
const AHEAD: usize = 16;
/// A record, up to its coder's first range, which most samples are in.
const USUAL_QUADS: usize = CODER_QUADS as usize + CAPACITORS;

struct Buffers {
    inputs: [[u32; CHUNK]; INPUT_WORDS],
    measured: [[u32; MEASURED_WORDS]; CHUNK],
    order: [u32; CHUNK],
    ranks: [u32; CHUNK],
    /// By rank.
    fits: [[u32; FIT_ROW]; CHUNK],
}

thread_local! {
    static BUFFERS: RefCell<Box<Buffers>> = RefCell::new(Box::new(Buffers {
        inputs: [[0; CHUNK]; INPUT_WORDS],
        measured: [[0; MEASURED_WORDS]; CHUNK],
        order: [0; CHUNK],
        ranks: [0; CHUNK],
        fits: [[0; FIT_ROW]; CHUNK],
    }));
}

pub fn reconstruct(float: &Float, digis: &[Digi]) -> Vec<Hit> {
    let blank = Hit::unfitted(Status::INVALID);
    in_chunks(digis.len(), CHUNK, blank, |items, sink| {
        BUFFERS.with_borrow_mut(|buffers| fit_chunk(float, &digis[items], buffers, sink))
    })
}

fn fit_chunk(float: &Float, digis: &[Digi], buffers: &mut Buffers, sink: Sink<Hit>) {
    let (simd, tables, count) = (float.simd, float.tables.quads(), digis.len());
    let Buffers {
        inputs,
        measured,
        order,
        ranks,
        fits,
    } = buffers;
    float
        .packer
        .fill(digis, inputs.each_mut().map(|column| &mut column[..count]));
    let measured = &mut measured[..count];
    // A whole detector's records are not in the cache, so each group asks for those of the next.
    for (first, rows) in (0..).step_by(AHEAD).zip(measured.chunks_mut(AHEAD)) {
        let later = &inputs[INPUT_WORDS - 1][first + rows.len()..count];
        for record in later.iter().take(AHEAD) {
            (float.tables).prefetch(record % (1 << STATUS_SHIFT), USUAL_QUADS);
        }
        let columns = inputs.each_ref().map(|column| &column[first..count]);
        generated::measure(simd, tables, &[], columns, rows);
    }

    let groups = measured.iter().map(|words| words[GROUP_WORD]);
    let fitted = sort_by_group::<GROUPS>(groups, order, ranks)[GROUPS - 1] as usize;
    let source = bytemuck::cast_slice(measured);
    generated::dual(
        simd,
        tables,
        source,
        [&order[..fitted]],
        &mut fits[..fitted],
    );
    let left = order
        .iter()
        .zip(&fits[..fitted])
        .filter(|(_, fit)| fit[ITERATIONS_WORD] == 0);
    let left: Vec<_> = left.map(|(&row, _)| row).collect();
    let mut refits = vec![[0; FIT_ROW]; left.len()];
    generated::direct(simd, tables, source, [&left], &mut refits);
    for (row, fit) in left.into_iter().zip(refits) {
        fits[ranks[row as usize] as usize] = fit;
    }
    let verdicts = measured.iter().zip(&*ranks);
    sink.put(verdicts.map(|(verdict, &rank)| words::hit(verdict, &fits[rank as usize])));
}
