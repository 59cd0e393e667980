//! The TPC's gain map as it is downloaded.
#![no_main]

use std::sync::LazyLock;

use pulsegate_engine::Tpc;
use pulsegate_fuzz::{Case, with_mark};

static TPC: LazyLock<Case<Tpc>> = LazyLock::new(|| {
    let case = Case::new(&Default::default());
    _ = std::fs::remove_file(case.folder.path().join("conditions/pad_gain.csv"));
    case
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TPC.run_with("pages.raw", "snapshot.root", &with_mark(b"root\0", bytes));
});
