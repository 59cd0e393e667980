//! The fixed-point designs on a device.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use pulsegate_device::Driver;
use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{Columns, Design};
use pulsegate_kernels::design::{FixedPointKernel, Job};
use pulsegate_sim::Model;
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::{Target, failure, questions};
use crate::backends::fixed_point::{Executor, in_rows};
use crate::backends::interpret;
use crate::design::Pipelining;
use crate::{Error, Kernel, Result};

pub(super) struct OnDevice {
    target: Target,
    prepared: Option<(Arc<Design>, Offload, Driver)>,
}

impl OnDevice {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            prepared: None,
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
            let conditions = events.conditions().clone();
            let (loaded, _) = kernel
                .load(&settings, conditions, &Default::default())
                .map_err(Error::refused)?;
            let jobs = kernel.jobs(&loaded, &events.batch(recipe.count));
            let known = jobs.iter().map(|job| interpret(&model, job));
            if known.collect::<Result<Vec<_>>>()? != self.execute(&jobs)? {
                return Err(self.target.wrong_answer());
            }
        }
        Ok(())
    }

    fn execute(&mut self, jobs: &[Job]) -> Result<Vec<Columns>> {
        let (design, offload, driver) = self.prepared.as_mut().expect("it is prepared first");
        let fault = |job: &Job| job.stream.check(design, &job.contents).err();
        if let Some(error) = jobs.par_iter().find_map_first(fault) {
            return Err(Error::stopped(error));
        }
        let jobs = Vec::from_iter(jobs.iter().map(|job| (&job.contents, &job.stream)));
        offload.run(driver, &jobs).map_err(failure)
    }

    fn execute_rows<T: Send>(
        &mut self,
        results: &mut [T],
        job: impl Fn(Range<usize>) -> Job + Sync,
        decode: impl Fn(Range<usize>, Columns, &mut [T]) + Sync,
    ) -> Result<()> {
        let (design, offload, driver) = self.prepared.as_mut().expect("it is prepared first");
        let fault = OnceLock::new();
        let encode = |rows: Range<usize>| {
            let (first, Job { contents, stream }) = (rows.start, job(rows));
            match stream.check(design, &contents) {
                Ok(()) => return stream.columns,
                Err(error) => _ = fault.set(in_rows(first, error)),
            }
            // The device gets zeros, which fit every port, and its answers are dropped.
            Columns::new()
        };
        offload
            .run_rows(driver, &job(0..0).contents, results, encode, decode)
            .map_err(failure)?;
        fault.into_inner().map_or(Ok(()), Err)
    }

    fn batch_items(&self) -> usize {
        self.target.batch_items()
    }

    fn summary(&self) -> Map<String, Value> {
        let usage = self.prepared.as_ref().map(|(.., driver)| driver.usage);
        self.target.summary(usage)
    }
}
