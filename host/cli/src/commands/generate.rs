use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pulsegate_engine::{
    AnyKernel, Generation, Job, Kernel, KernelTask, Log, Result, Target, Vendor,
};

use crate::args::{ChoiceArgs, DesignArgs, SettingsArgs, kernels};
use crate::outcome::{Outcome, print, say};

/// Write a design as a folder that is ready to use
#[derive(Args)]
#[command(
    after_help = "Example:\n  pulsegate generate hcal --target verilog --capacity 16384 -o mahi"
)]
pub struct Generate {
    #[arg(ignore_case = true, value_parser = kernels())]
    kernel: AnyKernel,
    /// [default: that of --design, or else verilog]
    #[arg(long, ignore_case = true)]
    target: Option<TargetName>,
    /// opencl: single work-item kernels and a build script for this vendor's FPGA boards [default: kernels for GPUs]
    #[arg(long, ignore_case = true)]
    vendor: Option<VendorName>,
    /// opencl: also build binaries for --binary on this device
    #[arg(long, value_name = "NAME_OR_INDEX")]
    device: Option<String>,
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The top module, and the start of every other's name [default: pulsegate_KERNEL]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    design: DesignArgs,
    /// Also write these conditions as table images, with the map of their channels
    #[arg(long, value_name = "DIR")]
    conditions: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    choice: ChoiceArgs,
    /// Data for the test bench; may be repeated [default: a few synthetic events]
    #[arg(long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// The most beats that the test bench takes [default: 10000 of --input]
    #[arg(long, value_name = "N")]
    bench_beats: Option<NonZeroUsize>,
    /// ECAL: a table of event,time for events that carry no time, or in place of raw data's own
    #[arg(long, value_name = "FILE", requires = "input")]
    event_times: Option<PathBuf>,
    /// The run whose conditions are meant, if they have intervals of validity
    #[arg(long, value_name = "N")]
    run: Option<u32>,
    /// Its luminosity section
    #[arg(long, value_name = "N")]
    lumi: Option<u32>,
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

impl Generate {
    pub fn execute(self) -> Result<Outcome> {
        self.kernel.perform(self)
    }
}

impl KernelTask for Generate {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job = Job::new(self.input);
        (job.conditions, job.run, job.lumi) = (self.conditions, self.run, self.lumi);
        (job.config, job.overrides) = (self.settings.config, self.settings.overrides);
        job.input_options.event_times = self.event_times;
        self.choice.apply(&mut job);
        job.log = Log::new(|message| say(format_args!("warning: {message}")));
        job.backend_options.design = self.design.options();
        let mut generation = Generation::default();
        (generation.name, generation.bench_beats) = (self.name, self.bench_beats);
        generation.device = self.device;
        generation.vendor = self.vendor.map(|vendor| match vendor {
            VendorName::Amd => Vendor::Amd,
            VendorName::Intel => Vendor::Intel,
        });
        generation.target = self.target.map(|target| match target {
            TargetName::Verilog => Target::Verilog,
            TargetName::Hls => Target::Hls,
            TargetName::Opencl => Target::Opencl,
        });
        print(generation.write::<K>(&job, &self.output)?)?;
        Ok(match job.log.damaged().is_empty() {
            true => Outcome::Done,
            false => Outcome::Damaged,
        })
    }
}
