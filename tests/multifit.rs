//! ECAL's multifit: how it is chosen, its tables, and the commands that take it.

use std::collections::BTreeMap;

use crate::BACKENDS;
use crate::support::{Sample, Table, fixture};

fn excerpt() -> Sample {
    Sample::copy_of("ecal", &fixture("cases/multifit/run3"))
}

fn synthetic(options: &str) -> Sample {
    Sample::new(
        "ecal",
        &format!("--set amplitude_method=multifit {options}"),
    )
}

/// Changes one cell of the first row.
fn spoil(sample: &Sample, file: &str, column: &str, value: &str) {
    let path = format!("conditions/{file}");
    let mut table = sample.table(&path);
    let column = table.index(column);
    table.rows[0][column] = value.into();
    sample.write(&path, table.to_string());
}

fn numbers(table: &Table, column: &str) -> Vec<f64> {
    Vec::from_iter(
        table
            .column(column)
            .iter()
            .map(|text| text.parse().unwrap()),
    )
}

#[test]
fn the_reference_gives_every_pulse_and_iteration_of_cmssw() {
    for case in ["run3", "gains"] {
        let sample = Sample::copy_of("ecal", &fixture("cases/multifit").join(case));
        let found = sample
            .run("digis.csv --amplitudes --set mode=portable")
            .exits(0)
            .table();
        let pulses = (0..10).map(|pulse| format!("amp{pulse}"));
        for column in
            pulses.chain(["amplitude", "pedestal", "chi2", "iterations"].map(String::from))
        {
            let singles = |table: &Table| {
                Vec::from_iter(
                    table
                        .column(&column)
                        .iter()
                        .map(|text| text.parse::<f32>().unwrap()),
                )
            };
            assert_eq!(
                singles(&found),
                singles(&sample.table("expected.csv")),
                "{case}, {column}"
            );
        }
    }
}

#[test]
fn under_pile_up_it_is_closer_to_the_truth_than_the_weights() {
    let sample = synthetic("--count 4 --pileup 200 --energy 0.5");
    let truth = sample.table("truth.csv");
    let error = |method: &str| {
        let options = format!("digis.csv --backend fixed --set amplitude_method={method}");
        let found = sample.command("run", &options).exits(0).table();
        let pairs = numbers(&found, "energy")
            .into_iter()
            .zip(numbers(&truth, "energy"));
        // The energy is too small where a pulse of another crossing is taken for the pedestal.
        let lows = pairs
            .filter(|&(found, _)| found != -1.0)
            .map(|(found, truth)| (truth - found).max(0.0).powi(2));
        lows.sum::<f64>().sqrt()
    };
    let (multifit, weights) = (error("multifit"), error("weights"));
    assert!(multifit < 0.7 * weights, "{multifit} and {weights}");
}

#[test]
fn bad_settings_are_refused_by_name() {
    let sample = excerpt();
    for (setting, cause) in [
        ("is_phase2=true", "is_phase2"),
        (
            "eb_time_fit_limits=[0.2]",
            "eb_time_fit_limits must have 2 numbers, not 1",
        ),
        (
            "ee_amplitude_fit_parameters=[1.0,0.0]",
            "must both be above 0",
        ),
        ("amplitude_method=multi", "multifit"),
    ] {
        for &backend in BACKENDS {
            let command = sample.command("run", "digis.csv").args(backend);
            command.option("--set", setting).exits(2).says(cause);
        }
    }
}

#[test]
fn bad_tables_are_refused_with_their_line() {
    for (file, column, value, cause) in [
        ("frontend.csv", "rms_x6", "-1", "rms_x6"),
        ("pulse_shapes.csv", "h2", "0", "must be above 0"),
        ("pulse_covariances.csv", "v3_1", "nan", "v3_1"),
        (
            "noise_correlations.csv",
            "r1",
            "1.5",
            "not positive definite",
        ),
        ("noise_correlations.csv", "gain", "3", "is not 12, 6 or 1"),
        ("time_bias.csv", "amplitude", "9000", "must ascend"),
    ] {
        let sample = excerpt();
        spoil(&sample, file, column, value);
        sample
            .run("digis.csv")
            .exits(2)
            .says(&format!("{file}, line"))
            .says(cause);
    }
    let sample = excerpt();
    sample.write(
        "conditions/frontend.csv",
        sample
            .table("conditions/frontend.csv")
            .without(&["rms_x1"])
            .to_string(),
    );
    sample.run("digis.csv").exits(2).says("rms_x1");
    let sample = excerpt();
    sample.write("conditions/time_bias.csv", "subdet,amplitude,shift\n");
    sample.run("digis.csv").exits(2).says("has no rows");
}

