//! From link channels to pads: `pad_map.csv`, or O2's four tables.

use std::path::PathBuf;

use pulsegate_kernels::tpc::{Pad, REGIONS, region_of_row};

use crate::text::{Table, each};
use crate::{Folder, Result, Source};

pub(super) const LINK_CHANNELS: usize = 80;
/// Front-end cards in a region, at most.
pub(super) const FECS: usize = 20;
pub(super) const COLUMNS: [&str; 5] = ["region", "fec_in_partition", "link_channel", "row", "pad"];

const O2_TABLES: [&str; 4] = ["IROC", "OROC1", "OROC2", "OROC3"];

/// A region's pads, as indices in the sector, by FEC and then link channel. A byte names any group of eight.
pub(super) type Wiring = [[u16; 8]; 256];
pub(super) const UNCONNECTED: u16 = u16::MAX;

pub(super) struct Cabling(Vec<Wiring>);

impl Cabling {
    /// Looks in the conditions, and then under `$O2_ROOT`.
    pub fn read(folder: &Folder) -> Result<Self> {
        let mut cabling = Self(vec![[[UNCONNECTED; _]; _]; REGIONS]);
        if let Some(source) = folder.find("pad_map.csv")? {
            cabling.read_csv(source)?;
            return Ok(cabling);
        }
        let installed = std::env::var_os("O2_ROOT").filter(|root| !root.is_empty());
        let root = installed
            .map(PathBuf::from)
            .filter(|_| folder.entry("TABLE-IROC.txt").is_none());
        if root.is_none() && folder.entry("TABLE-IROC.txt").is_none() {
            return Err(folder.lacks("pad_map.csv, or O2's TABLE-*.txt here or in $O2_ROOT,"));
        }
        for name in O2_TABLES.map(|chamber| format!("TABLE-{chamber}.txt")) {
            cabling.read_o2(match &root {
                Some(root) => Source::open(&root.join("share/Detectors/TPC/files").join(name))?,
                None => folder.require(&name)?,
            })?;
        }
        Ok(cabling)
    }

    pub fn of_region(&self, region: usize) -> &Wiring {
        &self.0[region]
    }

    fn read_csv(&mut self, source: Source) -> Result<()> {
        let mut table = Table::with_header(source, &COLUMNS)?;
        let columns = table.columns(COLUMNS)?;
        while table.advance()? {
            self.connect(&table, each(|i| table.integer(columns[i]))?)?;
        }
        Ok(())
    }

    fn read_o2(&mut self, source: Source) -> Result<()> {
        const FIRST_FECS: [usize; 5] = [0, 15, 33, 51, 71];
        /// The SAMPA chip and its first channel, for each pair of a link's ten streams.
        const HALVES: [[(usize, usize); 5]; 2] = [
            [(0, 0), (0, 16), (1, 0), (1, 16), (2, 0)],
            [(3, 0), (3, 16), (4, 0), (4, 16), (2, 16)],
        ];
        let mut table = Table::dump(source);
        while table.advance()? {
            let fields: [usize; 6] = each(|i| table.integer([1, 2, 8, 9, 12, 13][i]))?;
            let [row, pad, region, fec, sampa, channel] = fields;
            let fec = FIRST_FECS
                .get(region / 2)
                .and_then(|&first| fec.checked_sub(first));
            let half = HALVES[region % 2]
                .iter()
                .position(|&h| h == (sampa, channel & !15));
            let (Some(fec), Some(half)) = (fec, half) else {
                return Err(table.error("the region has no such FEC or SAMPA channel"));
            };
            let channel = 10 * (channel % 16 / 2) + 2 * half + channel % 2;
            self.connect(&table, [region, fec, channel, row, pad])?;
        }
        Ok(())
    }

    fn connect(
        &mut self,
        line: &Table,
        [region, fec, channel, row, pad]: [usize; 5],
    ) -> Result<()> {
        let pad = Pad::new(0, row, pad).filter(|_| region_of_row(row) == region);
        let pad = pad.ok_or_else(|| line.error("the region has no such row and pad"))?;
        if fec >= FECS || channel >= LINK_CHANNELS {
            return Err(line.error("FECs go up to 19, and link channels to 79"));
        }
        let index = pad.index_in_sector() as u16;
        let wired = &mut self.0[region].as_flattened_mut()[fec * LINK_CHANNELS + channel];
        match std::mem::replace(wired, index) {
            earlier if earlier == UNCONNECTED || earlier == index => Ok(()),
            _ => Err(line.error("an earlier line has this channel")),
        }
    }
}
