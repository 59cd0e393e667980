//! Mahi, with a whole raw event for an item.

use std::borrow::Cow;
use std::sync::Arc;

use pulsegate_formats::card::{self, Answer, CardHit, CardReadout, Fragments};
use pulsegate_kernels::hcal::{Conditions, FixedPoint, Float, Hcal, Settings};
use pulsegate_kernels::synthetic::{Events, Recipe};
use pulsegate_kernels::{
    Algorithm, Check, Column, Discards, Event, Kernel, Place, SettingsError, SimpleMethod, Status,
};

use super::on_host::{OnHost, answer};
use crate::backends::Setup;
use crate::{Backend, BackendName, Log, Result};

/// HCAL as a card sees it. Backends other than the card unpack each event on the host.
#[derive(Clone, Copy, Debug)]
pub struct HcalOnCard;

impl Kernel for HcalOnCard {
    const NAME: &str = Hcal::NAME;
    const TITLE: &str = Hcal::TITLE;
    const COLUMNS: &[Column<CardHit>] = &[
        Column::real("energy", |hit| Some(hit.energy.into())),
        Column::real("chi2", |hit| Some(hit.chi2.into())),
        Column::real("energy_m0", |hit| Some(hit.energy_m0.into())),
        Column::real("time_m0", |hit| Some(hit.time_m0.into())),
        Column::status(),
    ];
    const EXTRAS: pulsegate_kernels::Extras = Hcal::EXTRAS;
    const SIMPLE_METHOD: &str = Hcal::SIMPLE_METHOD;
    const CHECKS: &[Check] = Hcal::CHECKS;
    const DISCARDS: Option<Discards> = Hcal::DISCARDS;

    type Detector = CardReadout;
    type Item = Fragments;
    type Conditions = Conditions;
    type Settings = Settings;
    type Outcome = Answer;
    type Record = CardHit;
    type Cluster = ();
    type Float = OnHost<Float>;
    type FixedPoint = OnHost<FixedPoint>;

    fn reference(
        settings: &Settings,
        conditions: Arc<Conditions>,
    ) -> Result<Algorithm<Self>, SettingsError> {
        let fit = Hcal::reference(settings, conditions)?;
        Ok(Box::new(move |event, fragments| {
            let (digis, losses) = fragments.unpack();
            answer(&digis, digis.iter().map(|digi| fit(event, digi)), losses)
        }))
    }

    fn reading(settings: &Settings) -> Cow<'_, Settings> {
        Cow::Borrowed(settings)
    }

    fn synthetic(settings: &mut Settings, recipe: &Recipe) -> Events<Conditions, Fragments> {
        let events = Hcal::synthetic(settings, recipe);
        let mut pack = card::packer(events.conditions());
        events.with_items(move |event: &Event, mut digis| {
            vec![pack(event, &mut digis).expect("invented digis can be packed")]
        })
    }

    fn without_conditions() -> Answer {
        Answer::default()
    }

    fn records<'a>(_: &Fragments, answer: &'a Answer) -> &'a [CardHit] {
        &answer.hits
    }

    fn place(_: &Fragments, hit: &CardHit) -> Place {
        [hit.detid.0, 0, 0, 0]
    }

    fn simple_method(
        _: &Settings,
        _: Arc<Conditions>,
    ) -> Result<Option<SimpleMethod<Self>>, SettingsError> {
        Ok(Some(Box::new(|_, _, hit| hit.energy_m0.into())))
    }

    fn status(hit: &CardHit) -> Status {
        hit.status
    }
}

impl crate::Kernel for HcalOnCard {
    fn count(_: &Fragments, answer: &Answer) -> usize {
        answer.hits.len()
    }

    fn uncovered(fragments: &Fragments) -> Answer {
        let (digis, losses) = fragments.unpack();
        let hits = std::iter::repeat(Hcal::without_conditions());
        answer(&digis, hits, losses)
    }

    fn losses(answer: &Answer) -> Option<&Log> {
        Some(&answer.losses)
    }

    fn own_backend(
        name: BackendName,
        setup: &Setup<Self>,
    ) -> Option<Result<Box<dyn Backend<Self>>>> {
        super::is_hardware(name, setup.options).then(|| super::links::backend(name, setup))
    }
}
