//! The events and conditions that go into a generated folder: the user's, or synthetic ones.

use std::sync::Arc;

use pulsegate_formats::{Contents, EventReader};
use pulsegate_hdl::Layout;
use pulsegate_kernels::design::FixedPointKernel;
use pulsegate_kernels::synthetic::Recipe;
use pulsegate_kernels::{Batch, Event};

use crate::inputs::Inputs;
use crate::{Error, Job, Kernel, Result};

/// Few, so that Icarus is quick. Smaller numbers are for designs that cannot hold the larger.
const CHANNELS: [usize; 5] = [16, 8, 4, 2, 1];
const PADS: [usize; 1] = [400];
const EVENTS: usize = 4;
const SEED: u64 = 1;

/// Events that share their conditions.
pub(super) struct Period<K: Kernel> {
    pub conditions: Arc<K::Conditions>,
    pub events: Batch<K::Item>,
}

/// The job's events that have conditions, until they hold `most` items, and whether more follow.
pub(super) fn from_inputs<K: Kernel>(
    job: &Job,
    settings: &K::Settings,
    most: usize,
) -> Result<(Vec<Period<K>>, bool)> {
    let folder = job.folder::<K>()?;
    let mut inputs = Inputs::<K>::open(job, &folder, settings)?;
    let calendar = job.calendar::<K>(&folder, settings, inputs.contents())?;
    let (mut periods, mut items, mut size) = (Vec::<Period<K>>::new(), Vec::new(), 0);
    while let Some(event) = inputs.read_event(&mut items)? {
        let items = std::mem::take(&mut items);
        let event_size: usize = items.iter().map(K::size).sum();
        let Some(set) = calendar.covering(&event)? else {
            job.log
                .warn_once("events that no interval of validity covers are left out of the bench");
            continue;
        };
        if event_size == 0 {
            continue;
        }
        if size >= most {
            return Ok((periods, true));
        }
        size += event_size;
        let period = match periods.last_mut() {
            Some(last) if Arc::ptr_eq(&last.conditions, &set.tables) => last,
            _ => periods.push_mut(Period {
                conditions: set.tables,
                events: Batch::default(),
            }),
        };
        period.events.push_event(event, items);
    }
    if periods.is_empty() {
        return Err(Error::refused(format!(
            "{} has no {} data with conditions, so there is nothing for the bench",
            names(job),
            K::NAME
        )));
    }
    Ok((periods, false))
}

/// The inputs' names without their folders, so that the result is the same wherever they are.
pub(super) fn names(job: &Job) -> String {
    let names = job.inputs.iter().filter_map(|path| path.file_name());
    let names: Vec<_> = names.map(|name| name.to_string_lossy()).collect();
    names.join(", ")
}

/// An event of the job's run and luminosity section.
pub(super) fn chosen(job: &Job) -> Event {
    Event {
        run: job.run,
        lumi: job.lumi,
        ..Event::default()
    }
}

/// The job's conditions, for its run and luminosity section.
pub(super) fn conditions<K: Kernel>(
    job: &Job,
    settings: &K::Settings,
) -> Result<Arc<K::Conditions>> {
    let folder = job.folder::<K>()?;
    let set = job
        .calendar::<K>(&folder, settings, Contents::default())?
        .covering(&chosen(job))?;
    set.map(|set| set.tables).ok_or_else(|| {
        Error::refused(
            "the conditions change with the run or the time, and no interval is chosen: name one \
             that they cover with --run and --lumi, or with the first event of --input",
        )
    })
}

/// Digis, then hits if the kernel takes any. Both have the same conditions, which are loaded once.
pub(super) fn synthetic<K: Kernel>(
    kernel: &K::FixedPoint,
    settings: &K::Settings,
) -> Result<Vec<Period<K>>> {
    let sizes = match kernel.design().layout() {
        Layout::Items { .. } => &CHANNELS[..],
        Layout::Image { .. } => &PADS,
    };
    synthetic_of(sizes, kernel, settings)
}

/// Of the first of these numbers of channels whose conditions `kernel` holds.
pub(super) fn synthetic_of<K: Kernel>(
    sizes: &[usize],
    kernel: &impl FixedPointKernel<Settings = K::Settings, Conditions = K::Conditions>,
    settings: &K::Settings,
) -> Result<Vec<Period<K>>> {
    let (occupancy, count) = if K::DETECTOR.is_framed {
        (0.2, 1)
    } else {
        (0.9, EVENTS)
    };
    let period = |channels, hits| {
        let mut recipe = Recipe::new(count, SEED);
        (recipe.channels, recipe.occupancy, recipe.hits) = (Some(channels), Some(occupancy), hits);
        let mut events = K::synthetic(&mut settings.clone(), &recipe);
        Period::<K> {
            conditions: events.conditions().clone(),
            events: events.batch(count),
        }
    };
    let mut refusal = String::new();
    for &channels in sizes {
        let digis = period(channels, false);
        match kernel.load(settings, digis.conditions.clone(), &Default::default()) {
            Ok(_) => {
                let hits = K::DETECTOR.takes_hits.then(|| period(channels, true));
                return Ok([digis].into_iter().chain(hits).collect());
            }
            Err(error) => refusal = error.to_string(),
        }
    }
    Err(Error::refused(refusal))
}
