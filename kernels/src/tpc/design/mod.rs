//! The TPC in fixed point. One instance serves one readout region, and sees each of its cells.

mod clusters;
mod frames;
mod layout;
mod parameters;
mod peaks;
mod screen;
mod trace;

use std::sync::{Arc, Mutex, OnceLock};

use frames::{Memory, Run, Runs};
use layout::{Layout, most_beats, pads_of_region};
pub use parameters::{NoisyPads, Parameters};
use pulsegate_hdl::{Builder, Columns, Contents, Design, Framing, Record, Stream};
use rayon::prelude::*;

use super::{
    Cell, Conditions, Digit, Found, PadMask, Peak, REGIONS, SECTORS, Settings, TimeFrame,
    noisy_pads,
};
use crate::design::{
    ChannelMap, DesignError, FixedPointKernel, Job, Loader, SlotMap, Step, Subject,
};
use crate::{Batch, KernelSettings};

/// The fixed-point design.
pub struct FixedPoint {
    design: Arc<Design>,
    parameters: Parameters,
    peaks: peaks::Tables,
    clusters: Option<clusters::Tables>,
    layout: Layout,
}

pub struct Loaded {
    settings: Settings,
    conditions: Arc<Conditions>,
    /// By region: the tables with all but the pads' own words, and each place's place in the input.
    blanks: Vec<Contents>,
    sources: Vec<Vec<usize>>,
    /// By sector and region.
    regions: Vec<OnceLock<Arc<Contents>>>,
    memory: Mutex<Memory>,
}

impl FixedPointKernel for FixedPoint {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Loaded = Loaded;
    type Item = TimeFrame;
    type Outcome = Found;

    fn suit(parameters: &mut Parameters, settings: &Settings) {
        if parameters.noisy_bins.is_none() && parameters.noisy_pads != NoisyPads::Mask {
            parameters.noisy_bins = Some(parameters.bins().max(screen::bins(settings)));
        }
    }

    fn new(parameters: &Parameters) -> Result<Self, DesignError> {
        parameters.validate()?;
        let lanes = parameters.lanes;
        let graph = Builder::for_image("tpc", "gain", lanes, most_beats(lanes));
        let peaks = peaks::Tables::declare(&graph, parameters);
        let clusters = parameters
            .clusters
            .then(|| clusters::Tables::declare(&graph));
        if parameters.link_order {
            graph.shuffle();
        }
        let verdicts = peaks::find_peaks(&graph, &peaks, parameters);
        match &clusters {
            Some(tables) => clusters::find_clusters(&graph, tables, &verdicts, lanes),
            None => verdicts.output(&graph),
        }
        let design = Arc::new(graph.finish()?);
        Ok(Self {
            layout: Layout::new(&design)?,
            design,
            parameters: parameters.clone(),
            peaks,
            clusters,
        })
    }

    fn design(&self) -> &Arc<Design> {
        &self.design
    }

    fn advice(&self) -> Option<String> {
        let (bins, lanes) = (self.design.held_lines(), self.parameters.lanes);
        let bits =
            bins * most_beats(lanes) * lanes * self.design.inputs()[0].format.width.bits as usize;
        (bins > 0).then(|| {
            format!(
                "to find noisy pads it holds {bins} time bins back, in {} Mbit of RAM; for a small part, put \
                 noisy_pads = \"previous\" or \"mask\" in the design file",
                bits.div_ceil(1_000_000)
            )
        })
    }

    fn load(
        &self,
        settings: &Settings,
        conditions: Arc<Conditions>,
        _: &SlotMap,
    ) -> Result<(Loaded, Vec<String>), DesignError> {
        settings.validate()?;
        let (mut blanks, mut sources) = (self.layout.blanks.clone(), Vec::new());
        for (region, contents) in blanks.iter_mut().enumerate() {
            if let Some(shuffle) = self.design.shuffle() {
                shuffle.load(contents, &self.layout.sources(region, &conditions)?);
            }
            sources.push(self.design.sources(contents));
            if let Some(own) = self.design.screen() {
                screen::load_settings(own, contents, settings)?;
                (0..sources[region].len())
                    .for_each(|place| own.load_levels(contents, place, [None; 2]));
            }
        }
        let idle = "link_order.csv has no effect, since the design lacks `link_order = true`";
        let warning = (conditions.has_links() && !self.parameters.link_order).then(|| idle.into());
        let loaded = Loaded {
            settings: settings.clone(),
            conditions,
            blanks,
            sources,
            regions: vec![OnceLock::new(); SECTORS * REGIONS],
            memory: Mutex::default(),
        };
        Ok((loaded, warning.into_iter().collect()))
    }

    /// One for each region with unit gains and no noisy pad, and one for each that differs.
    fn tables(&self, loaded: &Loaded) -> Vec<(String, Arc<Contents>)> {
        let (plain, mut tables) = (Conditions::default(), Vec::new());
        for region in 0..REGIONS {
            let usual = Arc::new(self.contents(loaded, &plain, plain.noisy(), (0, region)));
            tables.push((format!("region{region}"), usual.clone()));
            for sector in 0..SECTORS {
                let own = self.known_contents(loaded, (sector, region));
                tables.extend(
                    (own != usual).then(|| (format!("region{region}_sector{sector}"), own)),
                );
            }
        }
        tables
    }

    fn channel_map(&self, loaded: &Loaded) -> ChannelMap {
        let sources = self.parameters.link_order.then_some(&loaded.sources[..]);
        self.layout.channel_map(sources)
    }

