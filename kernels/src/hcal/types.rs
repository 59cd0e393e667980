//! Digis and hits.

use super::{DetId, SAMPLES};
use crate::{Real, Status};

/// A channel's 16-bit words. Those of ten samples need no allocation.
pub type Words = smallvec::SmallVec<[u16; 12]>;

/// One channel of one event, as the readout sent it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digi {
    pub detid: DetId,
    /// The index of the sample of interest, which flavour 5 does not carry in its words.
    pub presamples: Option<u8>,
    /// The channel header, then the data words.
    pub words: Words,
}

impl Digi {
    /// The header's flavour, unless the first word is not a header.
    pub fn flavor(&self) -> Option<u8> {
        flavor(&self.words)
    }
}

/// What turns a channel's light into charge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sensor {
    /// Flavours 0, 1 and 3.
    Sipm,
    /// Flavour 5.
    Hpd,
}

#[inline]
pub(super) fn flavor(words: &[u16]) -> Option<u8> {
    words
        .first()
        .filter(|&word| word >> 15 == 1)
        .map(|word| (word >> 12 & 7) as u8)
}

/// One digi's result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// GeV; 0 if not fitted. A fit that failed is `imprecise`, and has `energy_m0` here.
    pub energy: Real,
    /// [`Hit::NOT_FITTED`] if not fitted.
    pub chi2: Real,
    /// GeV.
    pub energy_m0: Real,
    /// ns.
    pub time_m0: Real,
    /// An unfitted hit has one reason, the first that applies of `invalid`, `no_conditions`,
    /// `readout_error`, `bad_soi`, `bad_channel` and `below_threshold`.
    pub status: Status,
    pub fit: Option<Fit>,
}

/// The details of a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// fC, for the crossings -3 to +4.
    pub amplitudes: [Real; SAMPLES],
    pub iterations: u32,
}

impl Hit {
    /// The chi-square of a hit that was not fitted.
    pub const NOT_FITTED: f32 = -9999.0;

    /// A hit with neither a fit nor method 0 results.
    pub fn unfitted(status: Status) -> Self {
        let (zero, chi2) = (Real::ZERO, Self::NOT_FITTED.into());
        Self {
            energy: zero,
            chi2,
            energy_m0: zero,
            time_m0: zero,
            status,
            fit: None,
        }
    }

    pub fn is_fitted(&self) -> bool {
        self.chi2.to_f64() != f64::from(Self::NOT_FITTED)
    }
}
