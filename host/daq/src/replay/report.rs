//! How a replay went.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use pulsegate_engine::BackendName;
use serde::Serialize;

use super::client::Score;
use crate::accounts::{Counts, raise_all};

/// In milliseconds, from the time at which a frame was due to its answer's last byte.
#[derive(Clone, Copy, Debug, Serialize, derive_more::Display)]
#[display("p50 {p50:.2} ms, p90 {p90:.2} ms, p99 {p99:.2} ms, p99.9 {p999:.2} ms, max {max:.2} ms")]
pub struct Latencies {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Of this format.
    pub version: u32,
    pub kernel: &'static str,
    /// The service's.
    pub backend: BackendName,
    pub clients: usize,
    /// Each counted once, however often it was sent.
    pub frames_sent: u64,
    pub frames_answered: u64,
    pub frames_resent: u64,
    /// In the answered frames.
    pub events: u64,
    pub events_damaged: u64,
    /// The same, by the answer's note.
    pub causes: Counts,
    /// `invalid` or `no_conditions`.
    pub rows_without_result: u64,
    pub seconds: f64,
    pub events_per_second: f64,
    pub bytes_per_second: f64,
    pub latency_ms: Latencies,
    /// What the rows were held against.
    pub against: Option<String>,
    /// Checks that failed.
    pub wrong: u64,
    pub first_wrong: Option<String>,
    /// Why the replay did not reach its end.
    pub interruption: Option<String>,
}

impl Report {
    pub(super) fn new(
        kernel: &'static str,
        backend: BackendName,
        scores: Vec<Score>,
        time: Duration,
    ) -> Self {
        let sum = |count: fn(&Score) -> u64| scores.iter().map(count).sum::<u64>();
        let microseconds: Histogram<u64> = scores
            .iter()
            .map(|score| score.microseconds.0.clone())
            .sum();
        let quantile = |share| microseconds.value_at_quantile(share) as f64 / 1e3;
        let (mut causes, seconds) = (Counts::new(), time.as_secs_f64());
        raise_all(&mut causes, scores.iter().flat_map(|own| own.notes.clone()));
        Self {
            version: 1,
            kernel,
            backend,
            clients: scores.len(),
            frames_sent: sum(|score| score.sent),
            frames_answered: sum(|score| score.answered),
            frames_resent: sum(|score| score.resent),
            events: sum(|score| score.events),
            events_damaged: sum(|score| score.damaged),
            causes,
            rows_without_result: sum(|score| score.rows_without_result),
            seconds,
            events_per_second: sum(|score| score.events) as f64 / seconds,
            bytes_per_second: sum(|score| score.bytes) as f64 / seconds,
            latency_ms: Latencies {
                p50: quantile(0.5),
                p90: quantile(0.9),
                p99: quantile(0.99),
                p999: quantile(0.999),
                max: quantile(1.0),
            },
            against: None,
            wrong: sum(|score| score.wrong),
            first_wrong: scores.iter().find_map(|score| score.first_wrong.clone()),
            interruption: scores
                .iter()
                .find_map(|score| Some(score.interruption.as_ref()?.to_string())),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "frames      {} sent, {} answered, {} sent again",
            self.frames_sent, self.frames_answered, self.frames_resent
        )?;
        let (events, damaged) = (self.events, self.events_damaged);
        let intact = events.saturating_sub(damaged);
        writeln!(
            f,
            "events      {events} = {intact} intact + {damaged} damaged"
        )?;
        for (cause, count) in self.causes.iter().take(10) {
            writeln!(f, "            {count}: {cause}")?;
        }
        if self.rows_without_result > 0 {
            writeln!(
                f,
                "rows        {} invalid or without conditions",
                self.rows_without_result
            )?;
        }
        let (rate, megabytes) = (self.events_per_second, self.bytes_per_second / 1e6);
        writeln!(
            f,
            "throughput  {rate:.1} events/s, {megabytes:.2} MB/s, over {:.2} s",
            self.seconds
        )?;
        writeln!(f, "latency     {}", self.latency_ms)?;
        match (&self.first_wrong, &self.against) {
            (Some(fault), _) => write!(f, "answers     WRONG: {fault}"),
            _ if self.interruption.is_some() => write!(f, "answers     incomplete"),
            (None, Some(against)) => write!(f, "answers     in order, and agree with {against}"),
            (None, None) => write!(
                f,
                "answers     in order; --conditions or --against would check their values"
            ),
        }
    }
}
