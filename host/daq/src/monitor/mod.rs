//! What the service shows of itself.

mod balance;
mod health;
mod http;

use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::accounts::Books;
pub(crate) use health::{Concern, Health};
pub(crate) use http::serve;

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DeviceState {
    Working,
    FallenBack,
    Lost,
}

pub(crate) struct Monitor {
    pub health: Health,
    pub queue_depth: Gauge,
    pub files_waiting: Gauge,
    pub connections: Gauge,
    pub file_latency: Histogram,
    pub stream_latency: Histogram,
    pub rechecks: Counter,
    pub mismatches: Counter,
    pub edition: Gauge,
    pub conditions_refused: Counter,
    connections_refused: Family<Labels<1>, Counter>,
    batches: Family<Labels<1>, Counter>,
    batched_events: Family<Labels<1>, Counter>,
    devices: Family<Labels<2>, Gauge>,
    /// Locked while its one series is replaced.
    in_use: Mutex<Family<Labels<2>, Gauge>>,
    registry: Registry,
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Monitor {
    pub fn new(books: Arc<Books>) -> Self {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(balance::Collected(books)));
        let own = registry.sub_registry_with_prefix("pulsegate");
        // From a quarter of a millisecond to two minutes.
        let latency = Family::<_, _, fn() -> Histogram>::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.000_25, 2.0, 20))
        });
        let [file_latency, stream_latency] =
            ["files", "stream"].map(|source| latency.get_or_create_owned(&[("source", source)]));
        own.register(
            "latency_seconds",
            "From taking a frame or file to its results",
            latency,
        );
        let monitor = Self {
            health: Health::default(),
            file_latency,
            stream_latency,
            queue_depth: add(own, "queue_depth", "Events that wait for a device"),
            files_waiting: add(own, "files_waiting", "Files that are not yet done"),
            connections: add(own, "connections", "Clients that are connected"),
            rechecks: add(own, "rechecks", "Events checked again on the CPU"),
            mismatches: add(
                own,
                "recheck_mismatches",
                "Events that the CPU gave otherwise",
            ),
            edition: add(
                own,
                "conditions_edition",
                "The newest edition that is staged",
            ),
            conditions_refused: add(
                own,
                "conditions_refused",
                "New conditions that were refused",
            ),
            connections_refused: add(own, "connections_refused", "Failed handshakes, by reason"),
            batches: add(own, "device_batches", "Batches done"),
            batched_events: add(own, "device_events", "Events in those batches"),
            devices: add(own, "device_state", "1 for the state that a device is in"),
            in_use: Mutex::new(add(own, "conditions_in_use", "Those of the latest batch")),
            registry,
        };
        monitor.edition.set(1);
        monitor
    }

    pub fn count_batch(&self, device: usize, events: usize) {
        let labels = [("device", device.to_string())];
        self.batches.get_or_create(&labels).inc();
        self.batched_events
            .get_or_create(&labels)
            .inc_by(events as u64);
    }

    pub fn count_refusal(&self, reason: &str) -> u64 {
        let labels = [("reason", reason.to_owned())];
        self.connections_refused.get_or_create(&labels).inc() + 1
    }

    pub fn show_device(&self, device: usize, now: DeviceState) {
        use DeviceState::*;
        for (state, name) in [
            (Working, "working"),
            (FallenBack, "fallback"),
            (Lost, "lost"),
        ] {
            let labels = [("device", device.to_string()), ("state", name.to_owned())];
            self.devices
                .get_or_create(&labels)
                .set((state == now).into());
        }
    }

    pub fn show_conditions(&self, edition: u32, name: &str) {
        let name = if name.is_empty() { "base" } else { name };
        let labels = [("edition", edition.to_string()), ("name", name.to_owned())];
        let in_use = self.in_use.lock();
        in_use.clear();
        in_use.get_or_create(&labels).set(1);
    }

    fn exposition(&self) -> String {
        let (mut text, _whole) = (String::new(), self.in_use.lock());
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a string takes any text");
        text
    }
}
