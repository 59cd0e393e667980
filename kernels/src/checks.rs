//! What a cross-check demands of a kernel's results.

use serde::{Deserialize, Serialize};

/// One demand on pairs of rows.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub name: &'static str,
    /// What it demands, in plain words. If it is empty, a report gives the name.
    pub title: &'static str,
    /// Of its absolute limit.
    pub unit: &'static str,
    pub rule: Rule,
    /// By [`Preset`]. `None` where that does not make this check.
    pub limits: [Option<Limit>; 3],
}

/// Values are named by their columns.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// The value is within the limit.
    Value(&'static str, Rows),
    /// So are all of these, in a row that has any.
    Values(&'static [&'static str]),
    /// A packed value, of which the function judges a part. It gets the found and the expected word.
    Packed(&'static str, fn(&Limit, Option<u32>, Option<u32>) -> bool),
    /// The first value is as many times the second on both sides.
    Proportional(&'static str, &'static str),
    /// The mean residual of the rows that pass the named check is within `relative`.
    Bias(&'static str),
    /// The row is not flagged.
    Precise(Rows),
}

/// Which rows a rule is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    All,
    /// Those that both sides have fitted, or not dropped.
    WithResult,
    /// Those whose [kind](crate::Kernel::kind) has all of some bits, and none of others.
    OfKind {
        with: u8,
        without: u8,
    },
}

/// Tells the rows that have a result from those that the experiment discards.
#[derive(Clone, Copy, Debug)]
pub struct Discards {
    pub column: &'static str,
    pub has_result: fn(Option<f64>) -> bool,
    /// It also discards results below 0.
    pub negatives: bool,
}

impl Check {
    pub const fn new(name: &'static str, rule: Rule) -> Self {
        Self {
            name,
            title: "",
            unit: "",
            rule,
            limits: [None; 3],
        }
    }

    pub const fn titled(self, title: &'static str, unit: &'static str) -> Self {
        Self {
            title,
            unit,
            ..self
        }
    }

    pub const fn under(mut self, preset: Preset, limit: Limit) -> Self {
        self.limits[preset as usize] = Some(limit);
        self
    }

    pub const fn always(self, limit: Limit) -> Self {
        Self {
            limits: [Some(limit); 3],
            ..self
        }
    }

    /// A bound so wide that one miss fails, whatever share the other checks allow.
    pub const fn gross_energy(rows: Rows) -> Self {
        Self::new("energy_gross", Rule::Value("energy", rows))
            .titled("No energy is grossly wrong without a flag", "GeV")
            .under(Preset::Default, Limit::within(1.0, 0.2).if_precise())
    }
}

/// A value passes if it is within `max(absolute, relative × |expected|)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
    pub const EQUAL: Self = Self::within(0.0, 0.0);

    pub const fn within(absolute: f64, relative: f64) -> Self {
        Self {
            absolute,
            relative,
            share: 1.0,
            above: None,
            exempts_imprecise: false,
        }
    }

    pub const fn on(self, share: f64) -> Self {
        Self { share, ..self }
    }

    pub const fn above(self, energy: f64) -> Self {
        Self {
            above: Some(energy),
            ..self
        }
    }

    pub const fn if_precise(self) -> Self {
        Self {
            exempts_imprecise: true,
            ..self
        }
    }

    /// An empty value, an infinity and NaN pass only their like.
    pub fn admits(&self, found: Option<f64>, expected: Option<f64>) -> bool {
        let (Some(found), Some(expected)) = (found, expected) else {
            return found == expected;
        };
        let bound = self.absolute.max(self.relative * expected.abs());
        let is_close = expected.is_finite() && (found - expected).abs() <= bound;
        is_close || found == expected || (found.is_nan() && expected.is_nan())
    }

    pub fn allowed_misses(&self, rows: u64) -> u64 {
        // In billionths, so that 0.1% of 2000 rows is 2 and not a hair less.
        let billionths = ((1.0 - self.share) * 1e9).round() as u128;
        ((u128::from(rows) * billionths / 1_000_000_000) as u64).max((self.share < 1.0).into())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    #[default]
    Default,
    /// For the float reference against the experiment's own code.
    Exact,
    /// For constructed corner cases, which a fixed-point design may flag.
    Edge,
}
