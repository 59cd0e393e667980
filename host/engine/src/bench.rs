//! Times backends side by side, on input that is already in memory.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pulsegate_device::Device;
use pulsegate_formats::EventReader;
use pulsegate_kernels::Batch;
use pulsegate_sim::compare::Subject;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::backends::device_failure;
use crate::{Backend, BackendName, Error, Job, Kernel, Result, Session};

/// A backend's turn lasts at least this long, so that most of its passes find the caches warm.
const TURN: Duration = Duration::from_millis(50);

/// Each time is the best of several passes over the input. The backends take turns, so that other
/// load on the machine falls on all of them alike.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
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

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Timing {
    pub ns_per_item: f64,
    /// How many times as fast as the baseline it is.
    pub ratio: f64,
    /// For `reference`, `float` and `fixed`.
    pub one_thread_ns_per_item: Option<f64>,
    /// For a device: the time in its kernels alone.
    pub kernel_ns_per_item: Option<f64>,
    /// For a device: the measured rate from pinned memory to it.
    pub upload_bytes_per_second: Option<f64>,
    /// The share of that rate that its items make, at 20 bytes a digi, 40 a hit and 8 a digit.
    pub share_of_link: Option<f64>,
    /// An input that is smaller than the backend's batch is repeated to fill one.
    pub copies: usize,
    pub passes: usize,
    /// What the backend adds to a summary, such as `simd` or `device`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl<K: Kernel> Session<K> {
    /// Gives each backend about this much time, and at least one pass after a first that warms it up.
    #[doc(hidden)]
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
        let (job, settings) = (&self.job, self.settings());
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
        let measure = || Device::find(job.backend_options.device.device.as_deref())?.upload_rate();
        let link = timings
            .iter()
            .any(has_device)
            .then(measure)
            .transpose()
            .map_err(device_failure)?;
        let backends = backends.iter().filter_map(|&name| {
            let mut own = timing((name, threads))?.clone();
            own.ratio = baseline / own.ns_per_item;
            own.one_thread_ns_per_item = timing((name, 1))
                .filter(|_| own.kernel_ns_per_item.is_none())
                .map(|alone| alone.ns_per_item);
            own.upload_bytes_per_second = link.filter(|_| has_device(&own));
            let rate = 1e9 * nominal_bytes(K::SUBJECT) / own.ns_per_item;
            own.share_of_link = own.upload_bytes_per_second.map(|link| rate / link);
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
        let (calendar, all) = (self.calendar()?, self.inputs.read_all()?);
        let (mut conditions, mut input) = (None, Batch::default());
        for (event, items) in all.events() {
            match calendar.covering(event)? {
                Some(set)
                    if Arc::ptr_eq(conditions.get_or_insert(set.tables.clone()), &set.tables) =>
                {
                    input.push_event(*event, items.iter().cloned());
                }
                _ => self
                    .job
                    .log
                    .warn_once("only the events of the first set of conditions are timed"),
            }
        }
        let conditions =
            conditions.ok_or_else(|| Error::refused("the input has no event with conditions"))?;
        Ok((conditions, input))
    }
}

fn nominal_bytes(subject: Subject) -> f64 {
    match subject {
        Subject::Ecal => 40.0,
        Subject::Tpc => 8.0,
        _ => 20.0,
    }
}

/// A backend stays on the thread that made it, so each has a pool of its own, and waits there for
/// its turns.
fn race<K: Kernel>(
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

struct Contender<K: Kernel> {
    backend: Box<dyn Backend<K>>,
    batches: Vec<Batch<K::Item>>,
    items: usize,
    spent: Duration,
    best: Timing,
}

impl<K: Kernel> Contender<K> {
    fn new(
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
                one_thread_ns_per_item: None,
                kernel_ns_per_item: None,
                upload_bytes_per_second: None,
                share_of_link: None,
                copies,
                passes: 0,
                details: Map::new(),
            },
        })
    }

    /// The time spent so far, and the best that it has shown.
    fn turn(&mut self) -> Result<(Duration, Timing)> {
        let (until, items) = (self.spent + TURN, self.items as f64);
        while self.spent < until {
            let (in_kernels, start) = (self.kernel_seconds(), Instant::now());
            for batch in &self.batches {
                std::hint::black_box(self.backend.reconstruct(batch)?);
            }
            let (elapsed, per_item) = (start.elapsed(), |seconds: f64| 1e9 * seconds / items);
            let in_kernels = self
                .kernel_seconds()
                .zip(in_kernels)
                .map(|(now, before)| per_item(now - before));
            let best = &mut self.best;
            best.ns_per_item = best.ns_per_item.min(per_item(elapsed.as_secs_f64()));
            best.kernel_ns_per_item = best
                .kernel_ns_per_item
                .into_iter()
                .chain(in_kernels)
                .reduce(f64::min);
            best.passes += 1;
            self.spent += elapsed;
        }
        self.best.details = self.backend.summary();
        self.best.details.retain(|_, value| value.is_string());
        Ok((self.spent, self.best.clone()))
    }

    fn kernel_seconds(&self) -> Option<f64> {
        self.backend
            .summary()
            .get("kernel_seconds")
            .and_then(Value::as_f64)
    }
}
