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
        let total = |count: fn(&Tally) -> u64| -> Vec<Series> {
            (sources
                .iter()
                .map(|&(source, tally)| (vec![("source", source)], count(tally))))
            .collect()
        };
        let by = |label, counts: fn(&Tally) -> &Counts| -> Vec<Series> {
            let each = sources.iter().flat_map(|&(source, tally)| {
                (counts(tally).iter())
                    .map(move |(name, &count)| (vec![("source", source), (label, &**name)], count))
            });
            each.collect()
        };
        let files = [
            ("done", balance.files_done),
            ("failed", balance.files_failed),
        ];
        let files = files.map(|(outcome, count)| (vec![("outcome", outcome)], count));
        let count = |reason| balance.files_skipped.get(reason).copied().unwrap_or(0);
        let skipped = ["ending", "renamed"].map(|reason| (vec![("reason", reason)], count(reason)));
        for (name, help, all) in [
            (
                "events_in",
                "Events taken in.",
                total(|tally| tally.events_in),
            ),
            (
                "events_out",
                "Events written or answered intact.",
                total(|tally| tally.events_out),
            ),
            (
                "events_damaged",
                "The other events.",
                by("cause", |tally| &tally.events_damaged),
            ),
            (
                "items",
                "Digis, hits or digits.",
                total(|tally| tally.items),
            ),
            (
                "rows",
                "Rows of results.",
                by("status", |tally| &tally.status),
            ),
            (
                "losses",
                "Losses of raw data.",
                by("cause", |tally| &tally.damaged),
            ),
            (
                "skipped",
                "Data passed over by right.",
                by("kind", |tally| &tally.skipped),
            ),
            ("files", "Files in the ledger.", files.into()),
            (
                "files_skipped",
                "Files that were not taken.",
                skipped.into(),
            ),
        ] {
            let name = format!("pulsegate_{name}");
            let mut family = encoder.encode_descriptor(&name, help, None, MetricType::Counter)?;
            for (labels, count) in all {
                ConstCounter::new(count).encode(family.encode_family(&labels)?)?;
            }
        }
        for (name, help, value) in [
            (
                "pulsegate_events_in_flight",
                "Events in, and not yet answered.",
                Some(balance.in_flight),
            ),
            (
                "process_resident_memory_bytes",
                "Resident memory.",
                resident_bytes(),
            ),
        ] {
            if let Some(value) = value {
                (encoder.encode_descriptor(name, help, None, MetricType::Gauge)?)
                    .encode_gauge(&value)?;
            }
        }
        Ok(())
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
