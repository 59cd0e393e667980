use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{AnyKernel, DesignOptions, Generation, Kernel, KernelTask, Result};

use crate::args::{JobArgs, kernels};
use crate::outcome::{Outcome, print};

/// Write a design as a folder that is ready to use
#[derive(Args)]
#[command(
    mut_arg("conditions", |arg| arg.help("Also write these conditions as table images, with the map of their channels")),
    mut_arg("run", |arg| arg.help("The run whose conditions are meant, if they have intervals of validity")),
    mut_arg("lumi", |arg| arg.help("Its luminosity section")),
    after_help = "Example:\n  pulsegate generate hcal --target verilog --capacity 16384 -o mahi"
)]
pub struct Generate {
    #[arg(ignore_case = true, value_parser = kernels())]
    pub kernel: AnyKernel,
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    pub design: DesignOptions,
    #[command(flatten)]
    generation: Generation,
    #[command(flatten)]
    pub job: JobArgs,
    /// Data for the test bench; may be repeated [default: a few synthetic events]
    #[arg(long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// ECAL: a table of event,time for events that carry no time, or in place of raw data's own
    #[arg(long, value_name = "FILE", requires = "input")]
    event_times: Option<PathBuf>,
}

impl KernelTask for Generate {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job = self.job.job(self.input);
        job.input_options.event_times = self.event_times;
        job.backend_options.design = self.design;
        print(self.generation.write::<K>(&job, &self.output)?)?;
        Ok(match job.log.damaged().is_empty() {
            true => Outcome::Done,
            false => Outcome::Damaged,
        })
    }
}
