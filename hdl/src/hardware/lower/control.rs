//! The registers and memories behind a design's tables, and their side of the control bus.

use std::collections::HashMap;

use super::checksum::{Loading, checksums};
use super::records::{Home, Store, add_record, records};
use crate::design::address_map::{AddressMap, CHECKSUM, Region, SNAPSHOT, SPARE_CHECKSUM, SWAP};
use crate::hardware::netlist::{
    BlockId, Blocks, InputPin, NetId, Netlist, OutputPin, RamStyle, SHALLOW_ROWS,
};
use crate::table::WORD_BITS;
use crate::{Design, Family, Format, Op, Table, TableKind, Width};

const WORD: Width = Width::unsigned(WORD_BITS);

/// Where each word of each table is held.
pub(super) struct Storage {
    pub banks: Banks,
    /// High for one cycle when the counters are to be copied.
    pub snapshot: NetId,
    /// With their addresses, if the design has any.
    checksums: Vec<(u32, NetId)>,
    /// A setting as it was written, and as it is in use.
    registers: HashMap<(usize, usize), [NetId; 2]>,
    /// A per-cell table has a memory for each lane. Lanes share any other.
    memories: HashMap<(usize, usize), Vec<Home>>,
}

/// Writes go to one bank while the datapath reads the other.
pub(super) struct Banks {
    pub active: NetId,
    spare: NetId,
    pub is_loaded: NetId,
    pub is_pending: NetId,
    /// High for the one cycle of a swap. The supervisor connects it.
    pub swaps: NetId,
}

impl Banks {
    fn build(netlist: &mut Netlist, asked: NetId) -> Self {
        let swaps = netlist.state("swaps", Width::BIT, Some(0));
        let [active, is_loaded] =
            ["bank", "is_loaded"].map(|name| netlist.state(name, Width::BIT, None));
        netlist.lasting.extend([active, is_loaded, swaps]);
        let (spare, yes) = (netlist.not("spare_bank", active), netlist.constant(1));
        netlist.connect(active, spare, Some(swaps));
        netlist.connect(is_loaded, yes, Some(swaps));
        let changes = netlist.any("swap_changes", &[asked, swaps]);
        let is_pending = netlist.control("swap_is_pending", asked, Some(changes));
        Self {
            active,
            spare,
            is_loaded,
            is_pending,
            swaps,
        }
    }
}

/// A write as it is checked, and one cycle later, when it is carried out.
struct WriteBus {
    block: BlockId,
    address: NetId,
    data: NetId,
    late_valid: NetId,
    /// By a word's width: whether the data fits it.
    late_fits: HashMap<Width, NetId>,
    late_address: NetId,
    late_data: NetId,
}

impl WriteBus {
    fn late_fits(&mut self, netlist: &mut Netlist, width: Width) -> NetId {
        let name = format!("fits_{}", Format { width, fraction: 0 }).to_lowercase();
        let check = |netlist: &mut Netlist| {
            let whole = Width {
                bits: WORD_BITS,
                ..width
            };
            let number = netlist.resize("number", self.data, whole);
            let too_large = netlist.logic("too_large", Op::Overflows(width), &[number]);
            let fits = netlist.not("fits", too_large);
            netlist.register(&name, fits, None)
        };
        *(self.late_fits.entry(width)).or_insert_with(|| netlist.within(self.block, check))
    }
}

