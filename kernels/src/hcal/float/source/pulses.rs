//! The share of a pulse that falls in each sample, at the time that its amplitude gives it.

use std::array::from_fn;
use std::ops::Range;

use super::Column;
use super::layout::{
    DEAD_PIECE, LEADING_LINES, PIECE_QUADS, PIECE_WORDS, PIECES_PER_STEP, SAMPLES, SOI,
    STEPS_PER_NS, first_line, words_of_line,
};
use super::samples::Window;
use super::tables::Shared;
use crate::lanes::{F32, Row, U32, phase_of_chains};

/// The samples from `lead` before a pulse's own to where it is cut off.
pub fn reach(pulse: usize, lead: usize) -> Range<usize> {
    pulse.saturating_sub(lead)..SAMPLES.min(pulse + SAMPLES - SOI)
}

/// A pulse whose own sample is not positive has a unit vector for its template, and no changes.
#[derive(Clone, Copy)]
pub struct Pulse {
    pub template: Column,
    /// Half the difference of the templates one time uncertainty later and earlier.
    pub odd: Column,
    /// Their mean, less the template.
    pub even: Column,
}

impl Pulse {
    /// All are located before any is read, so that the waits for their logarithms overlap.
    pub fn all(window: &Window, lead: usize) -> [Self; SAMPLES] {
        _ = window.amplitudes.map(|amplitude| locate(window, amplitude));
        phase_of_chains(window.amplitudes.map(|amplitude| place(window, amplitude)));
        from_fn(|pulse| Self::new(window, pulse, lead))
    }

    pub fn new(window: &Window, pulse: usize, lead: usize) -> Self {
        let ([leading, others], phase) = locate(window, window.amplitudes[pulse]);
        let samples = reach(pulse, lead);
        let leading: [_; LEADING_LINES] = leading.lines_at(phase);
        let others: [_; PIECE_WORDS - 2 * LEADING_LINES] = others.words();
        let line = |number: usize| {
            leading.get(number).copied().unwrap_or_else(|| {
                let [value, slope] =
                    words_of_line(number).map(|word| others[word - 2 * LEADING_LINES]);
                phase.mul_add(slope.float(), value.float())
            })
        };
        let [template, odd, even] = [0, 1, 2].map(|part| {
            from_fn(|sample| match samples.contains(&sample) {
                true => line(first_line(sample + SOI - pulse) + part),
                false => F32::zero(),
            })
        });
        Self {
            template,
            odd,
            even,
        }
    }

    /// The same pulse. What depends on a zero that no compiler can see is worked out again in each pass.
    pub fn tied_to(self, zero: U32) -> Self {
        let tied = |change: Column| change.map(|value| (value.bits() | zero).float());
        Self {
            odd: tied(self.odd),
            even: tied(self.even),
            ..self
        }
    }

    pub fn spreads(&self) -> super::Matrix {
        from_fn(|row| from_fn(|column| self.spread(row, column)))
    }

    /// What the time uncertainty adds to an entry of the covariance, for an amplitude of 1.
    pub fn spread(&self, row: usize, column: usize) -> F32 {
        self.odd[row].mul_add(self.odd[column], self.even[row] * self.even[column])
    }
}

/// The leading and the other lines of the piece for a pulse of this amplitude, and how far into its step it lies.
fn locate(window: &Window, amplitude: F32) -> ([Row; 2], F32) {
    let (piece, phase) = place(window, amplitude);
    (
        [piece, piece + LEADING_LINES as u32 / 2].map(Row::at),
        phase,
    )
}

/// The first quad of that piece, and the same distance.
fn place(window: &Window, amplitude: F32) -> (U32, F32) {
    let shared = Shared::read();
    let slew = amplitude
        .max(1.0)
        .log2()
        .mul_add(shared.slew_per_octave, shared.slew_at_one);
    let time = shared.mean_time + slew.max(0.0).min(shared.longest_slew);
    let position = (shared.latest - time) * STEPS_PER_NS;
    let step = position.truncate();
    let phase = position - step.convert();
    let [second, third] = window.cuts.map(|cut| phase.at_least(cut).then(PIECE_QUADS));
    let piece = window.templates + step * (PIECES_PER_STEP * PIECE_QUADS) + second + third;
    let piece = amplitude.above(0.0).select(piece, DEAD_PIECE.into());
    (piece, phase)
}
