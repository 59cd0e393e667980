//! The report's part on truth.

use maud::{Markup, html};
use pulsegate_sim::compare::{ChargeBin, EnergyBin};

use super::super::truth::TruthRecord;
use super::figure;
use super::plots::{AMBER, Curve, GREEN, INK, Mark, RED, Scale, curves};

/// A simple method's response beyond this would flatten the others.
const HIGHEST_RESPONSE: f64 = 2.0;

fn middle(low: f64, high: Option<f64>) -> f64 {
    (low.max(0.05) * high.unwrap_or(2.0 * low)).sqrt()
}

const OURS: Mark = Mark::Dot(INK);
const THEIRS: Mark = Mark::Ring(GREEN);
const SIMPLE: Mark = Mark::Dot(AMBER);

/// `sides` names the backend and the other side.
pub(super) fn section(truth: &TruthRecord, sides: [&str; 2]) -> Markup {
    let (figures, by_charge) = (truth.figures(sides), truth.sums.by_charge());
    html! {
        h2 { "Against truth" }
        @if by_charge.is_empty() { (energies(truth, sides)) } @else { (clusters(&by_charge, sides)) }
        @if !figures.rows.is_empty() {
            div.wide { table {
                thead { tr { @for [first, second] in &figures.headings { th { (first) br; (second) } } } }
                @for row in &figures.rows { tr { @for cell in row { td.whole { (cell) } } } }
            } }
        }
        @for remark in truth.remarks(sides) { p { (remark) } }
    }
}

fn energies(truth: &TruthRecord, [ours, theirs]: [&str; 2]) -> Markup {
    let (bins, sums) = (truth.sums.by_energy(), &truth.sums);
    let curve = |name: &str, mark, value: &dyn Fn(&EnergyBin) -> Option<f64>| {
        let points = (bins.iter()).filter_map(|bin| Some((middle(bin.low, bin.high), value(bin)?)));
        Curve {
            name: name.to_owned(),
            mark,
            points: points.collect(),
        }
    };
    let simple = sums.simple_method.as_deref().unwrap_or_default();
    let percent = |share: Option<f64>| Some(100.0 * share?);
    let responses = [
        curve(theirs, THEIRS, &|bin| Some(bin.response_against)),
        curve(ours, OURS, &|bin| Some(bin.response)),
        curve(simple, SIMPLE, &|bin| {
            bin.response_simple.filter(|&mean| mean <= HIGHEST_RESPONSE)
        }),
    ];
    let resolutions = [
        curve(theirs, THEIRS, &|bin| percent(bin.resolution_against)),
        curve(ours, OURS, &|bin| percent(bin.resolution)),
        curve(simple, SIMPLE, &|bin| percent(bin.resolution_simple)),
    ];
    let errors = [
        curve(&format!("resolution of {theirs}"), THEIRS, &|bin| {
            percent(bin.resolution_against)
        }),
        curve(&format!("{ours} less {theirs}"), Mark::Dot(RED), &|bin| {
            percent(Some(bin.difference))
        }),
    ];
    let share =
        |bin: &EnergyBin| Some(bin.difference / bin.resolution_against.filter(|&r| r > 0.0)?);
    let largest = bins.iter().filter_map(share).reduce(f64::max);
    let axis = "true energy / GeV";
    html! {
        p {
            "The response is the mean of the energy from the " (sums.method) " over the true energy. The resolution is the "
            "standard deviation of that ratio. The difference is the root mean square of "
            (ours) " less " (theirs) ", over the true energy."
            @match largest {
                Some(0.0) => strong { " The two sides do not differ." },
                Some(largest) => strong {
                    " In no bin is the difference more than " (super::super::truth::percent(Some(largest)))
                    " of the resolution of " (theirs) "."
                },
                None => {}
            }
        }
        @if !bins.is_empty() { div.plots {
            (figure("Response", curves(&responses, [axis, "energy / true energy"], Scale::Linear),
                "It should be near 1, with each dot in its ring. Pile-up that a method takes for signal lifts it at low energies, at times off this scale."))
            (figure("Resolution", curves(&resolutions, [axis, "resolution / %"], Scale::Logarithmic),
                "Lower is better. Where a dot leaves its ring, the two sides differ by enough to matter."))
            (figure("The sides' difference beside the detector's own error", curves(&errors, [axis, "share of true energy / %"], Scale::Logarithmic),
                "The red dots should lie far below the rings. The two add in quadrature, so a tenth of the resolution widens it by only a factor of 1.005."))
        } }
    }
}

fn clusters(bins: &[ChargeBin], [ours, theirs]: [&str; 2]) -> Markup {
    let curve = |name: &str, mark, share: &dyn Fn(&ChargeBin) -> Option<f64>| {
        let points =
            (bins.iter()).filter_map(|bin| Some((middle(bin.low, bin.high), 100.0 * share(bin)?)));
        Curve {
            name: name.to_owned(),
            mark,
            points: points.collect(),
        }
    };
    let share = |fakes: u64, peaks: u64| (peaks > 0).then(|| fakes as f64 / peaks as f64);
    let efficiencies = [
        curve(theirs, THEIRS, &|bin| bin.efficiency_against),
        curve(ours, OURS, &|bin| bin.efficiency),
    ];
    let fakes = [
        curve(theirs, THEIRS, &|bin| {
            share(bin.fakes_against, bin.peaks_against)
        }),
        curve(ours, OURS, &|bin| share(bin.fakes, bin.peaks)),
    ];
    html! {
        p {
            "A true cluster is found if a kept peak lies within one pad and one time bin of it, and no higher "
            "cluster has that peak. A kept peak that no cluster has is a fake. Clusters are counted by "
            "their true height, and peaks by their own charge."
        }
        div.plots {
            (figure("Efficiency", curves(&efficiencies, ["true height / ADC counts", "clusters found / %"], Scale::Linear),
                "It should rise towards 100%, with each dot in its ring. Small clusters are lost to the threshold and to larger neighbours."))
            (figure("Fakes", curves(&fakes, ["peak charge / ADC counts", "peaks that are fake / %"], Scale::Linear),
                "Noise makes fakes at the lowest charges. There should be few above those."))
        }
    }
}
