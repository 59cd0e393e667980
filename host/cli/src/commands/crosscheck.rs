use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{
    Against, BackendName, Error, Job, Kernel, KernelTask, Purpose, Result, Session, tolerance,
};

use crate::args::{BackendArgs, InputArgs};
use crate::outcome::{Outcome, account_for};
use crate::progress_bar;
use crate::side_file::SideFile;

/// Compare a backend with another, or with a results file
#[derive(Args)]
#[command(
    after_help = "Example:\n  pulsegate crosscheck hcal events.raw --conditions conditions --json check.json"
)]
pub struct Crosscheck {
    #[command(flatten)]
    pub input: InputArgs,
    /// The backend that is checked
    #[arg(long, value_name = "NAME", default_value = "fixed")]
    backend: BackendName,
    /// A backend, a results file in any row order, or a board's output as an EMP pattern file
    #[arg(long, value_name = "NAME|FILE", default_value = "reference")]
    against: PathBuf,
    #[command(flatten)]
    backend_args: BackendArgs,
    /// default, exact, edge or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    tolerance: PathBuf,
    /// Accept a results file without the unfitted, dropped and negative hits that CMSSW discards
    #[arg(long)]
    absent_ok: bool,
    /// Count the hits that cross these energies either way [default: 0.5,1,5,20]
    #[arg(long, value_name = "GEV", value_delimiter = ',', alias = "threshold")]
    thresholds: Vec<f64>,
    /// Also hold both sides against the true energies or clusters, such as the truth.csv of `events`
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    outputs: VerdictArgs,
}

impl Crosscheck {
    pub fn execute(self) -> Result<Outcome> {
        let against = self.against.to_string_lossy().parse();
        let backends = Vec::from_iter([self.backend].into_iter().chain(against));
        self.input
            .chosen(Some(&self.backend_args.design))?
            .perform_with(&self.backend_args.options(), &backends, self)?
    }
}

impl KernelTask for Crosscheck {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let (against, mut job) = (Against::new(&self.against)?, self.input.job());
        let mut backends = vec![self.backend];
        match &against {
            Against::Backend(other) => backends.push(*other),
            _ => job.other_files.push(self.against),
        }
        let mut job = self
            .backend_args
            .apply(job, &backends, Purpose::Crosscheck)?;
        job.hash_streams();
        job.truth = self.truth;
        let mut tolerance = tolerance::<K>(&self.tolerance)?;
        tolerance.absent_ok = self.absent_ok;
        if !self.thresholds.is_empty() {
            tolerance.thresholds = self.thresholds;
        }
        job.other_files
            .extend(Some(self.tolerance).filter(|path| path.is_file()));
        let summary_file = SideFile::create(self.input.summary.as_deref(), &mut job)?;
        let outputs = self.outputs.create(&mut job)?;
        let result = progress_bar::during(&job, false, || {
            Session::<K>::open(&job)?.crosscheck(self.backend, &against, tolerance)
        })?;
        summary_file.write_json(&result.summary())?;
        result.summary().map(account_for);
        outputs.publish(&result)
    }
}

/// Where a cross-check's result goes, besides the terminal.
#[derive(Args)]
pub struct VerdictArgs {
    /// Write the result as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the result as one HTML page, with plots and maps
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

pub struct VerdictFiles {
    json: SideFile,
    report: SideFile,
}

impl VerdictArgs {
    pub fn create(&self, job: &mut Job) -> Result<VerdictFiles> {
        Ok(VerdictFiles {
            json: SideFile::create(self.json.as_deref(), job)?,
            report: SideFile::create(self.report.as_deref(), job)?,
        })
    }
}

impl VerdictFiles {
    pub fn publish(self, result: &pulsegate_engine::Crosscheck) -> Result<Outcome> {
        self.report.write(|| result.report())?;
        match self.json.publish(result, result) {
            // The verdict stands though nobody reads it.
            Err(error) if error != Error::ClosedPipe => Err(error),
            _ if !result.passed() => Ok(Outcome::OutOfTolerance),
            _ if !result.is_clean() => Ok(Outcome::Damaged),
            _ => Ok(Outcome::Done),
        }
    }
}