    /// A few time bins cannot show a pad to be noisy, so the frame's verdict is in the mask.
    fn isolate(&self, loaded: &Loaded, subject: &Subject<TimeFrame>) -> Option<(Job, usize)> {
        let (near, row) = trace::surroundings(subject, self.design.lookahead_lines() as u32)?;
        let conditions = &loaded.conditions;
        let noisy = match self.parameters.noisy_pads {
            NoisyPads::Exact => noisy_pads(subject.item, conditions, &loaded.settings),
            NoisyPads::Previous | NoisyPads::Mask => conditions.noisy().clone(),
        };
        let mut contents = self.contents(loaded, conditions, &noisy, self.region_of(&near));
        if let Some(screen) = self.design.screen() {
            screen.switch_off(&mut contents);
        }
        Some((self.job(contents.into(), &near), row))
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
    ) -> Result<Vec<Found>, E> {
        let runs = Runs {
            layout: &self.layout,
            form: self.parameters.noisy_pads,
            settings: &loaded.settings,
            memory: &loaded.memory,
        };
        let runs = runs.of(frames.items());
        let job = |Run { digits, .. }: &Run| {
            self.job(self.known_contents(loaded, self.region_of(digits)), digits)
        };
        let columns = execute(&runs.par_iter().map(job).collect::<Vec<_>>())?;
        let mut frames = vec![Vec::new(); frames.items().len()];
        for (run, columns) in runs.into_iter().zip(columns) {
            if let Some(frame) = run.frame {
                frames[frame].push((run.digits, columns));
            }
        }
        Ok(frames
            .into_par_iter()
            .map(|regions| self.found(regions))
            .collect())
    }
}

impl FixedPoint {
    /// The sector and the region of a run's digits.
    fn region_of(&self, digits: &[Digit]) -> (usize, usize) {
        let pad = digits[0].cell.pad;
        (pad.sector(), self.layout.region(pad))
    }

    fn contents(
        &self,
        loaded: &Loaded,
        conditions: &Conditions,
        noisy: &PadMask,
        (sector, region): (usize, usize),
    ) -> Contents {
        let mut loader = Loader::resume(&self.design, loaded.blanks[region].clone());
        let pads = || pads_of_region(sector, region).map(|pad| (pad, self.layout.place(pad)));
        self.peaks.load_settings(&mut loader, &loaded.settings);
        for (pad, place) in pads() {
            let (gain, is_noisy) = (conditions.gain(pad), noisy.contains(pad));
            self.peaks.load_pad(&mut loader, place, gain, is_noisy);
        }
        if let Some(tables) = &self.clusters {
            tables.load_settings(&mut loader, &loaded.settings);
            pads().for_each(|(pad, place)| tables.load_pad(&mut loader, place, pad));
        }
        let mut contents = loader.finish().0;
        if let Some(own) = self.design.screen() {
            for (pad, place) in pads() {
                let levels = screen::levels(conditions.gain(pad), &loaded.settings);
                own.load_levels(&mut contents, loaded.sources[region][place], levels);
            }
        }
        contents
    }

    fn known_contents(&self, loaded: &Loaded, (sector, region): (usize, usize)) -> Arc<Contents> {
        let conditions = &loaded.conditions;
        let build = || {
            self.contents(loaded, conditions, conditions.noisy(), (sector, region))
                .into()
        };
        loaded.regions[sector * REGIONS + region]
            .get_or_init(build)
            .clone()
    }

    /// `digits` are those of one region.
    fn job(&self, contents: Arc<Contents>, digits: &[Digit]) -> Job {
        let cell = |digit: &Digit| pulsegate_hdl::Cell {
            line: digit.cell.time,
            place: self.layout.place(digit.cell.pad) as u32,
        };
        let sample = |digit: &Digit| peaks::encode(digit.adc, &self.parameters);
        Job {
            contents,
            stream: Stream {
                columns: vec![digits.iter().map(sample).collect()],
                framing: Framing::Image(digits.iter().map(cell).collect()),
            },
        }
    }

    /// Takes the digits and the output columns of each region of a frame.
    fn found(&self, regions: Vec<(Vec<Digit>, Columns)>) -> Found {
        let of_region = |(digits, columns): (Vec<Digit>, Columns)| {
            let (mut peaks, mut clusters) = (Vec::new(), Vec::new());
            for (row, &Digit { cell, .. }) in digits.iter().enumerate() {
                // Both kinds of output start with these fields.
                let peaks::Output { charge, kept } = Record::read(&columns, row);
                let peak = Peak {
                    cell,
                    charge: charge.to_bits(),
                    kept,
                };
                peaks.extend((charge > 0).then_some(peak));
                if self.clusters.is_some() {
                    clusters.extend(clusters::Output::read(&columns, row).cluster(&peak));
                }
            }
            (peaks, clusters)
        };
        let (peaks, clusters): (Vec<_>, Vec<_>) = regions.into_par_iter().map(of_region).unzip();
        let (mut peaks, mut clusters) = (peaks.concat(), clusters.concat());
        // Regions came in the order of their rows, and the sort is stable.
        let bin = |cell: Cell| (cell.pad.sector() as u32) << 24 | cell.time;
        peaks.sort_by_key(|peak| bin(peak.cell));
        clusters.sort_by_key(|cluster| bin(cluster.peak));
        Found {
            peaks,
            clusters: self.clusters.is_some().then_some(clusters),
        }
    }
}
