use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{Kernel, KernelTask, Result, Session};

use crate::args::InputArgs;
use crate::outcome::{Outcome, account_for};
use crate::progress_bar;
use crate::side_file::SideFile;

/// Turn raw bytes into a table of digis or digits
#[derive(Args)]
#[command(
    after_help = "Example:\n  pulsegate unpack hcal events.raw --conditions conditions -o digis.csv"
)]
pub struct Unpack {
    #[command(flatten)]
    pub input: InputArgs,
    /// A .csv, .tsv, .csv.gz, .parquet or .root file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// HCAL: also keep the channels that Mahi does not fit, such as HF's
    #[arg(long)]
    all_channels: bool,
    /// HCAL and ECAL: also write each channel's subdetector and coordinates
    #[arg(long)]
    coordinates: bool,
}

impl KernelTask for Unpack {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job = self.input.job();
        job.input_options.all_channels = self.all_channels;
        job.coordinates = self.coordinates;
        job.claim(self.output.as_deref().unwrap_or("-".as_ref()))?;
        let summary_file = SideFile::create(self.input.summary.as_deref(), &mut job)?;
        let summary = progress_bar::during(&job, self.output.is_none(), || {
            Session::<K>::open(&job)?.unpack(self.output.as_deref())
        })?;
        summary_file.write_json(&summary)?;
        Ok(account_for(&summary))
    }
}
