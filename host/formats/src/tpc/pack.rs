//! Time frames to pages of any ZS version. Versions 3 and 4 go through an invented cabling.

use std::collections::BTreeMap;
use std::path::Path;

use pulsegate_kernels::Event;
use pulsegate_kernels::tpc::{
    Digit, Pad, REGIONS, Settings, TimeFrame, pads_in_row, region_of_row, rows_of_region,
};

use super::cabling::{COLUMNS, LINK_CHANNELS};
use super::decode::{BLOCK_MAGIC, COARSE_BITS, FINE_BITS, rows_of_endpoint};
use super::page::{FeeId, PAGE_BYTES, RDH_BYTES, Rdh, ZsHeader};
use super::{BC_PER_BIN, BC_PER_ORBIT};
use crate::{Error, Packer, Result, TableWriter};

/// Room for data beside the two headers.
const PAYLOAD: usize = PAGE_BYTES - RDH_BYTES - ZsHeader::LONG_BYTES;

/// The FEC and the link channel: each region's pads are cabled in order.
fn cable(pad: Pad) -> (usize, usize) {
    let first = Pad::new(0, rows_of_region(region_of_row(pad.row())).start, 0);
    let index = pad.index_in_sector() - first.map_or(0, Pad::index_in_sector);
    (index / LINK_CHANNELS, index % LINK_CHANNELS)
}

pub(super) struct TpcPacker {
    version: u8,
    first_orbit: u32,
    orbits_per_frame: u32,
}

impl TpcPacker {
    pub fn new(settings: &Settings) -> Self {
        Self {
            version: settings.zs_version.unwrap_or(4),
            first_orbit: settings.first_orbit.unwrap_or(0),
            orbits_per_frame: settings.orbits_per_frame.unwrap_or(0),
        }
    }

    fn stream_of(&self, pad: Pad) -> FeeId {
        let region = region_of_row(pad.row());
        let fecs = rows_of_region(region).map(pads_in_row).sum::<usize>() / LINK_CHANNELS;
        let is_second = match self.version {
            1 | 2 => rows_of_endpoint(region, 1).contains(&pad.row()),
            _ => cable(pad).0 >= fecs.div_ceil(2),
        };
        FeeId::new(
            pad.sector() * REGIONS + region,
            is_second.into(),
            self.version,
        )
    }
}

impl Packer<TimeFrame> for TpcPacker {
    fn write_map(&self, folder: &Path) -> Result<()> {
        let mut csv = TableWriter::plain(&folder.join("pad_map.csv"), &COLUMNS)?;
        for pad in Pad::in_sector(0) {
            let (fec, channel) = cable(pad);
            csv.integer(region_of_row(pad.row()))
                .integer(fec)
                .integer(channel);
            csv.integer(pad.row()).integer(pad.pad()).end_row()?;
        }
        csv.finish()
    }

    fn pack(&mut self, event: &Event, frames: &mut [TimeFrame], bytes: &mut Vec<u8>) -> Result<()> {
        let start = (event.number as u32).wrapping_mul(self.orbits_per_frame);
        for frame in frames {
            let shift = sample_format(self.version).1;
            let carried = |d: &Digit| Digit {
                adc: d.adc >> shift << shift,
                ..*d
            };
            if shift > 0 {
                *frame = TimeFrame::new(frame.digits().iter().map(carried).collect())
                    .map_err(Error::refused)?;
            }
            let mut streams = BTreeMap::<(u32, FeeId), Vec<Digit>>::new();
            for &digit in frame.digits() {
                let orbit = (u64::from(digit.cell.time) * BC_PER_BIN / BC_PER_ORBIT) as u32;
                streams
                    .entry((orbit, self.stream_of(digit.cell.pad)))
                    .or_default()
                    .push(digit);
            }
            for ((orbit, fee), digits) in streams {
                if (1..=orbit).contains(&self.orbits_per_frame) {
                    return Err(Error::refused(
                        "a time frame is longer than orbits_per_frame",
                    ));
                }
                let mut writer = PageWriter {
                    fee,
                    orbit: self.first_orbit.wrapping_add(start).wrapping_add(orbit),
                    first_crossing: u64::from(orbit) * BC_PER_ORBIT,
                    counter: 0,
                    header: ZsHeader {
                        version: self.version,
                        cru: fee.cru(),
                        ..ZsHeader::default()
                    },
                    body: Vec::new(),
                    bytes,
                };
                for bin in digits.chunk_by(|a, b| a.cell.time == b.cell.time) {
                    writer.add_bin(bin);
                }
                writer.close_page();
            }
        }
        Ok(())
    }
}

/// The pages of one stream in one orbit.
struct PageWriter<'a> {
    fee: FeeId,
    orbit: u32,
    /// Of the orbit, within the time frame.
    first_crossing: u64,
    counter: u16,
    header: ZsHeader,
    body: Vec<u8>,
    bytes: &'a mut Vec<u8>,
}

fn links(bin: &[Digit]) -> impl Iterator<Item = (u8, u128, &[Digit])> {
    let links = bin.chunk_by(|a, b| cable(a.cell.pad).0 == cable(b.cell.pad).0);
    links.map(|link| {
        let mask = link.iter().map(|digit| 1 << cable(digit.cell.pad).1).sum();
        (cable(link[0].cell.pad).0 as u8, mask, link)
    })
}

/// Bits in a sample, and the shift that turns it into quarters of an ADC count.
fn sample_format(version: u8) -> (usize, usize) {
    let width = if version == 1 { COARSE_BITS } else { FINE_BITS };
    (width, FINE_BITS - width)
}

