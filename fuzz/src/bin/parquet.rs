//! Parquet tables.
#![no_main]

use std::sync::LazyLock;

use pulsegate_engine::{Hcal, Tpc};
use pulsegate_fuzz::{Case, with_mark};

static HCAL: LazyLock<Case<Hcal>> = LazyLock::new(|| Case::new(&Default::default()));
static TPC: LazyLock<Case<Tpc>> = LazyLock::new(|| Case::new(&Default::default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = &with_mark(b"PAR1", bytes);
    HCAL.read(bytes);
    TPC.read(bytes);
});
