//! Events with other detectors' fragments, the trigger's among them, and simulated ones.

use serde_json::json;

use super::cms::sample;
use super::digis;
use super::write::{self, Event, Packing, TIME, as_simulated, fragment, with_crc16};
use crate::support::Table;

fn trigger(fed: u16, words: &[(usize, u64)]) -> Vec<u8> {
    let mut body = vec![0; 400];
    for &(at, word) in words {
        body[at - 8..at].copy_from_slice(&word.to_le_bytes());
    }
    with_crc16(fragment(fed, &body))
}

fn places(table: &Table) -> Table {
    table.without(&["event", "time", "run", "lumi"])
}

#[test]
fn time_and_number_come_from_the_trigger_unless_the_user_gives_the_time() {
    let (sample, mut events) = sample("ecal");
    for event in &mut events {
        event.fragments.push(trigger(812, &[(24, TIME + 1)]));
    }
    let first = |events: &[Event], options| {
        let (table, _) = sample.unpacked(write::frd(events), options, 0);
        table.select(&["event", "time"]).rows[0].join(" ")
    };
    assert_eq!(first(&events, ""), format!("1 {}", TIME + 1));
    let listed = &sample.table("events.csv").rows[0][1];
    assert_eq!(
        first(&events, "--event-times events.csv"),
        format!("1 {listed}")
    );
    let number = events[0].number;
    events[0]
        .fragments
        .insert(0, trigger(1024, &[(96, number), (360, TIME)]));
    assert_eq!(first(&events, ""), format!("{number} {TIME}"));
}

#[test]
fn another_detectors_fragment_is_neither_blamed_nor_searched() {
    for (sample, events) in ["hcal", "ecal"].map(sample) {
        let expected = places(&sample.digis_of(|event| event == 1));
        let nested = [&[0; 8][..], &events[1].fragments.concat(), &[0; 8]].concat();
        let mut event = events[0].clone();
        event.fragments.insert(0, fragment(750, &nested));
        event.fragments.push(fragment(1023, &[7; 16]));
        let (table, summary) = sample.unpacked(write::frd(&[event.clone()]), "", 0);
        assert_eq!(
            (places(&table), &summary["skipped"]),
            (expected.clone(), &json!({"other_fragment": 2}))
        );

        // In its data, and then in its length.
        for at in [24 + 8, 24 + nested.len() + 12] {
            let mut bytes = write::frd(&[event.clone()]);
            bytes[at] ^= 1;
            let (table, summary) = sample.unpacked(bytes, "", 3);
            assert_eq!(
                (places(&table), &summary["damaged"]),
                (expected.clone(), &json!({"event_checksum": 1}))
            );
        }
    }
}

#[test]
fn a_test_stands_fed_is_read_but_not_one_that_cms_has_given_away() {
    let (sample, mut events) = sample("hcal");
    let original = events[0].fragments[0].clone();
    let whole = sample.digis_of(|event| event == 1).rows.len();
    for (fed, is_read) in [(1776, true), (1404, false)] {
        events[0].fragments[0] = write::relabelled(original.clone(), fed);
        let (table, _) = sample.unpacked(write::frd(&events[..1]), "", 0);
        assert_eq!(table.rows.len() == whole, is_read, "{fed}");
    }
}

#[test]
fn simulated_fragments_need_no_checksum_and_recorded_ones_do() {
    for (sample, events) in ["hcal", "ecal"].map(sample) {
        let unsealed = |is_simulated| {
            let of_event = |event: &Event| {
                let fragments = event
                    .fragments
                    .iter()
                    .map(|bytes| as_simulated(sample.kernel, bytes.clone()));
                Event {
                    fragments: fragments.collect(),
                    is_simulated,
                    ..*event
                }
            };
            Vec::from_iter(events.iter().map(of_event))
        };
        let (table, _) = sample.unpacked(write::edm(&unsealed(true), Packing::Zlib).bytes(), "", 0);
        assert_eq!(digis(&table), sample.digis_of(|_| true));
        assert_eq!(
            places(&sample.unpacked(write::frd(&unsealed(true)), "", 0).0),
            places(&table)
        );
        assert!(
            sample
                .unpacked(write::frd(&unsealed(false)), "", 3)
                .0
                .rows
                .is_empty()
        );

        let mut spoiled = write::frd(&unsealed(true)[..1]);
        spoiled[24 + 300] ^= 1;
        assert!(sample.unpacked(spoiled, "", 3).0.rows.is_empty());
        // The mark of simulation alone turns no check off.
        let mut marked = Event {
            is_simulated: true,
            ..events[0].clone()
        };
        marked.fragments[0][300] ^= 1;
        sample.unpacked(write::frd(&[marked]), "", 3);
    }
}

#[test]
fn events_that_a_file_header_counts_in_vain_are_damage() {
    let (sample, events) = sample("hcal");
    let body = write::frd(&events);
    for (count, status, damaged) in [(8, 0, json!({})), (11, 3, json!({"event_missing": 3}))] {
        let size = (32 + body.len() as u64).to_le_bytes();
        let file = [
            &b"RAW_0002\x20\0\x14\0"[..],
            &[count, 0, 0, 0],
            &[1; 8],
            &size,
            &body,
        ]
        .concat();
        assert_eq!(sample.unpacked(file, "", status).1["damaged"], damaged);
    }
}
