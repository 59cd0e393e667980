//! The `extra` word: chi-square, energy error and time error, packed as in CMSSW.

use std::ops::Range;

use pulsegate_hdl::{Builder, Format, Scaled, Value};

use super::Parameters;
use super::input::Signed;

/// GeV. The error field is 0 up to the first, and overflows from the last.
const DECADES: [f64; 9] = [1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5];
/// An error's exponents, from below the first decade to beyond the last.
const EXPONENTS: Range<i32> = -12..20;

/// The error's mantissa is in [1/2, 2), or 0.
pub(super) fn extra<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    chi2: Signed<'g>,
    error: Scaled<'g>,
    aux: Value<'g>,
    is_corrected: Value<'g>,
) -> Value<'g> {
    aux.concatenate(error_field(graph, parameters, error), 16)
        .concatenate(chi2_field(graph, chi2, is_corrected), 8)
}

fn wrapping_steps(chi2: Value<'_>) -> Value<'_> {
    (chi2 * 2 - chi2.times_power_of_two(-6).floor(16))
        .round(0)
        .bits(0, 7)
}

/// 127 steps up to 64.
pub fn chi2_steps(chi2: Value<'_>) -> Value<'_> {
    chi2.floor(0).ge(64).select(127, wrapping_steps(chi2))
}

/// A negative chi-square says that there is none, and wraps around in CMSSW.
fn chi2_field<'g>(graph: &'g Builder, chi2: Signed<'g>, is_corrected: Value<'g>) -> Value<'g> {
    let (size, is_limited) = chi2.size.limit_quietly(Format::unsigned(24, 16));
    graph.flag((chi2.is_negative & !is_corrected & is_limited).named("large_negative_chi2"));
    let (steps, positive) = (wrapping_steps(size), chi2_steps(size));
    chi2.is_negative
        .select(is_corrected.select(0, -steps), positive)
        .bits(0, 7)
        .named("chi2_field")
}

/// A decimal exponent above three significant digits. The errors of one binary exponent span less
/// than a decade, so one comparison with a table's entry finds theirs.
fn error_field<'g>(graph: &'g Builder, parameters: &Parameters, error: Scaled<'g>) -> Value<'g> {
    let fraction = parameters.fraction() - 2;
    let mantissa = error.mantissa.floor(fraction);
    let row = (error.exponent - i64::from(EXPONENTS.start)).clip(Format::unsigned(5, 0));
    let units = || EXPONENTS.map(|exponent| f64::from(exponent).exp2());
    let reached = |unit: f64| {
        DECADES
            .iter()
            .filter(|&&decade| decade <= unit / 2.0)
            .count()
    };
    let next = |unit: f64| {
        DECADES
            .get(reached(unit))
            .map_or(2.0, |decade| (decade / unit).min(2.0))
    };
    let thresholds: Vec<_> = units().map(next).collect();
    let row = row.concatenate(
        mantissa.ge(graph.lookup("next_decade", &thresholds, fraction, row)),
        1,
    );

    // By row: how many decades the error has reached, and what gives its digits.
    let rows = || units().flat_map(|unit| [0, 1].map(|above| (unit, reached(unit) + above)));
    let counts: Vec<_> = rows().map(|(_, count)| count as f64).collect();
    let scale = |(unit, count): (f64, usize)| match count {
        1..9 => (100.0 * unit / DECADES[count - 1]).min(2047.0),
        _ => 0.0,
    };
    let scales: Vec<_> = rows().map(scale).collect();
    let count = graph.lookup("decades_reached", &counts, 0, row);
    let fine = (mantissa * graph.lookup("decade_scale", &scales, 14, row)).floor(8);
    let fine = fine.wrap(Format::unsigned(18, 8)).named("error_digits");
    let is_zero = mantissa.floor(1).equals(0);
    graph.flag((!is_zero & count.ge(DECADES.len() as i64)).named("large_error"));
    // Within rounding of a decade, the float code may choose the other exponent.
    let is_near =
        fine.floor(7).equals(100) | fine.floor(6).ge(graph.number(1000.0 - 1.0 / 64.0, 6));
    graph.flag(is_near.named("error_near_decade"));
    let field = (count - 1)
        .bits(0, 3)
        .concatenate(fine.round(0).bits(0, 10), 10);
    (is_zero | count.equals(0))
        .select(0, field)
        .named("error_field")
}
