//! How closely two ECAL hits must agree.

use crate::Preset::{Default, Edge, Exact};
use crate::Rows::{All, WithResult};
use crate::{Check, Limit, Rule};

/// Equal under `exact`, and else within the limit unless it is flagged.
const fn check(name: &'static str, rule: Rule, limit: Limit) -> Check {
    Check::new(name, rule)
        .always(limit.if_precise())
        .under(Exact, Limit::EQUAL)
}

pub(super) const CHECKS: &[Check] = &[
    check(
        "energy",
        Rule::Value("energy", All),
        Limit::within(1e-3, 1e-4),
    )
    .titled("Energies agree closely", "GeV")
    .under(Exact, Limit::within(0.0, 1e-6)),
    Check::gross_energy(All),
    check(
        "time",
        Rule::Value("time", WithResult),
        Limit::within(0.01, 1e-3).above(1.0),
    )
    .titled("Times agree", "ns"),
    check(
        "flag_bits",
        Rule::Value("flag_bits", All),
        Limit::EQUAL.on(0.999),
    )
    .titled("The hits' flags are the same", ""),
    check(
        "extra_chi2",
        Rule::Packed("extra", chi2_agrees),
        Limit::within(1.0, 0.0),
    )
    .titled("The packed chi-squares agree", "step"),
    check(
        "extra_error",
        Rule::Packed("extra", error_agrees),
        Limit::within(1.1e-3, 0.011),
    )
    .titled("The packed energy errors agree", "GeV"),
    Check::new(
        "weights",
        Rule::Values(&["amplitude", "pedestal", "jitter", "flags"]),
    )
    .titled("Amplitudes, pedestals and jitters are the same", "")
    .under(Exact, Limit::EQUAL),
    Check::new("precise", Rule::Precise(All))
        .titled("Few hits are flagged as imprecise", "")
        .under(Default, Limit::EQUAL.on(0.995))
        .under(Edge, Limit::EQUAL.on(0.75)),
];

/// The chi-square in steps, and the bits that are neither it nor the error.
pub(crate) fn chi2_agrees(limit: &Limit, found: Option<u32>, expected: Option<u32>) -> bool {
    let chi2 = |word: u32| f64::from(word & 0x7f);
    let rest = |word: u32| word & !0x001f_ff7f;
    found.map(rest) == expected.map(rest) && limit.admits(found.map(chi2), expected.map(chi2))
}

/// The energy error, in GeV.
fn error_agrees(limit: &Limit, found: Option<u32>, expected: Option<u32>) -> bool {
    let error = |word: u32| f64::from(word >> 8 & 0x3ff) * 10_f64.powi((word >> 18 & 7) as i32 - 5);
    limit.admits(found.map(error), expected.map(error))
}
