//! The registers and memories behind a design's tables, and their side of the control bus.

use std::collections::HashMap;

use crate::hardware::address_map::{AddressMap, Region, identity};
use crate::hardware::netlist::{InputPin, MemoryId, NetId, Netlist, OutputPin};
use crate::table::WORD_BITS;
use crate::{Design, Op, Table, TableKind, Width};

const WORD: Width = Width::unsigned(WORD_BITS);

/// Where each word of each table is held.
#[derive(Default)]
pub(super) struct Storage {
    registers: HashMap<(usize, usize), NetId>,
    /// A per-cell table has a memory for each lane. Lanes share any other.
    memories: HashMap<(usize, usize), Vec<MemoryId>>,
}

/// A write as it is checked, and one cycle later, when it is carried out.
struct WriteBus {
    valid: NetId,
    address: NetId,
    data: NetId,
    late_address: NetId,
    late_data: NetId,
}

impl Storage {
    pub fn build(netlist: &mut Netlist, design: &Design, map: &AddressMap) -> Self {
        netlist.section("control", "Control bus: writes".into());
        let address_width = Width::unsigned(map.bits);
        let asked = netlist.pin("write", InputPin::Write, 0, Width::BIT);
        let is_whole = netlist.pin("write_is_whole", InputPin::WriteIsWhole, 0, Width::BIT);
        let address = netlist.pin("address", InputPin::WriteAddress, 0, address_width);
        let data = netlist.pin("data", InputPin::WriteData, 0, WORD);
        let byte = netlist.slice("byte", address, 0, 2);
        let is_aligned = netlist.logic_with("is_aligned", Op::Equal, byte, 0);
        let bus = WriteBus {
            valid: netlist.all("is_well_formed", &[asked, is_whole, is_aligned]),
            address,
            data,
            late_address: netlist.register("address_d1", address, None),
            late_data: netlist.register("data_d1", data, None),
        };
        let asked = netlist.control("write_d1", asked, None);

        let mut storage = Self::default();
        let mut stored = Vec::new();
        for (index, (table, region)) in design.tables.iter().zip(&map.regions).enumerate() {
            netlist.section(
                &format!("table_{}", table.name),
                format!("Table {}", table.name),
            );
            match region {
                Some(region) => {
                    stored.push(storage.add_table(netlist, index, table, *region, &bus))
                }
                None => {
                    let rom = netlist.memory("rom", table.words[0].format.width, table.rows);
                    netlist.memories[rom.0].constants = table.words[0].constants.clone();
                    storage.memories.insert((index, 0), vec![rom]);
                }
            }
        }

        netlist.section("control", "Control bus: answers".into());
        let written = netlist.control("written", asked, None);
        let stored = netlist.any("stored", &stored);
        let failed = netlist.not("write_failed", stored);
        netlist.output(OutputPin::Written, 0, 1, written);
        netlist.output(OutputPin::WriteFailed, 0, 1, failed);
        storage.answer_reads(netlist, design, map);
        storage
    }

    pub fn setting(&self, table: usize, word: usize) -> Option<NetId> {
        self.registers.get(&(table, word)).copied()
    }

    pub fn memory(&self, table: usize, word: usize, lane: usize) -> MemoryId {
        let memories = &self.memories[&(table, word)];
        memories[lane % memories.len()]
    }

