//! Which hardware a job means: a design file, and the options that override it.

mod file;
mod fitted;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use file::DesignFile;
pub use file::by_name;
pub(crate) use fitted::Fitted;
use pulsegate_formats::read_settings_over;
use pulsegate_hdl::{Design, Family, Hardware};
use pulsegate_kernels::KernelSettings;
use pulsegate_kernels::design::{DesignParameters, FixedPointKernel, SlotMap};
use pulsegate_sim::RtlError;

use crate::card::Card;
use crate::{Error, Kernel, Log, Result, require_for};

pub(crate) type Parameters<K> =
    <<K as pulsegate_kernels::Kernel>::FixedPoint as FixedPointKernel>::Parameters;

/// Which hardware the fixed-point backends and the generators mean. Each option overrides the file.
#[derive(Clone, Debug, Default, clap::Args)]
#[non_exhaustive]
pub struct DesignOptions {
    /// The hardware, as TOML: widths, lanes, capacity, clock, family, slots; options override it
    #[arg(id = "design", long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// HCAL: the whole detector on this accelerator card: u250, u55c, or a card file
    #[arg(long, value_name = "NAME|FILE")]
    pub card: Option<PathBuf>,
    /// Channels that the hardware's tables hold [default: enough for the conditions]
    #[arg(long, value_name = "N")]
    pub capacity: Option<usize>,
    // The clock and the family change latencies, and never a result.
    /// Pipeline as deeply as this clock needs [default: 357 on xcup, 158 on intel, 97 on ecp5]
    #[arg(long = "clock", value_name = "MHZ")]
    pub clock_mhz: Option<f64>,
    /// The FPGAs to pipeline and synthesise for: xcup (UltraScale+), ecp5 or intel (Cyclone V) [default: xcup]
    #[arg(long, value_name = "NAME", value_parser = by_name::<Family>)]
    pub family: Option<Family>,
}

impl DesignOptions {
    pub(crate) fn read<K: Kernel>(&self) -> Result<DesignFile<Parameters<K>>> {
        self.read_with::<K>(&[])
    }

    /// `assignments` are `KEY=VALUE`, and come between the file and the options.
    pub(crate) fn read_with<K: Kernel>(
        &self,
        assignments: &[String],
    ) -> Result<DesignFile<Parameters<K>>> {
        let preset = |given: &DesignFile<_>| {
            let is_on_card = self.card.is_some() || given.card.is_some();
            Parameters::<K>::for_card()
                .filter(|_| is_on_card)
                .map(DesignFile::of)
        };
        let mut design = read_settings_over(self.file.as_deref(), assignments, preset)?;
        let beside = self.file.as_deref().and_then(Path::parent);
        let beside = beside.unwrap_or(Path::new(""));
        let card = match (&self.card, &design.card) {
            (Some(name), _) => Some(Card::find(name, Path::new(""))?),
            (None, Some(name)) => {
                Some(Card::find(name.as_ref(), beside).map_err(|error| self.blame_file(error))?)
            }
            (None, None) => None,
        };
        if let Some(card) = card {
            require_for::<K>("a card", true, |kernel| kernel.runs_on_cards)?;
            design.put_on(card);
        }
        if let Some(capacity) = self.capacity {
            design
                .parameters
                .set_capacity(capacity)
                .map_err(Error::refused)?;
        }
        // A clock that is only its family's default goes with that family.
        if self.family.is_some() && design.clock == design.family.map(Family::default_clock_mhz) {
            design.clock = None;
        }
        if self.clock_mhz.is_none() && design.clock.is_some() {
            design.clock_source.clone_from(&self.file);
        }
        design.family = self.family.or(design.family);
        design.clock = self.clock_mhz.or(design.clock);
        design.validate().map_err(Error::refused)?;
        if design.card().is_some() && design.pipelining().family != Family::Xcup {
            return Err(Error::refused("a card's family is xcup"));
        }
        if design.card().is_some() && design.interface() != Default::default() {
            return Err(self.blame_file(
                "a card has ports and counters of its own, and takes none of the keys for an IP's",
            ));
        }
        match (design.channels().rows(), design.parameters.capacity()) {
            (rows, Some(capacity)) if rows > capacity => Err(self.blame_file(format_args!(
                "`channels` has {rows} slots, and the capacity is {capacity}"
            ))),
            _ => Ok(design),
        }
    }

