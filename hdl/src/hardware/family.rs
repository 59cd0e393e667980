//! The FPGA families, and how fast their logic is.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Family {
    /// AMD UltraScale+.
    #[default]
    Xcup,
    /// Lattice ECP5.
    Ecp5,
    /// Intel Cyclone V, whose logic module is that of the larger Intel families.
    Intel,
    /// Intel Arria 10, as on ALICE's readout card.
    Arria10,
}

impl Family {
    pub const ALL: &[Self] = &[Self::Xcup, Self::Ecp5, Self::Intel, Self::Arria10];

    pub fn name(self) -> &'static str {
        match self {
            Self::Xcup => "xcup",
            Self::Ecp5 => "ecp5",
            Self::Intel => "intel",
            Self::Arria10 => "arria10",
        }
    }

    /// What Quartus calls the family's blocks of RAM.
    pub(super) fn quartus_block(self) -> Option<&'static str> {
        match self {
            Self::Intel => Some("M10K"),
            Self::Arria10 => Some("M20K"),
            Self::Xcup | Self::Ecp5 => None,
        }
    }

    /// The wider operand of a multiplier, whose other has 18 bits.
    pub(super) fn wide_operand(self) -> u32 {
        match self {
            Self::Xcup | Self::Intel | Self::Arria10 => 27,
            Self::Ecp5 => 18,
        }
    }

    /// A rule of thumb for a routed design: nanoseconds for the registers, and for each level.
    fn delays(self) -> (f64, f64) {
        match self {
            Self::Xcup => (0.7, 0.35),
            Self::Ecp5 => (2.5, 1.3),
            Self::Intel => (1.5, 0.8),
            Self::Arria10 => (1.0, 0.5),
        }
    }

    /// The estimated clock, with this many levels of logic between two registers.
    pub fn megahertz_with(self, levels: f64) -> f64 {
        let (registers, level) = self.delays();
        1e3 / (registers + level * levels)
    }

    pub(super) fn levels_at(self, megahertz: f64) -> f64 {
        let (registers, level) = self.delays();
        (1e3 / megahertz - registers) / level
    }
}
