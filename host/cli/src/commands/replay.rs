use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use pulsegate_daq::{Address, Expectation, Token};
use pulsegate_engine::{AnyKernel, Error, Kernel, KernelTask, Result};

use crate::args::{DesignArgs, JobArgs, kernels};
use crate::duration::seconds;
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
    /// The service's --listen address
    #[arg(long, value_name = "ADDR")]
    connect: Address,
    /// The token that the service shares
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Events a second, of all clients together [default: as many as the service takes]
    #[arg(long, value_name = "HZ")]
    rate: Option<f64>,
    /// Connections to deal the events among
    #[arg(long, value_name = "N", default_value = "1")]
    clients: NonZeroUsize,
    /// Passes over the file [default: 1, or as many as fit in --duration]
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU64>,
    /// Stop sending after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// Try this long to connect, also after a loss, and send what was unanswered again
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    reconnect: Option<Duration>,
    /// For an answer [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Check the answers against a CSV file that `run` wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["conditions", "config", "overrides"])]
    against: Option<PathBuf>,
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub design: DesignArgs,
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

        job.backend_options.design = self.design.options();
        job.other_files
            .extend(self.against.iter().chain(&self.token_file).cloned());
        let json = SideFile::create(self.json.as_deref(), &mut job)?;
        let can_run = job.conditions.is_some() || job.config.is_some() || !job.overrides.is_empty();

        let mut replay = pulsegate_daq::Replay::new(job, self.connect);
        replay.token = self.token_file.as_deref().map(Token::read).transpose()?;
        (replay.rate, replay.clients, replay.output) = (self.rate, self.clients, self.output);
        let usual = if self.duration.is_some() { u64::MAX } else { 1 };
        replay.repeat = self.repeat.map_or(usual, Into::into);
        (replay.duration, replay.reconnect) = (self.duration, self.reconnect);
        replay.timeout = self.timeout.unwrap_or(replay.timeout);
        replay.expectation = match self.against {
            Some(path) => Expectation::File(path),
            None if can_run => Expectation::Run,
            None => Expectation::Nothing,
        };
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
