//! Options that mean the same in every command, in the service file and in Python.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, ValueEnum};
use pulsegate_engine::{
    AnyKernel, BackendName, BackendOptions, DesignOptions, Family, Generation, Job, Log, Purpose,
    Simd, Simulator, Target, Vendor, refuse_idle_options,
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

/// What only some backends take.
#[derive(Args)]
pub struct BackendArgs {
    /// The instruction set of float and fixed: avx512, avx2, neon or scalar; results never depend
    /// on it [default: the best]
    #[arg(long, value_name = "NAME")]
    simd: Option<Simd>,
    #[command(flatten)]
    pub design: DesignArgs,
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
    /// HCAL: the whole detector on this accelerator card: u250, u55c, or a card file
    #[arg(long, value_name = "NAME|FILE")]
    card: Option<PathBuf>,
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
        options.card.clone_from(&self.card);
        (options.clock_mhz, options.family) = (self.clock, self.family);
        options
    }
}

impl SettingsArgs {
    /// The kernel of that name which these settings, or the design file, ask for.
    pub fn choose(
        &self,
        kernel: AnyKernel,
        design: Option<&DesignArgs>,
    ) -> pulsegate_engine::Result<AnyKernel> {
        kernel.chosen_by(
            self.config.as_deref(),
            &self.overrides,
            design.and_then(|design| design.design.as_deref()),
        )
    }
}

impl InputArgs {
    pub fn chosen(&self, design: Option<&DesignArgs>) -> pulsegate_engine::Result<AnyKernel> {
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
        let mut job = Job::new(inputs);
        (job.conditions, job.ignored) = (self.conditions.clone(), self.ignore.clone());
        (job.config, job.overrides) = (
            self.settings.config.clone(),
            self.settings.overrides.clone(),
        );
        (job.run, job.lumi) = (self.run, self.lumi);
        job.input_options.collection.clone_from(&self.collection);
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
            "card" => self.design.card.is_some(),
            "capacity" => self.design.capacity.is_some(),
            "clock" => self.design.clock.is_some(),
            "family" => self.design.family.is_some(),
            "simulator" => self.simulator.is_some(),
            "stalls" => self.stalls.is_some(),
            _ => self.device.has(option),
        })?;
        job.backend_options = self.options();
        Ok(job)
    }

    pub fn options(&self) -> BackendOptions {
        let mut options = BackendOptions::default();
        (options.simd, options.device) = (self.simd.unwrap_or_default(), self.device.options());
        (options.design, options.stall_seed) = (self.design.options(), self.stalls);
        options.simulator = self.simulator.unwrap_or_default();
        options
    }
}

/// What `generate` writes.
#[derive(Args)]
pub struct GenerationArgs {
    /// [default: that of --design, or else verilog]
    #[arg(long, ignore_case = true)]
    target: Option<TargetName>,
    /// opencl: single work-item kernels and a build script for this vendor's FPGA boards [default: kernels for GPUs]
    #[arg(long, ignore_case = true)]
    vendor: Option<VendorName>,
    /// opencl: also build binaries for --binary on this device
    #[arg(long, value_name = "NAME_OR_INDEX")]
    device: Option<String>,
    /// The top module, and the start of every other's name [default: pulsegate_KERNEL]
    #[arg(long)]
    name: Option<String>,
    /// The most beats that the test bench takes [default: 10000 of --input]
    #[arg(long, value_name = "N")]
    bench_beats: Option<NonZeroUsize>,
    /// Write only the table images of --conditions, for hardware that was built from --design
    #[arg(long)]
    tables_only: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum TargetName {
    /// AXI4-Stream IP for any FPGA
    Verilog,
    /// C++ for Vitis HLS, which is also a bit-exact emulator
    Hls,
    /// OpenCL C, in fixed point and in float, for GPUs or FPGA boards
    Opencl,
}

#[derive(Clone, Copy, ValueEnum)]
enum VendorName {
    #[value(alias = "xilinx")]
    Amd,
    #[value(alias = "altera")]
    Intel,
}

impl GenerationArgs {
    pub fn options(&self) -> Generation {
        let mut generation = Generation::default();
        (generation.name, generation.bench_beats) = (self.name.clone(), self.bench_beats);
        (generation.device, generation.tables_only) = (self.device.clone(), self.tables_only);
        generation.vendor = self.vendor.map(|vendor| match vendor {
            VendorName::Amd => Vendor::Amd,
            VendorName::Intel => Vendor::Intel,
        });
        generation.target = self.target.map(|target| match target {
            TargetName::Verilog => Target::Verilog,
            TargetName::Hls => Target::Hls,
            TargetName::Opencl => Target::Opencl,
        });
        generation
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
