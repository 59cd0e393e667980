//! A cross-check cannot pass wrongly.

use crate::support::{Sample, Table};

#[test]
fn one_gross_miss_fails_unless_it_is_flagged() {
    let sample = Sample::small("hcal");
    let results = sample.run("digis.csv").exits(0).table();
    let (energy, status) = (results.index("energy"), results.index("status"));
    let row = results
        .rows
        .iter()
        .position(|row| row[status] == "ok")
        .unwrap();
    let check = |factor: f64, flag: &str, exit| {
        let mut table = results.clone();
        let was: f64 = table.rows[row][energy].parse().unwrap();
        table.rows[row][energy] = (was + factor * was.max(5.0)).to_string();
        table.rows[row][status] = flag.into();
        sample.write("theirs.csv", table.to_string());
        let verdict = sample.command(
            "crosscheck",
            "digis.csv --backend reference --against theirs.csv",
        );
        let verdict = verdict.exits(exit).stdout;
        let [event, detid] = [0, 1].map(|column| &table.rows[row][column]);
        assert!(
            verdict.contains(&format!("worst row: event {event}, detid {detid}")),
            "{verdict}"
        );
        assert_eq!(verdict.contains("--set mode=portable"), exit == 1);
        verdict
    };
    check(0.15, "ok", 0);
    check(0.5, "imprecise", 0);
    assert!(
        check(0.5, "ok", 1)
            .trim_end()
            .ends_with("rows: energy_gross")
    );
}

#[test]
fn rows_without_a_result_are_no_pass() {
    let sample = Sample::small("hcal");
    sample.write(
        "conditions/intervals.toml",
        "version = 1\n[[interval]]\nfirst_run = 999999\n",
    );
    let verdict = sample.command("crosscheck", "events.raw").exits(1).stdout;
    assert!(verdict.contains("rows has a result"), "{verdict}");
}

#[test]
fn merge_counts_no_content_twice() {
    let sample = Sample::small("ecal");
    let digis = sample.bytes("digis.csv");
    sample.write("copy.csv", &digis);
    sample.write("copy.csv.gz", &digis);
    let check = |input: &str| sample.command("crosscheck", &format!("{input} --backend float"));
    check("digis.csv --json first.json").exits(0);
    for input in ["./digis.csv", "copy.csv", "copy.csv.gz", "-"] {
        check(&format!("{input} --json second.json"))
            .feed(&digis)
            .with_status(&[0]);
        let merge = sample.bare("merge first.json second.json");
        merge
            .exits(2)
            .says("counted twice: it has the content of digis.csv");
    }
}

#[test]
fn merge_joins_no_other_design_or_mode() {
    let sample = Sample::small("ecal");
    let mut half = Table::parse(&sample.text("digis.csv"));
    half.rows.truncate(half.rows.len() / 2);
    sample.write("half.csv", half.to_string());
    sample
        .command("crosscheck", "digis.csv --json first.json")
        .exits(0);
    for (option, what) in [
        ("--capacity 5000", "design"),
        ("--set mode=portable", "mode"),
    ] {
        sample
            .command(
                "crosscheck",
                &format!("half.csv --json second.json {option}"),
            )
            .exits(0);
        sample
            .bare("merge first.json second.json")
            .exits(2)
            .says(&format!("differ in their {what}"));
    }
}

#[test]
fn results_and_reports_name_their_mode() {
    let sample = Sample::small("hcal");
    for mode in ["corrected", "portable"] {
        let input = format!("digis.csv --set mode={mode}");
        for name in ["hits.root", "hits.parquet"] {
            sample
                .run(&format!("{input} -o {name} --summary s.json"))
                .exits(0);
            assert!(String::from_utf8_lossy(&sample.bytes(name)).contains(mode));
        }
        let check =
            format!("{input} --backend float --against hits.root --json c.json --report c.html");
        let verdict = sample.command("crosscheck", &check).exits(0).stdout;
        assert!(
            [verdict, sample.text("c.html")]
                .iter()
                .all(|text| text.contains(&format!("mode: {mode}")))
        );
        assert!(
            ["s.json", "c.json"]
                .iter()
                .all(|name| sample.json(name)["mode"] == mode)
        );
    }
}

#[test]
fn an_option_that_cannot_take_effect_is_refused() {
    let sample = Sample::small("tpc");
    for (command, option) in [
        ("crosscheck", "--simulator builtin"),
        ("crosscheck", "--stalls 1"),
        ("crosscheck", "--absent-ok"),
        ("crosscheck", "--device 0"),
        ("run", "--design missing.toml"),
        ("run", "--capacity 8"),
        ("run", "--clock 100 --backend fixed"),
        ("run", "--family ecp5 --backend fixed"),
        ("run", "--simd scalar --backend reference"),
        ("run", "--fallback cpu"),
        ("run", "--event-times missing.csv"),
        ("run", "--collection source"),
        ("bench", "--launch-items 9"),
        ("trace", "--simulator icarus"),
        ("unpack", "--all-channels"),
    ] {
        let name = option.split(' ').next().unwrap();
        sample
            .command(command, &format!("digits.csv {option}"))
            .exits(2)
            .says(&format!("error: {name} "));
    }
}

#[test]
fn so_is_one_of_another_target_or_way_in() {
    let sample = Sample::small("tpc");
    for option in ["--name a", "--conditions conditions", "--bench-beats 9"] {
        sample
            .bare(&format!("generate tpc --target opencl -o cl {option}"))
            .exits(2)
            .says("has no effect");
    }
    sample
        .bare("serve tpc --listen 0 --format parquet")
        .exits(2)
        .says("--format is for");
}
