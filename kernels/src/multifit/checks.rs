//! How closely two multifits must agree. That depends on the kind of digi.

use super::Hit;
use crate::Preset::{Default, Edge, Exact};
use crate::ecal::sample::{adc, gain_id};
use crate::ecal::{Input, Signal, chi2_agrees};
use crate::{Check, Limit, Rows, Rule};

/// The bits of a row's kind.
const FITTED: u8 = 1;
/// A sample has gain id 0.
const CLIPPED: u8 = 2;
const LARGE: u8 = 4;
const WELL_TIMED: u8 = 8;
/// A digi with a gain switch, or with a sample above this, is large.
const LARGE_COUNTS: f32 = 2000.0;

pub(super) fn kind(input: &Input, hit: &Hit) -> u8 {
    let (Signal::Digi(words), Some(fit)) = (&input.signal, &hit.fit) else {
        return 0;
    };
    let is_large = |&word: &u16| gain_id(word) != 1 || adc(word) > LARGE_COUNTS;
    let bits = [
        (
            fit.iterations > 0 || hit.calibrated.status.contains(crate::Status::IMPRECISE),
            FITTED,
        ),
        (words.iter().any(|&word| gain_id(word) == 0), CLIPPED),
        (words.iter().any(is_large), LARGE),
        (fit.is_well_timed, WELL_TIMED),
    ];
    bits.iter().map(|&(holds, bit)| u8::from(holds) * bit).sum()
}

const fn rows(with: u8, without: u8) -> Rows {
    Rows::OfKind { with, without }
}

const ORDINARY: Rows = rows(FITTED, CLIPPED | LARGE);
const SOUND_AND_LARGE: Rows = rows(FITTED | LARGE, CLIPPED);
const SOUND: Rows = rows(0, CLIPPED);
const TIMED: Rows = rows(WELL_TIMED, CLIPPED);

const TIGHT: Limit = Limit::within(0.05, 1e-3);
const LOOSE: Limit = Limit::within(0.5, 1e-2);
const CHI2: Limit = Limit::within(1e-2, 1e-2).on(0.985);
/// 10 ps, in sample periods.
const JITTER: Limit = Limit::within(4e-4, 0.0).on(0.999);

const fn value(name: &'static str, column: &'static str, rows: Rows) -> Check {
    Check::new(name, Rule::Value(column, rows))
}

pub(super) const CHECKS: &[Check] = &[
    Check::new("fit", Rule::Values(&["amplitude", "chi2", "extra"]))
        .titled("The fits are the same", "")
        .under(Exact, Limit::EQUAL),
    value("amplitude", "amplitude", ORDINARY)
        .titled("Ordinary amplitudes agree closely", "counts")
        .under(Default, TIGHT.on(0.999)),
    value("amplitude_loose", "amplitude", ORDINARY)
        .titled("Ordinary amplitudes agree roughly", "counts")
        .under(Default, LOOSE.on(0.9995)),
    value("amplitude_large", "amplitude", SOUND_AND_LARGE)
        .titled("Large amplitudes agree closely", "counts")
        .under(Default, TIGHT.on(0.995)),
    value("amplitude_large_loose", "amplitude", SOUND_AND_LARGE)
        .titled("Large amplitudes agree roughly", "counts")
        .under(Default, LOOSE.on(0.999)),
    value(
        "amplitude_saturated",
        "amplitude",
        rows(FITTED | CLIPPED, 0),
    )
    .titled("Saturated pulses agree roughly, or are flagged", "counts")
    .under(Default, LOOSE.on(0.99).if_precise()),
    value("amplitude_unfitted", "amplitude", rows(0, FITTED))
        .titled("Amplitudes that are not fitted agree closely", "counts")
        .under(Default, TIGHT)
        .under(Edge, TIGHT),
    value("amplitude_edge", "amplitude", rows(FITTED, 0))
        .titled("Amplitudes agree roughly, or are flagged", "counts")
        .under(Edge, LOOSE.if_precise()),
    value("chi2", "chi2", rows(FITTED, CLIPPED))
        .titled("Chi-squares agree", "")
        .under(Default, CHI2),
    Check::new("extra_chi2", Rule::Packed("extra", chi2_agrees))
        .titled("The packed chi-squares agree", "step")
        .under(Default, Limit::within(1.0, 0.0).on(0.985).if_precise()),
    value("energy_exact", "energy", Rows::All)
        .titled("Energies are the same", "GeV")
        .under(Exact, Limit::within(0.0, 1e-6)),
    Check::new("energy", Rule::Proportional("energy", "amplitude"))
        .titled("Energies follow their amplitudes", "GeV counts")
        .under(Default, Limit::within(1e-6, 1e-4).if_precise()),
    value("jitter_exact", "jitter", SOUND)
        .titled("All jitters agree", "samples")
        .under(Exact, JITTER),
    value("flags_exact", "flags", SOUND)
        .titled("All amplitudes' flags are the same", "")
        .under(Exact, Limit::EQUAL.on(0.999)),
    value("jitter", "jitter", TIMED)
        .titled("The jitters of clear pulses agree", "samples")
        .under(Default, JITTER),
    value("time", "time", TIMED)
        .titled("The times of clear pulses agree", "ns")
        .under(Default, Limit::within(0.01, 0.0).on(0.999))
        .under(Exact, Limit::within(0.01, 0.0).on(0.999)),
    value("flags", "flags", TIMED)
        .titled("The flags of clear pulses are the same", "")
        .under(Default, Limit::EQUAL.on(0.999)),
    value("flag_bits", "flag_bits", SOUND)
        .titled("The hits' flags are the same", "")
        .under(Default, Limit::EQUAL.on(0.999))
        .under(Exact, Limit::EQUAL.on(0.999)),
    Check::new("precise", Rule::Precise(ORDINARY))
        .titled("Few ordinary fits are flagged as imprecise", "")
        .under(Default, Limit::EQUAL.on(0.99)),
    Check::new("precise_sound", Rule::Precise(rows(FITTED, CLIPPED)))
        .titled("Few fits of any size are flagged as imprecise", "")
        .under(Default, Limit::EQUAL.on(0.97)),
    Check::new("precise_edge", Rule::Precise(rows(FITTED, 0)))
        .titled("Not too many fits are flagged as imprecise", "")
        .under(Edge, Limit::EQUAL.on(0.4)),
];
