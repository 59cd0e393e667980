//! Picks HCAL's fragments from an event, and unpacks them under the event's map.

use std::ops::RangeInclusive;
use std::sync::Arc;

use pulsegate_kernels::Event;
use pulsegate_kernels::hcal::Digi;

use super::amc13;
use super::channels::Channels;
use super::electronics::ElectronicsMap;
use crate::cms::{Decoder, Fragment, Piece};
use crate::conditions::Catalogue;
use crate::log::Place;
use crate::{Log, Result};

const VME: RangeInclusive<u16> = 700..=731;
const VME_BARREL_AND_ENDCAPS: RangeInclusive<u16> = 700..=717;
const UTCA_HF: RangeInclusive<u16> = 1118..=1123;

pub(super) struct Unpacker {
    maps: Arc<Catalogue<ElectronicsMap>>,
    event: Event,
    /// The event's, once a fragment has needed it.
    map: Option<Arc<ElectronicsMap>>,
    /// An event has had µTCA data that stands for any VME data beside it.
    has_met_utca: bool,
    channels: Channels,
    log: Log,
}

impl Unpacker {
    pub fn new(maps: Arc<Catalogue<ElectronicsMap>>, all_channels: bool, log: &Log) -> Self {
        let mut channels = Channels::default();
        channels.keeps_all = all_channels;
        Self {
            maps,
            event: Event::default(),
            map: None,
            has_met_utca: false,
            channels,
            log: log.clone(),
        }
    }

    pub fn map(&mut self) -> Result<Arc<ElectronicsMap>> {
        let map = self
            .map
            .take()
            .map_or_else(|| self.maps.covering_or_base(&self.event), Ok)?;
        Ok(self.map.insert(map).clone())
    }
}

impl Decoder for Unpacker {
    type Item = Digi;
    const FEDS: RangeInclusive<u16> = 1100..=1199;

    fn begin_event(&mut self, event: &Event) {
        (self.event, self.map) = (*event, None);
    }

    fn adopts(&mut self, piece: &Piece) -> Result<bool> {
        let cards = amc13::cards_with_channels(piece.words());
        if cards.is_empty() || piece.fed.is_some_and(|fed| VME.contains(&fed)) {
            return Ok(false);
        }
        let map = self.map()?;
        Ok(cards.into_iter().any(|card| map.has(card)))
    }

    /// HO is read out by VME to this day, and HF changed to µTCA before HB and HE did.
    fn screen(&mut self, own: &[Piece], others: &[Piece]) -> Option<&'static str> {
        let is_in = |feds: RangeInclusive<u16>| {
            move |piece: &Piece| piece.fed.is_some_and(|fed| feds.contains(&fed))
        };
        let is_wanted = |piece: &Piece| self.channels.keeps_all || !is_in(UTCA_HF)(piece);
        self.has_met_utca |= own.iter().any(is_wanted);
        let wanted_vme = if own.is_empty() {
            VME
        } else {
            VME_BARREL_AND_ENDCAPS
        };
        (!self.has_met_utca && others.iter().any(is_in(wanted_vme))).then_some(
            "its HCAL data is VME (FEDs 700 to 731), and only µTCA is read; unpack it with CMSSW, and give \
            the digis as a table",
        )
    }

    fn decode(&mut self, fragment: Fragment, place: Place, _: &mut Vec<Digi>) -> Result<()> {
        let map = self.map()?;
        self.channels.add(&map, fragment, place, &self.log);
        Ok(())
    }

    fn end_event(&mut self, digis: &mut Vec<Digi>) {
        if let Some(map) = &self.map {
            self.channels.finish(map, digis);
        }
    }
}
