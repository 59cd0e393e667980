//! A digi and its hit as the words that go into and come out of the lanes.

use std::sync::Arc;

use super::layout::{
    CAPACITOR_SHIFT, FAILED, INPUT_WORDS, ITERATIONS_WORD, STATUS_SHIFT, STATUS_WORD,
};
use super::tables::BLANK_RECORD;
use crate::hcal::prepare::decode;
use crate::hcal::{Conditions, DetId, Digi, Fit, Hit, SAMPLES, SOI, Sensor, prepare};
use crate::lanes::{Directory, RESTRICTED, UNKNOWN, prefetch};
use crate::{Mode, Real, Status};

/// A whole detector's digis are not in the cache, so they are asked for this many ahead.
const AHEAD: usize = 128;

const HEADER: u16 = 1 << 15;
/// The mark, the flavour and the error bits. Flavour 0 has the mark alone.
const HEADER_KIND: u16 = 0xfc00;
const FLAVOR_1: u16 = HEADER | 1 << 12;
const FLAVOR_3: u16 = HEADER | 3 << 12;
const HPD_HEADER: u16 = HEADER | 5 << 12;
const SOI_FLAG: u16 = 1 << 14;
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

/// The bits that tell the cells of the present layout apart, side by side, and the whole id.
#[inline(always)]
fn keyed(DetId(id): DetId) -> (usize, u32) {
    let key = id & 0x7f | id >> 3 & 0xf80 | id >> 7 & 0xf000 | id >> 9 & 0x1_0000;
    (key as usize, id)
}

#[derive(Clone, Debug)]
pub struct Packer {
    conditions: Arc<Conditions>,
    mode: Mode,
    records: Vec<[u32; 2]>,
    /// Of the channels whose digis `prepare` accepts. A restricted one takes only an HPD's.
    directory: Directory<{ 1 << 17 }>,
}

impl Packer {
    pub fn new(conditions: Arc<Conditions>, mode: Mode, records: Vec<[u32; 2]>) -> Self {
        let channels = conditions.channels().iter().zip(&records);
        let directory = Directory::new(channels.filter_map(|(channel, record)| {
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
                return Some((keyed(detid), record[Sensor::Sipm as usize]));
            }
            takes(HPD_HEADER, &[0; SAMPLES / 2])
                .then(|| (keyed(detid), record[Sensor::Hpd as usize] | RESTRICTED))
        }));
        Self {
            conditions,
            mode,
            records,
            directory,
        }
    }

    /// Packs as many digis as the columns hold.
    pub fn fill(&self, digis: &[Digi], columns: [&mut [u32]; INPUT_WORDS]) {
        let digis = &digis[..columns[0].len()];
        // Said once, this need not be checked for each word.
        assert!(columns.iter().all(|column| column.len() == digis.len()));
        let [a, b, c, d, records] = columns;
        let find = self.directory.finder();
        // In a loop of their own, many look-ups wait for memory at once.
        for (record, digi) in records.iter_mut().zip(digis) {
            prefetch(std::ptr::from_ref(digi).wrapping_add(AHEAD));
            *record = find(keyed(digi.detid));
        }
        for (row, digi) in digis.iter().enumerate() {
            // With the usual length as a constant, most of its tests fall away.
            let samples = match digi.words.as_array::<{ 1 + SAMPLES }>() {
                Some(words) => ordinary(words),
                None => ordinary(&digi.words),
            };
            let samples = match samples {
                Some(samples) if records[row] < RESTRICTED => samples,
                _ => self.unusual(digi, &mut records[row]),
            };
            [a[row], b[row], c[row], d[row]] =
                [0, 32, 64, 96].map(|shift| (samples >> shift) as u32);
        }
    }

    /// Also replaces the entry's `record` with the digi's.
    #[inline(never)]
    fn unusual(&self, digi: &Digi, record: &mut u32) -> u128 {
        // The entry saves a look at the channel's conditions, which are not in the cache.
        let is_hpd = (RESTRICTED..UNKNOWN).contains(record);
        let prepared = match is_hpd.then(|| decode(digi, self.mode)).flatten() {
            Some((window, None)) if window.sensor == Sensor::Hpd => {
                Ok((window, *record - RESTRICTED))
            }
            _ => prepare(digi, &self.conditions, self.mode).map(|window| {
                (
                    window,
                    self.records[window.slot.index()][window.sensor as usize],
                )
            }),
        };
        match prepared {
            Err(status) => {
                *record = BLANK_RECORD | u32::from(status.bits()) << STATUS_SHIFT;
                0
            }
            Ok((window, own)) => {
                *record = own;
                joined(std::array::from_fn(|s| {
                    u16::from(window.adc[s]) | u16::from(window.capacitors[s]) << CAPACITOR_SHIFT
                }))
            }
        }
    }
}

