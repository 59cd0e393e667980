//! A job with its settings read and its inputs open.

use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use pulsegate_formats::{
    Calendar, EventReader, Field, Folder, Layout, Preloaded, Survey, TableWriter,
};
use pulsegate_kernels::{Batch, KernelSettings};

use crate::guard::spare_tables;
use crate::inputs::Inputs;
use crate::pipeline::Workers;
use crate::{Backend, BackendName, Error, Job, Kernel, Part, Result, Summary};

/// One pass over a job's inputs.
pub struct Session<K: Kernel> {
    pub(crate) job: Job,
    pub(crate) settings: K::Settings,
    pub(crate) folder: Folder,
    pub(crate) inputs: Inputs<K>,
    pub(crate) calendar: Option<Calendar<K::Conditions>>,
}

impl<K: Kernel> Session<K> {
    /// Reads the settings and looks at every input, so that a bad one is refused before any work.
    pub fn open(job: &Job) -> Result<Self> {
        let job = job.with_fresh_log();
        let settings = job.settings()?;
        let folder = job.folder::<K>()?;
        let inputs = Inputs::open(&job, &folder, &settings)?;
        Ok(Self {
            job,
            settings,
            folder,
            inputs,
            calendar: None,
        })
    }

    /// Reads the job's settings, and finds its maps and conditions, for [`Self::open_preloaded`].
    pub fn preload(job: &Job) -> Result<Preloaded<K>> {
        let settings = job.settings()?;
        let folder = job.folder::<K>()?;
        Preloaded::new(folder, settings, &job.input_options)
    }

    /// Takes the settings, conditions and input options that were preloaded, in place of the job's.
    pub fn open_preloaded(job: &Job, preloaded: &Preloaded<K>) -> Result<Self> {
        let job = job.with_fresh_log();
        let inputs = Inputs::with_opener(&job, preloaded.opener())?;
        Ok(Self {
            settings: preloaded.settings().clone(),
            folder: preloaded.folder().clone(),
            calendar: Some(preloaded.calendar(inputs.contents())?),
            inputs,
            job,
        })
    }

    /// Finds where the only input can be cut into parts of about this size, for [`Job::share`].
    pub fn survey(mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        self.inputs.survey(part_bytes)
    }

    /// Takes these in place of the job's files.
    pub(crate) fn in_memory(
        job: &Job,
        settings: K::Settings,
        conditions: Arc<K::Conditions>,
        input: Batch<K::Item>,
    ) -> Result<Self> {
        settings.validate().map_err(Error::refused)?;
        let job = job.with_fresh_log();
        Ok(Self {
            settings,
            folder: Folder::default(),
            inputs: Inputs::in_memory(&job, input),
            calendar: Some(Calendar::constant(conditions)),
            job,
        })
    }

    pub(crate) fn backend(&self, name: BackendName) -> Result<Box<dyn Backend<K>>> {
        (self.job.backend_options).create(name, &self.settings, &self.job.log)
    }

    pub(crate) fn calendar(&mut self) -> Result<Calendar<K::Conditions>> {
        let read = || {
            self.job
                .calendar::<K>(&self.folder, &self.settings, self.inputs.contents())
        };
        self.calendar.take().map_or_else(read, Ok)
    }

    /// Reconstructs with each of the backends, and hands `sink` the batches in order. The summary is
    /// that of the first backend.
    pub fn reconstruct(
        mut self,
        backends: &[BackendName],
        mut sink: impl FnMut(&Part<K>) -> Result<()> + Send,
    ) -> Result<Summary> {
        let first = *backends
            .first()
            .ok_or_else(|| Error::refused("no backend is named"))?;
        let (calendar, mode) = (self.calendar()?, self.settings.mode());
        self.job.pool()?.install(|| {
            let backends = backends.iter().map(|&name| self.backend(name));
            let mut workers = Workers::new(backends.collect::<Result<_>>()?);
            let (log, start) = (&self.job.log, Instant::now());
            let mut summary = Summary::new::<K>(Some(first));
            summary.mode = mode;
            workers.drain(self.inputs, &calendar, log, |part| {
                self.job.progress.check()?;
                summary.count(part, log);
                sink(part)
            })?;
            summary.close(log, &self.folder);
            summary.seconds = start.elapsed().as_secs_f64();
            summary.backend_seconds = workers.seconds;
            let backends = workers.backends.iter().rev();
            summary.details = backends.flat_map(|backend| backend.summary()).collect();
            Ok(summary)
        })
    }

    pub(crate) fn layout(&self) -> Layout {
        let (contents, mut layout) = (self.inputs.contents(), Layout::default());
        (layout.amplitudes, layout.frames) = (contents.digis || !contents.hits, contents.frames);
        layout.runs = contents.runs;
        layout.coordinates = K::DETECTOR.coordinates.filter(|_| self.job.coordinates);
        layout
    }

    pub(crate) fn create(
        &self,
        path: Option<&Path>,
        columns: &[Field],
        layout: Layout,
    ) -> Result<TableWriter> {
        if let Some(path) = path {
            self.job.check_output(path)?;
            spare_tables(path, &self.folder)?;
        }
        TableWriter::create(path, columns, layout)
    }
}
