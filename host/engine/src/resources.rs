//! What a design takes of an FPGA.

use pulsegate_kernels::design::FixedPointKernel;
use pulsegate_sim::synth::{self, Method, Report};

use crate::design::tool_error;
use crate::{Error, Job, Kernel, Result};

/// Runs the open tools on the job's design. It takes minutes.
pub fn synthesise<K: Kernel>(job: &Job, method: Method) -> Result<Report> {
    let options = &job.backend_options.design;
    let kernel = K::FixedPoint::new(&options.parameters::<K>()?).map_err(Error::refused)?;
    let hardware = options.hardware(kernel.design())?;
    job.pool()?
        .install(|| synth::synthesise(&hardware, options.family, method))
        .map_err(tool_error)
}
