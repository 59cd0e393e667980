//! What is known of a kernel without its types.

use crate::design::{DesignParameters, FixedPointKernel};
use crate::{Check, ColumnValue, Discards, Extras, Kernel, Properties};

/// The constants of a [`Kernel`].
#[derive(Clone, Debug)]
pub struct Outline {
    pub name: &'static str,
    pub variant: Option<Variant>,
    pub title: &'static str,
    pub is_listed: bool,
    pub detector: Properties,
    /// The columns that a cross-check compares.
    pub values: Vec<ComparedValue>,
    pub extras: Extras,
    pub unit: &'static str,
    pub thresholds: &'static [f64],
    pub checks: &'static [Check],
    pub discards: Option<Discards>,
    pub has_clusters: bool,
    pub runs_on_cards: bool,
}

/// A key of the settings and of a design file, with the value that chooses a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    pub key: &'static str,
    pub value: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct ComparedValue {
    pub name: &'static str,
    pub is_real: bool,
    pub is_extra: bool,
}

impl Outline {
    pub fn of<K: Kernel>() -> Self {
        let compared = K::COLUMNS.iter().filter(|column| column.is_compared);
        let values = compared.map(|column| ComparedValue {
            name: column.name,
            is_real: matches!(column.value, ColumnValue::Real(_)),
            is_extra: column.is_extra,
        });
        Self {
            name: K::NAME,
            variant: K::VARIANT,
            title: K::TITLE,
            is_listed: K::IS_LISTED,
            detector: K::DETECTOR,
            values: values.collect(),
            extras: K::EXTRAS,
            unit: K::UNIT,
            thresholds: K::THRESHOLDS,
            checks: K::CHECKS,
            discards: K::DISCARDS,
            runs_on_cards: <K::FixedPoint as FixedPointKernel>::Parameters::for_card().is_some(),
            has_clusters: !K::CLUSTER_COLUMNS.is_empty(),
        }
    }

    /// What the size of a result is called.
    pub fn quantity(&self) -> &'static str {
        self.values[0].name
    }
}
