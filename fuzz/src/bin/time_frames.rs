//! ALICE's `.tf` files.
#![no_main]

use std::sync::LazyLock;

use pulsegate_engine::Tpc;
use pulsegate_fuzz::{Case, with_mark};

static TPC: LazyLock<Case<Tpc>> = LazyLock::new(|| Case::new(&Default::default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = &with_mark(b"O2O2", bytes);
    TPC.read(bytes);
});
