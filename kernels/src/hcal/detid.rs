//! Channel identifiers.

use std::fmt;
use std::ops::RangeInclusive;

/// A 32-bit HcalDetId as it was read. It need not name a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DetId(pub u32);

/// The parts of HCAL that Mahi reconstructs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subdetector {
    Barrel = 1,
    Endcap = 2,
}

/// A place in the barrel or the endcaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[display("channel {} ({subdetector} ieta {ieta}, iphi {iphi}, depth {depth})", self.detid().0)]
pub struct Cell {
    subdetector: Subdetector,
    ieta: i8,
    iphi: u8,
    depth: u8,
}

const HCAL: u32 = 4;
const NEW_LAYOUT: u32 = 1 << 24;

impl DetId {
    /// The id of a cell of any subdetector (1 HB, 2 HE, 3 HO, 4 HF), if its numbers fit their fields.
    pub fn pack(subdetector: u32, ieta: i32, iphi: i32, depth: i32) -> Option<Self> {
        let (ring, iphi, depth) = (ieta.unsigned_abs(), iphi as u32, depth as u32);
        (subdetector < 8 && ring < 512 && iphi < 1024 && depth < 16).then(|| {
            let place = depth << 20 | u32::from(ieta > 0) << 19 | ring << 10 | iphi;
            Self(HCAL << 28 | subdetector << 25 | NEW_LAYOUT | place)
        })
    }

    /// The barrel or endcap cell that this id names, in the present layout or the older one.
    pub fn cell(self) -> Option<Cell> {
        let (subdetector, [ieta, iphi, depth]) = self.fields()?;
        let subdetector = match subdetector {
            1 => Subdetector::Barrel,
            2 => Subdetector::Endcap,
            _ => return None,
        };
        Cell::new(subdetector, ieta, iphi, depth)
    }

    /// What [`Self::pack`] takes, if this id names a place in HB, HE, HO or HF.
    pub(super) fn unpack(self) -> Option<(u32, [i32; 3])> {
        let (subdetector, place @ [ieta, iphi, depth]) = self.fields()?;
        let is_within = |rings: RangeInclusive<i32>| {
            rings.contains(&ieta.abs()) && (1..=72).contains(&iphi) && (1..=4).contains(&depth)
        };
        let exists = match subdetector {
            3 => is_within(1..=15),
            4 => is_within(29..=41),
            _ => self.cell().is_some(),
        };
        exists.then_some((subdetector, place))
    }

    #[inline]
    fn fields(self) -> Option<(u32, [i32; 3])> {
        let field = |low: u32, width: u32| (self.0 >> low & ((1 << width) - 1)) as i32;
        let (depth, positive, ring, iphi) = if self.0 & NEW_LAYOUT != 0 {
            (field(20, 4), field(19, 1), field(10, 9), field(0, 10))
        } else {
            // Bits 23 to 19 are read with the depth, so that a stray one is no cell.
            (field(14, 10), field(13, 1), field(7, 6), field(0, 7))
        };
        let ieta = if positive == 1 { ring } else { -ring };
        (self.0 >> 28 == HCAL).then_some((field(25, 3) as u32, [ieta, iphi, depth]))
    }
}

impl Cell {
    pub(super) const DENSE_SIZE: usize = 2 * 59 * 72 * 7;

    pub fn new(subdetector: Subdetector, ieta: i32, iphi: i32, depth: i32) -> Option<Self> {
        let (rings, depths) = match subdetector {
            Subdetector::Barrel => (1..=16, 1..=4),
            Subdetector::Endcap => (16..=29, 1..=7),
        };
        let exists = rings.contains(&ieta.unsigned_abs())
            && (1..=72).contains(&iphi)
            && depths.contains(&depth);
        exists.then_some(Self {
            subdetector,
            ieta: ieta as i8,
            iphi: iphi as u8,
            depth: depth as u8,
        })
    }

    pub fn subdetector(self) -> Subdetector {
        self.subdetector
    }

    pub fn ieta(self) -> i32 {
        self.ieta.into()
    }

    pub fn iphi(self) -> i32 {
        self.iphi.into()
    }

    pub fn depth(self) -> i32 {
        self.depth.into()
    }

    pub fn detid(self) -> DetId {
        DetId::pack(
            self.subdetector as u32,
            self.ieta(),
            self.iphi(),
            self.depth(),
        )
        .expect("a cell's numbers fit their fields")
    }

    pub(super) fn dense_index(self) -> usize {
        let ring = (self.subdetector as i32 - 1) * 59 + self.ieta() + 29;
        ((ring * 72 + self.iphi() - 1) * 7 + self.depth() - 1) as usize
    }
}

impl fmt::Display for Subdetector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Barrel { "HB" } else { "HE" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_layouts_name_the_same_cell() {
        let cell = Cell::new(Subdetector::Barrel, -14, 1, 1).unwrap();
        assert_eq!(cell.detid(), DetId(0x4310_3801));
        assert_eq!(DetId(0x4310_3801).cell(), Some(cell));
        assert_eq!(DetId(0x4200_4701).cell(), Some(cell));
    }

    #[test]
    fn ids_outside_the_detector_name_no_cell() {
        for id in [
            0,
            u32::MAX,
            0x4310_3849,
            0x43f0_3801,
            0x4910_7801,
            0x4310_4401,
            0x4208_4701,
        ] {
            assert_eq!(DetId(id).cell(), None, "{id:#x}");
        }
    }
}
