//! What a comparison with truth has found, as it is stored and printed.

use pulsegate_sim::compare::{ChargeBin, EmptyChannels, EnergyBin, TruthSums};
use serde::{Deserialize, Serialize};

use crate::crosscheck::fingerprint::Fingerprint;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TruthRecord {
    pub(in crate::crosscheck) files: Vec<Fingerprint>,
    #[serde(skip_deserializing)]
    by_energy: Vec<EnergyBin>,
    #[serde(skip_deserializing)]
    empty_channels: Option<EmptyChannels>,
    #[serde(skip_deserializing)]
    by_charge: Vec<ChargeBin>,
    pub sums: TruthSums,
}

/// A table whose headings have two lines.
pub(crate) struct Figures {
    pub headings: Vec<[String; 2]>,
    pub rows: Vec<Vec<String>>,
}

/// With three digits.
pub(crate) fn percent(share: Option<f64>) -> String {
    match share.map(|share| 100.0 * share) {
        None => "-".into(),
        Some(0.0) => "0%".into(),
        Some(percent) => {
            let decimals = (2.0 - percent.abs().log10().floor()).clamp(0.0, 9.0) as usize;
            format!("{percent:.decimals$}%")
        }
    }
}

fn span(low: f64, high: Option<f64>) -> String {
    high.map_or(format!("from {low}"), |high| format!("{low} to {high}"))
}

impl TruthRecord {
    pub(in crate::crosscheck) fn new(file: Fingerprint, sums: TruthSums) -> Self {
        Self {
            files: vec![file],
            sums,
            ..Self::default()
        }
    }

    /// Derives the figures from the sums.
    pub fn complete(&mut self) {
        self.files.sort();
        self.files.dedup();
        self.by_energy = self.sums.by_energy();
        self.empty_channels = self.sums.empty_channels();
        self.by_charge = self.sums.by_charge();
    }

    pub fn merge(&mut self, other: Self) {
        self.sums.merge(&other.sums);
        self.files.extend(other.files);
    }

    /// `sides` names the backend and the other side.
    pub fn figures(&self, sides: [&str; 2]) -> Figures {
        let by_charge = self.sums.by_charge();
        match by_charge.is_empty() {
            true => self.energy_figures(sides),
            false => charge_figures(&by_charge, sides),
        }
    }

    fn energy_figures(&self, [ours, theirs]: [&str; 2]) -> Figures {
        let simple = self.sums.simple_method.as_deref();
        let mut headings = vec![["true energy", "GeV"], ["", "hits"]];
        for quantity in ["response", "resolution"] {
            let sides = [ours, theirs].into_iter().chain(simple);
            headings.extend(sides.map(|side| [quantity, side]));
        }
        headings.push(["RMS of", "difference"]);
        let row = |bin: &EnergyBin| {
            let shown = 2 + usize::from(simple.is_some());
            let responses = [
                Some(bin.response),
                Some(bin.response_against),
                bin.response_simple,
            ];
            let responses = responses.map(|mean| mean.map_or("-".into(), |m| format!("{m:.4}")));
            let resolutions = [
                bin.resolution,
                bin.resolution_against,
                bin.resolution_simple,
            ];
            [span(bin.low, bin.high), bin.rows.to_string()]
                .into_iter()
                .chain(responses.into_iter().take(shown))
                .chain(resolutions.map(percent).into_iter().take(shown))
                .chain([percent(Some(bin.difference))])
                .collect()
        };
        Figures {
            headings: (headings.iter().map(|lines| lines.map(str::to_owned))).collect(),
            rows: self.sums.by_energy().iter().map(row).collect(),
        }
    }

    /// What the table does not show, a sentence each.
    pub fn remarks(&self, [ours, theirs]: [&str; 2]) -> Vec<String> {
        let (sums, mut lines) = (&self.sums, Vec::new());
        let bins = sums.by_charge();
        let total = |count: &dyn Fn(&ChargeBin) -> f64| bins.iter().map(count).sum::<f64>();
        let clusters = total(&|bin| bin.clusters as f64);
        if clusters > 0.0 {
            let found = |efficiency: fn(&ChargeBin) -> Option<f64>| {
                total(&|bin| efficiency(bin).unwrap_or(0.0) * bin.clusters as f64) / clusters
            };
            lines.push(format!(
                "Of {clusters} true clusters, {ours} finds {} with {} fakes, and {theirs} {} with {} fakes.",
                percent(Some(found(|bin| bin.efficiency))),
                total(&|bin| bin.fakes as f64),
                percent(Some(found(|bin| bin.efficiency_against))),
                total(&|bin| bin.fakes_against as f64),
            ));
        }
        lines.extend(sums.empty_channels().map(|empty| {
            format!(
                "In {} hits below {} GeV, the error is {:.4} ± {:.4} GeV for {ours}, and {:.4} ± {:.4} GeV for {theirs}.",
                empty.rows, empty.below, empty.offset, empty.width, empty.offset_against, empty.width_against
            )
        }));
        let left_out = [
            (sums.unmeasured, "a side has no measurement of them"),
            (sums.without_truth, "the truth lacks them"),
        ];
        let left_out = left_out.into_iter().filter(|&(count, _)| count > 0);
        lines.extend(left_out.map(|(count, why)| format!("{count} hits are left out, as {why}.")));
        lines
    }
}

fn charge_figures(bins: &[ChargeBin], [ours, theirs]: [&str; 2]) -> Figures {
    let mut headings = vec![["charge", "ADC counts"], ["true", "clusters"]];
    for quantity in ["efficiency", "peaks", "fakes"] {
        headings.extend([ours, theirs].map(|side| [quantity, side]));
    }
    let row = |bin: &ChargeBin| {
        let counts = [bin.peaks, bin.peaks_against, bin.fakes, bin.fakes_against];
        [span(bin.low, bin.high), bin.clusters.to_string()]
            .into_iter()
            .chain([bin.efficiency, bin.efficiency_against].map(percent))
            .chain(counts.map(|count| count.to_string()))
            .collect()
    };
    Figures {
        headings: (headings.iter().map(|lines| lines.map(str::to_owned))).collect(),
        rows: bins.iter().map(row).collect(),
    }
}
