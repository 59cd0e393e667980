//! A job with its settings read and its inputs open.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use pulsegate_formats::{
    Calendar, Column, EventReader, Field, Folder, Layout, Preloaded, Survey, TableWriter,
    read_settings,
};
use pulsegate_kernels::{Batch, KernelSettings};
use pulsegate_sim::compare::Subject;

use crate::backends::Setup;
use crate::inputs::Inputs;
use crate::pipeline::{Batches, Workers};
use crate::{Backend, BackendName, Error, Job, Kernel, Reconstructed, Result, Summary};

/// Where results go.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOutput {
    /// By default standard output.
    pub path: Option<PathBuf>,
    /// HCAL: also write each pulse's amplitude and the number of iterations.
    pub amplitudes: bool,
}

/// One pass over a job's inputs.
pub struct Session<K: Kernel> {
    pub(crate) job: Job,
    settings: K::Settings,
    folder: Folder,
    pub(crate) inputs: Inputs<K>,
    calendar: Option<Calendar<K::Conditions>>,
}

impl<K: Kernel> Session<K> {
    pub fn open(job: &Job) -> Result<Self> {
        let job = Job {
            log: job.log.fresh(),
            ..job.clone()
        };
        let settings = read_settings(job.config.as_deref(), &job.overrides)?;
        let folder = Folder::open(job.conditions.as_deref(), &job.log)?;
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
        let settings = read_settings(job.config.as_deref(), &job.overrides)?;
        let folder = Folder::open(job.conditions.as_deref(), &job.log)?;
        Preloaded::new(folder, settings, &job.input_options)
    }

