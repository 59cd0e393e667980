//! The TPC chain over the lane type. Only the build script compiles this.

mod clusters;
#[path = "../layout.rs"]
mod layout;
mod peaks;

use crate::lanes::{Functions, U32, gather_source};
use layout::{CLUSTER_REACH, NOISE_REACH, PEAK_REACH, PLANE, WIDTH, cells_within};

/// The cells around each lane's digit, by their offset in pad and in time. An empty one is 0.
trait Around: Fn(i32, i32) -> U32 {}

impl<F: Fn(i32, i32) -> U32> Around for F {}

pub fn functions() -> Functions {
    Functions::default()
        .for_both("quantise", |[adc, scale]| [peaks::quantise(adc, scale)])
        .for_cpu("crest", |[before, position, after, left, own, right]| {
            [peaks::crest([before, position, after], [left, own, right])]
        })
        .for_cpu("find", |[position]| {
            [peaks::find(in_image(position, PEAK_REACH))]
        })
        .for_cpu("suppress", |[position]| {
            [peaks::suppress(in_image(position, NOISE_REACH))]
        })
        .for_device("find", |cells: [_; cells_within(PEAK_REACH)]| {
            [peaks::find(listed(&cells, PEAK_REACH))]
        })
        .for_device("suppress", |cells: [_; cells_within(NOISE_REACH)]| {
            [peaks::suppress(listed(&cells, NOISE_REACH))]
        })
        .for_cpu("share", |[position]| {
            [clusters::share(in_image(position, CLUSTER_REACH))]
        })
        .for_cpu("cluster", |[position, pad, time, pads]| {
            clusters::cluster(in_image(position, CLUSTER_REACH), pad, time, pads)
        })
}

/// The CPU's image is a ring of lines of half words, so one load brings a line's cells.
fn in_image(position: U32, (pads, _): (i32, i32)) -> impl Around {
    move |dp, dt| {
        let first = (position + (dt * WIDTH as i32 - pads) as u32) & (PLANE as u32 - 1);
        let cell = (dp + pads) as usize;
        let word = gather_source::<4>(first)[cell / 2];
        if cell.is_multiple_of(2) {
            word & 0xffff
        } else {
            word >> 16
        }
    }
}

fn listed(cells: &[U32], (pads, bins): (i32, i32)) -> impl Around {
    move |dp, dt| cells[((dt + bins) * (2 * pads + 1) + dp + pads) as usize]
}
