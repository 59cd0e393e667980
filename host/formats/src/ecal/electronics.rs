//! From a DCC's channels to crystals: by formula in the barrel, by table in the endcaps.

use std::ops::RangeInclusive;

use pulsegate_kernels::ecal::Position;

use super::conditions::read_position;
use crate::conditions::Keyed;
use crate::text::{Table, each};
use crate::{Folder, Result, Source};

pub(super) const BARREL_DCCS: RangeInclusive<u8> = 10..=45;
pub(super) const TOWERS: u8 = 68;
pub(super) const COLUMNS: [&str; 5] = ["dcc", "tower", "strip", "xtal", "detid"];

/// Each part counts from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub dcc: u8,
    pub tower: u8,
    pub strip: u8,
    pub xtal: u8,
}

impl Address {
    pub fn all(dcc: u8) -> impl Iterator<Item = Self> {
        (0..25 * usize::from(TOWERS)).map(move |index| Self {
            dcc,
            tower: (index / 25) as u8 + 1,
            strip: (index / 5 % 5) as u8 + 1,
            xtal: (index % 5) as u8 + 1,
        })
    }

    /// The position within the DCC. `None` for a part that is out of range.
    fn index(self) -> Option<usize> {
        let part = |value: u8, count| value.checked_sub(1).filter(|&v| v < count).map(usize::from);
        Some(25 * part(self.tower, TOWERS)? + 5 * part(self.strip, 5)? + part(self.xtal, 5)?)
    }

    pub fn in_barrel(self) -> Option<Position> {
        let [dcc, tower, strip, xtal] =
            [self.dcc, self.tower, self.strip, self.xtal].map(i32::from);
        let is_forward = matches!(tower, 13..=20 | 29..=36 | 45..=52 | 61..=68);
        let along = if is_forward { strip - 1 } else { 5 - strip };
        let across = if (strip % 2 == 1) == is_forward {
            xtal - 1
        } else {
            5 - xtal
        };
        let ring = 5 * ((tower - 1) / 4) + along + 1;
        let y = 5 * ((tower - 1) % 4) + across;
        match dcc {
            ..28 => Position::barrel(-ring, 20 * (dcc - 10) + y + 1),
            _ => Position::barrel(ring, 20 * (dcc - 28) + 20 - y),
        }
    }
}

/// One DCC's crystals, by tower and then `5 * (strip - 1) + xtal - 1`.
pub(super) type Towers = [[Option<Position>; 25]; TOWERS as usize];

pub(super) struct ElectronicsMap {
    /// From DCC 1.
    dccs: Vec<Towers>,
    /// Where the endcaps' table should have been, if it is missing.
    lacking: Option<Folder>,
}

impl ElectronicsMap {
    /// Barrel data needs no table, so a missing one is refused only when an endcap asks.
    pub fn read(folder: &Folder) -> Result<Self> {
        let endcaps = match (folder.find("electronics.csv")?, folder.find("EEMap.txt")?) {
            (Some(source), _) => Some(read_csv(source)?),
            (None, source) => source.map(read_ee_map).transpose()?,
        };
        let mut dccs = vec![[[None; 25]; TOWERS as usize]; 54];
        let barrel = BARREL_DCCS
            .flat_map(Address::all)
            .map(|a| (a, a.in_barrel()));
        let listed = endcaps
            .iter()
            .flat_map(Keyed::iter)
            .map(|(&a, &p)| (a, Some(p)));
        for (address, position) in barrel.chain(listed) {
            let index = address.index().expect("addresses are checked when read");
            dccs[usize::from(address.dcc) - 1].as_flattened_mut()[index] = position;
        }
        let lacking = endcaps.is_none().then(|| folder.clone());
        Ok(Self { dccs, lacking })
    }

    pub fn towers(&self, dcc: u8) -> Result<&Towers> {
        match &self.lacking {
            Some(folder) if !BARREL_DCCS.contains(&dcc) => {
                Err(folder.lacks("electronics.csv or EEMap.txt, for endcap data,"))
            }
            _ => Ok(&self.dccs[usize::from(dcc) - 1]),
        }
    }
}

fn checked(row: &Table, [dcc, tower, strip, xtal]: [u8; 4]) -> Result<Address> {
    let address = Address {
        dcc,
        tower,
        strip,
        xtal,
    };
    let exists = matches!(dcc, 1..=9 | 46..=54) && address.index().is_some();
    let cause = "expected dcc 1 to 9 or 46 to 54, tower 1 to 68, and strip and xtal 1 to 5";
    exists.then_some(address).ok_or_else(|| row.error(cause))
}

fn read_csv(source: Source) -> Result<Keyed<Address, Position>> {
    Keyed::read(source, COLUMNS, |row, [parts @ .., detid]| {
        let address = checked(row, each(|i| row.integer(parts[i]))?)?;
        Ok((address, read_position(row, detid)?))
    })
}

fn read_ee_map(source: Source) -> Result<Keyed<Address, Position>> {
    Keyed::of(&mut Table::dump(source), |row| {
        let [ix, iy, side] = each(|column| row.integer(column))?;
        let position = Position::endcap(ix, iy, side)
            .ok_or_else(|| row.error("there is no crystal at these coordinates"))?;
        let mut parts: [u8; 4] = each(|i| row.integer(4 + i))?;
        // The hardware of these two DCCs skips seven tower ids, and the file does not.
        if let [8 | 53, tower @ 18..=TOWERS, ..] = &mut parts {
            *tower += 7;
        }
        Ok((checked(row, parts)?, position))
    })
}
