//! Reconstructs, and writes the results as a table.

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use pulsegate_formats::{EventReader, Layout, TableWriter};
use pulsegate_kernels::KernelSettings;

use crate::clusters::{self, Observer};
use crate::guard::collide;
use crate::{BackendName, Error, Kernel, Result, Session, Summary, require_for};

/// Where results go.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOutput {
    /// By default standard output.
    pub path: Option<PathBuf>,
    /// HCAL: also write each pulse's amplitude and the number of iterations.
    pub amplitudes: bool,
    /// TPC: also write the clusters of the backend's peaks here.
    pub clusters: Option<PathBuf>,
}

impl<K: Kernel> Session<K> {
    /// Reconstructs, and writes the results in the format that the output's name picks.
    pub fn run(mut self, backend: BackendName, output: &RunOutput) -> Result<Summary> {
        let (path, _pipes) = (output.path.as_deref(), crate::PipeMemory::begin());
        if let Some(own) = &output.clusters {
            let peaks = path.unwrap_or("-".as_ref());
            if peaks == own || collide(peaks, own) {
                let cause = format!("peaks and clusters cannot both go to {}", own.display());
                return Err(Error::Refused(cause));
            }
        }
        let create =
            |own: &Path| self.create(Some(own), &clusters::columns::<K>(), Layout::default());
        let mut clusters = output.clusters.as_deref().map(create).transpose()?;
        let observer = self.observer(backend, clusters.as_mut())?;
        let layout = self.outcome_layout(output.amplitudes)?;
        let mut table = self.create(path, &K::outcome_columns(layout), layout)?;
        let summary = self.write_outcomes(backend, &mut table, observer)?;
        let mut tables = [table].into_iter().chain(clusters);
        tables.try_for_each(TableWriter::finish).map(|()| summary)
    }

    /// Like [`Self::run`], into memory: the results, and then the clusters if they are asked for.
    pub fn run_to_columns(
        mut self,
        backend: BackendName,
        amplitudes: bool,
        clusters: bool,
    ) -> Result<(Vec<RecordBatch>, Summary)> {
        let create =
            || TableWriter::columns_in_memory(&clusters::columns::<K>(), Layout::default());
        let mut clusters = clusters.then(create);
        let observer = self.observer(backend, clusters.as_mut())?;
        let layout = self.outcome_layout(amplitudes)?;
        let mut table = TableWriter::columns_in_memory(&K::outcome_columns(layout), layout);
        let summary = self.write_outcomes(backend, &mut table, observer)?;
        let tables = [table].into_iter().chain(clusters);
        let columns = tables.map(|mut table| table.take_columns());
        Ok((columns.collect(), summary))
    }

    fn observer<'a>(
        &self,
        backend: BackendName,
        clusters: Option<&'a mut TableWriter>,
    ) -> Result<Observer<'a, K>> {
        require_for::<K>("--clusters", clusters.is_some(), |kernel| {
            kernel.has_clusters
        })?;
        match clusters {
            Some(table) => clusters::writer(self, backend, table),
            None => Ok(Box::new(|_| Ok(()))),
        }
    }

    fn outcome_layout(&mut self, amplitudes: bool) -> Result<Layout> {
        self.job.require_amplitudes::<K>(amplitudes)?;
        let (calendar, mut layout) = (self.calendar()?, self.layout());
        (layout.sets, layout.mode) = (calendar.varies(), self.settings.mode());
        layout.amplitudes = K::has_extras(self.inputs.contents(), amplitudes);
        self.calendar = Some(calendar);
        Ok(layout)
    }

    fn write_outcomes(
        self,
        backend: BackendName,
        table: &mut TableWriter,
        mut observer: Observer<K>,
    ) -> Result<Summary> {
        self.reconstruct(&[backend], |part| {
            part.write(table)?;
            observer(part)
        })
    }
}
