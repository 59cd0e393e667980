use std::process::Command;

use super::{Environment, TWINS, run};
use crate::support::{KERNELS, Sample, pulsegate};
use crate::vectors::Case;

fn gives_the_cpus_file_on_every_case(kernel: &'static str) {
    let sample = Sample::small(kernel);
    for (on_device, on_cpu) in TWINS {
        let found = run(&sample, on_device, "--summary summary.json")
            .exits(0)
            .stdout;
        assert!(
            found == run(&sample, on_cpu, "").exits(0).stdout,
            "{on_device}"
        );
        assert!(
            sample.json("summary.json")["device"]
                .as_str()
                .unwrap()
                .contains("Portable")
        );
        for case in Case::all(kernel) {
            let results = |options: &[&str]| {
                case.command("run")
                    .args(options)
                    .exits(case.status())
                    .stdout
            };
            let found = results(&["--backend", on_device, "--device", "portable"]);
            assert!(
                found == results(&["--backend", on_cpu]),
                "{on_device} on {}",
                case.folder.display()
            );
        }
    }
}

#[test]
fn hcal_gives_the_cpus_file() {
    gives_the_cpus_file_on_every_case("hcal");
}

#[test]
fn ecal_gives_the_cpus_file() {
    gives_the_cpus_file_on_every_case("ecal");
}

#[test]
fn the_multifit_gives_the_cpus_file() {
    let sample = Sample::new(
        "ecal",
        "--count 4 --pileup 60 --set amplitude_method=multifit",
    );
    for (on_device, on_cpu) in TWINS {
        let results = |backend| run(&sample, backend, "--amplitudes").exits(0).stdout;
        assert!(results(on_device) == results(on_cpu), "{on_device}");
    }
}

#[test]
fn tpc_gives_the_cpus_file() {
    gives_the_cpus_file_on_every_case("tpc");
}

#[test]
fn work_groups_and_launches_change_nothing() {
    for (kernel, groups) in [("ecal", [1, 50, 1024]), ("tpc", [1, 50, 64])] {
        let sample = Sample::small(kernel);
        for (on_device, on_cpu) in TWINS {
            let expected = run(&sample, on_cpu, "").exits(0).stdout;
            for (group, items) in groups.into_iter().zip([33, 1, 1_000_000]) {
                let options = format!("--work-group-size {group} --launch-items {items}");
                assert!(
                    run(&sample, on_device, &options)
                        .env("POCL_WORK_GROUP_SPECIALIZATION", "1")
                        .exits(0)
                        .stdout
                        == expected,
                    "{kernel} {on_device} {options}"
                );
            }
        }
    }
}

/// PoCL may abort if a launch that is wider than all before it overlaps with another. Its cache shows the first one's width.
#[test]
fn a_kernels_first_launch_on_pocl_is_wide() {
    let sample = Sample::small("tpc");
    let cache = sample.path("pocl");
    run(&sample, "opencl-float", "")
        .env("POCL_WORK_GROUP_SPECIALIZATION", "1")
        .env("POCL_CACHE_DIR", &cache)
        .exits(0);
    let listing = Command::new("find").arg(cache).output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    for kernel in ["tpc_charges", "tpc_peaks", "tpc_noise"] {
        let builds = Vec::from_iter(listing.lines().filter(|path| path.contains(kernel)));
        assert!(
            builds.iter().any(|path| path.ends_with("64-1-1-goffs0")),
            "{listing}"
        );
        assert!(
            !builds.iter().any(|path| path.contains("smallgrid")),
            "{listing}"
        );
    }
}

/// Oclgrind exits with 0 whatever it finds, so its log must be empty.
#[test]
fn oclgrind_finds_no_race_and_no_bad_access() {
    for kernel in KERNELS {
        let occupancy = if kernel == "tpc" { 0.01 } else { 1.0 };
        let sample = Sample::new(
            kernel,
            &format!("--count 2 --channels 20 --occupancy {occupancy}"),
        );
        // Late pulses take Mahi's direct form.
        let settings = |backend| {
            if (kernel, backend) == ("hcal", "float") {
                "--set mean_time=6"
            } else {
                ""
            }
        };
        for (on_device, on_cpu) in TWINS {
            let found = run(
                &sample,
                on_device,
                &format!("--device oclgrind --launch-items 500 {}", settings(on_cpu)),
            )
            .env("OPENCL_DYLIB_PATH", "/usr/lib/oclgrind/liboclgrind-rt.so")
            .env("OCLGRIND_DATA_RACES", "1")
            .env("OCLGRIND_UNINITIALIZED", "1")
            .env("OCLGRIND_CHECK_API", "1")
            .env("OCLGRIND_LOG", sample.path("oclgrind.log"))
            .exits(0);
            assert_eq!(sample.text("oclgrind.log"), "", "{kernel} {on_device}");
            assert!(
                found.stdout == run(&sample, on_cpu, settings(on_cpu)).exits(0).stdout,
                "{kernel} {on_device}"
            );
        }
    }
}

#[test]
fn devices_are_listed_and_found_by_index() {
    let listing = pulsegate("devices").exits(0).stdout;
    let line = listing
        .lines()
        .find(|line| line.contains("Portable Computing Language"))
        .unwrap();
    let (sample, index) = (
        Sample::small("ecal"),
        line.split_whitespace().next().unwrap(),
    );
    run(&sample, "opencl-float", &format!("--device {index}")).exits(0);
    run(&sample, "opencl-float", "--device 99")
        .exits(2)
        .says("no OpenCL device `99`")
        .says("Portable");
    run(&sample, "opencl-float", "--work-group-size 1000000")
        .exits(2)
        .says("at most");
    run(&sample, "float", "--device 0")
        .exits(2)
        .says("--device has no effect");
}

#[test]
fn bench_times_a_devices_kernels_and_its_link() {
    let sample = Sample::small("ecal");
    sample
        .command(
            "bench",
            "digis.csv --backend opencl-float --device portable --seconds 0 --json bench.json",
        )
        .exits(0);
    let timing = &sample.json("bench.json")["backends"]["opencl-float"];
    for figure in ["ns_per_item", "kernel_ns_per_item", "host_ns_per_item"] {
        assert!(timing[figure].as_f64().unwrap() > 0.0, "{figure}");
    }
    let figure = |name: &str| timing[name].as_f64().unwrap();
    for (bytes, rate, share) in [
        ("bytes_per_item", "upload_bytes_per_second", "share_of_link"),
        (
            "fetched_bytes_per_item",
            "download_bytes_per_second",
            "share_of_download",
        ),
    ] {
        // A Phase 1 digi and its hit are eight words each.
        assert!((32.0..32.1).contains(&figure(bytes)), "{timing}");
        let moved = figure(share) * figure(rate) * figure("ns_per_item") / 1e9;
        assert!((moved / figure(bytes) - 1.0).abs() < 1e-9, "{timing}");
    }
}