    /// Gives the register that says, two cycles after a write, that this table took it. A value
    /// that does not fit its word is not taken.
    fn add_table(
        &mut self,
        netlist: &mut Netlist,
        index: usize,
        table: &Table,
        region: Region,
        bus: &WriteBus,
    ) -> NetId {
        let rows = table.rows / region.lanes;
        let lane_shift = region.word_bits + 2;
        let base = netlist.logic_with(
            "base",
            Op::ShiftRight,
            bus.address,
            region.size_bits().into(),
        );
        let row = netlist.slice("row", bus.address, region.row_shift(), region.row_bits);
        let lane = netlist.slice("lane", bus.address, lane_shift, region.lane_bits);
        let word = netlist.slice("word", bus.address, 2, region.word_bits);
        let checks = [
            bus.valid,
            netlist.logic_with(
                "is_addressed",
                Op::Equal,
                base,
                (region.base >> region.size_bits()) as i64,
            ),
            netlist.logic_with("has_row", Op::Less, row, rows as i64),
            netlist.logic_with("has_lane", Op::Less, lane, region.lanes as i64),
        ];
        let selected = netlist.all("selected", &checks);
        let late_row = netlist.slice(
            "row_d1",
            bus.late_address,
            region.row_shift(),
            region.row_bits,
        );
        let late_lane = netlist.slice("lane_d1", bus.late_address, lane_shift, region.lane_bits);

        let mut enables = Vec::new();
        for (word_index, column) in table.words.iter().enumerate() {
            let (name, width) = (&column.name, column.format.width);
            let number = netlist.resize(
                &format!("{name}_number"),
                bus.data,
                Width {
                    bits: WORD_BITS,
                    ..width
                },
            );
            let too_large = netlist.logic(
                &format!("{name}_too_large"),
                Op::Overflows(width),
                &[number],
            );
            let checks = [
                selected,
                netlist.logic_with(
                    &format!("{name}_is_addressed"),
                    Op::Equal,
                    word,
                    word_index as i64,
                ),
                netlist.not(&format!("{name}_fits"), too_large),
            ];
            let accepted = netlist.all(&format!("{name}_accepted"), &checks);
            let enable = netlist.control(&format!("{name}_write"), accepted, None);
            enables.push(enable);
            if table.kind == TableKind::Settings {
                let register = netlist.state(name, width, None);
                netlist.connect(register, bus.late_data, Some(enable));
                self.registers.insert((index, word_index), register);
                continue;
            }
            let bank = |lane: usize| {
                let name = if region.lanes == 1 {
                    name.clone()
                } else {
                    format!("{name}_lane{lane}")
                };
                let in_lane = netlist.logic_with(
                    &format!("{name}_in_lane"),
                    Op::Equal,
                    late_lane,
                    lane as i64,
                );
                let enable = netlist.all(&format!("{name}_write"), &[enable, in_lane]);
                let memory = netlist.memory(&name, width, rows);
                netlist.write(memory, enable, late_row, bus.late_data);
                memory
            };
            self.memories
                .insert((index, word_index), (0..region.lanes).map(bank).collect());
        }
        let stored = netlist.any("storing", &enables);
        netlist.register("stored", stored, None)
    }

    /// The identity and the settings read back, two cycles after their address.
    fn answer_reads(&self, netlist: &mut Netlist, design: &Design, map: &AddressMap) {
        let mut readable: Vec<_> = (0..)
            .step_by(4)
            .zip(identity(design).map(|word| netlist.constant(word.into())))
            .collect();
        for (&(table, word), &register) in &self.registers {
            readable.extend(map.regions[table].map(|region| (region.address(0, word), register)));
        }
        readable.sort();
        let address = netlist.pin(
            "read_address",
            InputPin::ReadAddress,
            0,
            Width::unsigned(map.bits),
        );
        let (mut hits, mut words) = (Vec::new(), Vec::new());
        for (at, value) in readable {
            let hit = netlist.logic_with(&format!("reads_{at:x}"), Op::Equal, address, at.into());
            let word = netlist.resize(&format!("word_{at:x}"), value, WORD);
            words.push(netlist.gate(&format!("read_{at:x}"), hit, word));
            hits.push(hit);
        }
        let (word, hit) = (
            netlist.any("read_word", &words),
            netlist.any("read_hit", &hits),
        );
        let missed = netlist.not("read_missed", hit);
        let (word, missed) = (
            netlist.register("read_data", word, None),
            netlist.register("read_failed", missed, None),
        );
        netlist.output(OutputPin::ReadData, 0, WORD_BITS, word);
        netlist.output(OutputPin::ReadFailed, 0, 1, missed);
    }
}
