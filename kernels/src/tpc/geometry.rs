//! The pad plane: 36 equal sectors of 152 rows in 10 readout regions.

use std::fmt;
use std::ops::Range;

pub const SECTORS: usize = 36;
pub const ROWS: usize = 152;
pub const REGIONS: usize = 10;
pub const PADS_PER_SECTOR: usize = 14560;
pub const MAX_PADS_IN_ROW: usize = 138;

const REGION_STARTS: [usize; REGIONS + 1] = [0, 17, 32, 48, 63, 81, 97, 113, 127, 140, ROWS];

/// Runs of equal rows, as pads and count, one line per region.
#[rustfmt::skip]
const ROW_RUNS: [(u16, usize); 55] = [
    (66, 3), (68, 3), (70, 3), (72, 3), (74, 4), (76, 1),
    (76, 3), (78, 3), (80, 3), (82, 3), (84, 3),
    (86, 3), (88, 3), (90, 4), (92, 3), (94, 3),
    (92, 3), (94, 3), (96, 3), (98, 3), (100, 3),
    (76, 4), (78, 3), (80, 4), (82, 3), (84, 4),
    (86, 3), (88, 3), (90, 4), (92, 3), (94, 3),
    (94, 1), (96, 3), (98, 3), (100, 2), (102, 3), (104, 3), (106, 1),
    (110, 2), (112, 3), (114, 3), (116, 3), (118, 3),
    (118, 2), (120, 2), (122, 2), (124, 3), (126, 2), (128, 2),
    (128, 1), (130, 2), (132, 3), (134, 2), (136, 2), (138, 2),
];

/// The number, within its sector, of each row's first pad.
pub(super) const ROW_STARTS: [u16; ROWS + 1] = {
    let mut starts = [0; ROWS + 1];
    let (mut row, mut run) = (0, 0);
    while run < ROW_RUNS.len() {
        let (pads, count) = ROW_RUNS[run];
        let end = row + count;
        while row < end {
            starts[row + 1] = starts[row] + pads;
            row += 1;
        }
        run += 1;
    }
    assert!(starts[ROWS] as usize == PADS_PER_SECTOR);
    starts
};

/// Places for a sector's pads: a power of two, so that an index needs no check.
pub(super) const PLACES: usize = PADS_PER_SECTOR.next_power_of_two();

/// For each place, the pad there, if `gap` places come before each row.
pub(super) const fn pads_by_place(gap: usize) -> [PadInSector; PLACES] {
    let (mut pads, mut index, mut row) = ([PadInSector(0); PLACES], 0, 0);
    while index < PADS_PER_SECTOR as u16 {
        row += (index == ROW_STARTS[row + 1]) as usize;
        pads[index as usize + gap * (row + 1)].0 = (row as u16) << 8 | (index - ROW_STARTS[row]);
        index += 1;
    }
    pads
}

/// A row in the high byte, and a pad that it has in the low one.
#[derive(Clone, Copy)]
pub(super) struct PadInSector(pub u16);

impl PadInSector {
    /// The sector must exist.
    #[inline(always)]
    pub fn of_sector(self, sector: usize) -> Pad {
        Pad((sector as u32) << 16 | u32::from(self.0))
    }
}

/// Panics if there is no such row.
pub fn pads_in_row(row: usize) -> usize {
    usize::from(ROW_STARTS[row + 1] - ROW_STARTS[row])
}

/// Panics if there is no such region.
pub fn rows_of_region(region: usize) -> Range<usize> {
    REGION_STARTS[region]..REGION_STARTS[region + 1]
}

pub fn region_of_row(row: usize) -> usize {
    REGION_STARTS.partition_point(|&start| start <= row) - 1
}

/// A pad that exists.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pad(u32);

impl Pad {
    #[inline]
    pub fn new(sector: usize, row: usize, pad: usize) -> Option<Self> {
        (sector < SECTORS && row < ROWS && pad < pads_in_row(row))
            .then_some(Self((sector << 16 | row << 8 | pad) as u32))
    }

    /// The pad with this [`Self::index_in_sector`].
    pub fn at(sector: usize, index: usize) -> Option<Self> {
        let row = ROW_STARTS.partition_point(|&start| usize::from(start) <= index) - 1;
        Self::new(sector, row, index - usize::from(ROW_STARTS[row]))
    }

    /// The pads of one sector, by row and then pad.
    pub fn in_sector(sector: usize) -> impl Iterator<Item = Self> {
        (0..ROWS).flat_map(move |row| (0..).map_while(move |pad| Self::new(sector, row, pad)))
    }

    #[inline]
    pub fn sector(self) -> usize {
        (self.0 >> 16) as usize
    }

    #[inline]
    pub fn row(self) -> usize {
        usize::from((self.0 >> 8) as u8)
    }

    /// The position within the row.
    #[inline]
    pub fn pad(self) -> usize {
        usize::from(self.0 as u8)
    }

    #[inline]
    pub fn index_in_sector(self) -> usize {
        usize::from(ROW_STARTS[self.row()]) + self.pad()
    }

    /// The position among all pads of the detector.
    pub fn index(self) -> usize {
        self.sector() * PADS_PER_SECTOR + self.index_in_sector()
    }
}

impl fmt::Debug for Pad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pad({self})")
    }
}

impl fmt::Display for Pad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "sector {}, row {}, pad {}",
            self.sector(),
            self.row(),
            self.pad()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_have_their_pads() {
        let pads: [usize; REGIONS] =
            std::array::from_fn(|r| rows_of_region(r).map(pads_in_row).sum());
        assert_eq!(
            pads,
            [1200, 1200, 1440, 1440, 1440, 1440, 1600, 1600, 1600, 1600]
        );
        assert_eq!([16, 17, 151].map(region_of_row), [0, 1, 9]);
        assert!(Pad::in_sector(0).map(Pad::index).eq(0..PADS_PER_SECTOR));
    }
}
