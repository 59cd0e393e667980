//! The choice of an instruction set, at run time.

use std::fmt;
use std::str::FromStr;

#[cfg(target_arch = "aarch64")]
use pulp::aarch64::Neon;
#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};

use crate::find_name;

const NAMES: [&str; 4] = ["avx512", "avx2", "neon", "scalar"];

/// An instruction set that this processor has. The default is the best one.
/// It parses from and prints as `avx512`, `avx2`, `neon` or `scalar`.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Set);

/// Each holds `pulp`'s proof that the processor has it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Set {
    #[cfg(target_arch = "x86_64")]
    Avx512(V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(V3),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Scalar(pulp::Scalar),
}

/// Compiles `$work` for each set, with its instructions. So are the functions that it inlines.
macro_rules! with_set {
    ($simd:expr, |$set:ident| $work:expr) => {
        match $simd.set() {
            #[cfg(target_arch = "x86_64")]
            $crate::lanes::Set::Avx512($set) => with_set!(enabled $set, $work),
            #[cfg(target_arch = "x86_64")]
            $crate::lanes::Set::Avx2($set) => with_set!(enabled $set, $work),
            #[cfg(target_arch = "aarch64")]
            $crate::lanes::Set::Neon($set) => with_set!(enabled $set, $work),
            $crate::lanes::Set::Scalar($set) => with_set!(enabled $set, $work),
        }
    };
    (enabled $set:ident, $work:expr) => {
        $crate::lanes::Transpose::enable(
            $set,
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use with_set;

/// A name that is no instruction set, or one that this processor lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SimdError(String);

impl Simd {
    /// Every set that this processor has, the best first.
    pub fn available() -> Vec<Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            V4::try_new().map(Set::Avx512),
            #[cfg(target_arch = "x86_64")]
            V3::try_new().map(Set::Avx2),
            #[cfg(target_arch = "aarch64")]
            Neon::try_new().map(Set::Neon),
            Some(Set::Scalar(pulp::Scalar)),
        ];
        sets.into_iter().flatten().map(Self).collect()
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Set::Neon(_) => "neon",
            Set::Scalar(_) => "scalar",
        }
    }

    pub(crate) fn set(self) -> Set {
        self.0
    }
}

impl Default for Simd {
    fn default() -> Self {
        Self::available()[0]
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Simd {
    type Err = SimdError;

    fn from_str(text: &str) -> Result<Self, SimdError> {
        let name = NAMES[find_name("instruction set", text, &NAMES).map_err(SimdError)?];
        let available = Self::available();
        let found = available.iter().find(|set| set.name() == name);
        found.copied().ok_or_else(|| {
            let names: Vec<_> = available.iter().map(|set| set.name()).collect();
            SimdError(format!(
                "this processor lacks {name}; it has {}",
                names.join(", ")
            ))
        })
    }
}
