//! The lane type: code for one item, which runs on many items at once. The build script runs it.
//!
//! Arithmetic on [`F32`], [`U32`] and [`Mask`] computes nothing; it records operations. Rust's loops
//! and arrays are thus unrolled away, and [`repeat`] is the only loop that remains. Every operation
//! is exact or correctly rounded, and no lane sees another, so a result depends on neither the
//! instruction set nor an item's neighbours.

mod graph;
mod math;
mod module;
mod operations;
mod phases;
mod printer;
mod schedule;
mod values;

pub use module::Functions;
pub(crate) use values::carried;
pub use values::{
    Carried, F32, Join, Mask, Row, Sums, U32, gather, gather_source, phase, phase_of_chains,
    repeat, uniform,
};

/// What a function is written for. The CPU keeps on its stack what no pass of a loop changes. A GPU has only
/// registers, so there it is read or worked out again. The results are the same.
#[derive(Clone, Copy)]
pub enum Target {
    Cpu,
    Device,
}
