//! The `float` and `reference` backends, which call a kernel's own code on the CPU.

use std::sync::Arc;

use pulsegate_kernels::{Batch, FloatKernel, Simd};
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::prepared::Prepared;
use super::{BATCH_ITEMS, Backend, BackendName};
use crate::{Error, Kernel, Result};

/// A kernel with its tables, which any number of threads may call.
pub(crate) type Algorithm<I, O> = Arc<dyn Fn(&Batch<I>) -> Vec<O> + Send + Sync>;

pub(crate) struct Direct<K: Kernel> {
    settings: K::Settings,
    /// `None` for `reference`.
    simd: Option<Simd>,
    prepared: Prepared<K::Conditions, Algorithm<K::Item, K::Outcome>>,
}

impl<K: Kernel> Direct<K> {
    pub fn new(backend: BackendName, settings: &K::Settings, simd: Simd) -> Self {
        Self {
            settings: settings.clone(),
            simd: (backend == BackendName::Float).then_some(simd),
            prepared: Prepared::default(),
        }
    }

    pub fn algorithm(
        &mut self,
        conditions: &Arc<K::Conditions>,
    ) -> Result<Algorithm<K::Item, K::Outcome>> {
        let prepare = || -> Result<Algorithm<K::Item, K::Outcome>> {
            if let Some(simd) = self.simd {
                let float = K::Float::new(&self.settings, conditions.clone(), simd)
                    .map_err(Error::refused)?;
                return Ok(Arc::new(move |batch| float.reconstruct(batch)));
            }
            let plain = K::reference(&self.settings, conditions.clone()).map_err(Error::refused)?;
            Ok(Arc::new(move |batch| {
                let items = Vec::from_iter(batch.iter()).into_par_iter();
                items.map(|(event, item)| plain(event, item)).collect()
            }))
        };
        self.prepared.load(conditions, prepare).cloned()
    }
}

impl<K: Kernel> Backend<K> for Direct<K> {
    fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()> {
        self.algorithm(conditions).map(drop)
    }

    fn reconstruct(&mut self, batch: &Batch<K::Item>) -> Result<Vec<K::Outcome>> {
        Ok(self.prepared.current()?(batch))
    }

    fn batch_items(&self) -> usize {
        match self.simd.is_some() && rayon::current_num_threads() > 1 {
            // Short batches stay in the cache, and keep memory low.
            false => 4096,
            // A digit takes so little time that threads need many of them to share.
            true if K::DETECTOR.is_framed => 8 * BATCH_ITEMS,
            true => BATCH_ITEMS,
        }
    }

    fn summary(&self) -> Map<String, Value> {
        Map::from_iter(self.simd.map(|simd| ("simd".into(), simd.name().into())))
    }
}
