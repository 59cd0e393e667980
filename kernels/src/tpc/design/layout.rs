//! Where each pad lies in its region's time bin: in the order of the rows, and in that of the links.

use pulsegate_hdl::{Contents, Design};

use crate::design::{ChannelMap, DesignError};
use crate::tpc::{Conditions, Pad, REGIONS, ROWS, pads_in_row, rows_of_region};

pub(super) fn pads_of_region(sector: usize, region: usize) -> impl Iterator<Item = Pad> {
    rows_of_region(region)
        .flat_map(move |row| (0..).map_while(move |pad| Pad::new(sector, row, pad)))
}

/// Of the longest region.
pub(super) fn most_beats(lanes: usize) -> usize {
    let beats = |region| {
        rows_of_region(region)
            .map(|row| pads_in_row(row).div_ceil(lanes))
            .sum()
    };
    (0..REGIONS).map(beats).fold(0, usize::max)
}

pub(super) struct Layout {
    lanes: usize,
    /// Each region's empty tables, laid out for its rows.
    pub blanks: Vec<Contents>,
    /// Each row's region, and the place of its first pad in that region's time bin.
    rows: Vec<(usize, usize)>,
}

impl Layout {
    pub fn new(design: &Design) -> Result<Self, DesignError> {
        let (mut blanks, mut rows) = (Vec::new(), Vec::with_capacity(ROWS));
        for region in 0..REGIONS {
            let mut contents = Contents::new(design);
            let lengths = Vec::from_iter(rows_of_region(region).map(pads_in_row));
            let firsts = contents.set_rows(design, &lengths)?;
            rows.extend(firsts.into_iter().map(|first| (region, first)));
            blanks.push(contents);
        }
        Ok(Self {
            lanes: design.layout().lanes(),
            blanks,
            rows,
        })
    }

    pub fn region(&self, pad: Pad) -> usize {
        self.rows[pad.row()].0
    }

    pub fn place(&self, pad: Pad) -> usize {
        self.rows[pad.row()].1 + pad.pad()
    }

    /// For each place of a region, its place in the input. A region that the conditions leave out keeps its order.
    pub fn sources(
        &self,
        region: usize,
        conditions: &Conditions,
    ) -> Result<Vec<usize>, DesignError> {
        let (lanes, beats) = (self.lanes, self.blanks[region].row_starts().len());
        if pads_of_region(0, region).all(|pad| conditions.link(pad).is_none()) {
            return Ok((0..beats * lanes).collect());
        }
        let (mut sources, mut is_taken) = (vec![None; beats * lanes], vec![false; beats * lanes]);
        for pad in pads_of_region(0, region) {
            let refuse = |cause: String| {
                let (row, pad) = (pad.row(), pad.pad());
                Err(DesignError::Refused(format!(
                    "this link_order.csv: row {row}, pad {pad} {cause}"
                )))
            };
            let Some(link) = conditions.link(pad) else {
                return refuse(format!(
                    "is missing, and other pads of region {region} are listed"
                ));
            };
            let (beat, lane) = (usize::from(link.beat), usize::from(link.lane));
            if beat >= beats || lane >= lanes {
                return refuse(format!(
                    "is in beat {beat}, lane {lane}, and region {region} has {beats} beats of {lanes} lanes"
                ));
            }
            if std::mem::replace(&mut is_taken[beat * lanes + lane], true) {
                return refuse(format!(
                    "is in beat {beat}, lane {lane}, as another pad of region {region} is"
                ));
            }
            sources[self.place(pad)] = Some(beat * lanes + lane);
        }
        let mut spare = (0..is_taken.len()).filter(|&place| !is_taken[place]);
        Ok(sources
            .into_iter()
            .filter_map(|source| source.or_else(|| spare.next()))
            .collect())
    }

    /// `sources` are those of each region, if the input has an order of its own.
    pub fn channel_map(&self, sources: Option<&[Vec<usize>]>) -> ChannelMap {
        const COLUMNS: [&str; 7] = [
            "row",
            "pad",
            "region",
            "beat",
            "lane",
            "input_beat",
            "input_lane",
        ];
        let row = |pad: Pad| {
            let (region, place) = (self.region(pad), self.place(pad));
            let places = [place]
                .into_iter()
                .chain(sources.map(|own| own[region][place]));
            let places = places.flat_map(|place| [place / self.lanes, place % self.lanes]);
            [pad.row(), pad.pad(), region]
                .into_iter()
                .chain(places)
                .map(|number| number as u32)
                .collect()
        };
        ChannelMap {
            columns: if sources.is_some() {
                &COLUMNS
            } else {
                &COLUMNS[..5]
            },
            rows: Pad::in_sector(0).map(row).collect(),
        }
    }
}
