//! Streamer files.
#![no_main]

use std::sync::LazyLock;

use pulsegate_engine::Hcal;
use pulsegate_fuzz::Case;

static HCAL: LazyLock<Case<Hcal>> = LazyLock::new(|| Case::new(&Default::default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    HCAL.read(bytes);
});
