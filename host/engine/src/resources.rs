//! What a design takes of an FPGA.

use std::time::Duration;

use pulsegate_hdl::Resources;
use pulsegate_kernels::design::FixedPointKernel;
use pulsegate_sim::synth::{self, CardParts, Method, Report};

use crate::design::{tool_error, with_room};
use crate::{Error, HcalOnCard, Job, Kernel, Result, card};

/// Runs the open tools on the job's design. It takes minutes. The router gets `limit` for each design.
pub fn synthesise<K: Kernel>(job: &Job, method: Method, limit: Duration) -> Result<Report> {
    let design = job.backend_options.design.read::<K>()?;
    if design.card().is_some() {
        return job.pool()?.install(|| of_card(job, method, limit));
    }
    let parameters = with_room(&design.parameters, design.channels().rows())?;
    let kernel = K::FixedPoint::new(&parameters).map_err(Error::refused)?;
    let pipelining = design.pipelining();
    let fitted = job.backend_options.design.fit(&design, kernel.design())?;
    let hardware = pipelining.hardware(&fitted.design)?;
    job.pool()?
        .install(|| synth::synthesise(&hardware, pipelining.family, method, limit))
        .map_err(tool_error)
}

fn of_card(job: &Job, method: Method, limit: Duration) -> Result<Report> {
    if method == Method::Whole {
        return Err(Error::refused("a card is too large for --whole"));
    }
    let design = job.backend_options.design.read::<HcalOnCard>()?;
    let (card, logic) = card::lay_out(&design)?;
    let (tiles, mut device) = (card.dies as u64, Resources::default());
    (device.lut, device.ff, device.dsp, device.bram, device.uram) =
        (card.lut, card.ff, card.dsp, card.bram, card.uram);
    let parts = CardParts {
        title: &card.title,
        hash: logic.hash(),
        device,
        modules: vec![("hub", logic.hub(), 1), ("tile", logic.tile(), tiles)],
        datapaths: vec![
            ("front", &logic.front, tiles),
            ("engine", &logic.engine, tiles * card.engines as u64),
        ],
        routed: logic.control_blocks().into(),
    };
    synth::synthesise_card(&parts, limit).map_err(tool_error)
}
