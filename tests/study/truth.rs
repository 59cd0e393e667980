//! `crosscheck --truth`.

use serde_json::Value;

use super::{moments, numbers};
use crate::support::{Finished, KERNELS, Sample, Table};

fn check(sample: &Sample, options: &str) -> Finished {
    let arguments = format!("{options} --json check.json");
    sample.command("crosscheck", &arguments).finish()
}

fn figures(sample: &Sample, options: &str) -> Value {
    check(sample, options).with_status(&[0, 1]);
    let mut truth = sample.json("check.json")["truth"].take();
    truth["files"].take();
    truth
}

#[test]
fn response_and_resolution_are_those_of_each_sides_hits() {
    let sample = Sample::new("hcal", "--count 3 --pileup 200 --energy 5,9.9");
    sample.write("narrow.toml", "wide_bits = 18\nnarrow_bits = 11");
    let truth = figures(&sample, "digis.csv --truth truth.csv --design narrow.toml");
    let [bin] = &truth["by_energy"].as_array().unwrap()[..] else {
        panic!("{truth}");
    };
    assert_eq!((&bin["low"], &bin["high"]), (&5.0.into(), &10.0.into()));
    let due = numbers(&sample.table("truth.csv"), "energy");
    let ratios = |options: &str, column| {
        let hits = sample
            .command("run", &format!("digis.csv {options}"))
            .exits(0)
            .table();
        let rows = numbers(&hits, column)
            .into_iter()
            .zip(&due)
            .zip(hits.column("status"));
        let rows = rows.filter(|&(_, status)| status != "bad_channel");
        Vec::from_iter(rows.map(|((found, due), _)| found / due))
    };
    let assert_close = |key: &str, expected: f64| {
        let found = bin[key].as_f64().unwrap();
        assert!(
            (found / expected - 1.0).abs() < 1e-4,
            "{key}: {found} for {expected}"
        );
    };
    let (fixed, float) = (
        "--backend fixed --design narrow.toml",
        "--backend reference",
    );
    for (suffix, side, column) in [
        ("", fixed, "energy"),
        ("_against", float, "energy"),
        ("_simple", fixed, "energy_m0"),
        ("_simple_against", float, "energy_m0"),
    ] {
        let (mean, width) = moments(&ratios(side, column));
        assert_close(&format!("response{suffix}"), mean);
        assert_close(&format!("resolution{suffix}"), width);
    }
    let pairs = ratios(fixed, "energy")
        .into_iter()
        .zip(ratios(float, "energy"));
    let differences = Vec::from_iter(pairs.map(|(one, other)| one - other));
    let (mean, width) = moments(&differences);
    assert_close("difference", mean.hypot(width));
    assert_eq!(bin["rows"], differences.len());
    assert_eq!(truth["sums"]["unmeasured"], due.len() - differences.len());
}

#[test]
fn a_results_file_is_held_against_truth_like_a_backend() {
    let sample = Sample::new("ecal", "--count 2 --pileup 0 --energy 20,49");
    let mut hits = Table::parse(&sample.results());
    hits.change("energy", |energy| {
        (energy.parse::<f64>().unwrap() * 1.1).to_string()
    });
    hits.rows.reverse();
    sample.write("high.csv", hits.to_string());
    let options = "digis.csv --backend reference --against high.csv --truth truth.csv";
    let bin = &figures(&sample, options)["by_energy"][0];
    let ratio = bin["response_against"].as_f64().unwrap() / bin["response"].as_f64().unwrap();
    assert!(
        (ratio - 1.1).abs() < 1e-6 && bin["response_simple"].is_null(),
        "{bin}"
    );
    assert!(
        check(&sample, options)
            .stdout
            .contains("the weights against truth")
    );
}

#[test]
fn a_card_is_held_against_truth_too() {
    let sample = Sample::small("hcal");
    let [card, model] = ["rtl --card u250", "fixed"].map(|backend| {
        let options = format!("events.raw --backend {backend} --truth truth.csv");
        figures(&sample, &options)["by_energy"][4].take()
    });
    for key in ["rows", "response", "response_simple"] {
        let [card, model] = [&card, &model].map(|bin| bin[key].as_f64().unwrap());
        assert!(
            (card / model - 1.0).abs() < 1e-3,
            "{key}: {card} for {model}"
        );
    }
}

