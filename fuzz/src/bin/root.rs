//! ROOT files: EDM, local runs, trees and RNTuples.
#![no_main]

use std::sync::LazyLock;

use pulsegate_engine::{Ecal, Hcal, Tpc};
use pulsegate_fuzz::{Case, with_mark};

static HCAL: LazyLock<Case<Hcal>> = LazyLock::new(|| Case::new(&Default::default()));
static ECAL: LazyLock<Case<Ecal>> = LazyLock::new(|| Case::new(&Default::default()));
static TPC: LazyLock<Case<Tpc>> = LazyLock::new(|| Case::new(&Default::default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = &with_mark(b"root\0", bytes);
    HCAL.read(bytes);
    ECAL.read(bytes);
    TPC.read(bytes);
});
