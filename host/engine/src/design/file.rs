//! The keys of a design file: a kernel's parameters, and all else that shapes a generated folder.

use std::collections::HashMap;
use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use pulsegate_hdl::Interface;
use pulsegate_kernels::design::{DesignParameters, FixedPointKernel, SlotMap};
use pulsegate_kernels::{KernelSettings, SettingsError, find_name};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Pipelining;
use crate::card::Card;
use crate::{Family, Simulator, Target, Vendor};

/// No FPGA's logic is faster. The scheduler has narrower limits for each family.
const CLOCKS_MHZ: std::ops::RangeInclusive<f64> = 1.0..=1000.0;

static NO_CHANNELS: SlotMap = SlotMap::EMPTY;

/// The keys that are written before the kernel's, each with its meaning.
const KEYS: [(&str, &str); 13] = [
    ("target", "The folder's language"),
    ("vendor", "Whose boards the OpenCL is for"),
    ("name", "The top module or namespace"),
    (
        "card",
        "The accelerator card: its name, or a card file beside this one",
    ),
    ("family", "The FPGAs that it is pipelined for"),
    ("clock", "Its clock, in MHz"),
    ("bench_beats", "The most beats in the bench"),
    ("tuser_bits", "The bits of TUSER that travel with each beat"),
    (
        "tuser_bank",
        "A result's TUSER names the bank of tables that made it",
    ),
    ("omit", "The output fields that are left out"),
    (
        "never_stall",
        "The streams have no TREADY, and the latency is fixed",
    ),
    ("latency", "That latency, in cycles"),
    (
        "monitoring",
        "Counters of stalls and statuses, and a checksum of the tables",
    ),
];

/// `None` is a key that is not given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, bound = "P: DesignParameters")]
pub(crate) struct DesignFile<P> {
    #[serde(flatten)]
    pub parameters: P,
    #[serde(serialize_with = "write_choice", deserialize_with = "read_choice")]
    pub target: Option<Target>,
    #[serde(serialize_with = "write_choice", deserialize_with = "read_choice")]
    pub vendor: Option<Vendor>,
    pub name: Option<String>,
    pub(super) card: Option<String>,
    #[serde(serialize_with = "write_choice", deserialize_with = "read_choice")]
    pub family: Option<Family>,
    pub clock: Option<f64>,
    pub bench_beats: Option<NonZeroUsize>,
    tuser_bits: Option<u32>,
    tuser_bank: Option<bool>,
    omit: Option<Vec<String>>,
    never_stall: Option<bool>,
    latency: Option<u32>,
    monitoring: Option<bool>,
    pub channels: Option<SlotMap>,
    #[serde(skip)]
    pub(super) clock_source: Option<PathBuf>,
    /// What `card` names.
    #[serde(skip)]
    description: Option<Card>,
}

impl<P: DesignParameters> DesignFile<P> {
    pub(super) fn of(parameters: P) -> Self {
        Self {
            parameters,
            ..Self::default()
        }
    }

    pub(super) fn put_on(&mut self, card: Card) {
        self.parameters.put_on_card();
        (self.card, self.description) = (Some(card.key().into()), Some(card));
    }

    pub fn card(&self) -> Option<&Card> {
        self.description.as_ref()
    }

    pub fn channels(&self) -> &SlotMap {
        self.channels.as_ref().unwrap_or(&NO_CHANNELS)
    }

    pub fn interface(&self) -> Interface {
        let mut interface = Interface::default();
        interface.tuser_bits = self.tuser_bits.unwrap_or_default();
        interface.tuser_bank = self.tuser_bank.unwrap_or_default();
        interface.omit = self.omit.clone().unwrap_or_default();
        interface.never_stall = self.never_stall.unwrap_or_default();
        interface.latency = self.latency;
        interface.monitoring = self.monitoring.unwrap_or_default();
        interface
    }

    /// Spells the latency out, since firmware is built round it and its default may change.
    pub fn pin_latency(&mut self, cycles: u32) {
        self.latency = self.interface().never_stall.then_some(cycles);
    }

    pub fn pipelining(&self) -> Pipelining {
        Pipelining {
            family: self.family.unwrap_or_default(),
            clock_mhz: self.clock,
            clock_source: self.clock_source.clone(),
        }
    }

    /// The capacity that these conditions need beside the pinned channels, unless the design fixes it.
    pub fn rows_with<F: FixedPointKernel>(&self, conditions: &F::Conditions) -> usize {
        match (self.parameters.capacity(), self.channels.as_ref()) {
            (Some(capacity), _) => capacity,
            (None, None) => F::detids(conditions).len(),
            (None, Some(pinned)) => {
                let mut all = pinned.clone();
                all.admit(&F::detids(conditions));
                all.rows()
            }
        }
    }

    /// Its parameters, with room for these conditions.
    pub fn sized_for<F: FixedPointKernel<Parameters = P>>(
        &self,
        conditions: &F::Conditions,
    ) -> crate::Result<P> {
        let parameters = F::sized_for(&self.parameters, &[conditions]);
        super::with_room(&parameters, self.rows_with::<F>(conditions))
    }

    /// The keys that are given, each under its meaning.
    pub fn text(&self) -> String {
        self.annotated(|_| String::new())
    }

