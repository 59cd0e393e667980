//! The options of `events` and `trace`, which Python shares.

use std::num::NonZeroUsize;

use clap::Args;
use pulsegate_engine::{Error, Result, Selection, Synthesis};
use pulsegate_kernels::Properties;
use pulsegate_kernels::synthetic::Spectrum;

/// What `events` makes.
#[derive(Args)]
pub struct SynthesisArgs {
    /// Events, or TPC time frames
    #[arg(long, value_name = "N", default_value_t = 10)]
    count: usize,
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// Also write raw bytes and their map
    #[arg(long)]
    raw: bool,
    /// Write raw bytes and their map in place of the table, which is many times as large
    #[arg(long)]
    raw_only: bool,
    /// Channels, crystals or pads, or `all` [default: 2000, and 2400 pads]
    #[arg(long, value_name = "N", value_parser = channels)]
    channels: Option<usize>,
    /// The share of channels, or of TPC cells, in each event [default: 0.25, and 0.02 of cells]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    occupancy: Option<f64>,
    /// ECAL: uncalibrated hits in place of digis
    #[arg(long, conflicts_with_all = ["raw", "raw_only"])]
    hits: bool,
    /// HCAL and ECAL: the mean collisions a crossing [default: a stray pulse in some digis]
    #[arg(
        long,
        value_name = "N",
        allow_negative_numbers = true,
        alias = "pile-up"
    )]
    pileup: Option<f64>,
    /// Make the noise this many times as wide, as in an aged detector [default: 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    noise: Option<f32>,
    /// HCAL and ECAL: make every pulse this much later than the settings expect [default: 0]
    #[arg(long, value_name = "NS", allow_negative_numbers = true)]
    time_shift: Option<f32>,
    /// HCAL and ECAL: the standard deviation of a pulse's time [default: 1, and 0.25 in Phase 2]
    #[arg(long, value_name = "NS", allow_negative_numbers = true)]
    time_spread: Option<f32>,
    /// HCAL and ECAL: the true energy, or its range as LOW,HIGH [default: from nothing to saturation]
    #[arg(long, value_name = "GEV[,GEV]", value_parser = energies, allow_hyphen_values = true)]
    energy: Option<[f64; 2]>,
    /// Within that range, dN/dE falls as 1/E to this power; 0 is flat [default: 1]
    #[arg(
        long,
        value_name = "X",
        allow_negative_numbers = true,
        requires = "energy"
    )]
    spectral_index: Option<f64>,
}

fn channels(text: &str) -> Result<usize, &'static str> {
    match text.parse::<NonZeroUsize>() {
        _ if text.eq_ignore_ascii_case("all") => Ok(usize::MAX),
        count => count
            .map(Into::into)
            .or(Err("expected a number above 0, or `all`")),
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("expected a share from 0 to 1, or a percentage with %")
}

fn energies(text: &str) -> Result<[f64; 2], &'static str> {
    let ends = (text.split_once([',', ':'])).or(text.split_once(".."));
    let (low, high) = ends.unwrap_or((text, text));
    let ends = low.trim().parse().ok().zip(high.trim().parse().ok());
    ends.map(Into::into)
        .ok_or("expected an energy in GeV such as 10, or a range such as 2,20")
}

impl SynthesisArgs {
    pub fn synthesis(&self) -> Synthesis {
        let mut synthesis = Synthesis::new(self.count, self.seed);
        synthesis.raw_only = self.raw_only;
        let recipe = &mut synthesis.recipe;
        (recipe.channels, recipe.occupancy) = (self.channels, self.occupancy);
        (recipe.raw, recipe.hits) = (self.raw || self.raw_only, self.hits);
        let scenario = &mut recipe.scenario;
        (scenario.pileup, scenario.noise) = (self.pileup, self.noise);
        (scenario.time_shift, scenario.time_spread) = (self.time_shift, self.time_spread);
        scenario.spectrum = self.energy.map(|[lowest, highest]| Spectrum {
            lowest,
            highest,
            index: self.spectral_index.unwrap_or(1.0),
        });
        synthesis
    }
}

/// What `trace` traces.
#[derive(Args)]
pub struct SelectionArgs {
    /// The event, or the TPC's time frame [default: the first that has the channel]
    #[arg(long, value_name = "N", visible_alias = "time-frame")]
    event: Option<u64>,
    /// HCAL and ECAL: the channel, in decimal or as 0x... [default: the event's first]
    #[arg(long, value_name = "ID", value_parser = detid, conflicts_with_all = ["Cell", "Coordinates"])]
    detid: Option<u32>,
    #[command(flatten)]
    coordinates: Coordinates,
    #[command(flatten)]
    cell: Option<Cell>,
}

#[derive(Args)]
struct Coordinates {
    /// In place of --detid: HCAL's channel with --iphi and --depth, or ECAL's barrel crystal with --iphi
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    ieta: Option<i32>,
    /// The channel's place around the beam
    #[arg(long, value_name = "N")]
    iphi: Option<i32>,
    /// HCAL: the channel's layer
    #[arg(long, value_name = "N")]
    depth: Option<i32>,
    /// HCAL: HB or HE, which both have ieta 16
    #[arg(long, value_name = "NAME")]
    subdetector: Option<String>,
    /// In place of --detid: ECAL's endcap crystal, with --iy and --iz
    #[arg(long, value_name = "N")]
    ix: Option<i32>,
    /// ECAL: the endcap crystal's row
    #[arg(long, value_name = "N")]
    iy: Option<i32>,
    /// ECAL: the endcap, -1 or 1
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    iz: Option<i32>,
}

#[derive(Args)]
#[group(requires_all = ["sector", "row", "pad", "time"])]
struct Cell {
    /// TPC: the cell, with --row, --pad and --time [default: the frame's highest digit]
    #[arg(long, value_name = "N", required = false)]
    sector: u32,
    /// TPC: the cell's pad row
    #[arg(long, value_name = "N", required = false)]
    row: u32,
    /// TPC: the cell's pad
    #[arg(long, value_name = "N", required = false)]
    pad: u32,
    /// TPC: the cell's time bin
    #[arg(long, value_name = "N", required = false)]
    time: u32,
}

fn detid(text: &str) -> Result<u32, std::num::ParseIntError> {
    match text.to_lowercase().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    }
}

impl SelectionArgs {
    pub fn selection(&self, detector: &Properties) -> Result<Selection> {
        let mut selection = Selection::default();
        selection.event = self.event;
        selection.place = match (self.detid, &self.cell, detector.is_framed) {
            (Some(_), _, true) => {
                return Err(Error::refused(
                    "this kernel takes --sector, --row, --pad and --time, not --detid",
                ));
            }
            (_, Some(_), false) => {
                return Err(Error::refused(
                    "this kernel takes --detid, not --sector, --row, --pad and --time",
                ));
            }
            (Some(detid), ..) => Some([detid, 0, 0, 0]),
            (_, cell, _) => {
                (cell.as_ref()).map(|cell| [cell.sector, cell.row, cell.pad, cell.time])
            }
        };
        let given = &self.coordinates;
        let named = [
            ("ieta", given.ieta),
            ("iphi", given.iphi),
            ("depth", given.depth),
            ("ix", given.ix),
            ("iy", given.iy),
            ("iz", given.iz),
        ];
        selection.coordinates =
            Vec::from_iter(named.into_iter().filter_map(|(name, n)| Some((name, n?))));
        selection.subdetector.clone_from(&given.subdetector);
        Ok(selection)
    }
}
