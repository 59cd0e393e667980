//! Mahi as a kernel.

use std::borrow::Cow;
use std::sync::Arc;

use super::checks::CHECKS;
use super::{Conditions, Digi, FixedPoint, Float, Hit, Readout, Reference, Settings};
use crate::design::Subject;
use crate::synthetic::{Events, Recipe};
use crate::{
    Algorithm, Check, Column, Discards, Extras, Kernel, Picture, Real, SettingsError, SimpleMethod,
    Status,
};

/// The Mahi fit of CMS's hadron calorimeter.
#[derive(Clone, Copy, Debug)]
pub struct Hcal;

const fn amplitude<const PULSE: usize>(name: &'static str) -> Column<Hit> {
    let value = |hit: &Hit| Some(hit.fit.map_or(Real::ZERO, |fit| fit.amplitudes[PULSE]));
    Column::real(name, value).extra().uncompared()
}

impl Kernel for Hcal {
    const NAME: &str = "hcal";
    const TITLE: &str = "CMS HCAL: the Mahi fit";
    const COLUMNS: &[Column<Hit>] = &[
        Column::real("energy", |hit| Some(hit.energy)),
        Column::real("chi2", |hit| Some(hit.chi2)),
        Column::real("energy_m0", |hit| Some(hit.energy_m0)),
        Column::real("time_m0", |hit| Some(hit.time_m0)),
        Column::status(),
        amplitude::<0>("amp0"),
        amplitude::<1>("amp1"),
        amplitude::<2>("amp2"),
        amplitude::<3>("amp3"),
        amplitude::<4>("amp4"),
        amplitude::<5>("amp5"),
        amplitude::<6>("amp6"),
        amplitude::<7>("amp7"),
        Column::count("iterations", |hit| Self::iterations(hit).unwrap_or(0))
            .extra()
            .uncompared(),
    ];
    const EXTRAS: Extras = Extras::OnRequest;
    const SIMPLE_METHOD: &str = "method 0";
    const CHECKS: &[Check] = CHECKS;
    const DISCARDS: Option<Discards> = Some(Discards {
        column: "chi2",
        has_result: |chi2| chi2 != Some(Hit::NOT_FITTED.into()),
        negatives: false,
    });

    type Detector = Readout;
    type Item = Digi;
    type Conditions = Conditions;
    type Settings = Settings;
    type Outcome = Hit;
    type Record = Hit;
    type Cluster = ();
    type Float = Float;
    type FixedPoint = FixedPoint;

    fn reference(
        settings: &Settings,
        conditions: Arc<Conditions>,
    ) -> Result<Algorithm<Self>, SettingsError> {
        let reference = Reference::new(settings, conditions)?;
        Ok(Box::new(move |_, digi| reference.reconstruct(digi)))
    }

    fn reading(settings: &Settings) -> Cow<'_, Settings> {
        Cow::Borrowed(settings)
    }

    fn synthetic(settings: &mut Settings, recipe: &Recipe) -> Events<Conditions, Digi> {
        super::synthetic(settings, recipe)
    }

    fn without_conditions() -> Hit {
        Hit::unfitted(Status::NO_CONDITIONS)
    }

    #[inline]
    fn records<'a>(_: &Digi, hit: &'a Hit) -> &'a [Hit] {
        std::slice::from_ref(hit)
    }

    #[inline]
    fn status(hit: &Hit) -> Status {
        hit.status
    }

    fn simple_method(
        _: &Settings,
        _: Arc<Conditions>,
    ) -> Result<Option<SimpleMethod<Self>>, SettingsError> {
        Ok(Some(Box::new(|_, _, hit| hit.energy_m0.to_f64())))
    }

    fn picture(
        settings: &Settings,
        conditions: &Arc<Conditions>,
        subject: &Subject<Digi>,
        hit: &Hit,
    ) -> Option<Picture> {
        super::picture::draw(settings, conditions, subject.item, hit)
    }

    fn iterations(hit: &Hit) -> Option<u32> {
        hit.fit.map(|fit| fit.iterations)
    }
}
