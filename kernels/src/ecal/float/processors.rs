//! Takes inputs of one kind through the CPU's vectors or through a device.

use std::convert::Infallible;
use std::ops::Range;

use pulsegate_hdl::opencl::Executor;

use super::Float;
use super::kinds::{self, Kind, Phase1Digis};
use super::layout::{FRONT_ENDS_WORD, RECORD_QUADS};
use super::lookup::{Packer, STEP};
use super::segments::Segments;
use crate::Status;
use crate::chunks::{Sink, in_chunks};
use crate::ecal::Hit;
use crate::lanes::offload;

/// The inputs that one thread takes at a time.
const CHUNK: usize = 16 * STEP;

pub trait Processor {
    type Error;

    fn run<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
        &mut self,
        packer: &Packer,
    ) -> Result<Vec<Hit>, Self::Error>;
}

/// With memory for the hits.
pub struct Device<'a, E>(pub &'a mut E, pub Vec<Hit>);

impl<E: Executor> Processor for Device<'_, E> {
    type Error = E::Error;

    fn run<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
        &mut self,
        packer: &Packer,
    ) -> Result<Vec<Hit>, E::Error> {
        let pack = |first, columns: [&mut [u32]; IN]| packer.fill::<K, IN, OUT>(first, columns);
        offload(
            self.0,
            K::ROUTINE,
            (packer.count(), std::mem::take(&mut self.1)),
            pack,
            kinds::hit::<OUT>,
        )
    }
}

pub struct Cpu<'a>(pub &'a Float);

impl Processor for Cpu<'_> {
    type Error = Infallible;

    fn run<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
        &mut self,
        packer: &Packer,
    ) -> Result<Vec<Hit>, Infallible> {
        let blank = Hit::dropped(Status::INVALID);
        let run = |items, sink: Sink<Hit>| run_chunk::<K, IN, OUT>(self.0, packer, items, sink);
        Ok(in_chunks(packer.count(), CHUNK, blank, run))
    }
}

fn run_chunk<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
    float: &Float,
    packer: &Packer,
    items: Range<usize>,
    mut sink: Sink<Hit>,
) {
    let (mut inputs, mut rows) = ([[[0; STEP]; IN]; 2], [[0; OUT]; STEP]);
    let [mut ready, mut coming] = inputs.each_mut();
    let (mut segments, mut count, tables) = (Segments::new(float, items.len()), 0, &float.tables);
    let front_ends = tables.quads().as_flattened()[FRONT_ENDS_WORD];
    // Each turn packs one step and works out the one before it, whose records have had time to come.
    for first in items.clone().step_by(STEP).chain([items.end]) {
        let packed = STEP.min(items.end - first);
        let columns = coming.each_mut().map(|column| &mut column[..packed]);
        packer.fill_with::<K, IN, OUT>(first, columns, |time, size, header| {
            segments.note(time, size, header)
        });
        if tables.exceed_cache() {
            for &record in &coming[0][..packed] {
                tables.prefetch(record, RECORD_QUADS as usize);
                if K::ROUTINE == Phase1Digis::ROUTINE {
                    tables.prefetch(front_ends + record / 2, RECORD_QUADS as usize / 2);
                }
            }
        }
        let columns = ready.each_ref().map(|column| &column[..count]);
        let rows = &mut rows[..count];
        K::CPU(float.simd, tables.quads(), segments.rows(), columns, rows);
        sink.put(rows.iter().map(kinds::hit));
        (ready, coming, count) = (coming, ready, packed);
    }
}
