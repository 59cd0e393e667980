//! The fixed-point designs on a device.

use std::sync::Arc;

use pulsegate_device::Driver;
use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{Columns, Design};
use pulsegate_kernels::Properties;
use pulsegate_kernels::design::{FixedPointKernel, Job};
use pulsegate_sim::Model;
use serde_json::{Map, Value};

use super::{Target, failure, questions};
use crate::backends::fixed_point::Executor;
use crate::design::Pipelining;
use crate::{Error, Kernel, Result};

pub(super) struct OnDevice {
    target: Target,
    prepared: Option<(Arc<Design>, Offload, Driver)>,
    detector: Properties,
}

impl OnDevice {
    pub fn new(target: Target, detector: Properties) -> Self {
        Self {
            target,
            prepared: None,
            detector,
        }
    }
}

impl Executor for OnDevice {
    fn prepare(&mut self, design: &Arc<Design>, _: &Pipelining) -> Result<()> {
        let offload = Offload::new(design.clone());
        let driver = self.target.open(offload.program())?;
        self.prepared = Some((design.clone(), offload, driver));
        Ok(())
    }

    fn test<K: Kernel>(&mut self, kernel: &K::FixedPoint, capacity: Option<usize>) -> Result<()> {
        let (design, ..) = self.prepared.as_ref().expect("it is prepared first");
        let model = Model::new(design.clone());
        for recipe in questions::<K>(capacity) {
            let mut settings = K::Settings::default();
            let mut events = K::synthetic(&mut settings, &recipe);
            let (loaded, _) = kernel
                .load(&settings, events.conditions().clone(), &Default::default())
                .map_err(Error::refused)?;
            // Only the jobs are wanted, so they are handed back in place of results.
            let jobs = kernel.reconstruct(&loaded, &events.batch(recipe.count), |jobs| {
                Err(jobs.to_vec())
            });
            let jobs = jobs.err().unwrap_or_default();
            let known = jobs.iter().map(|job| model.run(&job.contents, &job.stream));
            if known
                .collect::<Result<Vec<_>, _>>()
                .map_err(Error::stopped)?
                != self.execute(&jobs)?
            {
                return Err(self.target.wrong_answer());
            }
        }
        Ok(())
    }

    fn execute(&mut self, jobs: &[Job]) -> Result<Vec<Columns>> {
        let (design, offload, driver) = self.prepared.as_mut().expect("it is prepared first");
        jobs.iter()
            .try_for_each(|job| job.stream.check(design, &job.contents))
            .map_err(Error::stopped)?;
        let jobs: Vec<_> = jobs
            .iter()
            .map(|job| (&job.contents, &job.stream))
            .collect();
        offload.run(driver, &jobs).map_err(failure)
    }

    fn batch_items(&self) -> usize {
        self.target.batch_items(self.detector)
    }

    fn summary(&self) -> Map<String, Value> {
        self.target
            .summary(self.prepared.as_ref().map(|(_, _, driver)| driver))
    }
}
