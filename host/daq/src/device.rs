//! One backend on its own thread, taking batches from the queue. The CPU is one such device.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::SyncSender;

use pulsegate_engine::{BackendName, Error, Kernel, Result, Workers};
use tracing::{error, info};

use crate::conditions::Editions;
use crate::monitor::{Concern, DeviceState, Monitor};
use crate::options::Service;
use crate::queue::{Queue, Work};
use crate::recheck::{Sample, Sampler};

/// Where a device finds its work, and tells of it.
pub(crate) struct Handles<'a, K: Kernel> {
    pub editions: &'a Editions<K>,
    pub queue: &'a Queue<K>,
    pub monitor: &'a Monitor,
}

pub(crate) struct Device<'a, K: Kernel> {
    handles: Handles<'a, K>,
    name: BackendName,
    /// Its position in the service's list.
    index: usize,
    /// Of one backend.
    workers: Workers<K>,
    /// The edition and the name of the conditions that were last used.
    in_use: Option<(u32, String)>,
    state: DeviceState,
    sampler: Sampler<K>,
}

impl<'a, K: Kernel> Device<'a, K> {
    /// Loads conditions, at which an OpenCL device takes its known-answer test.
    pub fn open(
        service: &Service,
        settings: &K::Settings,
        handles: Handles<'a, K>,
        index: usize,
        samples: SyncSender<Sample<K>>,
    ) -> Result<Self> {
        let (edition, queue, monitor) = (handles.editions.newest(), handles.queue, handles.monitor);
        let mut options = service.job.backend_options.clone();
        if let Some(name) = service.devices.get(index) {
            options.device.device = Some(name.clone());
        }
        let backend = options.create(service.backend, settings, &service.job.log.fresh())?;
        let mut device = Self {
            handles,
            name: service.backend,
            index,
            workers: Workers::new(vec![backend]),
            in_use: None,
            state: DeviceState::Working,
            sampler: Sampler::new(service.recheck, samples),
        };
        if let Some(set) = edition.calendar.sets()?.first() {
            device.workers.load(&set.tables)?;
            monitor.show_conditions(edition.number, &set.name);
        }
        queue.lengthen_batches(device.workers.backends[0].batch_items());
        monitor.show_device(index, device.state);
        device.notice_fallback();
        let summary = device.workers.backends[0].summary();
        let name = summary.get("device").and_then(|name| name.as_str());
        info!(
            device = index,
            name = name.unwrap_or("CPU"),
            "the known-answer test is passed"
        );
        Ok(device)
    }

    /// Works until the queue closes, or the device is lost. Then its batch goes back to the others.
    pub fn work(mut self) -> Result<()> {
        let (queue, monitor, device) = (self.handles.queue, self.handles.monitor, self.index);
        let mut suspects = VecDeque::new();
        while let Some(mut batch) = suspects
            .pop_front()
            .map(|work| vec![work])
            .or_else(|| queue.take())
        {
            // A simulator may take any time.
            let _timer = (self.name != BackendName::Rtl).then(|| monitor.health.time(device));
            let outcomes = catch_unwind(AssertUnwindSafe(|| self.reconstruct(&mut batch)));
            match outcomes.unwrap_or_else(|_| Err(Error::stopped("the backend panicked"))) {
                Ok(()) => {
                    for work in batch {
                        self.sampler.draw(&work.parcel.part, &work.origin, device);
                        // A sender that has gone has counted its events itself.
                        _ = work.reply.send(Ok(work.parcel));
                    }
                }
                // Each is tried alone, so that one sender's event does not cost the others theirs.
                Err(Error::Refused(_)) if batch.len() > 1 => suspects.extend(batch),
                Err(error @ Error::Refused(_)) => {
                    error!(device, %error, "the backend refuses some events");
                    (batch.into_iter()).for_each(|work| _ = work.reply.send(Err(error.clone())));
                }
                Err(error) => {
                    error!(device, %error, "the device is lost");
                    let text = format!("device {device} is lost: {error}");
                    monitor.health.note(Concern::Device(device), text);
                    monitor.show_device(device, DeviceState::Lost);
                    queue.give_back(batch.into_iter().chain(suspects).collect());
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    fn reconstruct(&mut self, works: &mut [Work<K>]) -> Result<()> {
        self.workers
            .work(works.iter_mut().map(|work| &mut work.parcel.part).collect())?;
        self.notice_fallback();
        self.notice_conditions(works[0].parcel.edition, works[0].parcel.part.set_name());
        let events = || works.iter().flat_map(|work| work.parcel.part.batch.spans());
        self.handles
            .monitor
            .count_batch(self.index, events().count());
        events()
            .next_back()
            .inspect(|(event, _)| self.handles.editions.pass(*event));
        Ok(())
    }

    fn notice_fallback(&mut self) {
        if self.state == DeviceState::Working && self.workers.backends[0].has_fallen_back() {
            self.state = DeviceState::FallenBack;
            let (monitor, index) = (self.handles.monitor, self.index);
            monitor.show_device(index, self.state);
            let text = format!("the CPU has taken over from device {index}");
            monitor.health.note(Concern::Device(index), text);
        }
    }

    fn notice_conditions(&mut self, edition: u32, name: &str) {
        if (self.in_use.as_ref()).is_none_or(|known| (known.0, known.1.as_str()) != (edition, name))
        {
            self.in_use = Some((edition, name.to_owned()));
            self.handles.monitor.show_conditions(edition, name);
        }
    }
}
