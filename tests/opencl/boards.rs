//! The whole path of an FPGA board, with PoCL's binaries and a runtime that is as strict as a board's.

use std::process::Command;

use super::{Environment, TWINS, run};
use crate::support::Sample;

fn generate(sample: &Sample, options: &str) {
    sample
        .bare(&format!(
            "generate {} --target opencl -o board {options}",
            sample.kernel
        ))
        .exits(0);
}

fn gives_the_cpus_bits(kernel: &'static str, vendor: &str) {
    let sample = Sample::small(kernel);
    generate(&sample, &format!("--vendor {vendor} --device portable"));
    for (on_device, on_cpu) in TWINS {
        let on_board = run(
            &sample,
            on_device,
            &format!("--binary board/{kernel}_{on_cpu}.bin"),
        )
        .with_fault("board");
        assert!(
            on_board.exits(0).stdout == run(&sample, on_cpu, "").exits(0).stdout,
            "{on_device}"
        );
    }
}

#[test]
fn hcal_in_amds_style_gives_the_cpus_bits() {
    gives_the_cpus_bits("hcal", "amd");
}

#[test]
fn ecal_and_tpc_in_either_style_give_the_cpus_bits() {
    for vendor in ["amd", "intel"] {
        gives_the_cpus_bits("ecal", vendor);
        gives_the_cpus_bits("tpc", vendor);
    }
}

#[test]
fn a_binary_of_anything_else_is_refused() {
    let (sample, tpc) = (Sample::small("ecal"), Sample::small("tpc"));
    generate(&sample, "--vendor intel --device portable");
    let good = sample.bytes("board/ecal_fixed.bin");
    sample.write("short.bin", &good[..good.len() / 2]);
    // What other tools save has no checksum before it.
    let plain = &good[good
        .windows(7)
        .position(|bytes| bytes == b"poclbin")
        .unwrap()..];
    sample.write("plain.bin", plain);
    sample.write("cut.bin", &plain[..200]);
    sample.write("text.bin", "not a program");
    sample.write("empty.bin", "");
    sample.write("newer.bin", "pulsegate-cl-v2\n");
    sample.write("kept.csv", "as it was");
    for (options, cause) in [
        ("board/ecal_float.bin", "another design"),
        ("board/ecal_fixed.bin --capacity 300", "another design"),
        ("short.bin", "checksum"),
        ("plain.bin", "has no checksum"),
        ("cut.bin", "cut.bin: "),
        ("text.bin", "is no binary for"),
        ("empty.bin", "is no binary for"),
        ("newer.bin", "another version"),
        ("absent.bin", "absent.bin"),
    ] {
        run(
            &sample,
            "opencl-fixed",
            &format!("--fallback cpu -o kept.csv --binary {options}"),
        )
        .exits(2)
        .says(cause);
        assert_eq!(sample.text("kept.csv"), "as it was");
    }
    let other_kernel =
        run(&tpc, "opencl-fixed", "").option("--binary", sample.path("board/ecal_fixed.bin"));
    other_kernel.exits(2).says("another design");
    run(&sample, "opencl-fixed", "--capacity 301")
        .with_fault("board")
        .exits(2)
        .says("--binary");
}

/// No vendor's compiler is at hand, so a script that prints its arguments stands in for it.
#[test]
fn the_build_scripts_name_every_kernel_and_the_platform() {
    let sample = Sample::small("tpc");
    for (vendor, attribute, last_call) in [
        (
            "amd",
            "xcl_pipeline_loop",
            "v++ --link --platform P --target hw --kernel_frequency 357 --output tpc_float.xclbin identity.xo tpc_charges.xo tpc_peaks.xo tpc_noise.xo",
        ),
        (
            "intel",
            "max_global_work_dim(0)",
            "aoc -board=P -clock=158MHz -report -o tpc_float.aocx tpc_float.cl",
        ),
    ] {
        generate(&sample, &format!("--vendor {vendor}"));
        let source = sample.text("board/tpc_fixed.cl");
        assert!(
            source.contains(attribute)
                && !source.contains("get_global_id")
                && !source.contains("double")
        );
        let tools = r#"v++() { echo v++ "$@"; }; aoc() { echo aoc "$@"; }; . "$0" P"#;
        let output = Command::new("bash")
            .args(["-c", tools])
            .arg(sample.path("board/build_tpc_float.sh"))
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8(output.stdout).unwrap().lines().last(),
            Some(last_call)
        );
    }
}
