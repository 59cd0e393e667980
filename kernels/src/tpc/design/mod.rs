//! The TPC in fixed point. One instance serves one readout region, and sees each of its cells.

mod parameters;
mod peaks;

use std::sync::{Arc, OnceLock};

pub use parameters::Parameters;
use pulsegate_hdl::{Builder, Columns, Contents, Design, Framing, Stream};

use super::{
    Conditions, Digit, Pad, PadMask, Peak, REGIONS, ROWS, SECTORS, Settings, TimeFrame, noisy_pads,
    pads_in_row, region_of_row, rows_of_region,
};
use crate::KernelSettings;
use crate::design::{DesignError, FixedPointKernel, Job, Loader};

/// The fixed-point design.
pub struct FixedPoint {
    design: Arc<Design>,
    tables: peaks::Tables,
    /// Each region's empty tables, laid out for its rows.
    layouts: Vec<Contents>,
    /// Each row's region, and the place of its first pad in that region's time bin.
    rows: Vec<(usize, usize)>,
}

pub struct Loaded {
    settings: Settings,
    conditions: Arc<Conditions>,
    /// By sector and region, with no noisy pads but those of the conditions.
    regions: Vec<OnceLock<Arc<Contents>>>,
}

impl FixedPointKernel for FixedPoint {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Loaded = Loaded;
    type Input = TimeFrame;
    type Output = Vec<Peak>;

    fn new(parameters: &Parameters) -> Result<Self, DesignError> {
        parameters.validate()?;
        let lengths: [Vec<_>; REGIONS] =
            std::array::from_fn(|region| rows_of_region(region).map(pads_in_row).collect());
        let beats = lengths.iter().map(|rows| {
            rows.iter()
                .map(|pads| pads.div_ceil(parameters.lanes))
                .sum()
        });
        let graph = Builder::for_image("tpc", "gain", parameters.lanes, beats.fold(0, usize::max));
        let tables = peaks::Tables::declare(&graph);
        peaks::find_peaks(&graph, &tables);
        let design = Arc::new(graph.finish()?);
        let (mut layouts, mut rows) = (Vec::new(), Vec::with_capacity(ROWS));
        for (region, lengths) in lengths.iter().enumerate() {
            let mut contents = Contents::new(&design);
            rows.extend(
                contents
                    .set_rows(&design, lengths)?
                    .into_iter()
                    .map(|first| (region, first)),
            );
            layouts.push(contents);
        }
        Ok(Self {
            design,
            tables,
            layouts,
            rows,
        })
    }

    fn design(&self) -> &Arc<Design> {
        &self.design
    }

    fn channels(_: &Conditions) -> usize {
        0
    }

    fn load(
        &self,
        settings: &Settings,
        conditions: Arc<Conditions>,
    ) -> Result<(Loaded, Vec<String>), DesignError> {
        settings.validate()?;
        let regions = vec![OnceLock::new(); SECTORS * REGIONS];
        Ok((
            Loaded {
                settings: settings.clone(),
                conditions,
                regions,
            },
            Vec::new(),
        ))
    }

    /// One job for each region that has digits.
    fn reconstruct<E>(
        &self,
        loaded: &Loaded,
        frame: &TimeFrame,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<Peak>, E> {
        let noisy = noisy_pads(frame, &loaded.conditions, &loaded.settings);
        let mut regions = vec![Vec::new(); SECTORS * REGIONS];
        for digit in frame.digits() {
            regions[digit.cell.pad.sector() * REGIONS + self.rows[digit.cell.pad.row()].0]
                .push(*digit);
        }
        regions.retain(|digits| !digits.is_empty());
        let jobs: Vec<_> = regions
            .iter()
            .map(|digits| self.job(loaded, &noisy, digits))
            .collect();
        let mut peaks = Vec::new();
        for (digits, columns) in regions.iter().zip(execute(&jobs)?) {
            let results = digits.iter().zip(&columns[0]).zip(&columns[1]);
            peaks.extend(results.filter(|&((_, &charge), _)| charge > 0).map(
                |((digit, &charge), &kept)| Peak {
                    cell: digit.cell,
                    charge: charge as u16,
                    kept: kept == 1,
                },
            ));
        }
        peaks.sort_by_key(|peak| peak.cell);
        Ok(peaks)
    }
}

impl FixedPoint {
    fn place(&self, pad: Pad) -> usize {
        self.rows[pad.row()].1 + pad.pad()
    }

    /// `digits` are those of one region.
    fn job(&self, loaded: &Loaded, noisy: &PadMask, digits: &[Digit]) -> Job {
        let (sector, region) = (
            digits[0].cell.pad.sector(),
            region_of_row(digits[0].cell.pad.row()),
        );
        let contents = |noisy: &PadMask| {
            let mut loader = Loader::resume(&self.design, self.layouts[region].clone());
            self.tables.load_settings(&mut loader, &loaded.settings);
            let pads = rows_of_region(region).flat_map(|row| {
                (0..pads_in_row(row)).filter_map(move |pad| Pad::new(sector, row, pad))
            });
            for pad in pads {
                self.tables.load_pad(
                    &mut loader,
                    self.place(pad),
                    loaded.conditions.gain(pad),
                    noisy.contains(pad),
                );
            }
            Arc::new(loader.finish().0)
        };
        let known = loaded.conditions.noisy();
        let has_new_noise = digits
            .iter()
            .any(|digit| noisy.contains(digit.cell.pad) && !known.contains(digit.cell.pad));
        let cell = |digit: &Digit| pulsegate_hdl::Cell {
            line: digit.cell.time,
            place: self.place(digit.cell.pad) as u32,
        };
        Job {
            contents: match has_new_noise {
                true => contents(noisy),
                false => loaded.regions[sector * REGIONS + region]
                    .get_or_init(|| contents(known))
                    .clone(),
            },
            stream: Stream {
                columns: vec![digits.iter().map(|digit| digit.adc.into()).collect()],
                framing: Framing::Image(digits.iter().map(cell).collect()),
            },
        }
    }
}
