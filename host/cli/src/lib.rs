//! The `pulsegate` command, for the binary and for the Python package. None of its items is stable:
//! the library that programs should call is `pulsegate-engine`.

pub mod args;
mod commands;
mod outcome;
mod progress_bar;
mod side_file;
pub mod study_args;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;

/// LHC reconstruction kernels as fixed-point hardware: generate, simulate and cross-check.
#[derive(Parser)]
#[command(name = "pulsegate", version, after_help = outcome::AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs a command line, whose first word is the program, and gives its exit status. After `--help`
/// or bad usage the process ends here.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // With a handler, a write beyond the file-size limit fails like any other, and does not kill.
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    let _pipes = pulsegate_engine::PipeMemory::begin();
    let status = outcome::exit_status(Cli::parse_from(arguments).command.execute());
    // Inside another program nothing else flushes it.
    _ = io::stdout().flush();
    status
}
