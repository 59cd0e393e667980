//! A kernel, declared once.

use std::borrow::Cow;
use std::sync::Arc;

use crate::design::{FixedPointKernel, Subject};
use crate::synthetic::{Events, Recipe};
use crate::{
    Check, Column, Detector, Discards, Event, Extras, FloatKernel, KernelSettings, Picture, Place,
    Properties, SettingsError, Simd, Status,
};

/// An algorithm on one detector: its three forms, its results, and how those are judged.
pub trait Kernel: Sized + Send + Sync + 'static {
    const NAME: &str;
    /// For a kernel that shares its name with the usual one: the setting that chooses it.
    const VARIANT: Option<crate::Variant> = None;
    /// One line, for `--help`.
    const TITLE: &str;
    /// Whether `--help` and `demo` show it.
    const IS_LISTED: bool = true;
    /// After the event and the place. The first is the size of a result.
    const COLUMNS: &[Column<Self::Record>];
    const EXTRAS: Extras = Extras::Never;
    /// Of the first column.
    const UNIT: &str = "GeV";
    /// The sizes at which a cross-check counts the rows that cross.
    const THRESHOLDS: &[f64] = &[0.5, 1.0, 5.0, 20.0];
    const CHECKS: &[Check];
    const DISCARDS: Option<Discards> = None;
    /// For a kernel that makes clusters of its results: their columns after the place.
    const CLUSTER_COLUMNS: &[Column<Self::Cluster>] = &[];
    /// What makes the first column, as a comparison with truth calls it.
    const METHOD: &str = "fit";
    /// What [`Self::simple_method`] is called.
    const SIMPLE_METHOD: &str = "simple method";
    /// The compared column that is 0 in the rows that an analysis never sees.
    const KEPT_COLUMN: Option<&str> = None;
    const DETECTOR: Properties = <Self::Detector as Detector>::PROPERTIES;

    type Detector: Detector<Item = Self::Item, Conditions = Self::Conditions>;
    type Item: Clone + Send + Sync + 'static;
    type Conditions: Send + Sync + 'static;
    type Settings: KernelSettings;
    /// What one item becomes: a hit, or a time frame's peaks.
    type Outcome: Clone + Send + Sync + 'static;
    /// One row of that.
    type Record: 'static;
    /// `()` for a kernel that makes none.
    type Cluster: Send + 'static;
    type Float: FloatKernel<
            Settings = Self::Settings,
            Conditions = Self::Conditions,
            Item = Self::Item,
            Outcome = Self::Outcome,
        >;
    type FixedPoint: FixedPointKernel<
            Settings = Self::Settings,
            Conditions = Self::Conditions,
            Item = Self::Item,
            Outcome = Self::Outcome,
        >;

    /// The plain float algorithm, which judges the other two.
    fn reference(
        settings: &Self::Settings,
        conditions: Arc<Self::Conditions>,
    ) -> Result<Algorithm<Self>, SettingsError>;

    /// The settings with which its detector's files are read.
    fn reading(settings: &Self::Settings) -> Cow<'_, <Self::Detector as Detector>::Settings>;

    /// Invented input. It completes the settings with what is needed to read that back.
    fn synthetic(
        settings: &mut Self::Settings,
        recipe: &Recipe,
    ) -> Events<Self::Conditions, Self::Item>;

    /// For a known-answer test of the code that these settings choose. A user's own might leave nothing to compare.
    fn test_settings(_settings: &Self::Settings) -> Self::Settings {
        Self::Settings::default()
    }

    /// The outcome of an item whose event no interval of validity covers.
    fn without_conditions() -> Self::Outcome;

    fn records<'a>(item: &Self::Item, outcome: &'a Self::Outcome) -> &'a [Self::Record];

    fn place(item: &Self::Item, _record: &Self::Record) -> Place {
        Self::Detector::place(item).unwrap_or_default()
    }

    /// The bits by which its checks tell [kinds of rows](crate::Rows::OfKind) apart.
    fn kind(_item: &Self::Item, _record: &Self::Record) -> u8 {
        0
    }

    fn status(_record: &Self::Record) -> Status {
        Status::OK
    }

    fn iterations(_record: &Self::Record) -> Option<u32> {
        None
    }

    /// The plain method that a comparison with truth sets beside this one, if there is any.
    fn simple_method(
        _settings: &Self::Settings,
        _conditions: Arc<Self::Conditions>,
    ) -> Result<Option<SimpleMethod<Self>>, SettingsError> {
        Ok(None)
    }

    /// What any backend made of the subject. With `None`, its ADC codes are drawn alone.
    fn picture(
        _settings: &Self::Settings,
        _conditions: &Arc<Self::Conditions>,
        _subject: &Subject<Self::Item>,
        _outcome: &Self::Outcome,
    ) -> Option<Picture> {
        None
    }

    /// The tuned code for this instruction set, or with none the plain code.
    fn clusters(
        _settings: &Self::Settings,
        _conditions: Arc<Self::Conditions>,
        _simd: Option<Simd>,
    ) -> Result<ClusterFinder<Self>, SettingsError> {
        Ok(Box::new(|_, _| Vec::new()))
    }
}

pub type Algorithm<K> =
    Box<dyn Fn(&Event, &<K as Kernel>::Item) -> <K as Kernel>::Outcome + Send + Sync>;
/// Gives its energy for one of a backend's records.
pub type SimpleMethod<K> =
    Box<dyn Fn(&Event, &<K as Kernel>::Item, &<K as Kernel>::Record) -> f64 + Send + Sync>;
pub type ClusterFinder<K> = Box<
    dyn Fn(&<K as Kernel>::Item, &<K as Kernel>::Outcome) -> Vec<(Place, <K as Kernel>::Cluster)>
        + Send
        + Sync,
>;
