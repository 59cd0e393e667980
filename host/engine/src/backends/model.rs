//! The `fixed` backend: the bit-exact CPU model of the hardware.

use std::sync::Arc;

use pulsegate_hdl::{Columns, Design};
use pulsegate_kernels::design::Job;
use pulsegate_sim::Model;
use rayon::prelude::*;

use super::fixed_point::Executor;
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
}

pub(crate) fn interpret(model: &Model, job: &Job) -> Result<Columns> {
    let outputs = model.run(&job.contents, &job.stream);
    outputs.map_err(Error::stopped)
}
