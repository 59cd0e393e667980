//! The `opencl-float` and `opencl-fixed` backends.

mod fallback;
mod fixed;
mod float;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pulsegate_device::{Device, DeviceKind, Driver, Usage};
use pulsegate_hdl::opencl::Program;
use pulsegate_kernels::synthetic::Recipe;
use serde_json::{Map, Value};

use super::{BATCH_ITEMS, Backend, BackendName, Setup, fixed_point};
use crate::{Error, Kernel, Log, Result};
pub(crate) use fallback::Guarded;

/// What the OpenCL backends take.
#[derive(Clone, Debug, Default, clap::Args)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// The OpenCL device: its index in `pulsegate devices`, or part of its name [default: the first GPU]
    #[arg(long, value_name = "NAME_OR_INDEX")]
    pub device: Option<String>,
    /// A prebuilt program for the device: an .xclbin, an .aocx, or a .bin from `generate`
    #[arg(long, value_name = "FILE")]
    pub binary: Option<PathBuf>,
    /// Where to go on if the device is missing or lost [default: nowhere]
    #[arg(long, ignore_case = true, value_name = "WHERE")]
    pub fallback: Option<Fallback>,
    /// Work-items in an OpenCL work-group; results never depend on it [default: 128 on a GPU, else 64]
    #[arg(long, value_name = "N")]
    pub work_group_size: Option<NonZeroUsize>,
    /// The most items in one OpenCL launch; results never depend on it [default: 8 MiB of them]
    #[arg(long, value_name = "N")]
    pub launch_items: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Fallback {
    /// The float or the fixed backend
    Cpu,
}

pub(super) fn float<K: Kernel>(setup: &Setup<K>) -> Result<Box<dyn Backend<K>>> {
    Guarded::create(setup, BackendName::Float, |target| {
        Ok(Box::new(float::OnDevice::new(setup, target)))
    })
}

pub(super) fn fixed<K: Kernel>(setup: &Setup<K>) -> Result<Box<dyn Backend<K>>> {
    Guarded::create(setup, BackendName::Fixed, |target| {
        fixed_point::backend(setup, fixed::OnDevice::new(target))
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
    is_framed: bool,
    log: Log,
}

impl Target {
    fn find<K: Kernel>(setup: &Setup<K>) -> Result<Self, pulsegate_device::Error> {
        let given = &setup.options.device;
        Ok(Self {
            device: Device::find_for(given.device.as_deref(), given.binary.as_deref())?,
            options: pulsegate_device::Options {
                binary: given.binary.clone(),
                work_group_size: given.work_group_size,
                launch_items: given.launch_items,
            },
            is_framed: K::DETECTOR.is_framed,
            log: setup.log.clone(),
        })
    }

    fn open(&self, program: &Program) -> Result<Driver> {
        let warn = |warning| self.log.warn_once(warning);
        Driver::open(self.device, program, &self.options, warn).map_err(failure)
    }

    /// Enough for several launches, so that transfers overlap with kernels.
    pub fn batch_items(&self) -> usize {
        let is_cpu = self.device.kind == DeviceKind::Cpu;
        let batches = if is_cpu { 2 } else { 32 };
        let usual = BATCH_ITEMS * batches * if self.is_framed { 8 } else { 1 };
        let launch = self.options.launch_items.map_or(0, NonZeroUsize::get);
        usual.max(launch.min(1 << 22) * 3)
    }

    /// `usage` is that of its driver, once it has one.
    pub fn summary(&self, usage: Option<Usage>) -> Map<String, Value> {
        let usage = usage.unwrap_or_default();
        let seconds = usage.kernel_time.as_secs_f64();
        Map::from_iter([
            ("device".into(), self.device.to_string().into()),
            ("kernel_seconds".into(), seconds.into()),
            ("bytes_sent".into(), usage.bytes_sent.into()),
            ("bytes_fetched".into(), usage.bytes_fetched.into()),
        ])
    }

    pub fn wrong_answer(&self) -> Error {
        let binary = self.options.binary.as_ref();
        let binary = binary.map_or(String::new(), |path| format!(" with {}", path.display()));
        Error::refused(format!(
            "{}{binary} fails the known-answer test: its results are not the CPU's",
            self.device
        ))
    }
}

/// The inputs of the known-answer test: a few hundred items of each kind, in at most `capacity` channels.
pub(crate) fn questions<K: Kernel>(capacity: Option<usize>) -> impl Iterator<Item = Recipe> {
    let is_framed = K::DETECTOR.is_framed;
    let recipe = |hits| {
        let mut recipe = Recipe::new(if is_framed { 1 } else { 2 }, 1);
        recipe.channels = Some(capacity.unwrap_or(usize::MAX).clamp(1, 64));
        (recipe.occupancy, recipe.hits) = ((!is_framed).then_some(1.0), hits);
        recipe
    };
    let of_hits = K::DETECTOR.takes_hits.then(|| recipe(true));
    [recipe(false)].into_iter().chain(of_hits)
}
