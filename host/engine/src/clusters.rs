//! The end of a chain: clusters from the results, on the CPU.

use pulsegate_formats::{Field, Layout, TableWriter};
use pulsegate_kernels::{Batch, Place, Simd, Status};

use crate::backends::Prepared;
use crate::{BackendName, Error, Kernel, Part, Result, Session};

pub(crate) fn columns<K: Kernel>() -> Vec<Field> {
    Field::of_records(&K::DETECTOR, K::CLUSTER_COLUMNS, Layout::default())
}

/// Sees each batch after its rows are written.
pub(crate) type Observer<'a, K> = Box<dyn FnMut(&Part<K>) -> Result<()> + Send + 'a>;

/// With `reference` the clusters come from the plain code, and with any other backend from the tuned.
pub(crate) fn simd(backend: BackendName, simd: Simd) -> Option<Simd> {
    (backend != BackendName::Reference).then_some(simd)
}

pub(crate) fn write<K: Kernel>(
    table: &mut TableWriter,
    batch: &Batch<K::Item>,
    outcomes: &[K::Outcome],
    find: impl Fn(&K::Item, &K::Outcome) -> Vec<(Place, K::Cluster)>,
) -> Result<()> {
    let columns = (&K::DETECTOR, K::CLUSTER_COLUMNS);
    for ((event, item), outcome) in batch.iter().zip(outcomes) {
        for (place, cluster) in find(item, outcome) {
            table.record(columns, (event, place), &cluster, Status::OK)?;
        }
    }
    Ok(())
}

pub(crate) fn writer<'a, K: Kernel>(
    session: &Session<K>,
    backend: BackendName,
    table: &'a mut TableWriter,
) -> Result<Observer<'a, K>> {
    let simd = simd(backend, session.job.backend_options.simd);
    // The writer's thread is outside the job's pool.
    let settings = session.settings.clone();
    let pool = session.job.pool()?;
    let mut loaded = Prepared::default();
    Ok(Box::new(move |part: &Part<K>| {
        let Some(set) = &part.conditions else {
            return Ok(());
        };
        let prepare = || K::clusters(&settings, set.tables.clone(), simd).map_err(Error::refused);
        let find = loaded.load(&set.tables, prepare)?;
        write::<K>(table, &part.batch, &part.outcomes[0], |item, outcome| {
            pool.install(|| find(item, outcome))
        })
    }))
}
