//! Why a result row is not an ordinary one.

use std::fmt;

bitflags::bitflags! {
    /// Prints as `ok`, or as names joined by `|`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Status: u8 {
        /// Too little charge for the fit to run.
        const BELOW_THRESHOLD = 1;
        /// The channel's quality word forbids the fit.
        const BAD_CHANNEL = 1 << 1;
        /// No sample of interest in the window.
        const BAD_SOI = 1 << 2;
        /// Excluded or killed by the crystal's status.
        const DROPPED = 1 << 3;
        /// The conditions lack something that this item needs.
        const NO_CONDITIONS = 1 << 4;
        /// A digi or hit that the kernel does not define.
        const INVALID = 1 << 5;
        /// The value may be wrong: it saturated or lost its precision, or the fit failed.
        const IMPRECISE = 1 << 6;
        /// The readout marked the digi as faulty, or its capacitors do not take turns.
        const READOUT_ERROR = 1 << 7;
    }
}

impl Status {
    pub const OK: Self = Self::empty();

    /// Every status with its name in result files.
    pub const NAMES: [(Self, &str); 9] = [
        (Self::OK, "ok"),
        (Self::BELOW_THRESHOLD, "below_threshold"),
        (Self::BAD_CHANNEL, "bad_channel"),
        (Self::BAD_SOI, "bad_soi"),
        (Self::DROPPED, "dropped"),
        (Self::NO_CONDITIONS, "no_conditions"),
        (Self::INVALID, "invalid"),
        (Self::IMPRECISE, "imprecise"),
        (Self::READOUT_ERROR, "readout_error"),
    ];

    /// The names that apply: `ok` alone if no bit is set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let applies = move |bit: Self| bit == self || self.intersects(bit);
        Self::NAMES
            .into_iter()
            .filter(move |&(bit, _)| applies(bit))
            .map(|(_, name)| name)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, name) in self.names().enumerate() {
            if position > 0 {
                f.write_str("|")?;
            }
            f.write_str(name)?;
        }
        Ok(())
    }
}

impl std::str::FromStr for Status {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = Self::NAMES.map(|(_, name)| name);
        text.split('|').try_fold(Self::OK, |status, name| {
            Ok(status | Self::NAMES[crate::find_name("status", name.trim(), &names)?].0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_reads_back() {
        for status in (0..=u8::MAX).map(Status::from_bits_truncate) {
            assert_eq!(status.to_string().parse(), Ok(status));
        }
        assert_eq!(Status::OK.to_string(), "ok");
        assert_eq!(
            (Status::BAD_SOI | Status::IMPRECISE).to_string(),
            "bad_soi|imprecise"
        );
    }
}
