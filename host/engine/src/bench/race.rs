//! Gives the backends their turns, and keeps each one's best time.

use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pulsegate_device::own_thread_time;
use pulsegate_kernels::Batch;
use serde_json::Value;

use super::Timing;
use crate::{Backend, BackendName, Error, Job, Kernel, Result};

/// A backend's turn lasts at least this long, so that most of its passes find the caches warm.
const TURN: Duration = Duration::from_millis(50);

/// A backend stays on the thread that made it, so each has a pool of its own, and waits there for
/// its turns.
pub(super) fn race<K: Kernel>(
    job: &Job,
    entries: &[(BackendName, usize)],
    time: Duration,
    enter: impl Fn(BackendName) -> Result<Contender<K>> + Sync,
) -> Result<Vec<Timing>> {
    std::thread::scope(|scope| {
        let mut runners = Vec::new();
        for &(name, threads) in entries {
            let pool = job.pool_of(NonZeroUsize::new(threads))?;
            let ((start, turns), (report, reports), enter) =
                (mpsc::channel::<()>(), mpsc::channel(), &enter);
            scope.spawn(move || {
                pool.install(move || {
                    let mut contender = enter(name);
                    for () in turns {
                        _ = report.send(
                            contender
                                .as_mut()
                                .map_err(|error| error.clone())
                                .and_then(Contender::turn),
                        );
                    }
                });
            });
            let turn = move || {
                _ = start.send(());
                reports.recv().map_err(Error::stopped)?
            };
            runners.push((turn()?, turn));
        }
        while runners.iter().any(|((spent, _), _)| *spent < time) {
            for (latest, turn) in runners.iter_mut().filter(|((spent, _), _)| *spent < time) {
                *latest = turn()?;
            }
        }
        Ok(runners.into_iter().map(|((_, timing), _)| timing).collect())
    })
}

/// The processor time of all the threads that a backend works on.
fn pool_time() -> Duration {
    rayon::broadcast(|_| own_thread_time()).into_iter().sum()
}

pub(super) struct Contender<K: Kernel> {
    backend: Box<dyn Backend<K>>,
    batches: Vec<Batch<K::Item>>,
    items: usize,
    spent: Duration,
    best: Timing,
}

impl<K: Kernel> Contender<K> {
    pub fn new(
        mut backend: Box<dyn Backend<K>>,
        conditions: &Arc<K::Conditions>,
        input: &Batch<K::Item>,
    ) -> Result<Self> {
        backend.load(conditions)?;
        let size = |items: &[K::Item]| items.iter().map(K::size).sum::<usize>();
        let copies = (backend.batch_items() / size(input.items())).max(1);
        let (mut batches, mut filled) = (Vec::new(), usize::MAX);
        for (event, items) in (0..copies)
            .flat_map(|_| input.events())
            .filter(|(_, items)| !items.is_empty())
        {
            if filled >= backend.batch_items() {
                batches.push(Batch::default());
                filled = 0;
            }
            filled += size(items);
            batches
                .last_mut()
                .expect("one was pushed")
                .push_event(*event, items.iter().cloned());
        }
        backend.reconstruct(&batches[0])?;
        Ok(Self {
            backend,
            batches,
            items: copies * size(input.items()),
            spent: Duration::ZERO,
            best: Timing {
                ns_per_item: f64::INFINITY,
                ratio: 1.0,
                copies,
                ..Timing::default()
            },
        })
    }

    /// The time spent so far, and the best that it has shown.
    fn turn(&mut self) -> Result<(Duration, Timing)> {
        let (until, items) = (self.spent + TURN, self.items as f64);
        while self.spent < until {
            let before = self.usage();
            let (worked, start) = (pool_time(), Instant::now());
            for batch in &self.batches {
                let outcomes = std::hint::black_box(self.backend.reconstruct(batch)?);
                self.backend.reuse(outcomes);
            }
            let (elapsed, per_item) = (start.elapsed(), |seconds: f64| 1e9 * seconds / items);
            let on_host = per_item(pool_time().saturating_sub(worked).as_secs_f64());
            let now = self.usage();
            let [in_kernels, sent, fetched] =
                std::array::from_fn(|n| Some((now[n]? - before[n]?) / items));
            let in_kernels = in_kernels.map(|seconds| 1e9 * seconds);
            let best = &mut self.best;
            (best.bytes_per_item, best.fetched_bytes_per_item) = (sent, fetched);
            best.ns_per_item = best.ns_per_item.min(per_item(elapsed.as_secs_f64()));
            best.kernel_ns_per_item = best
                .kernel_ns_per_item
                .into_iter()
                .chain(in_kernels)
                .reduce(f64::min);
            best.host_ns_per_item =
                in_kernels.map(|_| on_host.min(best.host_ns_per_item.unwrap_or(on_host)));
            best.passes += 1;
            self.spent += elapsed;
        }
        self.best.details = self.backend.summary();
        self.best.details.retain(|_, value| value.is_string());
        Ok((self.spent, self.best.clone()))
    }

    /// A device's seconds in kernels, and its bytes each way, so far.
    fn usage(&self) -> [Option<f64>; 3] {
        let summary = self.backend.summary();
        ["kernel_seconds", "bytes_sent", "bytes_fetched"]
            .map(|name| summary.get(name).and_then(Value::as_f64))
    }
}
