//! What hardware takes of an FPGA.

use std::fmt;

use derive_more::{Add, AddAssign, Sum};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Add, AddAssign, Sum)]
#[non_exhaustive]
pub struct Resources {
    /// Look-up tables that hold logic.
    pub lut: u64,
    /// Look-up tables that are memories or shift registers.
    pub lut_ram: u64,
    pub ff: u64,
    pub dsp: u64,
    /// Block memories of the smallest size: 18 kbit, 10 kbit on Cyclone V, and 20 kbit on Arria 10.
    pub bram: u64,
    /// AMD's UltraRAMs, of 4,096 rows of 72 bits.
    pub uram: u64,
}

impl fmt::Display for Resources {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} LUT, {} LUT RAM, ", self.lut, self.lut_ram)?;
        write!(
            out,
            "{} FF, {} DSP, {} RAM blocks",
            self.ff, self.dsp, self.bram
        )?;
        if self.uram > 0 {
            write!(out, ", {} URAM", self.uram)?;
        }
        Ok(())
    }
}
