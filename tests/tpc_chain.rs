//! The TPC's whole chain in hardware, through the command line.

use pulsegate_kernels::tpc::{Pad, region_of_row};

use crate::support::{Sample, Table};
use crate::vectors::Case;

const CRU: &str = include_str!("../examples/tpc-cru.toml");

/// Two frames. Pad 10 fires in 600 bins of the first, and pad 40 has a peak in each.
fn noisy_pad() -> Sample {
    let sample = Sample::small("tpc");
    let noise =
        (0..600).map(|time| format!("0,0,3,10,{time},{}\n", 20 + 30 * u32::from(time % 10 == 5)));
    let peaks = "0,0,3,40,700,90\n1,0,3,10,5,90\n1,0,3,40,7,90\n";
    sample.write(
        "noisy.csv",
        format!(
            "time_frame,sector,row,pad,time,charge\n{}{peaks}",
            String::from_iter(noise)
        ),
    );
    sample
}

#[test]
fn each_form_of_the_noisy_pad_check_gives_its_own_peaks_on_every_backend() {
    let sample = noisy_pad();
    // Those of the noisy pad in each frame.
    for (design, expected) in [
        ("version = 1", [0, 1]),
        ("noisy_pads = 'Previous'", [61, 0]),
        ("noisy_pads = 'mask'", [61, 1]),
    ] {
        sample.write("design.toml", format!("{design}\nlanes = 22"));
        let run = |backend| {
            sample
                .bare(&format!(
                    "run tpc noisy.csv --design design.toml --backend {backend}"
                ))
                .exits(0)
        };
        let peaks = run("fixed").table().select(&["time_frame", "pad"]).rows;
        let count = |frame, pad| peaks.iter().filter(|row| **row == [frame, pad]).count();
        assert_eq!([count("0", "10"), count("1", "10")], expected, "{design}");
        assert_eq!([count("0", "40"), count("1", "40")], [1, 1]);
        assert!(
            ["rtl", "opencl-fixed"]
                .iter()
                .all(|backend| run(backend).stdout == run("fixed").stdout),
            "{design}"
        );
    }
}

#[test]
fn the_shipped_tables_mask_a_noisy_pad_and_generate_names_the_cheap_forms() {
    let sample = noisy_pad();
    sample.write("empty/noisy_pads.csv", "sector,row,pad\n");
    let said = sample
        .bare("generate tpc --conditions empty --input noisy.csv --bench-beats 60000 -o ip")
        .exits(0)
        .stdout;
    assert!(
        said.contains("23 Mbit") && said.contains("noisy_pads = \"previous\""),
        "{said}"
    );
    let (image, control) = (
        sample.text("ip/tables/region0.hex"),
        sample.text("ip/tb/control.hex"),
    );
    assert!(
        image
            .lines()
            .skip(1)
            .chain(["00000010 00000001"])
            .eq(control.lines())
    );
    let expected = sample.text("ip/tb/expected.hex");
    let with_peaks = expected
        .lines()
        .filter(|beat| beat[1..].contains(|digit| digit != '0'));
    assert_eq!(with_peaks.count(), 3);
}

#[test]
fn the_check_is_sized_to_the_settings_unless_the_design_fixes_it() {
    let sample = noisy_pad();
    let longer = "run tpc noisy.csv --set fragment_length=4000 --backend";
    let run = |rest: &str| sample.bare(&format!("{longer} {rest}"));
    assert_eq!(
        run("fixed").exits(0).stdout,
        run("reference").exits(0).stdout
    );
    sample.bare("generate tpc -o ip").exits(0);
    let refused = run("fixed --design ip/design.toml").exits(2);
    refused.says(
        "the 3992 time bins of the noisy-pad check at `fragment_length` 4000: `noisy_bins` is 992",
    );
}

