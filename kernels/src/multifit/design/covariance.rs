//! The covariance of the unconstrained amplitudes, at the amplitudes of the last pass and in units of the noise.

use std::array::from_fn;

use pulsegate_hdl::{Builder, Format, Value};

use super::setup::Problem;
use super::tables::Tables;
use super::{Parameters, Vector};
use crate::multifit::SAMPLES;
use crate::solve::{ScaledMatrix, symmetric};

/// A row's noise is above 2^-this.
pub const NOISE_FRACTION: i32 = 3;

/// The `count` largest amplitudes, each with its pulse.
fn largest<'g>(graph: &'g Builder, amplitudes: &Vector<'g>, count: usize) -> Vec<[Value<'g>; 2]> {
    if count == SAMPLES {
        return (0..)
            .zip(amplitudes)
            .map(|(pulse, &amplitude)| [amplitude, graph.integer(pulse)])
            .collect();
    }
    let coarse = amplitudes.map(|amplitude| amplitude.floor(0));
    // Of two that are equal the earlier comes first, so each has a rank of its own.
    let leads = |k: usize, j: usize| {
        if k < j {
            !coarse[k].lt(coarse[j])
        } else {
            coarse[j].lt(coarse[k])
        }
    };
    let ranks: Vector =
        from_fn(|j| graph.sum((0..SAMPLES).filter(|&k| k != j).map(|k| leads(k, j))));
    let pick = |rank: i64| {
        let chosen = |value: &dyn Fn(usize) -> Value<'g>| {
            graph.any((0..SAMPLES).map(|j| ranks[j].equals(rank).select(value(j), 0)))
        };
        [
            chosen(&|j| amplitudes[j]),
            chosen(&|j| graph.integer(j as i64)).min(SAMPLES as i64 - 1),
        ]
    };
    (0..count as i64).map(pick).collect()
}

pub fn covariance<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    tables: &Tables,
    problem: &Problem<'g>,
    amplitudes: &Vector<'g>,
) -> ScaledMatrix<'g, SAMPLES> {
    let precision = parameters.precision();
    let chosen = graph.block(
        "largest",
        "Picks the pulses whose uncertainty counts",
        || largest(graph, amplitudes, parameters.uncertain_pulses),
    );
    let fraction = precision.narrow(0).fraction;
    let below_one = Format::unsigned(fraction as u32, fraction);
    let (squares, exponent) = graph.block(
        "squares",
        "Their amplitudes squared, over one power of two",
        || {
            let size =
                |[amplitude, _]: &[Value<'g>; 2]| (*amplitude * problem.inverse_noise).floor(10);
            let sizes = Vec::from_iter(chosen.iter().map(size));
            let exponent = graph.common_exponent(sizes.iter().copied());
            let square = |size: &Value<'g>| {
                let size = size.scale_fitting(-exponent, 10, below_one);
                (size * size).round(fraction).clip(below_one)
            };
            (Vec::from_iter(sizes.iter().map(square)), exponent)
        },
    );
    let entry = |i: usize, k: usize| i * (i + 1) / 2 + k;
    let (first_row, last_bit) = (problem.set * SAMPLES as i64, precision.wide(0).fraction + 1);
    let spreads = graph.block("spreads", "Sums the pulses' uncertainties of shape", || {
        let spread = |pulse| tables.spread.read(graph, first_row + pulse).entry;
        let rows = Vec::from_iter(chosen.iter().map(|&[_, pulse]| spread(pulse)));
        symmetric(|i, k| {
            let terms = rows
                .iter()
                .zip(&squares)
                .map(|(row, &square)| row[entry(i, k)] * square);
            graph.block(&format!("row{i}"), "One row of that sum", || {
                graph
                    .sum_to(last_bit, terms)
                    .named(format!("spread{i}_{k}"))
            })
        })
    });
    let noise = tables.noise.read(graph, problem.noise_row).entry;
    let half =
        exponent - problem.noise_exponent + graph.read(tables.tail.spread_exponent, problem.set);
    let noise = symmetric(|i, k| noise[entry(i, k)]);
    let noise_rows = [graph.integer(0); SAMPLES];
    let spread_rows = [half.clip(Format::signed(6, 0)); SAMPLES];
    let parts = [
        (noise, noise_rows, NOISE_FRACTION),
        (spreads, spread_rows, last_bit),
    ];
    ScaledMatrix::sum(graph, &precision, parts)
}
