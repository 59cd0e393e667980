//! The first line names a table, and the rest overrides it. What loads is then used on raw data.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use pulsegate_engine::{BackendName, Ecal, Hcal, Job, Session, Synthetic, Tpc};
use pulsegate_fuzz::Case;

static HCAL: LazyLock<Case<Hcal>> = LazyLock::new(|| Case::new(&Default::default()));
static ECAL: LazyLock<Case<Ecal>> = LazyLock::new(|| Case::new(&Default::default()));
static TPC: LazyLock<Case<Tpc>> = LazyLock::new(|| Case::new(&Default::default()));

fn run<K: Synthetic>(case: &Case<K>, input: &str, name: &str, table: &[u8]) {
    let (folder, mut job) = (case.folder.path(), Job::default());
    let path = folder.join("conditions").join(name);
    let original = fs::read(&path);
    if fs::write(&path, table).is_err() {
        return;
    }
    job.inputs.push(folder.join(input));
    (job.conditions, job.threads) = (Some(folder.join("conditions")), 1.try_into().ok());
    job.input_options.event_times = Some(folder.join("events.csv"));
    _ = Session::<K>::open(&job).and_then(|s| s.reconstruct(&[BackendName::Reference], |_| Ok(())));
    original
        .map_or_else(|_| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
        .unwrap();
}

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
        Some(("hcal", name)) if is_plain(name) => run(&HCAL, "events.raw", name, table),
        Some(("ecal", name)) if is_plain(name) => run(&ECAL, "events.raw", name, table),
        Some(("tpc", name)) if is_plain(name) => run(&TPC, "pages.raw", name, table),
        _ => {}
    }
});
