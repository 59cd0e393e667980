//! Pad gains, the mask of noisy pads, and the order in which a readout card's links bring the pads.

use super::{PADS_PER_SECTOR, Pad, SECTORS, pads_in_row};

const PADS: usize = SECTORS * PADS_PER_SECTOR;

/// A gain from 0 to 2 in steps of 1/32767, as O2 stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GainCode(pub u16);

impl GainCode {
    pub const UNIT: Self = Self(32767);

    /// The code for a factor, which is first held within 0 to 2. `None` if it is not finite.
    pub fn new(gain: f32) -> Option<Self> {
        gain.is_finite()
            .then(|| Self((gain.clamp(0.0, 2.0) * 32767.0).round() as u16))
    }

    /// The factor that multiplies a charge.
    pub fn factor(self) -> f32 {
        f32::from(self.0) / 32767.0
    }

    /// A digit's charge in sixteenths of an ADC count, truncated and saturated to 14 bits.
    pub(super) fn apply(self, adc: u16) -> u16 {
        ((16.0 * (f32::from(adc) / 4.0 * self.factor())) as u16).min(0x3fff)
    }
}

/// A set of pads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PadMask(Vec<u64>);

impl Default for PadMask {
    fn default() -> Self {
        Self(vec![0; PADS.div_ceil(64)])
    }
}

impl PadMask {
    pub fn insert(&mut self, pad: Pad) {
        self.0[pad.index() / 64] |= 1 << (pad.index() % 64);
    }

    pub fn contains(&self, pad: Pad) -> bool {
        self.0[pad.index() / 64] >> (pad.index() % 64) & 1 == 1
    }

    pub fn iter(&self) -> impl Iterator<Item = Pad> {
        let words = self.0.iter().enumerate().filter(|&(_, &word)| word != 0);
        words
            .flat_map(|(at, word)| {
                (0..64)
                    .filter(move |bit| word >> bit & 1 == 1)
                    .map(move |bit| 64 * at + bit)
            })
            .filter_map(|index| Pad::at(index / PADS_PER_SECTOR, index % PADS_PER_SECTOR))
    }
}

/// Where a pad's sample lies in a time bin of its region's input. It is the same in every sector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub beat: u16,
    pub lane: u16,
}

/// By default every gain is 1 and no pad is noisy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conditions {
    gains: Vec<GainCode>,
    noisy: PadMask,
    /// By the pad's number in its sector. Empty if there is none.
    links: Vec<Option<Link>>,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            gains: vec![GainCode::UNIT; PADS],
            noisy: PadMask::default(),
            links: Vec::new(),
        }
    }
}

impl Conditions {
    pub fn gain(&self, pad: Pad) -> GainCode {
        self.gains[pad.index()]
    }

    /// Those of the row that starts with this pad.
    pub(super) fn gains_of_row(&self, first: Pad) -> &[GainCode] {
        &self.gains[first.index()..][..pads_in_row(first.row())]
    }

    pub fn set_gain(&mut self, pad: Pad, gain: GainCode) {
        self.gains[pad.index()] = gain;
    }

    /// The pads known to be noisy before any data is seen.
    pub fn noisy(&self) -> &PadMask {
        &self.noisy
    }

    pub fn set_noisy(&mut self, pad: Pad) {
        self.noisy.insert(pad);
    }

    pub fn has_links(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn link(&self, pad: Pad) -> Option<Link> {
        *self.links.get(pad.index_in_sector())?
    }

    pub fn set_link(&mut self, pad: Pad, link: Link) {
        self.links.resize(PADS_PER_SECTOR, None);
        self.links[pad.index_in_sector()] = Some(link);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_lists_its_pads_in_order() {
        let places = [
            (0, 0, 0),
            (0, 0, 63),
            (0, 0, 64),
            (0, 151, 137),
            (1, 0, 0),
            (35, 151, 137),
        ];
        let pads = places.map(|(sector, row, pad)| Pad::new(sector, row, pad).unwrap());
        let mut mask = PadMask::default();
        pads.iter().rev().for_each(|&pad| mask.insert(pad));
        assert!(mask.iter().eq(pads));
    }

    #[test]
    fn float_rounding_carries_a_charge_up() {
        let code = GainCode::new(0.81405).unwrap();
        assert_eq!((code, code.apply(3587)), (GainCode(26674), 11680));
        assert_eq!(GainCode::new(7.0).unwrap().apply(4095), 16383);
        assert_eq!(GainCode::new(f32::NAN), None);
    }
}
