//! How closely two Mahi fits must agree.

use crate::Preset::{Default, Edge, Exact};
use crate::Rows::{All, WithResult};
use crate::{Check, Limit, Rule};

const ENERGY: Rule = Rule::Value("energy", WithResult);
const TIGHT: Limit = Limit::within(1e-3, 1e-3);
const LOOSE: Limit = Limit::within(1e-2, 1e-2);
const EXACT: Limit = Limit::within(1e-6, 1e-6);

pub(super) const CHECKS: &[Check] = &[
    Check::new("energy_exact", ENERGY)
        .titled("Fitted energies agree to rounding", "GeV")
        .under(Exact, EXACT.on(0.999)),
    Check::new("energy", ENERGY)
        .titled("Fitted energies agree closely", "GeV")
        .under(Default, TIGHT.on(0.999))
        .under(Exact, TIGHT),
    Check::new("energy_loose", ENERGY)
        .titled("Fitted energies agree roughly", "GeV")
        .under(Default, LOOSE.on(0.9995))
        .under(Edge, LOOSE.if_precise()),
    Check::gross_energy(WithResult),
    Check::new("energy_bias", Rule::Bias("energy_loose"))
        .titled("Fitted energies have no bias", "")
        .under(Default, Limit::within(0.0, 1e-5)),
    Check::new("chi2", Rule::Value("chi2", WithResult))
        .titled("The fits' chi-squares agree", "")
        .under(Default, LOOSE.on(0.985))
        .under(Exact, TIGHT.on(0.999)),
    Check::new("energy_m0", Rule::Value("energy_m0", All))
        .titled("Method 0 energies agree", "GeV")
        .under(Default, TIGHT)
        .under(Exact, EXACT),
    Check::new("time_m0", Rule::Value("time_m0", All))
        .titled("Method 0 times agree", "ns")
        .under(Default, Limit::within(0.05, 0.0).on(0.999))
        .under(Exact, EXACT),
    Check::new("precise_fits", Rule::Precise(WithResult))
        .titled("Few fits are flagged as imprecise", "")
        .under(Default, Limit::EQUAL.on(0.995)),
    Check::new("precise", Rule::Precise(All))
        .titled("Few hits are flagged as imprecise", "")
        .under(Edge, Limit::EQUAL.on(0.85)),
];
