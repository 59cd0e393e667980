//! The `pulsegate` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    pulsegate::main(std::env::args_os()).into()
}
