//! A tolerance that a user has written.

use std::collections::BTreeMap;

use pulsegate_kernels::{Limit, Outline, Preset, name_hint};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_with::{As, DisplayFromStr, PickFirst, Same};

use super::rules::COMMON;
use super::tolerance::Tolerance;

/// A value that may stand in quotes.
type Quoted = PickFirst<(Same, DisplayFromStr)>;

/// A preset with changes, as users write it in TOML.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToleranceFile {
    /// Whoever read the file has judged it.
    #[serde(default, rename = "version")]
    _version: IgnoredAny,
    #[serde(default)]
    base: Preset,
    #[serde(default, with = "As::<Option<Vec<Quoted>>>")]
    thresholds: Option<Vec<f64>>,
    #[serde(default)]
    limits: BTreeMap<String, LimitChange>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitChange {
    #[serde(default, with = "As::<Option<Quoted>>")]
    absolute: Option<f64>,
    #[serde(default, with = "As::<Option<Quoted>>")]
    relative: Option<f64>,
    #[serde(default, with = "As::<Option<Quoted>>")]
    share: Option<f64>,
    #[serde(default, with = "As::<Option<Quoted>>")]
    above: Option<f64>,
    #[serde(default, with = "As::<Option<Quoted>>")]
    exempts_imprecise: Option<bool>,
}

impl ToleranceFile {
    pub fn tolerance(&self, kernel: &Outline) -> Result<Tolerance, String> {
        let mut tolerance = Tolerance::new(kernel, self.base);
        let own = kernel.checks.iter().map(|check| check.name);
        let names = Vec::from_iter(COMMON.into_iter().chain(own));
        for (check, change) in &self.limits {
            if !names.contains(&check.as_str()) {
                let (check, hint) = (check.escape_debug(), name_hint(check, &names));
                return Err(format!("this kernel has no check `{check}`; {hint}"));
            }
            let own = kernel.checks.iter().find(|own| own.name == check);
            let usual = own.and_then(|own| own.limits.into_iter().flatten().next());
            let limit = tolerance
                .limits
                .entry(check.clone())
                .or_insert(usual.unwrap_or(Limit::EQUAL));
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
        match tolerance.thresholds.iter().all(|own| own.is_finite()) {
            true => Ok(tolerance),
            false => Err("thresholds must be finite".to_owned()),
        }
    }
}
