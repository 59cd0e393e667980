use std::process::Command;
use std::sync::Arc;

use pulsegate_hdl::{Builder, Columns, Contents, Design, Framing, Hardware, Stream, Width};
use pulsegate_sim::{Bench, Model, Simulator};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn finish(graph: Builder) -> Arc<Design> {
    Arc::new(graph.finish().unwrap_or_else(|error| panic!("{error}")))
}

/// An extreme, a power of two or its neighbour, or random bits of a random length.
pub fn operand(random: &mut ChaCha8Rng, width: Width) -> i64 {
    let places = random.random_range(0..width.bits);
    let sign = if random.random() { 1 } else { -1 };
    match random.random_range(0..8) {
        0 => [width.min(), width.max(), 0, width.wrap(-1)][random.random_range(0..4)],
        1 | 2 => width.wrap(
            (1i64 << places)
                .wrapping_mul(sign)
                .wrapping_add(random.random_range(-1..=1)),
        ),
        3 | 4 => width.wrap(random.random()),
        _ => width.wrap(random.random()) >> places,
    }
}

/// The last item ends its event, since tables swap only between two.
pub fn random_items(design: &Design, count: usize, seed: u64) -> Stream {
    let mut random = random(seed);
    let widths = design.inputs().iter().map(|port| port.format.width);
    let columns = widths
        .map(|width| (0..count).map(|_| operand(&mut random, width)).collect())
        .collect();
    Stream {
        columns,
        framing: Framing::Items(
            (1..=count)
                .map(|item| random.random_ratio(1, 5) || item == count)
                .collect(),
        ),
    }
}

/// The model's results, once each simulator has given the same, at full rate and under stalls.
/// Icarus is slow, so it sees only the first stream.
pub fn on_every_backend(
    design: &Arc<Design>,
    contents: &Contents,
    streams: &[Stream],
) -> Vec<Columns> {
    let model = Model::new(design.clone());
    let results: Vec<_> = streams
        .iter()
        .map(|stream| model.run(contents, stream).unwrap())
        .collect();
    for simd in pulsegate_kernels::Simd::available() {
        let model = Model::on(design.clone(), simd);
        for (stream, results) in streams.iter().zip(&results) {
            assert!(model.run(contents, stream).unwrap() == *results, "{simd}");
        }
    }
    assert!(
        crate::opencl::run(design, contents, streams) == results,
        "OpenCL differs"
    );
    let hardware = Hardware::new(design.clone()).unwrap();
    assert_lint_is_silent(&hardware);
    for &simulator in Simulator::ALL {
        let mut bench = Bench::new(hardware.clone(), simulator)
            .unwrap_or_else(|error| panic!("{simulator}: {error}"));
        for stalling in [false, true] {
            if stalling {
                bench.stall_at_random(7);
            }
            bench.load(contents).unwrap();
            let count = if simulator == Simulator::Icarus {
                1
            } else {
                streams.len()
            };
            for (stream, expected) in streams.iter().zip(&results).take(count) {
                let found = bench
                    .run(stream)
                    .unwrap_or_else(|error| panic!("{simulator}: {error}"));
                for ((port, found), expected) in design.outputs().iter().zip(&found).zip(expected) {
                    assert_eq!(found.len(), expected.len());
                    if let Some(row) = found
                        .iter()
                        .zip(expected)
                        .position(|(found, expected)| found != expected)
                    {
                        let inputs: Vec<_> =
                            stream.columns.iter().map(|column| column[row]).collect();
                        panic!(
                            "{simulator}: `{}` of {inputs:?} is {}, not {}",
                            port.name, found[row], expected[row]
                        );
                    }
                }
            }
        }
    }
    results
}

fn assert_lint_is_silent(hardware: &Hardware) {
    let folder = tempfile::tempdir().unwrap();
    let files = hardware.verilog("linted").unwrap();
    files
        .iter()
        .for_each(|file| std::fs::write(folder.path().join(&file.name), &file.text).unwrap());
    let mut verilator = Command::new("verilator");
    verilator
        .current_dir(&folder)
        .args(["--lint-only", "-Wall", "--top-module", "linted"]);
    let output = verilator
        .args(files.iter().map(|file| &file.name))
        .output()
        .unwrap();
    let warnings = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && warnings.is_empty(),
        "{warnings:.3000}"
    );
}
