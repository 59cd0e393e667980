//! The `pulsegate` command.

mod args;
mod commands;
mod device_args;
mod outcome;
mod progress_bar;

use std::process::ExitCode;

use clap::Parser;

/// LHC reconstruction kernels as fixed-point hardware: generate, simulate and cross-check.
#[derive(Parser)]
#[command(name = "pulsegate", version, after_help = outcome::STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    outcome::exit_code(Cli::parse().command.execute())
}
