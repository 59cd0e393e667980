//! A design as hardware: scheduled, wrapped in its stream shell, and printed or simulated.

mod beat;
mod demand;
mod depth;
mod estimate;
mod family;
mod lower;
pub(crate) mod modules;
pub(crate) mod netlist;
pub(crate) mod package;
mod parts;
mod pins;
mod pipeline;
mod printer;
mod resources;
mod shell;
mod shifter;
pub(crate) mod stepper;

use std::sync::Arc;

pub use beat::BeatLayout;
pub use family::Family;
use lower::{Datapath, SHELL_LATENCY};
use modules::Library;
use netlist::{InputPin, OutputPin};
pub use parts::{Part, Parts, Shape};
pub use pins::{InputPins, OutputPins};
use pipeline::{CYCLE, Flow};
pub use resources::Resources;
use shell::Top;
use stepper::Stepper;

use crate::design::address_map;
use crate::template::banner;
use crate::{Contents, Design, Error, Layout, Port, SourceFile, names};
use netlist::RamStyle;

/// So many lines of an image fit no FPGA.
const MOST_HELD_LINES: usize = 1 << 14;

/// The pipelines of a design, behind AXI4-Stream and AXI4-Lite ports.
#[derive(Clone, Debug)]
pub struct Hardware {
    design: Arc<Design>,
    datapath: Arc<Datapath>,
    family: Family,
    clock_mhz: Option<f64>,
}

/// What the scheduler made of one stage.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageTiming {
    pub name: String,
    pub interval: u32,
    /// Cycles through the stage; for an iterate stage, through one pass.
    pub latency: u32,
    /// Multipliers of at most 27 by 18 bits, after sharing.
    pub multipliers: usize,
}

/// A net that carries one of the kernel's named values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signal {
    /// Its stage's position in [`Hardware::stages`].
    pub stage: usize,
    pub name: String,
    pub bits: u32,
    net: netlist::NetId,
}

impl Hardware {
    /// With at most one multiplier or wide adder, and a little logic, between two registers.
    pub fn new(design: Arc<Design>) -> Result<Self, Error> {
        Self::for_device(design, Family::default(), None)
    }

    /// With products cut to this family's multipliers, and pipelined as deeply as this clock needs in
    /// it, by a rule of thumb.
    pub fn for_device(
        design: Arc<Design>,
        family: Family,
        clock_mhz: Option<f64>,
    ) -> Result<Self, Error> {
        let cycle = clock_mhz.map_or(Ok(CYCLE), |clock| pipeline::cycle_at(clock, family));
        let cycle = cycle.map_err(Error::Hardware)?;
        let bits = address_map::AddressMap::new(&design).bits;
        if bits > 32 {
            let name = design.name();
            return Err(Error::Hardware(format!(
                "the tables of {name} need {bits} address bits, and 32 is the most"
            )));
        }
        if let held @ MOST_HELD_LINES.. = design.held_lines() {
            let name = design.name();
            return Err(Error::Hardware(format!(
                "{name} would hold {held} lines back, and hardware holds fewer than {MOST_HELD_LINES}"
            )));
        }
        let blank = Flow::new(cycle, family.wide_operand());
        let datapath = Arc::new(Datapath::new(&design, family, blank)?);
        if cycle <= CYCLE {
            depth::check(&datapath.netlist)?;
        }
        Ok(Self {
            design,
            datapath,
            family,
            clock_mhz,
        })
    }

    /// The clock that it was pipelined for, if one was named.
    pub fn clock_mhz(&self) -> Option<f64> {
        self.clock_mhz
    }

    /// The clock that its constraints and build scripts ask for: that one, or else its family's.
    pub fn target_mhz(&self) -> f64 {
        self.clock_mhz().unwrap_or(self.family.default_clock_mhz())
    }

    pub fn design(&self) -> &Design {
        &self.design
    }

    pub fn stages(&self) -> &[StageTiming] {
        &self.datapath.stages
    }

    /// The results that its buffer holds. After a reset the first beat is taken this many cycles later.
    pub fn slots(&self) -> usize {
        self.datapath.slots
    }

    /// The cycles from a beat's entering to its result's leaving when nothing waits, with one pass of
    /// each loop. An image's lines have `beats` beats.
    pub fn latency(&self, beats: usize) -> u64 {
        let lines = self.design.lookahead_lines() + self.design.held_lines();
        let free = u64::from(SHELL_LATENCY + self.datapath.transit) + (lines * beats) as u64;
        self.datapath.latency.map_or(free, u64::from)
    }

