//! Tables of digis, hits, digits and results.
#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;

use pulsegate_engine::{Ecal, Hcal, Kernel, Result, Tpc};
use pulsegate_formats::{ResultReader, Source};
use pulsegate_fuzz::Case;

static HCAL: LazyLock<Case<Hcal>> = LazyLock::new(|| Case::new(&Default::default()));
static ECAL: LazyLock<Case<Ecal>> = LazyLock::new(|| Case::new(&Default::default()));
static TPC: LazyLock<Case<Tpc>> = LazyLock::new(|| Case::new(&Default::default()));

fn read_results(bytes: &[u8]) -> Result<()> {
    let source = Source::new("results", Cursor::new(bytes.to_vec()))?;
    let mut reader =
        ResultReader::<2>::open(source, &Hcal::outline().detector, &["energy", "chi2"])?;
    while reader.read_row()?.is_some() {}
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    HCAL.read(bytes);
    ECAL.read(bytes);
    TPC.read(bytes);
    _ = read_results(bytes);
});
