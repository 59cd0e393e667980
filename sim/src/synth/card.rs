//! A card's resources: each of its parts once, and counted as often as it occurs.

use pulsegate_hdl::rtl::Module;
use pulsegate_hdl::{Hardware, Resources};
use rayon::prelude::*;
use serde::Serialize;

use super::{FORMAT_VERSION, Family, Figures, Method, Report, by_parts, route, yosys};
use crate::RtlError;

pub struct CardParts<'a> {
    pub title: &'a str,
    pub hash: u64,
    /// What the device has.
    pub device: Resources,
    /// Each with its name and its number. A module's datapaths are not counted with it.
    pub modules: Vec<(&'static str, Module, u64)>,
    pub datapaths: Vec<(&'static str, &'a Hardware, u64)>,
    /// The modules that are routed on an ECP5.
    pub routed: Vec<(&'static str, Module)>,
}

/// How much of its device a card takes, from 0 to 1. The LUTs include those that are memories.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shares {
    pub device: String,
    pub lut: f64,
    pub ff: f64,
    pub dsp: f64,
    pub bram: f64,
    pub uram: f64,
}

/// The clock that the routed modules are asked for.
const ROUTED_MHZ: f64 = 100.0;

pub fn synthesise_card(card: &CardParts, limit: std::time::Duration) -> Result<Report, RtlError> {
    let family = Family::Xcup;
    let module = |(name, module, count): &(&str, Module, u64)| {
        let (cone, _) = yosys::module(module, family)?;
        let whole = Figures::measured(name, &cone, family).times(*count);
        Ok((whole, Vec::new()))
    };
    let datapath = |&(name, hardware, instances): &(&str, &Hardware, u64)| {
        let (stages, _) = by_parts(hardware, family)?;
        let whole = Figures::sum(name, &stages, family).times(instances);
        let own = stages.into_iter().map(|stage| Figures {
            name: format!("{name}.{}", stage.name),
            ..stage
        });
        Ok((whole, own.collect()))
    };
    let datapaths = card.datapaths.par_iter().map(datapath);
    let parts = card.modules.par_iter().map(module).chain(datapaths);
    let (stages, blocks): (Vec<_>, Vec<Vec<_>>) = parts.collect::<Result<_, RtlError>>()?;

    let route = |(name, module): &(&str, Module)| {
        let (cone, folder) = yosys::module(module, Family::Ecp5)?;
        let fmax = route::fmax(cone.resources, ROUTED_MHZ, limit, || Ok((cone, folder)))?;
        Ok(fmax.map(|fmax| Figures::measured(name, &cone, Family::Ecp5).routed_at(fmax)))
    };
    let routed = card.routed.par_iter().map(route);
    let routed: Vec<_> = routed.collect::<Result<_, RtlError>>()?;

    let total = Figures::sum("card", &stages, family);
    let used = total.resources;
    let share = |used: u64, all: u64| used as f64 / all as f64;
    Ok(Report {
        version: FORMAT_VERSION,
        family,
        method: Method::Parts,
        design: format!("{:016x}", card.hash),
        total,
        stages,
        blocks: blocks.concat(),
        estimate: None,
        not_routed: routed.iter().find_map(|outcome| outcome.clone().err()),
        routed: routed.into_iter().flatten().collect(),
        shares: Some(Shares {
            device: card.title.into(),
            lut: share(used.lut + used.lut_ram, card.device.lut),
            ff: share(used.ff, card.device.ff),
            dsp: share(used.dsp, card.device.dsp),
            bram: share(used.bram, card.device.bram),
            uram: share(used.uram, card.device.uram),
        }),
    })
}