    /// The most beats in a line of an image; 0 for items.
    pub fn line_beats(&self) -> usize {
        match self.design.layout() {
            Layout::Image { beats, .. } => beats,
            Layout::Items { .. } => 0,
        }
    }

    /// The cycles between two beats at its full rate.
    pub fn interval(&self) -> u32 {
        let stages = self.design.stages().iter();
        let maps = stages.filter(|stage| stage.body().is_none());
        maps.map(|stage| stage.interval).fold(1, u32::max)
    }

    /// Far more cycles than may pass without a result while it has work.
    pub fn patience(&self) -> u64 {
        const STALLS: u64 = 10_000;
        let longest = self.stage_cycles().1 + self.latency(self.line_beats());
        STALLS + 2 * (longest + self.slots() as u64)
    }

    /// The width of the control port's addresses.
    pub fn address_bits(&self) -> u32 {
        self.datapath.addresses.bits
    }

    /// What the control port's first four words must read as.
    pub fn identity(&self) -> [u32; 4] {
        self.design.identity()
    }

    /// Writing 1 to this address puts the loaded tables to use. It reads as 1 until they are.
    pub const SWAP: u32 = address_map::SWAP;

    /// Writing 1 to this address makes the counters' present values readable.
    pub const SNAPSHOT: u32 = address_map::SNAPSHOT;

    /// Each counter's name, and the address of its low word. The high word follows.
    pub fn counters(&self) -> impl Iterator<Item = (&str, u32)> {
        let names = address_map::counters(&self.design).map(|(name, _)| name);
        names.zip((0..).map(address_map::counter_address))
    }

    /// The control port's (address, data) writes that load `contents` into the spare bank.
    pub fn writes(&self, contents: &Contents) -> Vec<(u32, u32)> {
        self.datapath.addresses.writes(&self.design, contents)
    }

    /// Bit 1 of this address is the bank in use.
    pub const STATE: u32 = address_map::STATE;

    /// With monitoring, writing 1 to this address starts the spare bank's checksum afresh.
    pub const SPARE_CHECKSUM: u32 = address_map::SPARE_CHECKSUM;

    /// With monitoring, this address reads as [`Self::checksum`] of the bank in use.
    pub const CHECKSUM: u32 = address_map::CHECKSUM;

    /// The CRC-32 of [`Self::writes`].
    pub fn checksum(writes: &[(u32, u32)]) -> u32 {
        let add = |sum, &(address, data): &(u32, u32)| address_map::crc_step(sum, address, data);
        writes.iter().fold(0, add)
    }

    /// One file for each module. The top module is `top`, and the others' names start with it.
    pub fn verilog(&self, top: &str) -> Result<Vec<SourceFile>, Error> {
        names::check_module(top)?;
        let mut library = Library::new(top, banner(&self.design));
        let body = self.print_datapath(&mut library);
        let shell = Top::new(&self.datapath, body, Stepper::default());
        let (core, mut signals) = shell::write(&shell, &mut library);
        if self.datapath.is_wrapped {
            signals = shell::wrap(&self.datapath, &core, &mut library);
        }
        // Verilator's lint takes a signal with the name of its top module for a fault.
        let signals = signals.iter().map(String::as_str);
        names::check_free(top, "a signal of the top module", signals)?;
        let family = self.family;
        let spelt = |file: SourceFile| SourceFile {
            text: RamStyle::respell(file.text, family),
            ..file
        };
        Ok(library.files.into_iter().map(spelt).collect())
    }

    /// The datapath's own ports, each with its width.
    pub(crate) fn input_pins(&self) -> [(InputPin, u32); 9] {
        use InputPin::*;
        let (data, address) = (self.input().bits(), self.address_bits());
        [
            (Valid, 1),
            (Data, data),
            (Last, 1),
            (Drained, 1),
            (Write, 1),
            (WriteAddress, address),
            (WriteData, 32),
            (WriteIsWhole, 1),
            (ReadAddress, address),
        ]
    }

