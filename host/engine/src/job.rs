//! What to read, and with what.

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use pulsegate_formats::{
    Calendar, Contents, Exceptions, Files, Folder, InputOptions, Share, Source, read_settings,
};
use pulsegate_kernels::{Extras, KernelSettings};

use crate::guard::spare_tables;
use crate::hashes::StreamHashes;
use crate::{BackendOptions, Error, HeldConditions, Kernel, Log, Result, require_for};

/// What to read, and with which settings, conditions and options.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Job {
    /// Raw files or tables, plain or gzipped. `-` is standard input.
    pub inputs: Vec<PathBuf>,
    pub input_options: InputOptions,
    /// For one job of many, which reads a part of its only input.
    pub share: Share,
    /// The run of events that carry none.
    pub run: Option<u32>,
    /// Their luminosity section.
    pub lumi: Option<u32>,
    pub conditions: Option<PathBuf>,
    /// What was read of that folder earlier, in place of its files.
    pub held: Option<HeldConditions>,
    /// For a cross-check: a table of the true energies or clusters.
    pub truth: Option<PathBuf>,
    /// Tables of results or digis also have each channel's coordinates.
    pub coordinates: bool,
    /// Files in the conditions that are passed over, by name.
    pub ignored: Vec<PathBuf>,
    /// Further files that the job reads, such as a tolerance.
    pub other_files: Vec<PathBuf>,
    /// What [`Self::claim`] has noted.
    pub(crate) outputs: Vec<PathBuf>,
    pub(crate) stream_hashes: Option<StreamHashes>,
    /// A `config.toml`.
    pub config: Option<PathBuf>,
    /// `KEY=VALUE`, applied after `config`.
    pub overrides: Vec<String>,
    /// By default all cores. Results never depend on it.
    pub threads: Option<NonZeroUsize>,
    pub backend_options: BackendOptions,
    /// Hears warnings and damage as they are met.
    pub log: Log,
    pub progress: crate::Progress,
}

impl Job {
    /// With the default settings, and no conditions.
    pub fn new(inputs: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        Self {
            inputs: inputs.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// Those of `config` and `overrides`.
    pub fn settings<S: KernelSettings>(&self) -> Result<S> {
        read_settings(self.config.as_deref(), &self.overrides)
    }

    /// With the same listener, and counts of its own.
    pub(crate) fn with_fresh_log(&self) -> Self {
        Self {
            log: self.log.fresh(),
            ..self.clone()
        }
    }

    /// The threads that the job works on.
    pub(crate) fn pool(&self) -> Result<rayon::ThreadPool> {
        self.pool_of(self.threads)
    }

    /// Like the job's own pool, with another number of threads.
    pub fn pool_of(&self, threads: Option<NonZeroUsize>) -> Result<rayon::ThreadPool> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, Into::into));
        let progress = self.progress.clone();
        let builder = builder.start_handler(move |_| progress.govern_thread());
        builder.build().map_err(Error::refused)
    }

    /// A file, or what stands in for it.
    pub(crate) fn open(&self, path: &Path) -> Result<Source> {
        let stand_in = self.input_options.stand_in(path);
        stand_in.unwrap_or_else(|| match &self.stream_hashes {
            Some(hashes) if path == "-" => {
                Source::new("standard input", hashes.watch(path, io::stdin()))
            }
            Some(hashes) if path.exists() && !path.is_file() && !path.is_dir() => {
                let pipe =
                    File::open(path).map_err(|error| Error::in_file(path.display(), error))?;
                Source::new(path.display().to_string(), hashes.watch(path, pipe))
            }
            _ => self.progress.open(path),
        })
    }

    /// Has a cross-check's result know standard input and pipes by their content too.
    pub fn hash_streams(&mut self) {
        self.stream_hashes = Some(StreamHashes::default());
    }

    /// The files that it reads by name.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let (design, device) = (&self.backend_options.design, &self.backend_options.device);
        (self.inputs.iter().chain(&self.config))
            .chain(&self.other_files)
            .chain(&self.truth)
            .chain(&self.input_options.event_times)
            .chain(&design.file)
            .chain(design.card.iter().filter(|path| path.is_file()))
            .chain(&device.binary)
    }

    /// The conditions folder as it is now.
    pub fn look_at_folder<K: Kernel>(&self, log: &Log) -> Result<Folder> {
        let named = self.files().chain(&self.outputs).cloned().collect();
        let exceptions = Exceptions {
            ignored: self.ignored.clone(),
            named,
        };
        self.refuse_others_options::<K>()?;
        let folder = match &self.held {
            Some(held) => held.folder.clone(),
            None => Folder::open(
                self.conditions.as_deref(),
                K::Detector::TABLES,
                &exceptions,
                log,
            )?,
        };
        self.outputs
            .iter()
            .try_for_each(|output| spare_tables(output, &folder))?;
        Ok(folder)
    }

    pub(crate) fn folder<K: Kernel>(&self) -> Result<Folder> {
        let folder = self.look_at_folder::<K>(&self.log)?;
        match folder.unmatched(&self.ignored) {
            Some(name) => Err(Error::refused(format!(
                "--ignore {}: the conditions have no such file",
                name.display()
            ))),
            None => Ok(folder),
        }
    }

    /// Of the job's own folder, with the constants that were changed in memory.
    pub(crate) fn calendar<K: Kernel>(
        &self,
        folder: &Folder,
        settings: &K::Settings,
        contents: Contents,
    ) -> Result<Calendar<K::Conditions>> {
        let calendar = K::calendar(folder, settings, contents)?;
        match &self.held {
            Some(held) => held.apply(calendar, contents),
            None => Ok(calendar),
        }
    }

    /// Refuses `--amplitudes` where results have none.
    pub fn require_amplitudes<K: Kernel>(&self, are_wanted: bool) -> Result<()> {
        require_for::<K>("--amplitudes", are_wanted, |kernel| {
            kernel.extras == Extras::OnRequest
        })?;
        match are_wanted {
            true => (self.backend_options.design)
                .refuse_card::<K>("--amplitudes is not for a card, whose hits have none"),
            false => Ok(()),
        }
    }

    fn refuse_others_options<K: Kernel>(&self) -> Result<()> {
        let options = &self.input_options;
        require_for::<K>("--all-channels", options.all_channels, |kernel| {
            kernel.detector.has_other_channels
        })?;
        require_for::<K>("--coordinates", self.coordinates, |kernel| {
            kernel.detector.coordinates.is_some()
        })?;
        require_for::<K>("--event-times", options.event_times.is_some(), |kernel| {
            kernel.detector.needs_time
        })?;
        require_for::<K>("--collection", options.collection.is_some(), |kernel| {
            !kernel.detector.is_framed
        })
    }
}
