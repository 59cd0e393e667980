//! Digis to raw bytes, through an invented electronics map.

use std::collections::BTreeMap;
use std::path::Path;

use pulsegate_kernels::Event;
use pulsegate_kernels::hcal::card::{Uhtr, Wiring};
use pulsegate_kernels::hcal::{Cell, Conditions, Digi};

use super::amc13;
use crate::cms::{Trigger, pack_event, pack_fragment};
use crate::{Error, Packer, Result, write_file};

/// Four channels to a fibre suit every flavour.
const PER_FIBRE: usize = 4;
const PER_CARD: usize = 24 * PER_FIBRE;
const CARDS_PER_CRATE: usize = 12;

pub(super) struct HcalPacker {
    /// In ascending order of id, which is also their order on the fibres.
    cells: Vec<Cell>,
}

impl HcalPacker {
    pub fn new(conditions: &Conditions) -> Self {
        let cells = conditions.channels().iter().map(|channel| channel.cell);
        Self {
            cells: cells.collect(),
        }
    }

    pub fn wiring(&self) -> Wiring {
        let mut wiring = Wiring::new();
        for (index, cell) in self.cells.iter().enumerate() {
            let (card, fibre, channel) = address(index);
            wiring
                .entry(card)
                .or_default()
                .insert((fibre << 3 | channel) as u8, cell.detid());
        }
        wiring
    }

    /// Back to back. It leaves the digis as unpacking will give them back.
    pub fn fragments(&self, event: &Event, digis: &mut [Digi]) -> Result<Vec<u8>> {
        digis.sort_by_key(|digi| digi.detid);
        let mut cards = BTreeMap::<Uhtr, (u8, Vec<u16>)>::new();
        for digi in digis {
            let index = self
                .cells
                .binary_search_by_key(&digi.detid, |cell| cell.detid());
            let (Ok(index), Some(flavor)) = (index, digi.flavor()) else {
                return Err(Error::refused(format!(
                    "digi {} cannot be packed",
                    digi.detid.0
                )));
            };
            let (card, fibre, channel) = address(index);
            let input = fibre << if flavor == 5 { 2 } else { 3 } | channel;
            digi.words[0] = digi.words[0] & 0xff00 | input;
            let (presamples, data) = cards.entry(card).or_default();
            *presamples = digi.presamples.unwrap_or(*presamples);
            data.extend(&digi.words);
        }
        let cards = cards
            .into_iter()
            .map(|(card, (presamples, data))| (card, presamples, data));
        let (cards, trigger) = (Vec::from_iter(cards), Trigger::of_event(event.number));
        let mut bytes = Vec::new();
        for cards in cards.chunk_by(|a, b| a.0.crate_id == b.0.crate_id) {
            let fed = 1100 + u16::from(cards[0].0.crate_id);
            pack_fragment(fed, trigger, &mut bytes, |words| {
                amc13::pack(cards, trigger, words)
            });
        }
        Ok(bytes)
    }
}

/// The card, the fibre and the fibre channel.
fn address(index: usize) -> (Uhtr, u16, u16) {
    let (card, input) = (index / PER_CARD, index % PER_CARD);
    let card = Uhtr {
        crate_id: (card / CARDS_PER_CRATE) as u8,
        slot: (card % CARDS_PER_CRATE) as u8 + 1,
    };
    (card, (input / PER_FIBRE) as u16, (input % PER_FIBRE) as u16)
}

impl Packer<Digi> for HcalPacker {
    fn write_map(&self, folder: &Path) -> Result<()> {
        let mut text = "# i cr sl tb dcc spigot fiber fibcha subdet ieta iphi depth\n".to_owned();
        for (index, cell) in self.cells.iter().enumerate() {
            let (Uhtr { crate_id, slot }, fibre, channel) = address(index);
            let (id, part) = (cell.detid().0, cell.subdetector());
            let place = format!("{part} {} {} {}", cell.ieta(), cell.iphi(), cell.depth());
            text += &format!("{id:08X} {crate_id} {slot} u 0 0 {fibre} {channel} {place}\n");
        }
        write_file(&folder.join("ElectronicsMap.txt"), text.as_bytes())
    }

    fn pack(&mut self, event: &Event, digis: &mut [Digi], bytes: &mut Vec<u8>) -> Result<()> {
        let fragments = self.fragments(event, digis)?;
        pack_event(event, bytes, |bytes| bytes.extend(fragments))
    }
}
