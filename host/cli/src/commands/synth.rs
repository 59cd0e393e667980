use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use pulsegate_engine::synth::{Method, TIME_LIMIT};
use pulsegate_engine::{AnyKernel, DesignOptions, Kernel, KernelTask, Result, synthesise};

use crate::args::{SettingsArgs, kernels};
use crate::outcome::Outcome;
use crate::side_file::SideFile;
use pulsegate_daq::duration::seconds;

/// Resources and timing from Yosys and nextpnr
#[derive(Args)]
#[command(
    mut_arg("config", |arg| arg.help("ECAL: settings whose amplitude_method chooses the design")),
    after_help = "Example:\n  pulsegate synth ecal --family xcup --json ecal.json")]
pub struct Synth {
    #[arg(ignore_case = true, value_parser = kernels())]
    pub kernel: AnyKernel,
    /// Map the Verilog whole and not part by part
    #[arg(long)]
    whole: bool,
    #[command(flatten)]
    pub design: DesignOptions,
    #[command(flatten)]
    pub settings: SettingsArgs,
    /// The most time that the router gets for a design [default: 1800]
    #[arg(long, value_name = "S", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Write the figures as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Runs of Yosys at once [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl KernelTask for Synth {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job = self.settings.job();
        (job.backend_options.design, job.threads) = (self.design, self.threads);
        let json = SideFile::create(self.json.as_deref(), &mut job)?;
        let method = if self.whole {
            Method::Whole
        } else {
            Method::Parts
        };
        let report = synthesise::<K>(&job, method, self.time_limit.unwrap_or(TIME_LIMIT))?;
        json.publish(&report, &report)?;
        Ok(Outcome::Done)
    }
}
