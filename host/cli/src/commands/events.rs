use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{AnyKernel, Kernel, KernelTask, Result};

use crate::args::{SettingsArgs, kernels};
use crate::outcome::{Outcome, say};
use crate::study_args::SynthesisArgs;

/// Write synthetic input, with its conditions, settings and truth
#[derive(Args)]
#[command(
    after_help = "Examples:\n  pulsegate events hcal --count 100 --seed 1 --raw -o sample\n  \
    pulsegate events hcal --count 100 --pileup 200 --noise 3 --energy 1,100 -o aged"
)]
pub struct Events {
    #[arg(ignore_case = true, value_parser = kernels())]
    pub kernel: AnyKernel,
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    synthesis: SynthesisArgs,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

impl KernelTask for Events {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let job = self.settings.job();
        let synthesis = self.synthesis.synthesis();
        let rows = synthesis.write::<K>(&job, &self.output)?;
        let folder = self.output.display();
        say(format_args!(
            "{folder}: {} synthetic events, {rows} rows",
            synthesis.recipe.count
        ));
        Ok(Outcome::Done)
    }
}
