//! What a comparison accepts.

use std::collections::BTreeMap;

use pulsegate_kernels::{Limit, Outline, Preset, Rule};
use serde::{Deserialize, Serialize};

use super::rules::{COMMON, IDENTICAL};

/// The checks that are made, each with its limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub limits: BTreeMap<String, Limit>,
    /// The other side may lack the unfitted, dropped and negative hits that CMSSW discards.
    pub absent_ok: bool,
    /// Energies at which rows that cross either way are counted.
    pub thresholds: Vec<f64>,
}

impl Tolerance {
    pub fn new(kernel: &Outline, preset: Preset) -> Self {
        let common = COMMON[..IDENTICAL].iter().map(|&name| (name, Limit::EQUAL));
        let own = (kernel.checks.iter())
            .filter_map(|check| Some((check.name, check.limits[preset as usize]?)));
        Self {
            limits: common
                .chain(own)
                .map(|(name, limit)| (name.to_owned(), limit))
                .collect(),
            absent_ok: false,
            thresholds: kernel.thresholds.to_vec(),
        }
    }

    /// The default one, for a single event: it has no check that judges a whole run, and every row must
    /// pass the loose bound within which a bias is taken.
    pub fn of_one_event(kernel: &Outline) -> Self {
        let mut tolerance = Self::new(kernel, Preset::Default);
        for check in kernel.checks {
            if let Rule::Bias(loose) = check.rule {
                tolerance
                    .limits
                    .entry(loose.into())
                    .and_modify(|limit| limit.share = 1.0);
            }
            if matches!(check.rule, Rule::Bias(_) | Rule::Precise(_)) {
                tolerance.limits.remove(check.name);
            }
        }
        tolerance
    }

    /// With each bound times `share`. Packed fields move in whole steps, and keep theirs.
    pub fn narrowed(&self, kernel: &Outline, share: f64) -> Self {
        let mut narrowed = self.clone();
        for check in kernel.checks {
            if !matches!(check.rule, Rule::Packed(..))
                && let Some(limit) = narrowed.limits.get_mut(check.name)
            {
                limit.absolute *= share;
                limit.relative *= share;
            }
        }
        narrowed
    }

    /// Adds the check for two backends that must agree bit for bit.
    pub fn demand_identity(&mut self) {
        self.limits.insert(COMMON[IDENTICAL].into(), Limit::EQUAL);
    }
}
