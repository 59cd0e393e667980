//! A DAQ service that accounts for every event, and the client that replays data to it.
//!
//! Files and connections unpack their own events and write their own results. Between the two, the
//! events of all of them wait in one queue, from which each device takes its batches.

mod accounts;
mod address;
mod conditions;
mod device;
mod drain;
mod lobby;
mod messages;
mod monitor;
mod options;
mod part;
mod protocol;
mod queue;
mod recheck;
mod replay;
mod service;
mod state;
mod stream;
mod unpacker;
mod watch;

pub use accounts::{Account, Tally};
pub use address::{Address, Token};
pub use options::{Folders, Format, Limits, Service};
pub use replay::{Expectation, Latencies, Replay, Report};
pub use service::Ready;
