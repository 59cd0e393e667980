//! Crystal identifiers and laser monitoring regions.

use std::fmt;
use std::sync::LazyLock;

use super::Mode;

const BARREL_CRYSTALS: usize = 61200;
/// Crystals in the barrel and both endcaps.
pub const CRYSTALS: usize = BARREL_CRYSTALS + 2 * 7324;
/// Laser regions are numbered from 1 to this.
pub const LASER_REGIONS: usize = 92;

/// A 32-bit ECAL DetId as it was read. It need not name a crystal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DetId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Barrel,
    Endcap,
}

/// A crystal that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(DetId);

const BARREL: u32 = 0x3200_0000;
const ENDCAP: u32 = 0x3400_0000;

/// An endcap's laser region, less 72 or 82, for each 5 x 5 crystals: rows by y, `A` for 10.
const ENDCAP_REGIONS: [&[u8; 20]; 20] = [
    b".......888999.......",
    b"....777888999AAA....",
    b"...7777888999AAAA...",
    b"..7777778899AAAAAA..",
    b".77777778899AAAAAAA.",
    b".67777778899AAAAAA1.",
    b".6667777789AAAAA111.",
    b"66666677789AAA111111",
    b"666666677..AA1111111",
    b"66666666....11111111",
    b"66666665....21111111",
    b"665555555..222222211",
    b"55555555443322222222",
    b".555555444333222222.",
    b".555554444333322222.",
    b".555544444333332222.",
    b"..5554444433333222..",
    b"...54444443333332...",
    b"....444444333333....",
    b".......444333.......",
];

/// Each endcap crystal's hashed index, by the low 15 bits of its id.
static ENDCAP_INDEX: LazyLock<Vec<u16>> = LazyLock::new(|| {
    let mut table = vec![0; 1 << 15];
    for (index, position) in Position::endcaps().enumerate() {
        table[(position.0.0 & 0x7fff) as usize] = index as u16;
    }
    table
});

impl DetId {
    fn field(self, low: u32, width: u32) -> i32 {
        (self.0 >> low & ((1 << width) - 1)) as i32
    }

    fn sign(self, bit: u32) -> i32 {
        2 * self.field(bit, 1) - 1
    }

    /// The crystal that this id names, with no stray bit.
    pub fn position(self) -> Option<Position> {
        let position = match self.0 & 0xfe00_0000 {
            BARREL => Position::barrel(self.sign(16) * self.field(9, 7), self.field(0, 9)),
            _ => Position::endcap(self.field(7, 7), self.field(0, 7), self.sign(14)),
        };
        position.filter(|position| position.0 == self)
    }
}

impl Position {
    pub fn barrel(ieta: i32, iphi: i32) -> Option<Self> {
        let ring = ieta.unsigned_abs();
        ((1..=85).contains(&ring) && (1..=360).contains(&iphi)).then(|| {
            Self(DetId(
                BARREL | u32::from(ieta > 0) << 16 | ring << 9 | iphi as u32,
            ))
        })
    }

    /// `side` is -1 or 1.
    pub fn endcap(ix: i32, iy: i32, side: i32) -> Option<Self> {
        let fold = |i: i32| i.min(101_i32.saturating_sub(i));
        let columns = match fold(iy) {
            1..=3 => 41..=50,
            4..=5 => 36..=50,
            6..=8 => 26..=50,
            9..=13 => 21..=50,
            14..=15 => 16..=50,
            16..=20 => 14..=50,
            21..=25 => 9..=50,
            26..=35 => 6..=50,
            36..=39 => 4..=50,
            40 => 4..=45,
            41 => 1..=43,
            42 => 1..=42,
            43 => 1..=41,
            44..=45 => 1..=40,
            46..=50 => 1..=39,
            _ => return None,
        };
        (columns.contains(&fold(ix)) && matches!(side, -1 | 1)).then(|| {
            Self(DetId(
                ENDCAP | u32::from(side > 0) << 14 | (ix << 7 | iy) as u32,
            ))
        })
    }

    /// Every crystal, in the order of [`Self::dense_index`].
    pub fn all() -> impl Iterator<Item = Self> {
        let rings = (-85..=85).flat_map(|ieta| (1..=360).map(move |iphi| (ieta, iphi)));
        rings
            .filter_map(|(ieta, iphi)| Self::barrel(ieta, iphi))
            .chain(Self::endcaps())
    }

    fn endcaps() -> impl Iterator<Item = Self> {
        let row = |side, iy| (1..=100).filter_map(move |ix| Self::endcap(ix, iy, side));
        [-1, 1]
            .into_iter()
            .flat_map(move |side| (1..=100).flat_map(move |iy| row(side, iy)))
    }

    pub fn detid(self) -> DetId {
        self.0
    }

    pub fn part(self) -> Part {
        if self.0.0 < ENDCAP {
            Part::Barrel
        } else {
            Part::Endcap
        }
    }

    /// `(ieta, iphi, 0)` in the barrel and `(ix, iy, side)` in the endcaps.
    pub fn coordinates(self) -> (i32, i32, i32) {
        let id = self.0;
        match self.part() {
            Part::Barrel => (id.sign(16) * id.field(9, 7), id.field(0, 9), 0),
            Part::Endcap => (id.field(7, 7), id.field(0, 7), id.sign(14)),
        }
    }

    /// CMSSW's hashed index, with the endcaps after the barrel.
    pub fn dense_index(self) -> usize {
        match self.coordinates() {
            (ieta, iphi, 0) => (360 * (ieta + if ieta < 0 { 85 } else { 84 }) + iphi - 1) as usize,
            _ => BARREL_CRYSTALS + usize::from(ENDCAP_INDEX[(self.0.0 & 0x7fff) as usize]),
        }
    }

    /// The region, 1 to 92, whose time stamps the laser correction uses.
    pub fn laser_region(self, mode: Mode) -> usize {
        match self.coordinates() {
            (ieta, iphi, 0) => {
                let (module, column) = ((iphi - 1) / 20, (iphi - 1) % 20);
                let (module, y) = if ieta > 0 {
                    (module + 18, column)
                } else {
                    (module, 19 - column)
                };
                let second_half = mode == Mode::Corrected && ieta.abs() >= 6 && y >= 10;
                2 * module as usize + usize::from(second_half) + 1
            }
            (ix, iy, side) => {
                let mark = ENDCAP_REGIONS[(iy as usize - 1) / 5][(ix as usize - 1) / 5];
                let sector = char::from(mark)
                    .to_digit(11)
                    .expect("the map covers every crystal");
                sector as usize + if side > 0 { 72 } else { 82 }
            }
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.0.0;
        match self.coordinates() {
            (ieta, iphi, 0) => write!(f, "crystal {id} (EB ieta {ieta}, iphi {iphi})"),
            (ix, iy, side) => write!(f, "crystal {id} (EE ix {ix}, iy {iy}, side {side})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_crystal_has_an_id_an_index_and_a_region() {
        assert_eq!(Position::all().count(), CRYSTALS);
        for (index, position) in Position::all().enumerate() {
            assert_eq!(position.detid().position(), Some(position));
            assert_eq!(position.dense_index(), index);
            assert!((1..=LASER_REGIONS).contains(&position.laser_region(Mode::Corrected)));
        }
    }

    #[test]
    fn ids_outside_the_detector_name_no_crystal() {
        for id in [0, u32::MAX, 838_904_840, 872_421_682, 873_469_062] {
            assert_eq!(DetId(id).position(), None, "{id}");
        }
    }
}
