//! Options that mean the same in every command, in the service file and in Python.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args};
use pulsegate_engine::{AnyKernel, DesignOptions, Job, Log, Result};

use crate::outcome::say;

pub use pulsegate_engine::BackendArgs;

/// Parses a kernel's name, and lists them in the help.
pub fn kernels() -> impl TypedValueParser<Value = AnyKernel> {
    let value = |kernel: AnyKernel| {
        PossibleValue::new(kernel.name)
            .help(kernel.title)
            .hide(!kernel.is_listed)
    };
    PossibleValuesParser::new(AnyKernel::all().map(value)).try_map(|name| AnyKernel::named(&name))
}

/// What is read.
#[derive(Args)]
pub struct InputArgs {
    #[arg(ignore_case = true, value_parser = kernels())]
    pub kernel: AnyKernel,
    /// Raw files (FRD, EDM, streamer, local run, pages, .tf), or tables of digis, hits or digits (text,
    /// Parquet, ROOT); plain or gzipped; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    reading: ReadingArgs,
    /// Write the run's counts and times as JSON
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
}

/// How inputs are read.
#[derive(Args)]
pub struct ReadingArgs {
    #[command(flatten)]
    job: JobArgs,
    /// ECAL: a table of event,time for events that carry no time, or in place of raw data's own
    #[arg(long, value_name = "FILE")]
    event_times: Option<PathBuf>,
    /// Threads to use; results never depend on it [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

/// The conditions and the settings.
#[derive(Args)]
pub struct JobArgs {
    /// Calibration tables and electronics maps
    #[arg(long, value_name = "DIR")]
    conditions: Option<PathBuf>,
    #[command(flatten)]
    pub settings: SettingsArgs,
    /// Pass over this file in the conditions; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore: Vec<PathBuf>,
    /// CMS: the raw collection to read, where an EDM file has several; in a streamer file its position
    #[arg(long, value_name = "LABEL[:INSTANCE:PROCESS]")]
    collection: Option<String>,
    /// The run of input that carries none, for intervals of validity
    #[arg(long, value_name = "N")]
    run: Option<u32>,
    /// The luminosity section of input that carries none
    #[arg(long, value_name = "N")]
    lumi: Option<u32>,
}

/// The algorithm's settings.
#[derive(Args)]
pub struct SettingsArgs {
    /// The algorithm's settings, as TOML; missing keys take their defaults
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Change one setting; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<String>,
}

impl SettingsArgs {
    /// Nobody hears its warnings.
    pub fn job(&self) -> Job {
        let mut job = Job::default();
        (job.config, job.overrides) = (self.config.clone(), self.overrides.clone());
        job
    }

    /// The kernel of that name which these settings, or the design file, ask for.
    pub fn choose(&self, kernel: AnyKernel, design: Option<&DesignOptions>) -> Result<AnyKernel> {
        kernel.chosen_by(
            self.config.as_deref(),
            &self.overrides,
            design.and_then(|design| design.file.as_deref()),
        )
    }
}

impl InputArgs {
    pub fn chosen(&self, design: Option<&DesignOptions>) -> Result<AnyKernel> {
        self.reading.job.settings.choose(self.kernel, design)
    }

    pub fn job(&self) -> Job {
        self.reading.job(self.inputs.clone())
    }
}

impl ReadingArgs {
    pub fn job(&self, inputs: Vec<PathBuf>) -> Job {
        let mut job = self.job.job(inputs);
        (job.input_options.event_times, job.threads) = (self.event_times.clone(), self.threads);
        job
    }
}

impl JobArgs {
    /// Its warnings go to standard error.
    pub fn job(&self, inputs: Vec<PathBuf>) -> Job {
        let mut job = self.settings.job();
        (job.inputs, job.conditions) = (inputs, self.conditions.clone());
        (job.run, job.lumi, job.ignored) = (self.run, self.lumi, self.ignore.clone());
        job.input_options.collection.clone_from(&self.collection);
        job.log = Log::new(|message| say(format_args!("warning: {message}")));
        job
    }
}

/// An option with its value, as one word of a command line.
pub fn word(option: &Arg, value: &OsStr) -> OsString {
    match option.get_long() {
        None => value.into(),
        Some(name) if option.get_action().takes_values() => {
            [format!("--{name}=").as_ref(), value].into_iter().collect()
        }
        Some(name) => format!("--{name}").into(),
    }
}

/// Without the usage that follows it.
pub fn complaint(error: &clap::Error) -> String {
    let text = error.to_string();
    let first = text.trim_start_matches("error: ").split("\n\n").next();
    Vec::from_iter(first.unwrap_or_default().lines().map(str::trim)).join(" ")
}
