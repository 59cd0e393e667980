//! `ElectronicsMap.txt`: which channel each µTCA fibre carries.

use std::num::NonZeroU32;
use std::sync::Arc;

use pulsegate_kernels::hcal::DetId;
use pulsegate_kernels::hcal::card::{Uhtr, Wiring, fitted_flavors};

use super::conditions::other_detector;
use crate::conditions::Keyed;
use crate::text::{Table, each, folded};
use crate::{Error, Folder, Result};

/// One word, since a whole detector's inputs are not in the cache.
#[derive(Clone, Copy)]
pub(super) struct Input(NonZeroU32);

impl Input {
    /// The cards have 2^20 inputs in all.
    fn new(rank: usize, detid: DetId) -> Self {
        Self(NonZeroU32::MIN | (rank as u32) << 9 | u32::from(fitted_flavors(detid)) << 1)
    }

    /// The channel's position among the map's ids, in ascending order.
    pub fn rank(self) -> usize {
        self.0.get() as usize >> 9
    }

    /// Whether Mahi fits it in this flavour, which is below 8.
    pub fn is_fitted(self, flavor: u16) -> bool {
        self.0.get() & 2 << flavor != 0
    }
}

/// One card's channels, by `8 * fibre + fibre channel`.
pub(super) type Inputs = [Option<Input>; 256];

pub(super) struct ElectronicsMap {
    cards: Vec<Option<Box<Inputs>>>,
    detids: Vec<DetId>,
    pub wiring: Arc<Wiring>,
}

impl ElectronicsMap {
    /// Keeps the µTCA rows of HB, HE, HO and HF.
    pub fn read(folder: &Folder) -> Result<Self> {
        let source = folder.require("ElectronicsMap.txt")?;
        let (mut table, mut rows) = (Table::dump(source), Keyed::default());
        while table.advance()? {
            match table.text(3).chars().next().map(|c| c.to_ascii_lowercase()) {
                Some('u') => {}
                Some('t' | 'b') => continue,
                _ => return Err(table.field_error(3, "is not u, t or b")),
            }
            let name = folded(table.text(8));
            let Some(index) = ["hb", "he", "ho", "hf"]
                .iter()
                .position(|known| *known == name)
            else {
                other_detector(&table, 8)?;
                continue;
            };
            let [crate_id, slot, fibre, channel] =
                each::<u8, 4>(|i| table.integer([1, 2, 6, 7][i]))?;
            if slot > 15 || fibre > 31 || channel > 7 {
                return Err(table.error("slots go up to 15, fibres to 31 and fibre channels to 7"));
            }
            let [ieta, iphi, depth] = each(|i| table.integer(9 + i))?;
            let detid = DetId::pack(index as u32 + 1, ieta, iphi, depth)
                .ok_or_else(|| table.error("ieta, iphi or depth is out of range"))?;
            rows.insert(
                &table,
                (Uhtr { crate_id, slot }, fibre << 3 | channel),
                detid,
            )?;
        }
        let mut wiring = Wiring::new();
        for (&(card, input), &detid) in rows.iter() {
            wiring.entry(card).or_default().insert(input, detid);
        }
        if wiring.is_empty() {
            let cause = "maps no µTCA channel of HB, HE, HO or HF";
            return Err(Error::in_file(table.file(), cause));
        }
        Ok(Self::of(wiring))
    }

    pub fn of(wiring: Wiring) -> Self {
        let mut detids =
            Vec::from_iter(wiring.values().flat_map(|inputs| inputs.values().copied()));
        detids.sort_unstable();
        detids.dedup();
        let mut cards = vec![None; 1 << 12];
        for (card, wired) in &wiring {
            let inputs = cards[card.index()].insert(Box::new([None; 256]));
            for (&input, &detid) in wired {
                let rank = detids.partition_point(|&other| other < detid);
                inputs[usize::from(input)] = Some(Input::new(rank, detid));
            }
        }
        Self {
            cards,
            detids,
            wiring: wiring.into(),
        }
    }

    pub fn has(&self, card: Uhtr) -> bool {
        self.cards[card.index()].is_some()
    }

    pub fn inputs(&self, card: Uhtr) -> &Inputs {
        self.cards[card.index()].as_deref().unwrap_or(&[None; 256])
    }

    /// By rank.
    pub fn detids(&self) -> &[DetId] {
        &self.detids
    }
}
