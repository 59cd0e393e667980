use serde_json::json;

use super::digis;
use super::write::{self, Event, Packing, RAW, RUN, RootFile, TIME};
use crate::support::{Sample, gzip};

pub fn sample(kernel: &'static str) -> (Sample, Vec<Event>) {
    let channels = if kernel == "hcal" {
        "1300 --occupancy 0.04"
    } else {
        "30 --occupancy 0.5"
    };
    let sample = Sample::new(kernel, &format!("--raw --count 8 --channels {channels}"));
    let events = write::events(&sample.bytes("events.raw"));
    (sample, events)
}

#[test]
fn edm_and_streamer_files_give_their_events_with_number_and_time() {
    for (sample, events) in ["hcal", "ecal"].map(sample) {
        for packing in Packing::ALL {
            for bytes in [
                write::edm(&events, packing).bytes(),
                write::streamer(&events, packing).concat(),
            ] {
                let (table, summary) = sample.unpacked(&bytes, "", 0);
                assert_eq!(digis(&table), sample.digis_of(|_| true), "{packing:?}");
                assert_eq!(summary["events"], 8);
                assert_eq!(
                    table.select(&["run", "lumi"]).rows[0],
                    [RUN.to_string(), "7".into()]
                );
                assert!(sample.kernel == "hcal" || table.column("time")[0] == TIME.to_string());
                let piped = sample.bare(&format!(
                    "unpack {} - --conditions conditions",
                    sample.kernel
                ));
                assert_eq!(piped.feed(&gzip(&bytes)).with_status(&[0]).table(), table);
            }
        }
    }
}

#[test]
fn every_command_reads_an_edm_file() {
    let (sample, events) = sample("hcal");
    sample.write("raw.root", write::edm(&events, Packing::Xz).bytes());
    let hits = |table: crate::support::Table| table.select(&["detid", "energy"]);
    let found = sample.run("raw.root").exits(0).table();
    assert_eq!(hits(found), hits(sample.run("events.raw").exits(0).table()));
    sample.command("crosscheck", "raw.root").exits(0);
    sample
        .command("trace", &format!("raw.root --event {}", events[3].number))
        .exits(0);
    sample.command("bench", "raw.root --seconds 0").exits(0);
    let generated = sample
        .command("generate", "--input raw.root -o ip")
        .exits(0);
    assert!(
        generated.stdout.contains("beats of raw.root"),
        "{}",
        generated.stdout
    );
}

#[test]
fn a_damaged_basket_or_key_costs_its_own_events() {
    let (sample, events) = sample("hcal");
    let file = write::edm(&events, Packing::Zlib);
    for (branch, position, lost) in [
        (".obj", 0, 1..=2),
        (".obj", 2, 5..=6),
        (".obj", 3, 7..=8),
        ("Auxiliary", 1, 4..=6),
    ] {
        let (key, data) = file.find(branch, position);
        for (spoiled, is_key) in [(data + 20..data + 24, false), (key..key + 40, true)] {
            let mut bytes = file.bytes();
            bytes[spoiled].fill(0x7f);
            let (table, summary) = sample.unpacked(bytes, "", 3);
            assert_eq!(
                digis(&table),
                sample.digis_of(|event| !lost.contains(&event)),
                "{branch} {position}"
            );
            assert_eq!(summary["damaged"]["basket"], lost.clone().count());
            assert_eq!(summary["damaged"].get("root_key").is_some(), is_key);
        }
    }
}

#[test]
fn a_cut_edm_file_gives_the_events_that_are_whole() {
    let (sample, events) = sample("hcal");
    let mut file = RootFile::new(Packing::Zlib);
    for some in events.chunks(4) {
        file.raw_collection(RAW, some);
        file.auxiliaries(some);
    }
    let (table, summary) = sample.unpacked(&file.bytes()[..file.find(".obj", 3).1 + 9], "", 3);
    assert_eq!(digis(&table), sample.digis_of(|event| event <= 4));
    assert_eq!(summary["damaged"], json!({"truncated": 1}));
}

#[test]
fn a_damaged_message_costs_its_own_event() {
    let (sample, events) = sample("ecal");
    let spoilers: [fn(&mut Vec<u8>); 4] = [
        |message| message[0] = 9,
        |message| message[2] ^= 0x40,
        |message| *message.last_mut().unwrap() ^= 1,
        |message| message.truncate(100),
    ];
    for spoil in spoilers {
        let mut messages = write::streamer(&events, Packing::Zstandard);
        spoil(&mut messages[3]);
        let (table, summary) = sample.unpacked(messages.concat(), "", 3);
        assert_eq!(digis(&table), sample.digis_of(|event| event != 3));
        assert_eq!(summary["damaged"], json!({"message": 1}));
    }
}

