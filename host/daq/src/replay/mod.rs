//! Plays a raw file to a service, and checks what comes back.

mod answers;
mod client;
mod connection;
mod judge;
mod report;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pulsegate_engine::{Error, Job, Kernel, Output, Result};
use pulsegate_formats::ecal::EventTimes;
use pulsegate_formats::{InMemory, Source};

use crate::duration::seconds;
use crate::protocol::{EventHead, Welcome};
use crate::watch::times_path;
use crate::{Address, Token};
use answers::Answers;
use client::{Client, Score};
use connection::Connection;
use pulsegate_formats::{Cut, Excerpt, excerpts};
pub use report::{Latencies, Report};

/// A replay that is yet to run. The order of the answers' rows, and that repeats agree, is always checked.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Replay {
    /// The service's --listen address
    #[arg(long = "connect", value_name = "ADDR")]
    address: Address,
    /// The token that the service shares
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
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
    #[arg(default_value = "60", hide_default_value = true)]
    timeout: Duration,
    /// Check the answers against a CSV file that `run` wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["conditions", "config", "overrides"])]
    pub against: Option<PathBuf>,
    /// Its one input is played. The rest says how to expect the results, and gives runs and times.
    #[arg(skip)]
    pub job: Job,
    /// For the rows of one pass, as CSV.
    #[arg(skip)]
    pub output: Option<PathBuf>,
    #[arg(skip)]
    token: Option<Token>,
}

/// A message, ready to send.
struct Frame {
    head: Vec<u8>,
    message: Excerpt,
    id: u64,
}

impl Replay {
    pub fn run<K: Kernel>(mut self) -> Result<Report> {
        self.token = self.token_file.as_deref().map(Token::read).transpose()?;
        let [input] = &self.job.inputs.clone()[..] else {
            return Err(Error::refused("one file is played at a time"));
        };
        if self
            .rate
            .is_some_and(|rate| !(1e-3..=f64::MAX).contains(&rate))
        {
            return Err(Error::refused("--rate is at least 0.001 events a second"));
        }
        let is_csv = |name: String| name.ends_with(".csv") || name.ends_with(".csv.gz");
        if (self.output.as_ref())
            .is_some_and(|path| path.extension().is_some() && !is_csv(path.display().to_string()))
        {
            return Err(Error::refused(
                "the answers are CSV; name the output .csv or .csv.gz",
            ));
        }
        let beside = Some(times_path(input)).filter(|path| K::DETECTOR.needs_time && path.exists());
        let options = &mut self.job.input_options;
        options.event_times = options.event_times.take().or(beside);
        let create = |path: &std::path::Path| {
            self.job
                .claim(path)
                .and_then(|()| Output::create(Some(path)))
        };
        let output = self.output.as_deref().map(create).transpose()?;
        // A pipe can be read only once.
        let bytes = InMemory::Bytes(Source::open(input)?.read_to_end()?.into());
        let connect = |_| Connection::open(&self, K::NAME).map_err(Error::refused);
        let connections: Vec<_> = (0..self.clients.get())
            .map(connect)
            .collect::<Result<_>>()?;
        let welcome = connections[0].welcome.clone();
        let source = Source::in_memory(input.display().to_string(), &bytes)?;
        let (options, log) = (&self.job.input_options, &self.job.log);
        let messages = excerpts(source, welcome.cut, options, log, |_| true)?;
        let frames = self.frames(messages, input, &welcome)?;
        let (answers, start) = (Answers::new(frames.len()), Instant::now());
        let scores: Vec<Score> = std::thread::scope(|scope| {
            let play = |(index, connection)| {
                let client = Client {
                    replay: &self,
                    frames: &frames,
                    answers: &answers,
                    index,
                    start,
                };
                scope.spawn(move || client.play(connection))
            };
            let clients: Vec<_> = connections.into_iter().enumerate().map(play).collect();
            let scores = clients.into_iter().map(|client| client.join());
            scores
                .map(|score| score.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let mut report = Report::new(K::NAME, welcome.backend, scores, start.elapsed());
        // What a container has lost is never sent.
        report.events_damaged += self.job.log.damaged().values().sum::<u64>();
        if report.interruption.is_none() {
            let table = answers.table();
            judge::judge::<K>(&self, &welcome, &table, &mut report)?;
            if let Some(mut output) = output {
                output.write(&table.text).and_then(|()| output.finish())?;
            }
        }
        Ok(report)
    }

    fn frames(
        &self,
        messages: Vec<Excerpt>,
        input: &Path,
        welcome: &Welcome,
    ) -> Result<Vec<Frame>> {
        let refuse = |cause: &str| Error::in_file(input.display(), cause);
        let has_event = |message: &Excerpt| message.event.is_some() || welcome.cut == Cut::File;
        if !messages.iter().any(has_event) {
            return Err(refuse(&format!("holds no raw {} data", welcome.kernel)));
        }
        let times = self.job.input_options.event_times.as_deref();
        let times = times
            .map(|path| EventTimes::read(Source::open(path)?))
            .transpose()?;
        let frame = |(id, message): (u64, Excerpt)| {
            let head = EventHead {
                id,
                time: (times.as_ref().zip(message.event))
                    .and_then(|(times, event)| times.of(&event)),
                run: self.job.run,
                lumi: self.job.lumi,
            };
            let (size, most) = (message.bytes.len(), welcome.max_frame_bytes);
            let head = head
                .begin_frame(size)
                .filter(|_| size <= most as usize)
                .ok_or_else(|| {
                    let hint = match welcome.cut {
                        Cut::File => {
                            "; with first_orbit and orbits_per_frame set there, the file can be cut"
                        }
                        _ => "",
                    };
                    refuse(&format!(
                        "frame {id} has {size} bytes, and the service takes {most}{hint}"
                    ))
                })?;
            Ok(Frame { head, message, id })
        };
        (0..).zip(messages).map(frame).collect()
    }
}
