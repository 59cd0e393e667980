use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pulsegate_engine::{Generation, Job, Kernel, Result, Target};

use crate::args::{DesignArgs, KernelName, with_kernel};
use crate::outcome::{Outcome, print};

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
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The top module, and the start of every other's name [default: pulsegate_KERNEL]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    design: DesignArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum TargetName {
    /// AXI4-Stream IP for any FPGA
    Verilog,
}

impl Generate {
    pub fn execute(self) -> Result<Outcome> {
        with_kernel!(self.kernel, self.write())
    }

    fn write<K: Kernel>(self) -> Result<Outcome> {
        let mut job = Job::default();
        job.backend_options.design = self.design.options();
        let mut generation = Generation::default();
        generation.name = self.name;
        generation.target = match self.target {
            TargetName::Verilog => Target::Verilog,
        };
        print(generation.write::<K>(&job, &self.output)?)?;
        Ok(Outcome::Done)
    }
}
