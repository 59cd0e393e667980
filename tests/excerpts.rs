//! Each kernel against excerpts of the experiments' own answers, with nothing but this repository.

use crate::support::{KERNELS, Table, fixture, kernel_of, pulsegate, subfolders};

#[test]
fn every_backend_on_the_cpu_gives_the_experiments_answers() {
    for cases in KERNELS.into_iter().chain(["multifit"]) {
        let kernel = kernel_of(cases);
        for case in subfolders(&fixture("cases").join(cases)) {
            let mut inputs = ["hits.csv", "digis.csv", "digits.csv"].into_iter();
            let input = inputs.find(|name| case.join(name).exists()).unwrap();
            let mode = Some(["--set", "mode=portable"]).filter(|_| kernel != "tpc");
            let rows = Table::read(&case.join("expected.csv")).rows.len();
            for (backend, tolerance) in [
                ("reference", "exact"),
                ("float", "default"),
                ("fixed", "default"),
                ("rtl", "default"),
            ] {
                let command = pulsegate(&format!(
                    "crosscheck {kernel} {input} --conditions conditions --config config.toml \
                    --against expected.csv --backend {backend} --tolerance {tolerance}"
                ));
                let finished = command.args(mode.iter().flatten()).inside(&case).exits(0);
                let verdict = finished.stdout;
                assert!(verdict.contains(&format!(", {rows} rows")), "{verdict}");
            }
        }
    }
}

#[test]
fn the_tpcs_clusters_are_the_experiments() {
    let (case, scratch) = (fixture("cases/tpc/edge"), tempfile::tempdir().unwrap());
    let clusters = scratch.path().join("clusters.csv");
    for backend in ["reference", "float"] {
        let command = pulsegate("run tpc digits.csv --conditions conditions --config config.toml");
        let command = command.option("--backend", backend);
        command
            .option("--clusters", &clusters)
            .inside(&case)
            .exits(0);
        let found = Table::read(&clusters).without(&["time_frame"]);
        assert!(
            found == Table::read(&case.join("clusters.csv")),
            "{backend}"
        );
    }
}
