//! The example over the lane type. Only the build script compiles this.

use crate::lanes::{Functions, U32, uniform};

pub fn functions() -> Functions {
    Functions::default().for_both("energy", energy)
}

/// The status passes through.
fn energy([first, peak, gain, status]: [U32; 4]) -> [U32; 4] {
    let [offset] = uniform(0).map(U32::float);
    let energy = (peak.convert() - first.convert() + offset) * gain.float();
    [
        energy.only(status.equals(0)).bits(),
        status,
        U32::zero(),
        U32::zero(),
    ]
}
