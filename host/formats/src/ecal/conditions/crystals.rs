//! The quantities that each crystal has, from whichever files give them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use pulsegate_kernels::ecal::Position;

use super::exports;
use super::quantity::Quantity::{self, *};
use super::quantity::{FILES, Values, read_position};
use crate::conditions::{Keyed, Layer};
use crate::text::Table;
use crate::{Error, Folder, Result};

/// One quantity, by crystal. Sorted.
#[derive(Default)]
pub(super) struct Column(Vec<(Position, Values)>);

impl Column {
    pub fn get(&self, position: Position) -> Option<Values> {
        let index = self.0.binary_search_by_key(&position, |&(known, _)| known);
        index.ok().map(|index| self.0[index].1)
    }

    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.0.iter().map(|&(position, _)| position)
    }

    /// Adds rows, which replace any for the same crystal.
    pub fn overlay(&mut self, rows: &Keyed<Position, Values>) {
        self.0.retain(|(position, _)| rows.get(position).is_none());
        self.0
            .extend(rows.iter().map(|(&position, &values)| (position, values)));
        self.0.sort_by_key(|&(position, _)| position);
    }
}

#[derive(Default)]
pub(super) struct CrystalTables {
    columns: BTreeMap<Quantity, Column>,
    /// What to say if a quantity that a CSV file lacks comes from nowhere else.
    gaps: BTreeMap<Quantity, Error>,
}

/// The crystals whose status says that they give no usable samples.
pub(in crate::ecal) struct DeadCrystals(BTreeSet<Position>);

impl DeadCrystals {
    /// kFixedG0, up to kNoDataNoTP.
    const CODES: RangeInclusive<u16> = 10..=14;

    /// Needs no other table, so that raw data can be unpacked without them.
    pub fn read(folder: &Folder) -> Result<Self> {
        let mut tables = CrystalTables::default();
        for layer in folder.layers() {
            tables.read_csv(layer, FILES[0].0, &[Status])?;
            let mut rows = Keyed::default();
            for file in layer.files("EcalChannelStatus") {
                exports::read_file(file, Status, &mut rows)?;
            }
            tables.columns.entry(Status).or_default().overlay(&rows);
        }
        let Column(rows) = tables.columns.remove(&Status).unwrap_or_default();
        let dead = rows
            .into_iter()
            .filter(|(_, [status, ..])| Self::CODES.contains(&(*status as u16 & 0x1f)));
        Ok(Self(dead.map(|(position, _)| position).collect()))
    }

    pub fn contains(&self, position: Position) -> bool {
        self.0.contains(&position)
    }
}

impl CrystalTables {
    pub fn read(
        folder: &Folder,
        has_laser_dump: bool,
        weight_groups: usize,
        needs_linear: bool,
    ) -> Result<Self> {
        let mut tables = Self::default();
        for layer in folder.layers() {
            for (file, quantities) in FILES {
                tables.read_csv(layer, file, quantities)?;
            }
            for (quantity, rows) in exports::read_crystals(layer)? {
                tables.columns.entry(quantity).or_default().overlay(&rows);
            }
        }
        let has_front_ends = [Pedestals, GainRatios]
            .iter()
            .any(|q| tables.columns.contains_key(q));
        for (file, quantities) in FILES {
            for &quantity in quantities
                .iter()
                .filter(|q| !tables.columns.contains_key(q))
            {
                let (gap, name) = (tables.gaps.remove(&quantity), quantity.columns()[0]);
                match (quantity, gap) {
                    (Laser, _) if has_laser_dump => {}
                    (WeightGroup, _) if weight_groups < 2 => {}
                    (Linear, _) if !needs_linear => {}
                    (_, Some(gap)) => return Err(gap),
                    (Pedestals | GainRatios | WeightGroup, _) if !has_front_ends => {}
                    (Linear, _) => {
                        let cause = "has no EcalLinearCorrections; add them, or take them as 1 with \
                            --set linear_corrections_optional=true";
                        return Err(folder.error(cause));
                    }
                    _ => return Err(folder.lacks(format!("{file}, or an export of {name},"))),
                }
            }
        }
        Ok(tables)
    }

    pub fn column(&self, quantity: Quantity) -> Option<&Column> {
        self.columns.get(&quantity)
    }

    fn read_csv(&mut self, layer: &Layer, file: &str, quantities: &[Quantity]) -> Result<()> {
        let Some(source) = layer.find(file)? else {
            return Ok(());
        };
        let names = quantities.iter().flat_map(|quantity| quantity.columns());
        let names: Vec<&str> = ["detid"].iter().chain(names).copied().collect();
        let mut table = Table::with_header(source, &names)?;
        let [detid] = table.columns(["detid"])?;
        let mut present = Vec::new();
        for &quantity in quantities {
            let wanted = quantity.columns();
            let columns = wanted
                .iter()
                .filter_map(|name| table.optional(name).transpose());
            let columns: Vec<usize> = columns.collect::<Result<_>>()?;
            match wanted.iter().find(|name| !table.header().has(name)) {
                None => present.push((quantity, columns, Keyed::default())),
                Some(name) => {
                    let gap = table.header_error(table.header().lacks(name, &names));
                    if !columns.is_empty() {
                        return Err(gap);
                    }
                    self.gaps.insert(quantity, gap);
                }
            }
        }
        while table.advance()? {
            let position = read_position(&table, detid)?;
            for (quantity, columns, rows) in &mut present {
                let values = quantity.read(&table, columns.iter().copied());
                rows.insert_channel(&table, position, values)?;
            }
        }
        for (quantity, _, rows) in present {
            let mut column = Column::default();
            column.overlay(&rows);
            self.columns.insert(quantity, column);
        }
        Ok(())
    }
}
