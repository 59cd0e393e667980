//! Times backends side by side, on input that is already in memory.

mod race;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pulsegate_device::Device;
use pulsegate_formats::EventReader;
use pulsegate_kernels::Batch;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::backends::device_failure;
use crate::{BackendName, Error, Kernel, Result, Session};
use race::{Contender, race};

/// The input is held in memory, so no more of it is read.
const MOST_ITEMS: usize = 1 << 23;

/// Each time is the best of several passes over the input. The backends take turns, so that other
/// load on the machine falls on all of them alike.
#[derive(Clone, Debug, Serialize)]
pub struct Benchmark {
    /// Of this format.
    pub version: u32,
    pub kernel: String,
    /// Digis, hits or digits in the input.
    pub items: usize,
    pub threads: usize,
    /// That of `reference` on one thread.
    pub baseline_ns_per_item: f64,
    pub backends: BTreeMap<String, Timing>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Timing {
    pub ns_per_item: f64,
    /// How many times as fast as the baseline it is.
    pub ratio: f64,
    /// For `reference`, `float` and `fixed`.
    pub one_thread_ns_per_item: Option<f64>,
    /// For a device: the time in its kernels alone.
    pub kernel_ns_per_item: Option<f64>,
    /// For a device: the processor time of the host's own work, without the runtime's threads and without waiting.
    pub host_ns_per_item: Option<f64>,
    /// For a device: the measured rate from pinned memory to it.
    pub upload_bytes_per_second: Option<f64>,
    /// For a device: what is sent to it.
    pub bytes_per_item: Option<f64>,
    /// The share of that rate that those bytes make.
    pub share_of_link: Option<f64>,
    /// This and the next two are those three for the way back.
    pub download_bytes_per_second: Option<f64>,
    pub fetched_bytes_per_item: Option<f64>,
    pub share_of_download: Option<f64>,
    /// An input that is smaller than the backend's batch is repeated to fill one.
    pub copies: usize,
    pub passes: usize,
    /// What the backend adds to a summary, such as `simd` or `device`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl<K: Kernel> Session<K> {
    /// Gives each backend about this much time, and at least one pass after a first that warms it up.
    pub fn bench(mut self, backends: &[BackendName], time: Duration) -> Result<Benchmark> {
        let (conditions, input) = self.under_one_set()?;
        let items = input.items().iter().map(K::size).sum();
        if items == 0 {
            return Err(Error::refused("the input has nothing to time"));
        }
        let threads = self
            .job
            .threads
            .map_or_else(rayon::current_num_threads, Into::into);
        let mut entries = vec![(BackendName::Reference, 1)];
        for &name in backends {
            let scales = matches!(
                name,
                BackendName::Reference | BackendName::Float | BackendName::Fixed
            );
            for entry in [(name, threads), (name, if scales { 1 } else { threads })] {
                entries.extend((!entries.contains(&entry)).then_some(entry));
            }
        }
        let (job, settings) = (&self.job, &self.settings);
        let timings = race(job, &entries, time, |name| {
            let backend = job.backend_options.create::<K>(name, settings, &job.log)?;
            Contender::new(backend, &conditions, &input)
        })?;
        let timing = |entry| {
            entries
                .iter()
                .position(|&other| other == entry)
                .map(|at| &timings[at])
        };
        let baseline = timings[0].ns_per_item;
        let has_device = |timing: &Timing| {
            timing.kernel_ns_per_item.is_some() && !timing.details.contains_key("fallback")
        };
        let device = &job.backend_options.device;
        let measure =
            || Device::find_for(device.device.as_deref(), device.binary.as_deref())?.link();
        let link = timings
            .iter()
            .any(has_device)
            .then(measure)
            .transpose()
            .map_err(device_failure)?
            .flatten();
        let backends = backends.iter().filter_map(|&name| {
            let mut own = timing((name, threads))?.clone();
            own.ratio = baseline / own.ns_per_item;
            own.one_thread_ns_per_item = timing((name, 1))
                .filter(|_| own.kernel_ns_per_item.is_none())
                .map(|alone| alone.ns_per_item);
            if let Some(link) = link.filter(|_| has_device(&own)) {
                let share =
                    |bytes: Option<f64>, rate: f64| Some(1e9 * bytes? / own.ns_per_item / rate);
                own.share_of_link = share(own.bytes_per_item, link.upload);
                own.share_of_download = share(own.fetched_bytes_per_item, link.download);
                own.upload_bytes_per_second = Some(link.upload);
                own.download_bytes_per_second = Some(link.download);
            }
            Some((name.to_string(), own))
        });
        Ok(Benchmark {
            version: 1,
            kernel: K::NAME.into(),
            items,
            threads,
            baseline_ns_per_item: baseline,
            backends: backends.collect(),
        })
    }

    /// The first conditions that the input uses, and its events under them.
    #[allow(clippy::type_complexity)]
    fn under_one_set(&mut self) -> Result<(Arc<K::Conditions>, Batch<K::Item>)> {
        let calendar = self.calendar()?;
        let (mut conditions, mut input, mut items, mut size) =
            (None, Batch::default(), Vec::new(), 0);
        while let Some(event) = self.inputs.read_event(&mut items)? {
            if size >= MOST_ITEMS {
                self.job.log.warn_once(format_args!(
                    "only the first {size} digis, hits or digits are timed"
                ));
                break;
            }
            match calendar.covering(&event)? {
                Some(set)
                    if Arc::ptr_eq(conditions.get_or_insert(set.tables.clone()), &set.tables) =>
                {
                    size += items.iter().map(K::size).sum::<usize>().max(1);
                    input.push_event(event, items.drain(..));
                }
                _ => self
                    .job
                    .log
                    .warn_once("only the events of the first set of conditions are timed"),
            }
            items.clear();
        }
        let conditions =
            conditions.ok_or_else(|| Error::refused("the input has no event with conditions"))?;
        Ok((conditions, input))
    }
}
