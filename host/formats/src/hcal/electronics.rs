//! `ElectronicsMap.txt`: which channel each µTCA fibre carries.

use pulsegate_kernels::hcal::DetId;

use super::conditions::other_detector;
use crate::conditions::Keyed;
use crate::text::{Table, each, folded};
use crate::{Error, Folder, Result};

/// A readout card.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Card {
    pub crate_id: u8,
    pub slot: u8,
}

impl Card {
    fn index(self) -> usize {
        usize::from(self.crate_id) << 4 | usize::from(self.slot)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Input {
    /// The channel's position among the map's ids, in ascending order.
    pub rank: u32,
    /// A bit for each flavour in which Mahi fits it.
    pub fitted_flavors: u8,
}

/// One card's channels, by `8 * fibre + fibre channel`.
pub(super) type Inputs = [Option<Input>; 256];

pub(super) struct ElectronicsMap {
    cards: Vec<Option<Box<Inputs>>>,
    detids: Vec<DetId>,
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
                (Card { crate_id, slot }, fibre << 3 | channel),
                detid,
            )?;
        }
        let mut detids: Vec<DetId> = rows.iter().map(|(_, &detid)| detid).collect();
        if detids.is_empty() {
            let cause = "maps no µTCA channel of HB, HE, HO or HF";
            return Err(Error::in_file(table.file(), cause));
        }
        detids.sort_unstable();
        detids.dedup();
        let mut cards = vec![None; 1 << 12];
        for (&(card, input), detid) in rows.iter() {
            let inputs = cards[card.index()].get_or_insert_with(|| Box::new([None; 256]));
            inputs[usize::from(input)] = detids.binary_search(detid).ok().map(|rank| Input {
                rank: rank as u32,
                fitted_flavors: match detid.0 >> 25 & 7 {
                    1 => 1 << 3 | 1 << 5,
                    2 => 1 << 0 | 1 << 1 | 1 << 5,
                    _ => 0,
                },
            });
        }
        Ok(Self { cards, detids })
    }

    pub fn has(&self, card: Card) -> bool {
        self.cards[card.index()].is_some()
    }

    pub fn inputs(&self, card: Card) -> &Inputs {
        self.cards[card.index()].as_deref().unwrap_or(&[None; 256])
    }

    /// By rank.
    pub fn detids(&self) -> &[DetId] {
        &self.detids
    }
}
