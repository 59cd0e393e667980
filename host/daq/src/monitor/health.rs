//! What is wrong at present.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::accounts::Tally;

/// A device that has one batch for this long is taken to hang.
const HANG: Duration = Duration::from_secs(60);

/// For so long, input that gave no results is recent.
const RECENT: Duration = Duration::from_secs(300);
/// So many events in a row may be empty by chance.
const EMPTY_BY_CHANCE: u64 = 9;

/// What one source has had since its last result.
struct Drought {
    latest: Instant,
    inputs: u64,
    events: u64,
    /// Some of it was lost, or had rows without a result.
    is_faulty: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concern {
    /// It stands until someone acknowledges it.
    Mismatch,
    /// Files cannot be found, or their results cannot be written.
    Files,
    Draining,
    Conditions,
    /// A writer neither closes its file nor goes on.
    Unclosed,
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
    /// By source.
    droughts: Mutex<BTreeMap<&'static str, Drought>>,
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

    /// Hears what became of a `file` or a `frame`.
    pub fn note_yield(&self, source: &'static str, tally: &Tally, has_failed: bool) {
        let (mut droughts, latest) = (self.droughts.lock(), Instant::now());
        if tally.items > tally.rows_without_result() {
            droughts.remove(source);
        } else if has_failed || tally.events_in > 0 {
            let new = Drought {
                latest,
                inputs: 0,
                events: 0,
                is_faulty: false,
            };
            let drought = droughts.entry(source).or_insert(new);
            (drought.latest, drought.inputs) = (latest, drought.inputs + 1);
            drought.events += tally.events_in;
            drought.is_faulty |= has_failed || tally.items + tally.events_damaged() > 0;
        }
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
        for (source, drought) in self.droughts.lock().iter() {
            let is_recent = now.saturating_duration_since(drought.latest) < RECENT;
            if is_recent && (drought.is_faulty || drought.events > EMPTY_BY_CHANCE) {
                all.push((
                    false,
                    format!("the last {} {source}(s) gave no results", drought.inputs),
                ));
            }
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
    fn input_without_results_is_a_warning_until_results_come_or_it_is_long_ago() {
        let (health, now) = (Health::default(), Instant::now());
        let empty = Tally {
            events_in: 5,
            ..Tally::default()
        };
        health.note_yield("frame", &empty, false);
        assert_eq!(health.report(now).1, "ok\n");
        health.note_yield("frame", &empty, false);
        let warned = "ok\nwarning: the last 2 frame(s) gave no results\n";
        assert_eq!(health.report(now), (true, warned.to_owned()));
        assert_eq!(health.report(now + 2 * RECENT).1, "ok\n");
        health.note_yield("frame", &Tally { items: 1, ..empty }, false);
        assert_eq!(health.report(now).1, "ok\n");
    }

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