    pub(crate) fn output_pins(&self) -> [(OutputPin, u32); 11] {
        use OutputPin::*;
        let (data, slot) = (self.output().bits(), self.slots().ilog2());
        [
            (Ready, 1),
            (Close, 1),
            (Valid, 1),
            (Slot, slot),
            (Lap, 1),
            (Data, data),
            (Last, 1),
            (Written, 1),
            (WriteFailed, 1),
            (ReadData, 32),
            (ReadFailed, 1),
        ]
    }

    /// The reset, the input pins and the output pins.
    pub(crate) fn datapath_ports(&self) -> Vec<modules::Port> {
        let input = |(pin, bits): (InputPin, _)| modules::Port::input(pin.name(), bits);
        let output = |(pin, bits): (OutputPin, _)| modules::Port::output(pin.name(), bits);
        let mut ports = vec![modules::Port::input("reset", 1)];
        ports.extend(self.input_pins().map(input));
        ports.extend(self.output_pins().map(output));
        ports
    }

    /// Adds the datapath's inner modules, and gives the body of the outermost.
    fn print_datapath(&self, library: &mut Library) -> String {
        printer::print(&self.datapath.netlist, self.output().whole_bits(), library)
    }

    /// Adds the datapath's modules, and gives the name of the outermost.
    pub(crate) fn write_datapath(&self, library: &mut Library) -> String {
        let (body, mut ports) = (self.print_datapath(library), self.datapath_ports());
        ports.insert(0, modules::Port::input("clock", 1));
        library.add(modules::Module {
            name: "datapath".into(),
            header: "The tables and the pipelines. It never stalls.".into(),
            ports,
            body,
        })
    }

    pub(crate) fn stepper(&self) -> Stepper {
        Stepper::new(&self.datapath.netlist)
    }

    /// What Yosys would count on UltraScale+, by rules of thumb.
    pub fn estimate(&self) -> Resources {
        estimate::estimate(&self.datapath)
    }

    /// The cycles through all stages, with one pass of each loop and with the most passes.
    pub fn stage_cycles(&self) -> (u64, u64) {
        let stages = self.design().stages().iter().zip(self.stages());
        stages.fold((0, 0), |(least, most), (stage, timing)| {
            let passes = stage.body().map_or(1, |body| body.cap);
            let latency = u64::from(timing.latency);
            (least + latency, most + latency * u64::from(passes))
        })
    }

    pub fn input(&self) -> &BeatLayout {
        &self.datapath.input
    }

    pub fn output(&self) -> &BeatLayout {
        &self.datapath.output
    }

    /// The fields of a lane of the output: the design's, and in a list also each result's position.
    pub fn output_ports(&self) -> &[Port] {
        &self.datapath.results
    }

    /// The datapath, for synthesis piece by piece.
    pub fn parts(&self) -> Parts {
        Parts::new(&self.datapath.netlist)
    }

    /// The named values that have a net, for [`Circuit::value`]. Where values take turns on an
    /// operator, each one's net shows them all.
    pub fn signals(&self) -> Vec<Signal> {
        let netlist = &self.datapath.netlist;
        let is_live = netlist.live().0;
        let signal = |&(stage, ref name, net): &(usize, String, netlist::NetId)| {
            Some(Signal {
                stage,
                name: is_live[net.0].then(|| name.clone())?,
                bits: netlist.width(net).bits,
                net,
            })
        };
        netlist.named.iter().filter_map(signal).collect()
    }

    /// All pins low, with beats of the right size.
    pub fn idle_pins(&self) -> (InputPins, OutputPins) {
        let inputs = InputPins {
            stream_data: self.input().empty(),
            ..InputPins::default()
        };
        let outputs = OutputPins {
            result_data: self.output().empty(),
            ..OutputPins::default()
        };
        (inputs, outputs)
    }

    /// The shell's blocks and the scheduled netlist, ready to be clocked.
    pub fn circuit(&self) -> Circuit {
        let top = Top::new(&self.datapath, String::new(), self.stepper());
        Circuit(Box::new(top))
    }
}

/// The built-in simulator. It needs a reset before anything else.
pub struct Circuit(Box<Top>);

impl Circuit {
    /// Applies `inputs` for one cycle, and gives the outputs after its rising edge. Both come from
    /// [`Hardware::idle_pins`].
    pub fn tick(&mut self, inputs: &InputPins, outputs: &mut OutputPins) {
        self.0.tick(inputs, outputs);
    }

    /// A signal's raw value after the last edge.
    pub fn value(&self, signal: &Signal) -> i64 {
        self.0.value(signal.net)
    }
}
