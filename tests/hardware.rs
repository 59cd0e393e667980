//! The generated hardware, through the command line: its results, its rate and its cost.

use serde_json::Value;

use crate::support::{KERNELS, Pulsegate, Sample, pulsegate, shared};
use crate::vectors::Case;

const VERILATOR: [&str; 4] = ["--backend", "rtl", "--simulator", "verilator"];

/// Quick enough for the built-in simulator.
const SMALL_CASES: [&str; 4] = [
    "hcal/edge",
    "hcal/raw_run3",
    "tpc/cutoffs",
    "tpc/raw_zs_v4_splits",
];

fn run(sample: &Sample, arguments: &str) -> Pulsegate {
    sample
        .command("run", sample.table_name())
        .args(arguments.split_whitespace())
}

fn summary(command: Pulsegate) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    command.option("--summary", file.path()).exits(0);
    serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap()
}

fn count(summary: &Value, name: &str) -> f64 {
    summary[name]
        .as_f64()
        .unwrap_or_else(|| panic!("no {name} in {summary}"))
}

fn writes_what_fixed_writes(kernel: &'static str) {
    for case in Case::all(kernel) {
        let amplitudes = Some("--amplitudes").filter(|_| kernel == "hcal");
        let run = |backend: &[&str]| {
            case.command("run")
                .args(backend)
                .args(amplitudes)
                .exits(case.status())
                .stdout
        };
        let fixed = run(&["--backend", "fixed"]);
        for stalls in [&[][..], &["--stalls", "5"]] {
            assert!(
                run(&[&VERILATOR, stalls].concat()) == fixed,
                "{} {stalls:?}",
                case.folder.display()
            );
        }
        if kernel == "ecal" || SMALL_CASES.iter().any(|name| case.folder.ends_with(name)) {
            assert!(
                run(&["--backend", "rtl"]) == fixed,
                "{}, built in",
                case.folder.display()
            );
        }
    }
}

#[test]
fn mahi_in_verilator_writes_what_fixed_writes() {
    writes_what_fixed_writes("hcal");
}

#[test]
fn ecal_in_verilator_writes_what_fixed_writes() {
    writes_what_fixed_writes("ecal");
}

#[test]
fn tpc_in_verilator_writes_what_fixed_writes() {
    writes_what_fixed_writes("tpc");
}

#[test]
fn the_multifit_in_verilator_writes_what_fixed_writes() {
    for case in Case::all("multifit") {
        // One size for all cases, so that Verilator compiles once.
        let design = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&design, "table_sets = 512").unwrap();
        let run = |backend: &[&str]| {
            let command = case.command("run").args(backend).args(["--amplitudes"]);
            command.option("--design", design.path())
        };
        let fixed = run(&["--backend", "fixed"]).exits(case.status()).stdout;
        let stalled = run(&VERILATOR).option("--stalls", "5");
        assert!(
            stalled.exits(case.status()).stdout == fixed,
            "{}",
            case.folder.display()
        );
        if case.folder.ends_with("multifit_run3") {
            let summary = summary(run(&VERILATOR));
            assert!(
                count(&summary, "cycles") <= 5.0 * count(&summary, "items"),
                "{summary}"
            );
        }
    }
}

#[test]
fn mahi_takes_at_most_five_cycles_a_channel() {
    let Some(folder) = shared("vectors/hcal/run3_typical") else {
        return;
    };
    let summary = summary(
        Case {
            kernel: "hcal",
            folder,
        }
        .command("run")
        .args(VERILATOR),
    );
    assert!(
        count(&summary, "cycles") <= 5.0 * count(&summary, "items"),
        "{summary}"
    );
    assert!(count(&summary, "latency_max") <= 8000.0, "{summary}");
}

#[test]
fn the_small_mahi_gives_the_same_hits_in_at_most_80_cycles_a_channel() {
    let sample = Sample::new("hcal", "--count 6 --channels 400");
    sample.write("small.toml", include_str!("../examples/hcal-small.toml"));
    let summary = summary(run(
        &sample,
        "--backend rtl --design small.toml -o small.csv",
    ));
    assert!(sample.text("small.csv") == run(&sample, "--backend fixed").exits(0).stdout);
    assert!(
        count(&summary, "cycles") <= 80.0 * count(&summary, "items"),
        "{summary}"
    );
}

