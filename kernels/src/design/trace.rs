//! One channel's way through a design, beside the float algorithm's.

use pulsegate_hdl::Format;

use super::{FixedPointKernel, Job};
use crate::{Batch, Event};

/// A design whose values can be held against the reference's.
pub trait Traced: FixedPointKernel {
    /// The least that gives the subject its result, and its row in that job. `None` if the item
    /// has nothing at that place.
    fn isolate(&self, loaded: &Self::Loaded, subject: &Subject<Self::Item>)
    -> Option<(Job, usize)>;

    /// Gives readings their twins, and adds those that follow from others.
    fn annotate(
        loaded: &Self::Loaded,
        settings: &Self::Settings,
        subject: &Subject<Self::Item>,
        steps: &mut Vec<Step>,
    );
}

/// What is traced.
pub struct Subject<'a, T> {
    pub event: &'a Event,
    pub item: &'a T,
    /// The detid, or sector, row, pad and time; then zeros.
    pub place: [u32; 4],
}

impl<T: Clone> Subject<'_, T> {
    /// The item as an event of its own, if `detid`, which is the item's, is the place.
    pub(crate) fn alone(&self, detid: u32) -> Option<Batch<T>> {
        let mut batch = Batch::default();
        batch.push_event(*self.event, [self.item.clone()]);
        (detid == self.place[0]).then_some(batch)
    }
}

/// A stage, or one pass of it.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Step {
    pub title: String,
    pub readings: Vec<Reading>,
    /// The flags that it raised, by name.
    pub flags: Vec<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Reading {
    pub name: String,
    /// The blocks that it lies in, joined by dots.
    pub block: Option<String>,
    /// `None` for a value that the design never reached.
    pub fixed: Option<f64>,
    /// `None` for a value that follows from others.
    #[serde(skip)]
    pub format: Option<Format>,
    pub float: Option<Twin>,
}

/// The reference's value.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Twin {
    pub value: f64,
    /// A larger difference matters.
    pub margin: f64,
}

/// The absolute and the relative difference that matter; the larger counts.
#[derive(Clone, Copy)]
pub(crate) struct Margin(pub f64, pub f64);

impl Margin {
    pub const NONE: Self = Self(0.0, 0.0);
}

impl Reading {
    pub fn new(name: &str, fixed: f64, format: Format) -> Self {
        Self {
            name: name.into(),
            block: None,
            fixed: Some(fixed),
            format: Some(format),
            float: None,
        }
    }

    /// Whether fixed and float differ by more than rounding should make them.
    pub fn has_parted(&self) -> bool {
        let is_close = |twin: Twin, fixed: f64| (fixed - twin.value).abs() <= twin.margin;
        (self.float).is_some_and(|twin| !self.fixed.is_some_and(|fixed| is_close(twin, fixed)))
    }
}

impl Step {
    pub fn new(title: String) -> Self {
        Self {
            title,
            ..Self::default()
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<f64> {
        let mut readings = self.readings.iter();
        readings.rfind(|reading| reading.name == name)?.fixed
    }

    /// Gives the last reading of this name its twin, if the design has such a value.
    pub(crate) fn pair(&mut self, name: &str, float: impl Into<f64>, margin: Margin) {
        if let Some(reading) = self.readings.iter_mut().rfind(|r| r.name == name) {
            reading.float = Some(twin(float.into(), margin));
        }
    }

    /// Adds a reading that follows from the design's.
    pub(crate) fn derive(
        &mut self,
        name: &str,
        fixed: Option<f64>,
        float: Option<f32>,
        margin: Margin,
    ) {
        self.readings.push(Reading {
            name: name.into(),
            block: None,
            fixed,
            format: None,
            float: float.map(|value| twin(value.into(), margin)),
        });
    }
}

fn twin(value: f64, Margin(absolute, relative): Margin) -> Twin {
    Twin {
        value,
        margin: absolute.max(relative * value.abs()),
    }
}
