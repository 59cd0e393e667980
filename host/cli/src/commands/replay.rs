use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{AnyKernel, DesignOptions, Error, Kernel, KernelTask, Result};

use crate::args::{JobArgs, kernels};
use crate::outcome::Outcome;
use crate::side_file::SideFile;

/// Play a raw file to a service, check the answers, and print throughput and latency
#[derive(Args)]
#[command(mut_arg("conditions", |arg| arg.help("Check the answers against what `run` gives here with these conditions")))]
#[command(
    after_help = "Example:\n  pulsegate replay hcal events.raw --connect 7400 --rate 1000 --conditions conditions"
)]
pub struct Replay {
    #[arg(ignore_case = true, value_parser = kernels())]
    pub kernel: AnyKernel,
    /// A raw file, plain or gzipped; it is held in memory
    input: PathBuf,
    #[command(flatten)]
    replay: pulsegate_daq::Replay,
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub design: DesignOptions,
    /// ECAL: a table of event,time to send with the events [default: NAME.times.csv, if it is there]
    #[arg(long, value_name = "FILE")]
    event_times: Option<PathBuf>,
    /// Write the answers of one pass as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the counts, the throughput and the latencies as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl KernelTask for Replay {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job = self.job.job(vec![self.input]);
        job.log = Default::default();
        job.input_options.event_times = self.event_times;

        job.backend_options.design = self.design;
        let mut replay = self.replay;
        let read = replay.against.iter().chain(&replay.token_file);
        job.other_files.extend(read.cloned());
        let json = SideFile::create(self.json.as_deref(), &mut job)?;
        (replay.job, replay.output) = (job, self.output);
        let report = replay.run::<K>()?;
        match json.publish(&report, &report) {
            // The status must tell of wrong answers even if nobody reads.
            Ok(()) | Err(Error::ClosedPipe) => {}
            Err(error) => return Err(error),
        }
        match report.interruption {
            Some(cause) => Err(Error::Stopped(cause)),
            None if report.wrong > 0 => Ok(Outcome::OutOfTolerance),
            None if report.events_damaged + report.rows_without_result > 0 => Ok(Outcome::Damaged),
            None => Ok(Outcome::Done),
        }
    }
}
