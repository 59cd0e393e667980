//! What Yosys calls each FPGA family's cells, and what they are worth.

use serde::{Deserialize, Serialize};

use super::Resources;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
}

/// A cell's part in a path between two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A path starts and ends here.
    Register,
    Level,
    /// A chain of these is one level.
    Carry,
    /// A fixed multiplexer behind look-up tables, or a buffer.
    Free,
}

impl Family {
    pub const ALL: &[Self] = &[Self::Xcup, Self::Ecp5, Self::Intel];

    pub fn name(self) -> &'static str {
        match self {
            Self::Xcup => "xcup",
            Self::Ecp5 => "ecp5",
            Self::Intel => "intel",
        }
    }

    pub(super) fn command(self) -> &'static str {
        match self {
            Self::Xcup => "synth_xilinx -family xcup -abc9 -flatten -noiopad -noclkbuf",
            Self::Ecp5 => "synth_ecp5 -abc9",
            Self::Intel => "synth_intel_alm -family cyclonev -noiopad -noclkbuf",
        }
    }

    /// A rule of thumb for a routed design: nanoseconds for the registers, and for each level.
    pub(super) fn estimated_fmax(self, levels: u32) -> f64 {
        let (registers, level) = match self {
            Self::Xcup => (0.7, 0.35),
            Self::Ecp5 => (2.5, 1.3),
            Self::Intel => (1.5, 0.8),
        };
        1e3 / (registers + level * f64::from(levels))
    }
}

/// `None` for a cell that no family is known to have, which must not pass as free.
pub(super) fn classify(cell: &str) -> Option<(Resources, Role)> {
    let mut cost = Resources::default();
    let (count, amount, role) = match cell {
        "LUT1" | "LUT2" | "LUT3" | "LUT4" | "LUT5" | "LUT6" | "INV" | "MISTRAL_NOT" => {
            (&mut cost.lut, 1, Role::Level)
        }
        "MISTRAL_ALUT_ARITH" => (&mut cost.lut, 1, Role::Carry),
        _ if cell.starts_with("MISTRAL_ALUT") => (&mut cost.lut, 1, Role::Level),
        "CCU2C" => (&mut cost.lut, 2, Role::Carry),
        "CARRY4" | "CARRY8" => (&mut cost.lut, 0, Role::Carry),
        "MUXF7" | "MUXF8" | "MUXF9" | "PFUMX" | "L6MUX21" | "GND" | "VCC" => {
            (&mut cost.lut, 0, Role::Free)
        }
        "FDRE" | "FDSE" | "TRELLIS_FF" | "MISTRAL_FF" => (&mut cost.ff, 1, Role::Register),
        "DSP48E2" | "MULT18X18D" => (&mut cost.dsp, 1, Role::Level),
        _ if cell.starts_with("MISTRAL_MUL") => (&mut cost.dsp, 1, Role::Level),
        "RAMB18E2" | "DP16KD" | "PDPW16KD" | "MISTRAL_M10K" => (&mut cost.bram, 1, Role::Register),
        "RAMB36E2" => (&mut cost.bram, 2, Role::Register),
        "URAM288" => (&mut cost.bram, 16, Role::Register),
        "SRL16E" | "SRLC32E" => (&mut cost.lut_ram, 1, Role::Register),
        // These read without a clock, so their address is a level before the next register.
        "RAM64X1S" | "RAM32X1S" | "MISTRAL_MLAB" => (&mut cost.lut_ram, 1, Role::Level),
        "RAM128X1S" | "RAM64X1D" | "RAM32X1D" => (&mut cost.lut_ram, 2, Role::Level),
        "RAM256X1S" | "RAM128X1D" | "RAM32M" | "RAM64M" => (&mut cost.lut_ram, 4, Role::Level),
        "TRELLIS_DPR16X4" => (&mut cost.lut_ram, 6, Role::Level),
        "RAM512X1S" | "RAM256X1D" | "RAM32M16" | "RAM64M8" | "RAM32X16DR8" | "RAM64X8SW" => {
            (&mut cost.lut_ram, 8, Role::Level)
        }
        _ => return None,
    };
    *count = amount;
    Some((cost, role))
}
