//! Phase 1 digis to raw bytes. The barrel's cabling is the real one, and the endcaps' is invented.

use std::collections::BTreeMap;
use std::path::Path;

use pulsegate_kernels::Event;
use pulsegate_kernels::ecal::{Conditions, DetId, Input, PHASE1_SAMPLES, Part, Signal};

use super::dcc::{
    CHANNELS, CRYSTAL_WORDS, FED_OF_DCC_0, STATUSES_PER_WORD, TowerHeader, first_tower_word,
};
use super::electronics::{Address, BARREL_DCCS, COLUMNS};
use crate::cms::{Trigger, Word, pack_event, pack_fragment};
use crate::{Error, Packer, Result, TableWriter};

const SUPPRESSED: u64 = 7;

type Crystal<'a> = (Address, &'a [u16; PHASE1_SAMPLES]);

pub(super) struct EcalPacker {
    addresses: BTreeMap<DetId, Address>,
}

impl EcalPacker {
    pub fn new(conditions: &Conditions) -> Self {
        let barrel = BARREL_DCCS.flat_map(Address::all);
        let barrel = barrel.filter_map(|address| Some((address.in_barrel()?, address)));
        let positions = conditions.crystals().iter().map(|crystal| crystal.position);
        let endcaps = positions.filter(|position| position.part() == Part::Endcap);
        let endcaps = endcaps.zip((1..=9).chain(46..=54).flat_map(Address::all));
        Self {
            addresses: barrel.chain(endcaps).map(|(p, a)| (p.detid(), a)).collect(),
        }
    }
}

impl Packer<Input> for EcalPacker {
    fn write_map(&self, folder: &Path) -> Result<()> {
        let mut csv = TableWriter::plain(&folder.join("electronics.csv"), &COLUMNS)?;
        for (detid, at) in self
            .addresses
            .iter()
            .filter(|(_, at)| !BARREL_DCCS.contains(&at.dcc))
        {
            csv.integer(at.dcc)
                .integer(at.tower)
                .integer(at.strip)
                .integer(at.xtal);
            csv.integer(detid.0).end_row()?;
        }
        csv.finish()
    }

    fn pack(&mut self, event: &Event, inputs: &mut [Input], bytes: &mut Vec<u8>) -> Result<()> {
        inputs.sort_by_cached_key(|input| self.addresses.get(&input.detid).copied());
        let crystals = inputs.iter().map(|input| {
            let samples = match &input.signal {
                Signal::Digi(samples) => samples.as_array(),
                Signal::Hit(_) => None,
            };
            let address = self.addresses.get(&input.detid).copied();
            let unfit = || Error::refused(format!("{} is not a Phase 1 digi", input.detid.0));
            address.zip(samples).ok_or_else(unfit)
        });
        let crystals: Vec<Crystal> = crystals.collect::<Result<_>>()?;
        let trigger = Trigger::of_event(event.number);
        pack_event(event, bytes, |bytes| {
            for crystals in crystals.chunk_by(|a, b| a.0.dcc == b.0.dcc) {
                let fed = FED_OF_DCC_0 + u16::from(crystals[0].0.dcc);
                pack_fragment(fed, trigger, bytes, |words| {
                    pack_dcc(crystals, trigger, words)
                });
            }
        })
    }
}

fn pack_dcc(crystals: &[Crystal], trigger: Trigger, words: &mut Vec<Word>) {
    let towers = || crystals.chunk_by(|a, b| a.0.tower == b.0.tower);
    let mut statuses = [SUPPRESSED; CHANNELS as usize];
    towers().for_each(|tower| statuses[usize::from(tower[0].0.tower) - 1] = 0);
    let first = first_tower_word(crystals[0].0.dcc);
    let length = first + towers().count() + CRYSTAL_WORDS * crystals.len() + 1;
    words.extend([length as u64, 1 << 48, 0].map(u64::to_le_bytes));
    for statuses in statuses.chunks(STATUSES_PER_WORD) {
        words.push(
            statuses
                .iter()
                .rfold(0, |word, status| word << 4 | status)
                .to_le_bytes(),
        );
    }
    words.resize(first, Word::default());
    for tower in towers() {
        let header = TowerHeader::new(tower[0].0.tower, 1 + CRYSTAL_WORDS * tower.len(), trigger);
        words.push(header.0.to_le_bytes());
        for (address, samples) in tower {
            let mut halves = [0; 4 * CRYSTAL_WORDS];
            halves[0] = u16::from(address.xtal << 4 | address.strip);
            halves[1..=PHASE1_SAMPLES].copy_from_slice(*samples);
            words.extend(halves.map(u16::to_le_bytes).as_flattened().as_chunks().0);
        }
    }
}
