//! Conditions as the experiments' tools write them: names with intervals, error columns, XML and CCDB's maps.

use pulsegate_kernels::ecal::DetId;
use pulsegate_kernels::tpc::{Pad, SECTORS};

use crate::containers::write::{Packing, RootFile, record};
use crate::support::{Sample, Table};

/// The sample's digis, with the run that `run_of` gives each event.
fn with_runs(sample: &Sample, run_of: impl Fn(u32) -> u32) {
    let mut table = sample.table("digis.csv");
    table.header.push("run".into());
    for row in &mut table.rows {
        row.push(run_of(row[0].parse().unwrap()).to_string());
    }
    sample.write("runs.csv", table.to_string());
}

/// The energies and the statuses of one event.
fn of_event(table: &Table, event: u32) -> Vec<Vec<String>> {
    let mut rows = table.select(&["event", "energy", "status"]).rows;
    rows.retain(|row| row[0] == event.to_string());
    rows
}

fn lacks_conditions(table: &Table, event: u32) -> bool {
    of_event(table, event)
        .iter()
        .all(|row| row[2] == "no_conditions")
}

/// An ECAL sample, its results, and those with every intercalibration at 1.25.
fn recalibrated() -> (Sample, Table, Table) {
    let sample = Sample::new("ecal", "--count 4 --channels 60 --occupancy 1");
    let (before, original) = (
        Table::parse(&sample.results()),
        sample.text("conditions/crystals.csv"),
    );
    let mut crystals = Table::parse(&original);
    crystals.change("intercalib", |_| "1.25".into());
    sample.write("conditions/crystals.csv", crystals.to_string());
    let after = Table::parse(&sample.results());
    sample.write("conditions/crystals.csv", original);
    assert_ne!(before, after);
    (sample, before, after)
}

/// One text for each crystal, from its detid and its `x y z`.
fn by_crystal(sample: &Sample, text: impl Fn(u32, [i32; 3]) -> String) -> String {
    let of_id = |id: &str| {
        let id: u32 = id.parse().unwrap();
        assert!(DetId(id).position().is_some());
        let field = |low: u32, width: u32| (id >> low & ((1 << width) - 1)) as i32;
        match id >> 25 & 7 {
            1 => text(id, [(2 * field(16, 1) - 1) * field(9, 7), field(0, 9), 0]),
            _ => text(id, [field(7, 7), field(0, 7), 2 * field(14, 1) - 1]),
        }
    };
    sample
        .table("conditions/crystals.csv")
        .column("detid")
        .into_iter()
        .map(of_id)
        .collect()
}

#[test]
fn each_event_gets_the_dump_of_its_run_and_no_other() {
    let (sample, before, after) = recalibrated();
    let own = sample
        .table("conditions/crystals.csv")
        .select(&["detid", "intercalib"])
        .dump();
    let name = |interval| format!("conditions/dump_EcalIntercalibConstants__since_{interval}.dat");
    sample.write(
        &name("00000100_till_00000199"),
        by_crystal(&sample, |id, _| format!("{id} 1.25\n")),
    );
    sample.write(&name("00000300_till_18446744073709551615"), own);
    with_runs(&sample, |event| [199, 300, 200, 100][event as usize - 1]);
    let found = sample.run("runs.csv").exits(3).says("run 200").table();
    for (event, expected) in [(1, &after), (2, &before), (4, &after)] {
        assert_eq!(of_event(&found, event), of_event(expected, event));
    }
    assert!(lacks_conditions(&found, 3));
    assert_eq!(found.column("conditions")[0], "base#100");
    assert!(lacks_conditions(
        &sample.run("digis.csv").exits(3).table(),
        1
    ));
}

#[test]
fn a_dump_may_hold_between_two_times() {
    let (sample, _, after) = recalibrated();
    let mut times = sample.table("digis.csv").select(&["time"]).rows.concat();
    times.dedup();
    let name = format!(
        "conditions/dump_EcalIntercalibConstants__since_{}_till_{}.dat",
        times[1], times[2]
    );
    sample.write(&name, by_crystal(&sample, |id, _| format!("{id} 1.25\n")));
    let found = sample.run("digis.csv").exits(3).table();
    assert!(lacks_conditions(&found, 1) && lacks_conditions(&found, 4));
    assert!(
        [2, 3]
            .iter()
            .all(|&event| of_event(&found, event) == of_event(&after, event))
    );
}

