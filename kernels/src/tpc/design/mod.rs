//! The TPC in fixed point. One instance serves one readout region, and sees each of its cells.

mod parameters;
mod peaks;
mod trace;

use std::sync::{Arc, OnceLock};

pub use parameters::Parameters;
use pulsegate_hdl::{Builder, Columns, Contents, Design, Framing, Record, Stream};
use rayon::prelude::*;

use super::noisy::more_noisy_pads;
use super::{
    Conditions, Digit, Pad, PadMask, Peak, REGIONS, ROWS, SECTORS, Settings, TimeFrame, noisy_pads,
    pads_in_row, rows_of_region,
};
use crate::design::{
    ChannelMap, DesignError, FixedPointKernel, Job, Loader, SlotMap, Step, Subject,
};
use crate::{Batch, KernelSettings};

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
    type Item = TimeFrame;
    type Outcome = Vec<Peak>;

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

    fn load(
        &self,
        settings: &Settings,
        conditions: Arc<Conditions>,
        _: &SlotMap,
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

    /// One for each region with unit gains and no noisy pad, and one for each that differs.
    fn tables(&self, loaded: &Loaded) -> Vec<(String, Arc<Contents>)> {
        let (plain, mut tables) = (Conditions::default(), Vec::new());
        for region in 0..REGIONS {
            let usual = self.contents(&loaded.settings, &plain, plain.noisy(), 0, region);
            tables.push((format!("region{region}"), usual.clone()));
            for sector in 0..SECTORS {
                let own = self.known_contents(loaded, sector, region);
                tables.extend(
                    (own != usual).then(|| (format!("region{region}_sector{sector}"), own)),
                );
            }
        }
        tables
    }

    fn channel_map(&self, _: &Loaded) -> ChannelMap {
        let lanes = self.design.layout().lanes();
        let row = |pad: Pad| {
            [
                pad.row(),
                pad.pad(),
                self.rows[pad.row()].0,
                self.place(pad) / lanes,
                self.place(pad) % lanes,
            ]
        };
        ChannelMap {
            columns: &["row", "pad", "region", "beat", "lane"],
            rows: Pad::in_sector(0)
                .map(|pad| row(pad).map(|number| number as u32).into())
                .collect(),
        }
    }

    fn isolate(&self, loaded: &Loaded, subject: &Subject<TimeFrame>) -> Option<(Job, usize)> {
        let (near, row) = trace::surroundings(subject)?;
        let noisy = noisy_pads(subject.item, &loaded.conditions, &loaded.settings);
        Some((self.job(loaded, Some(&noisy), &near), row))
    }

    fn annotate(loaded: &Loaded, subject: &Subject<TimeFrame>, steps: &mut Vec<Step>) {
        trace::annotate(&loaded.settings, &loaded.conditions, subject, steps);
    }

    /// One job for each region of each frame that has digits.
    fn reconstruct<E>(
        &self,
        loaded: &Loaded,
        frames: &Batch<TimeFrame>,
        execute: impl FnOnce(&[Job]) -> Result<Vec<Columns>, E>,
    ) -> Result<Vec<Vec<Peak>>, E> {
        let frames = frames.items().par_iter();
        let (jobs, digits): (Vec<_>, Vec<_>) = frames.map(|frame| self.jobs(loaded, frame)).unzip();
        let mut columns = execute(&Vec::from_iter(jobs.into_iter().flatten()))?.into_iter();
        let frames: Vec<Vec<_>> = (digits.into_iter())
            .map(|regions| regions.into_iter().zip(&mut columns).collect())
            .collect();
        Ok(frames.into_par_iter().map(peaks_of_frame).collect())
    }
}

