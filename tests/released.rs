//! What users stored with a release opens, whole.

use crate::support::{KERNELS, Sample};

fn input(sample: &Sample) -> &'static str {
    match sample.kernel {
        "ecal" => "hits.csv",
        _ => sample.table_name(),
    }
}

#[test]
fn settings_and_conditions_give_the_results_that_they_gave() {
    for sample in KERNELS.map(Sample::released) {
        let found = sample.run(input(&sample)).exits(0).table();
        assert_eq!(found, sample.table("results.csv"), "{}", sample.kernel);
    }
}

#[test]
fn designs_tolerances_and_results_serve_a_cross_check() {
    for sample in KERNELS.map(Sample::released) {
        let files = "--design design.toml --tolerance tolerance.toml --against results.csv";
        let arguments = format!("{} {files}", input(&sample));
        sample.command("crosscheck", &arguments).exits(0);
    }
}

#[test]
fn every_key_of_a_design_takes_effect() {
    for (kernel, name) in [
        ("hcal", "design.toml"),
        ("ecal", "design.toml"),
        ("ecal", "tuned.toml"),
        ("tpc", "design.toml"),
    ] {
        let sample = Sample::released(kernel);
        let command = format!("generate {kernel} --target opencl --design {name} -o folder");
        sample.bare(&command).exits(0);
        let [stored, written] = [name, "folder/design.toml"]
            .map(|name| sample.text(name).parse::<toml::Table>().unwrap());
        for (key, value) in stored.iter().filter(|(key, _)| *key != "version") {
            assert_eq!(written.get(key), Some(value), "{kernel} {key}");
        }
    }
}

#[test]
fn a_cross_checks_result_keeps_its_statistics() {
    for sample in KERNELS.map(Sample::released) {
        let command = "merge crosscheck.json --json again.json --report again.html";
        sample.bare(command).exits(0);
        let (stored, again) = (sample.json("crosscheck.json"), sample.json("again.json"));
        for key in ["passed", "rows", "checks", "inputs", "settings", "status"] {
            assert_eq!(stored[key], again[key], "{} {key}", sample.kernel);
        }
    }
}

#[test]
fn intervals_keep_their_names() {
    let sample = Sample::released("hcal");
    sample.write("conditions/intervals.toml", sample.bytes("intervals.toml"));
    let table = sample.run("events.raw").exits(0).table();
    assert_eq!(table.column("conditions"), ["first"; 18]);
}

#[test]
fn parquet_and_root_files_are_read() {
    for sample in KERNELS.map(Sample::released) {
        for ending in ["parquet", "root"] {
            let check = format!(
                "input.{ending} --backend reference --tolerance exact --against results.{ending}"
            );
            let rows = sample.table("results.csv").rows.len();
            let verdict = sample.command("crosscheck", &check).exits(0).stdout;
            assert!(verdict.contains(&format!(", {rows} rows")), "{verdict}");
        }
    }
}
