//! Where the TPC's time frames begin, what numbers they have, and which pages they lack.

use serde_json::json;

use super::write::{self, RUN, orbit};
use crate::support::{Sample, Table};

/// Three frames of two orbits from orbit 1000, with their pages.
pub fn sample(occupancy: f64) -> (Sample, Vec<Vec<u8>>) {
    let settings = "--set orbits_per_frame=2 --set first_orbit=1000";
    let sample = Sample::new(
        "tpc",
        &format!("--raw --count 3 --channels 200 --occupancy {occupancy} {settings}"),
    );
    let pages = write::pages(&sample.bytes("pages.raw"));
    (sample, pages)
}

fn digits(sample: &Sample, kept: impl Fn(u32, u32) -> bool) -> Table {
    let mut table = sample.table("digits.csv");
    table
        .rows
        .retain(|row| kept(row[0].parse().unwrap(), row[4].parse().unwrap()));
    table
}

/// With the counters 70, 50 and 90.
pub fn time_frames(pages: &[Vec<u8>]) -> [Vec<u8>; 3] {
    [(70, 1000), (50, 1002), (90, 1004)].map(|(counter, first)| {
        let own = pages
            .iter()
            .filter(|page| (first..first + 2).contains(&orbit(page)));
        write::time_frame(counter, first, &Vec::from_iter(own.cloned()))
    })
}

fn renumbered(mut table: Table) -> Table {
    table.change("time_frame", |frame| {
        ["70", "50", "90"][frame.parse::<usize>().unwrap()].into()
    });
    table
}

#[test]
fn a_tf_file_gives_each_frame_its_number_its_run_and_its_start() {
    let (sample, mut pages) = sample(0.01);
    pages.retain(|page| orbit(page) != 1002);
    let (table, summary) = sample.unpacked(time_frames(&pages).concat(), "", 0);
    let expected = digits(&sample, |frame, time| frame != 1 || time > 445);
    assert_eq!(table.without(&["run", "lumi"]), renumbered(expected));
    assert_eq!(
        (table.column("run")[0], &summary["events"]),
        (&*RUN.to_string(), &json!(3))
    );

    // The table keeps the runs and the numbers, also behind another input.
    sample.write("unpacked.csv", table.to_string());
    let peaks = |input: &str| {
        let mut rows = sample.run(input).exits(0).table().rows;
        rows.sort();
        rows
    };
    assert_eq!(peaks("unpacked.csv"), peaks("input"));
    assert_eq!(peaks("input unpacked.csv"), peaks("input input"));
}

#[test]
fn damage_in_a_tf_file_costs_its_own_block() {
    let (sample, pages) = sample(0.01);
    let second = time_frames(&pages)[1].clone();
    let last_block = second
        .windows(8)
        .rposition(|bytes| bytes == b"DataHead")
        .unwrap()
        - 16;
    for (at, lost, cause) in [
        (0, false, "block_header"),
        (120 + 73, false, "block_header"),
        (last_block + 75, false, "block_length"),
        (last_block + 1, true, "block_header"),
    ] {
        let mut frames = time_frames(&pages);
        frames[1][at] ^= 0x10;
        let (table, summary) = sample.unpacked(frames.concat(), "", 3);
        let expected = digits(&sample, |frame, time| !lost || frame != 1 || time <= 445);
        assert_eq!(
            table.without(&["run", "lumi"]),
            renumbered(expected),
            "byte {at}"
        );
        assert_eq!(summary["damaged"], json!({cause: 1}), "byte {at}");
    }
    let whole = time_frames(&pages).concat();
    let cut = whole.len() - second.len() / 2;
    assert!(
        sample.unpacked(&whole[..cut], "", 3).1["damaged"]
            .get("truncated")
            .is_some()
    );
}

#[test]
fn frames_start_at_the_orbits_that_the_pages_mark() {
    let (sample, mut pages) = sample(0.01);
    pages
        .iter_mut()
        .filter(|page| orbit(page).is_multiple_of(2))
        .for_each(|page| page[33] |= 8);
    assert_eq!(
        sample.unpacked(pages.concat(), "", 0).0,
        sample.table("digits.csv")
    );

    pages.retain(|page| orbit(page) != 1000);
    let late = digits(&sample, |frame, time| frame > 0 || time > 445);
    for options in ["", "--set orbits_per_frame=2"] {
        assert_eq!(sample.unpacked(pages.concat(), options, 0).0, late);
    }

    // One mark does not tell where the frame before it began.
    pages.retain(|page| orbit(page) < 1004);
    let (table, summary) = sample.unpacked(pages.concat(), "", 3);
    assert_eq!(
        table,
        digits(&sample, |frame, _| frame == 1).without(&["time_frame"])
    );
    assert_eq!(summary["damaged"], json!({"orbit": 1}));
}

#[test]
fn a_gap_in_a_streams_page_counter_is_damage() {
    let sample = Sample::new(
        "tpc",
        "--raw --count 2 --channels 200 --occupancy 0.2 --set zs_version=2",
    );
    let pages = write::pages(&sample.bytes("pages.raw"));
    let second_orbit = pages.iter().position(|page| orbit(page) == 1).unwrap();
    for lost in [1, second_orbit] {
        let rest = [&pages[..lost], &pages[lost + 1..]].concat().concat();
        let (_, summary) = sample.unpacked(rest, "--config config.toml", 3);
        assert_eq!(
            summary["damaged"],
            json!({"page_missing": 1}),
            "page {lost}"
        );
    }
}

#[test]
fn a_frame_in_pieces_is_one_frame_with_the_same_peaks_from_pages_and_from_a_table() {
    let options = "--raw --count 1 --channels 2400 --occupancy 0.2 --set orbits_per_frame=8";
    let sample = Sample::new("tpc", options);
    let digits = sample.text("digits.csv");
    assert!(digits.lines().count() > 3 << 19);
    sample.command("unpack", "pages.raw -o again.csv").exits(0);
    assert!(sample.text("again.csv") == digits);
    sample
        .command("run", "digits.csv -o peaks.parquet")
        .exits(0);
    sample
        .command(
            "crosscheck",
            "pages.raw --against peaks.parquet --summary s.json",
        )
        .exits(0);
    let summary = sample.json("s.json");
    assert_eq!(
        [&summary["events"], &summary["items"]],
        [1, digits.lines().count() - 1]
    );
}

#[test]
fn a_synthetic_frame_too_large_to_hold_is_refused() {
    for size in [
        "--set orbits_per_frame=32768",
        "--channels all --occupancy 1 --set orbits_per_frame=32",
    ] {
        let sample = Sample::small("tpc");
        sample
            .bare(&format!("events tpc -o large {size}"))
            .exits(2)
            .says("lower");
    }
}