impl Storage {
    pub fn build(netlist: &mut Netlist, design: &Design, map: &AddressMap, family: Family) -> Self {
        let sentence = "The two banks of every table, and the checks on each write to them";
        let block = netlist.open(Blocks::ROOT, "tables", sentence);
        let address_width = Width::unsigned(map.bits);
        let asked = netlist.pin("write", InputPin::Write, 0, Width::BIT);
        let is_whole = netlist.pin("write_is_whole", InputPin::WriteIsWhole, 0, Width::BIT);
        let address = netlist.pin("address", InputPin::WriteAddress, 0, address_width);
        let data = netlist.pin("data", InputPin::WriteData, 0, WORD);
        let byte = netlist.slice("byte", address, 0, 2);
        let is_aligned = netlist.equals("is_aligned", byte, 0);
        let is_well_formed = netlist.all("is_well_formed", &[asked, is_whole, is_aligned]);
        let [swap, snapshot] = netlist.flags(["swap_write", "snapshot_write"]);
        let banks = Banks::build(netlist, swap);
        // A bank that waits to be swapped in must not change.
        let is_locked = netlist.any("is_locked", &[swap, banks.is_pending]);
        let is_unlocked = netlist.not("is_unlocked", is_locked);
        let may_store = netlist.all("may_store", &[is_well_formed, is_unlocked]);
        let is_one = netlist.equals("is_one", data, 1);
        let restart = (design.interface.monitoring)
            .then(|| netlist.state("checksum_write", Width::BIT, Some(0)));
        let mut commands = vec![
            (swap, SWAP, may_store),
            (snapshot, SNAPSHOT, is_well_formed),
        ];
        commands.extend(restart.map(|command| (command, SPARE_CHECKSUM, may_store)));
        for &(command, at, allowed) in &commands {
            let is_addressed = netlist.equals(&format!("writes_{at:x}"), address, at.into());
            let accepted =
                netlist.all(&format!("accepts_{at:x}"), &[allowed, is_addressed, is_one]);
            netlist.connect(command, accepted, None);
        }
        let mut bus = WriteBus {
            block,
            late_valid: netlist.control("may_store_d1", may_store, None),
            late_fits: HashMap::new(),
            address,
            data,
            late_address: netlist.register("address_d1", address, None),
            late_data: netlist.register("data_d1", data, None),
        };
        let asked = netlist.control("write_d1", asked, None);

        let (checksums, registers, memories) = Default::default();
        let mut storage = Self {
            banks,
            snapshot,
            checksums,
            registers,
            memories,
        };
        let commanded = Vec::from_iter(commands.iter().map(|&(command, ..)| command));
        let commanded = netlist.any("commanding", &commanded);
        let mut stored = vec![netlist.register("commanded", commanded, None)];
        for (index, (table, region)) in design.tables.iter().zip(&map.regions).enumerate() {
            if let Some(region) = *region {
                let sentence = format!("The table `{}`, and its read ports", table.name);
                netlist.open(block, &table.name, &sentence);
                let records = match family {
                    Family::Xcup => records(design, index),
                    _ => Vec::new(),
                };
                let shape = (region, design.is_read_sparsely(index));
                stored.push(storage.add_table(netlist, (index, table), shape, &records, &mut bus));
            }
        }
        if let Some(restart) = restart {
            netlist.open(
                block,
                "checksum",
                "The CRC-32 of the writes that filled each bank",
            );
            storage.add_checksums(netlist, &bus, &stored[1..], restart);
        }

        netlist.enter(block);
        let written = netlist.control("written", asked, None);
        let stored = netlist.any("stored", &stored);
        let failed = netlist.not("write_failed", stored);
        netlist.output(OutputPin::Written, 0, 1, written);
        netlist.output(OutputPin::WriteFailed, 0, 1, failed);
        storage
    }

    /// `stored` are the tables' registers of [`Self::add_table`].
    fn add_checksums(
        &mut self,
        netlist: &mut Netlist,
        bus: &WriteBus,
        stored: &[NetId],
        restart: NetId,
    ) {
        let was_allowed = netlist.control("may_store_d2", bus.late_valid, None);
        let is_stored = netlist.any("any_stored", stored);
        let loading = Loading {
            write: [bus.late_address, bus.late_data],
            is_stored: netlist.all("is_stored", &[was_allowed, is_stored]),
            restarts: netlist.control("restarts", restart, None),
            swaps: self.banks.swaps,
        };
        let sums = checksums(netlist, &loading);
        self.checksums
            .extend([CHECKSUM, SPARE_CHECKSUM].into_iter().zip(sums));
    }

    pub fn setting(&self, table: usize, word: usize) -> Option<NetId> {
        self.registers
            .get(&(table, word))
            .map(|&[_, in_use]| in_use)
    }

    pub fn home(&self, table: usize, word: usize, lane: usize) -> Home {
        let memories = &self.memories[&(table, word)];
        memories[lane % memories.len()]
    }

