//! Deals the uHTRs to the tiles, and writes the map and the conditions as packets.

use std::collections::BTreeMap;

use pulsegate_hdl::{Hardware, Port};

use super::protocol::{BEAT_BYTES, NOTE, Packet, header, hit, push_packet};
use super::unpacker::{DATA_WORDS, ENTRIES_IN_A_ROW, FLAVORS, map_entry};
use super::walker::OWNER;
use super::{CardDesign, LOCAL_BITS};
use crate::design::{DesignError, FixedPointKernel, Identity};
use crate::hcal::{DetId, FixedPoint};

pub type Loaded = <FixedPoint as FixedPointKernel>::Loaded;

/// A record begins with the channel's number, and its `slot`.
pub(super) const RECORD_HEAD: [u32; 2] = [hit::CHANNEL.bits, Identity::FORMAT.width.bits];
/// The bits of a record that one beat loads: the width of seven UltraRAMs.
pub(super) const RECORD_SLICE: u32 = 7 * 72;

pub(super) enum Table {
    Owners,
    Map,
    Front,
    Engine,
    /// And one more for each further slice.
    Records,
}

/// A readout card of the detector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Uhtr {
    pub crate_id: u8,
    pub slot: u8,
}

impl Uhtr {
    pub fn index(self) -> usize {
        usize::from(self.crate_id) << 4 | usize::from(self.slot)
    }
}

/// Each uHTR's channels, by `8 * fibre + fibre channel`.
pub type Wiring = BTreeMap<Uhtr, BTreeMap<u8, DetId>>;

/// A bit for each flavour in which Mahi fits this channel.
pub fn fitted_flavors(detid: DetId) -> u8 {
    match detid.0 >> 25 & 7 {
        1 => 1 << 3 | 1 << 5,
        2 => 1 << 0 | 1 << 1 | 1 << 5,
        _ => 0,
    }
}

/// All that a card holds of one map and one set of conditions.
pub struct Image {
    pub packets: Vec<u8>,
    /// By the number that a hit has, in ascending order.
    pub channels: Vec<DetId>,
}

/// Numbers side by side, from bit 0.
fn packed(numbers: impl IntoIterator<Item = (i64, u32)>) -> Vec<u8> {
    let (mut bytes, mut waiting, mut count) = (Vec::new(), 0_u128, 0);
    for (number, bits) in numbers {
        (waiting, count) = (
            waiting | (number as u128 & ((1 << bits) - 1)) << count,
            count + bits,
        );
        while count >= 8 {
            bytes.push(waiting as u8);
            (waiting, count) = (waiting >> 8, count - 8);
        }
    }
    bytes.extend((count > 0).then_some(waiting as u8));
    bytes
}

fn push_table(
    packets: &mut Vec<u8>,
    table: u64,
    tiles: u64,
    rows: impl IntoIterator<Item: AsRef<[u8]>>,
) {
    let mut body = Vec::new();
    for row in rows {
        body.extend(row.as_ref());
        body.resize(body.len().next_multiple_of(BEAT_BYTES), 0);
    }
    push_packet(
        packets,
        &[
            (header::KIND, Packet::Table as u64),
            (header::TABLE, table),
            (header::TILES, tiles),
        ],
        &body,
    );
}

impl CardDesign {
    /// The front end's inputs that follow a digi's.
    pub(super) fn record_ports(&self) -> &[Port] {
        &self.front.design().inputs()[4 + DATA_WORDS as usize..]
    }

    pub fn record_bits(&self) -> u32 {
        self.record_ports()
            .iter()
            .map(|port| port.format.width.bits)
            .chain(RECORD_HEAD)
            .sum()
    }

    pub fn records_in_a_tile(&self) -> usize {
        1 << self.row_bits
    }

