use pulsegate_kernels::Simd;

use crate::support::{Sample, Table, pulsegate};
use crate::vectors::Case;

#[test]
fn results_depend_on_neither_instruction_set_nor_threads() {
    let cases = [
        // Late pulses take both forms of Mahi.
        ("hcal", "", "digis.csv --amplitudes --set mean_time=4"),
        ("ecal", "--hits", "hits.csv"),
        ("ecal", "--set amplitude_method=weights", "digis.csv"),
        ("ecal", "--set is_phase2=true", "digis.csv"),
        (
            "ecal",
            "--set amplitude_method=multifit --pileup 60",
            "digis.csv",
        ),
        ("tpc", "", "digits.csv"),
    ];
    for (kernel, recipe, options) in cases {
        let sample = Sample::new(kernel, &format!("--count 6 {recipe}"));
        let run = |more: &str| sample.command("run", &format!("{options} {more}")).exits(0);
        let expected = run("--summary summary.json").stdout;
        assert_eq!(sample.json("summary.json")["backend"], "float");
        for (simd, threads) in Simd::available().into_iter().zip([1, 3, 2]) {
            assert!(
                run(&format!("--simd {simd} --threads {threads}")).stdout == expected,
                "{kernel} {recipe} on {simd}"
            );
        }
    }
}

#[test]
fn an_instruction_set_that_the_processor_lacks_is_refused() {
    let foreign = if cfg!(target_arch = "aarch64") {
        "avx2"
    } else {
        "neon"
    };
    pulsegate(&format!("run tpc - --simd {foreign}"))
        .exits(2)
        .says("this processor lacks");
    pulsegate("run tpc - --simd avx-256")
        .exits(2)
        .says("did you mean");
}

#[test]
fn mahi_holds_where_the_dual_form_alone_fails() {
    const SLOW: &str =
        "--set tzero_time_slew=23.960177 --set slope_time_slew=-3.178648 --set tmax_time_slew=16";
    let times = [-6.0, -4.0, -2.3, 3.0, 6.0].map(|time| format!("--set mean_time={time}"));
    let others = [
        SLOW,
        "--set apply_time_slew=false",
        "--set time_sigma_sipm=3.17 --set time_sigma_hpd=19",
    ];
    let sample = Sample::new("hcal", "--count 10");
    // With these widths one fit alternates for ever, and the last bit decides at which answer it stops.
    sample.write("alternating.toml", "[limits.energy_gross]\nshare = 0.9999");
    let alternating = sample.path("alternating.toml");
    for settings in times.iter().map(String::as_str).chain(others) {
        sample
            .command(
                "crosscheck",
                &format!("digis.csv --backend float {settings}"),
            )
            .exits(0);
        for case in Case::all("hcal") {
            let tolerance = if case.folder.ends_with("edge") {
                "edge"
            } else if settings.contains("time_sigma") {
                alternating.to_str().unwrap()
            } else {
                "default"
            };
            let options = format!("--backend float --tolerance {tolerance} {settings}");
            case.command("crosscheck").args(options.split(' ')).exits(0);
        }
    }
}

#[test]
fn clusters_are_those_of_every_case() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("clusters.csv");
    for case in Case::all("tpc")
        .iter()
        .filter(|case| case.folder.join("clusters.csv").exists())
    {
        let expected = Table::read(&case.folder.join("clusters.csv"));
        for backend in ["reference", "float", "fixed"] {
            case.command("run")
                .option("--backend", backend)
                .option("--clusters", &path)
                .exits(0);
            let found = Table::read(&path).without(&["time_frame"]);
            assert!(
                (found.header, found.rows) == (expected.header.clone(), expected.rows.clone()),
                "{backend} on {}",
                case.folder.display()
            );
        }
    }
}

#[test]
fn clusters_need_the_tpc_and_a_file_of_their_own() {
    let sample = Sample::small("tpc");
    sample
        .run("digits.csv --clusters digits.csv")
        .exits(2)
        .says("both input and output");
    sample
        .run("digits.csv --clusters both.csv -o ./both.csv")
        .exits(2)
        .says("two outputs");
    pulsegate("run hcal - --clusters clusters.csv")
        .exits(2)
        .says("is for tpc");
}

#[test]
fn json_on_standard_output_has_it_alone() {
    let finished = Sample::small("hcal")
        .command("bench", "digis.csv --seconds 0 --json -")
        .exits(0)
        .says("ns/item");
    let bench: serde_json::Value = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(bench["kernel"], "hcal");
}

#[test]
fn bench_times_each_backend_and_the_baseline() {
    let sample = Sample::small("hcal");
    let options = "--backend float reference --threads 2 --seconds 0 --json bench.json";
    let printed = sample
        .command("bench", &format!("digis.csv {options}"))
        .exits(0)
        .stdout;
    let bench = sample.json("bench.json");
    assert_eq!(
        (&bench["version"], &bench["items"]),
        (&1.into(), &sample.table("digis.csv").rows.len().into())
    );
    for backend in ["float", "reference"] {
        let figure = |name: &str| bench["backends"][backend][name].as_f64().unwrap();
        let baseline = figure("ns_per_item") * figure("ratio");
        assert!((baseline / bench["baseline_ns_per_item"].as_f64().unwrap() - 1.0).abs() < 1e-9);
        assert!(
            figure("one_thread_ns_per_item") > 0.0 && printed.contains(&format!("\n{backend} "))
        );
    }
    assert!(
        pulsegate("bench tpc --seconds 0")
            .exits(0)
            .stdout
            .contains("simulated")
    );
}