    /// Gives the register that says, two cycles after a write, that this table took it. A value
    /// that does not fit its word is not taken. A table of cells that `is_whole` has one memory for all lanes.
    fn add_table(
        &mut self,
        netlist: &mut Netlist,
        (index, table): (usize, &Table),
        (region, is_whole): (Region, bool),
        records: &[Vec<usize>],
        bus: &mut WriteBus,
    ) -> NetId {
        let rows = table.rows / region.lanes;
        let lane_shift = region.word_bits + 2;
        let size = region.size_bits();
        let base = netlist.logic_with("base", Op::ShiftRight, bus.address, size.into());
        let row = netlist.slice("row", bus.address, region.row_shift(), region.row_bits);
        let lane = netlist.slice("lane", bus.address, lane_shift, region.lane_bits);
        let word = netlist.slice("word_d1", bus.late_address, 2, region.word_bits);
        let checks = [
            netlist.equals("is_addressed", base, (region.base >> size) as i64),
            netlist.logic_with("has_row", Op::Less, row, rows as i64),
            netlist.logic_with("has_lane", Op::Less, lane, region.lanes as i64),
        ];
        let is_inside = netlist.all("is_inside", &checks);
        let is_inside = netlist.register("is_inside_d1", is_inside, None);
        let selected = netlist.all("selected", &[bus.late_valid, is_inside]);
        let (lanes, joined_bits) = match is_whole {
            true => (1, region.lane_bits),
            false => (region.lanes, 0),
        };
        let rows = rows << joined_bits;
        let row_shift = region.row_shift() - joined_bits;
        let row_bits = region.row_bits + joined_bits;
        let mut late_row = netlist.slice("row_d1", bus.late_address, row_shift, row_bits);
        let (banks, bank) = (table.banks, (table.banks > 1).then_some(self.banks.active));
        if banks > 1 {
            late_row = netlist.banked(late_row, self.banks.spare);
        }
        let lane_bits = region.lane_bits - joined_bits;
        let late_lane = netlist.slice("lane_d1", bus.late_address, lane_shift, lane_bits);

        let mut enables = Vec::new();
        for (word_index, column) in table.words.iter().enumerate() {
            let (name, width) = (&column.name, column.format.width);
            let checks = [
                selected,
                netlist.equals(&format!("{name}_is_addressed"), word, word_index as i64),
                bus.late_fits(netlist, width),
            ];
            let enable = netlist.all(&format!("{name}_write"), &checks);
            enables.push(enable);
            if table.kind == TableKind::Settings {
                let written = netlist.state(&format!("{name}_written"), width, None);
                netlist.connect(written, bus.late_data, Some(enable));
                let in_use = netlist.register(name, written, Some(self.banks.swaps));
                for net in [written, in_use] {
                    netlist.nets[net.0].fraction = Some(column.format.fraction);
                }
                self.registers
                    .insert((index, word_index), [written, in_use]);
                continue;
            }
            if records.iter().flatten().any(|&word| word == word_index) {
                continue;
            }
            let style = match (banks * rows <= SHALLOW_ROWS, width.bits >= 18) {
                (true, true) => RamStyle::LookUpTables,
                (false, true) => RamStyle::Block,
                (_, false) => RamStyle::Any,
            };
            let home = |lane: usize| {
                netlist.here.lane = (lanes > 1).then_some(lane);
                let in_lane = netlist.equals(&format!("{name}_in_lane"), late_lane, lane as i64);
                let enable = netlist.all(&format!("{name}_write"), &[enable, in_lane]);
                let memory = netlist.memory(&format!("{name}_banks"), width, banks * rows);
                netlist.memories[memory.0].bank = bank;
                netlist.memories[memory.0].style = style;
                netlist.write(memory, enable, late_row, bus.late_data);
                netlist.here.lane = None;
                Home { memory, low: None }
            };
            self.memories
                .insert((index, word_index), (0..lanes).map(home).collect());
        }
        let store = Store {
            enables: &enables,
            row: late_row,
            data: bus.late_data,
            bank,
        };
        for (number, words) in records.iter().enumerate() {
            let homes = add_record(netlist, &format!("record{number}"), table, words, &store);
            for (&word, home) in words.iter().zip(homes) {
                self.memories.insert((index, word), vec![home]);
            }
        }
        let stored = netlist.any("storing", &enables);
        netlist.register("stored", stored, None)
    }

    /// The identity, the settings and `others` read back, two cycles after their address.
    pub fn answer_reads(
        &self,
        netlist: &mut Netlist,
        design: &Design,
        map: &AddressMap,
        others: Vec<(u32, NetId)>,
    ) {
        let sentence = "Answers the control port's reads";
        netlist.open(Blocks::ROOT, "readback", sentence);
        let mut readable: Vec<_> = (0..)
            .step_by(4)
            .zip(design.identity().map(|word| netlist.constant(word.into())))
            .chain(others)
            .chain(self.checksums.iter().copied())
            .collect();
        for (&(table, word), &[register, _]) in &self.registers {
            readable.extend(map.regions[table].map(|region| (region.address(0, word), register)));
        }
        readable.sort();
        let width = Width::unsigned(map.bits);
        let address = netlist.pin("read_address", InputPin::ReadAddress, 0, width);
        let (mut hits, mut words) = (Vec::new(), Vec::new());
        for (at, value) in readable {
            let hit = netlist.equals(&format!("reads_{at:x}"), address, at.into());
            let hit = netlist.register(&format!("reads_{at:x}_d1"), hit, None);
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
