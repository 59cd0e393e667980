//! Typed fixed-point graphs, and the pipelined hardware made from them.
//!
//! A kernel writes mathematics on [`Value`]s, which a [`Builder`] turns into a [`Design`] with
//! proven ranges. [`Hardware`] schedules a design, and prints or simulates it.
//!
//! ```
//! use pulsegate_hdl::{Builder, Format};
//!
//! let graph = Builder::for_items("gain", "scale", 1);
//! let gain = graph.column(graph.settings("settings"), "gain", Format::unsigned(16, 12), "Gain");
//! let sample = graph.input("sample", Format::signed(16, 0), "ADC counts");
//! let scaled = (sample * graph.get(gain)).saturate(Format::signed(16, 0));
//! graph.output("scaled", Format::signed(16, 0), "Counts after gain", scaled);
//! graph.output("imprecise", Format::BIT, "It saturated", graph.take_flags());
//! let design = graph.finish()?;
//! # Ok::<(), pulsegate_hdl::Error>(())
//! ```

pub mod opencl;
pub mod rtl;

mod c;
mod design;
mod digest;
mod error;
mod format;
mod graph;
mod hardware;
mod math;
mod names;
mod op;
mod range;
mod record;
mod stream;
mod table;
mod template;

pub use design::{
    Block, Carry, Cut, Design, Flag, Half, Interface, Layout, Loop, Node, NodeId, Offset, Port,
    Screen, Shuffle, Source, Sparse, Stage, StageKind, Verdict,
};
pub use error::Error;
pub use format::{Format, Width};
pub use graph::{Builder, Finished, Iteration, Operand, Pass, Value};
pub use hardware::{
    BeatLayout, Circuit, Family, Hardware, InputPins, OutputPins, Part, Parts, Resources, Shape,
    Signal, StageTiming,
};
pub use math::Scaled;
pub use op::Op;
pub use record::{Each, Fields, Graph, Host, Record, Side, Stored};
pub use stream::{Cell, Columns, Framing, Stream};
pub use table::{Column, Contents, Table, TableId, TableKind, Word};
pub use template::SourceFile;
