//! Clusters, packed as in O2.

use super::Cell;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ClusterFlags: u8 {
        /// Enough members on other pads share their charge with another peak.
        const SPLIT_PAD = 1;
        /// Enough members in other time bins do.
        const SPLIT_TIME = 1 << 1;
        /// The peak is on one of the two outermost pads at either end of its row.
        const EDGE = 1 << 2;
        /// All its charge is on one pad, or in one time bin.
        const SINGLE = 1 << 3;
    }
}

/// The charge around a kept peak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cluster {
    pub peak: Cell,
    /// The mean, in 64ths of a pad.
    pub pad_packed: u16,
    /// The low 24 bits of the mean, in 64ths of a time bin.
    pub time_packed: u32,
    /// In 32nds of a pad.
    pub sigma_pad_packed: u8,
    /// In 32nds of a time bin.
    pub sigma_time_packed: u8,
    /// The peak's whole ADC counts.
    pub qmax: u16,
    /// ADC counts.
    pub qtot: u16,
    pub flags: ClusterFlags,
}