    /// Takes the settings, conditions and input options that were preloaded, in place of the job's.
    pub fn open_preloaded(job: &Job, preloaded: &Preloaded<K>) -> Result<Self> {
        let job = Job {
            log: job.log.fresh(),
            ..job.clone()
        };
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
    pub fn in_memory(
        job: &Job,
        settings: K::Settings,
        conditions: Arc<K::Conditions>,
        input: Batch<K::Item>,
    ) -> Result<Self> {
        settings.validate().map_err(Error::refused)?;
        let job = Job {
            log: job.log.fresh(),
            ..job.clone()
        };
        Ok(Self {
            settings,
            folder: Folder::default(),
            inputs: Inputs::in_memory(&job, input),
            calendar: Some(Calendar::constant(conditions)),
            job,
        })
    }

    pub fn settings(&self) -> &K::Settings {
        &self.settings
    }

    /// A backend with this session's settings and options, for callers that bring their own batches.
    pub fn backend(&self, name: BackendName) -> Result<Box<dyn Backend<K>>> {
        K::backend(
            name,
            &Setup {
                settings: &self.settings,
                options: &self.job.backend_options,
                log: &self.job.log,
            },
        )
    }

    pub(crate) fn calendar(&mut self) -> Result<Calendar<K::Conditions>> {
        let read = || K::calendar(&self.folder, &self.settings, self.inputs.contents());
        self.calendar.take().map_or_else(read, Ok)
    }

    /// Reconstructs with each of the backends, and hands `sink` the batches in order. The summary is
    /// that of the first backend.
    pub fn reconstruct(
        mut self,
        backends: &[BackendName],
        mut sink: impl FnMut(&Reconstructed<K>) -> Result<()> + Send,
    ) -> Result<Summary> {
        let first = *backends
            .first()
            .ok_or_else(|| Error::refused("no backend is named"))?;
        let calendar = self.calendar()?;
        self.job.pool()?.install(|| {
            let backends = backends.iter().map(|&name| self.backend(name));
            let mut workers = Workers::new(backends.collect::<Result<_>>()?);
            let size = workers
                .backends
                .iter()
                .map(|b| b.batch_items())
                .fold(1, usize::max);
            let (log, start) = (&self.job.log, Instant::now());
            let mut summary = Summary::new::<K>(Some(first));
            workers.drain(Batches::new(self.inputs, &calendar, log, size), |part| {
                self.job.progress.check()?;
                summary.count(part, log);
                sink(part)
            })?;
            summary.close(log);
            summary.seconds = start.elapsed().as_secs_f64();
            summary.backend_seconds = workers.seconds;
            summary.details = workers
                .backends
                .iter()
                .rev()
                .flat_map(|b| b.summary())
                .collect();
            Ok(summary)
        })
    }

    /// Reconstructs, and writes the results in the format that the output's name picks.
    pub fn run(self, backend: BackendName, output: &RunOutput) -> Result<Summary> {
        self.run_with(backend, output, |_| Ok(()))
    }

    /// Like [`Self::run`], and `observer` sees each batch too.
    pub fn run_with(
        mut self,
        backend: BackendName,
        output: &RunOutput,
        observer: impl FnMut(&Reconstructed<K>) -> Result<()> + Send,
    ) -> Result<Summary> {
        let layout = self.outcome_layout(output.amplitudes)?;
        let mut table = self.create(output.path.as_deref(), &K::outcome_columns(layout), layout)?;
        let summary = self.write_outcomes(backend, &mut table, observer)?;
        table.finish().map(|()| summary)
    }

    /// Like [`Self::run`], into memory.
    pub fn run_to_columns(
        self,
        backend: BackendName,
        amplitudes: bool,
    ) -> Result<(Vec<Column>, Summary)> {
        self.run_to_columns_with(backend, amplitudes, |_| Ok(()))
    }

    pub(crate) fn run_to_columns_with(
        mut self,
        backend: BackendName,
        amplitudes: bool,
        observer: impl FnMut(&Reconstructed<K>) -> Result<()> + Send,
    ) -> Result<(Vec<Column>, Summary)> {
        let layout = self.outcome_layout(amplitudes)?;
        let mut table = TableWriter::columns_in_memory(&K::outcome_columns(layout), layout);
        let summary = self.write_outcomes(backend, &mut table, observer)?;
        Ok((table.take_columns(), summary))
    }

    fn outcome_layout(&mut self, amplitudes: bool) -> Result<Layout> {
        let (calendar, mut layout) = (self.calendar()?, self.layout());
        layout.sets = calendar.varies();
        if K::SUBJECT != Subject::Ecal {
            layout.amplitudes = amplitudes;
        }
        self.calendar = Some(calendar);
        Ok(layout)
    }

    fn write_outcomes(
        self,
        backend: BackendName,
        table: &mut TableWriter,
        mut observer: impl FnMut(&Reconstructed<K>) -> Result<()> + Send,
    ) -> Result<Summary> {
        self.reconstruct(&[backend], |part| {
            for (event, items, outcomes) in part.events(0) {
                table.begin_event(event, part.set_name());
                for (item, outcome) in items.iter().zip(outcomes) {
                    K::write_outcome(table, event, item, outcome)?;
                }
            }
            observer(part)
        })
    }

    /// Writes the input as a table of digis or digits, to standard output if there is no path.
    pub fn unpack(self, path: Option<&Path>) -> Result<Summary> {
        let layout = self.item_layout()?;
        let mut table = self.create(path, &K::item_columns(layout), layout)?;
        let summary = self.write_items(&mut table)?;
        table.finish().map(|()| summary)
    }

    /// Like [`Self::unpack`], into memory.
    pub fn unpack_to_columns(self) -> Result<(Vec<Column>, Summary)> {
        let layout = self.item_layout()?;
        let mut table = TableWriter::columns_in_memory(&K::item_columns(layout), layout);
        let summary = self.write_items(&mut table)?;
        Ok((table.take_columns(), summary))
    }

    fn item_layout(&self) -> Result<Layout> {
        let mut layout = self.layout();
        // Only conditions that change with the run need it, and without it the layout is the plain one.
        layout.runs &= self.folder.has_intervals()? && K::SUBJECT != Subject::Tpc;
        Ok(layout)
    }

    fn write_items(mut self, table: &mut TableWriter) -> Result<Summary> {
        let (mut summary, mut items, start) = (Summary::new::<K>(None), Vec::new(), Instant::now());
        while let Some(event) = self.inputs.read_event(&mut items)? {
            table.begin_event(&event, "");
            summary.events += 1;
            for item in items.drain(..) {
                summary.items += K::size(&item) as u64;
                K::write_item(table, &event, &item)?;
            }
        }
        summary.close(&self.job.log);
        summary.seconds = start.elapsed().as_secs_f64();
        Ok(summary)
    }

    /// The whole input, in memory.
    pub fn read_all(&mut self) -> Result<Batch<K::Item>> {
        self.inputs.read_all()
    }

    fn layout(&self) -> Layout {
        let (contents, mut layout) = (self.inputs.contents(), Layout::default());
        (layout.amplitudes, layout.frames) = (contents.digis || !contents.hits, contents.frames);
        layout.runs = contents.runs;
        layout
    }

    fn create(
        &self,
        path: Option<&Path>,
        columns: &[Field],
        layout: Layout,
    ) -> Result<TableWriter> {
        path.map(|path| self.job.check_output(path)).transpose()?;
        TableWriter::create(path, columns, layout)
    }
}
