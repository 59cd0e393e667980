//! The first line names a table, and the rest overrides it. What loads is then used on raw data.
#![no_main]

use std::sync::LazyLock;

use pulsegate_engine::{Ecal, Hcal, Tpc};
use pulsegate_fuzz::Case;

static HCAL: LazyLock<Case<Hcal>> = LazyLock::new(|| Case::new(&Default::default()));
static ECAL: LazyLock<Case<Ecal>> = LazyLock::new(|| Case::new(&Default::default()));
static TPC: LazyLock<Case<Tpc>> = LazyLock::new(|| Case::new(&Default::default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let (line, table) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    let is_plain = |name: &str| {
        name.bytes()
            .all(|c| c.is_ascii_alphanumeric() || b"._-".contains(&c))
    };
    match String::from_utf8_lossy(line).split_once(' ') {
        Some(("hcal", name)) if is_plain(name) => HCAL.run_with("events.raw", name, table),
        Some(("ecal", name)) if is_plain(name) => ECAL.run_with("events.raw", name, table),
        Some(("tpc", name)) if is_plain(name) => TPC.run_with("pages.raw", name, table),
        _ => {}
    }
});
