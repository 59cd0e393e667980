//! The `fixed` backend: the bit-exact CPU model of the hardware.

use std::ops::Range;
use std::sync::Arc;

use pulsegate_hdl::{Columns, Design};
use pulsegate_kernels::design::Job;
use pulsegate_sim::Model;
use rayon::prelude::*;

use super::fixed_point::{Executor, in_rows};
use crate::design::Pipelining;
use crate::{Error, Result, Simd};

pub(crate) struct Interpreter {
    simd: Simd,
    model: Option<Model>,
}

impl Interpreter {
    pub fn new(simd: Simd) -> Self {
        Self { simd, model: None }
    }
}

impl Executor for Interpreter {
    fn prepare(&mut self, design: &Arc<Design>, _: &Pipelining) -> Result<()> {
        self.model = Some(Model::on(design.clone(), self.simd));
        Ok(())
    }

    fn execute(&mut self, jobs: &[Job]) -> Result<Vec<Columns>> {
        let model = self.model.as_ref().expect("it is prepared first");
        jobs.par_iter().map(|job| interpret(model, job)).collect()
    }

    fn execute_rows<T: Send>(
        &mut self,
        results: &mut [T],
        job: impl Fn(Range<usize>) -> Job + Sync,
        decode: impl Fn(Range<usize>, Columns, &mut [T]) + Sync,
    ) -> Result<()> {
        let model = self.model.as_ref().expect("it is prepared first");
        let shares = results.par_chunks_mut(Model::CHUNK).enumerate();
        shares.with_max_len(1).try_for_each(|(share, results)| {
            let first = share * Model::CHUNK;
            let rows = first..first + results.len();
            let Job { contents, stream } = job(rows.clone());
            let outputs = model.run(&contents, &stream);
            decode(
                rows,
                outputs.map_err(|error| in_rows(first, error))?,
                results,
            );
            Ok(())
        })
    }
}

pub(crate) fn interpret(model: &Model, job: &Job) -> Result<Columns> {
    let outputs = model.run(&job.contents, &job.stream);
    outputs.map_err(Error::stopped)
}
