//! The options of `events` do what the manual says, and the truth is true.

use super::{moments, numbers};
use crate::support::Sample;

/// Of the reference's `column` less the truth, over `scale` of the truth, in the hits that are `ok`.
fn errors(sample: &Sample, input: &str, column: &str, scale: fn(f64) -> f64) -> (f64, f64) {
    let (hits, truth) = (
        sample.run(input).exits(0).table(),
        sample.table("truth.csv"),
    );
    let keys = ["event", "detid"];
    assert!(hits.select(&keys) == truth.select(&keys));
    let pairs = numbers(&hits, column)
        .into_iter()
        .zip(numbers(&truth, "energy"));
    let good = pairs
        .zip(hits.column("status"))
        .filter(|&(_, status)| status == "ok");
    moments(&Vec::from_iter(
        good.map(|((found, due), _)| (found - due) / scale(due)),
    ))
}

fn relative(sample: &Sample, column: &str) -> (f64, f64) {
    errors(sample, "digis.csv", column, |energy| energy)
}

#[test]
fn without_the_options_a_seed_gives_the_digis_that_it_always_gave() {
    for (kernel, options, table, hash) in [
        ("hcal", "", "digis.csv", "2fe55c9d0e3f945b"),
        ("ecal", "", "digis.csv", "bb07dda91c6a2d95"),
        (
            "ecal",
            "--set is_phase2=true",
            "digis.csv",
            "b44c399ec4011ba7",
        ),
        ("ecal", "--hits", "hits.csv", "1fed70ee6174830b"),
        ("tpc", "", "digits.csv", "8485ec0a088653c3"),
    ] {
        let sample = Sample::new(kernel, &format!("--count 5 --seed 7 {options}"));
        let manifest = sample.json(".pulsegate-manifest.json");
        let found = manifest["files"][table]["sha256"].as_str().unwrap();
        assert!(found.starts_with(hash), "{kernel} {options}");
    }
}

#[test]
fn the_truth_is_what_a_quiet_detector_measures() {
    for (kernel, options, input) in [
        ("hcal", "--pileup 0 --raw", "events.raw"),
        ("ecal", "--pileup 0 --raw", "events.raw"),
        ("ecal", "--pileup 0 --set is_phase2=true", "digis.csv"),
        ("ecal", "--hits", "hits.csv"),
    ] {
        let sample = Sample::new(kernel, &format!("--count 2 --energy 50,100 {options}"));
        assert_eq!(
            sample.table("truth.csv").header,
            ["event", "detid", "energy"]
        );
        let (bias, width) = errors(&sample, input, "energy", |energy| energy);
        assert!(
            bias.abs() < 0.03 && width < 0.06,
            "{kernel} {options}: {bias} ± {width}"
        );
    }
}

#[test]
fn pile_up_worsens_the_fit_and_method_0_more() {
    let at = |kernel, pileup| {
        Sample::new(
            kernel,
            &format!("--count 6 --energy 2,20 --pileup {pileup}"),
        )
    };
    let [quiet, busy] = [0, 200].map(|pileup| at("hcal", pileup));
    assert!(quiet.text("truth.csv") == busy.text("truth.csv"));
    let [(_, alone), (_, fit), (_, method0)] =
        [(&quiet, "energy"), (&busy, "energy"), (&busy, "energy_m0")].map(|(s, c)| relative(s, c));
    assert!(
        fit > 1.1 * alone && method0 > 1.3 * fit,
        "{alone} {fit} {method0}"
    );
    let [(_, alone), (_, weights)] = [0, 200].map(|pileup| relative(&at("ecal", pileup), "energy"));
    assert!(weights > 1.3 * alone, "{alone} {weights}");
}

