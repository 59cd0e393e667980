use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{BackendName, Error, Kernel, Result, RunOutput, Session};

use crate::args::{BackendArgs, InputArgs, KernelName, with_kernel};
use crate::outcome::{Outcome, SideFile, account_for};
use crate::progress_bar;

/// Reconstruct, and write the results as CSV, Parquet or ROOT
#[derive(Args)]
#[command(
    after_help = "Example:\n  pulsegate run hcal events.raw --conditions conditions -o hits.csv"
)]
pub struct Run {
    #[command(flatten)]
    input: InputArgs,
    /// A .csv, .tsv, .csv.gz, .parquet or .root file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// reference, float, fixed, rtl, opencl-fixed or opencl-float
    #[arg(long, value_name = "NAME", default_value = "float")]
    backend: BackendName,
    #[command(flatten)]
    backend_args: BackendArgs,
    /// HCAL: also write amp0 to amp7 and iterations
    #[arg(long)]
    amplitudes: bool,
    /// TPC: also write clusters
    #[arg(long, value_name = "FILE")]
    clusters: Option<PathBuf>,
}

impl Run {
    pub fn execute(self) -> Result<Outcome> {
        if self.amplitudes && self.input.kernel != KernelName::Hcal {
            return Err(Error::refused("--amplitudes is for hcal"));
        }
        if self.clusters.is_some() && self.input.kernel != KernelName::Tpc {
            return Err(Error::refused("--clusters is for tpc"));
        }
        with_kernel!(self.input.kernel, self.run())
    }

    fn run<K: Kernel>(self) -> Result<Outcome> {
        let job = self.backend_args.apply(self.input.job())?;
        let is_opencl = matches!(
            self.backend,
            BackendName::OpenclFixed | BackendName::OpenclFloat
        );
        if !is_opencl && self.backend_args.device != Default::default() {
            job.log.warn_once(format_args!(
                "the {} backend uses no device; --backend opencl-float or opencl-fixed does",
                self.backend
            ));
        }
        let summary_file = SideFile::create(self.input.summary.as_deref(), &job)?;
        let mut output = RunOutput::default();
        (output.path, output.amplitudes) = (self.output, self.amplitudes);
        let summary = progress_bar::during(&job, output.path.is_none(), || match &self.clusters {
            Some(path) => Session::open(&job)?.run_with_clusters(self.backend, &output, path),
            None => Session::<K>::open(&job)?.run(self.backend, &output),
        })?;
        summary_file.write_json(&summary)?;
        Ok(account_for(&summary))
    }
}
