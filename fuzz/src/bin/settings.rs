//! A `config.toml`, and each of its lines as a `--set`. Settings that are accepted are then used.
#![no_main]

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use pulsegate_engine::{BackendName, Ecal, Hcal, Job, Kernel, Session, Tpc};
use pulsegate_formats::read_settings;
use pulsegate_fuzz::Case;

static HCAL: LazyLock<Case<Hcal>> = LazyLock::new(|| Case::new(&Default::default()));
static ECAL: LazyLock<Case<Ecal>> = LazyLock::new(|| Case::new(&Default::default()));
static TPC: LazyLock<Case<Tpc>> = LazyLock::new(|| Case::new(&Default::default()));

fn run<K: Kernel>(case: &Case<K>, input: &str, bytes: &[u8]) {
    for line in String::from_utf8_lossy(bytes).lines() {
        _ = read_settings::<K::Settings>(None, &[line.to_owned()]);
    }
    let folder = case.folder.path();
    std::fs::write(folder.join("config.toml"), bytes).unwrap();
    let mut job = Job::new([folder.join(input)]);
    (job.config, job.conditions) = (
        Some(folder.join("config.toml")),
        Some(folder.join("conditions")),
    );
    job.threads = Some(NonZeroUsize::MIN);
    _ = Session::<K>::open(&job).and_then(|s| s.reconstruct(&[BackendName::Reference], |_| Ok(())));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    run(&HCAL, "digis.csv", bytes);
    run(&ECAL, "digis.csv", bytes);
    run(&TPC, "digits.csv", bytes);
});
