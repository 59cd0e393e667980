//! The one place that chooses a backend.

mod args;
mod diagnosis;
mod direct;
mod fixed_point;
mod model;
mod opencl;
mod prepared;
mod rtl;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use pulsegate_kernels::{Batch, Simd, find_name};
use pulsegate_sim::Simulator;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{DesignOptions, Error, Kernel, Log, Result};
pub use args::{BackendArgs, Purpose};
pub(crate) use diagnosis::passes;
pub(crate) use direct::Direct;
pub(crate) use model::interpret;
pub use opencl::DeviceOptions;
pub(crate) use opencl::{Guarded, Target as DeviceTarget, failure as device_failure, questions};
pub(crate) use prepared::Prepared;

/// Digis, hits or digits in a batch, unless a backend asks for another number.
pub(crate) const BATCH_ITEMS: usize = 20_000;

/// Reconstructs batches. It is made and used on one thread, inside the job's `rayon` pool.
pub trait Backend<K: Kernel> {
    /// Called before the first batch, and again whenever the conditions change.
    fn load(&mut self, conditions: &Arc<K::Conditions>) -> Result<()>;

    /// One outcome for each item, in order. A batch has whole events and at least one item.
    fn reconstruct(&mut self, batch: &Batch<K::Item>) -> Result<Vec<K::Outcome>>;

    /// Takes back outcomes that have been used. Fresh memory for a long batch costs more than filling it.
    fn reuse(&mut self, _spent: Vec<K::Outcome>) {}

    /// A batch ends with the event that brings it to this many digis, hits or digits.
    fn batch_items(&self) -> usize {
        BATCH_ITEMS
    }

    /// Further fields of the run's summary, such as `cycles` or `device`.
    fn summary(&self) -> Map<String, Value> {
        Map::new()
    }

    /// Whether the CPU has taken over from a device that was missing or lost.
    fn has_fallen_back(&self) -> bool {
        false
    }
}

/// What only some backends take.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BackendOptions {
    /// The instruction set of `float` and `fixed`.
    pub simd: Simd,
    /// For the fixed-point backends.
    pub design: DesignOptions,
    /// For the OpenCL backends.
    pub device: DeviceOptions,
    /// What executes `rtl`.
    pub simulator: Simulator,
    /// `rtl` idles its source and pushes back at random, from this seed.
    pub stall_seed: Option<u64>,
    /// A fixed-point backend also counts its passes, and the signals behind its `imprecise` rows.
    pub(crate) diagnose: bool,
}

impl BackendOptions {
    /// A backend with these options, for callers that bring their own conditions and batches.
    pub fn create<K: Kernel>(
        &self,
        name: BackendName,
        settings: &K::Settings,
        log: &Log,
    ) -> Result<Box<dyn Backend<K>>> {
        choose(name, &self.setup(settings, log))
    }

    pub(crate) fn setup<'a, K: Kernel>(
        &'a self,
        settings: &'a K::Settings,
        log: &'a Log,
    ) -> Setup<'a, K> {
        Setup {
            settings,
            options: self,
            log,
        }
    }
}

/// What a backend is made from.
#[non_exhaustive]
pub struct Setup<'a, K: Kernel> {
    pub settings: &'a K::Settings,
    pub options: &'a BackendOptions,
    /// For [`Log::warn_once`].
    pub log: &'a Log,
}

fn choose<K: Kernel>(name: BackendName, setup: &Setup<K>) -> Result<Box<dyn Backend<K>>> {
    if let Some(own) = K::own_backend(name, setup) {
        return own;
    }
    let (settings, simd) = (setup.settings, setup.options.simd);
    match name {
        BackendName::Reference | BackendName::Float => {
            Ok(Box::new(Direct::new(name, settings, simd)))
        }
        BackendName::Fixed => fixed_point::backend(setup, model::Interpreter::new(simd)),
        BackendName::Rtl => fixed_point::backend(setup, rtl::Simulation::new(setup.options)),
        BackendName::OpenclFixed => opencl::fixed(setup),
        BackendName::OpenclFloat => opencl::float(setup),
    }
}

/// What does the reconstruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BackendName {
    /// Plain scalar floats, operation for operation as the experiments' code.
    Reference,
    /// The tuned CPU path.
    Float,
    /// The bit-exact CPU model of the hardware.
    Fixed,
    /// The generated design, clock by clock.
    Rtl,
    OpenclFixed,
    OpenclFloat,
}

impl BackendName {
    const NAMES: [(Self, &str); 6] = [
        (Self::Reference, "reference"),
        (Self::Float, "float"),
        (Self::Fixed, "fixed"),
        (Self::Rtl, "rtl"),
        (Self::OpenclFixed, "opencl-fixed"),
        (Self::OpenclFloat, "opencl-float"),
    ];

    /// All such backends must agree bit for bit.
    pub(crate) fn is_fixed_point(self) -> bool {
        matches!(self, Self::Fixed | Self::Rtl | Self::OpenclFixed)
    }

    /// Whether it runs on an OpenCL device.
    pub fn uses_device(self) -> bool {
        matches!(self, Self::OpenclFixed | Self::OpenclFloat)
    }

    /// The backend that does the same arithmetic on the CPU alone.
    pub fn on_cpu(self) -> Self {
        match self {
            Self::Reference => self,
            Self::Float | Self::OpenclFloat => Self::Float,
            Self::Fixed | Self::Rtl | Self::OpenclFixed => Self::Fixed,
        }
    }
}

impl fmt::Display for BackendName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for BackendName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let position = find_name("backend", name, &Self::NAMES.map(|(_, name)| name));
        Ok(Self::NAMES[position.map_err(Error::Refused)?].0)
    }
}
