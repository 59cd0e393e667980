//! A digi and its hit as the words that go into and come out of the lanes.

use std::sync::Arc;

use super::layout::{
    CAPACITOR_SHIFT, INPUT_WORDS, ITERATIONS_WORD, MUST_KEEP_PULSE, STATUS_SHIFT, STATUS_WORD,
};
use super::tables::BLANK_RECORD;
use crate::hcal::prepare::decode;
use crate::hcal::{Conditions, DetId, Digi, Fit, Hit, SAMPLES, SOI, Sensor, prepare};
use crate::{Mode, Real, Status};

const HEADER: u16 = 1 << 15;
const HPD_HEADER: u16 = HEADER | 5 << 12;
const SOI_FLAG: u16 = 1 << 14;
const HEADER_ERRORS: u16 = 0b11 << 10;
const LINK_ERROR: u16 = 1 << 13;

/// Eight 16-bit words as one number, the first in its low bits.
const fn joined(words: [u16; SAMPLES]) -> u128 {
    let (mut number, mut s) = (0, 0);
    while s < SAMPLES {
        number |= (words[s] as u128) << (16 * s);
        s += 1;
    }
    number
}

/// The bits that tell the cells of the present layout apart, side by side.
#[inline(always)]
fn key(DetId(id): DetId) -> usize {
    (id & 0x7f | id >> 3 & 0xf80 | id >> 7 & 0xf000 | id >> 9 & 0x1_0000) as usize
}
const KEYS: usize = 1 << 17;
/// In an entry's record: it is for an HPD's digis, since the channel takes no others.
const HPD_ONLY: u32 = 1 << 31;

#[derive(Clone, Debug)]
pub struct Packer {
    conditions: Arc<Conditions>,
    mode: Mode,
    records: Vec<[u32; 2]>,
    /// By key: a detid whose digis `prepare` accepts and their record, or zeros.
    entries: Box<[[u32; 2]; KEYS]>,
}

impl Packer {
    pub fn new(conditions: Arc<Conditions>, mode: Mode, records: Vec<[u32; 2]>) -> Self {
        let mut entries: Box<[[u32; 2]; KEYS]> = bytemuck::zeroed_box();
        // No cell has the key 0, so this keeps the id 0 from matching an empty entry.
        entries[0][0] = u32::MAX;
        for (channel, record) in conditions.channels().iter().zip(&records) {
            let detid = channel.cell.detid();
            let takes = |header, words: &[u16]| {
                let probe = Digi {
                    detid,
                    presamples: Some(SOI as u8),
                    words: [header].iter().chain(words).copied().collect(),
                };
                prepare(&probe, &conditions, mode).is_ok()
            };
            let marks: [_; SAMPLES] = std::array::from_fn(|s| if s == SOI { SOI_FLAG } else { 0 });
            if takes(HEADER, &marks) {
                entries[key(detid)] = [detid.0, record[Sensor::Sipm as usize]];
            } else if takes(HPD_HEADER, &[0; SAMPLES / 2]) {
                entries[key(detid)] = [detid.0, record[Sensor::Hpd as usize] | HPD_ONLY];
            }
        }
        Self {
            conditions,
            mode,
            records,
            entries,
        }
    }

    /// Packs as many digis as the columns hold.
    pub fn fill(&self, digis: &[Digi], columns: [&mut [u32]; INPUT_WORDS]) {
        let digis = &digis[..columns[0].len()];
        let [a, b, c, d, records] = columns.map(|column| &mut column[..digis.len()]);
        for (row, digi) in digis.iter().enumerate() {
            let (samples, record) = self.ordinary(digi).unwrap_or_else(|| self.unusual(digi));
            [a[row], b[row], c[row], d[row]] =
                [0, 32, 64, 96].map(|shift| (samples >> shift) as u32);
            records[row] = record;
        }
    }