fn pack_samples(digits: &[Digit], version: u8, bytes: &mut Vec<u8>) {
    let (width, shift) = sample_format(version);
    for four in digits.chunks(4) {
        let word = four
            .iter()
            .rfold(0, |word, d| word << width | u64::from(d.adc >> shift));
        bytes.extend(&word.to_le_bytes()[..(four.len() * width).div_ceil(8)]);
    }
}

impl PageWriter<'_> {
    fn add_bin(&mut self, bin: &[Digit]) {
        let crossing = (u64::from(bin[0].cell.time) * BC_PER_BIN - self.first_crossing) as u16;
        match self.header.version {
            1 | 2 => self.add_rows(bin, crossing),
            3 => links(bin).for_each(|link| self.add_link(link, crossing)),
            _ => self.add_dense(bin, crossing),
        }
    }

    fn add_rows(&mut self, bin: &[Digit], crossing: u16) {
        let first_row = rows_of_endpoint(self.fee.region(), self.fee.endpoint()).start;
        let (mut mask, mut starts, mut data) = ((self.fee.endpoint() as u16) << 15, vec![], vec![]);
        for row in bin.chunk_by(|a, b| a.cell.pad.row() == b.cell.pad.row()) {
            mask |= 1 << (row[0].cell.pad.row() - first_row);
            starts.push(data.len());
            let runs = || row.chunk_by(|a, b| a.cell.pad.pad() + 1 == b.cell.pad.pad());
            data.push(runs().count() as u8);
            let mut total = 0;
            for run in runs() {
                total += run.len() as u8;
                data.extend([run[0].cell.pad.pad() as u8, total]);
            }
            pack_samples(row, self.header.version, &mut data);
        }
        // Each bin since the page's first needs a record, if only an empty one.
        let mut record = usize::from(crossing - self.header.time_offset) / BC_PER_BIN as usize;
        let needed = 1 + 2 * (record - usize::from(self.header.span) + starts.len()) + data.len();
        if self.body.is_empty()
            || record >= usize::from(u8::MAX)
            || self.body.len() + needed > PAYLOAD
        {
            self.close_page();
            (self.header.time_offset, record) = (crossing, 0);
        }
        let empty = record - usize::from(self.header.span);
        self.body
            .resize(self.body.len().next_multiple_of(2) + 2 * empty, 0);
        let base = RDH_BYTES + 8 + self.body.len() + 2 * starts.len();
        self.body.extend(mask.to_le_bytes());
        self.body.extend(
            starts[1..]
                .iter()
                .flat_map(|start| ((base + start) as u16).to_le_bytes()),
        );
        self.body.extend(data);
        self.header.span = record as u8 + 1;
        self.header.samples += bin.len() as u16;
    }

    fn add_link(&mut self, (fec, mask, digits): (u8, u128, &[Digit]), crossing: u16) {
        let words = digits.len().div_ceil(10);
        if self.body.len() + 16 * (1 + words) > PAYLOAD {
            self.close_page();
        }
        let source = u128::from(BLOCK_MAGIC) << 120 | u128::from(fec) << 104;
        let header = source | (words as u128) << 92 | u128::from(crossing) << 80 | mask;
        self.body.extend(header.to_le_bytes());
        for five in digits.chunks(5) {
            let word = five
                .iter()
                .rfold(0, |word, digit| word << 12 | u64::from(digit.adc));
            self.body.extend(word.to_le_bytes());
        }
        self.body.resize(self.body.len().next_multiple_of(16), 0);
        self.header.blocks += 1;
        self.header.samples += digits.len() as u16;
    }

    fn add_dense(&mut self, bin: &[Digit], crossing: u16) {
        if self.body.len() == PAYLOAD {
            self.close_page();
        }
        self.body
            .extend((crossing << 4 | links(bin).count() as u16).to_le_bytes());
        for (fec, mask, _) in links(bin) {
            let masks = &mask.to_le_bytes()[..LINK_CHANNELS / 8];
            match masks
                .iter()
                .rfold(0, |groups, &byte| groups << 1 | u16::from(byte != 0))
            {
                0x3ff => self.body.push(fec | 0x20),
                groups => self
                    .body
                    .extend([fec | ((groups >> 8) as u8) << 6, groups as u8]),
            }
            self.body.extend(masks.iter().filter(|&&byte| byte != 0));
        }
        pack_samples(bin, self.header.version, &mut self.body);
        self.header.blocks += 1;
        self.header.samples += bin.len() as u16;
        if self.body.len() > PAYLOAD {
            let tail = self.body.split_off(PAYLOAD);
            self.header.flags = ZsHeader::CONTINUES;
            self.close_page();
            self.header.first_data = tail.len() as u16;
            self.body = tail;
        }
    }

    fn close_page(&mut self) {
        if self.body.is_empty() {
            return;
        }
        let mut header = Vec::new();
        let ZsHeader { version, cru, .. } = self.header;
        self.header.first_data += if version == 4 { RDH_BYTES as u16 } else { 0 };
        self.header.pack(&mut header);
        let size = RDH_BYTES + header.len() + self.body.len();
        Rdh::pack(self.fee, size, self.orbit, self.counter, self.bytes);
        let parts = if version == 4 {
            [&self.body, &header]
        } else {
            [&header, &self.body]
        };
        self.bytes.extend(parts.into_iter().flatten());
        self.counter = self.counter.wrapping_add(1);
        self.header = ZsHeader {
            version,
            cru,
            ..ZsHeader::default()
        };
        self.body.clear();
    }
}
