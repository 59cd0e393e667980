//! The peak finder as a kernel.

use std::borrow::Cow;
use std::sync::Arc;

use super::{
    Cluster, Conditions, FixedPoint, Float, Found, Peak, Readout, Reference, Settings, TimeFrame,
    noisy_pads,
};
use crate::design::Subject;
use crate::synthetic::{Events, Recipe};
use crate::{
    Algorithm, Check, ClusterFinder, Column, FloatKernel, Kernel, Limit, Picture, Place, Rows,
    Rule, SettingsError, Simd,
};

/// The peak finder and noise suppression of ALICE's time projection chamber.
#[derive(Clone, Copy, Debug)]
pub struct Tpc;

const fn equal(name: &'static str, title: &'static str) -> Check {
    Check::new(name, Rule::Value(name, Rows::All))
        .titled(title, "")
        .always(Limit::EQUAL)
}

impl Kernel for Tpc {
    const NAME: &str = "tpc";
    const TITLE: &str = "ALICE TPC: peaks and noise suppression";
    const COLUMNS: &[Column<Peak>] = &[
        Column::real("charge", |peak| {
            Some((f64::from(peak.charge) / 16.0).into())
        }),
        Column::count("kept", |peak| peak.kept.into()),
    ];
    const UNIT: &str = "ADC count";
    const THRESHOLDS: &[f64] = &[];
    const CHECKS: &[Check] = &[
        equal("charge", "Each peak has the same charge"),
        equal("kept", "The same peaks survive noise suppression"),
    ];
    const METHOD: &str = "peak finder";
    const KEPT_COLUMN: Option<&str> = Some("kept");
    const CLUSTER_COLUMNS: &[Column<Cluster>] = &[
        Column::count("pad_packed", |cluster| cluster.pad_packed.into()),
        Column::count("time_packed", |cluster| cluster.time_packed),
        Column::count("sigma_pad_packed", |cluster| {
            cluster.sigma_pad_packed.into()
        }),
        Column::count("sigma_time_packed", |cluster| {
            cluster.sigma_time_packed.into()
        }),
        Column::count("qmax", |cluster| cluster.qmax.into()),
        Column::count("qtot", |cluster| cluster.qtot.into()),
        Column::word("flags", |cluster| Some(cluster.flags.bits().into())),
    ];

    type Detector = Readout;
    type Item = TimeFrame;
    type Conditions = Conditions;
    type Settings = Settings;
    type Outcome = Found;
    type Record = Peak;
    type Cluster = Cluster;
    type Float = Float;
    type FixedPoint = FixedPoint;

    fn reference(
        settings: &Settings,
        conditions: Arc<Conditions>,
    ) -> Result<Algorithm<Self>, SettingsError> {
        let (reference, settings) = (
            Reference::new(settings, conditions.clone())?,
            settings.clone(),
        );
        Ok(Box::new(move |_, frame| {
            reference
                .find_peaks(frame, &noisy_pads(frame, &conditions, &settings))
                .into()
        }))
    }

    fn reading(settings: &Settings) -> Cow<'_, Settings> {
        Cow::Borrowed(settings)
    }

    fn synthetic(settings: &mut Settings, recipe: &Recipe) -> Events<Conditions, TimeFrame> {
        let events = super::synthetic(settings, recipe);
        settings.orbits_per_frame =
            (recipe.count > 1).then(|| settings.orbits_per_frame.unwrap_or(1));
        if recipe.raw {
            settings.zs_version.get_or_insert(4);
            settings.first_orbit.get_or_insert(0);
        }
        events
    }

    fn without_conditions() -> Found {
        Found::default()
    }

    #[inline]
    fn records<'a>(frame: &TimeFrame, found: &'a Found) -> &'a [Peak] {
        frame.own(&found.peaks, |peak| peak.cell)
    }

    #[inline]
    fn place(_: &TimeFrame, peak: &Peak) -> Place {
        peak.cell.into()
    }

    fn picture(
        _: &Settings,
        conditions: &Arc<Conditions>,
        subject: &Subject<TimeFrame>,
        Found { peaks, .. }: &Found,
    ) -> Option<Picture> {
        Some(super::picture::draw(
            conditions,
            subject.item,
            subject.place,
            peaks,
        ))
    }

    fn clusters(
        settings: &Settings,
        conditions: Arc<Conditions>,
        simd: Option<Simd>,
    ) -> Result<ClusterFinder<Self>, SettingsError> {
        let float = simd
            .map(|simd| Float::new(settings, conditions.clone(), simd))
            .transpose()?;
        let (reference, settings) = (
            Reference::new(settings, conditions.clone())?,
            settings.clone(),
        );
        Ok(Box::new(move |frame, Found { peaks, clusters }| {
            let clusters = match (clusters, &float) {
                (Some(own), _) => own.clone(),
                (None, Some(float)) => float.find_clusters(frame, peaks),
                (None, None) => reference.find_clusters(
                    frame,
                    &noisy_pads(frame, &conditions, &settings),
                    peaks,
                ),
            };
            let own = frame.own(&clusters, |cluster| cluster.peak);
            own.iter()
                .map(|&cluster| (cluster.peak.into(), cluster))
                .collect()
        }))
    }
}
