//! Reconstruction on the caller's own thread.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, mpsc};

use pulsegate_kernels::{Batch, FloatKernel, Simd};

use super::{Input, lock};
use crate::backends::Prepared;
use crate::{BackendName, Error, Kernel, Result};

/// Runs parallel code as a pool of this one thread. Outside any pool, `rayon` would start threads that never end.
pub(super) fn on_this_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if rayon::current_thread_index().is_some() {
        return Ok(work());
    }
    let (mut worker, (reply, result)) = (None, mpsc::channel());
    let builder = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .spawn_handler(|thread| {
            worker = Some(thread);
            Ok(())
        });
    // With the pool dropped, its worker returns as soon as the work is done.
    (builder.build().map_err(Error::stopped)?)
        .spawn(move || _ = reply.send(catch_unwind(AssertUnwindSafe(work))));
    worker.into_iter().for_each(rayon::ThreadBuilder::run);
    Ok(result
        .recv()
        .map_err(Error::stopped)?
        .unwrap_or_else(|panic| resume_unwind(panic)))
}

type Algorithm<K> = Arc<
    dyn Fn(
            &Batch<<K as pulsegate_kernels::Kernel>::Item>,
        ) -> Vec<<K as pulsegate_kernels::Kernel>::Outcome>
        + Send
        + Sync,
>;

/// `float` or `reference`, with one copy of the tables for all threads.
pub(super) struct Shared<K: Kernel> {
    settings: K::Settings,
    /// `None` for `reference`.
    simd: Option<Simd>,
    prepared: Mutex<Prepared<K::Conditions, Algorithm<K>>>,
}

impl<K: Kernel> Shared<K> {
    pub fn new(backend: BackendName, settings: &K::Settings, simd: Simd) -> Option<Self> {
        matches!(backend, BackendName::Float | BackendName::Reference).then(|| Self {
            settings: settings.clone(),
            simd: (backend == BackendName::Float).then_some(simd),
            prepared: Mutex::default(),
        })
    }

    pub fn algorithm(&self, tables: &Arc<K::Conditions>) -> Result<Algorithm<K>> {
        let prepare = || -> Result<Algorithm<K>> {
            let Some(simd) = self.simd else {
                let plain = K::reference(&self.settings, tables.clone()).map_err(Error::refused)?;
                return Ok(Arc::new(move |batch| {
                    batch
                        .iter()
                        .map(|(event, item)| plain(event, item))
                        .collect()
                }));
            };
            let float =
                K::Float::new(&self.settings, tables.clone(), simd).map_err(Error::refused)?;
            Ok(Arc::new(move |batch| float.reconstruct(batch)))
        };
        lock(&self.prepared).load(tables, prepare).cloned()
    }

    pub fn reconstruct(&self, input: &Input<K>) -> Result<Vec<K::Outcome>> {
        match &input.conditions {
            Some(set) if !input.batch.items().is_empty() => {
                Ok(self.algorithm(&set.tables)?(&input.batch))
            }
            _ => Ok(input.batch.items().iter().map(K::uncovered).collect()),
        }
    }
}
