//! The names of the TPC's tables.

use crate::conditions::Role::{Calibration, Map};
use crate::conditions::{Known, Tables};

pub(super) const GAINS: &str = "pad_gain.csv";
pub(super) const NOISY_PADS: &str = "noisy_pads.csv";
pub(super) const LINK_ORDER: &str = "link_order.csv";

pub(crate) static TABLES: Tables = Tables {
    prefixes: &["tpc"],
    read: &[
        Known::by_channel("pad_map.csv", Map, &[]),
        Known::by_channel("TABLE-IROC.txt", Map, &[]),
        Known::by_channel("TABLE-OROC1.txt", Map, &[]),
        Known::by_channel("TABLE-OROC2.txt", Map, &[]),
        Known::by_channel("TABLE-OROC3.txt", Map, &[]),
        Known::by_channel(GAINS, Calibration, &["padgain*", "snapshot"]).optional(),
        Known::by_channel(NOISY_PADS, Calibration, &["noisypads*"]).optional(),
        Known::by_channel(LINK_ORDER, Calibration, &[]),
    ],
    unneeded: &[
        "lengthiroc",
        "lengthoroc*",
        "padgainresidual",
        "pedestalnoise",
        "timegain",
        "topologygain*",
    ],
    // CCDB's path, from its top or from further down.
    subfolders: &[
        (".ccdb/TPC/Calib/PadGainFull", Some(GAINS)),
        ("TPC/Calib/PadGainFull", Some(GAINS)),
        ("Calib/PadGainFull", Some(GAINS)),
        ("PadGainFull", Some(GAINS)),
    ],
};