    pub fn image(
        &self,
        (setting, contents): &Loaded,
        wiring: &Wiring,
    ) -> Result<Image, DesignError> {
        let is_fitted = |detid: &DetId| fitted_flavors(*detid) != 0;
        let mut channels = Vec::from_iter(
            wiring
                .values()
                .flat_map(BTreeMap::values)
                .copied()
                .filter(is_fitted),
        );
        channels.sort_unstable();
        channels.dedup();
        let dealt = self.deal(wiring).filter(|_| channels.len() <= NOTE as usize).ok_or_else(|| {
            DesignError::Refused(format!(
                "the {} channels on {} uHTRs of this map: each of the card's {} tiles holds {} channels, by its `capacity`, on {} uHTRs",
                channels.len(), wiring.len(), self.floor.tiles, self.records_in_a_tile(), 1 << LOCAL_BITS
            ))
        })?;

        let (mut packets, all) = (Vec::new(), (1 << self.floor.tiles) - 1);
        for (table, hardware, half) in [
            (Table::Front, &self.front, &self.cut.front),
            (Table::Engine, &self.engine, &self.cut.engine),
        ] {
            let writes = hardware
                .writes(&half.contents(contents))
                .into_iter()
                .chain([(Hardware::SWAP, 1)]);
            push_table(
                &mut packets,
                table as u64,
                all,
                writes.map(|(address, data)| {
                    (u64::from(data) << 32 | u64::from(address)).to_le_bytes()
                }),
            );
        }
        let mut owners = vec![[0; 3]; 1 << 12];
        for (tile, uhtrs) in dealt.iter().enumerate() {
            let (mut records, mut entries) = (Vec::new(), Vec::new());
            for (local, uhtr) in uhtrs.iter().enumerate() {
                owners[uhtr.index()] = [tile as i64, local as i64, 1];
                for input in 0..=u8::MAX {
                    let detid = wiring[uhtr].get(&input);
                    let flavors = FLAVORS.map(|flavor| {
                        (detid.map_or(0, |&detid| fitted_flavors(detid)) >> flavor & 1).into()
                    });
                    let flavors = flavors
                        .into_iter()
                        .rfold(0, |bits, bit: i64| bits << 1 | bit);
                    entries.push([detid.is_some().into(), flavors, records.len() as i64]);
                    let Some((detid, channel)) =
                        detid.and_then(|detid| Some((detid, channels.binary_search(detid).ok()?)))
                    else {
                        continue;
                    };
                    let slot = detid.cell().map(|cell| {
                        setting
                            .placement
                            .slot(setting.conditions.slot(cell), cell.detid().0)
                    });
                    let head = [channel as i64, Identity::encode(slot).into()]
                        .into_iter()
                        .zip(RECORD_HEAD);
                    let numbers = self
                        .cut
                        .record(contents, slot.flatten().map_or(0, |slot| slot.index()));
                    records.push(packed(
                        head.chain(
                            numbers.zip(
                                self.record_ports()
                                    .iter()
                                    .map(|port| port.format.width.bits),
                            ),
                        ),
                    ));
                }
            }
            let row = |entries: &[[i64; 3]]| {
                packed(
                    entries
                        .iter()
                        .flat_map(|&entry| entry.into_iter().zip(map_entry(self.row_bits))),
                )
            };
            push_table(
                &mut packets,
                Table::Map as u64,
                1 << tile,
                entries.chunks(ENTRIES_IN_A_ROW as usize).map(row),
            );
            for slice in 0..self.record_bits().div_ceil(RECORD_SLICE) as usize {
                let slices = records
                    .iter()
                    .filter_map(|record| record.chunks(RECORD_SLICE as usize / 8).nth(slice));
                push_table(
                    &mut packets,
                    Table::Records as u64 + slice as u64,
                    1 << tile,
                    slices,
                );
            }
        }
        push_table(
            &mut packets,
            Table::Owners as u64,
            all,
            owners
                .iter()
                .map(|&owner| packed(owner.into_iter().zip(OWNER))),
        );
        Ok(Image { packets, channels })
    }

    /// Each goes to the tile with the fewest channels, which parts neighbours. If they do not fit so, the largest go first.
    fn deal(&self, wiring: &Wiring) -> Option<Vec<Vec<Uhtr>>> {
        let records = |uhtr: &Uhtr| {
            wiring[uhtr]
                .values()
                .filter(|&&detid| fitted_flavors(detid) != 0)
                .count()
        };
        let in_order = |uhtrs: &[Uhtr]| {
            let mut tiles = vec![(0, Vec::new()); self.floor.tiles];
            for uhtr in uhtrs {
                let has_room = |(rows, own): &&mut (usize, Vec<Uhtr>)| {
                    rows + records(uhtr) <= self.records_in_a_tile() && own.len() < 1 << LOCAL_BITS
                };
                let (rows, own) = tiles
                    .iter_mut()
                    .filter(has_room)
                    .min_by_key(|(rows, own)| (*rows * records(uhtr).min(1), own.len()))?;
                *rows += records(uhtr);
                own.push(*uhtr);
            }
            Some(tiles.into_iter().map(|(_, uhtrs)| uhtrs).collect())
        };
        let mut uhtrs = Vec::from_iter(wiring.keys().copied());
        in_order(&uhtrs).or_else(|| {
            uhtrs.sort_by_key(|uhtr| std::cmp::Reverse(records(uhtr)));
            in_order(&uhtrs)
        })
    }
}
