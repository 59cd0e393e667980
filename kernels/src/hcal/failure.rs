//! When a fit has failed, so that method 0's energy stands in for it.
//!
//! CMSSW's fit can settle on giving a TeV pulse that is off its time to the next crossing. Such a
//! pulse is *lost*: it has its peak in the sample of interest, and the fit leaves it almost nothing.

use super::Hit;
use crate::Status;

/// A peak is the largest sample, and more than this many times the one before.
pub const PEAK_RISE: u32 = 4;
/// GeV of method 0. No smaller pulse counts as lost.
pub const LARGE_PULSE: u32 = 4;
/// A lost pulse has less than its method 0 energy over 2^this.
pub const LOST_BITS: u32 = 3;

impl Hit {
    /// For a float fit. One whose covariance was not positive ends on no chi-square that can be.
    #[inline]
    pub(crate) fn or_method0(self, must_keep_pulse: bool) -> Self {
        let [energy, method0, chi2] = [self.energy, self.energy_m0, self.chi2].map(|x| x.to_f64());
        let is_lost = must_keep_pulse
            && method0 >= f64::from(LARGE_PULSE)
            && energy * f64::from(1 << LOST_BITS) < method0;
        if energy.is_finite() && (0.0..f64::INFINITY).contains(&chi2) && !is_lost {
            return self;
        }
        Self {
            energy: self.energy_m0,
            status: Status::IMPRECISE,
            ..self
        }
    }
}