    /// A faultless SiPM digi needs no decoding, apart from its capacitors if only the header has them.
    #[inline(always)]
    fn ordinary(&self, digi: &Digi) -> Option<(u128, u32)> {
        const FLAGS: u128 = joined([HEADER | SOI_FLAG; SAMPLES]);
        const CAPACITORS: u128 = joined([3 << CAPACITOR_SHIFT; SAMPLES]);
        const ROTATIONS: [u128; 4] = {
            let first = joined([0, 1, 2, 3, 0, 1, 2, 3]) << CAPACITOR_SHIFT;
            [
                first,
                first.rotate_right(16),
                first.rotate_right(32),
                first.rotate_right(48),
            ]
        };
        const LINK_ERRORS: u128 = joined([LINK_ERROR; SAMPLES]);
        let counted_from = |first: u16| ROTATIONS[usize::from(first & 3)];
        let (head, window) = digi.words.split_last_chunk()?;
        let (header, skipped) = match *head {
            [header] => (header, 0),
            [header, first, second] if (first | second) & HEADER == 0 => (header, 2),
            _ => return None,
        };
        let (window, flavor) = (joined(*window), (header ^ HEADER) >> 12);
        let [detid, record] = self.entries[key(digi.detid)];
        let is_good =
            window & FLAGS == u128::from(SOI_FLAG) << (16 * SOI) && header & HEADER_ERRORS == 0;
        if !(is_good && matches!(flavor, 0 | 1 | 3) && detid == digi.detid.0 && record < HPD_ONLY) {
            return None;
        }
        // These are the digi's first eight data words, which overlap the window.
        let leading = joined(*digi.words[1..].first_chunk()?);
        let first = match flavor {
            3 => leading as u16 >> CAPACITOR_SHIFT,
            _ => header >> 8,
        };
        let counted = counted_from(first + skipped);
        let faults = (leading ^ counted_from(first)) | (window ^ counted);
        let is_faulty = (flavor == 3) & (faults & (CAPACITORS | LINK_ERRORS) != 0);
        (!is_faulty).then_some((window & !CAPACITORS | counted, record))
    }

    #[inline(never)]
    fn unusual(&self, digi: &Digi) -> (u128, u32) {
        let [detid, record] = self.entries[key(digi.detid)];
        // The entry saves a look at the channel's conditions, which are not in the cache.
        let is_hpd = detid == digi.detid.0 && record >= HPD_ONLY;
        let prepared = match is_hpd.then(|| decode(digi, self.mode)).flatten() {
            Some((window, None)) if window.sensor == Sensor::Hpd => Ok((window, record - HPD_ONLY)),
            _ => prepare(digi, &self.conditions, self.mode).map(|window| {
                (
                    window,
                    self.records[window.slot.index()][window.sensor as usize],
                )
            }),
        };
        match prepared {
            Err(status) => (0, BLANK_RECORD | u32::from(status.bits()) << STATUS_SHIFT),
            Ok((window, record)) => {
                let word = |s: usize| {
                    u16::from(window.adc[s]) | u16::from(window.capacitors[s]) << CAPACITOR_SHIFT
                };
                (joined(std::array::from_fn(word)), record)
            }
        }
    }
}

#[inline(always)]
pub fn hit(verdict: &[u32], fit: &[u32]) -> Hit {
    let real = |word: u32| Real::single(f32::from_bits(word));
    let status = Status::from_bits_retain(verdict[STATUS_WORD] as u8);
    let mut hit = Hit {
        energy_m0: real(verdict[0]),
        time_m0: real(verdict[1]),
        ..Hit::unfitted(status)
    };
    if status == Status::OK {
        (hit.energy, hit.chi2) = (real(fit[SAMPLES]), real(fit[SAMPLES + 1]));
        hit.fit = Some(Fit {
            amplitudes: std::array::from_fn(|j| real(fit[j])),
            iterations: fit[ITERATIONS_WORD] & !MUST_KEEP_PULSE,
        });
        return hit.or_method0(fit[ITERATIONS_WORD] & MUST_KEEP_PULSE != 0);
    }
    hit
}
