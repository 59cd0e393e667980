//! The `pulsegate` command.

use std::process::ExitCode;

/// The system's hands each batch's memory back, and touching fresh pages costs a fast kernel a third of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    pulsegate::main(std::env::args_os()).into()
}
