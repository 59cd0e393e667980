//! A tolerance that a user has written.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Check, Limit, Preset, Subject, Tolerance};

/// A preset with changes, as users write it in TOML.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToleranceFile {
    version: Option<u32>,
    #[serde(default)]
    base: Preset,
    thresholds: Option<Vec<f64>>,
    #[serde(default)]
    limits: BTreeMap<Check, LimitChange>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitChange {
    absolute: Option<f64>,
    relative: Option<f64>,
    share: Option<f64>,
    above: Option<f64>,
    exempts_imprecise: Option<bool>,
}

impl ToleranceFile {
    pub fn tolerance(&self, subject: Subject) -> Result<Tolerance, String> {
        if self.version.is_some_and(|version| version != 1) {
            return Err("only version 1 is known".to_owned());
        }
        let mut tolerance = Tolerance::new(subject, self.base);
        let presets = [Preset::Default, Preset::Exact, Preset::Edge];
        let presets = presets.map(|preset| Tolerance::new(subject, preset).limits);
        for (&check, change) in &self.limits {
            let usual = presets
                .iter()
                .find_map(|limits| limits.get(&check).copied());
            let usual = usual.or((check == Check::Identical).then_some(Limit::EQUAL));
            let usual = usual.ok_or_else(|| format!("this kernel has no check `{check}`"))?;
            let limit = tolerance.limits.entry(check).or_insert(usual);
            *limit = Limit {
                absolute: change.absolute.unwrap_or(limit.absolute),
                relative: change.relative.unwrap_or(limit.relative),
                share: change.share.unwrap_or(limit.share),
                above: change.above.or(limit.above),
                exempts_imprecise: change.exempts_imprecise.unwrap_or(limit.exempts_imprecise),
            };
            let bounds = [limit.absolute, limit.relative, limit.above.unwrap_or(0.0)];
            let is_sound = bounds
                .iter()
                .all(|bound| (0.0..f64::INFINITY).contains(bound));
            if !is_sound || !(0.0..=1.0).contains(&limit.share) {
                return Err(format!(
                    "{check}: bounds must be finite and not negative, and share from 0 to 1"
                ));
            }
        }
        tolerance.thresholds = self.thresholds.clone().unwrap_or(tolerance.thresholds);
        match tolerance
            .thresholds
            .iter()
            .all(|threshold| threshold.is_finite())
        {
            true => Ok(tolerance),
            false => Err("thresholds must be finite".to_owned()),
        }
    }
}