#[test]
fn a_crystal_whose_group_is_in_no_table_has_no_conditions() {
    let sample = excerpt();
    spoil(&sample, "frontend.csv", "shape_group", "9999");
    let detid = sample.table("conditions/frontend.csv").rows[0][0].clone();
    for &backend in BACKENDS {
        let command = sample.command("run", "digis.csv").args(backend);
        let found = command.finish().with_status(&[0, 3]).table();
        for row in found.select(&["detid", "status"]).rows {
            assert_eq!(
                row[0] == detid,
                row[1] == "no_conditions",
                "{backend:?}: {row:?}"
            );
        }
    }
}

#[test]
fn a_dump_of_each_crystals_shape_gives_what_the_groups_give() {
    let sample = excerpt();
    let expected = sample.results();
    let shapes = sample.table("conditions/pulse_shapes.csv").rows;
    let shapes = BTreeMap::from_iter(shapes.iter().map(|row| (&row[0], row[1..].join(" "))));
    let front_ends = sample.table("conditions/frontend.csv");
    let lines = front_ends.select(&["detid", "shape_group"]).rows;
    let line = |row: &Vec<String>| format!("{} {}\n", row[0], shapes[&row[1]]);
    sample.write(
        "conditions/EcalPulseShapes.txt",
        String::from_iter(lines.iter().map(line)),
    );
    sample.write(
        "conditions/frontend.csv",
        front_ends.without(&["shape_group"]).to_string(),
    );
    sample.remove("conditions/pulse_shapes.csv");
    assert!(sample.results() == expected);
}

#[test]
fn a_design_with_too_few_table_sets_is_refused_with_the_number_needed() {
    let sample = excerpt();
    let run = |design: &str| {
        sample.write("design.toml", design);
        sample.command("run", "digis.csv --backend fixed --design design.toml")
    };
    run("table_sets = 4").exits(2).says("the 12 table sets");
    assert!(run("table_sets = 12").exits(0).stdout == run("").exits(0).stdout);
}

#[test]
fn a_capture_is_checked_with_as_many_table_sets_as_generate_gave() {
    let sample = excerpt();
    let generate = "--input digis.csv --bench-beats 50000 -o ip";
    sample.command("generate", generate).exits(0);
    let check = "digis.csv --backend fixed --against ip/emp/expected.txt";
    let finished = sample.command("crosscheck", check).exits(0);
    assert!(!finished.stderr.contains("not compared"));
}

#[test]
fn without_timing_the_amplitudes_stay_and_the_jitter_is_zero() {
    let sample = excerpt();
    for &backend in BACKENDS {
        let run = |options: &str| {
            sample
                .command("run", options)
                .args(backend)
                .exits(0)
                .table()
        };
        let (timed, untimed) = (run("digis.csv"), run("digis.csv --set run_timing=false"));
        assert_eq!(timed.column("amplitude"), untimed.column("amplitude"));
        assert!(
            numbers(&untimed, "jitter")
                .iter()
                .all(|&jitter| jitter == 0.0)
        );
        assert!(
            numbers(&timed, "jitter")
                .iter()
                .any(|&jitter| jitter != 0.0)
        );
    }
}

#[test]
fn piped_settings_choose_it_too() {
    let sample = excerpt();
    let command = sample
        .bare("run ecal digis.csv --conditions conditions --backend reference --config /dev/stdin");
    assert!(
        command
            .feed(&sample.bytes("config.toml"))
            .with_status(&[0])
            .stdout
            == sample.results()
    );
}

#[test]
fn raw_data_gives_what_its_digis_give() {
    let sample = synthetic("--raw --count 3 --channels 100");
    assert!(
        sample.run("events.raw").exits(0).plain_table()
            == sample.run("digis.csv").exits(0).plain_table()
    );
}

#[test]
fn it_is_checked_traced_and_generated() {
    let sample = synthetic("--count 8 --pileup 60");
    for backend in ["float", "fixed"] {
        sample
            .command("crosscheck", "digis.csv --report report.html")
            .option("--backend", backend)
            .exits(0);
        assert!(
            sample
                .text("report.html")
                .contains("Ordinary amplitudes agree closely")
        );
    }
    let first = sample
        .table("digis.csv")
        .select(&["event", "detid"])
        .rows
        .remove(0);
    let trace = sample.command(
        "trace",
        &format!("digis.csv --event {} --detid {}", first[0], first[1]),
    );
    assert!(trace.exits(0).stdout.contains("chi2"));
    sample
        .bare("generate ecal --config config.toml --conditions conditions --target verilog -o ip")
        .exits(0);
    assert!(sample.text("ip/README.md").contains("no time"));
}

#[test]
fn tuning_finds_a_cheaper_design_that_passes() {
    let sample = synthetic("--count 2 --channels 100 --pileup 60");
    sample
        .command("tune", "digis.csv -o tuned.toml --json tune.json")
        .exits(0);
    let report = sample.json("tune.json");
    let [start, best] =
        ["start", "chosen"].map(|design| report[design]["estimate"]["dsp"].as_u64().unwrap());
    assert!(best < start, "{report}");
    sample
        .command(
            "crosscheck",
            "digis.csv --backend fixed --design tuned.toml",
        )
        .exits(0);
}
