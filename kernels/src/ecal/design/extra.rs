//! The `extra` word: chi-square, energy error and time error, packed as in CMSSW.

use pulsegate_hdl::{Builder, Format, Scaled, Value};

/// GeV. The error field is 0 up to the first, and overflows from the last.
const DECADES: [f64; 9] = [1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5];

pub(super) fn extra<'g>(
    graph: &'g Builder,
    chi2: Scaled<'g>,
    error: Scaled<'g>,
    aux: Value<'g>,
) -> Value<'g> {
    aux.concatenate(error_field(graph, error), 16)
        .concatenate(chi2_field(graph, chi2), 8)
}

/// 127 steps up to 64. A negative chi-square wraps around, as in CMSSW.
fn chi2_field<'g>(graph: &'g Builder, chi2: Scaled<'g>) -> Value<'g> {
    let (format, is_negative) = (Format::unsigned(32, 20), chi2.mantissa.is_negative());
    let magnitude = chi2.mantissa.abs().scale_clipping(chi2.exponent, format);
    graph.flag(is_negative & magnitude.ge(1 << 11));
    let limited = is_negative.select(magnitude, magnitude.min(64));
    let steps = (limited * 2 - limited.times_power_of_two(-6)).round(0);
    is_negative
        .select(-steps, steps)
        .bits(0, 7)
        .named("chi2_field")
}

/// A decimal exponent above three significant digits.
fn error_field<'g>(graph: &'g Builder, error: Scaled<'g>) -> Value<'g> {
    let format = Format::unsigned(44, 26);
    let positive = error.mantissa.positive_part();
    let value = positive
        .scale_clipping(error.exponent, format)
        .named("energy_error");
    let [is_set, reached @ .., _] =
        DECADES.map(|decade| value.ge(graph.number(decade, format.fraction)));
    graph.flag(value.ge(graph.number(DECADES[8] * 0.9999, 0)));
    let decade = graph.sum(reached);

    let scales: Vec<_> = (0..=reached.len() as i32)
        .map(|decade| 10f64.powi(5 - decade))
        .collect();
    let powers: Vec<_> = scales.iter().map(|scale| scale.log2().floor()).collect();
    let mantissas: Vec<_> = scales
        .iter()
        .zip(&powers)
        .map(|(scale, power)| scale / power.exp2())
        .collect();
    let scaled = positive * graph.lookup("decade_mantissa", &mantissas, 16, decade);
    let exponent = error.exponent + graph.lookup("decade_exponent", &powers, 0, decade);
    let fine = scaled.scale_clipping(exponent, Format::unsigned(18, 8));
    // Within rounding of a decade, the float code may choose the other exponent.
    graph.flag(fine.equals(100) | fine.round(5).equals(1000));
    let digits = fine.round(0).clip(Format::unsigned(10, 0));
    is_set
        .select(decade.concatenate(digits, 10), 0)
        .named("error_field")
}
