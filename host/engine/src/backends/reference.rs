//! The `reference` backend: the kernels' plain float code, one item to a task.

use std::sync::Arc;

use pulsegate_kernels::{Algorithm, Batch};
use rayon::prelude::*;

use super::prepared::Prepared;
use super::{Backend, Setup};
use crate::{Error, Kernel, Result};

pub(super) struct Plain<K: Kernel> {
    settings: K::Settings,
    algorithm: Prepared<K::Conditions, Algorithm<K>>,
}

impl<K: Kernel> Plain<K> {
    pub fn new(setup: &Setup<K>) -> Self {
        Self {
            settings: setup.settings.clone(),
            algorithm: Prepared::default(),
        }
    }
}

impl<K: Kernel> Backend<K> for Plain<K> {
    fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()> {
        let prepare = || K::reference(&self.settings, conditions.clone()).map_err(Error::refused);
        self.algorithm.load(conditions, prepare).map(drop)
    }

    fn reconstruct(&mut self, batch: &Batch<K::Item>) -> Result<Vec<K::Outcome>> {
        let algorithm = self.algorithm.current()?;
        let items = Vec::from_iter(batch.iter()).into_par_iter();
        Ok(items.map(|(event, item)| algorithm(event, item)).collect())
    }

    /// It gains nothing from long batches, and short ones keep memory low.
    fn batch_items(&self) -> usize {
        4096
    }
}
