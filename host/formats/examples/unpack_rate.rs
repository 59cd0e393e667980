//! Times unpacking to memory on one core, checksums included.
//!
//! `cargo run --release --example unpack_rate -- KERNEL FOLDER`, with a folder from `events --raw`.

use std::path::Path;
use std::time::Instant;

use pulsegate_formats::{Error, Files, Folder, InputOptions, Log, Result, Source, read_settings};
use pulsegate_kernels::{ecal, hcal, tpc};

const PASSES: usize = 25;

fn measure<K: Files>(case: &Path, file: &str) -> Result<()> {
    let folder = Folder::open(
        Some(&case.join("conditions")),
        K::TABLES,
        &Default::default(),
        &Log::default(),
    )?;
    let settings = read_settings(Some(&case.join("config.toml")), &[])?;
    let open = K::opener(&folder, &settings, &InputOptions::default())?;
    let bytes = bytes::Bytes::from(std::fs::read(case.join(file)).map_err(Error::refused)?);
    let (mut best, mut count, mut items) = (f64::MAX, 0, Vec::new());
    for _ in 0..PASSES {
        let start = Instant::now();
        let mut reader = open(Source::of_bytes(file, bytes.clone())?)?;
        count = 0;
        while reader.read_event(&mut items)?.is_some() {
            count += items.iter().map(K::size).sum::<usize>();
            items.clear();
        }
        best = best.min(start.elapsed().as_secs_f64());
    }
    let (gigabytes, millions) = (bytes.len() as f64 / best / 1e9, count as f64 / best / 1e6);
    println!("best of {PASSES}: {gigabytes:.2} GB/s, {millions:.1} million items/s");
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [kernel, case] if kernel == "hcal" => measure::<hcal::Readout>(case.as_ref(), "events.raw"),
        [kernel, case] if kernel == "ecal" => measure::<ecal::Readout>(case.as_ref(), "events.raw"),
        [kernel, case] if kernel == "tpc" => measure::<tpc::Readout>(case.as_ref(), "pages.raw"),
        _ => Err(Error::refused("usage: unpack_rate hcal|ecal|tpc FOLDER")),
    }
}
