//! The float kernels on a device.

use std::sync::Arc;

use pulsegate_device::Driver;
use pulsegate_hdl::opencl::Executor;
use pulsegate_kernels::Preset;
use pulsegate_kernels::{Batch, FloatKernel, Simd};
use pulsegate_sim::compare::Tolerance;
use serde_json::{Map, Value};

use super::{Target, failure, questions};
use crate::backends::prepared::Prepared;
use crate::backends::{Backend, Setup};
use crate::{Error, Kernel, Result};

pub(super) struct OnDevice<K: Kernel> {
    settings: K::Settings,
    target: Target,
    driver: Option<Driver>,
    kernel: Prepared<K::Conditions, Arc<K::Float>>,
    spare: Vec<K::Outcome>,
}

impl<K: Kernel> OnDevice<K> {
    pub fn new(setup: &Setup<K>, target: Target) -> Self {
        Self {
            settings: setup.settings.clone(),
            target,
            driver: None,
            kernel: Prepared::default(),
            spare: Vec::new(),
        }
    }

    /// A device's division may round otherwise than the CPU's, so the test allows the default tolerance.
    fn open(&self) -> Result<Driver> {
        let mut driver = self.target.open(&K::Float::program())?;
        let tolerance = Tolerance::new(&K::outline(), Preset::Default);
        for recipe in questions::<K>(None) {
            let mut settings = K::test_settings(&self.settings);
            let mut events = K::synthetic(&mut settings, &recipe);
            let kernel = K::Float::new(&settings, events.conditions().clone(), Simd::default())
                .map_err(Error::refused)?;
            let batch = events.batch(recipe.count);
            driver.load(kernel.tables()).map_err(failure)?;
            let found = kernel
                .offload(&mut driver, &batch, Vec::new())
                .map_err(failure)?;
            let known = kernel.reconstruct(&batch);
            if !K::compare(tolerance.clone(), &batch, [&found, &known]).passed() {
                return Err(self.target.wrong_answer());
            }
        }
        Ok(driver)
    }
}

impl<K: Kernel> Backend<K> for OnDevice<K> {
    fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()> {
        let prepare = || K::Float::new(&self.settings, conditions.clone(), Simd::default());
        let prepare = || Ok(Arc::new(prepare().map_err(Error::refused)?));
        let kernel = self.kernel.load(conditions, prepare)?.clone();
        let driver = match &mut self.driver {
            Some(driver) => driver,
            None => self.driver.insert(self.open()?),
        };
        driver.load(kernel.tables()).map_err(failure)
    }

    fn reconstruct(&mut self, batch: &Batch<K::Item>) -> Result<Vec<K::Outcome>> {
        let (kernel, Some(driver)) = (self.kernel.current()?, &mut self.driver) else {
            return Err(Error::refused("no conditions are loaded"));
        };
        kernel
            .offload(driver, batch, std::mem::take(&mut self.spare))
            .map_err(failure)
    }

    fn reuse(&mut self, spent: Vec<K::Outcome>) {
        self.spare = spent;
    }

    fn batch_items(&self) -> usize {
        self.target.batch_items()
    }

    fn summary(&self) -> Map<String, Value> {
        let usage = self.driver.as_ref().map(|driver| driver.usage);
        self.target.summary(usage)
    }
}
