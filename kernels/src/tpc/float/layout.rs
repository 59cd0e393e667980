//! What the lane code and the host must agree on. Both compile this file.

/// The cells of a time bin: a sector's rows, with gaps between them.
pub const WIDTH: usize = 1 << 14;
/// The time bins that the CPU holds as an image, few enough to stay in its second cache.
pub const LINES: u32 = 16;
pub const PLANE: usize = WIDTH * LINES as usize;

/// A cell has its charge in sixteenths of an ADC count, and two marks above.
pub const CHARGE: u32 = 0x3fff;
/// In the search for peaks. As the top bit, `PEAK` lets one comparison find a higher peak.
pub const PEAK: u32 = 1 << 15;
/// A result has this mark for a peak that survives, and until then a cell has it on a noisy pad.
pub const KEPT: u32 = 1 << 14;
pub const NOISY: u32 = KEPT;
/// Beside a cell: no digit next to it in its time bin keeps it from being a peak.
pub const CREST: u32 = 1;
/// In the search for clusters, where a peak is marked only if it is kept.
pub const ACTIVE: u32 = 1 << 14;

/// The first quads of the settings for peaks and for clusters.
pub const PEAK_SETTINGS: u32 = 0;
pub const CLUSTER_SETTINGS: u32 = 1;

/// How many pads and time bins either way each rule looks.
pub const PEAK_REACH: (i32, i32) = (1, 1);
pub const NOISE_REACH: (i32, i32) = (2, 3);
pub const CLUSTER_REACH: (i32, i32) = (2, 2);

/// The cells within a reach. A device hands them over by time, then pad.
pub const fn cells_within((pads, bins): (i32, i32)) -> usize {
    ((2 * pads + 1) * (2 * bins + 1)) as usize
}
