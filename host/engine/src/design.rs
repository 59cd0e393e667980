//! Which hardware a job means: a design file, and a capacity.

use std::path::PathBuf;
use std::sync::Arc;

use pulsegate_formats::read_settings;
use pulsegate_hdl::{Design, Family, Hardware};
use pulsegate_kernels::design::{DesignParameters, FixedPointKernel};
use pulsegate_sim::RtlError;

use crate::{Error, Kernel, Result};

pub(crate) type Parameters<K> = <<K as Kernel>::FixedPoint as FixedPointKernel>::Parameters;

/// Which hardware the fixed-point backends and the generators mean.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DesignOptions {
    /// A design file. Missing keys take their defaults.
    pub file: Option<PathBuf>,
    /// Channels in the tables. It overrides the file's; without either, the conditions decide.
    pub capacity: Option<usize>,
    /// The clock to pipeline for. It changes latencies, and never a result.
    pub clock_mhz: Option<f64>,
    /// The FPGAs to pipeline for. Like the clock, it never changes a result.
    pub family: Family,
}

impl DesignOptions {
    pub(crate) fn parameters<K: Kernel>(&self) -> Result<Parameters<K>> {
        let mut parameters: Parameters<K> = read_settings(self.file.as_deref(), &[])?;
        if let Some(capacity) = self.capacity {
            parameters.set_capacity(capacity).map_err(Error::refused)?;
        }
        Ok(parameters)
    }

    pub(crate) fn hardware(&self, design: &Arc<Design>) -> Result<Hardware> {
        Hardware::for_device(design.clone(), self.family, self.clock_mhz).map_err(Error::refused)
    }
}

pub(crate) fn tool_error(error: RtlError) -> Error {
    match error {
        RtlError::Io { .. } | RtlError::Protocol(_) => Error::stopped(error),
        _ => Error::refused(error),
    }
}

/// These parameters, with room for `channels` unless they fix the capacity. Capacities are powers
/// of two, so that one compiled simulator serves many sets of conditions.
pub(crate) fn with_room<P: DesignParameters>(parameters: &P, channels: usize) -> Result<P> {
    let mut sized = parameters.clone();
    if parameters.capacity().is_none() {
        let capacity = channels.next_power_of_two().max(P::DEFAULT_CAPACITY);
        sized.set_capacity(capacity).map_err(Error::refused)?;
    }
    Ok(sized)
}
