//! Takes inputs of one kind through the CPU's vectors or through a device.

use std::convert::Infallible;

use pulsegate_hdl::opencl::Executor;
use rayon::prelude::*;

use super::Float;
use super::kinds::{self, Kind};
use super::lookup::Packer;
use crate::ecal::Hit;
use crate::lanes::offload;

/// Inputs that go through the vectors together, few enough to stay in the first cache.
const CHUNK: usize = 256;

pub trait Processor {
    type Error;

    fn run<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
        &mut self,
        packer: &Packer,
    ) -> Result<Vec<Hit>, Self::Error>;
}

pub struct Device<'a, E>(pub &'a mut E);

impl<E: Executor> Processor for Device<'_, E> {
    type Error = E::Error;

    fn run<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
        &mut self,
        packer: &Packer,
    ) -> Result<Vec<Hit>, E::Error> {
        let pack = |first, columns: [&mut [u32]; IN]| packer.fill::<K, IN, OUT>(first, columns);
        offload(self.0, K::ROUTINE, packer.count(), pack, kinds::hit::<OUT>)
    }
}

pub struct Cpu<'a>(pub &'a Float);

impl Processor for Cpu<'_> {
    type Error = Infallible;

    fn run<K: Kind<IN, OUT>, const IN: usize, const OUT: usize>(
        &mut self,
        packer: &Packer,
    ) -> Result<Vec<Hit>, Infallible> {
        let mut rows = vec![[0; OUT]; packer.count()];
        rows.par_chunks_mut(CHUNK).enumerate().for_each_init(
            || [[0; CHUNK]; IN],
            |inputs, (chunk, rows)| {
                let count = rows.len();
                packer.fill::<K, IN, OUT>(
                    chunk * CHUNK,
                    inputs.each_mut().map(|column| &mut column[..count]),
                );
                let inputs = inputs.each_ref().map(|column| &column[..count]);
                K::CPU(self.0.simd, self.0.tables.quads(), &[], inputs, rows);
            },
        );
        Ok(rows
            .par_iter()
            .with_min_len(CHUNK)
            .map(kinds::hit)
            .collect())
    }
}
