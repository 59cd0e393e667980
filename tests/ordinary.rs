//! Files as people save and type them give the results of the clean ones.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::support::{KERNELS, Sample, Table, gzip};

/// As a spreadsheet with a decimal comma saves it, after some editing.
fn as_a_spreadsheet(text: String) -> String {
    let mut table = Table::parse(&text);
    for name in table.header.clone() {
        match name.as_str() {
            "detid" => table.change(&name, |id| format!("{:#X}", id.parse::<u32>().unwrap())),
            "event" | "row" | "region" => table.change(&name, |number| format!("{number}.0")),
            _ => {}
        }
    }
    table
        .header
        .iter_mut()
        .for_each(|name| *name = name.to_uppercase().replace('_', " "));
    let line = |row: &Vec<String>, note: &str| {
        let fields = row
            .iter()
            .rev()
            .map(|field| format!("\"{}\";", field.replace('.', ",")));
        format!("{}{note}\r\n", String::from_iter(fields))
    };
    let rows = table.rows.iter().map(|row| line(row, "\"a; b\""));
    format!(
        "\u{feff}Run 1;\r\n\r\n{}{};;\r\n",
        line(&table.header, "Note"),
        String::from_iter(rows)
    )
}

fn as_typed(dump: String) -> String {
    format!(
        "\u{feff}{}\r\n",
        dump.to_lowercase()
            .replace(' ', "\t")
            .replace('\n', " \r\n\r\n")
    )
}

#[test]
fn every_table_may_be_saved_another_way() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        let run = || {
            [sample.table_name(), sample.raw_name()].map(|input| sample.run(input).exits(0).stdout)
        };
        let clean = run();
        let tables = sample.path("conditions").read_dir().unwrap();
        let names =
            tables.map(|entry| format!("conditions/{}", entry.unwrap().file_name().display()));
        let times = Some("events.csv".to_owned()).filter(|_| kernel == "ecal");
        let names: Vec<String> = names.collect();
        for name in names
            .iter()
            .cloned()
            .chain([sample.table_name().to_owned()])
            .chain(times)
        {
            sample.edit(
                &name,
                if name.ends_with(".csv") {
                    as_a_spreadsheet
                } else {
                    as_typed
                },
            );
        }
        sample.edit("config.toml", |text| {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
        });
        assert!(run() == clean, "{kernel}");
        for name in &names {
            let file = name.trim_start_matches("conditions/").to_uppercase();
            sample.write(&format!("conditions/{file}.gz"), gzip(&sample.bytes(name)));
            sample.remove(name);
        }
        assert!(run() == clean, "{kernel}");
    }
}

#[test]
fn the_kind_of_input_is_told_from_its_content() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        for name in [sample.table_name(), sample.raw_name()] {
            let (expected, bytes) = (sample.run(name).exits(0).stdout, sample.bytes(name));
            sample.write("input.dat", gzip(&bytes));
            assert!(sample.run("input.dat").exits(0).stdout == expected);
            for input in [gzip(&bytes), bytes] {
                assert!(sample.run("-").feed(&input).with_status(&[0]).stdout == expected);
            }
        }
    }
}

#[test]
fn tpc_digits_may_come_in_any_order_and_without_frames() {
    let sample = Sample::new("tpc", "--count 3 --set orbits_per_frame=2 --channels 300");
    let (expected, mut digits) = (sample.results(), sample.table("digits.csv"));
    digits.rows.shuffle(&mut ChaCha8Rng::seed_from_u64(1));
    sample.write("digits.csv", digits.to_string());
    assert!(sample.results() == expected);

    let frames = Vec::from_iter(
        digits
            .column("time_frame")
            .iter()
            .map(|f| f.parse::<u32>().unwrap()),
    );
    let mut frames = frames.into_iter();
    digits.change("time", |time| {
        (time.parse::<u32>().unwrap() + 891 * frames.next().unwrap()).to_string()
    });
    sample.write("digits.csv", digits.without(&["time_frame"]).to_string());
    assert!(sample.results() == expected);
}

#[test]
fn several_inputs_go_in_one_run() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        sample.write("empty", "");
        let one = Table::parse(&sample.results());
        let inputs = format!("{} empty {}", sample.raw_name(), sample.table_name());
        let all = sample
            .run(&inputs)
            .exits(0)
            .says("empty holds no")
            .table()
            .without(&["run", "lumi"]);
        // The TPC's table numbers its frames itself.
        assert!(all.rows == [&one.rows[..], &one.rows].concat(), "{kernel}");
        if kernel == "tpc" {
            // The first file has three frames, and the empty one is a frame too.
            let counted = sample.run("digits.csv empty pages.raw").exits(0).table();
            assert_eq!(counted.column("time_frame").last(), Some(&"6"));
        }
    }
}

#[test]
fn slips_get_the_nearest_name() {
    let sample = Sample::small("hcal");
    sample
        .run("digis.csv --set ts4_tresh=1")
        .exits(2)
        .says("did you mean `ts4_thresh`");
    sample
        .command("run", "digis.csv --backend refrence")
        .exits(2)
        .says("did you mean `reference`");
    let check = |options| {
        sample
            .command("crosscheck", &format!("digis.csv {options}"))
            .exits(2)
    };
    check("--against fixd").says("did you mean `fixed`");
    check("--tolerance exakt").says("did you mean `exact`");
    sample.edit("digis.csv", |text| text.replace("detid", "detld"));
    sample
        .run("digis.csv")
        .exits(2)
        .says("digis.csv, line 1: no column `detid`; is `detld` meant");

    let sample = Sample::small("tpc");
    std::fs::rename(
        sample.path("conditions/pad_gain.csv"),
        sample.path("conditions/pad_gian.csv"),
    )
    .unwrap();
    sample
        .run("digits.csv")
        .exits(2)
        .says("did you mean `pad_gain.csv`");
}

#[test]
fn a_setting_changes_the_results_under_either_spelling() {
    for (kernel, ours, theirs) in [
        ("hcal", "ts4_thresh=2", "ts4Thresh=2.0"),
        ("ecal", "eb_laser_min=1.2", "EBLaserMIN=1.2"),
        ("tpc", "cf_qmax_cutoff=20", "cfQMaxCutoff=20.0"),
    ] {
        let sample = Sample::small(kernel);
        let [ours, theirs] = [ours, theirs].map(|set| {
            sample
                .run(sample.table_name())
                .option("--set", set)
                .exits(0)
                .stdout
        });
        assert!(ours == theirs && ours != sample.results(), "{kernel}");
    }
}

#[test]
fn ecal_raw_data_without_times_has_no_conditions() {
    let sample = Sample::small("ecal");
    sample.remove("events.csv");
    let hits = sample
        .run("events.raw")
        .exits(3)
        .says("--event-times")
        .table();
    assert_eq!(
        hits.column("status"),
        vec!["no_conditions"; sample.table("digis.csv").rows.len()]
    );
    let digis = sample.command("unpack", "events.raw").exits(0).table();
    assert_eq!(digis.column("time").concat(), "");
}

#[test]
fn an_empty_file_needs_no_more_conditions_than_hits_do() {
    let sample = Sample::new("ecal", "--hits --count 1");
    sample.remove("conditions/frontend.csv");
    sample.write("empty", "");
    assert!(sample.run("empty hits.csv").exits(0).stdout == sample.run("hits.csv").exits(0).stdout);
    assert_eq!(
        sample.command("unpack", "empty").exits(0).stdout,
        "event,time,detid,samples,run,lumi\n"
    );
}