#[test]
fn hcals_dumps_hold_for_the_run_in_their_name() {
    let sample = Sample::small("hcal");
    let expected = Table::parse(&sample.results());
    for file in Vec::from_iter(sample.path("conditions").read_dir().unwrap()) {
        let name = file.unwrap().file_name().into_string().unwrap();
        if let Some(table) = name.strip_suffix(".txt") {
            let dumped = sample.path(&format!("conditions/Dump{table}_v7.02_offline_Run1.txt"));
            std::fs::rename(sample.path(&format!("conditions/{name}")), dumped).unwrap();
        }
    }
    let extras = ["run", "lumi", "conditions"];
    assert_eq!(
        sample.run("events.raw").exits(0).table().without(&extras),
        expected
    );
    assert_eq!(
        sample
            .run("digis.csv")
            .exits(0)
            .says("for run 1")
            .table()
            .without(&extras),
        expected
    );
    with_runs(&sample, |event| event);
    let found = sample.run("runs.csv").exits(3).table();
    assert!(of_event(&found, 1) == of_event(&expected, 1) && lacks_conditions(&found, 2));
}

#[test]
fn an_error_beside_the_value_is_passed_over() {
    let (sample, _, after) = recalibrated();
    let rows: [fn(u32, [i32; 3]) -> String; 3] = [
        |_, [x, y, z]| format!("{x} {y} {z} 1.25 0.0275006\n"),
        |id, [x, y, z]| format!("{x} {y} {z} 1.25 999 {id}\n"),
        |id, _| format!("{id} 1.25 0.02\n"),
    ];
    for row in rows {
        let text = format!(
            "\x1b[?1034h# status = used/unused\n{}",
            by_crystal(&sample, row)
        );
        sample.write("conditions/EcalIntercalibConstants_2012D.dat", text);
        assert_eq!(Table::parse(&sample.results()), after);
    }
    let text = by_crystal(&sample, |_, [x, y, z]| format!("{x},{y},{z},1,25\n"));
    sample.write("conditions/EcalIntercalibConstants_2012D.dat", text);
    sample.run("digis.csv").exits(2).says("decimal marks");
}

/// Spoils a table at random. It must be refused by its name, or give results that `are_right`.
fn flip_bits(sample: &Sample, name: &str, whole: &[u8], are_right: impl Fn(&str) -> bool) {
    use rand::{RngExt, SeedableRng};
    let mut dice = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for _ in 0..20 {
        let mut bytes = whole.to_vec();
        bytes[dice.random_range(0..whole.len())] ^= 1 << dice.random_range(0..8);
        sample.write(name, bytes);
        let run = sample
            .run(sample.table_name())
            .finish()
            .with_status(&[0, 2, 3]);
        assert!(
            if run.status == Some(2) {
                run.stderr.contains(name)
            } else {
                are_right(&run.stdout)
            },
            "{}",
            run.stderr
        );
    }
}

