//! Blocks shape the Verilog and the resource counts, and nothing else.

use std::array::from_fn;
use std::sync::Arc;

use pulsegate_hdl::{Builder, Contents, Design, Family, Format, Hardware};
use pulsegate_sim::synth::{Method, synthesise};

use crate::support::{finish, on_every_backend, random_items};

const NUMBER: Format = Format::signed(12, 4);

/// Two sums of products in each of three blocks, under names that Verilog cannot have as they are.
fn design(interval: u32, has_blocks: bool) -> Arc<Design> {
    let graph = Builder::for_items("blocks", "map", interval);
    let x: [_; 4] = from_fn(|n| graph.input(&format!("x{n}"), NUMBER, ""));
    let mut y = x;
    for (name, values) in [
        ("reg", ["time", "clock"]),
        ("2 b", ["value", "9"]),
        ("c", ["a", "a"]),
    ] {
        let mut step = || {
            let sum = |n: usize| graph.sum_into(NUMBER, [y[n] * x[n + 1], y[n + 2] * x[n]]);
            let rise = graph.lookup("rise", &[1.0, 5.0, 2.0, 7.0], 0, y[0].bits(0, 2));
            y = [sum(0).named(values[0]), sum(1).named(values[1]), rise, y[0]];
        };
        match has_blocks {
            true => graph.block("all", "Three steps", || graph.block(name, "One step", step)),
            false => step(),
        }
    }
    graph.output("y", Format::signed(16, 4), "", y[0] + y[1] + y[2]);
    graph.output("imprecise", Format::BIT, "", graph.take_flags());
    finish(graph)
}

#[test]
fn blocks_change_no_result_cycle_or_multiplier() {
    let (plain, labelled) = (design(3, false), design(3, true));
    let (contents, streams) = (Contents::new(&plain), [random_items(&plain, 200, 1)]);
    let expected = pulsegate_sim::Model::new(plain.clone()).run(&contents, &streams[0]);
    assert_eq!(
        on_every_backend(&labelled, &contents, &streams),
        [expected.unwrap()]
    );
    let timing = |design| {
        let stage = Hardware::new(design).unwrap().stages()[0].clone();
        (stage.latency, stage.multipliers)
    };
    assert_eq!(timing(plain), timing(labelled));
}

#[test]
fn each_block_has_its_module_and_its_count() {
    let hardware = Hardware::new(design(1, true)).unwrap();
    let files = hardware.verilog("top").unwrap();
    let file = files.iter().find(|file| file.name == "top_map_all_c.v");
    let text = &file.unwrap().text;
    let header = "// One step.\n// Source: sim/tests/backends/blocks.rs\n// Latency: ";
    assert!(text.contains(header) && text.contains("// I8F4"), "{text}");

    let report = synthesise(
        &hardware,
        Family::Xcup,
        Method::Parts,
        pulsegate_sim::synth::TIME_LIMIT,
    )
    .unwrap();
    let counts = report
        .blocks
        .iter()
        .map(|block| (&*block.name, block.resources.dsp));
    // A product with the three bits of `rise` takes no DSP.
    let expected = [
        ("map.all", 10),
        ("map.all.reg", 4),
        ("map.all.2 b", 3),
        ("map.all.c", 3),
    ];
    assert_eq!(Vec::from_iter(counts), expected);
}
