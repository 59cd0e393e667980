//! The end of a chain: clusters from the results, on the CPU.

use pulsegate_formats::{Field, Layout, TableWriter};
use pulsegate_kernels::Status;

use crate::backends::Prepared;
use crate::{BackendName, Error, Kernel, Part, Result, Session};

pub(crate) fn columns<K: Kernel>() -> Vec<Field> {
    Field::of_records(&K::DETECTOR, K::CLUSTER_COLUMNS, Layout::default())
}

/// Sees each batch after its rows are written.
pub(crate) type Observer<'a, K> = Box<dyn FnMut(&Part<K>) -> Result<()> + Send + 'a>;

/// With `reference` the clusters come from the plain code, and with any other backend from the tuned.
pub(crate) fn writer<'a, K: Kernel>(
    session: &Session<K>,
    backend: BackendName,
    table: &'a mut TableWriter,
) -> Result<Observer<'a, K>> {
    let simd = (backend != BackendName::Reference).then_some(session.job.backend_options.simd);
    // The writer's thread is outside the job's pool.
    let (settings, pool, mut loaded) = (
        session.settings().clone(),
        session.job.pool()?,
        Prepared::default(),
    );
    Ok(Box::new(move |part: &Part<K>| {
        let Some(set) = &part.conditions else {
            return Ok(());
        };
        let prepare = || K::clusters(&settings, set.tables.clone(), simd).map_err(Error::refused);
        let find = loaded.load(&set.tables, prepare)?;
        for (event, items, outcomes) in part.events(0) {
            for (item, outcome) in items.iter().zip(outcomes) {
                for (place, cluster) in pool.install(|| find(item, outcome)) {
                    table.record(
                        (&K::DETECTOR, K::CLUSTER_COLUMNS),
                        (event, place),
                        &cluster,
                        Status::OK,
                    )?;
                }
            }
        }
        Ok(())
    }))
}
