#![no_main]

use std::sync::LazyLock;

use pulsegate_engine::Tpc;
use pulsegate_formats::read_settings;
use pulsegate_fuzz::Case;

static CASES: LazyLock<[Case<Tpc>; 2]> = LazyLock::new(|| {
    let framed = read_settings(None, &["orbits_per_frame=3".into(), "first_orbit=0".into()]);
    [Case::new(&Default::default()), Case::new(&framed.unwrap())]
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CASES.iter().for_each(|case| case.read(bytes)));