/// A faultless SiPM digi needs no decoding, apart from its capacitors if only the header has them.
#[inline(always)]
fn ordinary(words: &[u16]) -> Option<u128> {
    const FLAGS: u128 = joined([HEADER | SOI_FLAG; SAMPLES]);
    const CAPACITORS: u128 = joined([3 << CAPACITOR_SHIFT; SAMPLES]);
    const LINK_ERRORS: u128 = joined([LINK_ERROR; SAMPLES]);
    /// The window's bits apart from its codes, by its first capacitor.
    const EXPECTED: [u128; 4] = {
        let first = joined([0, 1, 2, 3, 0, 1, 2, 3]) << CAPACITOR_SHIFT;
        let mark = (SOI_FLAG as u128) << (16 * SOI);
        [
            mark | first,
            mark | first.rotate_right(16),
            mark | first.rotate_right(32),
            mark | first.rotate_right(48),
        ]
    };
    let (&header, data) = words.split_first()?;
    let (skipped, window) = data.split_last_chunk()?;
    let window = joined(*window);
    let (first, checked) = match header & HEADER_KIND {
        HEADER | FLAVOR_1 => (usize::from(header >> 8) + skipped.len(), FLAGS),
        FLAVOR_3 => (
            window as usize >> CAPACITOR_SHIFT,
            FLAGS | CAPACITORS | LINK_ERRORS,
        ),
        _ => return None,
    };
    let expected = EXPECTED[first % 4];
    let early_faults = match *skipped {
        [] => 0,
        // Their capacitors are those of the window's last two samples.
        [a, b] => (joined([0, 0, 0, 0, 0, 0, a & !SOI_FLAG, b & !SOI_FLAG]) ^ expected) >> 96,
        _ => return None,
    };
    ((window ^ expected | early_faults) & checked == 0).then_some(window & !CAPACITORS | expected)
}

/// `fit` may be anything if the verdict is not to fit.
#[inline(always)]
pub fn hit(verdict: &[u32], fit: &[u32]) -> Hit {
    match verdict[STATUS_WORD] {
        0 => fitted(verdict, fit),
        _ => unfitted(verdict),
    }
}

#[inline(always)]
pub fn fitted(verdict: &[u32], fit: &[u32]) -> Hit {
    let mut status = Status::OK;
    status.set(Status::IMPRECISE, fit[ITERATIONS_WORD] & FAILED != 0);
    Hit {
        energy: real(fit[SAMPLES]),
        chi2: real(fit[SAMPLES + 1]),
        status,
        fit: Some(Fit {
            amplitudes: std::array::from_fn(|j| real(fit[j])),
            iterations: fit[ITERATIONS_WORD] & !FAILED,
        }),
        ..unfitted(verdict)
    }
}

#[inline(always)]
pub fn unfitted(verdict: &[u32]) -> Hit {
    Hit {
        energy_m0: real(verdict[0]),
        time_m0: real(verdict[1]),
        ..Hit::unfitted(Status::from_bits_retain(verdict[STATUS_WORD] as u8))
    }
}

#[inline(always)]
fn real(word: u32) -> Real {
    Real::single(f32::from_bits(word))
}