#[test]
fn without_pile_up_no_other_crossing_has_a_pulse() {
    // With no signal and no noise either, every sample is its pedestal.
    let is_flat = |options: &str| {
        let sample = Sample::new("ecal", &format!("--count 2 --energy 0 --noise 0 {options}"));
        let digis = sample.table("digis.csv");
        let flat = |words: &str| words.split(' ').all(|word| words.starts_with(word));
        digis.column("samples").into_iter().all(flat)
    };
    assert!(is_flat("--pileup 0") && !is_flat("--pileup 1") && !is_flat(""));

    let largest = |pileup| {
        let sample = Sample::new(
            "hcal",
            &format!("--count 2 --energy 0 --noise 0.1 --pileup {pileup}"),
        );
        let hits = sample.run("digis.csv").exits(0).table();
        numbers(&hits, "energy_m0").into_iter().fold(0.0, f64::max)
    };
    assert!(largest(0) < 0.3 && largest(20) > 1.0);
}

#[test]
fn noise_widens_the_samples_and_the_conditions_alike() {
    for (kernel, column) in [("hcal", "energy_m0"), ("ecal", "energy")] {
        let [plain, aged] = [1, 3].map(|noise| {
            let sample = Sample::new(
                kernel,
                &format!("--count 6 --energy 0 --pileup 0 --noise {noise}"),
            );
            errors(&sample, "digis.csv", column, |_| 1.0).1
        });
        assert!(
            (2.6..3.4).contains(&(aged / plain)),
            "{kernel}: {plain} {aged}"
        );
    }
    let sample = Sample::new("hcal", "--count 2 --energy 1 --pileup 0 --noise 5");
    let mut chi2 = numbers(&sample.run("digis.csv").exits(0).table(), "chi2");
    chi2.sort_by(f64::total_cmp);
    assert!((2.0..8.0).contains(&chi2[chi2.len() / 2]));
}

#[test]
fn pulses_come_when_they_are_told_to() {
    for (options, mean, width) in [
        ("--time-spread 0", 0.0, 0.0),
        ("--time-shift -3 --time-spread 2", -3.0, 2.0),
    ] {
        let sample = Sample::new(
            "ecal",
            &format!("--count 2 --energy 30 --pileup 0 --noise 0 {options}"),
        );
        let hits = sample.run("digis.csv").exits(0).table();
        let (jitter, spread) = moments(&numbers(&hits, "jitter"));
        let found = (25.0 * jitter, 25.0 * spread);
        assert!(
            (found.0 - mean).abs() < 0.5 && (found.1 - width).abs() < 0.4,
            "{found:?}"
        );
    }
    // The fit is right again once it is told.
    let late = Sample::new("hcal", "--count 2 --energy 50 --pileup 0 --time-shift 8");
    let told = Sample::new("hcal", "--count 2 --energy 50 --pileup 0 --set mean_time=8");
    assert!(late.text("digis.csv") == told.text("digis.csv"));
    assert!(late.text("config.toml") != told.text("config.toml"));
}

#[test]
fn the_spectrum_has_its_range_and_its_slope() {
    for (index, median) in [(0.0, 50.5), (1.0, 10.0), (2.0, 1.98)] {
        let sample = Sample::new("hcal", &format!("--energy 1,100 --spectral-index {index}"));
        let mut energies = numbers(&sample.table("truth.csv"), "energy");
        energies.sort_by(f64::total_cmp);
        assert!(energies[0] >= 1.0 && energies[energies.len() - 1] <= 100.0);
        assert!(
            (energies[energies.len() / 2] / median - 1.0).abs() < 0.1,
            "{index}"
        );
    }
}

#[test]
fn what_cannot_be_made_is_refused() {
    let sample = Sample::small("tpc");
    for (options, cause) in [
        (
            "hcal --pileup -1",
            "--pileup must be from 0 to 1000, not -1",
        ),
        ("hcal --pileup nan", "--pileup must be"),
        ("ecal --noise 1e9", "--noise must be from 0 to 20"),
        ("hcal --time-spread -2", "--time-spread must be"),
        ("hcal --energy 20,2", "lower energy first"),
        ("hcal --energy 0,2", "cannot start at 0"),
        ("hcal --energy 5GeV", "such as 2,20"),
        ("hcal --spectral-index 2", "--energy"),
        ("ecal --hits --pileup 200", "--hits have no pulses"),
        ("tpc --pileup 200", "--pileup is for the calorimeters"),
    ] {
        sample
            .bare(&format!("events {options} -o other"))
            .exits(2)
            .says(cause);
    }
    assert!(!sample.path("other").exists());
}