/// Takes the digits and the output columns of each region.
fn peaks_of_frame(regions: Vec<(Vec<Digit>, Columns)>) -> Vec<Peak> {
    let peaks_of_region = |(digits, columns): (Vec<Digit>, Columns)| {
        Vec::from_iter(digits.iter().enumerate().filter_map(|(row, digit)| {
            let peaks::Output { charge, kept } = Record::read(&columns, row);
            (charge > 0).then_some(Peak {
                cell: digit.cell,
                charge: charge.to_bits(),
                kept,
            })
        }))
    };
    let regions: Vec<_> = regions.into_par_iter().map(peaks_of_region).collect();
    let mut peaks = regions.concat();
    // Regions came in the order of their rows, and the sort is stable.
    peaks.sort_by_key(|peak| (peak.cell.pad.sector() as u32) << 24 | peak.cell.time);
    peaks
}

impl FixedPoint {
    /// The job of each region that has digits, and those digits.
    fn jobs(&self, loaded: &Loaded, frame: &TimeFrame) -> (Vec<Job>, Vec<Vec<Digit>>) {
        let noisy = more_noisy_pads(frame, &loaded.conditions, &loaded.settings);
        let by_region = |digits: &[Digit]| {
            let mut regions = [const { Vec::new() }; REGIONS];
            for digit in digits {
                regions[self.rows[digit.cell.pad.row()].0].push(*digit);
            }
            regions.into_iter().filter(|digits| !digits.is_empty())
        };
        let sectors = Vec::from_iter(frame.sectors()).into_par_iter();
        let regions: Vec<_> = sectors.flat_map_iter(by_region).collect();
        let job = |digits: &Vec<Digit>| self.job(loaded, noisy.as_ref(), digits);
        (regions.par_iter().map(job).collect(), regions)
    }

    fn place(&self, pad: Pad) -> usize {
        self.rows[pad.row()].1 + pad.pad()
    }

    fn contents(
        &self,
        settings: &Settings,
        conditions: &Conditions,
        noisy: &PadMask,
        sector: usize,
        region: usize,
    ) -> Arc<Contents> {
        let mut loader = Loader::resume(&self.design, self.layouts[region].clone());
        self.tables.load_settings(&mut loader, settings);
        for row in rows_of_region(region) {
            for pad in (0..pads_in_row(row)).filter_map(|pad| Pad::new(sector, row, pad)) {
                self.tables.load_pad(
                    &mut loader,
                    self.place(pad),
                    conditions.gain(pad),
                    noisy.contains(pad),
                );
            }
        }
        Arc::new(loader.finish().0)
    }

    fn known_contents(&self, loaded: &Loaded, sector: usize, region: usize) -> Arc<Contents> {
        let Loaded {
            settings,
            conditions,
            regions,
        } = loaded;
        let build = || self.contents(settings, conditions, conditions.noisy(), sector, region);
        regions[sector * REGIONS + region]
            .get_or_init(build)
            .clone()
    }

    /// `digits` are those of one region. `noisy` is for a frame with more noisy pads than the conditions.
    fn job(&self, loaded: &Loaded, noisy: Option<&PadMask>, digits: &[Digit]) -> Job {
        let first = digits[0].cell.pad;
        let (sector, region) = (first.sector(), self.rows[first.row()].0);
        let has_new = |noisy: &&PadMask| {
            let mut pads = digits.iter().map(|digit| digit.cell.pad);
            pads.any(|pad| noisy.contains(pad) && !loaded.conditions.noisy().contains(pad))
        };
        let cell = |digit: &Digit| pulsegate_hdl::Cell {
            line: digit.cell.time,
            place: self.place(digit.cell.pad) as u32,
        };
        Job {
            contents: match noisy.filter(has_new) {
                Some(noisy) => {
                    self.contents(&loaded.settings, &loaded.conditions, noisy, sector, region)
                }
                None => self.known_contents(loaded, sector, region),
            },
            stream: Stream {
                columns: vec![digits.iter().map(|digit| digit.adc.into()).collect()],
                framing: Framing::Image(digits.iter().map(cell).collect()),
            },
        }
    }
}
