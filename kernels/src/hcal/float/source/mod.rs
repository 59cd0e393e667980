//! Mahi over the lane type. Only the build script compiles this.

// Indices are the clearest way to write linear algebra.
#![allow(clippy::needless_range_loop)]

mod direct;
mod dual;
#[allow(dead_code)]
#[path = "../layout.rs"]
mod layout;
mod progress;
mod pulses;
mod samples;
mod tables;

use std::array::from_fn;

use crate::lanes::{F32, Functions, Target, U32, gather_source};
use layout::{
    FAILED, FIT_ROW, FIT_WORDS, GROUPS, INPUT_WORDS, LARGE_PULSE, LOST_BITS, MEASURED_WORDS, SOI,
    STATUS_SHIFT, VERDICT_WORDS,
};
use progress::Progress;
use samples::Window;
use tables::Shared;

type Form = fn(&Window, Target) -> Progress;
type Column = crate::solve::Column<{ layout::SAMPLES }>;
type Matrix = crate::solve::Matrix<{ layout::SAMPLES }>;

pub fn functions() -> Functions {
    let mut functions = Functions::default().for_both("measure", measure);
    for (name, form) in [("dual", dual::fit as Form), ("direct", direct::fit)] {
        // The CPU regroups the digis, and names each one's row of `measure`'s output.
        let from_row = |[row]: [U32; 1]| -> [U32; FIT_ROW] {
            let words = fit(
                form,
                Target::Cpu,
                gather_source(row * (2 * MEASURED_WORDS) as u32),
            );
            from_fn(|word| words.get(word).copied().unwrap_or(U32::zero()))
        };
        let from_words = |words: [U32; MEASURED_WORDS]| fit(form, Target::Device, words);
        functions = functions
            .for_cpu(name, from_row)
            .for_device(name, from_words);
    }
    functions
}

fn measure([a, b, c, d, record]: [U32; INPUT_WORDS]) -> [U32; MEASURED_WORDS] {
    let (window, method0) = samples::measure(record & ((1 << STATUS_SHIFT) - 1), [a, b, c, d]);
    let rejection = record >> STATUS_SHIFT;
    let accepted = rejection.equals(0);
    let status = accepted.select(method0.status, rejection);
    let unfitted = U32::from(GROUPS as u32 - 1);
    let group = status
        .equals(0)
        .select(effort(&window).min(unfitted - 1), unfitted);
    let verdict = [
        method0.energy.only(accepted).bits(),
        method0.time.only(accepted).bits(),
        status,
        group,
    ];
    let mut words = verdict.into_iter().chain(window.to_words());
    from_fn(|_| words.next().expect("a verdict and a window fill the row"))
}

/// Larger pulses take more passes.
fn effort(window: &Window) -> U32 {
    let largest = window
        .amplitudes
        .into_iter()
        .fold(F32::from(1.0), |largest, y| y.max(largest));
    (largest.bits() - 1f32.to_bits()) >> 23
}

fn fit(form: Form, target: Target, words: [U32; MEASURED_WORDS]) -> [U32; FIT_WORDS] {
    let (method0, window) = (
        words[0].float(),
        Window::from_words(&words[VERDICT_WORDS..]),
    );
    // Before the fit, so that the samples need no registers during it.
    let must_keep_pulse =
        Shared::read().is_corrected & window.peaks_in_time() & method0.at_least(LARGE_PULSE as f32);
    let fit = form(&window, target);
    let [a, b, c, d, e, f, g, h] = fit.amplitudes.map(F32::bits);
    let energy = fit.amplitudes[SOI] * window.gev_per_fc;
    let is_made = !fit.iterations.equals(0);
    let is_lost = must_keep_pulse & energy.below(method0 * ((1 << LOST_BITS) as f32).recip());
    let is_possible =
        energy.abs().below(f32::INFINITY) & fit.chi2.at_least(0.0) & fit.chi2.below(f32::INFINITY);
    let has_failed = is_made & (is_lost | !is_possible);
    [
        a,
        b,
        c,
        d,
        e,
        f,
        g,
        h,
        has_failed.select(method0, energy).bits(),
        fit.chi2.bits(),
        fit.iterations | has_failed.then(FAILED),
    ]
}
