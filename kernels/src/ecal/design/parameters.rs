//! What an ECAL design file sets.

use pulsegate_hdl::{Builder, TableId};

use crate::design::{DesignParameters, design_keys};
use crate::ecal::DetId;

design_keys! {
    /// Crystals in the tables
    capacity = 2048, at most 1 << 17, of |detid| DetId(detid).position().is_some();
    keys {
        /// Phase 1 weight groups in use at once
        weight_groups: usize = 64, within 1..=1 << 17;
        /// The width of a weight
        weight_bits: u32 = 27, within 8..=32, tuned [8, 32];
        /// Fraction bits of the logarithms, the exponential and the reciprocal
        function_bits: u32 = 20, within 8..=24, tuned [8, 24];
        /// Fraction bits of the laser's responses
        response_bits: u32 = 26, within 12..=27, tuned [12, 27];
        /// Keeps fractions of a count after a gain switch
        fine_samples: bool = true, tuned [0, 1];
        /// Banks of each crystal's constants and amplifiers. The laser's tables always have two
        banks: u32 = 2, within 1..=2;
        /// Cycles between hits
        interval: u32 = 1, within 1..=256;
    }
}

impl Parameters {
    /// A table with a row for each crystal, which changes only between runs.
    #[track_caller]
    pub(crate) fn crystal_table(&self, graph: &Builder, name: &str) -> TableId {
        let table = graph.table(name, self.rows());
        if self.banks == 1 {
            graph.keep_one_bank(table);
        }
        table
    }

    pub(super) fn fraction(&self) -> i32 {
        self.function_bits as i32
    }
}
