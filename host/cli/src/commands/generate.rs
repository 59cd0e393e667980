use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pulsegate_engine::{Generation, Job, Log, Result, Synthetic, Target};

use crate::args::{DesignArgs, KernelName, SettingsArgs, with_kernel};
use crate::device_args::ProgramArgs;
use crate::outcome::{Outcome, print, say};

/// Write a design as a folder that is ready to use
#[derive(Args)]
#[command(
    after_help = "Example:\n  pulsegate generate hcal --target verilog --capacity 16384 -o mahi"
)]
pub struct Generate {
    #[arg(ignore_case = true)]
    kernel: KernelName,
    #[arg(long, ignore_case = true, default_value = "verilog")]
    target: TargetName,
    #[command(flatten)]
    program: ProgramArgs,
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
    /// Data for the test bench; may be repeated [default: a few synthetic events]
    #[arg(long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// The most beats that the test bench takes [default: 10000 of --input]
    #[arg(long, value_name = "N")]
    bench_beats: Option<NonZeroUsize>,
    /// ECAL: a table of event,time for raw data, which carries no time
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

impl Generate {
    pub fn execute(self) -> Result<Outcome> {
        with_kernel!(self.kernel, self.write())
    }

    fn write<K: Synthetic>(self) -> Result<Outcome> {
        let mut job = Job::new(self.input);
        (job.conditions, job.run, job.lumi) = (self.conditions, self.run, self.lumi);
        (job.config, job.overrides) = (self.settings.config, self.settings.overrides);
        job.input_options.event_times = self.event_times;
        job.log = Log::new(|message| say(format_args!("warning: {message}")));
        job.backend_options.design = self.design.options();
        let mut generation = Generation::default();
        (generation.name, generation.bench_beats) = (self.name, self.bench_beats);
        generation.target = match self.target {
            TargetName::Opencl => {
                if job.conditions.is_some() || !job.inputs.is_empty() || generation.name.is_some() {
                    job.log.warn_once("an OpenCL program takes no name, conditions or input; --capacity sizes its tables");
                }
                let report = self.program.generation().write::<K>(&job, &self.output)?;
                return print(report).map(|()| Outcome::Done);
            }
            _ if self.program != Default::default() => {
                return Err(pulsegate_engine::Error::refused(
                    "--vendor and --device are for --target opencl",
                ));
            }
            TargetName::Verilog => Target::Verilog,
            TargetName::Hls => Target::Hls,
        };
        print(generation.write::<K>(&job, &self.output)?)?;
        Ok(match job.log.damaged().is_empty() {
            true => Outcome::Done,
            false => Outcome::Damaged,
        })
    }
}
