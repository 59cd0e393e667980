//! An event that is unpacked, with the conditions that it was given.

use std::path::Path;
use std::sync::{Arc, Mutex};

use pulsegate_formats::{
    Calendar, Contents, Counts, EventReader, Handed, Layout, Preloaded, Set, Source,
};
use pulsegate_kernels::{Batch, Event, KernelSettings};

use super::{Embedded, lock};
use crate::inputs::Inputs;
use crate::{Kernel, Log, Result};

/// A log whose messages are kept.
#[derive(Clone)]
pub struct Notes {
    pub log: Log,
    messages: Arc<Mutex<Vec<String>>>,
}

impl Default for Notes {
    fn default() -> Self {
        let messages = Arc::<Mutex<Vec<_>>>::default();
        let kept = messages.clone();
        Self {
            log: Log::new(move |message| lock(&kept).push(message.into())),
            messages,
        }
    }
}

impl Notes {
    pub fn list(&self) -> Vec<String> {
        lock(&self.messages).clone()
    }

    pub(super) fn take(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.messages))
    }
}

pub struct Input<K: Kernel> {
    pub(super) batch: Batch<K::Item>,
    pub(super) conditions: Option<Set<K::Conditions>>,
    pub(super) layout: Layout,
    pub(super) damaged: Counts,
    pub(super) messages: Vec<String>,
}

/// How the events of one source become inputs.
struct Intake<K: Kernel> {
    calendar: Calendar<K::Conditions>,
    layout: Layout,
    run_and_lumi: (Option<u32>, Option<u32>),
    notes: Notes,
    /// The damage that earlier inputs have.
    booked: Counts,
}

impl<K: Kernel> Intake<K> {
    fn input(&mut self, event: Option<Event>, items: Vec<K::Item>) -> Result<Input<K>> {
        let (run, lumi) = self.run_and_lumi;
        let event = event.map(|event| Event {
            run: event.run.or(run),
            lumi: event.lumi.or(lumi),
            ..event
        });
        let conditions = event
            .map(|event| self.calendar.covering(&event))
            .transpose()?
            .flatten();
        if let Some(event) = event.filter(|_| conditions.is_none()) {
            self.notes.log.warn_once(crate::pipeline::uncovered(&event));
        }
        let mut damaged = self.notes.log.damaged();
        damaged.retain(|&cause, count| {
            *count -= self.booked.insert(cause, *count).unwrap_or(0);
            *count > 0
        });
        Ok(Input {
            batch: event.map_or_else(Batch::default, |event| Batch::of_event(event, items)),
            conditions,
            layout: self.layout,
            damaged,
            messages: self.notes.take(),
        })
    }
}

/// Any file that `run` reads, event by event. A long time frame comes in pieces.
pub struct InputFile<K: Kernel> {
    /// `None` after the last input.
    inputs: Option<Inputs<K>>,
    intake: Intake<K>,
}

impl<K: Kernel> InputFile<K> {
    /// The last input has no event. It carries the damage that came after the others.
    pub fn next_input(&mut self) -> Result<Option<Input<K>>> {
        let (Some(inputs), mut items) = (&mut self.inputs, Vec::new()) else {
            return Ok(None);
        };
        let event = inputs.read_event(&mut items)?;
        self.inputs.take_if(|_| event.is_none());
        self.intake.input(event, items).map(Some)
    }
}

impl<K: Kernel> Embedded<K> {
    fn intake(
        &self,
        preloaded: &Preloaded<K>,
        contents: Contents,
        notes: Notes,
    ) -> Result<Intake<K>> {
        // Sources that differ in nothing else share their tables.
        let mut kind = Contents::default();
        (kind.digis, kind.hits) = (contents.digis, contents.hits);
        let (calendar, mut layout) = (preloaded.calendar(kind)?, Layout::default());
        layout.runs = contents.runs || self.job.run.is_some();
        (layout.sets, layout.mode) = (calendar.varies(), preloaded.settings().mode());
        layout.amplitudes = K::has_extras(contents, self.wishes.amplitudes);
        Ok(Intake {
            calendar,
            layout,
            run_and_lumi: (self.job.run, self.job.lumi),
            notes,
            booked: Counts::new(),
        })
    }

    /// Checks and unpacks an event's fragments, or a time frame's pages.
    pub fn unpack(&self, handed: Handed) -> Result<Input<K>> {
        let (preloaded, notes, mut event, mut items) =
            (self.current(), Notes::default(), handed.event, Vec::new());
        let mut reader = preloaded.opener()(Source::handed(handed).reporting_to(&notes.log))?;
        while let Some(completed) = reader.read_event(&mut items)? {
            event = completed;
        }
        let mut contents = reader.contents();
        contents.runs = event.run.is_some();
        self.intake(&preloaded, contents, notes)?
            .input(Some(event), items)
    }

    /// An event of digis, or of uncalibrated hits.
    pub fn input(&self, event: Event, items: Vec<K::Item>, are_hits: bool) -> Result<Input<K>> {
        let mut contents = Contents::of(!are_hits);
        contents.runs = event.run.is_some();
        self.intake(&self.current(), contents, Notes::default())?
            .input(Some(event), items)
    }

    /// All its events get the conditions that are in use now.
    pub fn read(&self, path: &Path) -> Result<InputFile<K>> {
        let (preloaded, notes, mut job) = (self.current(), Notes::default(), self.job.clone());
        (job.inputs, job.log) = (vec![path.into()], notes.log.clone());
        let inputs = Inputs::with_opener(&job, preloaded.opener())?;
        Ok(InputFile {
            intake: self.intake(&preloaded, inputs.contents(), notes)?,
            inputs: Some(inputs),
        })
    }
}
