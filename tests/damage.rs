//! Valid raw files, cut at every byte and with every byte spoiled.

use std::io::Cursor;

use pulsegate_formats::{Error, Files, Folder, InputOptions, Log, Opener, Source, read_settings};
use pulsegate_kernels::tpc::Digit;
use pulsegate_kernels::{ecal, hcal, tpc};

use crate::support::{Sample, gzip};

/// Reads variations of a sample's raw file in this process, since there are thousands.
struct Reader<D: Files> {
    opener: Opener<D::Item>,
    log: Log,
    bytes: Vec<u8>,
}

struct Outcome<T> {
    /// Each item with its event's number.
    items: Vec<(u64, T)>,
    is_damaged: bool,
}

impl<D: Files> Reader<D> {
    fn new(sample: &Sample) -> Self {
        let log = Log::default();
        let folder = Folder::open(
            Some(&sample.path("conditions")),
            D::TABLES,
            &Default::default(),
            &log,
        )
        .unwrap();
        let settings = read_settings(Some(&sample.path("config.toml")), &[]).unwrap();
        let opener = D::opener(&folder, &settings, &InputOptions::default()).unwrap();
        Self {
            opener,
            log,
            bytes: sample.bytes(sample.raw_name()),
        }
    }

    fn read(&self, bytes: &[u8]) -> Result<Outcome<D::Item>, Error> {
        let before = self.log.damaged();
        let batch =
            (self.opener)(Source::new("spoiled", Cursor::new(bytes.to_vec()))?)?.read_all()?;
        Ok(Outcome {
            items: batch
                .iter()
                .map(|(event, item)| (event.number, item.clone()))
                .collect(),
            is_damaged: self.log.damaged() != before,
        })
    }

    fn flipped(&self, byte: usize, bit: usize) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        bytes[byte] ^= 1 << bit;
        bytes
    }
}

/// Where each event or page begins, and where the last ends.
fn boundaries(bytes: &[u8], size: impl Fn(&[u8]) -> usize) -> Vec<usize> {
    let next = |&at: &usize| (at < bytes.len()).then(|| at + size(&bytes[at..]));
    std::iter::successors(Some(0), next).collect()
}

fn event_size(header: &[u8]) -> usize {
    24 + u32::from_le_bytes(header[16..20].try_into().unwrap()) as usize
}

fn cms_data_survives<D: Files<Item: PartialEq>>(sample: &Sample) {
    let reader = Reader::<D>::new(sample);
    let (whole, starts) = (
        reader.read(&reader.bytes).unwrap().items,
        boundaries(&reader.bytes, event_size),
    );
    assert!(whole.len() > 10 && starts.len() == 4);
    // Events are numbered from 1.
    let event_at = |byte: usize| starts.partition_point(|&start| start <= byte) as u64;
    for length in 0..reader.bytes.len() {
        let cut = reader.read(&reader.bytes[..length]).unwrap();
        let mut earlier = whole.iter().filter(|(event, _)| *event < event_at(length));
        assert!(
            earlier.all(|item| cut.items.contains(item)),
            "cut at {length}"
        );
        assert!(
            cut.items.iter().all(|item| whole.contains(item)),
            "cut at {length}"
        );
        assert_eq!(cut.is_damaged, !starts.contains(&length), "cut at {length}");
    }
    for (byte, bit) in (0..reader.bytes.len()).flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
        let hit = event_at(byte);
        // No checksum covers the flags, the run, the section and the event's number.
        if (2..16).contains(&(byte - starts[hit as usize - 1])) {
            continue;
        }
        let spoiled = reader.read(&reader.flipped(byte, bit)).unwrap();
        let mut others = whole.iter().filter(|(event, _)| *event != hit);
        assert!(
            others.all(|item| spoiled.items.contains(item)),
            "byte {byte}, bit {bit}"
        );
        assert!(
            spoiled.items.iter().all(|item| whole.contains(item)),
            "byte {byte}, bit {bit}"
        );
        assert!(spoiled.is_damaged, "byte {byte}, bit {bit}");
    }
}

#[test]
fn hcal_damage_stays_in_its_event_and_is_counted() {
    cms_data_survives::<hcal::Readout>(&Sample::new(
        "hcal",
        "--raw --count 3 --channels 1400 --occupancy 0.007",
    ));
}

#[test]
fn ecal_damage_stays_in_its_event_and_is_counted() {
    cms_data_survives::<ecal::Readout>(&Sample::new(
        "ecal",
        "--raw --count 3 --channels 4 --occupancy 1",
    ));
}

