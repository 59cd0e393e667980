//! The layout of a DCC's fragment.

use nom::{IResult, Parser};
use pulsegate_kernels::ecal::PHASE1_SAMPLES;

use super::electronics::BARREL_DCCS;
use crate::cms::{Trigger, Word, bits, word};

pub(super) const FED_OF_DCC_0: u16 = 600;
/// Towers, and the laser monitor's two boxes.
pub(super) const CHANNELS: u8 = 70;
pub(super) const STATUSES_PER_WORD: usize = 14;
pub(super) const CRYSTAL_WORDS: usize = 3;

/// The word at which the tower blocks begin, behind the trigger primitives and readout flags.
pub(super) fn first_tower_word(dcc: u8) -> usize {
    if BARREL_DCCS.contains(&dcc) { 33 } else { 51 }
}

pub(super) struct DccHeader {
    /// 0 in simulation, whose tower headers carry no usable trigger.
    pub format: u32,
    statuses: [u64; 5],
}

impl DccHeader {
    pub fn parse(fragment: &[u8]) -> IResult<&[u8], Self> {
        ((word, word, word, word), (word, word, word, word, word))
            .map(|((_, _, kinds, _), statuses)| Self {
                format: bits(kinds, 48, 4),
                statuses: statuses.into(),
            })
            .parse(fragment)
    }

    /// Channels count from 1.
    pub fn status(&self, channel: usize) -> u32 {
        let low = 4 * ((channel - 1) % STATUSES_PER_WORD) as u32;
        bits(self.statuses[(channel - 1) / STATUSES_PER_WORD], low, 4)
    }

    /// A bit for each channel that announces a block, and one for each that is in error.
    pub fn announced_and_in_error(&self) -> (u128, u128) {
        /// Disabled, or suppressed by the selective readout.
        const SILENT: u32 = 1 << 1 | 1 << 7;
        const IN_ERROR: u32 = 1 << 2 | 1 << 3 | 1 << 5 | 1 << 6 | 1 << 8 | 1 << 12;
        /// By status: 1 if it announces, and 1 in the upper half if it is an error.
        const KINDS: [u32; 16] = {
            let (mut kinds, mut code) = ([0; 16], 0);
            while code < 16 {
                kinds[code] = !(SILENT | IN_ERROR) >> code & 1 | (IN_ERROR >> code & 1) << 16;
                code += 1;
            }
            kinds
        };
        let (mut announced, mut in_error) = (0, 0);
        for (word, statuses) in self.statuses.iter().enumerate() {
            let kind = |index: usize| KINDS[(statuses >> (4 * index)) as usize & 0xf] << index;
            let kinds: u32 = (0..STATUSES_PER_WORD).map(kind).sum();
            announced |= u128::from(kinds & 0xffff) << (1 + STATUSES_PER_WORD * word);
            in_error |= u128::from(kinds >> 16) << (1 + STATUSES_PER_WORD * word);
        }
        (announced, in_error)
    }
}

#[derive(Clone, Copy)]
pub(super) struct TowerHeader(pub u64);

impl TowerHeader {
    const MARKS: u64 = 3 << 62 | 3 << 30;
    const MARK_BITS: u64 = Self::MARKS | 1 << 44 | 1 << 28;
    const TRIGGER_BITS: u64 = 0xfff << 32 | 0xfff << 16;

    pub fn new(tower: u8, words: usize, trigger: Trigger) -> Self {
        let sizes = (words as u64) << 48 | (PHASE1_SAMPLES as u64) << 8;
        Self(Self::MARKS | Self::stamp(trigger) | sizes | u64::from(tower))
    }

    fn stamp(trigger: Trigger) -> u64 {
        let crossing = if trigger.crossing == 3564 {
            0
        } else {
            trigger.crossing
        };
        u64::from(trigger.counter.wrapping_sub(1) & 0xfff) << 32 | u64::from(crossing) << 16
    }

    pub fn tower(self) -> u8 {
        bits(self.0, 0, 7) as u8
    }

    /// With this header.
    pub fn words(self) -> usize {
        bits(self.0, 48, 9) as usize
    }

    pub fn belongs_to(self, trigger: Trigger) -> bool {
        self.0 & Self::TRIGGER_BITS == Self::stamp(trigger)
    }

    pub fn is_marked(self) -> bool {
        self.0 & Self::MARK_BITS == Self::MARKS
    }
}

/// The crystal's strip and xtal, its samples and padding, as 16-bit halves.
#[derive(Clone, Copy)]
pub(super) struct CrystalBlock<'a>(pub &'a [Word; CRYSTAL_WORDS]);

impl CrystalBlock<'_> {
    /// The strip and the xtal.
    pub fn id(self) -> (u8, u8) {
        (self.0[0][0] & 7, self.0[0][0] >> 4 & 7)
    }

    /// Without the two bits that mark frames, and then zeros.
    #[inline]
    pub fn samples<const N: usize>(self) -> [u16; N] {
        let halves = &self.0.as_flattened().as_chunks().0[1..=PHASE1_SAMPLES];
        std::array::from_fn(|i| {
            halves
                .get(i)
                .map_or(0, |&half| u16::from_le_bytes(half) & 0x3fff)
        })
    }

    /// The amplifier stays saturated, or at a lower gain, for five samples.
    #[inline]
    pub fn has_plausible_gains(self) -> bool {
        const GAIN_IDS: [u64; CRYSTAL_WORDS] = [
            0x3000_3000_3000_0000,
            0x3000_3000_3000_3000,
            0x3000_3000_3000,
        ];
        let mut words = self
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word))
            .zip(GAIN_IDS);
        words.all(|(word, ids)| word & ids == ids / 3) || self.has_plausible_switches()
    }

    #[cold]
    fn has_plausible_switches(self) -> bool {
        let samples = self.samples::<PHASE1_SAMPLES>();
        let gains = samples.map(|sample| sample >> 12);
        if let Some(first) = gains.iter().position(|&gain| gain == 0) {
            let mut held = samples[first..].iter().take(5);
            return first >= 3 && held.all(|&sample| sample == samples[first]);
        }
        let mut falls = (1..PHASE1_SAMPLES).filter(|&i| gains[i] < gains[i - 1]);
        falls.all(|i| i >= 5 && gains[i - 5..i] == [gains[i - 1]; 5])
    }
}