#[test]
fn a_local_run_is_read_under_any_fed_id_whose_cards_the_map_has() {
    let (sample, mut events) = sample("hcal");
    for event in &mut events {
        assert_eq!(event.fragments.len(), 2);
        event.fragments[0] = write::relabelled(event.fragments[0].clone(), 61);
        event.fragments.push(write::fragment(1, &[0; 64]));
    }
    let file = write::local_run(&events);
    let (table, summary) = sample.unpacked(file.bytes(), "", 0);
    assert_eq!(digis(&table), sample.digis_of(|_| true));
    assert_eq!(
        (table.column("lumi")[0], &summary["skipped"]),
        ("", &json!({"other_fragment": 8}))
    );

    let mut bytes = file.bytes();
    bytes[file.find("fChunk", 3).1 + 30] ^= 1;
    let (table, summary) = sample.unpacked(bytes, "", 3);
    assert_eq!(
        digis(&table),
        sample.digis_of(|event| !(3..=4).contains(&event))
    );
    assert_eq!(summary["damaged"], json!({"basket": 2}));
}

#[test]
fn one_of_several_collections_must_be_chosen() {
    let (sample, events) = sample("hcal");
    let empty = Vec::from_iter(events.iter().map(|event| Event {
        fragments: Vec::new(),
        ..event.clone()
    }));
    let mut file = write::edm(&empty, Packing::Zlib);
    file.raw_collection("FEDRawDataCollection_rawDataRepacker__HLT", &events);
    let messages = events
        .iter()
        .zip(&empty)
        .map(|(event, empty)| write::message(event, &[empty, event], Packing::Zlib));
    for (bytes, names, choices) in [
        (
            file.bytes(),
            "`rawDataCollector::LHC`, `rawDataRepacker::HLT`",
            ["rawDataRepacker", "::HLT", "rawDataCollector"],
        ),
        (messages.flatten().collect(), "1 to 2", ["2", "2", "1"]),
    ] {
        sample.write("input", &bytes);
        sample
            .run("input")
            .exits(2)
            .says("several raw collections")
            .says("--collection")
            .says(names);
        let tables = choices.map(|choice| {
            digis(
                &sample
                    .unpacked(&bytes, &format!("--collection {choice}"), 0)
                    .0,
            )
        });
        assert_eq!(
            tables,
            [true, true, false].map(|has| sample.digis_of(|_| has))
        );
        sample.run("input --collection 3").exits(2);
    }
    sample
        .run("events.raw --collection source")
        .exits(2)
        .says("--collection is for EDM");
}

#[test]
fn what_is_not_read_is_refused_by_its_name() {
    let (sample, events) = sample("hcal");
    let with = |change: &dyn Fn(&mut RootFile)| {
        let mut file = RootFile::new(Packing::Zlib);
        file.auxiliaries(&events);
        change(&mut file);
        file.bytes()
    };
    let vme = [Event {
        fragments: vec![write::with_crc16(write::fragment(702, &[0; 80]))],
        ..events[0].clone()
    }];
    for (bytes, cause) in [
        (
            with(&|_| ()),
            "no FEDRawDataCollection; give a file of the RAW",
        ),
        (
            with(&|file| file.basket("Events", &format!("{RAW}.obj.data_"), &[vec![0]])),
            "split",
        ),
        (
            with(&|file| file.raw_collection(RAW, &events[..6])),
            "differ in their entries",
        ),
        (
            write::message(&events[0], &[], Packing::Zlib),
            "no event has a FEDRawDataCollection",
        ),
        (write::edm(&vme, Packing::Zlib).bytes(), "VME"),
        (write::frd(&vme), "VME"),
        (b"SQLite format 3\0\x10\0\x01\x01".to_vec(), "SQLite"),
        (write::time_frame(1, 0, &[]), "for tpc"),
        (
            zstd::encode_all(&sample.bytes("events.raw")[..], 1).unwrap(),
            "packed by Zstandard",
        ),
        ([0xf0, 0, 0x0f, 1].repeat(99), "UTF-8 or in UTF-16"),
    ] {
        sample.write("input", bytes);
        sample.run("input").exits(2).says("input").says(cause);
    }
}

#[test]
fn a_size_beyond_the_limit_is_not_unpacked() {
    let (sample, events) = sample("hcal");
    let file = write::edm(&events, Packing::Zlib);
    let (mut bytes, mut messages) = (file.bytes(), write::streamer(&events, Packing::Zlib));
    bytes[file.find(".obj", 1).0 + 6] = 0x7f;
    messages[1][25] = 0x7f;
    for (bytes, limit) in [
        (bytes, "268435456 bytes"),
        (messages.concat(), "67108864 bytes"),
    ] {
        sample.write("input", bytes);
        sample.run("input").exits(3).says(limit);
    }
}
