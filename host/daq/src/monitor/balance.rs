//! The books as metrics. They are read at one moment, so that they add up in every scrape.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use pulsegate_kernels::Status;

use crate::accounts::{Books, Counts, Tally};

#[derive(Debug)]
pub(super) struct Collected(pub Arc<Books>);

type Series<'a> = (Vec<(&'a str, &'a str)>, u64);

impl Collector for Collected {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut balance = self.0.balance();
        // A series that first appears at 1 shows no rate.
        for tally in [&mut balance.files, &mut balance.stream] {
            tally.events_damaged.entry("unreadable".into()).or_default();
            for (_, name) in Status::NAMES {
                tally.status.entry(name.into()).or_default();
            }
        }
        let sources = [("files", &balance.files), ("stream", &balance.stream)];
        let mut counter = |name: &str, help: &str, all: &[Series]| {
            let name = format!("pulsegate_{name}");
            let mut family = encoder.encode_descriptor(&name, help, None, MetricType::Counter)?;
            for (labels, count) in all {
                ConstCounter::new(*count).encode(family.encode_family(labels)?)?;
            }
            Ok(())
        };
        let total = |count: fn(&Tally) -> u64| {
            sources.map(|(source, tally)| (vec![("source", source)], count(tally)))
        };
        let by = |label, counts: fn(&Tally) -> &Counts| -> Vec<Series> {
            let each = sources.iter().flat_map(|&(source, tally)| {
                (counts(tally).iter())
                    .map(move |(name, &count)| (vec![("source", source), (label, &**name)], count))
            });
            each.collect()
        };

        let events_in = total(|tally| tally.events_in);
        counter("events_in", "Events taken in.", &events_in)?;
        let out = total(|tally| tally.events_out);
        counter("events_out", "Events written or answered intact.", &out)?;
        let damaged = by("cause", |tally| &tally.events_damaged);
        counter("events_damaged", "The other events.", &damaged)?;
        let items = total(|tally| tally.items);
        counter("items", "Digis, hits or digits.", &items)?;
        let rows = by("status", |tally| &tally.status);
        counter("rows", "Rows of results.", &rows)?;
        let losses = by("cause", |tally| &tally.damaged);
        counter("losses", "Losses of raw data.", &losses)?;
        let skipped = by("kind", |tally| &tally.skipped);
        counter("skipped", "Data passed over by right.", &skipped)?;
        let files = [
            ("done", balance.files_done),
            ("failed", balance.files_failed),
        ];
        let files = files.map(|(outcome, count)| (vec![("outcome", outcome)], count));
        counter("files", "Files in the ledger.", &files)?;
        let count = |reason| balance.files_skipped.get(reason).copied().unwrap_or(0);
        let skipped = ["ending", "renamed"].map(|reason| (vec![("reason", reason)], count(reason)));
        counter("files_skipped", "Files that were not taken.", &skipped)?;
        let mut gauge = |name, help, value: u64| {
            let mut gauge = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            gauge.encode_gauge(&value)
        };
        let help = "Events in, and not yet answered.";
        gauge("pulsegate_events_in_flight", help, balance.in_flight)?;
        resident_bytes().map_or(Ok(()), |bytes| {
            gauge("process_resident_memory_bytes", "Resident memory.", bytes)
        })
    }
}

/// Only Linux says.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}
