//! The smallest whole kernel, to copy from: an ECAL crystal's energy from its peak sample alone.
//!
//! `docs/architecture.md` walks through it. It is built with the cargo feature `example`.

mod design;
mod float;

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::design::PerChannel;
use crate::ecal::{self, Conditions, Crystal, Input, PHASE1_SAMPLES, Readout, Signal};
use crate::settings::require;
use crate::synthetic::{Events, Recipe};
use crate::{
    Algorithm, Check, Column, Kernel, KernelSettings, Limit, Real, Rows, Rule, SettingsError, Slot,
    Status,
};

const PEAK_SAMPLE: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Example;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// ADC counts that are added to each amplitude.
    pub offset: f32,
}

impl KernelSettings for Settings {
    fn validate(&self) -> Result<(), SettingsError> {
        require(self.offset.is_finite(), "offset", "must be finite")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// GeV.
    energy: Real,
    status: Status,
}

impl Hit {
    fn without_energy(status: Status) -> Self {
        Self {
            energy: Real::ZERO,
            status,
        }
    }
}

/// The first sample and the peak's, unless the input is no Phase 1 digi.
fn samples(input: &Input) -> Option<[u16; 2]> {
    match &input.signal {
        Signal::Digi(words) if words.len() == PHASE1_SAMPLES => {
            Some([words[0], words[PEAK_SAMPLE]].map(|word| word & 0xfff))
        }
        _ => None,
    }
}

/// GeV for each ADC count.
fn gain(conditions: &Conditions, crystal: &Crystal) -> Option<f32> {
    Some(conditions.part(crystal.position.part())?.adc_to_gev * crystal.intercalib)
}

/// The samples and the gain, or why there is no energy.
fn prepare(conditions: &Conditions, input: &Input) -> Result<([u16; 2], f32), Status> {
    let (position, samples) = input
        .detid
        .position()
        .zip(samples(input))
        .ok_or(Status::INVALID)?;
    let gain = |slot: Slot| gain(conditions, &conditions.crystals()[slot.index()]);
    Ok((
        samples,
        conditions
            .slot(position)
            .and_then(gain)
            .ok_or(Status::NO_CONDITIONS)?,
    ))
}

fn reference(settings: &Settings, conditions: &Conditions, input: &Input) -> Hit {
    prepare(conditions, input).map_or_else(Hit::without_energy, |([first, peak], gain)| Hit {
        energy: ((f32::from(peak) - f32::from(first) + settings.offset) * gain).into(),
        status: Status::OK,
    })
}

impl Kernel for Example {
    const NAME: &str = "example";
    const TITLE: &str = "An example: ECAL's peak sample as an energy";
    const IS_LISTED: bool = false;
    const COLUMNS: &[Column<Hit>] = &[
        Column::real("energy", |hit| Some(hit.energy)),
        Column::status(),
    ];
    const METHOD: &str = "peak sample";
    const CHECKS: &[Check] = &[Check::new("energy", Rule::Value("energy", Rows::All))
        .titled("Energies agree", "GeV")
        .always(Limit::within(1e-3, 1e-3).if_precise())];

    type Detector = Readout;
    type Item = Input;
    type Conditions = Conditions;
    type Settings = Settings;
    type Outcome = Hit;
    type Record = Hit;
    type Cluster = ();
    type Float = float::Float;
    type FixedPoint = PerChannel<design::Tables>;

    fn reference(
        settings: &Settings,
        conditions: Arc<Conditions>,
    ) -> Result<Algorithm<Self>, SettingsError> {
        let settings = settings.clone();
        Ok(Box::new(move |_, input| {
            reference(&settings, &conditions, input)
        }))
    }

    fn reading(_: &Settings) -> Cow<'_, ecal::Settings> {
        Cow::Owned(ecal::Settings::default())
    }

    fn synthetic(settings: &mut Settings, recipe: &Recipe) -> Events<Conditions, Input> {
        ecal::synthetic(&Self::reading(settings), recipe)
    }

    fn without_conditions() -> Hit {
        Hit::without_energy(Status::NO_CONDITIONS)
    }

    fn records<'a>(_: &Input, hit: &'a Hit) -> &'a [Hit] {
        std::slice::from_ref(hit)
    }

    fn status(hit: &Hit) -> Status {
        hit.status
    }
}
