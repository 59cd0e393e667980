//! The input port: a digi's words as the readout sent them, and the window in them.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Graph, Value, record};

use super::Vector;
use crate::design::{Identity, Placement};
use crate::hcal::{Conditions, Digi, SAMPLES, SOI};

const DATA_WORDS: usize = 10;
/// Of ten samples, this many come before the window.
const EXTRA_SAMPLES: usize = DATA_WORDS - SAMPLES;

record! {
    pub struct Input {
        /// The channel's row in the tables. All ones: no such channel exists. Any other value
/// from `channels` up: it has no conditions
slot: u32 = Identity::FORMAT,
        /// Words in the digi, with its header
        length: u8,
        /// Flavour 5: the sample of interest
        presamples: u8,
        /// The channel header
        header: u16,
        /// A data word; 0 beyond `length`
        word: [u16; DATA_WORDS],
    }
}

pub(super) fn encode(digi: &Digi, conditions: &Conditions, placement: &Placement) -> Input {
    let slot = digi
        .detid
        .cell()
        .map(|cell| placement.slot(conditions.slot(cell), cell.detid().0));
    let word = |n: usize| digi.words.get(n).copied().unwrap_or(0);
    Input {
        slot: Identity::encode(slot),
        length: digi.words.len().try_into().unwrap_or(u8::MAX),
        presamples: digi.presamples.unwrap_or(u8::MAX),
        header: word(0),
        word: from_fn(|n| word(n + 1)),
    }
}

pub(super) struct Window<'g> {
    pub is_sipm: Value<'g>,
    pub codes: Vector<'g>,
    pub capacitors: Vector<'g>,
    pub is_defined: Value<'g>,
    pub has_soi: Value<'g>,
    pub has_readout_error: Value<'g>,
}

impl<'g> Window<'g> {
    pub fn new(graph: &'g Builder, input: Input<Graph<'g>>, is_corrected: Value<'g>) -> Self {
        let (length, presamples) = (input.length, input.presamples);
        let (header, data) = (input.header, input.word);
        let is_flavor = |flavor: i64| header.bits(12, 4).equals(0b1000 | flavor);
        let is_sipm = graph.any([0, 1, 3].map(is_flavor)).named("is_sipm");
        let has_samples = |samples: usize| {
            let words = is_sipm.select(samples as i64 + 1, samples as i64 / 2 + 1);
            length.equals(words)
        };
        let is_long = has_samples(DATA_WORDS);
        let words: Vector = from_fn(|s| is_long.select(data[s + EXTRA_SAMPLES], data[s]));
        let first_capacitor = header.bits(8, 2) + is_long.select(EXTRA_SAMPLES as i64, 0);

        let is_faulty = |n: usize| {
            let capacitor = |n: usize| data[n].bits(10, 2);
            let is_in_turn = (capacitor(0) + n as i64).bits(0, 2).equals(capacitor(n));
            let is_sent = if n < SAMPLES {
                graph.integer(1)
            } else {
                is_long
            };
            is_sent & (data[n].bits(13, 1) | !is_in_turn)
        };
        let has_faulty_word = is_flavor(3) & graph.any((0..DATA_WORDS).map(is_faulty));
        let has_readout_error = is_corrected & (!header.bits(10, 2).equals(0) | has_faulty_word);

        let soi_bits = words.map(|word| word.bits(14, 1));
        let has_soi = is_sipm.select(graph.any(soi_bits), presamples.lt(SAMPLES as i64));
        let soi_misplaced = is_sipm.select(
            graph.any((0..SAMPLES).filter(|&s| s != SOI).map(|s| soi_bits[s])),
            // `presamples` does not move with the window, so ten samples have no right value.
            has_soi & (is_long | !presamples.equals(SOI as i64)),
        );
        let is_defined = graph.all([
            is_sipm | is_flavor(5),
            is_long | has_samples(SAMPLES),
            !graph.any(data.map(|word| word.bits(15, 1))),
            !soi_misplaced | has_readout_error,
        ]);
        Self {
            is_sipm,
            codes: from_fn(|s| {
                let packed = data[s / 2].bits(8 * (s as u32 % 2), 7);
                is_sipm
                    .select(words[s].bits(0, 8), packed)
                    .named(format!("adc{s}"))
            }),
            capacitors: from_fn(|s| {
                let rotated = (first_capacitor + s as i64).bits(0, 2);
                is_flavor(3)
                    .select(words[s].bits(10, 2), rotated)
                    .named(format!("capacitor{s}"))
            }),
            is_defined,
            has_soi,
            has_readout_error,
        }
    }
}
