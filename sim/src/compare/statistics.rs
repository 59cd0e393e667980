//! What a comparison has found, as it is stored and merged.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use derive_more::AddAssign;
use pulsegate_kernels::Picture;
use serde::{Deserialize, Serialize};

use super::residuals::{Crossings, Moments, Residuals, add_counts};
use super::tolerance::Tolerance;

/// The rows that are kept by name.
pub(super) const WORST: usize = 20;
/// The first of those that keep their pictures.
pub(super) const PICTURED: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, AddAssign)]
pub(super) struct Tally {
    pub tested: u64,
    pub missed: u64,
}

/// A row on which the two sides differ. Values are text, since JSON has no NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offender {
    pub run: Option<u32>,
    pub event: u64,
    pub place: [u32; 4],
    /// The size of its residual; 1 if a side lacks the row or its energy.
    pub residual: f64,
    pub missed: Vec<String>,
    /// The backend's values of the compared columns, then its status. Empty if it lacks the row.
    pub found: Vec<String>,
    pub expected: Vec<String>,
    /// The ADC codes of its digi, if it has one.
    pub pulse: Vec<u16>,
    /// For the very worst: one for each side that is a backend.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub panels: Vec<Panel>,
}

/// One backend's picture of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Panel {
    /// The backend and its result.
    pub title: String,
    pub picture: Picture,
}

impl Offender {
    /// Rows that miss a check first, and of those the largest residual.
    fn order(&self, other: &Self) -> Ordering {
        let key = |o: &Self| (o.run, o.event, o.place);
        (self.missed.is_empty().cmp(&other.missed.is_empty()))
            .then(other.residual.total_cmp(&self.residual))
            .then(key(self).cmp(&key(other)))
            .then_with(|| (&self.found, &self.expected).cmp(&(&other.found, &other.expected)))
    }
}

/// All that is known of two sides' agreement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    #[serde(rename = "subject")]
    pub kernel: String,
    /// For a kernel that shares its name with the usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    pub tolerance: Tolerance,
    /// Rows that both sides have.
    pub rows: u64,
    pub(super) tallies: BTreeMap<String, Tally>,
    pub(super) bias: Moments,
    pub residuals: Residuals,
    /// Rows that miss a check, by channel.
    pub misses: BTreeMap<u32, u64>,
    /// The rows that differ most, the worst first.
    pub worst: Vec<Offender>,
}

impl Statistics {
    pub(super) fn new(kernel: &pulsegate_kernels::Outline, tolerance: Tolerance) -> Self {
        let crossings = vec![Crossings::default(); tolerance.thresholds.len()];
        Self {
            kernel: kernel.name.to_owned(),
            variant: kernel.variant.map(|variant| variant.value.to_owned()),
            tolerance,
            rows: 0,
            tallies: BTreeMap::new(),
            bias: Moments::default(),
            residuals: Residuals {
                crossings,
                ..Residuals::default()
            },
            misses: BTreeMap::new(),
            worst: Vec::new(),
        }
    }

    pub(super) fn add_tally(&mut self, check: &str, more: Tally) {
        match self.tallies.get_mut(check) {
            Some(tally) => *tally += more,
            None => _ = self.tallies.insert(check.to_owned(), more),
        }
    }

    pub(super) fn keep(&mut self, offender: Offender) {
        let position = self
            .worst
            .partition_point(|kept| kept.order(&offender).is_le());
        self.worst.insert(position, offender);
        self.worst.truncate(WORST);
        (self.worst.iter_mut().skip(PICTURED)).for_each(|row| row.panels.clear());
    }

    pub(super) fn merge(&mut self, other: &Self) -> bool {
        if (&self.kernel, &self.variant, &self.tolerance)
            != (&other.kernel, &other.variant, &other.tolerance)
        {
            return false;
        }
        self.rows += other.rows;
        for (check, &tally) in &other.tallies {
            self.add_tally(check, tally);
        }
        self.bias.merge(&other.bias);
        self.residuals.merge(&other.residuals);
        add_counts(&mut self.misses, &other.misses);
        for offender in &other.worst {
            self.keep(offender.clone());
        }
        true
    }
}
