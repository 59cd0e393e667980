use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::synth::{Family, Method};
use pulsegate_engine::{Job, Kernel, Result, synthesise};

use crate::args::{DesignArgs, KernelName, one_of, with_kernel};
use crate::outcome::Outcome;
use crate::side_file::SideFile;

/// Resources and timing from Yosys and nextpnr
#[derive(Args)]
#[command(after_help = "Example:\n  pulsegate synth ecal --family xcup --json ecal.json")]
pub struct Synth {
    #[arg(ignore_case = true)]
    kernel: KernelName,
    /// xcup (UltraScale+), ecp5 or intel (Cyclone V)
    #[arg(long, value_name = "NAME", default_value = "xcup", value_parser = one_of("family", Family::ALL, Family::name))]
    family: Family,
    /// Map the Verilog whole and not part by part; an ECP5 design that fits is also routed
    #[arg(long)]
    whole: bool,
    #[command(flatten)]
    design: DesignArgs,
    /// Write the figures as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Runs of Yosys at once [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Synth {
    pub fn execute(self) -> Result<Outcome> {
        with_kernel!(self.kernel, self.measure())
    }

    fn measure<K: Kernel>(self) -> Result<Outcome> {
        let mut job = Job::default();
        (job.backend_options.design, job.threads) = (self.design.options(), self.threads);
        let json = SideFile::create(self.json.as_deref(), &job)?;
        let method = if self.whole {
            Method::Whole
        } else {
            Method::Parts
        };
        let report = synthesise::<K>(&job, self.family, method)?;
        json.publish(&report, &report)?;
        Ok(Outcome::Done)
    }
}
