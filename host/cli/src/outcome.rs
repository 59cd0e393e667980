//! What a command says at its end, and its exit status.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use pulsegate_engine::{Error, Result, Summary};

pub const AFTER_HELP: &str = "Example:
  pulsegate demo

Exit status:
  0  done
  1  a cross-check is outside its tolerance
  2  refused: bad usage, settings, conditions or text input, or a missing tool or device
  3  done, but raw data was damaged, or a row is invalid or has no conditions
  4  stopped by an I/O failure or a lost device";

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done = 0,
    OutOfTolerance = 1,
    Damaged = 3,
}

pub fn exit_status(result: Result<Outcome>) -> u8 {
    match result {
        Ok(outcome) => outcome as u8,
        Err(Error::ClosedPipe) => 0,
        Err(error) => {
            say(format_args!("error: {error}"));
            if error.is_refusal() { 2 } else { 4 }
        }
    }
}

/// A line on standard error. If that is closed, there is nobody to tell.
pub fn say(message: impl Display) {
    crate::progress_bar::aside(|| _ = writeln!(io::stderr(), "{message}"));
}

/// A line on standard output.
pub fn print(text: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(|error| Error::io("standard output", error))
}

/// Counts on standard error whatever got no ordinary result.
pub fn account_for(summary: &Summary) -> Outcome {
    let mut rows = summary.status.clone();
    rows.retain(|name, _| {
        ["bad_soi", "invalid", "no_conditions", "readout_error"].contains(&name.as_str())
    });
    say_counts("skipped", &summary.skipped);
    say_counts("damaged", &summary.damaged);
    say_counts("rows without a result", &rows);
    if summary.is_clean() {
        Outcome::Done
    } else {
        Outcome::Damaged
    }
}

fn say_counts(title: &str, counts: &BTreeMap<String, u64>) {
    let counts = counts.iter().filter(|&(_, &count)| count > 0);
    let counts: Vec<String> = counts
        .map(|(name, count)| format!("{name} {count}"))
        .collect();
    if !counts.is_empty() {
        say(format_args!("{title}: {}", counts.join(", ")));
    }
}
