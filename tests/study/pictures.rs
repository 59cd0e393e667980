//! `trace --plot`, and the same pictures in a report.

use serde_json::Value;

use super::numbers;
use crate::support::{KERNELS, Sample, Table};

fn list(values: &Value) -> Vec<f64> {
    let values = values.as_array().unwrap().iter();
    values.map(|value| value.as_f64().unwrap()).collect()
}

/// The panels and the SVG.
fn plot(sample: &Sample, options: &str) -> (Value, String) {
    let arguments = format!(
        "{} {options} --plot fit.svg --json fit.json",
        sample.table_name()
    );
    sample.command("trace", &arguments).exits(0);
    (
        sample.json("fit.json")["panels"].take(),
        sample.text("fit.svg"),
    )
}

#[test]
fn the_drawn_pulses_add_up_to_the_samples() {
    // The Phase 2 weights are made for another shape, so their jitter is a little off.
    for (kernel, options, samples, errors_allowed) in [
        ("hcal", "--pileup 200 --energy 10", 8, 4.0),
        ("ecal", "--pileup 0 --energy 5", 10, 4.0),
        (
            "ecal",
            "--pileup 0 --energy 50 --set is_phase2=true",
            16,
            6.0,
        ),
    ] {
        let sample = Sample::new(kernel, &format!("--count 1 --channels 40 {options}"));
        let (panels, svg) = plot(&sample, "");
        for (side, name) in ["fixed: ", "reference: "].into_iter().enumerate() {
            let (title, digi) = (
                panels[side]["title"].as_str().unwrap(),
                &panels[side]["picture"]["pulses"],
            );
            assert!(title.starts_with(name) && svg.contains(title));
            let (mut residuals, errors) = (list(&digi["samples"]), list(&digi["errors"]));
            let is_seen = |(sample, error): (&f64, &f64)| *sample > 8.0 * error;
            assert!(residuals.len() == samples && residuals.iter().zip(&errors).any(is_seen));
            for pulse in digi["pulses"].as_array().unwrap() {
                (residuals.iter_mut().zip(list(&pulse["samples"])))
                    .for_each(|(r, part)| *r -= part);
            }
            let is_small =
                |(residual, error): (&f64, &f64)| residual.abs() < errors_allowed * error;
            assert!(
                residuals.iter().zip(&errors).all(is_small),
                "{kernel} {options}: {residuals:?}"
            );
        }
        for label in ["residual / error", "in time", "sum"] {
            assert_eq!(svg.matches(&format!("\n{label}\n")).count(), 2, "{label}");
        }
    }
}

#[test]
fn each_side_is_drawn_with_its_own_amplitudes() {
    let sample = Sample::new("hcal", "--count 1 --channels 40 --pileup 200 --energy 10");
    sample.write("narrow.toml", "wide_bits = 18\nnarrow_bits = 11");
    let (panels, _) = plot(&sample, "--design narrow.toml");
    let in_time = |side: usize| list(&panels[side]["picture"]["pulses"]["pulses"][3]["samples"])[3];
    let [fixed, float] = ["fixed --design narrow.toml", "reference"].map(|backend| {
        let hits = sample.command(
            "run",
            &format!("digis.csv --amplitudes --backend {backend}"),
        );
        numbers(&hits.exits(0).table(), "amp3")[0]
    });
    assert!((fixed / float - 1.0).abs() > 1e-5);
    assert!((in_time(0) / in_time(1) - fixed / float).abs() < 1e-6);
}

#[test]
fn the_tpcs_picture_has_the_cells_around_and_their_peaks() {
    let sample = Sample::small("tpc");
    let digits = "9,4,10,7,40\n9,4,11,7,29\n9,4,12,7,30\n9,4,17,7,50\n9,5,12,7,50\n";
    sample.write(
        "digits.csv",
        format!("sector,row,pad,time,charge\n{digits}"),
    );
    let (panels, svg) = plot(&sample, "--sector 9 --row 4 --pad 12 --time 7");
    let expected = serde_json::json!([
        {"cell": [10, 7], "charge": 40.0, "kept": true},
        {"cell": [11, 7], "charge": 29.0, "kept": null},
        {"cell": [12, 7], "charge": 30.0, "kept": false},
    ]);
    assert!(
        (0..2).all(|side| panels[side]["picture"]["cells"]["digits"] == expected),
        "{panels}"
    );
    assert!(svg.contains("time bin") && svg.contains("29.0"));
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let sample = Sample::new("ecal", "--hits --count 1 --channels 40");
    let trace = |file: &str| {
        sample
            .command("trace", &format!("hits.csv --plot {file}"))
            .exits(2)
    };
    trace("fit.svg").says("no samples to draw");
    trace("fit.png").says("--plot writes SVG");
    assert!(!sample.path("fit.svg").exists());
}

#[test]
fn the_worst_row_has_the_picture_that_trace_draws() {
    let sample = Sample::small("hcal");
    sample
        .command(
            "crosscheck",
            "digis.csv --json check.json --report check.html",
        )
        .exits(0);
    let worst = &sample.json("check.json")["comparison"]["worst"][0];
    let (panels, _) = plot(
        &sample,
        &format!("--event {} --detid {}", worst["event"], worst["place"][0]),
    );
    assert!(worst["panels"] == panels);
    assert!(
        sample
            .text("check.html")
            .contains(panels[0]["title"].as_str().unwrap())
    );
}

#[test]
fn against_a_file_the_backends_side_is_drawn() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        let mut table = Table::parse(&sample.results());
        let column = table.index(if kernel == "tpc" { "charge" } else { "energy" });
        table.rows.last_mut().unwrap()[column] = "12345".into();
        sample.write("spoiled.csv", table.to_string());
        let options = "--backend float --against spoiled.csv --json check.json";
        sample
            .command("crosscheck", &format!("{} {options}", sample.raw_name()))
            .exits(1);
        let worst = &sample.json("check.json")["comparison"]["worst"][0];
        assert_eq!(worst["expected"][0], "12345");
        let [panel] = &worst["panels"].as_array().unwrap()[..] else {
            panic!("{worst}");
        };
        assert!(panel["title"].as_str().unwrap().starts_with("float: "));
    }
}
