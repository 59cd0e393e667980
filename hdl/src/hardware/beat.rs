//! Where each field sits in a beat of a stream.

use crate::{Port, Width};

/// TUSER travels in nets of up to this many bits.
pub(crate) const USER_WORD_BITS: u32 = 32;

/// The bit layout of TDATA. A field takes 8, 16, 32 or 64 bits, extended by its sign, and is aligned
/// to that size, as in a C struct. Lanes follow one another from bit 0. Within the top module, TUSER
/// follows from the next multiple of 32 bits.
#[derive(Clone, Debug)]
pub struct BeatLayout {
    fields: Vec<(u32, Width)>,
    lane_bits: u32,
    lanes: u32,
    user_bits: u32,
}

impl BeatLayout {
    pub(crate) fn new(ports: &[Port], lanes: usize, user_bits: u32) -> Self {
        let (mut fields, mut end, mut widest) = (Vec::new(), 0u32, 8);
        for port in ports {
            let bits = container_bits(port.format.width);
            let offset = end.next_multiple_of(bits);
            fields.push((offset, port.format.width));
            (end, widest) = (offset + bits, widest.max(bits));
        }
        Self {
            fields,
            lane_bits: end.next_multiple_of(widest),
            lanes: lanes as u32,
            user_bits,
        }
    }

    /// The width of TDATA.
    pub fn bits(&self) -> u32 {
        self.lane_bits * self.lanes
    }

    pub fn lanes(&self) -> usize {
        self.lanes as usize
    }

    /// The width of TUSER, which may be 0.
    pub fn user_bits(&self) -> u32 {
        self.user_bits
    }

    /// The lowest bit of TUSER in a whole beat.
    pub fn user_offset(&self) -> u32 {
        self.bits().next_multiple_of(USER_WORD_BITS)
    }

    /// The width of TDATA and TUSER together.
    pub fn whole_bits(&self) -> u32 {
        match self.user_bits {
            0 => self.bits(),
            bits => self.user_offset() + bits,
        }
    }

    /// One bit of TUSER.
    pub fn user_bit(&self, beat: &[u64], bit: u32) -> bool {
        get_bits(beat, self.user_offset() + bit, Width::BIT) != 0
    }

    pub fn put_user_bit(&self, beat: &mut [u64], bit: u32, is_set: bool) {
        put_bits(beat, self.user_offset() + bit, 1, is_set.into());
    }

    /// The lowest bit of a port's field in one lane.
    pub fn offset(&self, lane: usize, port: usize) -> u32 {
        lane as u32 * self.lane_bits + self.fields[port].0
    }

    pub(crate) fn container(&self, port: usize) -> u32 {
        container_bits(self.fields[port].1)
    }

    /// A beat of zeros, in 64-bit words with the lowest first.
    pub fn empty(&self) -> Vec<u64> {
        vec![0; self.whole_bits().div_ceil(64) as usize]
    }

    pub fn put(&self, beat: &mut [u64], lane: usize, port: usize, value: i64) {
        put_bits(beat, self.offset(lane, port), self.container(port), value);
    }

    pub fn get(&self, beat: &[u64], lane: usize, port: usize) -> i64 {
        get_bits(beat, self.offset(lane, port), self.fields[port].1)
    }
}

fn container_bits(width: Width) -> u32 {
    width.bits.next_power_of_two().max(8)
}

/// Alignment keeps every field within one word.
pub(crate) fn put_bits(words: &mut [u64], offset: u32, bits: u32, value: i64) {
    let mask = u64::MAX >> (64 - bits);
    let (word, low) = (&mut words[offset as usize / 64], offset % 64);
    *word = *word & !(mask << low) | (value as u64 & mask) << low;
}

pub(crate) fn get_bits(words: &[u64], offset: u32, width: Width) -> i64 {
    width.wrap((words[offset as usize / 64] >> (offset % 64)) as i64)
}