    /// The kernel's design behind the interface that `file` asks for.
    pub(crate) fn fit<P: DesignParameters>(
        &self,
        file: &DesignFile<P>,
        design: &Arc<Design>,
    ) -> Result<Fitted> {
        Fitted::new(design, &file.interface()).map_err(|error| self.blame_file(error))
    }

    /// The kernel of these parameters, its design behind that interface, and its hardware.
    pub(crate) fn build<K: Kernel>(
        &self,
        file: &DesignFile<Parameters<K>>,
        parameters: &Parameters<K>,
    ) -> Result<(K::FixedPoint, Fitted, Hardware)> {
        let kernel = K::FixedPoint::new(parameters).map_err(Error::refused)?;
        let fitted = self.fit(file, kernel.design())?;
        let hardware = file.pipelining().hardware(&fitted.design)?;
        Ok((kernel, fitted, hardware))
    }

    pub(crate) fn names_card<K: Kernel>(&self) -> Result<bool> {
        Ok(self.card.is_some() || (self.file.is_some() && self.read::<K>()?.card().is_some()))
    }

    /// For what cannot be done on a card.
    pub fn refuse_card<K: Kernel>(&self, cause: &str) -> Result<()> {
        match self.names_card::<K>()? {
            true => Err(Error::refused(cause)),
            false => Ok(()),
        }
    }

    /// A refusal for the sake of something in the design file.
    pub(crate) fn blame_file(&self, cause: impl std::fmt::Display) -> Error {
        match &self.file {
            Some(file) => Error::in_file(file.display(), cause),
            None => Error::refused(cause),
        }
    }
}

/// What a design is pipelined for.
#[derive(Clone, Debug)]
pub(crate) struct Pipelining {
    pub family: Family,
    clock_mhz: Option<f64>,
    /// The design file, if the clock is its own.
    clock_source: Option<PathBuf>,
}

impl Pipelining {
    pub fn clock_mhz(&self) -> f64 {
        self.clock_mhz.unwrap_or(self.family.default_clock_mhz())
    }

    pub fn hardware(&self, design: &Arc<Design>) -> Result<Hardware> {
        let hardware = Hardware::for_device(design.clone(), self.family, self.clock_mhz);
        hardware.map_err(|error| match &self.clock_source {
            Some(file) => Error::in_file(file.display(), error),
            None => Error::refused(error),
        })
    }
}

/// `log` hears of the values that are beyond the design's range.
pub(crate) fn load_tables<F: FixedPointKernel>(
    kernel: &F,
    settings: &F::Settings,
    conditions: &Arc<F::Conditions>,
    pinned: &SlotMap,
    log: &Log,
) -> Result<F::Loaded> {
    let (loaded, warnings) = kernel
        .load(settings, conditions.clone(), pinned)
        .map_err(Error::refused)?;
    warnings.iter().for_each(|warning| log.warn_once(warning));
    Ok(loaded)
}

pub(crate) fn tool_error(error: RtlError) -> Error {
    match error {
        RtlError::Io { .. } | RtlError::Protocol(_) => Error::stopped(error),
        _ => Error::refused(error),
    }
}

/// These parameters, with room for `channels` unless they fix the capacity. Capacities are powers
/// of two, so that one compiled simulator serves many sets of conditions.
pub(crate) fn with_room<P: DesignParameters>(parameters: &P, channels: usize) -> Result<P> {
    let mut sized = parameters.clone();
    if parameters.capacity().is_none() {
        let capacity = channels.next_power_of_two().max(P::DEFAULT_CAPACITY);
        sized.set_capacity(capacity).map_err(Error::refused)?;
    }
    Ok(sized)
}
