//! From DCC fragments to digis. It loses exactly what CMSSW's portable unpacker loses, but counts it.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use pulsegate_kernels::Event;
use pulsegate_kernels::ecal::{Input, PHASE1_SAMPLES, Position, Samples, Signal};

use super::conditions::DeadCrystals;
use super::dcc::{
    CHANNELS, CRYSTAL_WORDS, CrystalBlock, DccHeader, FED_OF_DCC_0, TowerHeader, first_tower_word,
};
use super::electronics::{ElectronicsMap, TOWERS};
use crate::bits::set_bits_of_wide;
use crate::cms::{Decoder, Fragment, Trigger, Word};
use crate::conditions::Catalogue;
use crate::log::Place;
use crate::{Log, Result};

pub(super) struct Unpacker {
    maps: Arc<Catalogue<ElectronicsMap>>,
    dead: Arc<Catalogue<DeadCrystals>>,
    event: Event,
    /// The event's, once a fragment has needed it.
    map: Option<Arc<ElectronicsMap>>,
    log: Log,
}

impl Unpacker {
    pub fn new(
        maps: Arc<Catalogue<ElectronicsMap>>,
        dead: Arc<Catalogue<DeadCrystals>>,
        log: &Log,
    ) -> Self {
        let (map, log) = (None, log.clone());
        Self {
            maps,
            dead,
            event: Event::default(),
            map,
            log,
        }
    }

    fn crystals_of(&self, dcc: u8, tower: u8) -> Result<&[Option<Position>; 25]> {
        let towers = self.map.as_ref().expect("decoding loads it").towers(dcc)?;
        Ok(towers
            .get(usize::from(tower).wrapping_sub(1))
            .unwrap_or(&[None; 25]))
    }

    /// Counts a bad block as damage, unless the conditions mark all of its crystals dead.
    #[cold]
    fn lose(
        &self,
        crystals: &[Option<Position>],
        cause: &'static str,
        place: Place,
        detail: impl Display,
    ) -> Result<()> {
        let dead = self.dead.covering_or_base(&self.event)?;
        let crystals = crystals.iter().flatten();
        match crystals.clone().count() {
            count @ 1.. if crystals.copied().all(|position| dead.contains(position)) => {
                self.log.skip("dead_channel", count as u64)
            }
            _ => self.log.damage(cause, place, detail),
        }
        Ok(())
    }

    fn lose_tower(
        &self,
        dcc: u8,
        tower: u8,
        cause: &'static str,
        place: Place,
        what: impl Display,
    ) -> Result<()> {
        // Without a map, nothing shows the tower to be dead.
        let crystals = self.crystals_of(dcc, tower).unwrap_or(&[None; 25]);
        self.lose(crystals, cause, place, format_args!("tower {tower} {what}"))
    }

    /// Walks the tower blocks. Gives the towers met, as bits, and whether any word was passed over.
    fn read_towers(
        &self,
        fragment: Fragment,
        (format, announced): (u32, &[u8]),
        place: Place,
        inputs: &mut Vec<Input>,
    ) -> Result<(u128, bool)> {
        let (trigger, dcc) = (fragment.trigger, (fragment.fed - FED_OF_DCC_0) as u8);
        let words = &fragment.words[..fragment.words.len() - 1];
        let header_at = |position: usize| TowerHeader(u64::from_le_bytes(words[position]));
        let entry = |index: usize| announced.get(index).copied().unwrap_or(u8::MAX);
        let limit = if trigger.kind == Trigger::PHYSICS {
            TOWERS
        } else {
            CHANNELS
        };
        let (mut position, mut index, mut wanted) = (first_tower_word(dcc), 0, entry(0));
        let (mut met, mut has_strays) = (0, false);
        while position < words.len() && index < usize::from(limit) {
            while entry(index) < wanted {
                index += 1;
            }
            index += 1;
            let (header, place) = (header_at(position), place.after(8 * position));
            let (tower, length) = (header.tower(), header.words());
            if tower != wanted {
                has_strays = true;
                let mut later = (position + 1..words.len()).map(|at| (at, header_at(at)));
                match later.find(|(_, header)| header.is_marked() && header.belongs_to(trigger)) {
                    Some((at, header)) if header.tower() != 127 => {
                        (position, wanted) = (at, header.tower());
                        continue;
                    }
                    _ => break,
                }
            }
            wanted = entry(index);
            met |= 1 << tower;
            let lose = |cause, what| {
                self.log
                    .damage(cause, place, format_args!("tower {tower} {what}"))
            };
            let Some(block) = words.get(position..position + length) else {
                lose("tower_length", "runs past the trailer, and is dropped");
                break;
            };
            if length % CRYSTAL_WORDS != 1 && tower <= TOWERS {
                lose(
                    "tower_length",
                    "has a length that holds no whole number of crystals",
                );
            }
            if tower > TOWERS {
                self.log.skip("laser_monitor", 1);
            } else if format != 0 && !header.belongs_to(trigger) {
                let what = "has another crossing or trigger number, and is dropped";
                self.lose_tower(dcc, tower, "tower_trigger", place, what)?;
            } else if let [_, crystals @ ..] = block
                && crystals.len() >= CRYSTAL_WORDS
            {
                self.read_crystals(
                    crystals,
                    tower,
                    self.crystals_of(dcc, tower)?,
                    place,
                    inputs,
                )?;
            }
            position += length;
        }
        Ok((met, has_strays))
    }

