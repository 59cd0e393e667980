//! The `float` backend: the kernels' tuned code, on the CPU's vectors and threads.

use std::sync::Arc;

use pulsegate_kernels::{Batch, FloatKernel, Simd};
use serde_json::{Map, Value};

use super::prepared::Prepared;
use super::{BATCH_ITEMS, Backend, Setup};
use crate::{Error, Kernel, Result};

pub(super) struct Vectors<K: Kernel> {
    settings: K::Settings,
    simd: Simd,
    kernel: Prepared<K::Conditions, K::Float>,
}

impl<K: Kernel> Vectors<K> {
    pub fn new(setup: &Setup<K>) -> Self {
        Self {
            settings: setup.settings.clone(),
            simd: setup.options.simd,
            kernel: Prepared::default(),
        }
    }
}

impl<K: Kernel> Backend<K> for Vectors<K> {
    fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()> {
        let prepare =
            || K::Float::new(&self.settings, conditions.clone(), self.simd).map_err(Error::refused);
        self.kernel.load(conditions, prepare).map(drop)
    }

    fn reconstruct(&mut self, batch: &Batch<K::Item>) -> Result<Vec<K::Outcome>> {
        Ok(self.kernel.current()?.reconstruct(batch))
    }

    /// A digit takes so little time that threads need many of them to share.
    fn batch_items(&self) -> usize {
        match K::DETECTOR.is_framed && rayon::current_num_threads() > 1 {
            true => 8 * BATCH_ITEMS,
            false => BATCH_ITEMS,
        }
    }

    fn summary(&self) -> Map<String, Value> {
        Map::from_iter([("simd".into(), self.simd.name().into())])
    }
}
