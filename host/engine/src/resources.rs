//! What a design takes of an FPGA.

use pulsegate_kernels::design::FixedPointKernel;
use pulsegate_sim::synth::{self, Method, Report};

use crate::design::{tool_error, with_room};
use crate::{Error, Job, Kernel, Result};

/// Runs the open tools on the job's design. It takes minutes.
pub fn synthesise<K: Kernel>(job: &Job, method: Method) -> Result<Report> {
    let design = job.backend_options.design.read::<K>()?;
    let parameters = with_room(&design.parameters, design.channels().rows())?;
    let kernel = K::FixedPoint::new(&parameters).map_err(Error::refused)?;
    let pipelining = design.pipelining();
    let hardware = pipelining.hardware(kernel.design())?;
    job.pool()?
        .install(|| synth::synthesise(&hardware, pipelining.family, method))
        .map_err(tool_error)
}
