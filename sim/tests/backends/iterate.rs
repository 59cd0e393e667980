//! Iterate stages: items overtake one another in the ring, and still leave in order.

use std::sync::Arc;

use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{Builder, Contents, Design, Format, Hardware, Iteration, Pass};
use pulsegate_sim::{Bench, Model, Simulator};

use crate::support::{finish, on_every_backend, random_items};

const NUMBER: Format = Format::unsigned(20, 0);
const CAP: u32 = 25;

/// Walks `n` down by the Collatz rule with a factor from a table, then halves the sum of the steps.
fn two_loops(intervals: [u32; 3], slots: usize) -> (Arc<Design>, Contents) {
    let graph = Builder::for_items("loops", "first", intervals[0]);
    let factors = graph.column(
        graph.table("rules", 4),
        "factor",
        Format::unsigned(3, 0),
        "",
    );
    let offset = graph.column(
        graph.settings("settings"),
        "offset",
        Format::signed(40, 0),
        "",
    );
    let (n, rule) = (
        graph.input("n", Format::unsigned(8, 0), ""),
        graph.input("rule", Format::unsigned(2, 0), ""),
    );
    let (factor, product) = (graph.read(factors, rule), n * rule * n);

    let state = vec![
        ("n".into(), NUMBER, n),
        ("total".into(), NUMBER, graph.integer(0)),
    ];
    let walk = Iteration {
        name: "walk",
        then: "middle",
        interval: intervals[1],
        cap: CAP,
        slots,
        state,
        skip: n.lt(2),
    };
    let walked = graph.iterate(walk, |state| {
        let next = state[0]
            .bits(0, 1)
            .select(state[0] * factor + 1, state[0].floor(-1).raw())
            .wrap(NUMBER);
        Pass {
            next: vec![next, (state[1] + state[0] * rule).wrap(NUMBER)],
            done: next.lt(2),
        }
    });
    let total = walked.state[1];
    let state = vec![("rest".into(), NUMBER, total)];
    let halve = Iteration {
        name: "halve",
        then: "last",
        interval: intervals[2],
        cap: 64,
        slots,
        state,
        skip: total.lt(n),
    };
    let halved = graph.iterate(halve, |state| {
        let rest = state[0].floor(-1).raw();
        Pass {
            next: vec![rest],
            done: rest.le(n),
        }
    });
    graph.output("passes", NUMBER, "", walked.passes);
    graph.output("capped", Format::BIT, "", walked.capped);
    graph.output(
        "rest",
        Format::signed(64, 0),
        "",
        halved.state[0] * factor + product + graph.get(offset),
    );
    let design = finish(graph);
    let mut contents = Contents::new(&design);
    assert!(
        (0..4).all(|row| contents.set(factors, row, 2 * row as u8 + 1))
            && contents.set(offset, 0, -5e10)
    );
    (design, contents)
}

fn expected(start: i64, rule: i64) -> [i64; 3] {
    let (factor, mut n, mut total, mut passes) = (2 * rule + 1, start, 0, 0);
    while n >= 2 && passes < i64::from(CAP) {
        total = (total + n * rule) % (1 << 20);
        n = (if n % 2 == 1 { n * factor + 1 } else { n / 2 }) % (1 << 20);
        passes += 1;
    }
    if total >= start {
        total /= 2;
        while total > start {
            total /= 2;
        }
    }
    [
        passes,
        (n >= 2).into(),
        total * factor + start * start * rule - 50_000_000_000,
    ]
}

fn check(intervals: [u32; 3], slots: usize) {
    let (design, contents) = two_loops(intervals, slots);
    let streams = [
        random_items(&design, 40, 5),
        random_items(&design, 700, 6),
        random_items(&design, 0, 0),
    ];
    let results = &on_every_backend(&design, &contents, &streams)[1];
    for (row, (&n, &rule)) in streams[1].columns[0]
        .iter()
        .zip(&streams[1].columns[1])
        .enumerate()
    {
        assert_eq!(
            [0, 1, 2].map(|port| results[port][row]),
            expected(n, rule),
            "n {n}, rule {rule}"
        );
    }
    assert!(
        results[0].contains(&0) && results[1].contains(&1),
        "no item skipped, or none met the cap"
    );
}

#[test]
fn at_full_rate() {
    check([1, 1, 1], 64);
}

#[test]
fn with_shared_operators_and_few_slots() {
    check([4, 3, 5], 8);
}

#[test]
fn a_reset_in_mid_stream_drops_what_is_in_flight_and_keeps_the_tables() {
    let (design, contents) = two_loops([4, 3, 5], 8);
    let (before, after) = (random_items(&design, 200, 8), random_items(&design, 30, 9));
    let model = Model::new(design.clone());
    let [finished, expected] = [&before, &after].map(|items| model.run(&contents, items).unwrap());
    for simulator in [Simulator::Builtin, Simulator::Verilator] {
        let mut bench = Bench::new(Hardware::new(design.clone()).unwrap(), simulator).unwrap();
        bench.load(&contents).unwrap();
        for cycles in [1, 6, 41, 302, 1003] {
            // Rows that are still in flight are 0.
            assert!(bench.run_for(&before, cycles).unwrap() != finished);
            bench.reset().unwrap();
            assert_eq!(
                bench.run(&after).unwrap(),
                expected,
                "{simulator}, reset after {cycles} cycles"
            );
        }
    }
}

#[test]
fn a_loop_that_reads_many_values_gives_the_same_from_a_devices_memory() {
    let graph = Builder::for_items("wide", "first", 1);
    let n = graph.input("n", NUMBER, "");
    let terms = Vec::from_iter((2..152).map(|k| (n * (n + k)).wrap(NUMBER)));
    let mix = Iteration {
        name: "mix",
        then: "last",
        interval: 1,
        cap: 5,
        slots: 4,
        state: vec![("sum".into(), NUMBER, n)],
        skip: n.lt(2),
    };
    let mixed = graph.iterate(mix, |state| {
        let sum = (terms.iter()).fold(state[0], |sum, &term| (sum * 3 + term).wrap(NUMBER));
        Pass {
            next: vec![sum],
            done: sum.lt(300_000),
        }
    });
    graph.output("sum", NUMBER, "", (mixed.state[0] + terms[7]).wrap(NUMBER));
    let design = finish(graph);
    let source = Offload::new(design.clone()).program().source(None);
    assert!(source.contains("int parked[150];"));

    let (contents, stream) = (Contents::new(&design), random_items(&design, 300, 5));
    let expected = Model::new(design.clone()).run(&contents, &stream).unwrap();
    assert_eq!(
        crate::opencl::run(&design, &contents, &[stream]),
        [expected]
    );
}
