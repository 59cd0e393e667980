//! What a TPC design file sets.

use crate::design::design_keys;
use crate::tpc::MAX_PADS_IN_ROW;

design_keys! {
    keys {
        /// Pads in a cycle
        lanes: usize = 40, within 2..=MAX_PADS_IN_ROW;
    }
}
