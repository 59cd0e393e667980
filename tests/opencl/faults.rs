use super::{Environment, TWINS, run};
use crate::support::{KERNELS, Sample};

#[test]
fn without_a_library_or_a_driver_the_cpu_works_and_a_device_says_what_to_install() {
    let sample = Sample::small("ecal");
    sample.write("nothing/libOpenCL.so.1", "");
    for (variable, cause) in [
        ("LD_LIBRARY_PATH", "no OpenCL library"),
        ("OCL_ICD_VENDORS", "no OpenCL driver"),
    ] {
        let without =
            |command: crate::support::Pulsegate| command.env(variable, sample.path("nothing"));
        without(sample.bare("devices"))
            .exits(2)
            .says(cause)
            .says("apt install");
        without(sample.bare("generate ecal --target opencl -o kernels")).exits(0);
        for (on_device, on_cpu) in TWINS {
            let expected = without(run(&sample, on_cpu, "")).exits(0).stdout;
            without(run(&sample, on_device, ""))
                .exits(2)
                .says(cause)
                .says("apt install");
            let fallen = without(run(&sample, on_device, "--fallback cpu"))
                .exits(0)
                .says("falling back");
            assert!(fallen.stdout == expected);
        }
    }
}

#[test]
fn a_lost_device_stops_the_run_or_hands_every_event_to_the_cpu() {
    let sample = Sample::new("ecal", "--count 130 --channels 1000 --occupancy 1");
    for ((on_device, on_cpu), fault) in TWINS.into_iter().zip(["lost_at_launch", "lost_in_kernel"])
    {
        let lost = |options| run(&sample, on_device, options).with_fault(fault);
        lost("-o hits.csv")
            .exits(4)
            .says("was lost")
            .says("before event 81");
        assert!(!sample.path("hits.csv").exists());
        let fallen = lost("--fallback cpu --summary summary.json")
            .exits(0)
            .says("falling back to the CPU");
        assert!(fallen.stdout == run(&sample, on_cpu, "").exits(0).stdout);
        assert!(
            sample.json("summary.json")["fallback"]
                .as_str()
                .unwrap()
                .contains("was lost")
        );
    }
}

#[test]
fn a_batch_larger_than_the_devices_memory_goes_in_pieces() {
    let sample = Sample::new("ecal", "--count 60 --channels 500 --occupancy 1");
    let found = run(&sample, "opencl-float", "")
        .with_fault("small")
        .exits(0)
        .stdout;
    assert!(found == run(&sample, "float", "").exits(0).stdout);
    let sample = Sample::new("tpc", "--count 2 --channels 3000");
    let found = run(&sample, "opencl-fixed", "")
        .with_fault("small")
        .exits(0)
        .stdout;
    assert!(found == run(&sample, "fixed", "").exits(0).stdout);
    run(&sample, "opencl-float", "")
        .with_fault("small")
        .exits(2)
        .says("no room");
}

#[test]
fn empty_events_give_only_a_header() {
    for kernel in &KERNELS[1..] {
        let sample = Sample::small(kernel);
        sample.edit(sample.table_name(), |text| {
            text.lines().next().unwrap().to_owned() + "\n"
        });
        for (on_device, _) in TWINS {
            assert!(run(&sample, on_device, "").exits(0).table().rows.is_empty());
        }
    }
}

#[test]
fn wrong_answers_are_refused_before_any_data() {
    for kernel in &KERNELS[1..] {
        let sample = Sample::small(kernel);
        for (on_device, _) in TWINS {
            let refused = run(&sample, on_device, "-o hits.csv")
                .with_fault("wrong")
                .exits(2);
            refused.says("known-answer test");
        }
    }
}

#[test]
fn a_failed_build_shows_its_log_and_the_cache_survives_damage() {
    let sample = Sample::small("ecal");
    let cached =
        |cache: &str| run(&sample, "opencl-float", "").env("PULSEGATE_CACHE", sample.path(cache));
    cached("cache")
        .with_fault("build")
        .exits(2)
        .says("CL_BUILD_PROGRAM_FAILURE")
        .says("undeclared_name");
    let expected = cached("cache").exits(0).stdout;
    assert!(cached("cache").with_fault("cached").exits(0).stdout == expected);

    let entry = sample
        .path("cache/opencl")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let whole = std::fs::read(&entry).unwrap();
    std::fs::write(&entry, &whole[..whole.len() - 1]).unwrap();
    assert!(cached("cache").exits(0).says("built again").stdout == expected);
    assert_eq!(cached("cache").with_fault("cached").exits(0).stderr, "");
    assert!(cached("digis.csv").exits(0).says("cannot be cached").stdout == expected);
}

#[test]
fn a_library_that_is_named_and_absent_is_refused() {
    let sample = Sample::small("ecal");
    let command =
        run(&sample, "opencl-float", "").env("OPENCL_DYLIB_PATH", sample.path("libOpenCL.so"));
    command.exits(2).says("libOpenCL.so, which is no file");
}
