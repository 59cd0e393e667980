//! A DAQ service that accounts for every event, and the client that replays data to it.
//!
//! Files and connections unpack their own events and write their own results. Between the two, the
//! events of all of them wait in one queue, from which each device takes its batches.
//!
//! This crate is for the `pulsegate` command alone: its protocol and files are stable, and its items are not.

pub mod duration;

mod accounts;
mod address;
mod conditions;
mod device;
mod drain;
mod intake;
mod lobby;
mod monitor;
mod options;
mod parcel;
mod protocol;
mod provenance;
mod queue;
mod recheck;
mod replay;
mod service;
mod stamp;
mod state;
mod stream;
mod unpacker;
mod watch;

pub use {
    accounts::{Account, Tally},
    address::{Address, Token},
    options::{Folders, Format, Limits, Service},
    replay::{Latencies, Replay, Report},
    service::Ready,
};
