//! What hardware takes of an FPGA.

use std::fmt;
use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    #[serde(default)]
    pub uram: u64,
}

impl AddAssign for Resources {
    fn add_assign(&mut self, other: Self) {
        self.lut += other.lut;
        self.lut_ram += other.lut_ram;
        self.ff += other.ff;
        self.dsp += other.dsp;
        self.bram += other.bram;
        self.uram += other.uram;
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            lut,
            lut_ram,
            ff,
            dsp,
            bram,
            uram,
        } = self;
        write!(
            out,
            "{lut} LUT, {lut_ram} LUT RAM, {ff} FF, {dsp} DSP, {bram} RAM blocks"
        )?;
        if *uram > 0 {
            write!(out, ", {uram} URAM")?;
        }
        Ok(())
    }
}

impl Sum for Resources {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}
