//! What a comparison accepts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Subject;

/// One demand on the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// A row of the other side that the backend lacks.
    Missing,
    /// A row of the backend that the other side lacks.
    Extra,
    /// A row that one side has more often than the other.
    Duplicate,
    /// The same rows are fitted, or dropped.
    Outcome,
    /// Apart from `imprecise`.
    Status,
    /// Every value and the status, bit for bit.
    Identical,
    EnergyExact,
    Energy,
    EnergyLoose,
    /// A bound so wide that one miss fails, whatever share the others allow.
    EnergyGross,
    /// The mean of ΔE / max(E, 1 GeV) over the rows that pass `EnergyLoose`. Only `relative` counts.
    EnergyBias,
    Chi2,
    EnergyM0,
    TimeM0,
    Time,
    FlagBits,
    /// The chi-square in `extra`, in steps, and its other bits.
    ExtraChi2,
    /// The energy error in `extra`.
    ExtraError,
    /// `amplitude`, `pedestal`, `jitter` and `flags`.
    Weights,
    Charge,
    Kept,
    /// Fitted rows that are not flagged.
    PreciseFits,
    /// Rows that are not flagged.
    Precise,
}

impl Check {
    pub(super) const COUNT: usize = Self::Precise as usize + 1;
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A value passes if it is within `max(absolute, relative × |expected|)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limit {
    pub absolute: f64,
    pub relative: f64,
    /// The share of rows that must pass. Below 1 it allows at least one miss.
    pub share: f64,
    /// Rows of no more than this energy are not tested.
    pub above: Option<f64>,
    /// Nor are rows that either side flags `imprecise`.
    pub exempts_imprecise: bool,
}

impl Limit {
    pub(super) const EQUAL: Self = Self::within(0.0, 0.0);

    const fn within(absolute: f64, relative: f64) -> Self {
        Self {
            absolute,
            relative,
            share: 1.0,
            above: None,
            exempts_imprecise: false,
        }
    }

    fn on(self, share: f64) -> Self {
        Self { share, ..self }
    }

    fn if_precise(self) -> Self {
        Self {
            exempts_imprecise: true,
            ..self
        }
    }

    /// An empty value, an infinity and NaN pass only their like.
    pub(super) fn admits(&self, found: Option<f64>, expected: Option<f64>) -> bool {
        let (Some(found), Some(expected)) = (found, expected) else {
            return found == expected;
        };
        let bound = self.absolute.max(self.relative * expected.abs());
        let is_close = expected.is_finite() && (found - expected).abs() <= bound;
        is_close || found == expected || (found.is_nan() && expected.is_nan())
    }

    pub(super) fn allowed_misses(&self, rows: u64) -> u64 {
        // In billionths, so that 0.1% of 2000 rows is 2 and not a hair less.
        let billionths = ((1.0 - self.share) * 1e9).round() as u128;
        ((u128::from(rows) * billionths / 1_000_000_000) as u64).max((self.share < 1.0).into())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    #[default]
    Default,
    /// For the float reference against the experiment's own code.
    Exact,
    /// For constructed corner cases, which a fixed-point design may flag.
    Edge,
}

/// The checks that are made, each with its limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tolerance {
    pub limits: BTreeMap<Check, Limit>,
    /// The other side may lack the unfitted, dropped and negative hits that CMSSW discards.
    pub absent_ok: bool,
    /// Energies at which rows that cross either way are counted.
    pub thresholds: Vec<f64>,
}

impl Tolerance {
    pub fn new(subject: Subject, preset: Preset) -> Self {
        use Check::*;
        const EQUAL: Limit = Limit::EQUAL;
        let within = Limit::within;
        let (tight, loose, exact) = (within(1e-3, 1e-3), within(1e-2, 1e-2), within(1e-6, 1e-6));
        let own = match (subject, preset) {
            (Subject::Hcal, Preset::Exact) => vec![
                (EnergyExact, exact.on(0.999)),
                (Energy, tight),
                (Chi2, within(1e-3, 1e-3).on(0.999)),
                (EnergyM0, exact),
                (TimeM0, exact),
            ],
            (Subject::Hcal, Preset::Default) => vec![
                (Energy, tight.on(0.999)),
                (EnergyLoose, loose.on(0.9995)),
                (EnergyBias, within(0.0, 1e-5)),
                (Chi2, within(1e-2, 1e-2).on(0.985)),
                (EnergyM0, tight),
                (TimeM0, within(0.05, 0.0).on(0.999)),
                (PreciseFits, EQUAL.on(0.995)),
            ],
            (Subject::Hcal, Preset::Edge) => {
                vec![(EnergyLoose, loose.if_precise()), (Precise, EQUAL.on(0.85))]
            }
            (Subject::Ecal, Preset::Exact) => {
                let equal = [Time, FlagBits, ExtraChi2, ExtraError, Weights].map(|c| (c, EQUAL));
                [&[(Energy, within(0.0, 1e-6))], &equal[..]].concat()
            }
            (Subject::Ecal, _) => vec![
                (Energy, within(1e-3, 1e-4).if_precise()),
                (
                    Time,
                    Limit {
                        above: Some(1.0),
                        ..within(0.01, 1e-3).if_precise()
                    },
                ),
                (FlagBits, EQUAL.on(0.999).if_precise()),
                (ExtraChi2, within(1.0, 0.0).if_precise()),
                (ExtraError, within(1.1e-3, 0.011).if_precise()),
                (
                    Precise,
                    EQUAL.on(if preset == Preset::Edge { 0.75 } else { 0.995 }),
                ),
            ],
            (Subject::Tpc, _) => vec![(Charge, EQUAL), (Kept, EQUAL)],
        };
        let has_gross = preset == Preset::Default && subject != Subject::Tpc;
        let gross = has_gross.then(|| (EnergyGross, within(1.0, 0.2).if_precise()));
        let common = [Missing, Extra, Duplicate, Outcome, Status].map(|check| (check, EQUAL));
        Self {
            limits: common.into_iter().chain(own).chain(gross).collect(),
            absent_ok: false,
            thresholds: if subject == Subject::Tpc {
                Vec::new()
            } else {
                vec![0.5, 1.0, 5.0, 20.0]
            },
        }
    }

    /// With each bound on an energy, a time or a chi-square times `share`. Packed fields move in
    /// whole steps, and keep theirs.
    #[doc(hidden)]
    pub fn narrowed(&self, share: f64) -> Self {
        let mut narrowed = self.clone();
        for (check, limit) in &mut narrowed.limits {
            if !matches!(check, Check::ExtraChi2 | Check::ExtraError) {
                limit.absolute *= share;
                limit.relative *= share;
            }
        }
        narrowed
    }

    /// Adds the check for two backends that must agree bit for bit.
    #[doc(hidden)]
    pub fn demand_identity(&mut self) {
        self.limits.insert(Check::Identical, Limit::EQUAL);
    }
}
