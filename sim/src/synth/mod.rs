//! Resources and timing from open tools.

mod card;
mod cells;
mod mapped;
mod paths;
mod route;
mod text;
mod yosys;

use std::collections::BTreeMap;
use std::time::Duration;

pub use card::{CardParts, Shares, synthesise_card};
use mapped::Cone;
pub use pulsegate_hdl::Family;
use pulsegate_hdl::{Hardware, Resources};
use serde::Serialize;

use crate::RtlError;

const FORMAT_VERSION: u32 = 1;
/// What the router gets for each design, unless it is given another time.
pub const TIME_LIMIT: Duration = Duration::from_secs(1800);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Each distinct part of the datapath is mapped once, and counted as often as it occurs.
    /// Nothing is optimised across parts, and paths through several are followed bit by bit.
    #[default]
    Parts,
    /// The generated Verilog is mapped as it is, which takes far longer.
    Whole,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Figures {
    pub name: String,
    /// How often it occurs in the whole. The counts are of one.
    pub instances: u64,
    #[serde(flatten)]
    pub resources: Resources,
    /// `lut`, `ff` and `dsp` take each product, with its sum and its registers, as one DSP slice, which
    /// Yosys cannot do. Otherwise they are as measured, like the other counts.
    pub is_packed_by_rule: bool,
    /// As Yosys measures them.
    pub plain_lut: u64,
    pub plain_ff: u64,
    pub plain_dsp: u64,
    /// The most between two registers. A carry chain counts as one.
    pub logic_levels: u32,
    pub fmax_mhz: f64,
    /// By place and route. Otherwise the clock is estimated from the levels.
    pub fmax_is_measured: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub version: u32,
    pub family: Family,
    pub method: Method,
    /// The design's hash.
    pub design: String,
    #[serde(flatten)]
    pub total: Figures,
    /// By parts: each stage, then the tables with the control bus, then the shell. Of a card: its parts.
    pub stages: Vec<Figures>,
    /// By parts: each block with all that lies in it, named by its stage and its path, joined by dots.
    pub blocks: Vec<Figures>,
    /// For `xcup`, what `generate` estimates.
    pub estimate: Option<Resources>,
    /// For `ecp5`, why the design was not placed and routed.
    pub not_routed: Option<String>,
    /// For a card: the modules that every byte or hit passes, each routed alone on an ECP5.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub routed: Vec<Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shares: Option<Shares>,
}

impl Figures {
    fn measured(name: &str, cone: &Cone, family: Family) -> Self {
        let (Resources { lut, ff, dsp, .. }, logic_levels) = (cone.resources, cone.levels);
        Self {
            name: name.into(),
            instances: 1,
            resources: cone.resources,
            is_packed_by_rule: false,
            plain_lut: lut,
            plain_ff: ff,
            plain_dsp: dsp,
            logic_levels,
            fmax_mhz: family.megahertz_with(logic_levels.into()).round(),
            fmax_is_measured: false,
        }
    }

    fn sum(name: &str, parts: &[Self], family: Family) -> Self {
        let mut total = Self::measured(name, &Cone::default(), family);
        parts.iter().for_each(|part| total.add(part, family));
        total
    }

    fn add(&mut self, part: &Self, family: Family) {
        (0..part.instances).for_each(|_| self.resources += part.resources);
        self.is_packed_by_rule |= part.is_packed_by_rule;
        self.plain_lut += part.instances * part.plain_lut;
        self.plain_ff += part.instances * part.plain_ff;
        self.plain_dsp += part.instances * part.plain_dsp;
        self.logic_levels = self.logic_levels.max(part.logic_levels);
        self.fmax_mhz = family.megahertz_with(self.logic_levels.into()).round();
    }

    fn times(self, instances: u64) -> Self {
        Self { instances, ..self }
    }

    fn routed_at(self, fmax_mhz: f64) -> Self {
        Self {
            fmax_mhz,
            fmax_is_measured: true,
            ..self
        }
    }
}

/// Runs Yosys, on as many cores as the current `rayon` pool has. An ECP5 design is then routed, for at most `limit`.
pub fn synthesise(
    hardware: &Hardware,
    family: Family,
    method: Method,
    limit: Duration,
) -> Result<Report, RtlError> {
    let name = hardware.design().name();
    let (mut mapped, mut stages, mut blocks) = (None, Vec::new(), Vec::new());
    let mut total = match method {
        Method::Parts => {
            let (parts, shell) = rayon::join(
                || by_parts(hardware, family),
                || yosys::shell(hardware, family),
            );
            (stages, blocks) = parts?;
            stages.push(Figures::measured("shell", &shell?, family));
            Figures::sum(name, &stages, family)
        }
        Method::Whole => {
            let (cone, _) = mapped.insert(yosys::whole(hardware, family)?);
            Figures::measured(name, cone, family)
        }
    };
    let mut not_routed = None;
    if family == Family::Ecp5 {
        let map = || mapped.map_or_else(|| yosys::whole(hardware, family), Ok);
        match route::fmax(total.resources, hardware.target_mhz(), limit, map)? {
            Ok(fmax) => total = total.routed_at(fmax),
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
        routed: Vec::new(),
        shares: None,
    })
}

/// Of the datapath's stages, and of its blocks.
fn by_parts(hardware: &Hardware, family: Family) -> Result<(Vec<Figures>, Vec<Figures>), RtlError> {
    let parts = hardware.parts();
    let shapes = yosys::shapes(&parts, family)?;
    let design = hardware.design();
    let empty = |name: &str| Figures::sum(name, &[], family);
    let names = hardware.stages().iter().map(|stage| stage.name.as_str());
    let mut stages = Vec::from_iter(names.chain(["tables and control"]).map(empty));
    let (mut blocks, mut levels_after) = (BTreeMap::new(), Vec::<Vec<u32>>::new());
    for part in &parts.parts {
        let &(resources, ref paths) = &shapes[part.shape];
        let mut before = vec![0; parts.shapes[part.shape].input_bits as usize];
        for &(earlier, low) in &part.after {
            let bits = &levels_after[earlier];
            before[low as usize..][..bits.len()].copy_from_slice(bits);
        }
        let (levels, outputs) = paths.levels(&before);
        levels_after.push(outputs);
        let mut own = Figures::measured("", &Cone { resources, levels }, family);
        if part.is_dsp && family == Family::Xcup {
            (own.resources, own.is_packed_by_rule) = (Resources::default(), true);
            own.resources.dsp = 1;
        }
        let stage = part.stage.unwrap_or(stages.len() - 1);
        stages[stage].add(&own, family);
        let around = part.block.map(|block| design.nesting(block));
        for block in around.unwrap_or_default() {
            let name = || format!("{}.{}", stages[stage].name, design.block_path(block));
            let figures = blocks.entry((stage, design.nesting(block)));
            figures.or_insert_with(|| empty(&name())).add(&own, family);
        }
    }
    Ok((stages, blocks.into_values().collect()))
}
