//! `--coordinates`, and `trace` by them.

use super::numbers;
use crate::support::{Sample, Table};

#[test]
fn ids_have_the_coordinates_that_cmssw_gives_them() {
    let sample = Sample::small("hcal");
    let ids = [
        ("0x43103801", "HB,-14,1,1"),
        ("0x42004701", "HB,-14,1,1"),
        ("0x45787448", "HE,29,72,7"),
        ("0x47403c05", "HO,-15,5,4"),
        ("0x4928a447", "HF,41,71,2"),
        ("0x00000007", ",,,"),
    ];
    let rows = ids.map(|(id, _)| format!("1,{id},8000 0001\n")).concat();
    sample.write("ids.csv", format!("event,detid,words\n{rows}"));
    let table = sample
        .bare("unpack hcal ids.csv --coordinates")
        .exits(0)
        .table();
    let found = table.select(&["subdetector", "ieta", "iphi", "depth"]).rows;
    assert_eq!(
        Vec::from_iter(found.iter().map(|row| row.join(","))),
        ids.map(|(_, at)| at)
    );

    sample.write(
        "ids.csv",
        "event,time,detid,samples\n1,5,0x3200ab68,1001\n1,5,0x340040b2,1001\n",
    );
    let table = sample
        .bare("unpack ecal ids.csv --coordinates")
        .exits(0)
        .table();
    let found = table
        .select(&["subdetector", "ieta", "iphi", "ix", "iy", "iz"])
        .rows;
    assert_eq!(
        [found[0].join(","), found[1].join(",")],
        ["EB,-85,360,,,", "EE,,,1,50,1"]
    );
}

#[test]
fn coordinates_only_add_columns_in_every_format() {
    const ADDED: [&str; 7] = ["subdetector", "ieta", "iphi", "depth", "ix", "iy", "iz"];
    for sample in ["hcal", "ecal"].map(Sample::small) {
        let plain = sample.run("events.raw").exits(0).table();
        let placed = sample.run("events.raw --coordinates").exits(0).table();
        assert!(placed.without(&ADDED) == plain && placed.has("iphi"));
        for ending in ["csv", "parquet", "root"] {
            let unpack = format!("events.raw --coordinates -o placed.{ending}");
            sample.command("unpack", &unpack).exits(0);
            let run = format!("placed.{ending} --coordinates -o hits.{ending}");
            sample.run(&run).exits(0);
            let check =
                format!("events.raw --backend reference --against hits.{ending} --tolerance exact");
            sample.command("crosscheck", &check).exits(0);
        }
        assert!(sample.table("hits.csv") == placed);
    }
    let sample = Sample::small("tpc");
    sample
        .run("digits.csv --coordinates")
        .exits(2)
        .says("--coordinates is for hcal and ecal");
}

fn traced(sample: &Sample, hits: &Table, row: usize, names: &[&str]) -> String {
    let options = names
        .iter()
        .map(|name| format!(" --{name} {}", hits.column(name)[row]));
    let arguments = format!("digis.csv{}", String::from_iter(options));
    sample.command("trace", &arguments).exits(0).stdout
}

#[test]
fn trace_takes_a_channel_by_its_coordinates() {
    for (kernel, subdetector, names) in [
        ("hcal", "HE", &["event", "ieta", "iphi", "depth"][..]),
        ("ecal", "EB", &["event", "ieta", "iphi"]),
        ("ecal", "EE", &["event", "ix", "iy", "iz"]),
    ] {
        let sample = Sample::small(kernel);
        let hits = sample.run("digis.csv --coordinates").exits(0).table();
        let signed = hits.column(if subdetector == "EE" { "iz" } else { "ieta" });
        let is_wanted = |(part, side): (&str, &str)| part == subdetector && side.starts_with('-');
        let row = hits
            .column("subdetector")
            .into_iter()
            .zip(signed)
            .rposition(is_wanted)
            .unwrap();
        let by_coordinates = traced(&sample, &hits, row, names);
        assert!(by_coordinates == traced(&sample, &hits, row, &["event", "detid"]));
        assert!(
            by_coordinates
                .lines()
                .next()
                .unwrap()
                .contains(&format!("({subdetector} "))
        );
    }
}

#[test]
fn coordinates_that_name_no_single_channel_are_refused() {
    let sample = Sample::new("hcal", "--count 1 --channels all --occupancy 1 --energy 0");
    assert_eq!(numbers(&sample.table("truth.csv"), "energy").len(), 23_328);
    let trace = |options: &str| sample.command("trace", &format!("digis.csv {options}"));
    for (options, cause) in [
        (
            "--ieta 16 --iphi 1 --depth 1",
            "in both HB and HE; choose with --subdetector",
        ),
        (
            "--ieta 3 --iphi 1",
            "by --ieta --iphi --depth, or by --detid",
        ),
        ("--ix 3 --iy 1 --iz 1", "by --ieta --iphi --depth"),
        (
            "--ieta 0 --iphi 1 --depth 1",
            "nothing at ieta 0, iphi 1, depth 1",
        ),
        (
            "--ieta 1 --iphi 1 --depth 1 --subdetector EB",
            "subdetector `EB`",
        ),
        ("--ieta 1 --detid 5", "cannot be used with"),
    ] {
        trace(options).exits(2).says(cause);
    }
    let chosen = trace("--ieta 16 --iphi 1 --depth 1 --subdetector he").exits(0);
    assert!(chosen.stdout.contains("(HE ieta 16, iphi 1, depth 1)"));
}
