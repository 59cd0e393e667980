//! What is wrong at present.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A device that has one batch for this long is taken to hang.
const HANG: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concern {
    /// It stands until someone acknowledges it.
    Mismatch,
    /// Files cannot be found, or their results cannot be written.
    Files,
    Draining,
    Conditions,
    Device(usize),
}

impl Concern {
    /// With the others, every event still gets right results.
    fn is_alarm(self) -> bool {
        matches!(self, Self::Mismatch | Self::Files | Self::Draining)
    }
}

#[derive(Default)]
pub(crate) struct Health {
    concerns: Mutex<BTreeMap<Concern, String>>,
    /// By device.
    busy_since: Mutex<BTreeMap<usize, Instant>>,
}

impl Health {
    /// Gives whether it is news.
    pub fn note(&self, concern: Concern, text: String) -> bool {
        self.concerns.lock().insert(concern, text).is_none()
    }

    /// Gives whether it stood.
    pub fn clear(&self, concern: Concern) -> bool {
        self.concerns.lock().remove(&concern).is_some()
    }

    pub fn has(&self, concern: Concern) -> bool {
        self.concerns.lock().contains_key(&concern)
    }

    /// The device is busy until this is dropped.
    pub fn time(&self, device: usize) -> Timer<'_> {
        self.busy_since.lock().insert(device, Instant::now());
        Timer(self, device)
    }

    /// Whether there is no alarm, and the concerns in words.
    pub(super) fn report(&self, now: Instant) -> (bool, String) {
        let mut all: Vec<_> = (self.concerns.lock().iter())
            .map(|(concern, text)| (concern.is_alarm(), text.clone()))
            .collect();
        for (device, since) in self.busy_since.lock().iter() {
            let busy = now.saturating_duration_since(*since);
            let text = || format!("device {device} has had one batch for {} s", busy.as_secs());
            all.extend((busy > HANG).then(|| (true, text())));
        }
        let is_well = all.iter().all(|(is_alarm, _)| !is_alarm);
        let mut report = String::from(if is_well { "ok\n" } else { "failing\n" });
        for (is_alarm, text) in all {
            report += &format!("{}: {text}\n", if is_alarm { "alarm" } else { "warning" });
        }
        (is_well, report)
    }
}

pub(crate) struct Timer<'a>(&'a Health, usize);

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.0.busy_since.lock().remove(&self.1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_hangs_is_an_alarm_until_it_answers() {
        let health = Health::default();
        let timer = health.time(1);
        let later = Instant::now() + 2 * HANG;
        let (is_well, report) = health.report(later);
        assert!(!is_well && report.contains("alarm: device 1 has had one batch"));
        drop(timer);
        assert_eq!(health.report(later), (true, "ok\n".to_owned()));
    }
}
