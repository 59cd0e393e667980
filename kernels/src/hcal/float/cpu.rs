//! Takes digis through the vectors a chunk at a time, regrouping them so that few lanes idle.

use std::array::from_fn;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::mpsc;

use super::layout::{
    CONSTANT_QUADS, FIT_ROW, GROUP_WORD, GROUPS, INPUT_WORDS, ITERATIONS_WORD, MEASURED_WORDS,
    RANGE_QUADS, SOI, STATUS_SHIFT,
};
use super::tables::RECORD_QUADS;
use super::{Float, generated, words};
use crate::Status;
use crate::chunks::{Sink, in_chunks};
use crate::hcal::{Digi, Hit};
use crate::lanes::{Tables, sort_by_group, with_set};

/// Enough digis to sort into full vectors, and few enough to stay in the cache.
const CHUNK: usize = 1024;
/// The direct form is so much slower that threads share it in smaller parts.
const DIRECT_CHUNK: usize = 64;
/// Digis whose records are asked for at once.
const AHEAD: usize = 16;

type Measured = [u32; MEASURED_WORDS];

/// Its rows start cache lines.
#[repr(C, align(64))]
struct Buffers {
    inputs: [[u32; CHUNK]; INPUT_WORDS],
    measured: [Measured; CHUNK],
    groups: [u32; CHUNK],
    order: [u32; CHUNK],
    ranks: [u32; CHUNK],
    /// By rank.
    fits: [[u32; FIT_ROW]; CHUNK],
}

thread_local! {
    static BUFFERS: RefCell<Box<Buffers>> = RefCell::new(Box::new(Buffers {
        inputs: [[0; CHUNK]; INPUT_WORDS],
        measured: [[0; MEASURED_WORDS]; CHUNK],
        groups: [0; CHUNK],
        order: [0; CHUNK],
        ranks: [0; CHUNK],
        fits: [[0; FIT_ROW]; CHUNK],
    }));
}

pub fn reconstruct(float: &Float, digis: &[Digi]) -> Vec<Hit> {
    // A chunk leaves too few digis to the direct form to fill a vector, so they wait for the batch's end.
    let (leave, left) = mpsc::channel();
    let blank = Hit::unfitted(Status::INVALID);
    let mut hits = in_chunks(digis.len(), CHUNK, blank, |items, sink| {
        let first = items.start;
        let leave = |row, measured| _ = leave.send((first + row, measured));
        BUFFERS.with_borrow_mut(|buffers| fit_chunk(float, &digis[items], buffers, sink, leave))
    });
    let (rows, measured): (Vec<usize>, Vec<Measured>) = left.try_iter().unzip();
    let fits = in_chunks(rows.len(), DIRECT_CHUNK, [0; FIT_ROW], |rows, mut sink| {
        let (count, source) = (rows.len(), bytemuck::cast_slice(&measured[rows]));
        let order: [_; DIRECT_CHUNK] = from_fn(|row| row as u32);
        let fits = &mut [[0; FIT_ROW]; DIRECT_CHUNK][..count];
        let tables = float.tables.quads();
        generated::direct(float.simd, tables, source, [&order[..count]], fits);
        sink.put(fits.iter().copied());
    });
    for ((row, verdict), fit) in rows.into_iter().zip(&measured).zip(&fits) {
        hits[row] = words::hit(verdict, fit);
    }
    hits
}

/// `leave` gets the rows whose dual form cannot be trusted.
fn fit_chunk(
    float: &Float,
    digis: &[Digi],
    buffers: &mut Buffers,
    mut sink: Sink<Hit>,
    leave: impl Fn(usize, Measured),
) {
    let (simd, tables, count) = (float.simd, float.tables.quads(), digis.len());
    let Buffers {
        inputs,
        measured,
        groups,
        order,
        ranks,
        fits,
    } = buffers;
    float
        .packer
        .fill(digis, inputs.each_mut().map(|column| &mut column[..count]));
    let measured = &mut measured[..count];
    for (first, rows) in (0..).step_by(AHEAD).zip(measured.chunks_mut(AHEAD)) {
        let next = first + AHEAD..count.min(first + 2 * AHEAD);
        prefetch_records(&float.tables, inputs, next);
        let columns = from_fn(|column| &inputs[column][first..count]);
        generated::measure(simd, tables, &[], columns, rows);
        // While the rows are in the first cache.
        for (group, words) in groups[first..].iter_mut().zip(rows) {
            *group = words[GROUP_WORD];
        }
    }

    let groups = groups[..count].iter().copied();
    let fitted = sort_by_group::<GROUPS>(groups, order, ranks)[GROUPS - 1] as usize;
    let source = bytemuck::cast_slice(measured);
    generated::dual(
        simd,
        tables,
        source,
        [&order[..fitted]],
        &mut fits[..fitted],
    );
    for (&row, fit) in order.iter().zip(&fits[..fitted]) {
        if fit[ITERATIONS_WORD] == 0 {
            leave(row as usize, measured[row as usize]);
        }
    }
    // No processor predicts which digis were fitted, so the others are put right afterwards.
    with_set!(simd, |_set| {
        let hits = sink.put(measured.iter().zip(&*ranks).map(
            #[inline(always)]
            |(verdict, &rank)| words::fitted(verdict, &fits[rank as usize]),
        ));
        for &row in &order[fitted..count] {
            hits[row as usize] = words::unfitted(&measured[row as usize]);
        }
    });
}

/// A whole detector's records are not in the cache. Only a large pulse needs more than the first range of one.
fn prefetch_records(tables: &Tables, inputs: &[[u32; CHUNK]; INPUT_WORDS], rows: Range<usize>) {
    const USUAL_QUADS: u32 = CONSTANT_QUADS + RANGE_QUADS;
    const HIGHER_RANGES: u32 = 0x00c0_00c0;
    let column = |word: usize| inputs[word].get(rows.clone()).unwrap_or_default().iter();
    let peaks = column(SOI / 2).zip(column(SOI / 2 + 1));
    for (record, (peak, tail)) in column(INPUT_WORDS - 1).zip(peaks) {
        let record = record % (1 << STATUS_SHIFT);
        tables.prefetch(record, USUAL_QUADS as usize);
        if (peak | tail) & HIGHER_RANGES != 0 {
            tables.prefetch(record + USUAL_QUADS, RECORD_QUADS - USUAL_QUADS as usize);
        }
    }
}
