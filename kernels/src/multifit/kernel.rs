//! The multifit as a kernel.

use std::borrow::Cow;
use std::sync::Arc;

use super::digi::Digi;
use super::{FixedPoint, Float, Hit, Reference, SAMPLES, SIGNAL, checks};
use crate::design::Subject;
use crate::ecal::sample::gain;
use crate::ecal::{self, Conditions, Ecal, Input, Readout, Settings};
use crate::synthetic::{Events, Recipe};
use crate::{
    Algorithm, Check, Column, Discards, Extras, FittedPulse, Kernel, Picture, Properties, Pulses,
    SettingsError, SimpleMethod, Status, Variant,
};

/// ECAL's amplitude without pile-up, its time, and its energy.
#[derive(Clone, Copy, Debug)]
pub struct Multifit;

const fn pulse<const PULSE: usize>(name: &'static str) -> Column<Hit> {
    Column::real(name, |hit: &Hit| Some(hit.fit.as_ref()?.amplitudes[PULSE]))
        .extra()
        .uncompared()
}

impl Kernel for Multifit {
    const NAME: &str = Ecal::NAME;
    const VARIANT: Option<Variant> = Some(Variant {
        key: "amplitude_method",
        value: "multifit",
    });
    const TITLE: &str = "CMS ECAL: the multifit, and energy";
    const COLUMNS: &[Column<Hit>] = &[
        Column::real("energy", |hit| Some(hit.calibrated.energy)),
        Column::real("time", |hit| hit.calibrated.time),
        Column::word("flag_bits", |hit| Some(hit.calibrated.flag_bits)),
        Column::word("extra", |hit| Some(hit.calibrated.extra)),
        Column::status(),
        Column::real("amplitude", |hit| Some(hit.calibrated.amplitude?.amplitude)),
        Column::real("pedestal", |hit: &Hit| {
            Some(hit.calibrated.amplitude?.pedestal)
        })
        .uncompared(),
        Column::real("jitter", |hit| Some(hit.calibrated.amplitude?.jitter)),
        Column::word("flags", |hit| Some(hit.calibrated.amplitude?.flags)),
        Column::real("chi2", |hit| Some(hit.fit.as_ref()?.chi2)),
        Column::real("jitter_error", |hit: &Hit| {
            Some(hit.fit.as_ref()?.jitter_error)
        })
        .uncompared(),
        pulse::<0>("amp0"),
        pulse::<1>("amp1"),
        pulse::<2>("amp2"),
        pulse::<3>("amp3"),
        pulse::<4>("amp4"),
        pulse::<5>("amp5"),
        pulse::<6>("amp6"),
        pulse::<7>("amp7"),
        pulse::<8>("amp8"),
        pulse::<9>("amp9"),
        Column::count("iterations", |hit| Self::iterations(hit).unwrap_or(0))
            .extra()
            .uncompared(),
    ];
    const EXTRAS: Extras = Extras::OnRequest;
    const METHOD: &str = "multifit";
    const SIMPLE_METHOD: &str = Ecal::METHOD;
    const CHECKS: &[Check] = checks::CHECKS;
    const DISCARDS: Option<Discards> = Ecal::DISCARDS;
    const DETECTOR: Properties = Properties {
        takes_hits: false,
        ..Ecal::DETECTOR
    };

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
        Cow::Owned(settings.for_multifit())
    }

    fn synthetic(settings: &mut Settings, recipe: &Recipe) -> Events<Conditions, Input> {
        *settings = settings.for_multifit();
        ecal::synthetic(settings, recipe)
    }

    fn without_conditions() -> Hit {
        Hit::dropped(Status::NO_CONDITIONS)
    }

    #[inline]
    fn records<'a>(_: &Input, hit: &'a Hit) -> &'a [Hit] {
        std::slice::from_ref(hit)
    }

    #[inline]
    fn status(hit: &Hit) -> Status {
        hit.calibrated.status
    }

    fn iterations(hit: &Hit) -> Option<u32> {
        hit.fit
            .as_ref()
            .map(|fit| fit.iterations)
            .filter(|&iterations| iterations > 0)
    }

    fn simple_method(
        settings: &Settings,
        conditions: Arc<Conditions>,
    ) -> Result<Option<SimpleMethod<Self>>, SettingsError> {
        if conditions.weight_groups().is_empty() {
            return Ok(None);
        }
        let weights = ecal::Reference::new(&settings.for_weights(), conditions)?;
        Ok(Some(Box::new(move |event, input, _| {
            weights.reconstruct(input, event.time).energy.to_f64()
        })))
    }

    fn picture(
        settings: &Settings,
        conditions: &Arc<Conditions>,
        subject: &Subject<Input>,
        hit: &Hit,
    ) -> Option<Picture> {
        let digi = Digi::new(subject.item, subject.event.time, conditions, settings).ok()?;
        let amplitudes = hit.fit?.amplitudes.map(|amplitude| amplitude.to_f32());
        let pulses = (0..SAMPLES)
            .filter(|&pulse| amplitudes[pulse] != 0.0)
            .map(|pulse| FittedPulse {
                crossing: pulse as i32 - SIGNAL as i32,
                samples: Vec::from_iter(
                    (0..SAMPLES).map(|at| amplitudes[pulse] * digi.set().share(pulse, at)),
                ),
            });
        let ratios = digi.front_end.ratios();
        Some(Picture::Pulses(Pulses {
            quantity: "signal above pedestal / ADC counts".into(),
            samples: digi.samples.into(),
            errors: digi
                .words
                .map(|word| digi.noise.rms[gain(word)] * ratios[gain(word)])
                .into(),
            errors_are_nominal: false,
            pulses: pulses.collect(),
        }))
    }

    fn kind(input: &Input, hit: &Hit) -> u8 {
        checks::kind(input, hit)
    }
}
