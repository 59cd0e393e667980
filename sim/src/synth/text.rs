//! A report as a table.

use std::fmt;

use pulsegate_hdl::Resources;

use super::{Figures, Method, Report, Shares, route};

fn row(out: &mut fmt::Formatter, figures: &Figures) -> fmt::Result {
    let Figures {
        name,
        instances,
        logic_levels,
        fmax_mhz,
        ..
    } = figures;
    let name = match name.rsplit_once('.') {
        Some((_, own)) => "  ".repeat(name.matches('.').count()) + own,
        None if *instances > 1 => format!("{name}, each of {instances}"),
        None => name.clone(),
    };
    let Resources {
        lut,
        lut_ram,
        ff,
        dsp,
        bram,
        uram,
        ..
    } = figures.resources;
    let source = match figures.fmax_is_measured {
        true => &format!("measured on an {}", route::DEVICE),
        false => "estimated from the levels",
    };
    let mark = if figures.is_packed_by_rule { '*' } else { ' ' };
    writeln!(
        out,
        "{name:22}{lut:>9}{mark}{lut_ram:>8}{ff:>9}{mark}{dsp:>5}{mark}{bram:>5}{uram:>6}{logic_levels:>8}  {fmax_mhz:.0}, {source}"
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
            let own = self
                .blocks
                .iter()
                .filter(|block| block.name.starts_with(&prefix));
            [stage]
                .into_iter()
                .chain(own)
                .try_for_each(|figures| row(out, figures))?;
        }
        row(out, &self.total)?;
        if !self.routed.is_empty() {
            writeln!(out, "Routed alone, for ecp5:")?;
        }
        self.routed
            .iter()
            .try_for_each(|figures| row(out, figures))?;
        if let Some(Shares {
            device,
            lut,
            ff,
            dsp,
            bram,
            uram,
        }) = &self.shares
        {
            let [lut, ff, dsp, bram, uram] =
                [lut, ff, dsp, bram, uram].map(|share| format!("{:.1}%", 100.0 * share));
            writeln!(
                out,
                "Of the {device} that is {lut} of the LUTs with LUT RAM, {ff} of the registers, {dsp} of the DSPs, {bram} of the RAM blocks and {uram} of the URAM."
            )?;
        }
        if let Figures {
            is_packed_by_rule: true,
            plain_lut,
            plain_ff,
            plain_dsp,
            ..
        } = self.total
        {
            writeln!(
                out,
                "* Packed by rule: each product with its sum and its registers is one DSP slice. Yosys packs none, and measures {plain_lut} LUT, {plain_ff} FF and {plain_dsp} DSP."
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
