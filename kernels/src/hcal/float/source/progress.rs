//! The outer iteration's state and CMSSW's rule for ending it, which both forms of the fit share.

use super::Column;
use super::layout::SAMPLES;
use crate::lanes::{F32, Mask, U32, carried};

const MAX_ITERATIONS: u32 = 49;
const CHI2_TOLERANCE: f32 = 0.001;

carried! {
    /// The last iterate.
    pub struct Progress {
        pub amplitudes: Column,
        pub chi2: F32,
        earlier_chi2: F32,
        pub iterations: U32,
    }
}

impl Progress {
    pub fn start() -> Self {
        let zero = F32::zero();
        Self {
            amplitudes: [zero; SAMPLES],
            chi2: zero,
            earlier_chi2: zero,
            iterations: U32::zero(),
        }
    }

    /// The next iterate, and whether it is the last.
    pub fn advance(self, amplitudes: Column, chi2: F32) -> (Self, Mask) {
        let next = Self {
            amplitudes,
            chi2,
            earlier_chi2: self.chi2,
            iterations: self.iterations + 1,
        };
        let cycling = chi2.equals(self.earlier_chi2) & chi2.below(self.chi2);
        let settled = (chi2 - self.chi2).abs().below(CHI2_TOLERANCE);
        (
            next,
            cycling | settled | next.iterations.equals(MAX_ITERATIONS),
        )
    }
}
