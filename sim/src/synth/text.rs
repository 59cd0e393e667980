//! A report as a table.

use std::fmt;

use super::{Figures, Method, Report, route};

fn row(out: &mut fmt::Formatter, figures: &Figures) -> fmt::Result {
    let (name, instances, own) = (&figures.name, figures.instances, figures.resources);
    let name = match name.rsplit_once('.') {
        Some((_, own)) => "  ".repeat(name.matches('.').count()) + own,
        None if instances > 1 => format!("{name}, each of {instances}"),
        None => name.clone(),
    };
    let source = match figures.fmax_is_measured {
        true => &format!("measured on an {}", route::DEVICE),
        false => "estimated from the levels",
    };
    let (levels, fmax) = (figures.logic_levels, figures.fmax_mhz);
    let mark = if figures.is_packed_by_rule { '*' } else { ' ' };
    writeln!(
        out,
        "{name:22}{:>9}{mark}{:>8}{:>9}{mark}{:>5}{mark}{:>5}{:>6}{levels:>8}  {fmax:.0}, {source}",
        own.lut, own.lut_ram, own.ff, own.dsp, own.bram, own.uram
    )
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "{:22}{:>9}{:>9}{:>9}{:>6}{:>6}{:>6}{:>8}  Fmax in MHz",
            "", "LUT", "LUT RAM", "FF", "DSP", "RAM", "URAM", "levels"
        )?;
        for stage in &self.stages {
            let prefix = format!("{}.", stage.name);
            row(out, stage)?;
            for block in &self.blocks {
                if block.name.starts_with(&prefix) {
                    row(out, block)?;
                }
            }
        }
        row(out, &self.total)?;
        if !self.routed.is_empty() {
            writeln!(out, "Routed alone, for ecp5:")?;
        }
        self.routed
            .iter()
            .try_for_each(|figures| row(out, figures))?;
        if let Some(own) = &self.shares {
            let (device, shares) = (&own.device, [own.lut, own.ff, own.dsp, own.bram, own.uram]);
            let [lut, ff, dsp, bram, uram] = shares.map(|share| format!("{:.1}%", 100.0 * share));
            writeln!(
                out,
                "Of the {device} that is {lut} of the LUTs with LUT RAM, {ff} of the registers, {dsp} of the DSPs, {bram} of the RAM blocks and {uram} of the URAM."
            )?;
        }
        if self.total.is_packed_by_rule {
            let total = &self.total;
            let (lut, ff, dsp) = (total.plain_lut, total.plain_ff, total.plain_dsp);
            writeln!(
                out,
                "* Packed by rule: each product with its sum and its registers is one DSP slice. Yosys packs none, and measures {lut} LUT, {ff} FF and {dsp} DSP."
            )?;
        }
        if let Some(estimate) = self.estimate {
            writeln!(out, "The instant estimate was {estimate}.")?;
        }
        if let Some(reason) = &self.not_routed {
            writeln!(out, "It was not placed and routed: {reason}.")?;
        }
        let method = match self.method {
            Method::Parts => "part by part",
            Method::Whole => "on the whole design",
        };
        write!(
            out,
            "Resources and levels are measured by Yosys for {}, {method}. RAM is in the family's smallest blocks.",
            self.family.name()
        )
    }
}
