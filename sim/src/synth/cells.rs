//! What Yosys calls each FPGA family's cells, and what they are worth.

use super::Resources;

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
        "RAMB18E2" | "DP16KD" | "PDPW16KD" | "MISTRAL_M10K" | "altsyncram" => {
            (&mut cost.bram, 1, Role::Register)
        }
        "RAMB36E2" => (&mut cost.bram, 2, Role::Register),
        "URAM288" => (&mut cost.uram, 1, Role::Register),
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

/// Whether this input of a memory in look-up tables ends a path, as a register's does.
pub(super) fn is_write_port(cell: &str, port: &str) -> bool {
    let is_memory = classify(cell).is_some_and(|(cost, _)| cost.lut_ram > 0);
    let is_data = port == "D" || port.starts_with("DI") || port == "A1DATA";
    is_memory && (is_data || matches!(port, "WE" | "WRE" | "WAD" | "A1EN" | "A1ADDR"))
}
