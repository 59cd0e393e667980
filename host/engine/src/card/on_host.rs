//! Mahi's other forms on raw events, behind the host's own parser.

use std::sync::Arc;

use pulsegate_formats::card::{Answer, CardHit, Fragments};
use pulsegate_hdl::opencl::{Executor, Program};
use pulsegate_hdl::{Columns, Contents, Design};
use pulsegate_kernels::design::{
    ChannelMap, DesignError, FixedPointKernel, Job, SlotMap, Step, Subject,
};
use pulsegate_kernels::hcal::card::Loaded;
use pulsegate_kernels::hcal::{Conditions, Digi, FixedPoint, Float, Hit, Parameters, Settings};
use pulsegate_kernels::{Batch, FloatKernel, SettingsError, Simd};

use crate::Log;

pub struct OnHost<F>(F);

pub(super) fn answer(digis: &[Digi], hits: impl Iterator<Item = Hit>, losses: Log) -> Answer {
    let hits = digis
        .iter()
        .zip(hits)
        .map(|(digi, hit)| CardHit::new(digi.detid, &hit));
    Answer {
        hits: hits.collect(),
        losses,
    }
}

fn unpacked<E>(
    batch: &Batch<Fragments>,
    fit: impl FnOnce(&Batch<Digi>) -> Result<Vec<Hit>, E>,
) -> Result<Vec<Answer>, E> {
    let (mut digis, mut losses) = (Batch::default(), Vec::new());
    for (event, fragments) in batch.iter() {
        let (own, lost) = fragments.unpack();
        digis.push_event(*event, own);
        losses.push(lost);
    }
    let mut hits = if digis.items().is_empty() {
        Vec::new()
    } else {
        fit(&digis)?
    }
    .into_iter();
    let events = digis.events().zip(losses);
    Ok(events
        .map(|((_, digis), losses)| answer(digis, hits.by_ref(), losses))
        .collect())
}

impl FloatKernel for OnHost<Float> {
    type Settings = Settings;
    type Conditions = Conditions;
    type Item = Fragments;
    type Outcome = Answer;

    fn new(
        settings: &Settings,
        conditions: Arc<Conditions>,
        simd: Simd,
    ) -> Result<Self, SettingsError> {
        Float::new(settings, conditions, simd).map(Self)
    }

    fn reconstruct(&self, batch: &Batch<Fragments>) -> Vec<Answer> {
        let Ok(answers) =
            unpacked::<std::convert::Infallible>(batch, |digis| Ok(self.0.reconstruct(digis)));
        answers
    }

    fn program() -> Program {
        Float::program()
    }

    fn tables(&self) -> &[u32] {
        self.0.tables()
    }

    fn offload<E: Executor>(
        &self,
        executor: &mut E,
        batch: &Batch<Fragments>,
        _: Vec<Answer>,
    ) -> Result<Vec<Answer>, E::Error> {
        unpacked(batch, |digis| self.0.offload(executor, digis, Vec::new()))
    }
}

impl FixedPointKernel for OnHost<FixedPoint> {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Loaded = Loaded;
    type Item = Fragments;
    type Outcome = Answer;

    fn new(parameters: &Parameters) -> Result<Self, DesignError> {
        FixedPoint::new(parameters).map(Self)
    }

    fn design(&self) -> &Arc<Design> {
        self.0.design()
    }

    fn detids(conditions: &Conditions) -> Vec<u32> {
        FixedPoint::detids(conditions)
    }

    fn load(
        &self,
        settings: &Settings,
        conditions: Arc<Conditions>,
        pinned: &SlotMap,
    ) -> Result<(Loaded, Vec<String>), DesignError> {
        self.0.load(settings, conditions, pinned)
    }

    fn reconstruct<E>(
        &self,
        loaded: &Loaded,
        batch: &Batch<Fragments>,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<Answer>, E> {
        unpacked(batch, |digis| self.0.reconstruct(loaded, digis, execute))
    }

    fn tables(&self, loaded: &Loaded) -> Vec<(String, Arc<Contents>)> {
        self.0.tables(loaded)
    }

    fn channel_map(&self, loaded: &Loaded) -> ChannelMap {
        self.0.channel_map(loaded)
    }

    /// A trace is of a digi.
    fn isolate(&self, _: &Loaded, _: &Subject<Fragments>) -> Option<(Job, usize)> {
        None
    }

    fn annotate(_: &Loaded, _: &Subject<Fragments>, _: &mut Vec<Step>) {}
}
