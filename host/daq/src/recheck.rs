//! Does a share of the events again on the CPU, and saves those that come out otherwise.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::SystemTime;

use pulsegate_engine::{Auditor, Error, Kernel, Log, Mismatch, Part, Result};
use pulsegate_formats::{Contents, Cut, Files, Layout, Source, TableWriter, excerpts, write_file};
use pulsegate_kernels::Event;
use tracing::error;

use crate::monitor::{Concern, Monitor};
use crate::options::Service;
use crate::parcel::Origin;

/// Samples that may wait. Beyond them the devices wait, so that the share is kept.
pub(crate) const BACKLOG: usize = 16;
/// Events that are saved and logged for each alarm, so that a broken device does not fill the disk.
const SAVED: u32 = 100;

/// One event, with its outcomes.
pub(crate) struct Sample<K: Kernel> {
    part: Part<K>,
    origin: Origin,
    device: usize,
}

/// Picks events at even steps, beginning with the first.
pub(crate) struct Sampler<K: Kernel> {
    share: f64,
    credit: f64,
    samples: SyncSender<Sample<K>>,
}

impl<K: Kernel> Sampler<K> {
    pub fn new(share: f64, samples: SyncSender<Sample<K>>) -> Self {
        Self {
            share,
            credit: 0.0,
            samples,
        }
    }

    pub fn draw(&mut self, part: &Part<K>, origin: &Origin, device: usize) {
        for (event, span) in part
            .batch
            .spans()
            .iter()
            .filter(|(_, span)| !span.is_empty())
        {
            self.credit += self.share;
            // Sums of shares are not exact.
            if self.credit > 1e-12 {
                self.credit -= 1.0;
                let mut alone = Part::new(part.conditions.clone());
                (alone.batch).push_event(*event, part.batch.items()[span.clone()].iter().cloned());
                alone.outcomes.push(part.outcomes[0][span.clone()].to_vec());
                _ = self.samples.send(Sample {
                    part: alone,
                    origin: origin.clone(),
                    device,
                });
            }
        }
    }
}

/// Checks samples until every device has ended.
pub(crate) fn audit<K: Kernel>(
    service: &Service,
    settings: &K::Settings,
    monitor: &Monitor,
    samples: Receiver<Sample<K>>,
) -> Result<()> {
    let (options, log) = (&service.job.backend_options, Default::default());
    let mut auditor = Auditor::<K>::new(service.backend, settings, options, &log)?;
    let mut since_alarm = 0;
    for sample in samples {
        let (Sample { part, device, .. }, event) = (&sample, sample.event());
        let set = part.conditions.as_ref().expect("it was reconstructed");
        let verdict = auditor.check(&set.tables, &part.batch, &part.outcomes[0])?;
        if let Some(Mismatch {
            expected, detail, ..
        }) = verdict
        {
            let (device, number) = (*device, event.number);
            since_alarm = if monitor.health.has(Concern::Mismatch) {
                since_alarm + 1
            } else {
                0
            };
            if since_alarm < SAVED {
                let saved =
                    match sample.save(expected, service, K::Detector::cut(&K::reading(settings))) {
                        Ok(path) => path.display().to_string(),
                        Err(error) => format!("no: {error}"),
                    };
                error!(
                    device,
                    run = event.run,
                    event = number,
                    detail,
                    saved,
                    "alarm: a recheck on the CPU gives a mismatch"
                );
            }
            let text = format!("recheck mismatch on device {device}, event {number}: {detail}");
            monitor.health.note(Concern::Mismatch, text);
            monitor.mismatches.inc();
        }
        monitor.rechecks.inc();
    }
    Ok(())
}

impl<K: Kernel> Sample<K> {
    fn event(&self) -> Event {
        self.part.batch.spans()[0].0
    }

    /// Writes the raw bytes, the time and both sides' results. Gives the path of the first.
    fn save(mut self, expected: Vec<K::Outcome>, service: &Service, cut: Cut) -> Result<PathBuf> {
        let state = service.state_folder().map_or(Path::new("."), |path| path);
        let (folder, event) = (state.join("mismatches"), self.event());
        std::fs::create_dir_all(&folder).map_err(|error| Error::io(folder.display(), error))?;
        let now = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_micros();
        let run = event.run.map_or(String::new(), |run| format!("run{run}_"));
        let path = |ending| folder.join(format!("{run}event{}_{now}.{ending}", event.number));

        let mut layout = Layout::default();
        layout.amplitudes = K::has_extras(Contents::default(), service.amplitudes);
        (layout.runs, layout.sets) = (event.run.is_some(), !self.part.set_name().is_empty());
        let found = self.part.outcomes.remove(0);
        for (ending, outcomes) in [("device.csv", found), ("cpu.csv", expected)] {
            let mut table =
                TableWriter::create(Some(&path(ending)), &K::outcome_columns(layout), layout)?;
            self.part.outcomes = vec![outcomes];
            self.part.write(&mut table)?;
            table.finish()?;
        }
        if let Some(time) = event.time {
            let table = format!("event,time\n{},{time}\n", event.number);
            write_file(&path("times.csv"), table.as_bytes())?;
        }
        let raw = match self.origin {
            Origin::Frame(bytes) => bytes,
            Origin::File(file) => {
                let open = || Source::of_file("the input", file.clone(), Arc::new(|read| read));
                // An FRD header has the number's lower half.
                let is_wanted = |found: Event| {
                    found.number as u32 == event.number as u32
                        && found.run.is_none_or(|run| Some(run) == event.run)
                        && found.lumi.is_none_or(|lumi| Some(lumi) == event.lumi)
                };
                let (options, log) = (&service.job.input_options, Log::default());
                let found = excerpts(open()?, cut, options, &log, |found| {
                    found.is_some_and(is_wanted)
                })?;
                match found.into_iter().next() {
                    Some(excerpt) => excerpt.bytes.into(),
                    None => open()?.read_to_end()?.into(),
                }
            }
        };
        write_file(&path("raw"), &raw).map(|()| path("raw"))
    }
}
