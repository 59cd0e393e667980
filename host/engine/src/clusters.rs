//! The end of the TPC's chain: clusters from the peaks, on the CPU.

use std::sync::Arc;

use pulsegate_formats::{Field, TableWriter};
use pulsegate_kernels::FloatKernel;
use pulsegate_kernels::tpc::{self, Cluster, Conditions, Peak, TimeFrame};

use crate::backends::Prepared;
use crate::{BackendName, Error, Reconstructed, Result, Session, Tpc};

pub(crate) const COLUMNS: [Field; 12] = [
    Field::long("time_frame"),
    Field::integer("sector"),
    Field::integer("row"),
    Field::integer("pad"),
    Field::integer("time"),
    Field::integer("pad_packed"),
    Field::integer("time_packed"),
    Field::integer("sigma_pad_packed"),
    Field::integer("sigma_time_packed"),
    Field::integer("qmax"),
    Field::integer("qtot"),
    Field::word("flags"),
];

type Finder = Box<dyn Fn(&TimeFrame, &[Peak]) -> Vec<Cluster> + Send + Sync>;

/// Sees each batch after its rows are written.
pub(crate) type Observer<'a, K> = Box<dyn FnMut(&Reconstructed<K>) -> Result<()> + Send + 'a>;

/// With `reference` the clusters come from the plain code, and with any other backend from the tuned.
pub(crate) fn writer<'a>(
    session: &Session<Tpc>,
    backend: BackendName,
    table: &'a mut TableWriter,
) -> Result<Observer<'a, Tpc>> {
    let (settings, simd) = (session.settings().clone(), session.job.backend_options.simd);
    let finder = move |conditions: Arc<Conditions>| -> Result<Finder> {
        if backend != BackendName::Reference {
            let float = tpc::Float::new(&settings, conditions, simd).map_err(Error::refused)?;
            return Ok(Box::new(move |frame, peaks| {
                float.find_clusters(frame, peaks)
            }));
        }
        let reference =
            tpc::Reference::new(&settings, conditions.clone()).map_err(Error::refused)?;
        let settings = settings.clone();
        Ok(Box::new(move |frame, peaks| {
            reference.find_clusters(
                frame,
                &tpc::noisy_pads(frame, &conditions, &settings),
                peaks,
            )
        }))
    };
    // The writer's thread is outside the job's pool.
    let pool = session.job.pool()?;
    let mut loaded = Prepared::default();
    Ok(Box::new(move |part: &Reconstructed<Tpc>| {
        let Some(set) = &part.conditions else {
            return Ok(());
        };
        let find = loaded.load(&set.tables, || finder(set.tables.clone()))?;
        for (event, frames, peaks) in part.events(0) {
            for (frame, peaks) in frames.iter().zip(peaks) {
                let clusters = pool.install(|| find(frame, peaks));
                frame
                    .own(&clusters, |cluster| cluster.peak)
                    .iter()
                    .try_for_each(|cluster| write(table.integer(event.number), cluster))?;
            }
        }
        Ok(())
    }))
}

fn write(table: &mut TableWriter, cluster: &Cluster) -> Result<()> {
    let pad = cluster.peak.pad;
    table
        .integer(pad.sector())
        .integer(pad.row())
        .integer(pad.pad())
        .integer(cluster.peak.time);
    table
        .integer(cluster.pad_packed)
        .integer(cluster.time_packed);
    table
        .integer(cluster.sigma_pad_packed)
        .integer(cluster.sigma_time_packed);
    table
        .integer(cluster.qmax)
        .integer(cluster.qtot)
        .integer(cluster.flags.bits())
        .end_row()
}
