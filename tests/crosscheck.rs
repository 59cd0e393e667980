//! A cross-check passes what agrees, and fails and names what does not.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::support::{Finished, KERNELS, Sample, Table};

/// The reference on the sample's raw data, against a table.
fn against(sample: &Sample, table: &Table, options: &str) -> Finished {
    sample.write("theirs.csv", table.to_string());
    let sides = "--backend reference --against theirs.csv --json check.json";
    sample
        .command(
            "crosscheck",
            &format!("{} {sides} {options}", sample.raw_name()),
        )
        .finish()
}

#[track_caller]
fn assert_fails(sample: &Sample, table: &Table, options: &str, check: &str) -> Finished {
    let finished = against(sample, table, options).with_status(&[1]);
    let json = sample.json("check.json");
    let failed = json["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|c| c["passed"] == false);
    assert!(
        failed.clone().any(|c| c["check"] == check) && json["passed"] == false,
        "{}",
        finished.stdout
    );
    assert!(finished.stdout.lines().last().unwrap().contains(check));
    finished
}

#[test]
fn a_results_file_may_be_in_any_order() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        let mut table = Table::parse(&sample.results());
        table.rows.shuffle(&mut ChaCha8Rng::seed_from_u64(1));
        against(&sample, &table, "--tolerance exact").with_status(&[0]);
        let json = sample.json("check.json");
        assert_eq!(
            (&json["version"], &json["rows"]),
            (&1.into(), &table.rows.len().into())
        );
    }
}

#[test]
fn missing_extra_and_duplicate_rows_fail_by_name() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        let mut table = Table::parse(&sample.results());
        let mut row = table.rows.pop().unwrap();
        let finished = assert_fails(&sample, &table, "", "extra");
        assert!(finished.stdout.contains(&format!(
            "{}: only the backend",
            row[if kernel == "tpc" { 4 } else { 1 }]
        )));
        table.rows.extend([row.clone(), row.clone()]);
        assert_fails(&sample, &table, "", "duplicate");
        row[0] = "77".into();
        *table.rows.last_mut().unwrap() = row;
        assert_fails(&sample, &table, "", "missing");
    }
}

#[test]
fn a_gain_error_of_two_per_mille_fails_unless_a_tolerance_file_allows_it() {
    for kernel in ["hcal", "ecal"] {
        let sample = Sample::small(kernel);
        let mut table = Table::parse(&sample.results());
        table.change("energy", |energy| {
            (energy.parse::<f64>().unwrap() * 1.002).to_string()
        });
        assert_fails(&sample, &table, "", "energy");
        let bias = if kernel == "hcal" {
            "[limits.energy_bias]\nrelative = 0.003"
        } else {
            ""
        };
        sample.write(
            "wide.toml",
            format!("version = 1\n[limits.energy]\nrelative = '0.003'\n{bias}"),
        );
        against(&sample, &table, "--tolerance wide.toml").with_status(&[0]);
        sample.write("wide.toml", "[limits.kept]\nshare = 0.5");
        against(&sample, &table, "--tolerance wide.toml")
            .with_status(&[2])
            .says("no check `kept`");
    }
}

#[test]
fn a_tpc_tie_that_falls_the_other_way_fails() {
    let sample = Sample::small("tpc");
    sample.write(
        "tie.csv",
        "sector,row,pad,time,charge\n9,3,10,7,20\n9,3,11,7,20\n",
    );
    for (pad, status) in [(11, 0), (10, 1)] {
        sample.write(
            "peaks.csv",
            format!("sector,row,pad,time,charge,kept\n9,3,{pad},7,20,1\n"),
        );
        sample
            .bare("crosscheck tpc tie.csv --backend reference --against peaks.csv")
            .exits(status);
    }
}

#[test]
fn absent_ok_accepts_only_what_cmssw_discards() {
    for kernel in ["hcal", "ecal"] {
        let sample = Sample::small(kernel);
        let mut table = Table::parse(&sample.results()).without(&["status"]);
        let column = table.index(if kernel == "hcal" { "chi2" } else { "energy" });
        table.rows.retain(|row| !row[column].starts_with('-'));
        assert_fails(&sample, &table, "", "extra");
        against(&sample, &table, "--absent-ok").with_status(&[0]);
        table
            .rows
            .retain(|row| row[2].parse::<f64>().unwrap() < 100.0);
        assert_fails(&sample, &table, "--absent-ok", "extra");
    }
}

