use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::synth::{Family, Method};
use pulsegate_engine::{Job, Kernel, Result, synthesise};

use crate::args::{DesignArgs, KernelName, with_kernel};
use crate::outcome::{Outcome, SideFile, print, say};

/// Resources and timing from Yosys and nextpnr
#[derive(Args)]
#[command(after_help = "Example:\n  pulsegate synth ecal --family xcup --json ecal.json")]
pub struct Synth {
    #[arg(ignore_case = true)]
    kernel: KernelName,
    /// xcup (UltraScale+), ecp5 or intel (Cyclone V)
    #[arg(long, value_name = "NAME", default_value = "xcup", value_parser = family)]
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

fn family(name: &str) -> Result<Family, String> {
    let names: Vec<_> = Family::ALL.iter().map(|family| family.name()).collect();
    pulsegate_kernels::find_name("family", name, &names).map(|position| Family::ALL[position])
}

impl Synth {
    pub fn execute(self) -> Result<Outcome> {
        with_kernel!(self.kernel, self.measure())
    }

    fn measure<K: Kernel>(self) -> Result<Outcome> {
        let mut job = Job::default();
        (job.backend_options.design, job.threads) = (self.design.options(), self.threads);
        job.inputs.extend(job.backend_options.design.file.clone());
        let json = SideFile::create(self.json.as_deref(), &job)?;
        let method = if self.whole {
            Method::Whole
        } else {
            Method::Parts
        };
        let report = synthesise::<K>(&job, self.family, method)?;
        json.write_json(&report)?;
        match self.json.is_some_and(|path| path.as_os_str() == "-") {
            true => say(report),
            false => print(report)?,
        }
        Ok(Outcome::Done)
    }
}