#[test]
fn tpc_damage_stays_in_its_page() {
    for version in 1..=4 {
        let options = format!(
            "--raw --count 1 --channels 2400 --occupancy 0.00006 --set zs_version={version}"
        );
        let sample = Sample::new("tpc", &options);
        let reader = Reader::<tpc::Readout>::new(&sample);
        let read = |bytes: &[u8]| {
            let outcome = reader.read(bytes).unwrap();
            let digits = outcome
                .items
                .iter()
                .flat_map(|(_, frame)| frame.digits().to_vec());
            (Vec::<Digit>::from_iter(digits), outcome.is_damaged)
        };
        let starts = boundaries(&reader.bytes, |page| {
            u16::from_le_bytes([page[8], page[9]]).into()
        });
        let pages = Vec::from_iter(
            starts
                .windows(2)
                .map(|ends| read(&reader.bytes[ends[0]..ends[1]]).0),
        );
        assert!(pages.len() > 1 && pages.iter().all(|digits| !digits.is_empty()));
        for byte in 0..reader.bytes.len() {
            let hit = starts.partition_point(|&start| start <= byte) - 1;
            let (digits, is_damaged) = read(&reader.bytes[..byte]);
            let earlier = pages[..hit].concat();
            assert!(digits.len() == earlier.len() && earlier.iter().all(|d| digits.contains(d)));
            assert_eq!(
                is_damaged,
                !starts.contains(&byte),
                "version {version}, cut at {byte}"
            );

            // Pages have no checksum, so a spoiled one may put a sample into another's cell.
            let (digits, _) = read(&reader.flipped(byte, byte % 8));
            let mut others = pages
                .iter()
                .enumerate()
                .filter(|&(page, _)| page != hit)
                .flat_map(|(_, d)| d);
            assert!(
                others.all(|d| digits.iter().any(|kept| kept.cell == d.cell)),
                "version {version}, byte {byte}"
            );
        }
    }
}

#[test]
fn a_flipped_sample_costs_only_its_card() {
    let sample = Sample::new("hcal", "--raw --count 1 --channels 200 --occupancy 1");
    let mut bytes = sample.bytes("events.raw");
    bytes[200] ^= 1;
    sample.write("events.raw", bytes);
    let finished = sample
        .command("unpack", "events.raw --summary summary.json")
        .exits(3);
    let finished = finished.says("events.raw, byte 64, event 1, FED 1100");
    assert_eq!(
        finished.plain_table().rows,
        sample.table("digis.csv").rows[96..]
    );
    assert_eq!(
        sample.json("summary.json")["damaged"],
        serde_json::json!({"card_checksum": 1})
    );
}

#[test]
fn rubbish_of_any_length_is_searched_past() {
    for kernel in crate::support::KERNELS {
        let sample = Sample::small(kernel);
        let (bytes, expected) = (
            sample.bytes(sample.raw_name()),
            sample.text(sample.table_name()),
        );
        for length in [1, 7, 100_001] {
            let input = [&vec![0xff; length], &bytes[..]].concat();
            let finished = sample.command("unpack", "-").feed(&input).with_status(&[3]);
            assert!(
                finished
                    .says("standard input, byte 0")
                    .plain_table()
                    .to_string()
                    == expected,
                "{kernel}, {length}"
            );
        }
    }
}

#[test]
fn a_cut_gzip_stream_is_damage() {
    for kernel in crate::support::KERNELS {
        let sample = Sample::small(kernel);
        let zipped = gzip(&sample.bytes(sample.raw_name()));
        for lost in [4, zipped.len() / 2] {
            let finished = sample
                .command("unpack", "-")
                .feed(&zipped[..zipped.len() - lost]);
            finished.with_status(&[3]).says("truncated");
        }
    }
}

#[test]
fn a_file_of_another_kind_or_version_is_refused() {
    let (hcal, tpc) = (Sample::small("hcal"), Sample::small("tpc"));
    let (events, pages) = (hcal.bytes("events.raw"), tpc.bytes("pages.raw"));
    let refuses = |sample: &Sample, bytes: &[u8]| sample.run("-").feed(bytes).with_status(&[2]);
    refuses(&hcal, &pages).says("no FRD event");
    refuses(&tpc, &events).says("no page");
    refuses(&tpc, &hcal.bytes("digis.csv")).says("sector");

    let mut old = events.clone();
    boundaries(&events, event_size)
        .iter()
        .take(3)
        .for_each(|&at| old[at..at + 4].copy_from_slice(&[3, 0, 0, 0]));
    refuses(&hcal, &old).says("FRD version 3");
    let mut new = pages.clone();
    let ends = boundaries(&pages, |page| u16::from_le_bytes([page[8], page[9]]).into());
    ends[1..].iter().for_each(|end| new[end - 16] = 5);
    refuses(&tpc, &new).says("ZS version is not supported");
}

#[test]
fn a_file_header_tells_of_a_cut_between_events() {
    let sample = Sample::small("hcal");
    let events = sample.bytes("events.raw");
    let size = (32 + events.len() as u64).to_le_bytes();
    let file = [
        &b"RAW_0002\x20\0\x14\0\x03\0\0\0\x01\0\0\0\x01\0\0\0"[..],
        &size,
        &events,
    ]
    .concat();
    let unpack = |bytes: &[u8]| sample.command("unpack", "-").feed(bytes);
    let joined = unpack(&file.repeat(2)).with_status(&[0]).table();
    assert_eq!(joined.rows.len(), 2 * sample.table("digis.csv").rows.len());
    unpack(&file[..32 + event_size(&events)])
        .with_status(&[3])
        .says("the file header gives");
}
