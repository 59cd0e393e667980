//! A tuning in words: for the terminal, and as a design file.

use std::fmt::{self, Write};

use pulsegate_sim::SignalRange;

use super::Tuning;
use super::trial::Trial;

pub(super) const SIGNAL_HEADINGS: [&str; 5] =
    ["stage", "signal", "range seen", "range proven", "bits used"];

pub(super) fn signal_cells(signal: &SignalRange) -> [String; 5] {
    let number = |value: f64| match value.abs() {
        size if size.fract() == 0.0 && size < 1e6 => format!("{value}"),
        size @ 1e-2..1e6 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    };
    let range = |[low, high]: [f64; 2]| format!("{} to {}", number(low), number(high));
    [
        signal.stage.clone(),
        signal.name.clone(),
        range(signal.seen),
        range(signal.proven),
        format!("{} of {}", signal.bits_used, signal.bits),
    ]
}

/// Joins the signals of a stage whose names differ only in their indices.
fn families(signals: &[SignalRange]) -> Vec<SignalRange> {
    let mut families: Vec<SignalRange> = Vec::new();
    for signal in signals {
        let stem = |name: &str| {
            name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')
                .to_owned()
        };
        let name = format!("{}*", stem(&signal.name));
        let is_kin = |family: &&mut SignalRange| {
            family.stage == signal.stage && stem(family.name.trim_end_matches('*')) + "*" == name
        };
        let Some(family) = families.iter_mut().find(is_kin) else {
            families.push(signal.clone());
            continue;
        };
        let hull = |[a, b]: [f64; 2], [c, d]: [f64; 2]| [a.min(c), b.max(d)];
        if family.name != signal.name {
            family.name = name;
        }
        (family.seen, family.proven) = (
            hull(family.seen, signal.seen),
            hull(family.proven, signal.proven),
        );
        family.bits_used = family.bits_used.max(signal.bits_used);
        family.bits = family.bits.max(signal.bits);
    }
    families
}

impl Tuning {
    /// The chosen design, for `--design`. `None` if no design meets the tolerance.
    pub fn design_file(&self) -> Option<String> {
        let keys = self.chosen_keys.as_ref()?;
        let mut text = format!("# A design for `{}`, from `pulsegate tune`.\n", self.kernel);
        self.sentences()
            .iter()
            .for_each(|line| _ = writeln!(text, "# {line}"));
        Some(format!("{text}\n{keys}"))
    }

    /// The verdict first.
    pub(super) fn sentences(&self) -> Vec<String> {
        let (tried, tuning, validation) =
            (self.trials.len(), self.tuning_rows, self.validation_rows);
        let Some(chosen) = &self.chosen else {
            let closest = self
                .trials
                .iter()
                .min_by(|a, b| a.error.total_cmp(&b.error));
            let cause = match self.failed_validation {
                0 => format!(
                    "The most accurate fails {}.",
                    closest.unwrap_or(&self.start).failed.join(", ")
                ),
                count => format!("{count} met it on the tuning events, but not on the others."),
            };
            return vec![
                format!("None of {tried} designs meets the tolerance."),
                cause,
            ];
        };
        let change = |count: fn(&Trial) -> u64| {
            let (after, before) = (count(chosen), count(&self.start));
            format!(
                "{after} ({:+.0}%)",
                100.0 * (after as f64 / before.max(1) as f64 - 1.0)
            )
        };
        let mut sentences = vec![
            format!(
                "Estimated: {} LUTs and {} DSP slices.",
                change(|trial| trial.estimate.lut),
                change(|trial| trial.estimate.dsp)
            ),
            format!(
                "Of {tried} designs tried on {tuning} rows, it is the cheapest that also meets the tolerance on {validation} rows of other events."
            ),
            format!(
                "There, 99% of the rows are within {:.1e} of max(E, 1 GeV).",
                chosen.error
            ),
        ];
        if self.failed_validation > 0 {
            sentences.push(format!(
                "{} cheaper ones failed there.",
                self.failed_validation
            ));
        }
        sentences
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let families = families(&self.signals);
        let lines = [SIGNAL_HEADINGS.map(str::to_owned)].into_iter();
        for [stage, name, seen, proven, bits] in lines.chain(families.iter().map(signal_cells)) {
            writeln!(
                out,
                "{stage:<9} {name:<24} {seen:>24} {proven:>24} {bits:>10}"
            )?;
        }
        writeln!(out)?;
        if let Some(chosen) = &self.chosen {
            for key in &chosen.keys {
                let (value, before) = (&chosen.parameters[*key], &self.start.parameters[*key]);
                if self.pinned.iter().any(|pinned| pinned == key) {
                    writeln!(out, "{key}: {value}, pinned")?;
                } else if value != before {
                    writeln!(out, "{key}: {before} -> {value}")?;
                }
            }
        }
        out.write_str(&self.sentences().join("\n"))
    }
}
