//! What a service is told.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use pulsegate_engine::{BackendName, Error, Job, Result};
use pulsegate_formats::EVENT_BYTES;

use crate::duration::{milliseconds, seconds};
use crate::{Address, Token};

const FRAME_BYTES: NonZeroU32 = NonZeroU32::new(EVENT_BYTES as u32).unwrap();

/// A service that is yet to run. It needs `folders`, `listen` or both.
#[derive(Clone, Debug)]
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
pub struct Folders {
    pub watched: PathBuf,
    pub output: PathBuf,
    pub format: Format,
}

/// Of the files of results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Parquet,
}

/// What clients may ask of the service.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Limits {
    /// The longest that an event waits for others to share its batch [default: 2]
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    #[arg(default_value = "2", hide_default_value = true)]
    pub latency_budget: Duration,
    /// Clients at once [default: 128]
    #[arg(long = "max-connections", value_name = "N")]
    #[arg(default_value = "128", hide_default_value = true)]
    pub connections: NonZeroUsize,
    /// Raw bytes in one frame [default: 67108864]
    #[arg(long = "max-frame-bytes", value_name = "N")]
    #[arg(default_value_t = FRAME_BYTES, hide_default_value = true)]
    pub frame_bytes: NonZeroU32,
    /// Unanswered bytes at which a client is pushed back [default: 2097152]
    #[arg(long, value_name = "N")]
    #[arg(default_value = "2097152", hide_default_value = true)]
    pub window_bytes: NonZeroU32,
    /// For a client to finish a frame, or to take an answer [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    #[arg(default_value = "30", hide_default_value = true)]
    pub client_timeout: Duration,
}

impl Service {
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

impl Format {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Parquet => "parquet",
        }
    }
}
