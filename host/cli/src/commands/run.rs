use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{BackendName, Kernel, KernelTask, Purpose, Result, RunOutput, Session};

use crate::args::{BackendArgs, InputArgs};
use crate::outcome::{Outcome, account_for};
use crate::progress_bar;
use crate::side_file::SideFile;

/// Reconstruct, and write the results as CSV, Parquet or ROOT
#[derive(Args)]
#[command(
    after_help = "Example:\n  pulsegate run hcal events.raw --conditions conditions -o hits.csv"
)]
pub struct Run {
    #[command(flatten)]
    pub input: InputArgs,
    /// A .csv, .tsv, .csv.gz, .parquet or .root file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// reference, float, fixed, rtl, opencl-fixed or opencl-float
    #[arg(long, value_name = "NAME", default_value = "float")]
    backend: BackendName,
    #[command(flatten)]
    backend_args: BackendArgs,
    /// Mahi and the multifit: also write each pulse's amplitude, and the iterations
    #[arg(long)]
    amplitudes: bool,
    /// HCAL and ECAL: also write each channel's subdetector and coordinates
    #[arg(long)]
    coordinates: bool,
    /// TPC: also write clusters
    #[arg(long, value_name = "FILE")]
    clusters: Option<PathBuf>,
}

impl Run {
    pub fn execute(self) -> Result<Outcome> {
        self.input
            .chosen(Some(&self.backend_args.design))?
            .perform_with(&self.backend_args.options(), &[self.backend], self)?
    }
}

impl KernelTask for Run {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job =
            self.backend_args
                .apply(self.input.job(), &[self.backend], Purpose::Results)?;
        job.coordinates = self.coordinates;
        job.claim(self.output.as_deref().unwrap_or("-".as_ref()))?;
        self.clusters.iter().try_for_each(|path| job.claim(path))?;
        let summary_file = SideFile::create(self.input.summary.as_deref(), &mut job)?;
        let mut output = RunOutput::default();
        (output.path, output.amplitudes) = (self.output, self.amplitudes);
        output.clusters = self.clusters;
        let summary = progress_bar::during(&job, output.path.is_none(), || {
            Session::<K>::open(&job)?.run(self.backend, &output)
        })?;
        summary_file.write_json(&summary)?;
        Ok(account_for(&summary))
    }
}