#[test]
fn ecal_takes_a_digi_every_cycle() {
    let sample = Sample::new("ecal", "--count 20");
    let summary = summary(run(&sample, "").args(VERILATOR));
    assert!(
        count(&summary, "cycles") <= count(&summary, "items") + count(&summary, "latency_max"),
        "{summary}"
    );
}

#[test]
fn a_time_bin_of_the_widest_region_takes_at_most_49_cycles_however_full() {
    let sample = Sample::small("tpc");
    let cells = (0..200).step_by(2).flat_map(|time| {
        (140..152).flat_map(move |row| (0..128).step_by(2).map(move |pad| (row, pad, time)))
    });
    let rows: String = cells
        .map(|(row, pad, time)| format!("0,{row},{pad},{time},{}\n", 20 + (pad * 7 + time) % 50))
        .collect();
    sample.write("full.csv", format!("sector,row,pad,time,charge\n{rows}"));
    let summary = summary(sample.bare("run tpc full.csv").args(VERILATOR));
    assert_eq!(count(&summary["status"], "ok"), count(&summary, "items"));
    assert!(
        count(&summary, "cycles") <= 49.0 * count(&summary, "region_bins"),
        "{summary}"
    );
}

#[test]
fn the_clock_and_the_family_change_the_latency_and_no_result() {
    for kernel in KERNELS {
        let sample = Sample::small(kernel);
        let devices = [("100", "xcup"), ("430", "xcup"), ("100", "ecp5")];
        let [slow, fast, lattice] = devices.map(|(clock, family)| {
            let summary = summary(run(
                &sample,
                &format!("--backend rtl --clock {clock} --family {family} -o {clock}.csv"),
            ));
            assert!(
                sample.text(&format!("{clock}.csv"))
                    == run(&sample, "--backend fixed").exits(0).stdout,
                "{kernel} at {clock} on {family}"
            );
            count(&summary, "latency_max")
        });
        assert!(
            slow < fast.min(lattice),
            "{kernel}: {slow}, {fast} and {lattice}"
        );
    }
    run(&Sample::small("ecal"), "--backend rtl --clock 900")
        .exits(2)
        .says("outside 1 to 439 MHz");
}

#[test]
fn the_tools_run_with_a_space_in_the_temporary_folder() {
    let sample = Sample::small("tpc");
    sample.write("my files/design.toml", "lanes = 2");
    let mut command = run(&sample, "")
        .args(VERILATOR)
        .option("--design", "my files/design.toml");
    for variable in ["TMPDIR", "PULSEGATE_CACHE"] {
        command.0.env(variable, sample.path("my files"));
    }
    assert!(command.exits(0).stdout == run(&sample, "--backend fixed").exits(0).stdout);
}

#[test]
fn a_design_file_is_read_and_a_wrong_one_refused() {
    let sample = Sample::new("hcal", "--count 4");
    let check = |design: &str| {
        sample.write("design.toml", design);
        sample.command("crosscheck", "digis.csv --design design.toml")
    };
    check("\u{feff}version = 1\r\nPass_Cap = 20.0\r\n").exits(0);
    check("wide_bits = 16\nnarrow_bits = 11").exits(1);
    check("narrow_bits = 20\nwide_bits = 19")
        .exits(2)
        .says("narrow_bits must be from 10 to 19");
    check("\npas_cap = 3")
        .exits(2)
        .says("design.toml, line 2: unknown key `pas_cap`; did you mean `pass_cap`?");
    check("capacity = 100").exits(2).says("its capacity is 100");
    check("capacity = 100")
        .option("--capacity", "2000")
        .exits(0);
    check("")
        .option("--set", "mean_time=4")
        .exits(2)
        .says("misses its own sample");
    run(&Sample::small("tpc"), "--backend fixed --capacity 5")
        .exits(2)
        .says("does not apply to a design that holds one readout region");
}

