//! The conditions in use. A changed folder is read and tried whole before any event sees it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pulsegate_engine::{Auditor, Error, Job, Kernel, Log, Result};
use pulsegate_formats::{Calendar, Contents, Folder, InputOptions};
use pulsegate_kernels::Event;
use pulsegate_kernels::design::FixedPointKernel;
use tracing::{error, info, warn};

use crate::Service;
use crate::monitor::{Concern, Monitor};
use crate::provenance::Provenance;
use crate::stamp::Stamp;

/// Between two looks at the folder. A change is taken up once it has lasted from one to the next.
const LOOK: Duration = Duration::from_millis(250);

/// Each file's stamp, or why they cannot be listed.
type Fingerprint = Result<Vec<(PathBuf, Option<Stamp>)>>;

/// The conditions folder as it was at one moment, in memory.
pub(crate) struct Edition<K: Kernel> {
    /// From 1 at each start of the service.
    pub number: u32,
    pub folder: Folder,
    pub calendar: Calendar<K::Conditions>,
    pub provenance: Provenance,
    /// The rows of each table of channels, when the service started.
    first_channels: BTreeMap<&'static str, u64>,
    fingerprint: Fingerprint,
}

impl<K: Kernel> Edition<K> {
    /// Refuses whatever the backend would refuse, in any interval.
    pub fn read(number: u32, service: &Service, settings: &K::Settings) -> Result<Self> {
        let (job, log) = (&service.job, service.job.log.fresh());
        let fingerprint = fingerprint::<K>(job);
        let folder = job.look_at_folder::<K>(&log)?.resident();
        let calendar = K::calendar(&folder, settings, Contents::of(true))?;
        let mut auditor = Auditor::<K>::new(service.backend, settings, &job.backend_options, &log)?;
        for set in calendar.sets()? {
            let refuse = |cause: &dyn Display| match &*set.name {
                "" => Error::refused(cause),
                name => Error::refused(format!("the interval `{name}`: {cause}")),
            };
            let channels = K::FixedPoint::detids(&set.tables).len();
            if channels == 0 && !K::DETECTOR.is_framed {
                return Err(refuse(
                    &"no channel has a row in every table of the conditions",
                ));
            }
            auditor.load(&set.tables).map_err(|error| refuse(&error))?;
        }
        drop(K::opener(&folder, settings, &InputOptions::default())?);
        match folder.lacking() {
            // Only some of the TPC's formats need a map.
            Some(lack) if !K::DETECTOR.is_framed => Err(lack),
            _ => Ok(Self {
                number,
                provenance: Provenance::new::<K>(service, settings, &folder, auditor.design())?,
                first_channels: folder.channels(),
                folder,
                calendar,
                fingerprint,
            }),
        }
    }

    /// Refuses what is valid on its own, but looks like a copy of `old` that is not complete.
    fn succeeding(mut self, old: &Self) -> Result<Self> {
        if let (None, Some(lack)) = (old.folder.lacking(), self.folder.lacking()) {
            return Err(lack);
        }
        for (table, &before) in &old.first_channels {
            let now = self.first_channels.get(table).copied().unwrap_or(0);
            if before > 0 && 10 * now <= 9 * before {
                return Err(Error::refused(format!(
                    "{table} has only {now} channels in place of {before}, as if it were cut short; if that \
                    is meant, restart the service"
                )));
            }
        }
        // A table that came later counts from its first edition.
        self.first_channels.extend(&old.first_channels);
        Ok(self)
    }

    /// Lets an answer of the stream be traced by its edition.
    pub fn announce(&self, service: &Service) {
        let (edition, provenance) = (self.number, &self.provenance.id);
        info!(edition, provenance, "new conditions are staged");
        let state = service.state_folder().filter(|_| service.listen.is_some());
        if let Some(Err(error)) = state.map(|folder| self.provenance.store(folder)) {
            warn!(%error, "the record of what the answers are made with cannot be saved");
        }
    }

    fn name_for(&self, event: &Event) -> Option<Arc<str>> {
        Some(self.calendar.covering(event).ok()??.name)
    }
}

fn fingerprint<K: Kernel>(job: &Job) -> Fingerprint {
    let files = job.look_at_folder::<K>(&Log::default())?.files();
    let stamped = |file: &PathBuf| (file.clone(), Stamp::of_path(file));
    Ok(files.iter().map(stamped).collect())
}

pub(crate) struct Editions<K: Kernel> {
    newest: Mutex<Arc<Edition<K>>>,
    /// The state of the folder that was last staged or refused.
    judged: Mutex<Fingerprint>,
    last_event: Mutex<Option<Event>>,
}

impl<K: Kernel> Editions<K> {
    pub fn new(first: Edition<K>) -> Self {
        Self {
            judged: Mutex::new(first.fingerprint.clone()),
            newest: Mutex::new(Arc::new(first)),
            last_event: Mutex::default(),
        }
    }

    pub fn newest(&self) -> Arc<Edition<K>> {
        self.newest.lock().clone()
    }

    /// Waits until a change that is already on disk has been judged, so that data sent after it gets it.
    pub fn catch_up(&self, service: &Service, patience: Duration) {
        let start = Instant::now();
        while start.elapsed() < patience && !self.has_judged(&fingerprint::<K>(&service.job)) {
            std::thread::sleep(LOOK / 5);
        }
    }

    fn has_judged(&self, fingerprint: &Fingerprint) -> bool {
        *self.judged.lock() == *fingerprint
    }

    /// Tells how far the data has come.
    pub fn pass(&self, event: Event) {
        *self.last_event.lock() = Some(event);
    }
}

/// Stages the folder whenever it changes or `requests` asks, until that is closed.
pub(crate) fn follow<K: Kernel>(
    service: &Service,
    settings: &K::Settings,
    editions: &Editions<K>,
    monitor: &Monitor,
    requests: Receiver<()>,
) {
    let look = || fingerprint::<K>(&service.job);
    let mut last = look();
    loop {
        let is_asked = match requests.recv_timeout(LOOK) {
            Err(RecvTimeoutError::Disconnected) => return,
            request => request.is_ok(),
        };
        let earlier = std::mem::replace(&mut last, look());
        if !is_asked && (last != earlier || editions.has_judged(&last)) {
            continue;
        }
        let old = editions.newest();
        let new = Edition::read(old.number + 1, service, settings);
        // A folder that changed while it was read gets another turn.
        if look() == last {
            stage(service, editions, monitor, &old, new);
            *editions.judged.lock() = last.clone();
        }
    }
}

fn stage<K: Kernel>(
    service: &Service,
    editions: &Editions<K>,
    monitor: &Monitor,
    old: &Edition<K>,
    new: Result<Edition<K>>,
) {
    let new = match new.and_then(|new| new.succeeding(old)) {
        Ok(new) => Arc::new(new),
        Err(error) => {
            error!(%error, edition = old.number, "new conditions are refused, and the old stay");
            let text = format!("new conditions were refused: {error}");
            monitor.health.note(Concern::Conditions, text);
            monitor.conditions_refused.inc();
            return;
        }
    };
    *editions.newest.lock() = new.clone();
    monitor.health.clear(Concern::Conditions);
    new.announce(service);
    let last_event = *editions.last_event.lock();
    let is_late = |event: &Event| match (old.name_for(event), new.name_for(event)) {
        (Some(before), Some(now)) => before != now && !before.is_empty(),
        (before, now) => before != now,
    };
    if let Some(Event { run, lumi, .. }) = last_event.filter(is_late) {
        warn!(
            run,
            lumi, "the new conditions came late: this section was begun without them"
        );
    }
    monitor.edition.set(new.number.into());
}
