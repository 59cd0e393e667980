//! The experiments' own files: EDM, local-run, streamer and `.tf`; and tables as Parquet and ROOT.

mod cms;
pub mod frames;
mod spoiled;
mod tables;
mod whole_events;
pub mod write;

use serde_json::Value;

use crate::support::{Sample, Table};

impl Sample {
    /// `unpack` of these bytes, without a table of event times. Gives the rows and the summary.
    #[track_caller]
    fn unpacked(&self, bytes: impl AsRef<[u8]>, options: &str, status: i32) -> (Table, Value) {
        self.write("input", bytes);
        let command = format!(
            "unpack {} input --conditions conditions --summary s.json {options}",
            self.kernel
        );
        (
            self.bare(&command).exits(status).table(),
            self.json("s.json"),
        )
    }

    /// The sample's own digis of the events that are `kept`, numbered as [`write::events`] numbers them.
    fn digis_of(&self, kept: impl Fn(u64) -> bool) -> Table {
        let mut table = self.table("digis.csv").without(&["time"]);
        table.rows.retain(|row| kept(row[0].parse().unwrap()));
        table.change("event", |number| {
            (write::FIRST_NUMBER + number.parse::<u64>().unwrap()).to_string()
        });
        table
    }
}

/// The columns that [`Sample::digis_of`] has.
fn digis(table: &Table) -> Table {
    table.without(&["time", "run", "lumi"])
}
