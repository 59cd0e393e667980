//! Runs the float kernels, which are written over the lane type, and prints what they compute: as
//! straight-line Rust for each instruction set, and as OpenCL C.
//!
//! Generic vector code would need no such step, but Mahi must be fully unrolled to be fast, and
//! that takes the compiler minutes when it is left to inlining.

#[path = "src/ecal/float/source/mod.rs"]
mod ecal;
#[path = "src/example/lanes.rs"]
mod example;
#[path = "src/hcal/float/source/mod.rs"]
mod hcal;
#[path = "src/lanes/language/mod.rs"]
mod lanes;
#[path = "src/multifit/float/source/mod.rs"]
mod multifit;
#[path = "src/solve/lanes.rs"]
mod solve;
#[path = "src/tpc/float/source/mod.rs"]
mod tpc;

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    // Cargo also runs this again whenever one of the modules above has changed.
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let architecture = env::var("CARGO_CFG_TARGET_ARCH").expect("cargo sets it");
    for (name, functions) in [
        ("hcal", hcal::functions()),
        ("ecal", ecal::functions()),
        ("multifit", multifit::functions()),
        ("tpc", tpc::functions()),
        ("example", example::functions()),
    ] {
        fs::write(
            folder.join(format!("{name}.rs")),
            functions.module(&architecture),
        )?;
    }
    Ok(())
}
