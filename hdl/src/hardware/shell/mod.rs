//! The rust-hdl blocks round the datapath: AXI4-Stream in and out, AXI4-Lite for the tables.
//!
//! Streams follow AXI's rules: a beat moves when valid and ready are both high at a rising edge,
//! and valid never waits for ready. No input reaches an output without passing a register.
//! `#[hdl_gen]` and Verilog size arithmetic differently, so these blocks hold only one-bit logic;
//! counting is done by [`storage::Pointer`].

mod bus;
mod control_port;
mod core;
mod gate;
mod reorder;
mod skid;
mod storage;
mod title;
mod top;
mod verilog;
mod wrapper;

pub(super) use top::Top;
pub(super) use verilog::write;
pub(super) use wrapper::{top_ports, wrap};

const TOP_SENTENCE: &str =
    "The top module: AXI4-Stream in and out, and AXI4-Lite for tables and counters.";
