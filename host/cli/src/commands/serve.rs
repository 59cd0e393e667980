mod service_file;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use pulsegate_daq::{Address, Folders, Format, Limits, Service, Token};
use pulsegate_engine::{AnyKernel, BackendName, Error, Kernel, KernelTask, Log, Purpose, Result};

use crate::args::{BackendArgs, JobArgs, kernels};
use crate::outcome::{Outcome, print};
use crate::side_file::SideFile;

const DEFAULT_RECHECK: f64 = 0.001;

/// The command line, before the service file has been laid under it.
pub struct Serve(ArgMatches);

/// Run as a DAQ service: reconstruct files as they arrive, or events over TCP
#[derive(Args)]
#[command(mut_arg("conditions", |arg| arg.help("Calibration tables and electronics maps; changes are taken up while data flows")))]
#[command(after_help = "Examples:
  pulsegate serve hcal --conditions conditions --watch incoming --output-dir results
  pulsegate serve hcal --conditions conditions --listen 7400 --metrics 7401
  pulsegate serve --service /etc/pulsegate/hcal.toml

SIGTERM drains and exits 0. SIGHUP reads the conditions again and acknowledges an alarm.")]
struct Options {
    /// May be left to the service file
    #[arg(ignore_case = true, value_parser = kernels())]
    kernel: Option<AnyKernel>,
    /// These options as TOML; the command line overrides it
    #[arg(long, value_name = "FILE")]
    service: Option<PathBuf>,
    /// Take each .raw, .root, .dat or .tf file, gzipped or not, that arrives in this folder
    #[arg(long, value_name = "DIR")]
    watch: Option<PathBuf>,
    /// Write each file's results here
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Of those results
    #[arg(long, ignore_case = true, default_value = "csv")]
    format: Format,
    /// Take events over TCP, at a PORT on loopback or at HOST:PORT; 0 picks a free port
    #[arg(long, value_name = "ADDR")]
    listen: Option<Address>,
    /// Serve /metrics and /healthz over HTTP
    #[arg(long, value_name = "ADDR")]
    metrics: Option<Address>,
    /// The shared token, which any address but loopback needs; the stream is not encrypted
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Keep the stream's counts and the events of an alarm here [default: the output folder]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    job: JobArgs,
    /// Mahi and the multifit: also write each pulse's amplitude, and the iterations
    #[arg(long)]
    amplitudes: bool,
    /// reference, float, fixed, rtl, opencl-fixed or opencl-float
    #[arg(long, value_name = "NAME", default_value = "float")]
    backend: BackendName,
    #[command(flatten)]
    backend_args: BackendArgs,
    /// Threads to use; results never depend on it [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The share of events, from 0 to 1, to check again on the CPU [default: 0.001]
    #[arg(long, value_name = "SHARE")]
    recheck: Option<f64>,
    #[command(flatten)]
    limits: Limits,
    /// Of the log on standard error
    #[arg(
        long,
        ignore_case = true,
        value_name = "FORMAT",
        default_value = "text"
    )]
    log_format: LogFormat,
    /// Write the final counts as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Every `--device`.
    #[arg(skip)]
    devices: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Args for Serve {
    fn augment_args(command: Command) -> Command {
        Options::augment_args(command).mut_arg("device", |device| {
            let help = "An OpenCL device: its index in `pulsegate devices`, or part of its name; \
                repeat it to spread the work [default: the first GPU]";
            device.action(ArgAction::Append).help(help)
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Serve {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.clone_from(matches);
        Ok(())
    }
}

impl Serve {
    pub fn execute(self) -> Result<Outcome> {
        let matches = match self.0.get_one::<PathBuf>("service") {
            Some(path) => service_file::merge(path, &self.0)?,
            None => self.0,
        };
        let devices = Vec::from_iter(matches.get_many("device").into_iter().flatten().cloned());
        let options = Options {
            devices,
            ..Options::from_arg_matches(&matches).map_err(Error::refused)?
        };
        let Some(kernel) = options.kernel else {
            let names = AnyKernel::names(|_| true, ", ");
            return Err(Error::refused(format!("name the kernel: {names}")));
        };
        let design = Some(&options.backend_args.design);
        let kernel = options.job.settings.choose(kernel, design)?;
        // A log that cannot be written must not stop the data.
        let log = tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .log_internal_errors(false);
        _ = match options.log_format {
            LogFormat::Text => log.with_target(false).try_init(),
            LogFormat::Json => log
                .json()
                .flatten_event(true)
                .with_span_list(false)
                .try_init(),
        };
        kernel.perform_with(&options.backend_args.options(), &[options.backend], options)?
    }
}

impl KernelTask for Options {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut service = self.service()?;
        service.job.require_amplitudes::<K>(self.amplitudes)?;
        let read = self.service.iter().chain(&self.token_file);
        service.job.other_files.extend(read.cloned());
        let summary = SideFile::create(self.summary.as_deref(), &mut service.job)?;
        let account = service.run::<K>(|ready| {
            let (listen, metrics) = (ready.listen, ready.metrics);
            let lines = [
                self.watch.map(|dir| format!("watching {}", dir.display())),
                listen.map(|address| format!("listening on {address}")),
                metrics.map(|address| format!("metrics on http://{address}/metrics")),
                Some("ready".into()),
            ];
            // The service runs whether or not anyone reads this.
            _ = lines.iter().flatten().try_for_each(print);
        })?;
        summary.write_json(&account).map(|()| Outcome::Done)
    }
}

impl Options {
    fn service(&self) -> Result<Service> {
        let mut job = self.job.job(Vec::new());
        job.threads = self.threads;
        job.log = Log::new(|message| tracing::warn!("{message}"));
        let job = self
            .backend_args
            .apply(job, &[self.backend], Purpose::Service)?;
        let format = self.format;
        let folders = match (self.watch.clone(), self.output_dir.clone()) {
            (Some(watched), Some(output)) => Some(Folders {
                watched,
                output,
                format,
            }),
            (None, None) if format != Format::Csv => {
                return Err(Error::refused("--format is for the files of --watch"));
            }
            (None, None) => None,
            _ => return Err(Error::refused("--watch and --output-dir go together")),
        };
        Ok(Service {
            job,
            backend: self.backend,
            devices: self.devices.clone(),
            amplitudes: self.amplitudes,
            folders,
            listen: self.listen,
            metrics: self.metrics,
            token: self.token_file.as_deref().map(Token::read).transpose()?,
            state: self.state_dir.clone(),
            recheck: self.recheck.unwrap_or(DEFAULT_RECHECK),
            limits: self.limits,
        })
    }
}
