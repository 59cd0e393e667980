//! Resources and timing from open tools.

mod cells;
mod mapped;
mod route;
mod yosys;

use std::collections::BTreeMap;
use std::fmt;

pub use pulsegate_hdl::Family;
use pulsegate_hdl::{Hardware, Resources};
use serde::{Deserialize, Serialize};

use crate::RtlError;

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// Each distinct part of the datapath is mapped once, and counted as often as it occurs.
    /// Nothing is optimised across parts, and the levels of parts in a row are added.
    #[default]
    Parts,
    /// The generated Verilog is mapped as it is, which takes far longer.
    Whole,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Figures {
    pub name: String,
    #[serde(flatten)]
    pub resources: Resources,
    /// The most between two registers. A carry chain counts as one.
    pub logic_levels: u32,
    pub fmax_mhz: f64,
    /// By place and route. Otherwise the clock is estimated from the levels.
    pub fmax_is_measured: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub version: u32,
    pub family: Family,
    pub method: Method,
    /// The design's hash.
    pub design: String,
    #[serde(flatten)]
    pub total: Figures,
    /// By parts: each stage, then the tables with the control bus, then the shell.
    pub stages: Vec<Figures>,
    /// By parts: each block with all that lies in it, named by its stage and its path, joined by dots.
    #[serde(default)]
    pub blocks: Vec<Figures>,
    /// For `xcup`, what `generate` estimates.
    pub estimate: Option<Resources>,
    /// For `ecp5`, why the design was not placed and routed.
    pub not_routed: Option<String>,
}

impl Figures {
    fn new(name: &str, resources: Resources, logic_levels: u32, family: Family) -> Self {
        Self {
            name: name.into(),
            resources,
            logic_levels,
            fmax_mhz: family.megahertz_with(logic_levels.into()).round(),
            fmax_is_measured: false,
        }
    }
}

/// Runs Yosys, on as many cores as the current `rayon` pool has. An ECP5 design is then routed.
pub fn synthesise(hardware: &Hardware, family: Family, method: Method) -> Result<Report, RtlError> {
    let name = hardware.design().name();
    let (mut mapped, mut blocks) = (None, Vec::new());
    let (mut total, stages) = match method {
        Method::Parts => {
            let stages;
            (stages, blocks) = by_parts(hardware, family)?;
            let resources = stages.iter().map(|stage| stage.resources).sum();
            let levels = stages
                .iter()
                .map(|stage| stage.logic_levels)
                .fold(0, u32::max);
            (Figures::new(name, resources, levels, family), stages)
        }
        Method::Whole => {
            let (cone, folder) = yosys::whole(hardware, family)?;
            mapped = Some((cone, folder));
            (
                Figures::new(name, cone.resources, cone.levels, family),
                Vec::new(),
            )
        }
    };
    let mut not_routed = None;
    if family == Family::Ecp5 {
        match route::fmax(hardware, total.resources, mapped)? {
            Ok(fmax) => (total.fmax_mhz, total.fmax_is_measured) = (fmax, true),
            Err(reason) => not_routed = Some(reason),
        }
    }
    let design = format!("{:016x}", hardware.design().hash());
    Ok(Report {
        version: FORMAT_VERSION,
        family,
        method,
        design,
        total,
        stages,
        blocks,
        estimate: (family == Family::Xcup).then(|| hardware.estimate()),
        not_routed,
    })
}

/// Of the stages, and of the blocks.
fn by_parts(hardware: &Hardware, family: Family) -> Result<(Vec<Figures>, Vec<Figures>), RtlError> {
    let parts = hardware.parts();
    let (cones, shell) = rayon::join(
        || yosys::shapes(&parts.shapes, family),
        || yosys::shell(hardware, family),
    );
    let (cones, shell) = (cones?, shell?);
    let (design, stages) = (hardware.design(), hardware.stages());
    let mut blocks: BTreeMap<_, (Resources, u32)> = BTreeMap::new();
    let mut totals = vec![(Resources::default(), 0); stages.len() + 1];
    let mut levels_after: Vec<u32> = Vec::new();
    for part in &parts.parts {
        let cone = cones[part.shape];
        let before = part
            .after
            .iter()
            .map(|&earlier| levels_after[earlier])
            .fold(0, u32::max);
        levels_after.push(before + cone.output_levels);
        let add = |(resources, levels): &mut (Resources, u32)| {
            *resources += cone.resources;
            *levels = (*levels).max(before + cone.levels);
        };
        let stage = part.stage.unwrap_or(stages.len());
        add(&mut totals[stage]);
        for block in part
            .block
            .into_iter()
            .flat_map(|block| design.nesting(block))
        {
            add(blocks
                .entry((stage, design.nesting(block), block))
                .or_default());
        }
    }
    totals.push((shell.resources, shell.levels));
    let names = stages
        .iter()
        .map(|stage| stage.name.as_str())
        .chain(["tables and control", "shell"]);
    let figures = |name: &str, (resources, levels)| Figures::new(name, resources, levels, family);
    let blocks = blocks.into_iter().map(|((stage, _, block), total)| {
        let name = format!("{}.{}", stages[stage].name, design.block_path(block));
        figures(&name, total)
    });
    let by_stage = names.zip(totals).map(|(name, total)| figures(name, total));
    Ok((by_stage.collect(), blocks.collect()))
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "{:20}{:>9}{:>9}{:>9}{:>6}{:>6}{:>8}  Fmax in MHz",
            "", "LUT", "LUT RAM", "FF", "DSP", "RAM", "levels"
        )?;
        let with_blocks = |stage| {
            let prefix = format!("{}.", (stage as &Figures).name);
            let own = (self.blocks.iter()).filter(move |block| block.name.starts_with(&prefix));
            [stage].into_iter().chain(own)
        };
        for Figures {
            name,
            resources,
            logic_levels,
            fmax_mhz,
            fmax_is_measured,
        } in self
            .stages
            .iter()
            .flat_map(with_blocks)
            .chain([&self.total])
        {
            let name = match name.rsplit_once('.') {
                Some((_, own)) => "  ".repeat(name.matches('.').count()) + own,
                None => name.clone(),
            };
            let Resources {
                lut,
                lut_ram,
                ff,
                dsp,
                bram,
                ..
            } = resources;
            let source = if *fmax_is_measured {
                &format!("measured on an {}", route::DEVICE)
            } else {
                "estimated from the levels"
            };
            writeln!(
                out,
                "{name:20}{lut:>9}{lut_ram:>9}{ff:>9}{dsp:>6}{bram:>6}{logic_levels:>8}  {fmax_mhz:.0}, {source}"
            )?;
        }
        if let Some(estimate) = self.estimate {
            writeln!(out, "The instant estimate was {estimate}.")?;
        }
        if let Some(reason) = &self.not_routed {
            writeln!(out, "It was not placed and routed: {reason}.")?;
        }
        let method = match self.method {
            Method::Parts => "part by part, so the levels are an upper bound",
            Method::Whole => "on the whole design",
        };
        write!(
            out,
            "Resources and levels are measured by Yosys for {}, {method}. RAM is in the family's smallest blocks.",
            self.family.name()
        )
    }
}
