//! The `fixed` backend: the bit-exact CPU model of the hardware.

use std::sync::Arc;

use pulsegate_hdl::{Columns, Design};
use pulsegate_kernels::design::Job;
use pulsegate_sim::Model;
use rayon::prelude::*;

use super::fixed_point::Executor;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Interpreter(Option<Model>);

impl Executor for Interpreter {
    fn prepare(&mut self, design: &Arc<Design>) -> Result<()> {
        self.0 = Some(Model::new(design.clone()));
        Ok(())
    }

    fn execute(&mut self, jobs: &[Job]) -> Result<Vec<Columns>> {
        let model = self.0.as_ref().expect("it is prepared first");
        let run = |job: &Job| {
            model
                .run(&job.contents, &job.stream)
                .map_err(Error::stopped)
        };
        jobs.par_iter().map(run).collect()
    }
}
