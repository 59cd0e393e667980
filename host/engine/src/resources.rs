//! What a design takes of an FPGA.

use std::time::Duration;

use pulsegate_hdl::{Family, Hardware, Resources};
use pulsegate_kernels::Outline;
use pulsegate_sim::synth::{self, CardParts, Method, Report};

use crate::design::{DesignFile, Parameters, tool_error, with_room};
use crate::{AnyKernel, Error, HcalOnCard, Job, Kernel, Result, card, require_for};

/// Runs the open tools on the job's design. It takes minutes. The router gets `limit` for each design.
pub fn synthesise<K: Kernel>(job: &Job, method: Method, limit: Duration) -> Result<Report> {
    // Settings are data at run time, unless they choose among kernels.
    let has_choice = |kernel: &Outline| {
        AnyKernel::named(kernel.name).is_ok_and(|own| own.variants().next().is_some())
    };
    let has_settings = job.config.is_some() || !job.overrides.is_empty();
    require_for::<K>("--config or --set", has_settings, has_choice)?;
    job.settings::<K::Settings>()?;
    let design = job.backend_options.design.read::<K>()?;
    if design.card().is_some() {
        return job.pool()?.install(|| of_card(job, method, limit));
    }
    let (hardware, pipelining) = (hardware::<K>(job, &design)?, design.pipelining());
    job.pool()?
        .install(|| synth::synthesise(&hardware, pipelining.family, method, limit))
        .map_err(tool_error)
}

/// What the job's design takes of an UltraScale+ device, at once and without any tool.
pub fn estimate<K: Kernel>(job: &Job) -> Result<Resources> {
    let design = job.backend_options.design.read::<K>()?;
    match design.card().is_none() && design.pipelining().family == Family::Xcup {
        true => Ok(hardware::<K>(job, &design)?.estimate()),
        false => Err(Error::refused(
            "an estimate is of one kernel on xcup; synth measures the others",
        )),
    }
}

fn hardware<K: Kernel>(job: &Job, design: &DesignFile<Parameters<K>>) -> Result<Hardware> {
    let parameters = with_room(&design.parameters, design.channels().rows())?;
    let (.., hardware) = job.backend_options.design.build::<K>(design, &parameters)?;
    Ok(hardware)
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
