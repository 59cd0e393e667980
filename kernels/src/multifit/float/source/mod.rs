//! The multifit over the lane type. Only the build script compiles this.

// Indices are the clearest way to write linear algebra.
#![allow(clippy::needless_range_loop)]

mod fit;
#[allow(dead_code)]
#[path = "../layout.rs"]
mod layout;
mod time;

use crate::lanes::{Functions, Target};

pub fn functions() -> Functions {
    Functions::default()
        .for_cpu("fit", |words| fit::fit(words, Target::Cpu))
        .for_device("fit", |words| fit::fit(words, Target::Device))
        .for_cpu("at_pair", time::at_pair)
        .for_cpu("at_peak", time::at_peak)
}
