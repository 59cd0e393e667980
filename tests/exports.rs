//! Conditions as the experiments' own tools export them.

use std::fmt::Write;

use pulsegate_kernels::ecal::DetId;

use crate::support::{Sample, Table};

#[test]
fn hcal_dumps_may_hold_other_detectors_and_older_forms() {
    let sample = Sample::small("hcal");
    let expected = sample.results();
    sample.remove("conditions/pulse_shapes.csv");
    let others = "30 1 1 HF 1.5 4910781\n1 1 -99 CALIB_HB x\n-1 3 -99 ZDC_EM\n5 5 -99 HT 0 0\n";
    for name in [
        "Gains",
        "Pedestals",
        "QIEData",
        "RecoParams",
        "ChannelQuality",
    ] {
        sample.edit(&format!("conditions/{name}.txt"), |text| text + others);
    }
    sample.edit("conditions/QIEData.txt", |text| {
        format!("SHAPE -1 0 1 2\n{text}")
    });
    sample.edit("conditions/PedestalWidths.txt", |text| {
        let triangle = [0, 1, 2, 3, 4, 8, 9, 12, 13, 14, 16, 17, 18, 19];
        let rows = text
            .lines()
            .skip(2)
            .map(|line| Vec::from_iter(line.split(' ')));
        let rows = rows.map(|fields| triangle.map(|field| fields[field]).join(" ") + "\n");
        format!("#U fC\n{}", String::from_iter(rows))
    });
    assert!(sample.results() == expected);
}

/// Replaces every CSV file but the weights with `conddb_dumper`'s tables, apart from the laser's ratios.
fn dump_ecal(sample: &Sample) -> Table {
    let (crystals, front_ends) = (
        sample.table("conditions/crystals.csv"),
        sample.table("conditions/frontend.csv"),
    );
    let tables: [(&str, &Table, &[&str]); 8] = [
        ("IntercalibConstants", &crystals, &["intercalib"]),
        ("TimeCalibConstants", &crystals, &["time_calib"]),
        ("ChannelStatus", &crystals, &["channel_status"]),
        ("LaserAlphas", &crystals, &["laser_alpha"]),
        ("LaserAPDPNRatiosRef", &crystals, &["laser_ref"]),
        (
            "LaserAPDPNRatios",
            &crystals,
            &["laser_p1", "laser_p2", "laser_p3"],
        ),
        (
            "Pedestals",
            &front_ends,
            &[
                "mean_x12",
                "gain6_over1",
                "mean_x6",
                "gain6_over1",
                "mean_x1",
                "gain6_over1",
            ],
        ),
        ("GainRatios", &front_ends, &["gain12_over6", "gain6_over1"]),
    ];
    for (record, table, columns) in tables {
        let mut table = table.select(&[&["detid"], columns, &["detid"]].concat());
        table.change("detid", |id| {
            let (x, y, z) = DetId(id.parse().unwrap()).position().unwrap().coordinates();
            format!("{x} {y} {z}")
        });
        sample.write(&format!("conditions/dump_Ecal{record}.dat"), table.dump());
    }
    sample.write(
        "conditions/dump_EcalADCToGeVConstant.dat",
        "EB= 0.040000  EE= 0.070000\n",
    );
    sample.write(
        "conditions/dump_EcalTimeOffsetConstant.dat",
        "EB=0.3 EE=-0.4\n",
    );
    for name in ["crystals", "frontend", "global"] {
        sample.remove(&format!("conditions/{name}.csv"));
    }
    crystals
}

/// A sample without linear corrections, which no export has.
fn ecal_sample() -> Sample {
    let sample = Sample::new("ecal", "--count 50 --channels 60");
    let mut crystals = sample.table("conditions/crystals.csv");
    let (reference, first) = (crystals.index("laser_ref"), crystals.index("linear_p1"));
    for row in &mut crystals.rows {
        let reference = row[reference].clone();
        row[first..first + 3].fill(reference);
    }
    sample.write("conditions/crystals.csv", crystals.to_string());
    sample.edit("config.toml", |text| {
        text.replace("optional = false", "optional = true")
    });
    sample
}

#[test]
fn conddb_dumper_tables_give_the_same_hits() {
    let sample = ecal_sample();
    let expected = sample.results();
    dump_ecal(&sample);
    assert!(sample.results() == expected);
    let strict = sample.run("digis.csv --set linear_corrections_optional=false");
    strict.exits(2).says("has no EcalLinearCorrections");

    let name = "conditions/dump_EcalLaserAlphas.dat";
    sample.edit(name, |text| text + "1 1 0 1.52 838926850\n");
    sample
        .run("digis.csv")
        .exits(2)
        .says("line 61: field 5 `838926850` is not crystal");
    sample.remove(name);
    sample
        .run("digis.csv")
        .exits(2)
        .says("an export of laser_alpha, is missing");
}

#[test]
fn a_laser_dump_switches_with_the_event_time() {
    const START: u64 = 1_700_000_000;
    let sample = ecal_sample();
    let (mut regions, crystals) = (
        sample.table("conditions/regions.csv"),
        sample.table("conditions/crystals.csv"),
    );
    let (mut dump, mut by_interval) = (String::new(), Vec::new());
    // The events come 97 s apart, so the 21st is the first of the second interval.
    for (begin, end, order) in [
        (0, 1940, ["laser_p1", "laser_p2", "laser_p3"]),
        (1940, 3880, ["laser_p3", "laser_p1", "laser_p2"]),
    ] {
        let (begin, end) = (START + begin, START + end);
        write!(dump, "T {begin} {end}").unwrap();
        for (index, row) in regions.rows.iter_mut().enumerate() {
            let middle = begin + 500 + index as u64;
            row[1..4].clone_from_slice(&[begin, middle, end].map(|time| (time << 32).to_string()));
            write!(dump, " {middle}").unwrap();
        }
        let ratios = crystals.select(&[&["detid"], &order[..]].concat());
        dump += &String::from_iter(ratios.dump().lines().map(|line| format!("\nP {line}")));
        dump += "\n";
        let mut renamed = crystals.clone();
        for (i, name) in order.iter().enumerate() {
            renamed.header[crystals.index(name)] = format!("laser_p{}", i + 1);
        }
        sample.write("conditions/crystals.csv", renamed.to_string());
        sample.write("conditions/regions.csv", regions.to_string());
        by_interval.push((format!("@{begin}"), Table::parse(&sample.results())));
    }
    dump_ecal(&sample);
    sample.remove("conditions/regions.csv");
    sample.write("conditions/laser_dump.txt", dump);
    let found = sample
        .run("digis.csv")
        .exits(3)
        .says("covers event 42")
        .table();
    for (index, row) in found.rows.iter().enumerate() {
        let (name, row) = row.split_last().unwrap();
        let interval = match row[0].parse::<u32>().unwrap() {
            ..=20 => &by_interval[0],
            21..=41 => &by_interval[1],
            _ => {
                assert_eq!((name.as_str(), row[6].as_str()), ("", "no_conditions"));
                continue;
            }
        };
        assert_eq!((name, row), (&interval.0, &interval.1.rows[index][..]));
    }
}