#[test]
fn each_peak_serves_one_cluster_and_the_rest_are_fakes() {
    let sample = Sample::small("tpc");
    // Found in its cell, found from next door, a fake, and a peak that noise suppression drops.
    let digits = "9,3,10,7,30\n9,3,30,7,30\n9,3,50,7,7\n9,4,10,7,40\n9,4,11,7,29\n9,4,12,7,30\n";
    sample.write("few.csv", format!("sector,row,pad,time,charge\n{digits}"));
    // The second shares the first one's peak, and the fourth is too far from its own.
    let clusters = "9,3,10.2,7,31\n9,3,11,7,12\n9,3,30.6,6.1,33\n9,3,52,7,6\n9,4,10,7,41\n";
    sample.write(
        "few_truth.csv",
        format!("sector,row,pad,time,charge\n{clusters}"),
    );
    let done = sample.bare("crosscheck tpc few.csv --truth few_truth.csv --json check.json");
    assert!(
        done.exits(0)
            .stdout
            .contains("Of 5 true clusters, fixed finds 60.0% with 1 fakes")
    );
    let bins = &sample.json("check.json")["truth"]["by_charge"];
    let keys = [
        "low",
        "clusters",
        "efficiency",
        "efficiency_against",
        "peaks",
        "fakes",
    ];
    let found = [0, 1, 2].map(|bin| keys.map(|key| bins[bin][key].as_f64().unwrap()));
    let expected = [[5, 1, 0, 0, 1, 1], [10, 1, 0, 0, 0, 0], [20, 3, 1, 1, 3, 0]];
    assert_eq!(found, expected.map(|bin| bin.map(f64::from)));
}

#[test]
fn the_tpcs_true_clusters_are_found_and_noise_makes_fakes() {
    let [plain, noisy] = [1, 3].map(|noise| {
        let sample = Sample::new(
            "tpc",
            &format!("--count 2 --occupancy 0.005 --noise {noise}"),
        );
        figures(&sample, "digits.csv --truth truth.csv")["by_charge"].take()
    });
    let bins = || plain.as_array().unwrap().iter();
    let high = bins().find(|bin| bin["low"] == 20.0).unwrap();
    assert!(high["efficiency"].as_f64().unwrap() > 0.95, "{high}");
    let fakes = |bins: &Value| {
        let bins = bins.as_array().unwrap().iter();
        bins.map(|bin| bin["fakes"].as_u64().unwrap()).sum::<u64>()
    };
    assert!(fakes(&noisy) > fakes(&plain) && fakes(&plain) > 0);
}

#[test]
fn parts_merge_into_the_whole_against_one_truth() {
    for kernel in KERNELS {
        let sample = Sample::new(kernel, "--count 4 --channels 200");
        let whole = figures(
            &sample,
            &format!("{} --truth truth.csv", sample.table_name()),
        );
        let worst = sample.json("check.json")["comparison"]["worst"].take();
        for (part, events) in [("a", "01"), ("b", "234")] {
            let mut table = sample.table(sample.table_name());
            table.rows.retain(|row| events.contains(&row[0]));
            sample.write(&format!("{part}.csv"), table.to_string());
            let options = format!("{part}.csv --truth truth.csv --json {part}.json");
            assert_eq!(sample.command("crosscheck", &options).exits(0).stderr, "");
        }
        sample
            .bare("merge b.json a.json --json merged.json")
            .exits(0);
        let mut merged = sample.json("merged.json");
        assert_eq!(merged["truth"]["files"].take().as_array().unwrap().len(), 1);
        assert!(
            merged["truth"] == whole && merged["comparison"]["worst"] == worst,
            "{kernel}"
        );

        sample.command("crosscheck", "b.csv --json b.json").exits(0);
        sample.bare("merge a.json b.json").exits(2).says("--truth");
    }
}

#[test]
fn a_truth_may_be_saved_in_other_ways() {
    let sample = Sample::small("hcal");
    let expected = figures(&sample, "events.raw --backend float --truth truth.csv");
    let mut truth = sample
        .table("truth.csv")
        .select(&["energy", "detid", "event"]);
    truth.rows.reverse();
    truth.change("detid", |id| format!("{:#x}", id.parse::<u32>().unwrap()));
    let text = truth.to_string().replace(',', ";").replace('\n', "\r\n");
    sample.write(
        "saved.csv",
        format!("\u{feff}{}", text.replacen("energy", "Energy", 1)),
    );
    assert!(figures(&sample, "events.raw --backend float --truth saved.csv") == expected);
}

#[test]
fn a_wrong_truth_is_refused_or_warned_of() {
    let sample = Sample::small("hcal");
    let (good, text) = (sample.table("truth.csv"), sample.text("truth.csv"));
    let (first, id) = (text.lines().nth(1).unwrap(), &good.rows[0][1]);
    for (truth, status, cause) in [
        (good.without(&["event"]).to_string(), 2, "no column `event`"),
        (format!("{text}{first}\n"), 2, "is given twice"),
        (
            format!("event,detid,energy\n1,{id},-2\n"),
            2,
            "line 2: energy `-2` is negative",
        ),
        (format!("event,detid,energy\n1,{id},nan\n"), 2, "line 2"),
        (
            format!("event,detid,energy\n99,{id},2\n"),
            2,
            "another sample",
        ),
        (
            text.replacen(&format!("{first}\n"), "", 1),
            0,
            "lacks 1 of the input's rows",
        ),
    ] {
        sample.write("other.csv", truth);
        let done = check(&sample, "digis.csv --backend float --truth other.csv");
        done.with_status(&[status]).says(cause);
    }
    let clash = sample.command("crosscheck", "digis.csv --truth truth.csv --json truth.csv");
    clash.exits(2).says("both input and output");
}