    /// `note` says more of a kernel's parameter.
    pub fn annotated(&self, note: impl Fn(&str) -> String) -> String {
        let values = serde_json::to_value(self).expect("they are plain values");
        let mut text = format!("version = {}\n", values["version"]);
        let parameters = P::keys().into_iter().map(|key| (key.name, key.meaning));
        for (key, meaning) in KEYS.into_iter().chain(parameters) {
            let value = match self.clock {
                // JSON would write a whole number with a point.
                Some(clock) if key == "clock" => clock.to_string(),
                _ if values[key].is_null() => continue,
                _ => values[key].to_string(),
            };
            _ = writeln!(text, "\n# {meaning}.{}\n{key} = {value}", note(key));
        }
        text + &self.channels_text()
    }

    fn channels_text(&self) -> String {
        let mut rows = String::new();
        for (slot, detid) in self.channels().detids().iter().enumerate() {
            _ = writeln!(rows, "    {detid}, # {slot}");
        }
        match rows.is_empty() {
            true => rows,
            false => format!(
                "\n# The detid in each slot. A channel keeps its slot; write 0 to free one.\nchannels = [\n{rows}]\n"
            ),
        }
    }
}

impl<P: DesignParameters> KernelSettings for DesignFile<P> {
    const ALIASES: &[(&str, &str)] = P::ALIASES;
    const TEXTS: &[&str] = &["name", "card"];

    fn validate(&self) -> Result<(), SettingsError> {
        if let Some(clock) = self.clock.filter(|clock| !CLOCKS_MHZ.contains(clock)) {
            let (lowest, highest) = CLOCKS_MHZ.into_inner();
            let problem = format!("must be from {lowest} to {highest} MHz, not {clock}");
            return Err(SettingsError::new("clock", problem));
        }
        let mut slots = HashMap::new();
        for (detid, slot) in self.channels().channels() {
            let problem = match slots.insert(detid, slot) {
                Some(earlier) => format!("has {detid} in slot {earlier} and in slot {slot}"),
                None if P::is_channel(detid) => continue,
                None => format!("has {detid} in slot {slot}, which is no channel of this kernel"),
            };
            return Err(SettingsError::new("channels", problem));
        }
        self.parameters.validate()
    }
}

/// A value that a design file or an option gives by its name.
pub trait Choice: Copy + PartialEq + 'static {
    const KIND: &str;

    /// The first name of a value is the one that is written.
    fn names() -> Vec<(&'static str, Self)>;
}

impl Choice for Target {
    const KIND: &str = "target";

    fn names() -> Vec<(&'static str, Self)> {
        vec![
            ("verilog", Self::Verilog),
            ("hls", Self::Hls),
            ("opencl", Self::Opencl),
        ]
    }
}

impl Choice for Vendor {
    const KIND: &str = "vendor";

    fn names() -> Vec<(&'static str, Self)> {
        vec![
            ("amd", Self::Amd),
            ("intel", Self::Intel),
            ("xilinx", Self::Amd),
            ("altera", Self::Intel),
        ]
    }
}

impl Choice for Family {
    const KIND: &str = "family";

    fn names() -> Vec<(&'static str, Self)> {
        Vec::from_iter(Self::ALL.iter().map(|&own| (own.name(), own)))
    }
}

impl Choice for Simulator {
    const KIND: &str = "simulator";

    fn names() -> Vec<(&'static str, Self)> {
        Vec::from_iter(Self::ALL.iter().map(|&own| (own.name(), own)))
    }
}

/// The error suggests the nearest name.
pub fn by_name<T: Choice>(name: &str) -> Result<T, String> {
    let (names, choices): (Vec<_>, Vec<_>) = T::names().into_iter().unzip();
    find_name(T::KIND, name, &names).map(|position| choices[position])
}

fn name_of<T: Choice>(choice: T) -> &'static str {
    let named = T::names().into_iter().find(|&(_, other)| other == choice);
    named.expect("every choice has a name").0
}

fn write_choice<T: Choice, S: Serializer>(choice: &Option<T>, out: S) -> Result<S::Ok, S::Error> {
    choice.map(name_of).serialize(out)
}

fn read_choice<'de, T: Choice, D: Deserializer<'de>>(input: D) -> Result<Option<T>, D::Error> {
    let find = |name: String| by_name(&name).map_err(de::Error::custom);
    Option::deserialize(input)?.map(find).transpose()
}

#[cfg(test)]
mod tests {
    use pulsegate_kernels::{ecal, hcal, tpc};

    use super::*;

    /// A key that is read but never written would be lost from a generated folder.
    fn writes_every_parameter<F: FixedPointKernel<Settings: Default>>() {
        let mut design = DesignFile::<F::Parameters>::default();
        _ = design.parameters.set_capacity(8);
        F::suit(&mut design.parameters, &Default::default());
        let text = format!("\n{}", design.text());
        let values = serde_json::to_value(&design.parameters).unwrap();
        for (key, value) in values.as_object().unwrap() {
            assert!(text.contains(&format!("\n{key} = {value}\n")), "{key}");
        }
    }

    #[test]
    fn every_parameter_is_written() {
        writes_every_parameter::<hcal::FixedPoint>();
        writes_every_parameter::<ecal::FixedPoint>();
        writes_every_parameter::<tpc::FixedPoint>();
    }
}
