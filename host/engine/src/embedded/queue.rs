//! A backend on a thread of its own, which takes all the events that wait as one batch.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle, ThreadId};

use super::{Answer, Finisher, Input};
use crate::{BackendName, Error, Job, Kernel, Result, Workers};

type Done<K> = Box<dyn FnOnce(Result<Answer<K>>) + Send>;
type Work<K> = (Arc<Input<K>>, Done<K>);

enum Order<K: Kernel> {
    Load(Arc<K::Conditions>, mpsc::Sender<Result<()>>),
    Reconstruct(Work<K>),
}

pub(super) struct Queue<K: Kernel> {
    /// `None` while it is dropped.
    orders: Option<mpsc::Sender<Order<K>>>,
    /// The thread that holds the backend, and calls back.
    server: ThreadId,
    threads: Vec<JoinHandle<()>>,
}

fn gone<T>(_: T) -> Error {
    Error::stopped("the backend's thread has ended")
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::stopped("the backend panicked")))
}

impl<K: Kernel> Queue<K> {
    pub fn start(
        job: &Job,
        backend: BackendName,
        settings: &K::Settings,
        finisher: Arc<Finisher<K>>,
    ) -> Result<Self> {
        let (mut threads, (orders, taken), (report, started)) =
            (Vec::new(), mpsc::channel(), mpsc::channel());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(job.threads.map_or(0, Into::into));
        let pool = pool.spawn_handler(|worker| {
            threads.push(
                thread::Builder::new()
                    .name("pulsegate".into())
                    .spawn(|| worker.run())?,
            );
            Ok(())
        });
        let (job, settings) = (job.clone(), settings.clone());
        pool.build().map_err(Error::refused)?.spawn(move || {
            match guarded(|| job.backend_options.create(backend, &settings, &job.log)) {
                Err(error) => _ = report.send(Err(error)),
                Ok(backend) => {
                    _ = report.send(Ok(thread::current().id()));
                    // A panic that left a pool's job would end the process.
                    _ = catch_unwind(AssertUnwindSafe(|| {
                        serve(Workers::new(vec![backend]), taken, &finisher)
                    }));
                }
            }
        });
        let mut queue = Self {
            orders: Some(orders),
            server: thread::current().id(),
            threads,
        };
        queue.server = started.recv().map_err(gone)??;
        Ok(queue)
    }

    pub fn is_this_thread(&self) -> bool {
        thread::current().id() == self.server
    }

    fn order(&self, order: Order<K>) -> Result<()> {
        self.orders
            .as_ref()
            .ok_or_else(|| gone(()))?
            .send(order)
            .map_err(gone)
    }

    pub fn load(&self, tables: Arc<K::Conditions>) -> Result<()> {
        let (reply, loaded) = mpsc::channel();
        self.order(Order::Load(tables, reply))?;
        loaded.recv().map_err(gone)?
    }

    pub fn submit(&self, input: Arc<Input<K>>, done: Done<K>) -> Result<()> {
        self.order(Order::Reconstruct((input, done)))
    }
}

impl<K: Kernel> Drop for Queue<K> {
    fn drop(&mut self) {
        self.orders = None;
        // In a callback the threads end by themselves, once that has returned.
        if self
            .threads
            .iter()
            .all(|own| own.thread().id() != thread::current().id())
        {
            self.threads.drain(..).for_each(|thread| _ = thread.join());
        }
    }
}

fn serve<K: Kernel>(
    mut workers: Workers<K>,
    orders: mpsc::Receiver<Order<K>>,
    finisher: &Finisher<K>,
) {
    while let Ok(first) = orders.recv() {
        let (mut batch, mut size) = (Vec::new(), 0);
        for order in [first].into_iter().chain(orders.try_iter()) {
            match order {
                Order::Load(tables, reply) => _ = reply.send(guarded(|| workers.load(&tables))),
                Order::Reconstruct(work) => {
                    size += work
                        .0
                        .batch
                        .items()
                        .iter()
                        .map(K::size)
                        .sum::<usize>()
                        .max(1);
                    batch.push(work);
                }
            }
            if size >= workers.backends[0].batch_items() {
                break;
            }
        }
        reconstruct(&mut workers, batch, finisher);
    }
}

fn reconstruct<K: Kernel>(workers: &mut Workers<K>, batch: Vec<Work<K>>, finisher: &Finisher<K>) {
    let covered = batch
        .iter()
        .map(|(input, _)| (&input.batch, input.conditions.as_ref()));
    match guarded(|| workers.outcomes(&Vec::from_iter(covered))) {
        Ok(outcomes) => {
            for ((input, done), mut outcomes) in batch.into_iter().zip(outcomes) {
                done(guarded(|| finisher.finish(outcomes.swap_remove(0), input)));
            }
        }
        // Each is tried alone, so that one event does not cost the others theirs.
        Err(Error::Refused(_)) if batch.len() > 1 => batch
            .into_iter()
            .for_each(|work| reconstruct(workers, vec![work], finisher)),
        Err(error) => batch
            .into_iter()
            .for_each(|(_, done)| done(Err(error.clone()))),
    }
}
