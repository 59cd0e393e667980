//! CRCs of a beat a cycle, over any run of its words.
//!
//! A CRC is linear, and its remainder stays 0 through zeros. So words outside the message are masked,
//! and the CRC's first value is folded into the message's first word.

use pulsegate_hdl::rtl::{Module, Sketch, Wire};

use super::BEAT;

/// Cycles from a message's last beat to its verdict.
pub(super) const LATENCY: u32 = 4;
const PART: u32 = 128;

struct Crc {
    bits: u32,
    /// The remainder after one more bit.
    step: fn(u64, bool) -> u64,
    /// When a bit of a beat is fed.
    turn: fn(u32) -> u32,
}

const CRC32: Crc = Crc {
    bits: 32,
    step: |state, bit| state >> 1 ^ (((state ^ u64::from(bit)) & 1) * 0xedb8_8320),
    turn: |bit| bit,
};
const CRC16: Crc = Crc {
    bits: 16,
    step: |state, bit| state << 1 & 0xffff ^ ((state >> 15 ^ u64::from(bit)) * 0x8005),
    turn: |bit| bit ^ 63,
};

impl Crc {
    fn after_zeros(&self, state: u64, zeros: u32) -> u64 {
        (0..zeros).fold(state, |state, _| (self.step)(state, false))
    }

    fn advanced<'s>(&self, state: Wire<'s>, zeros: u32) -> Wire<'s> {
        state.linear(self.bits, |bit| self.after_zeros(1 << bit, zeros))
    }

    /// Three cycles after these words. It starts anew with `starts`.
    fn remainder<'s>(
        &self,
        m: &'s Sketch,
        words: impl Iterator<Item = Wire<'s>>,
        valid: Wire<'s>,
        starts: Wire<'s>,
    ) -> Wire<'s> {
        let message = m.join(words).delayed("message");
        let share = |(n, part): (u32, Wire<'s>)| {
            let of_bit = |bit| {
                self.after_zeros((self.step)(0, true), BEAT - 1 - (self.turn)(n * PART + bit))
            };
            part.named(format!("part{n}"))
                .linear(self.bits, of_bit)
                .named(format!("parities{n}"))
                .delayed(&format!("share{n}"))
        };
        let remainder = m.register("remainder", self.bits);
        let earlier = (!starts.after(2, "starts"))
            .select(self.advanced(remainder, BEAT).named("advanced"), 0);
        let sum = (0..)
            .zip(message.parts(PART))
            .map(share)
            .fold(earlier, |sum, share| sum ^ share);
        remainder.set_if(valid.after(2, "valid"), sum)
    }
}

/// `valid`, `starts`, the words, and for each word whether it is inside the message, its first and its last.
fn inputs(m: &Sketch) -> ([Wire<'_>; 2], Vec<[Wire<'_>; 4]>) {
    let (flags, words) = (
        ["valid", "starts"].map(|name| m.input(name, 1)),
        m.input("data", BEAT).parts(64),
    );
    let masks = ["is_inside", "is_first", "is_last"].map(|name| m.input(name, 8));
    (
        flags,
        (0..)
            .zip(words)
            .map(|(n, word)| [word, masks[0].bit(n), masks[1].bit(n), masks[2].bit(n)])
            .collect(),
    )
}

pub(super) fn crc32() -> Module {
    let m = Sketch::new(
        "crc32",
        "Checks a CRC-32 that is the upper half of its message's last word",
    );
    let ([valid, starts], words) = inputs(&m);
    // With the CRC inverted too, a message that is right leaves 0.
    let folded = words.iter().map(|&[word, is_inside, is_first, is_last]| {
        let ones = m.constant(u32::MAX.into(), 32);
        is_inside.select(
            word ^ m.join([is_first.select(ones, 0), is_last.select(ones, 0)]),
            0,
        )
    });
    m.output(
        "holds",
        CRC32
            .remainder(&m, folded, valid, starts)
            .equals(0)
            .delayed("is_right"),
    );
    let zeros = m
        .join(
            words
                .iter()
                .map(|&[word, .., is_last]| is_last & word.slice(32, 32).equals(0)),
        )
        .delayed("zeros");
    let is_zero = m.register("has_zero", 1);
    is_zero.set_if(
        valid.delayed("was_valid"),
        !zeros.equals(0) | (is_zero & !starts.delayed("started")),
    );
    m.output("is_zero", is_zero.after(LATENCY - 2, "has_zero"));
    m.finish()
}

pub(super) fn crc16() -> Module {
    let m = Sketch::new(
        "crc16",
        "Checks the CRC-16 in a fragment's trailer, which covers the trailer without it",
    );
    let ([valid, starts], words) = inputs(&m);
    let folded = words.iter().map(|&[word, is_inside, is_first, is_last]| {
        let [low, crc, middle, top] = word.split([16; 4]);
        is_inside.select(
            m.join([
                low,
                (!is_last).select(crc, 0),
                middle,
                is_first.select(!top, top),
            ]),
            0,
        )
    });
    let remainder = CRC16.remainder(&m, folded, valid, starts);
    // The remainder has gone on through the zeros after the trailer, and so must the stated CRC.
    let is_last = m.join(words.iter().map(|word| word[3]));
    let stated = is_last
        .pick(&Vec::from_iter(
            words.iter().map(|word| word[0].slice(16, 16)),
        ))
        .delayed("stated");
    let padding = is_last
        .pick(&Vec::from_iter((0..8).map(|n| m.constant(7 - n, 3))))
        .delayed("padding");
    fn pad<'s>(crc: Wire<'s>, padding: Wire<'s>, bit: u32) -> Wire<'s> {
        padding.bit(bit).select(CRC16.advanced(crc, 64 << bit), crc)
    }
    let (nearly, later) = (
        pad(pad(stated, padding, 0), padding, 1).delayed("nearly"),
        padding.delayed("padding_d1"),
    );
    m.output(
        "holds",
        remainder
            .equals(pad(nearly, later, 2).delayed("expected"))
            .delayed("is_right"),
    );
    m.finish()
}
