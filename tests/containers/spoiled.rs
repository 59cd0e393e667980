//! Each container and each stored table, spoiled at random: no panic, nothing invented, no silent loss.

use std::io::Cursor;

use pulsegate_formats::{Files, Folder, InputOptions, Log, Source};
use pulsegate_kernels::{hcal, tpc};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::write::{self, Packing};
use crate::support::{Sample, offer_as_seed};

/// Hands `judge` the items of the whole file, and those of each spoiled copy that is not refused, with
/// whether damage was counted.
fn spoil<D: Files>(
    sample: &Sample,
    whole: &[u8],
    judge: impl Fn(&[D::Item], &[D::Item], bool) -> bool,
) {
    let folder = Folder::open(
        Some(&sample.path("conditions")),
        D::TABLES,
        &Default::default(),
        &Log::default(),
    )
    .unwrap();
    let opener = D::opener(&folder, &Default::default(), &InputOptions::default()).unwrap();
    let read = |bytes: Vec<u8>| {
        let log = Log::default();
        let source = Source::new("spoiled", Cursor::new(bytes))?.reporting_to(&log);
        opener(source)?
            .read_all()
            .map(|batch| (batch, !log.damaged().is_empty()))
    };
    let (intact, is_damaged) = read(whole.to_vec()).unwrap();
    assert!(!is_damaged && !intact.items().is_empty());
    offer_as_seed(&whole.len().to_string(), whole);
    let mut dice = ChaCha8Rng::seed_from_u64(1);
    for round in 0..400 {
        let (mut bytes, at) = (whole.to_vec(), dice.random_range(0..whole.len()));
        let span = at..whole.len().min(at + dice.random_range(1..200));
        match round % 4 {
            0 => bytes.truncate(at),
            1 => bytes[span].fill([0, 0xff][round / 4 % 2]),
            _ => bytes[at] ^= 1 << dice.random_range(0..8),
        }
        if let Ok((found, is_damaged)) = read(bytes) {
            // Nothing tells of a cut between two messages or frames.
            let is_told = is_damaged || round % 4 == 0;
            assert!(
                judge(intact.items(), found.items(), is_told),
                "round {round}, byte {at}"
            );
        }
    }
}

#[test]
fn cms_containers_give_true_digis_and_count_those_that_they_lose() {
    let (sample, events) = super::cms::sample("hcal");
    for bytes in [
        write::edm(&events, Packing::Zlib).bytes(),
        write::edm(&events, Packing::Xz).bytes(),
        write::streamer(&events, Packing::Zstandard).concat(),
        write::local_run(&events).bytes(),
    ] {
        spoil::<hcal::Readout>(&sample, &bytes, |intact, found, is_told| {
            found.iter().all(|digi| intact.contains(digi))
                && (is_told || found.len() == intact.len())
        });
    }
}

/// Neither pages nor block headers have a checksum.
#[test]
fn a_tf_file_keeps_its_other_frames() {
    let (sample, pages) = super::frames::sample(0.002);
    let bytes = super::frames::time_frames(&pages).concat();
    spoil::<tpc::Readout>(&sample, &bytes, |intact, found, _| {
        let kept = intact.iter().filter(|frame| found.contains(frame)).count();
        kept + 2 >= found.len().min(intact.len())
    });
}

#[test]
fn a_stored_table_is_refused_or_has_no_more_rows_than_it_had() {
    let (sample, _) = super::cms::sample("hcal");
    for name in ["digis.parquet", "digis.root"] {
        sample
            .command("unpack", &format!("events.raw -o {name}"))
            .exits(0);
        spoil::<hcal::Readout>(&sample, &sample.bytes(name), |intact, found, _| {
            found.len() <= intact.len()
        });
    }
}

#[test]
fn an_rntuple_is_refused_or_has_no_more_frames_than_it_had() {
    let bytes = include_bytes!("../cases/tpc/rntuple.root");
    spoil::<tpc::Readout>(&Sample::small("tpc"), bytes, |intact, found, _| {
        found.len() <= intact.len()
    });
}
