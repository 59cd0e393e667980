//! Where the parts of all senders wait for a device. Each sender bounds its own share.

use std::collections::VecDeque;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::gauge::Gauge;
use pulsegate_engine::{Error, Kernel, Result};
use pulsegate_formats::Set;
use tokio::sync::oneshot;

use crate::parcel::{Origin, Parcel};

/// A connection, or the watched folder. Senders take turns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sender {
    Files,
    Client(u64),
}

/// The part with its outcomes, when a device has done it.
pub(crate) type Promise<K> = oneshot::Receiver<Result<Parcel<K>>>;

pub(crate) struct Work<K: Kernel> {
    pub parcel: Parcel<K>,
    pub origin: Origin,
    pub reply: oneshot::Sender<Result<Parcel<K>>>,
    sender: Sender,
    /// It waits for company no longer than this.
    due: Instant,
}

struct State<K: Kernel> {
    /// One for each sender that has work, and none is empty.
    lanes: VecDeque<VecDeque<Work<K>>>,
    weight: usize,
    batch_weight: usize,
    /// Nothing waits for company any more.
    is_hurried: bool,
    /// Why no more work is taken.
    closed: Option<Error>,
}

pub(crate) struct Queue<K: Kernel> {
    state: Mutex<State<K>>,
    has_changed: Condvar,
    /// Events.
    depth: Gauge,
}

impl<K: Kernel> Queue<K> {
    pub fn new(depth: Gauge) -> Self {
        Self {
            state: Mutex::new(State {
                lanes: VecDeque::new(),
                weight: 0,
                batch_weight: 1,
                is_hurried: false,
                closed: None,
            }),
            has_changed: Condvar::new(),
            depth,
        }
    }

    /// The weight of a full batch.
    pub fn batch_weight(&self) -> usize {
        self.state.lock().batch_weight
    }

    /// Makes batches long enough for one more device.
    pub fn lengthen_batches(&self, weight: usize) {
        let mut state = self.state.lock();
        state.batch_weight = state.batch_weight.max(weight);
    }

    pub fn submit(
        &self,
        mut parcel: Parcel<K>,
        sender: Sender,
        origin: Origin,
        due: Instant,
    ) -> Promise<K> {
        let (reply, promise) = oneshot::channel();
        let part = &mut parcel.part;
        let items = part.batch.items().len();
        if part.conditions.is_none() || items == 0 {
            part.outcomes = vec![vec![K::without_conditions(); items]];
            _ = reply.send(Ok(parcel));
        } else {
            let work = Work {
                parcel,
                origin,
                reply,
                sender,
                due,
            };
            self.push(work, VecDeque::push_back);
        }
        promise
    }

    /// For the batch of a device that was lost.
    pub fn give_back(&self, batch: Vec<Work<K>>) {
        (batch.into_iter().rev()).for_each(|work| self.push(work, VecDeque::push_front));
    }

    fn push(&self, work: Work<K>, put: fn(&mut VecDeque<Work<K>>, Work<K>)) {
        let mut state = self.state.lock();
        if let Some(cause) = &state.closed {
            _ = work.reply.send(Err(cause.clone()));
            return;
        }
        state.weight += work.parcel.part.weight();
        self.depth.inc_by(work.parcel.events() as i64);
        let is_news =
            state.weight >= state.batch_weight || state.due().is_none_or(|due| work.due < due);
        match state
            .lanes
            .iter_mut()
            .find(|lane| lane[0].sender == work.sender)
        {
            Some(lane) => put(lane, work),
            None => state.lanes.push_back([work].into()),
        }
        if is_news {
            self.has_changed.notify_one();
        }
    }

    /// Waits until a batch is full or due. Its parts share their conditions. `None` once closed.
    pub fn take(&self) -> Option<Vec<Work<K>>> {
        let mut state = self.state.lock();
        loop {
            match state.due() {
                _ if state.closed.is_some() => return None,
                None => self.has_changed.wait(&mut state),
                Some(_) if state.is_hurried || state.weight >= state.batch_weight => break,
                Some(due) if due <= Instant::now() => break,
                Some(due) => _ = self.has_changed.wait_until(&mut state, due),
            }
        }
        let batch = state.deal();
        let events: usize = batch.iter().map(|work| work.parcel.events()).sum();
        self.depth.dec_by(events as i64);
        if !state.lanes.is_empty() {
            self.has_changed.notify_one();
        }
        Some(batch)
    }

    /// For the drain.
    pub fn hurry(&self) {
        self.state.lock().is_hurried = true;
        self.has_changed.notify_all();
    }

    /// Fails whatever waits, and whatever comes later.
    pub fn close(&self, cause: Error) {
        let mut state = self.state.lock();
        for work in state.lanes.drain(..).flatten() {
            _ = work.reply.send(Err(cause.clone()));
        }
        state.closed.get_or_insert(cause);
        self.depth.set(0);
        self.has_changed.notify_all();
    }
}

impl<K: Kernel> Work<K> {
    fn conditions(&self) -> Option<&Set<K::Conditions>> {
        self.parcel.part.conditions.as_ref()
    }
}

impl<K: Kernel> State<K> {
    fn due(&self) -> Option<Instant> {
        self.lanes.iter().map(|lane| lane[0].due).min()
    }

    /// One part from each sender in turn. Those that need other conditions go first the next time.
    fn deal(&mut self) -> Vec<Work<K>> {
        let (mut batch, mut passed, mut weight) = (Vec::<Work<K>>::new(), VecDeque::new(), 0);
        while weight < self.batch_weight
            && let Some(mut lane) = self.lanes.pop_front()
        {
            let fits = |work: &mut Work<K>| {
                (batch.first())
                    .is_none_or(|first| Set::is_same(first.conditions(), work.conditions()))
            };
            let Some(work) = lane.pop_front_if(fits) else {
                passed.push_back(lane);
                continue;
            };
            weight += work.parcel.part.weight();
            batch.push(work);
            self.lanes.extend((!lane.is_empty()).then_some(lane));
        }
        passed.append(&mut self.lanes);
        (self.lanes, self.weight) = (passed, self.weight - weight);
        batch
    }
}

pub(crate) fn broken_promise<T>(_: oneshot::error::RecvError) -> Result<T> {
    Err(Error::stopped(
        "the backend failed in the middle of a batch",
    ))
}