    fn read_crystals(
        &self,
        words: &[Word],
        tower: u8,
        map: &[Option<Position>; 25],
        place: Place,
        inputs: &mut Vec<Input>,
    ) -> Result<()> {
        let (mut previous, mut unmapped) = ((0, 0), 0);
        for block in words.as_chunks().0.iter().map(CrystalBlock) {
            let id @ (strip, xtal) = block.id();
            let lose = |crystals: &[_], cause, what| {
                let detail = format_args!("tower {tower}, strip {strip}, xtal {xtal} {what}");
                self.lose(crystals, cause, place, detail)
            };
            if !matches!(id, (1..=5, 1..=5)) || id <= previous {
                lose(
                    map,
                    "crystal_id",
                    "cannot come here; the rest of the tower is dropped",
                )?;
                break;
            }
            previous = id;
            match map[usize::from(5 * (strip - 1) + xtal - 1)] {
                None => unmapped += 1,
                crystal if !block.has_plausible_gains() => {
                    lose(
                        &[crystal],
                        "crystal_gains",
                        "has impossible gain ids, and is dropped",
                    )?;
                }
                Some(position) => {
                    let inline = block.samples();
                    inputs.push(Input {
                        detid: position.detid(),
                        signal: Signal::Digi(Samples::from_buf_and_len(inline, PHASE1_SAMPLES)),
                    });
                }
            }
        }
        self.log.skip("unmapped_channel", unmapped);
        Ok(())
    }
}

impl Decoder for Unpacker {
    type Item = Input;
    const FEDS: RangeInclusive<u16> = FED_OF_DCC_0 + 1..=FED_OF_DCC_0 + 54;

    fn begin_event(&mut self, event: &Event) {
        (self.event, self.map) = (*event, None);
    }

    fn decode(&mut self, fragment: Fragment, place: Place, inputs: &mut Vec<Input>) -> Result<()> {
        if self.map.is_none() {
            self.map = Some(self.maps.covering_or_base(&self.event)?);
        }
        // CMSSW's simulation leaves the checksum 0.
        let is_unsealed = fragment.may_be_unsealed && fragment.stated_checksum() == Some(0);
        if !fragment.is_verified && !is_unsealed {
            let detail = "its checksum fails, or the link reports an error; it is dropped";
            self.log.damage("fragment_checksum", place, detail);
            return Ok(());
        }
        if !matches!(
            fragment.trigger.kind,
            Trigger::PHYSICS | Trigger::CALIBRATION
        ) {
            self.log.skip("other_trigger_type", 1);
            return Ok(());
        }
        let before_trailer = fragment.words[..fragment.words.len() - 1].as_flattened();
        // A DCC with nothing to send leaves most of its header out.
        let Ok((_, header)) = DccHeader::parse(before_trailer) else {
            return Ok(());
        };
        let (announced, in_error) = header.announced_and_in_error();
        let (dcc, towers) = ((fragment.fed - FED_OF_DCC_0) as u8, (2 << TOWERS) - 1);
        for tower in set_bits_of_wide(in_error & towers) {
            let code = header.status(tower);
            let what = format_args!("has the error status {code}");
            self.lose_tower(dcc, tower as u8, "tower_error", place, what)?;
        }
        let (mut listed, expected) = ([u8::MAX; CHANNELS as usize], announced & towers);
        for (entry, channel) in listed.iter_mut().zip(set_bits_of_wide(announced)) {
            *entry = channel as u8;
        }
        let (met, has_strays) =
            self.read_towers(fragment, (header.format, &listed), place, inputs)?;
        for tower in set_bits_of_wide(expected & !met) {
            let what = "is announced, but its block is not found";
            self.lose_tower(dcc, tower as u8, "tower_missing", place, what)?;
        }
        if has_strays && expected & !met == 0 {
            self.log.damage(
                "stray_block",
                place,
                "words that no tower announced are dropped",
            );
        }
        Ok(())
    }
}
