use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{AnyKernel, Job, Kernel, KernelTask, Result, Synthesis};

use crate::args::{SettingsArgs, kernels};
use crate::outcome::{Outcome, say};

/// Write synthetic input, with its conditions and settings
#[derive(Args)]
#[command(after_help = "Example:\n  pulsegate events hcal --count 100 --seed 1 --raw -o sample")]
pub struct Events {
    #[arg(ignore_case = true, value_parser = kernels())]
    pub kernel: AnyKernel,
    /// Events, or TPC time frames
    #[arg(long, value_name = "N", default_value_t = 10)]
    count: usize,
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Also write raw bytes and their map
    #[arg(long)]
    raw: bool,
    /// Write raw bytes and their map in place of the table, which is many times as large
    #[arg(long)]
    raw_only: bool,
    /// Channels, crystals or pads, or `all` [default: 2000, and 2400 pads]
    #[arg(long, value_name = "N", value_parser = channels)]
    channels: Option<usize>,
    /// The share of channels, or of TPC cells, in each event [default: 0.25, and 0.02 of cells]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    occupancy: Option<f64>,
    /// ECAL: uncalibrated hits in place of digis
    #[arg(long, conflicts_with_all = ["raw", "raw_only"])]
    hits: bool,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

fn channels(text: &str) -> Result<usize, &'static str> {
    match text.parse::<NonZeroUsize>() {
        _ if text.eq_ignore_ascii_case("all") => Ok(usize::MAX),
        count => count
            .map(Into::into)
            .or(Err("expected a number above 0, or `all`")),
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("expected a share from 0 to 1, or a percentage with %")
}

impl KernelTask for Events {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job = Job::default();
        (job.config, job.overrides) = (self.settings.config, self.settings.overrides);
        let mut synthesis = Synthesis::new(self.count, self.seed);
        let recipe = &mut synthesis.recipe;
        (recipe.channels, recipe.occupancy, recipe.hits) =
            (self.channels, self.occupancy, self.hits);
        (synthesis.recipe.raw, synthesis.raw_only) = (self.raw || self.raw_only, self.raw_only);
        let rows = synthesis.write::<K>(&job, &self.output)?;
        let folder = self.output.display();
        say(format_args!(
            "{folder}: {} synthetic events, {rows} rows",
            self.count
        ));
        Ok(Outcome::Done)
    }
}
