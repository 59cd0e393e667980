//! The shared solver against a search through every set of amplitudes that could be held at zero.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Contents, Design, Format, Framing, Iteration, Pass, Stream};
use pulsegate_kernels::solve::{Nnls, Precision, ScaledMatrix, ScaledVector, symmetric};
use pulsegate_sim::Model;
use rand::RngExt;

const PRECISION: Precision = Precision {
    wide_bits: 27,
    narrow_bits: 18,
    carried: 1..4,
};
const PROBLEMS: usize = 60;

/// The covariance's lower triangle and the unconstrained amplitudes in, the amplitudes and a flag out.
fn design<const N: usize>() -> Design {
    let graph = Builder::for_items("nnls", "start", 1);
    let (zero, amplitude) = (graph.integer(0), PRECISION.amplitude());
    let entries = symmetric(|i, k| graph.input(&format!("c{i}_{k}"), PRECISION.wide(0), ""));
    let covariance = ScaledMatrix::<N> {
        entries,
        exponents: [zero; N],
    };
    let entries = from_fn(|i| graph.input(&format!("a{i}"), amplitude, ""));
    let unconstrained = ScaledVector {
        entries,
        exponent: zero,
    };
    let state = (0..N).map(|i| (format!("held{i}"), Format::BIT, entries[i].le(0)));
    let state = state.chain((0..N).map(|i| (format!("x{i}"), amplitude, zero)));
    let rest = [("rejected", 2), ("flag", 1)]
        .map(|(name, bits)| (name.into(), Format::unsigned(bits, 0), zero));
    let iteration = Iteration {
        name: "step",
        then: "end",
        interval: 1,
        cap: 64,
        slots: 2,
        state: state.chain(rest).collect(),
        skip: zero,
    };
    let finished = graph.iterate(iteration, |state| {
        let step = Nnls::step(
            &graph,
            &PRECISION,
            &covariance,
            &unconstrained,
            &from_fn(|i| state[i]),
        );
        let choice = step.choose(&graph, &[graph.integer(1); N], state[2 * N]);
        let flag = graph.take_flags() | graph.any(step.doubts.clone());
        Pass {
            next: [
                &choice.is_held[..],
                &step.feasible(),
                &[choice.rejected, flag],
            ]
            .concat(),
            done: choice.accepted,
        }
    });
    (0..N).for_each(|i| graph.output(&format!("x{i}"), amplitude, "", finished.state[N + i]));
    graph.output(
        "flag",
        Format::BIT,
        "",
        finished.state[2 * N + 1] | finished.capped,
    );
    graph.finish().unwrap()
}

/// The amplitudes with these held at zero, unless a constraint is then violated.
fn with_held<const N: usize>(
    covariance: &[[f64; N]; N],
    a: &[f64; N],
    held: &[usize],
) -> Option<[f64; N]> {
    let row = |&i: &usize| Vec::from_iter(held.iter().map(|&k| covariance[i][k]).chain([a[i]]));
    let mut rows = Vec::from_iter(held.iter().map(row));
    for p in 0..held.len() {
        let unit = Vec::from_iter(rows[p].iter().map(|entry| entry / rows[p][p]));
        for row in &mut rows {
            *row = row
                .iter()
                .zip(&unit)
                .map(|(own, unit)| own - row[p] * unit)
                .collect();
        }
        rows[p] = unit;
    }
    let multipliers = || held.iter().zip(&rows).map(|(&k, row)| (k, row[held.len()]));
    let x: [f64; N] = from_fn(|i| {
        a[i] - multipliers()
            .map(|(k, m)| covariance[i][k] * m)
            .sum::<f64>()
    });
    (multipliers().all(|(_, m)| m <= 0.0) && x.iter().all(|&x| x > -1e-9)).then_some(x)
}

fn agrees<const N: usize>() {
    let (design, mut random) = (design::<N>(), crate::random(N as u64));
    let (mut columns, mut expected) = (vec![Vec::new(); design.inputs().len()], Vec::new());
    for _ in 0..PROBLEMS {
        let factors: [[f64; N]; N] = from_fn(|_| from_fn(|_| random.random_range(-0.25..0.25)));
        let dot = |i: usize, k: usize| (0..N).map(|s| factors[i][s] * factors[k][s]).sum::<f64>();
        let covariance: [[f64; N]; N] =
            from_fn(|i| from_fn(|k| dot(i, k) + if i == k { 0.125 } else { 0.0 }));
        let a: [f64; N] = from_fn(|_| random.random_range(-4.0..4.0));
        let numbers = (0..N)
            .flat_map(|i| covariance[i].into_iter().take(i + 1))
            .chain(a);
        for ((column, port), number) in columns.iter_mut().zip(design.inputs()).zip(numbers) {
            column.push(port.format.encode(number).unwrap());
        }
        let held = |set: usize| Vec::from_iter((0..N).filter(|i| set >> i & 1 == 1));
        expected.push(
            (0..1 << N)
                .find_map(|set| with_held(&covariance, &a, &held(set)))
                .unwrap(),
        );
    }
    let stream = Stream {
        columns,
        framing: Framing::Items(vec![true; PROBLEMS]),
    };
    let contents = Contents::new(&design);
    let found = Model::new(design.into()).run(&contents, &stream).unwrap();
    assert_eq!(found[N], [0; PROBLEMS]);
    for (row, expected) in expected.iter().enumerate() {
        let found: [f64; N] = from_fn(|i| PRECISION.amplitude().decode(found[i][row]));
        assert!(
            found
                .iter()
                .zip(expected)
                .all(|(x, y)| (x - y).abs() < 2e-3),
            "{found:?} is not {expected:?}"
        );
    }
}

#[test]
fn it_agrees_with_plain_floats_at_eight_and_at_ten_unknowns() {
    agrees::<8>();
    agrees::<10>();
}
