//! What a service is told.

use std::path::PathBuf;
use std::time::Duration;

use pulsegate_engine::{BackendName, Error, Job, Result};
use pulsegate_formats::EVENT_BYTES;

use crate::{Address, Token};

/// A service that is yet to run. It needs `folders`, `listen` or both.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Service {
    /// Conditions, settings, threads and the backend's options. Its inputs are not read.
    pub job: Job,
    pub backend: BackendName,
    /// OpenCL devices to spread the work over, in place of the job's one.
    pub devices: Vec<String>,
    /// HCAL: also write each pulse's amplitude and the number of iterations.
    pub amplitudes: bool,
    pub folders: Option<Folders>,
    pub listen: Option<Address>,
    pub metrics: Option<Address>,
    pub token: Option<Token>,
    /// For the stream's counts and for saved events. By default the output folder.
    pub state: Option<PathBuf>,
    /// The share of events that is checked again on the CPU.
    pub recheck: f64,
    pub limits: Limits,
}

/// Where files arrive, and where their results go.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Folders {
    pub watched: PathBuf,
    pub output: PathBuf,
    pub format: Format,
}

/// Of the files of results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Csv,
    Parquet,
}

/// What clients may ask of the service.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The longest that an event waits for others to share its batch.
    pub latency_budget: Duration,
    pub connections: usize,
    /// Raw bytes in one frame.
    pub frame_bytes: u32,
    /// Unanswered bytes of one client, at which it is no longer read.
    pub window_bytes: u32,
    /// For a client to finish a frame, or to take an answer.
    pub client_timeout: Duration,
}

impl Service {
    pub fn new(job: Job, backend: BackendName) -> Self {
        Self {
            job,
            backend,
            devices: Vec::new(),
            amplitudes: false,
            folders: None,
            listen: None,
            metrics: None,
            token: None,
            state: None,
            recheck: 0.001,
            limits: Limits::default(),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.folders.is_none() && self.listen.is_none() {
            return Err(Error::refused(
                "there is no way in; give --watch DIR with --output-dir OUT, or --listen ADDR",
            ));
        }
        let mut addresses = self.listen.into_iter().chain(self.metrics);
        if let Some(open) = addresses.find(|address| !address.is_loopback() && self.token.is_none())
        {
            return Err(Error::refused(format!(
                "{open} is not a loopback address, so it needs a shared token; give --token-file FILE"
            )));
        }
        if !(0.0..=1.0).contains(&self.recheck) {
            let share = self.recheck;
            return Err(Error::refused(format!(
                "--recheck is a share from 0 to 1, not {share}"
            )));
        }
        Ok(())
    }

    pub(crate) fn state_folder(&self) -> Option<&PathBuf> {
        let output = self.folders.as_ref().map(|folders| &folders.output);
        self.state.as_ref().or(output)
    }
}

impl Folders {
    pub fn new(watched: PathBuf, output: PathBuf, format: Format) -> Self {
        Self {
            watched,
            output,
            format,
        }
    }
}

impl Format {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Parquet => "parquet",
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            latency_budget: Duration::from_millis(2),
            connections: 128,
            frame_bytes: EVENT_BYTES as u32,
            window_bytes: 2 << 20,
            client_timeout: Duration::from_secs(30),
        }
    }
}