#[test]
fn synthesis_counts_what_the_estimate_foresees() {
    let sample = Sample::small("tpc");
    sample.write("design.toml", "lanes = 4");
    sample
        .bare("synth tpc --design design.toml --json synth.json")
        .exits(0);
    let report = sample.json("synth.json");
    assert_eq!(count(&report, "dsp"), 8.0);
    assert!(
        (2.0..20.0).contains(&count(&report, "logic_levels")) && report["bram"].is_u64(),
        "{report}"
    );
    for name in ["lut", "ff"] {
        let ratio = count(&report["estimate"], name) / count(&report, name);
        assert!((0.75..=1.25).contains(&ratio), "{name}: {report}");
    }
}

#[test]
fn synthesis_for_arria_10_counts_its_blocks_also_for_constants() {
    let sample = Sample::small("tpc");
    sample.write(
        "design.toml",
        "lanes = 2\nclusters = true\nnoisy_pads = 'mask'",
    );
    let synth = "synth tpc --design design.toml --family arria10 --json synth.json";
    sample.bare(synth).exits(0);
    let report = sample.json("synth.json");
    assert_eq!(report["family"], "arria10");
    assert!(
        count(&report, "bram") > 20.0 && count(&report, "dsp") > 6.0,
        "{report}"
    );
}

#[test]
fn an_ecp5_design_says_why_it_was_not_routed() {
    let sample = Sample::small("tpc");
    sample.write(
        "design.toml",
        "lanes = 2\nfamily = 'ecp5'\nnoisy_pads = 'mask'",
    );
    // Routing takes too long for a test, so Yosys is the only tool in sight.
    let tools = tempfile::tempdir().unwrap();
    let path = std::env::var_os("PATH").unwrap();
    for folder in std::env::split_paths(&path) {
        for tool in ["yosys", "yosys-abc", "berkeley-abc"] {
            if folder.join(tool).exists() {
                _ = std::os::unix::fs::symlink(folder.join(tool), tools.path().join(tool));
            }
        }
    }
    let mut synth = sample.bare("synth tpc --design design.toml --whole --json synth.json");
    synth.0.env("PATH", tools.path());
    sample.write("my files/empty", "");
    synth.0.env("TMPDIR", sample.path("my files"));
    synth.exits(0);
    let report = sample.json("synth.json");
    assert_eq!(count(&report, "dsp"), 8.0);
    assert_eq!(report["fmax_is_measured"], false);
    assert!(
        report["not_routed"]
            .as_str()
            .unwrap()
            .contains("nextpnr is missing"),
        "{report}"
    );
}

#[test]
fn a_bench_from_damaged_raw_data_says_so() {
    let sample = Sample::new("ecal", "--count 3 --channels 50 --raw");
    let generate = || sample.command("generate", "--input events.raw -o folder");
    generate().exits(0);
    let bytes = sample.bytes("events.raw");
    sample.write("events.raw", &bytes[..bytes.len() - 9]);
    generate().exits(3).says("events.raw, byte");
}

#[test]
fn the_demo_passes_with_nothing_but_itself() {
    let folder = tempfile::tempdir().unwrap();
    let shown = pulsegate("demo").inside(folder.path()).exits(0).stdout;
    assert!(
        folder
            .path()
            .join("pulsegate-demo/tpc/report.html")
            .exists()
    );
    assert_eq!(shown.matches("PASS").count(), 3, "{shown}");
    assert!(
        folder
            .path()
            .join("pulsegate-demo/hcal/verilog/rtl/pulsegate_hcal.v")
            .exists()
    );
}

#[test]
fn ecals_tables_in_ultraram_give_what_fixed_gives_with_either_number_of_banks() {
    let sample = Sample::new("ecal", "--count 210 --channels 30");
    crate::intervals::write_later_table(&sample);
    sample.write("conditions/intervals.toml", crate::intervals::LISTING);
    for (banks, uram, simulator) in [(2, "332 URAM", "builtin"), (1, "254 URAM", "icarus")] {
        sample.write("whole.toml", format!("capacity = 75848\nbanks = {banks}"));
        let run = |backend: &str| {
            let options = format!("digis.csv --design whole.toml --backend {backend}");
            sample.command("run", &options).exits(3).stdout
        };
        assert!(run(&format!("rtl --simulator {simulator}")) == run("fixed"));
        let summary = sample
            .bare("generate ecal --design whole.toml -o ip")
            .exits(0)
            .stdout;
        assert!(summary.contains(uram), "{summary}");
    }
}
