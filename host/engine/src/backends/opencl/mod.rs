//! The `opencl-float` and `opencl-fixed` backends.

mod fallback;
mod fixed;
mod float;

use std::num::NonZeroUsize;

use pulsegate_device::{Device, DeviceKind, Driver};
use pulsegate_hdl::opencl::Program;
use pulsegate_kernels::Properties;
use pulsegate_kernels::synthetic::Recipe;
use serde_json::{Map, Value};

use super::{BATCH_ITEMS, Backend, BackendName, Setup, fixed_point};
use crate::{Error, Kernel, Log, Result};
pub(crate) use fallback::Guarded;

/// What the OpenCL backends take.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// An index, or part of a name. By default a GPU comes first.
    pub device: Option<String>,
    pub driver: pulsegate_device::Options,
    /// If the device is missing or lost, go on with `float` or `fixed`, and warn of it.
    pub fall_back: bool,
}

pub(super) fn float<K: Kernel>(setup: &Setup<K>) -> Result<Box<dyn Backend<K>>> {
    Guarded::create(setup, BackendName::Float, |target| {
        Ok(Box::new(float::OnDevice::new(setup, target)))
    })
}

pub(super) fn fixed<K: Kernel>(setup: &Setup<K>) -> Result<Box<dyn Backend<K>>> {
    Guarded::create(setup, BackendName::Fixed, |target| {
        fixed_point::backend(setup, fixed::OnDevice::new(target, K::DETECTOR))
    })
}

/// A lost device stops a run, and any other trouble with one refuses it.
pub(crate) fn failure(error: pulsegate_device::Error) -> Error {
    match error {
        pulsegate_device::Error::Lost(cause) => Error::Stopped(cause),
        other => Error::refused(other),
    }
}

/// A device, and how to use it.
#[derive(Clone)]
pub(crate) struct Target {
    pub device: &'static Device,
    pub options: pulsegate_device::Options,
    log: Log,
}

impl Target {
    fn open(&self, program: &Program) -> Result<Driver> {
        Driver::open(self.device, program, &self.options, |warning| {
            self.log.warn_once(warning)
        })
        .map_err(failure)
    }

    /// Enough for several launches, so that transfers overlap with kernels.
    pub fn batch_items(&self, detector: Properties) -> usize {
        let batches = if self.device.kind == DeviceKind::Cpu {
            2
        } else {
            32
        };
        let usual = BATCH_ITEMS * batches * if detector.is_framed { 8 } else { 1 };
        self.options
            .launch_items
            .map_or(usual, |items: NonZeroUsize| {
                usual.max(items.get().min(1 << 22) * 3)
            })
    }

    fn summary(&self, driver: Option<&Driver>) -> Map<String, Value> {
        let seconds = driver.map_or(0.0, |driver| driver.kernel_time().as_secs_f64());
        Map::from_iter([
            ("device".into(), self.device.to_string().into()),
            ("kernel_seconds".into(), seconds.into()),
            (
                "bytes_sent".into(),
                driver.map_or(0, Driver::bytes_sent).into(),
            ),
        ])
    }

    pub fn wrong_answer(&self) -> Error {
        let binary = self
            .options
            .binary
            .as_ref()
            .map_or(String::new(), |path| format!(" with {}", path.display()));
        Error::refused(format!(
            "{}{binary} fails the known-answer test: its results are not the CPU's",
            self.device
        ))
    }
}

/// The inputs of the known-answer test: a few hundred items of each kind, in at most `capacity` channels.
pub(crate) fn questions<K: Kernel>(capacity: Option<usize>) -> impl Iterator<Item = Recipe> {
    let Properties {
        is_framed,
        takes_hits,
        ..
    } = K::DETECTOR;
    [false]
        .into_iter()
        .chain(takes_hits.then_some(true))
        .map(move |hits| {
            let mut recipe = Recipe::new(if is_framed { 1 } else { 2 }, 1);
            recipe.channels = Some(capacity.unwrap_or(usize::MAX).clamp(1, 64));
            (recipe.occupancy, recipe.hits) = ((!is_framed).then_some(1.0), hits);
            recipe
        })
}