#[test]
fn runs_join_where_both_sides_have_them() {
    let sample = Sample::small("hcal");
    let mut table = sample.run("events.raw").exits(0).table();
    against(
        &sample,
        &table.select(&["run", "event", "detid", "energy"]),
        "",
    )
    .with_status(&[0])
    .says("has no chi2");
    table.change("run", |_| "2".into());
    against(&sample, &table, "").with_status(&[1]);
    against(&sample, &table.without(&["run"]), "").with_status(&[0]);
}

#[test]
fn comparing_nothing_fails_and_failing_outranks_damage() {
    let sample = Sample::small("hcal");
    let (table, bytes) = (Table::parse(&sample.results()), sample.bytes("events.raw"));
    sample.write("events.raw", [&bytes[..], &[6, 0, 0]].concat());
    against(&sample, &table, "").with_status(&[3]);
    sample.write("events.raw", &bytes[..bytes.len() - 100]);
    against(&sample, &table, "")
        .with_status(&[1])
        .says("truncated");
    sample.write("events.raw", "");
    let finished = sample
        .command("crosscheck", "events.raw --backend reference")
        .exits(1);
    assert!(finished.stdout.contains("nothing was compared"));
}

#[test]
fn parts_merge_into_exactly_the_whole() {
    let sample = Sample::new("hcal", "--count 6");
    let (digis, mut hits) = (sample.table("digis.csv"), Table::parse(&sample.results()));
    hits.change("energy", |energy| {
        format!("{:.2}", energy.parse::<f64>().unwrap())
    });
    sample.write("hits.csv", hits.to_string());
    for (part, events) in [("a", "123"), ("b", "456")] {
        for (name, mut table) in [("digis", digis.clone()), ("hits", hits.clone())] {
            table.rows.retain(|row| events.contains(&row[0]));
            sample.write(&format!("{name}_{part}.csv"), table.to_string());
        }
    }
    let check =
        |arguments| sample.command("crosscheck", &format!("{arguments} --backend reference"));
    check("digis_a.csv --against hits_a.csv --json a.json").exits(1);
    check("digis_b.csv --against hits_b.csv --json b.json").exits(1);
    check("digis_a.csv digis_b.csv --against hits.csv --json whole.json").exits(1);
    sample
        .bare("merge b.json a.json --json merged.json")
        .exits(1);
    let [mut merged, mut whole] = ["merged.json", "whole.json"].map(|name| sample.json(name));
    assert_ne!(
        merged["results_files"].take(),
        whole["results_files"].take()
    );
    assert!(merged == whole);

    sample
        .bare("merge a.json a.json")
        .exits(2)
        .says("counted twice");
    check("digis_b.csv --against hits_b.csv --json b.json --tolerance edge").exits(0);
    sample
        .bare("merge a.json b.json")
        .exits(2)
        .says("differ in their tolerance");
    sample
        .bare("merge a.json digis.csv")
        .exits(2)
        .says("digis.csv: is not a cross-check's result");
}

#[test]
fn the_report_names_what_failed_and_keeps_users_text_as_text() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        let mut table = Table::parse(&sample.results());
        let dropped = table.rows.pop().unwrap();
        sample.write("<b>.csv", table.to_string());
        let sides = "--backend reference --against <b>.csv --json check.json --report check.html";
        sample
            .command("crosscheck", sample.table_name())
            .args(sides.split(' '))
            .exits(1);
        let page = sample.text("check.html");
        let verdict = page.split("<h1 class=\"fail\">FAIL: ").nth(1).unwrap();
        assert!(verdict.contains("differs from the results in &lt;b&gt;.csv by more"));
        let place = &dropped[if kernel == "tpc" { 4 } else { 1 }];
        let worst = page.split("The worst case</h2><p>").nth(1).unwrap();
        let worst = worst.split("</p>").next().unwrap();
        assert!(worst.contains(place) && worst.contains("no result that the other side lacks"));
        assert!(page.contains(": 1 missed") && !page.contains("<b>"));
        assert!(
            page.matches("<svg").count() > 3 && !page.contains("src=") && !page.contains("href=")
        );

        sample
            .bare("merge check.json --report merged.html")
            .exits(1);
        assert!(sample.text("merged.html") == page);
    }
}
