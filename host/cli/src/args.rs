//! Options that mean the same in every command.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pulsegate_engine::{
    AnyKernel, BackendName, DesignOptions, Family, Job, Log, Purpose, Simd, Simulator,
    refuse_idle_options,
};

use crate::device_args::DeviceArgs;
use crate::outcome::say;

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
    /// Calibration tables and electronics maps
    #[arg(long, value_name = "DIR")]
    conditions: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsArgs,
    /// ECAL: a table of event,time for events that carry no time, or in place of raw data's own
    #[arg(long, value_name = "FILE")]
    event_times: Option<PathBuf>,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    section: SectionArgs,
    /// Threads to use; results never depend on it [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Write the run's counts and times as JSON
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
}

/// What is taken from files that hold more.
#[derive(Args)]
pub struct ChoiceArgs {
    /// Pass over this file in the conditions; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore: Vec<PathBuf>,
    /// CMS: the raw collection to read, where an EDM file has several; in a streamer file its position
    #[arg(long, value_name = "LABEL[:INSTANCE:PROCESS]")]
    collection: Option<String>,
}

impl ChoiceArgs {
    pub fn apply(&self, job: &mut Job) {
        job.ignored.clone_from(&self.ignore);
        job.input_options.collection.clone_from(&self.collection);
    }
}

/// Where in time an input lies, if it does not say.
#[derive(Args)]
pub struct SectionArgs {
    /// The run of input that carries none, for intervals of validity
    #[arg(long, value_name = "N")]
    pub run: Option<u32>,
    /// The luminosity section of input that carries none
    #[arg(long, value_name = "N")]
    pub lumi: Option<u32>,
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

/// What only some backends take.
#[derive(Args)]
pub struct BackendArgs {
    /// The instruction set of float and fixed: avx512, avx2, neon or scalar; results never depend
    /// on it [default: the best]
    #[arg(long, value_name = "NAME")]
    simd: Option<Simd>,
    #[command(flatten)]
    design: DesignArgs,
    /// What executes the rtl backend: builtin, or verilator or icarus on the emitted Verilog [default: builtin]
    #[arg(long, value_name = "NAME", value_parser = one_of("simulator", Simulator::ALL, Simulator::name))]
    simulator: Option<Simulator>,
    /// Have the rtl backend's source idle and its sink push back at random, from this seed
    #[arg(long, value_name = "SEED")]
    stalls: Option<u64>,
    #[command(flatten)]
    device: DeviceArgs,
}

/// The hardware's parameters.
#[derive(Args)]
pub struct DesignArgs {
    /// The hardware, as TOML: widths, lanes, capacity, clock, family, slots; options override it
    #[arg(long, value_name = "FILE")]
    design: Option<PathBuf>,
    /// Channels that the hardware's tables hold [default: enough for the conditions]
    #[arg(long, value_name = "N")]
    capacity: Option<usize>,
    /// Pipeline as deeply as this clock needs [default: 357 on xcup, 158 on intel, 97 on ecp5]
    #[arg(long, value_name = "MHZ")]
    clock: Option<f64>,
    /// The FPGAs to pipeline and synthesise for: xcup (UltraScale+), ecp5 or intel (Cyclone V) [default: xcup]
    #[arg(long, value_name = "NAME", value_parser = one_of("family", Family::ALL, Family::name))]
    family: Option<Family>,
}

/// A parser for one of `all` by its name, which suggests the nearest.
pub fn one_of<T: Copy + Sync>(
    kind: &'static str,
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl Fn(&str) -> Result<T, String> + Clone + Send + Sync + 'static {
    move |text| {
        let names: Vec<_> = all.iter().copied().map(name).collect();
        pulsegate_kernels::find_name(kind, text, &names).map(|position| all[position])
    }
}

impl DesignArgs {
    pub fn options(&self) -> DesignOptions {
        let mut options = DesignOptions::default();
        (options.file, options.capacity) = (self.design.clone(), self.capacity);
        (options.clock_mhz, options.family) = (self.clock, self.family);
        options
    }
}

impl InputArgs {
    pub fn job(&self) -> Job {
        let mut job = Job::new(&self.inputs);
        job.conditions.clone_from(&self.conditions);
        job.config.clone_from(&self.settings.config);
        job.overrides.clone_from(&self.settings.overrides);
        job.input_options.event_times.clone_from(&self.event_times);
        self.choice.apply(&mut job);
        (job.run, job.lumi, job.threads) = (self.section.run, self.section.lumi, self.threads);
        job.log = Log::new(|message| say(format_args!("warning: {message}")));
        job
    }
}

impl BackendArgs {
    /// Refuses an option that none of the backends takes.
    pub fn apply(
        &self,
        mut job: Job,
        backends: &[BackendName],
        purpose: Purpose,
    ) -> pulsegate_engine::Result<Job> {
        refuse_idle_options(backends, purpose, |option| match option {
            "simd" => self.simd.is_some(),
            "design" => self.design.design.is_some(),
            "capacity" => self.design.capacity.is_some(),
            "clock" => self.design.clock.is_some(),
            "family" => self.design.family.is_some(),
            "simulator" => self.simulator.is_some(),
            "stalls" => self.stalls.is_some(),
            _ => self.device.has(option),
        })?;
        job.backend_options.simd = self.simd.unwrap_or_default();
        job.backend_options.device = self.device.options();
        job.backend_options.design = self.design.options();
        job.backend_options.simulator = self.simulator.unwrap_or_default();
        job.backend_options.stall_seed = self.stalls;
        Ok(job)
    }
}
