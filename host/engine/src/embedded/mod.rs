//! A kernel inside another program, which hands it one event at a time from any thread.

mod answer;
mod here;
mod input;
mod queue;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use pulsegate_formats::{Contents, Preloaded};

use crate::backends::Direct;
use crate::{BackendName, Error, Job, Kernel, Result, Session, clusters, require_for};
pub use answer::Answer;
use answer::Finisher;
use here::on_this_thread;
pub use input::{Input, InputFile, Notes};
use queue::Queue;

/// What is wanted beside the usual columns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wishes {
    pub amplitudes: bool,
    pub clusters: bool,
}

/// `float` and `reference` work on the threads that call. Any other backend has threads of its own.
pub struct Embedded<K: Kernel> {
    job: Job,
    backend: BackendName,
    wishes: Wishes,
    current: Mutex<Arc<Preloaded<K>>>,
    finisher: Arc<Finisher<K>>,
    /// One copy of the tables for all threads.
    shared: Option<Arc<Mutex<Direct<K>>>>,
    queue: OnceLock<Result<Queue<K>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<K: Kernel> Embedded<K> {
    /// Reads the settings and conditions, and gets the backend ready. The job's inputs and log are not used.
    pub fn open(mut job: Job, backend: BackendName, wishes: Wishes) -> Result<Self> {
        require_for::<K>("--clusters", wishes.clusters, |kernel| kernel.has_clusters)?;
        job.require_amplitudes::<K>(wishes.amplitudes)?;
        let warnings = Notes::default();
        job.log = warnings.log.clone();
        let preloaded = Session::<K>::preload(&job)?;
        let (settings, simd) = (preloaded.settings().clone(), job.backend_options.simd);
        let is_direct =
            job.threads.is_none() && matches!(backend, BackendName::Float | BackendName::Reference);
        let shared = is_direct.then(|| Arc::new(Mutex::new(Direct::new(backend, &settings, simd))));
        let embedded = Self {
            finisher: Arc::new(Finisher {
                settings,
                simd: clusters::simd(backend, simd),
                finders: wishes.clusters.then(Mutex::default),
                warnings,
            }),
            shared,
            current: Mutex::new(Arc::new(preloaded)),
            queue: OnceLock::new(),
            job,
            backend,
            wishes,
        };
        embedded.prepare(&embedded.current()).map(|()| embedded)
    }

    pub fn backend(&self) -> BackendName {
        self.backend
    }

    /// Inputs that are made from now on get these conditions. After a failure the earlier ones stay.
    pub fn change_conditions(&self, folder: &Path) -> Result<()> {
        let mut job = self.job.clone();
        job.conditions = Some(folder.into());
        let preloaded = Preloaded::new(
            job.folder::<K>()?,
            self.current().settings().clone(),
            &job.input_options,
        )?;
        self.prepare(&preloaded)?;
        *lock(&self.current) = Arc::new(preloaded);
        Ok(())
    }

    pub fn reconstruct(&self, input: Arc<Input<K>>) -> Result<Answer<K>> {
        if let Some(shared) = self.shared.clone() {
            let finisher = self.finisher.clone();
            return on_this_thread(move || {
                let outcomes = match &input.conditions {
                    Some(set) if !input.batch.items().is_empty() => {
                        let algorithm = lock(&shared).algorithm(&set.tables)?;
                        algorithm(&input.batch)
                    }
                    _ => input.batch.items().iter().map(K::uncovered).collect(),
                };
                finisher.finish(outcomes, input)
            })?;
        }
        let (queue, (reply, answer)) = (self.idle_queue()?, mpsc::channel());
        queue.submit(input, Box::new(move |answer| _ = reply.send(answer)))?;
        answer.recv().map_err(Error::stopped)?
    }

    /// Returns at once. Unless it fails, `done` is called once, on another thread. Dropping `self` waits for that.
    pub fn submit(
        &self,
        input: Arc<Input<K>>,
        done: impl FnOnce(Result<Answer<K>>) + Send + 'static,
    ) -> Result<()> {
        self.queue()?.submit(input, Box::new(done))
    }

    fn current(&self) -> Arc<Preloaded<K>> {
        lock(&self.current).clone()
    }

    fn queue(&self) -> Result<&Queue<K>> {
        let start = || {
            Queue::start(
                &self.job,
                self.backend,
                self.current().settings(),
                self.finisher.clone(),
            )
        };
        self.queue.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    /// The queue, for a caller that is about to wait for it.
    fn idle_queue(&self) -> Result<&Queue<K>> {
        match self.queue()? {
            queue if queue.is_this_thread() => {
                Err(Error::refused("a callback cannot wait for its own kernel"))
            }
            queue => Ok(queue),
        }
    }

    fn prepare(&self, preloaded: &Preloaded<K>) -> Result<()> {
        let calendar = |digis| preloaded.calendar(Contents::of(digis));
        let calendar = match calendar(true) {
            // Hits need fewer tables than digis, and which will come is not yet known.
            Err(Error::Lacking(_)) if K::DETECTOR.takes_hits => calendar(false),
            calendar => calendar,
        };
        let Some(set) = calendar?.sets()?.into_iter().next() else {
            return Ok(());
        };
        match self.shared.clone() {
            Some(shared) => on_this_thread(move || lock(&shared).algorithm(&set.tables).map(drop))?,
            None => self.idle_queue()?.load(set.tables),
        }
    }
}
