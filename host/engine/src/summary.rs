//! The counts and times of a run.

use std::collections::BTreeMap;

use pulsegate_formats::{Folder, Inventory};
use pulsegate_kernels::{Mode, Status};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{BackendName, Kernel, Log, Part};

/// Rows without a result that are named one by one.
const NAMED: u64 = 3;

/// What `--summary` writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Of this format.
    pub version: u32,
    pub kernel: String,
    /// `None` if the input was only unpacked.
    pub backend: Option<BackendName>,
    /// That of HCAL's or ECAL's results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Events or time frames.
    pub events: u64,
    /// Digis, hits or digits read.
    pub items: u64,
    /// Losses of raw data, by cause.
    pub damaged: BTreeMap<String, u64>,
    /// What was passed over by right, by kind.
    pub skipped: BTreeMap<String, u64>,
    /// Rows by status name. The digits of a time frame without conditions count as `no_conditions`.
    pub status: BTreeMap<String, u64>,
    /// Events by the set of conditions that they used, where there are intervals of validity.
    pub conditions: BTreeMap<String, u64>,
    /// The use of each file in the conditions folder.
    pub conditions_files: BTreeMap<String, String>,
    /// The optional tables that the conditions lack.
    pub conditions_absent: Vec<String>,
    /// From the first batch to the last.
    pub seconds: f64,
    /// The part of that spent in the backends.
    pub backend_seconds: f64,
    /// What the backend adds, such as `cycles` or `device`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Summary {
    pub(crate) fn new<K: Kernel>(backend: Option<BackendName>) -> Self {
        Self {
            version: 1,
            kernel: K::NAME.to_owned(),
            backend,
            status: Status::NAMES
                .iter()
                .map(|(_, name)| (name.to_string(), 0))
                .collect(),
            ..Self::default()
        }
    }

    /// Whether nothing was damaged, and no row is `invalid` or `no_conditions`.
    pub fn is_clean(&self) -> bool {
        is_clean(&self.damaged, &self.status)
    }

    /// Counts the first backend's outcomes.
    pub(crate) fn count<K: Kernel>(&mut self, part: &Part<K>, log: &Log) {
        for losses in part.outcomes[0].iter().filter_map(K::losses) {
            log.absorb(losses);
        }
        let earlier = without_result(&self.status);
        for (name, count) in part.statuses() {
            *self.status.entry(name.to_owned()).or_default() += count;
        }
        if part.conditions.is_some() && without_result(&self.status) > earlier {
            name_rows_without_result(part, NAMED.saturating_sub(earlier), log);
        }
        self.items += part.count() as u64;
        let events = part.batch.events();
        let events = events.filter(|(_, items)| K::ends_event(items)).count() as u64;
        self.events += events;
        let set = part.set_name();
        if !set.is_empty() {
            *self.conditions.entry(set.to_owned()).or_default() += events;
        }
    }

    pub(crate) fn close(&mut self, log: &Log, folder: &Folder) {
        let Inventory { files, absent } = folder.inventory();
        (self.conditions_files, self.conditions_absent) = (files, absent);
        let owned = |(cause, count): (&str, u64)| (cause.to_owned(), count);
        self.damaged = log.damaged().into_iter().map(owned).collect();
        self.skipped = log.skipped().into_iter().map(owned).collect();
    }
}

fn name_rows_without_result<K: Kernel>(part: &Part<K>, most: u64, log: &Log) {
    let lost = Status::INVALID | Status::NO_CONDITIONS;
    let rows = part.records(0);
    let rows = rows.filter(|(.., record)| K::status(record).intersects(lost));
    for (event, item, record) in rows.take(most as usize) {
        let place = K::DETECTOR.describe(K::place(item, record));
        let hint = match K::DETECTOR.needs_time && event.time.is_none() {
            true => "; the event has no time, which --event-times can give",
            false => "",
        };
        let (number, status) = (event.number, K::status(record));
        log.warn_once(format_args!("event {number}, {place}: {status}{hint}"));
    }
}

pub(crate) fn is_clean(damaged: &BTreeMap<String, u64>, status: &BTreeMap<String, u64>) -> bool {
    damaged.is_empty() && without_result(status) == 0
}

pub(crate) fn without_result(status: &BTreeMap<String, u64>) -> u64 {
    ["invalid", "no_conditions"]
        .iter()
        .filter_map(|&name| status.get(name))
        .sum()
}
