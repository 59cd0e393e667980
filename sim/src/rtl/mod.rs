//! Runs a design's hardware clock by clock, through its ports alone.

mod beats;
mod bench;
mod card;
mod icarus;
mod pins;
mod stalls;
mod stop;
mod vectors;
mod verilator;
mod waveform;

pub use beats::{Beat, Collector};
pub use bench::{Bench, Cycles};
pub use card::CardBench;
use pulsegate_hdl::{Circuit, Hardware, InputPins, OutputPins, SourceFile};
pub use stop::stop_simulations_on;
pub use vectors::Vectors;
pub use waveform::waveform;

/// What executes the hardware.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, derive_more::Display)]
#[display("{}", self.name())]
#[non_exhaustive]
pub enum Simulator {
    /// The shell's rust-hdl blocks and the scheduled netlist. It needs no tools.
    #[default]
    Builtin,
    /// The emitted Verilog, compiled. Every register and memory starts with random bits.
    Verilator,
    /// The emitted Verilog, interpreted. It is slow, and notices unknown bits at the ports.
    Icarus,
}

impl Simulator {
    pub const ALL: &[Self] = &[Self::Builtin, Self::Verilator, Self::Icarus];

    pub fn name(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::Verilator => "verilator",
            Self::Icarus => "icarus",
        }
    }

    fn start(self, hardware: &Hardware) -> Result<Box<dyn Device>, RtlError> {
        if self == Self::Builtin {
            return Ok(Box::new(hardware.circuit()));
        }
        Ok(Box::new(pins::Packed::start(hardware, self)?))
    }

    /// Starts Verilator or Icarus on these files and a module `wrapper`, whose ports `i` and `o` have this many words.
    fn wrap(
        self,
        mut sources: Vec<SourceFile>,
        wrapper: String,
        words: [usize; 2],
    ) -> Result<Box<dyn Wrapper>, RtlError> {
        sources.push(SourceFile::new("wrapper.v", wrapper));
        Ok(match self {
            Self::Icarus => Box::new(icarus::Icarus::start(sources, words)?),
            _ => Box::new(verilator::Verilated::start(sources, words)?),
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RtlError {
    #[error("`{tool}` is not installed; on Debian and Ubuntu, install the package {package}")]
    MissingTool {
        tool: &'static str,
        package: &'static str,
    },
    #[error("`{tool}` failed:\n{log}")]
    Tool { tool: &'static str, log: String },
    #[error("{context}: {source}")]
    Io {
        context: String,
        source: std::io::Error,
    },
    /// The hardware broke a rule of its ports.
    #[error("the simulated hardware {0}")]
    Protocol(String),
    #[error("the simulation was stopped")]
    Stopped,
    #[error(transparent)]
    Design(#[from] pulsegate_hdl::Error),
}

impl RtlError {
    pub(crate) fn io(context: impl ToString, source: std::io::Error) -> Self {
        let context = context.to_string();
        Self::Io { context, source }
    }
}

/// Words that come lowest first, as one number.
fn hex(words: &[u64]) -> String {
    String::from_iter(words.iter().rev().map(|word| format!("{word:016x}")))
}

/// Hardware with a clock to turn.
trait Device: Send {
    /// Applies `inputs` for one cycle, and gives the outputs after its rising edge.
    fn tick(&mut self, inputs: &InputPins, outputs: &mut OutputPins) -> Result<(), RtlError>;
}

impl Device for Circuit {
    fn tick(&mut self, inputs: &InputPins, outputs: &mut OutputPins) -> Result<(), RtlError> {
        Circuit::tick(self, inputs, outputs);
        Ok(())
    }
}

/// Hardware whose pins are two flat vectors of words, lowest first.
trait Wrapper: Send {
    /// As [`Device::tick`].
    fn tick(&mut self, inputs: &[u64], outputs: &mut [u64]) -> Result<(), RtlError>;
}
