//! The host's side of a card: tables when they change, fragments as they are, and hits put in order.

use std::sync::Arc;

use pulsegate_formats::card::{Answer, Collector, Fragments};
use pulsegate_kernels::Batch;
use pulsegate_kernels::design::{FixedPointKernel, SlotMap};
use pulsegate_kernels::hcal::card::protocol::before_mark;
use pulsegate_kernels::hcal::card::{CardDesign, Loaded, Wiring};
use pulsegate_kernels::hcal::{Conditions, DetId, Settings};
use serde_json::{Map, Value};

use super::{Card, HcalOnCard};
use crate::backends::{Prepared, Setup};
use crate::design::load_tables;
use crate::{Backend, Error, Log, Result};

/// Sees the answer to a launch, with the number of its pieces.
pub(crate) type Reader<'a> = &'a mut dyn FnMut(usize, &[u8]) -> Result<()>;

/// A card, or a simulation of one.
pub(crate) trait Link: 'static {
    /// Sends pieces of whole packets in order, in launches that each end with a mark.
    fn exchange(&mut self, pieces: &[&[u8]], are_tables: bool, read: Reader) -> Result<()>;

    fn batch_items(&self) -> usize;

    fn summary(&self) -> Map<String, Value>;
}

/// What the card holds.
struct Held {
    conditions: Arc<Loaded>,
    wiring: Arc<Wiring>,
    channels: Vec<DetId>,
}

pub(crate) struct OnCard<L> {
    card: Card,
    logic: CardDesign,
    pub link: L,
    pub settings: Settings,
    log: Log,
    loaded: Prepared<Conditions, Arc<Loaded>>,
    held: Option<Held>,
    table_loads: u64,
}

impl<L: Link> OnCard<L> {
    pub(super) fn new(
        setup: &Setup<HcalOnCard>,
        connect: impl FnOnce(&CardDesign) -> Result<L>,
    ) -> Result<Self> {
        let design = setup.options.design.read::<HcalOnCard>()?;
        let (card, logic) = super::lay_out(&design)?;
        Ok(Self {
            card: card.clone(),
            link: connect(&logic)?,
            logic,
            settings: setup.settings.clone(),
            log: setup.log.clone(),
            loaded: Prepared::default(),
            held: None,
            table_loads: 0,
        })
    }

    /// Has the card hold the current conditions under this map.
    fn hold(&mut self, wiring: &Arc<Wiring>) -> Result<()> {
        let conditions = self.loaded.current()?.clone();
        let is_held = |held: &Held| {
            Arc::ptr_eq(&held.conditions, &conditions)
                && (Arc::ptr_eq(&held.wiring, wiring) || held.wiring == *wiring)
        };
        if self.held.as_ref().is_some_and(is_held) {
            return Ok(());
        }
        let image = self
            .logic
            .image(&conditions, wiring)
            .map_err(Error::refused)?;
        let hash = self.logic.hash();
        self.held = None;
        let mut check = |_, output: &[u8]| match before_mark(output) {
            Some(([], own)) if own == hash => Ok(()),
            _ => Err(nonsense()),
        };
        self.link.exchange(&[&image.packets], true, &mut check)?;
        self.held = Some(Held {
            conditions,
            wiring: wiring.clone(),
            channels: image.channels,
        });
        self.table_loads += 1;
        Ok(())
    }
}

fn nonsense() -> Error {
    Error::stopped("the card's answer does not fit what it was sent")
}

impl<L: Link> Backend<HcalOnCard> for OnCard<L> {
    fn load(&mut self, conditions: &Arc<Conditions>) -> Result<()> {
        let (kernel, settings, log) = (&self.logic.kernel, &self.settings, &self.log);
        let prepare =
            || load_tables(kernel, settings, conditions, &SlotMap::EMPTY, log).map(Arc::new);
        self.loaded.load(conditions, prepare).map(drop)
    }

    fn reconstruct(&mut self, batch: &Batch<Fragments>) -> Result<Vec<Answer>> {
        let (mut answers, mut rest) = (Vec::new(), batch.items());
        while !rest.is_empty() {
            let wiring = rest.iter().find_map(Fragments::wiring).cloned();
            let wiring = wiring
                .or_else(|| Some(self.held.as_ref()?.wiring.clone()))
                .unwrap_or_default();
            let is_alike =
                |event: &&Fragments| event.wiring().is_none_or(|own| Arc::ptr_eq(own, &wiring));
            let mut events;
            (events, rest) = rest.split_at(rest.iter().take_while(is_alike).count());
            self.hold(&wiring)?;
            let mut collector =
                Collector::new(self.held.as_ref().map_or(&[], |held| &held.channels));
            let pieces = Vec::from_iter(events.iter().map(Fragments::packets));
            self.link.exchange(&pieces, false, &mut |count, output| {
                let (mut entries, _) = before_mark(output).ok_or_else(nonsense)?;
                for event in events.split_off(..count).ok_or_else(nonsense)? {
                    let answer = collector.collect(event, &mut entries);
                    answers.push(answer.ok_or_else(nonsense)?);
                }
                entries.is_empty().then_some(()).ok_or_else(nonsense)
            })?;
        }
        Ok(answers)
    }

    fn batch_items(&self) -> usize {
        self.link.batch_items()
    }

    fn summary(&self) -> Map<String, Value> {
        let mut summary = self.link.summary();
        let hash = format!("{:016x}", self.logic.kernel.design().hash());
        summary.extend([
            ("design".into(), hash.into()),
            ("card".into(), self.card.title.clone().into()),
            ("tiles".into(), self.card.dies.into()),
            ("table_loads".into(), self.table_loads.into()),
        ]);
        summary
    }
}