#[test]
fn clusters_from_the_design_are_upstreams_within_one_unit() {
    let sample = Sample::small("tpc");
    sample.write("design.toml", CRU.replace("\"previous\"", "\"exact\""));
    for case in Case::all("tpc")
        .into_iter()
        .filter(|case| case.folder.join("clusters.csv").exists())
    {
        let run = |backend: &str| {
            let run = case
                .command("run")
                .args(backend.split(' '))
                .option("--design", sample.path("design.toml"));
            let peaks = run
                .option("--clusters", sample.path("found.csv"))
                .exits(0)
                .stdout;
            (peaks, sample.text("found.csv"))
        };
        let (name, fixed) = (case.folder.display(), run("--backend fixed"));
        assert!(run("--backend opencl-fixed") == fixed, "{name}");
        // The others have thousands of time bins.
        if ["pbpb_dense", "noisy_auto", "cutoffs"]
            .iter()
            .any(|short| case.folder.ends_with(short))
        {
            assert!(
                run("--backend rtl --simulator verilator") == fixed,
                "{name}"
            );
        }
        let (found, expected) = (
            Table::parse(&fixed.1),
            Table::read(&case.folder.join("clusters.csv")),
        );
        assert_eq!(found.rows.len(), expected.rows.len(), "{name}");
        for column in &expected.header {
            let number = |text: &str| text.parse::<u32>().unwrap();
            let pairs = found
                .column(column)
                .into_iter()
                .zip(expected.column(column));
            let worst = pairs
                .map(|(ours, theirs)| number(ours).abs_diff(number(theirs)))
                .max();
            assert!(
                worst <= Some(column.ends_with("_packed").into()),
                "{name}: {column}"
            );
        }
    }
}

/// Region 6 has the longest time bin. Its pads come on 40 links, each with 40 pads in turn.
fn write_link_order(sample: &Sample) {
    let pads = Pad::in_sector(0)
        .filter(|pad| region_of_row(pad.row()) == 6)
        .enumerate();
    let rows =
        pads.map(|(at, pad)| format!("{},{},{},{}\n", pad.row(), pad.pad(), at % 40, at / 40));
    sample.write(
        "links/link_order.csv",
        format!("row,pad,beat,lane\n{}", String::from_iter(rows)),
    );
}

#[test]
fn the_readout_cards_design_takes_at_most_47_cycles_a_time_bin() {
    let sample = Sample::small("tpc");
    sample.write("cru.toml", CRU);
    write_link_order(&sample);
    // 8 frames of 32 bins, with 33 peaks a bin.
    let bins = (0..8).flat_map(|frame| (0..32).map(move |time| (frame, time)));
    let rows = bins.flat_map(|(frame, time)| {
        let pads = (97..108)
            .flat_map(move |row| (0..3).map(move |third| (row, 30 * third + time % 8 * 3)));
        pads.map(move |(row, pad)| format!("{frame},0,{row},{pad},{time},50\n"))
    });
    sample.write(
        "busy.csv",
        format!(
            "time_frame,sector,row,pad,time,charge\n{}",
            String::from_iter(rows)
        ),
    );
    let run = "run tpc busy.csv --conditions links --design cru.toml --backend rtl --summary s.json --clusters c.csv";
    sample.bare(run).exits(0);
    assert_eq!(sample.table("c.csv").rows.len(), 8 * 32 * 33);
    let cycles = sample.json("s.json")["cycles"].as_u64().unwrap();
    assert!(cycles <= 47 * 8 * 32, "{cycles}");
}

#[test]
fn a_link_order_that_cannot_hold_is_refused() {
    let sample = noisy_pad();
    sample.write("cru.toml", CRU);
    for (line, complaint) in [
        (
            "97,0,44,0",
            "row 97, pad 0 is in beat 44, lane 0, and region 6 has 44 beats of 48 lanes",
        ),
        (
            "97,0,1,0",
            "line 3: beat 1, lane 0 of this region already has row 97, pad 0",
        ),
        (
            "97,1,43,0",
            "line 3: an earlier line gave row 97, pad 1 another beat or lane",
        ),
        ("97,94,0,0", "line 2: there is no row 97, pad 94"),
        ("", "row 97, pad 0 is missing"),
    ] {
        write_link_order(&sample);
        sample.edit("links/link_order.csv", |text| {
            text.replacen("97,0,0,0", line, 1)
        });
        sample
            .bare("run tpc noisy.csv --conditions links --design cru.toml --backend fixed")
            .exits(2)
            .says(complaint);
    }
    write_link_order(&sample);
    sample
        .bare("run tpc noisy.csv --conditions links --backend fixed")
        .exits(0)
        .says("link_order.csv has no effect");
}
