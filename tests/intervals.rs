//! Conditions that change with the run and the luminosity section.

use crate::BACKENDS;
use crate::support::{KERNELS, Sample, Table};

pub const LISTING: &str = r#"version = 1

[[interval]]
first_run = 1
last_run = 1
last_lumi = 1

[[interval]]
folder = "later"
first_run = 1
first_lumi = 2
last_run = 1
last_lumi = 2
"#;

/// Writes a table with other gains into `conditions/later`, and gives its name.
pub fn write_later_table(sample: &Sample) -> &'static str {
    let (name, column) = match sample.kernel {
        "hcal" => ("RespCorrs.txt", ""),
        "ecal" => ("crystals.csv", "intercalib"),
        _ => ("pad_gain.csv", "gain"),
    };
    let text = sample.text(&format!("conditions/{name}"));
    let text = if column.is_empty() {
        String::from_iter(
            text.lines()
                .map(|line| format!("{} 1.5\n", line.rsplit_once(' ').unwrap().0)),
        )
    } else {
        let mut table = Table::parse(&text);
        table.change(column, |_| "1.5".into());
        table.to_string()
    };
    sample.write(&format!("conditions/later/{name}"), text);
    name
}

/// The results with the base tables, and with the later table in place. Leaves the intervals listed.
fn separate_results(sample: &Sample, backend: &[&str]) -> [Table; 2] {
    let run = || {
        sample
            .command("run", sample.raw_name())
            .args(backend)
            .exits(0)
            .table()
    };
    let name = write_later_table(sample);
    let (base, before) = (sample.text(&format!("conditions/{name}")), run());
    sample.write(
        &format!("conditions/{name}"),
        sample.text(&format!("conditions/later/{name}")),
    );
    let after = run();
    sample.write(&format!("conditions/{name}"), base);
    sample.write("conditions/intervals.toml", LISTING);
    assert_ne!(before, after);
    [before, after]
}

#[test]
fn every_backend_switches_exactly_at_the_boundary() {
    for kernel in ["hcal", "ecal"] {
        for &backend in BACKENDS {
            // A hundred events make a luminosity section.
            let sample = Sample::new(kernel, "--raw --count 210 --channels 4 --occupancy 1");
            let [before, after] = separate_results(&sample, backend);
            let command = sample
                .command("run", "events.raw --summary summary.json")
                .args(backend);
            let found = command
                .exits(3)
                .says("covers event 201, run 1, lumi 3")
                .table();
            let sets = [vec!["base"; 400], vec!["later"; 400], vec![""; 40]];
            assert_eq!(found.column("conditions"), sets.concat());
            assert_eq!(found.column("status")[800..], ["no_conditions"; 40]);
            let expected = [&before.rows[..400], &after.rows[400..800]].concat();
            assert!(
                found.without(&["conditions"]).rows[..800] == expected,
                "{kernel}"
            );
            assert_eq!(sample.json("summary.json")["conditions"]["later"], 100);

            sample.command("unpack", "events.raw -o digis.csv").exits(0);
            assert!(
                sample
                    .command("run", "digis.csv")
                    .args(backend)
                    .exits(3)
                    .table()
                    == found
            );
        }
    }
}

#[test]
fn input_without_runs_takes_them_from_the_options() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        let [_, after] = separate_results(&sample, &["--backend", "reference"]);
        let run = |options| sample.run(&format!("{} {options}", sample.table_name()));
        run("").exits(3).says("--run");
        run("--run 1").exits(3).says("no interval");
        let added = ["run", "lumi", "conditions"];
        assert!(run("--run 1 --lumi 2").exits(0).table().without(&added) == after.without(&added));
    }
}

#[test]
fn an_interval_may_have_its_own_electronics_map() {
    let sample = Sample::new("hcal", "--raw --count 101 --channels 2 --occupancy 1");
    let map = sample.text("conditions/ElectronicsMap.txt");
    sample.write(
        "conditions/later/ElectronicsMap.txt",
        map.lines().last().unwrap(),
    );
    sample.write("conditions/intervals.toml", LISTING);
    let digis = sample
        .command("unpack", "events.raw")
        .exits(0)
        .says("unmapped_channel 1")
        .table();
    assert_eq!(digis.rows.len(), 201);
}

#[test]
fn a_bad_listing_or_a_bad_later_table_is_refused() {
    let sample = Sample::new("hcal", "--raw --count 101 --channels 2");
    sample.write("conditions/later/Gains.txt", "1 1 1 HB 1 1 nan 1\n");
    for (from, to, message) in [
        (
            "first_lumi = 2",
            "first_lumi = 1",
            "line 8: the interval overlaps `base`",
        ),
        (
            "last_lumi = 2",
            "last_lumi = 1",
            "line 8: the interval ends before it begins",
        ),
        ("\"later\"", "\"latter\"", "latter: No such file"),
        (
            "first_lumi",
            "frist_lumi",
            "line 11: unknown field `frist_lumi`",
        ),
        ("version = 1", "version = 2", "line 1: only version 1"),
        (
            "version",
            "version",
            "later/Gains.txt, line 1: field 7 `nan`",
        ),
    ] {
        sample.write("conditions/intervals.toml", LISTING.replace(from, to));
        sample.run("events.raw -o hits.csv").exits(2).says(message);
        assert!(!sample.path("hits.csv").exists());
    }
}