#[test]
fn both_of_ecals_xml_formats_are_read() {
    let (sample, _, after) = recalibrated();
    let cells: [fn(u32, [i32; 3]) -> String; 2] = [
        |_, [x, y, z]| match z {
            0 => format!("<Cell eta_index=\"{x}\" phi_index=\"{y}\" scale_factor=\"1.25\"/>\n"),
            _ => format!("<Cell x_index='{x}' y_index='{y}' z_index='{z}' scale_factor='1.25'/>\n"),
        },
        |_, [x, y, z]| match z {
            0 => format!("<cell iEta=\"{x}\" iPhi=\"{y}\"><Value>1.25</Value></cell>"),
            _ => format!(
                "<cell ix=\"{x}\" iy=\"{y}\" zside=\"{z}\">\n <Value> 1.25 </Value>\n</cell>"
            ),
        },
    ];
    let name = "conditions/EcalIntercalibConstants_startup.xml";
    for cell in cells {
        let text = format!(
            "<?xml version=\"1.0\" ?>\n<Top><!-- note -->{}</Top>\n",
            by_crystal(&sample, cell)
        );
        sample.write(name, &text);
        assert_eq!(Table::parse(&sample.results()), after);
        for length in (1..text.len() - 2).step_by(331) {
            sample.write(name, &text[..length]);
            sample.run("digis.csv").exits(2).says("startup.xml");
        }
        flip_bits(&sample, name, text.as_bytes(), |_| true);
        sample.write(name, text.replacen("1.25", "1,25", 1));
        sample
            .run("digis.csv")
            .exits(2)
            .says("line 2")
            .says("`1,25` is not a finite number");
    }
    sample.write(
        name,
        "<boost_serialization><item>1</item></boost_serialization>",
    );
    sample.run("digis.csv").exits(2).says("conddb_dumper");

    sample.remove(name);
    let pair = "<EcalADCToGeVConstant><BarrelValue>0</BarrelValue><EndcapValue>0</EndcapValue></EcalADCToGeVConstant>";
    sample.write("conditions/EcalADCToGeVConstant.xml", pair);
    assert!(
        Table::parse(&sample.results())
            .column("energy")
            .iter()
            .all(|energy| ["0", "-0", "-1"].contains(energy))
    );
}

fn measured_gain(pad: Pad) -> f32 {
    0.7 + (pad.sector() + pad.row() + pad.pad()) as f32 % 7.0 / 8.0
}

fn ccdb_download(path: &str) -> Vec<u8> {
    let mut arrays = Vec::new();
    for (first, count) in [(0, 5280), (5280, 9280)] {
        for sector in 0..SECTORS {
            arrays.extend((count as u32).to_be_bytes());
            arrays.extend(
                Pad::in_sector(sector)
                    .skip(first)
                    .take(count)
                    .flat_map(|pad| measured_gain(pad).to_be_bytes()),
            );
        }
    }
    let vector = record(
        0x4009,
        &[
            &[0, 0, 1, 2, 3, 4, 0, 0, 0, 72],
            &record(9, &[b"names"]),
            &record(9, &[&arrays]),
        ],
    );
    let mut file = RootFile::new(Packing::Zlib);
    file.object(
        "o2::tpc::CalDet<float>",
        "ccdb_object",
        &record(1, &[&record(9, &[b"GainMap"]), &vector]),
    );
    file.object("o2::ccdb::CCDBQuery", "ccdb_query", path.as_bytes());
    file.bytes()
}

#[test]
fn the_gain_map_is_read_as_ccdb_gives_it() {
    let sample = Sample::new("tpc", "--count 1 --channels 30000 --occupancy 0.0005");
    let row = |pad: Pad| {
        format!(
            "{},{},{},{}\n",
            pad.sector(),
            pad.row(),
            pad.pad(),
            1.0 / measured_gain(pad)
        )
    };
    let rows: String = (0..3).flat_map(Pad::in_sector).map(row).collect();
    sample.write(
        "conditions/pad_gain.csv",
        format!("sector,row,pad,gain\n{rows}"),
    );
    let (expected, download) = (sample.results(), ccdb_download("TPC/Calib/PadGainFull"));
    crate::support::offer_as_seed("ccdb", &download);
    sample.remove("conditions/pad_gain.csv");
    for name in [
        "conditions/TPC/Calib/PadGainFull/snapshot.root",
        "conditions/snapshot.root",
    ] {
        sample.write(name, &download);
        assert!(sample.results() == expected);
        for length in (20..download.len() - 200).step_by(download.len() / 7) {
            sample.write(name, &download[..length]);
            sample.run("digits.csv").exits(2).says("snapshot.root");
        }
        flip_bits(&sample, name, &download, |results| results == expected);
        sample.remove(name);
    }
    sample.write(
        "conditions/snapshot.root",
        ccdb_download("TPC/Calib/PadGainResidual"),
    );
    sample
        .run("digits.csv")
        .exits(2)
        .says("was not downloaded from TPC/Calib/PadGainFull");
}
