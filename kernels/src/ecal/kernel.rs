//! ECAL's energy as a kernel.

use std::borrow::Cow;
use std::sync::Arc;

use super::checks::CHECKS;
use super::{Conditions, FixedPoint, Float, Hit, Input, Readout, Reference, Settings};
use crate::design::Subject;
use crate::synthetic::{Events, Recipe};
use crate::{Algorithm, Check, Column, Discards, Extras, Kernel, Picture, SettingsError, Status};

/// The amplitude and the energy of a crystal of CMS's electromagnetic calorimeter.
#[derive(Clone, Copy, Debug)]
pub struct Ecal;

impl Kernel for Ecal {
    const NAME: &str = "ecal";
    const TITLE: &str = "CMS ECAL: amplitude and energy";
    const COLUMNS: &[Column<Hit>] = &[
        Column::real("energy", |hit| Some(hit.energy)),
        Column::real("time", |hit| hit.time),
        Column::word("flag_bits", |hit| Some(hit.flag_bits)),
        Column::word("extra", |hit| Some(hit.extra)),
        Column::status(),
        Column::real("amplitude", |hit: &Hit| Some(hit.amplitude?.amplitude)).extra(),
        Column::real("pedestal", |hit: &Hit| Some(hit.amplitude?.pedestal)).extra(),
        Column::real("jitter", |hit: &Hit| Some(hit.amplitude?.jitter)).extra(),
        Column::word("flags", |hit: &Hit| Some(hit.amplitude?.flags)).extra(),
    ];
    const EXTRAS: Extras = Extras::FromDigis;
    const METHOD: &str = "weights";
    const CHECKS: &[Check] = CHECKS;
    const DISCARDS: Option<Discards> = Some(Discards {
        column: "time",
        has_result: |time| time.is_some(),
        negatives: true,
    });

    type Detector = Readout;
    type Item = Input;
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
        Ok(Box::new(move |event, input| {
            reference.reconstruct(input, event.time)
        }))
    }

    fn reading(settings: &Settings) -> Cow<'_, Settings> {
        Cow::Borrowed(settings)
    }

    fn synthetic(settings: &mut Settings, recipe: &Recipe) -> Events<Conditions, Input> {
        super::synthetic(settings, recipe)
    }

    fn test_settings(settings: &Settings) -> Settings {
        settings.clone()
    }

    fn without_conditions() -> Hit {
        Hit::dropped(Status::NO_CONDITIONS)
    }

    #[inline]
    fn records<'a>(_: &Input, hit: &'a Hit) -> &'a [Hit] {
        std::slice::from_ref(hit)
    }

    fn picture(
        settings: &Settings,
        conditions: &Arc<Conditions>,
        subject: &Subject<Input>,
        hit: &Hit,
    ) -> Option<Picture> {
        super::picture::draw(settings, conditions, subject.item, hit)
    }

    #[inline]
    fn status(hit: &Hit) -> Status {
        hit.status
    }
}
