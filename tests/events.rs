//! Synthetic events, through the packers and back.

use crate::BACKENDS;
use crate::support::{KERNELS, Sample};

#[test]
fn raw_bytes_unpack_to_the_table() {
    let mut samples = vec![
        Sample::new("hcal", "--raw --count 2 --channels all --occupancy 1"),
        Sample::new("ecal", "--raw --count 1 --channels all --occupancy 100%"),
        Sample::new("hcal", "--raw --count 50 --channels 3"),
        Sample::new("ecal", "--raw --count 50 --channels 3"),
    ];
    for version in 1..=4 {
        for shape in [
            "--count 1 --channels 1300 --occupancy 0.4",
            "--count 4 --channels 30000 --occupancy 0.00002 --set orbits_per_frame=3",
            "--count 3 --channels 200 --set first_orbit=4294967295",
        ] {
            samples.push(Sample::new(
                "tpc",
                &format!("--raw {shape} --set zs_version={version}"),
            ));
        }
    }
    for sample in &samples {
        let unpacked = sample.command("unpack", sample.raw_name()).exits(0);
        assert!(
            unpacked.plain_table() == sample.table(sample.table_name()),
            "{}",
            sample.text("config.toml")
        );
        assert!(unpacked.stdout.lines().count() > 10 && unpacked.stderr.is_empty());
    }
    assert_eq!(samples[1].table("digis.csv").rows.len(), 75_848);
}

#[test]
fn the_seed_decides_everything() {
    for kernel in KERNELS {
        let [one, same, other] = [1, 1, 2]
            .map(|seed| Sample::new(kernel, &format!("--count 2 --seed {seed}")).results());
        assert!(one == same && one != other, "{kernel}");
    }
}

#[test]
fn energies_span_the_range_and_fits_describe_the_pulses() {
    let hits = Sample::new("hcal", "--count 4")
        .run("digis.csv")
        .exits(0)
        .table();
    let sorted = |name| {
        let values = hits
            .column(name)
            .into_iter()
            .map(|text| text.parse::<f64>().unwrap());
        let mut values: Vec<f64> = values.filter(|&value| value > 0.0).collect();
        values.sort_by(f64::total_cmp);
        values
    };
    let (energies, chi2) = (sorted("energy"), sorted("chi2"));
    assert!(energies[0] < 0.02 && energies[energies.len() - 1] > 1000.0);
    assert!((2.0..8.0).contains(&chi2[chi2.len() / 2]));
}

#[test]
fn every_backend_agrees_with_the_reference() {
    for (kernel, options) in [
        ("hcal", "--count 4"),
        ("ecal", "--count 4"),
        ("ecal", "--count 4 --hits --set mode=corrected"),
        ("ecal", "--count 4 --set is_phase2=true"),
        ("tpc", "--count 2 --channels 1400"),
    ] {
        let sample = Sample::new(kernel, options);
        let input = if options.contains("--hits") {
            "hits.csv"
        } else {
            sample.table_name()
        };
        for &backend in BACKENDS {
            sample.command("crosscheck", input).args(backend).exits(0);
        }
    }
}

#[test]
fn results_do_not_depend_on_threads_or_on_the_kind_of_input() {
    for kernel in KERNELS {
        let sample = Sample::new(
            kernel,
            if kernel == "tpc" {
                "--raw --count 3"
            } else {
                "--raw --count 90"
            },
        );
        let one = sample
            .run(&format!("{} --threads 1", sample.table_name()))
            .exits(0)
            .table();
        let many = sample.run(&format!(
            "{} --threads 3 --summary summary.json",
            sample.raw_name()
        ));
        assert!(
            one == many.exits(0).table().without(&["run", "lumi"]),
            "{kernel}"
        );
        let summary = sample.json("summary.json");
        assert_eq!(
            summary["items"],
            sample.table(sample.table_name()).rows.len()
        );
        assert_eq!(summary["backend"], "reference");
        let counted = summary["status"].as_object().unwrap().values();
        assert_eq!(
            counted.map(|count| count.as_u64().unwrap()).sum::<u64>(),
            one.rows.len() as u64
        );
    }
}

#[test]
fn what_has_no_raw_format_is_refused() {
    let sample = Sample::small("ecal");
    sample
        .bare("events ecal --raw --set is_phase2=true -o other")
        .exits(2)
        .says("Phase 2");
    sample
        .bare("events hcal --hits -o other")
        .exits(2)
        .says("--hits is for ecal");
    assert!(!sample.path("other").exists());
}
