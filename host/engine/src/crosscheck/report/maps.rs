//! Detector maps of the rows that miss a check.

use std::collections::BTreeMap;
use std::ops::Range;

use maud::{Markup, html};
use plotters::prelude::*;
use pulsegate_kernels::{MapPoint, Properties};

use super::figure;
use super::plots::{SIZE, framed, grid, svg};

const ADVICE: &str = "Scattered marks are rounding. A dark one, a ring or a block points to those channels' conditions.";

/// Each with its name.
type Axes = [(&'static str, Range<i32>); 2];

pub(super) fn draw(detector: &Properties, misses: &BTreeMap<u32, u64>) -> Markup {
    let (mut maps, mut unplaced) = (BTreeMap::<String, (Axes, BTreeMap<_, u64>)>::new(), 0);
    for (&place, &count) in misses {
        let Some(MapPoint { map, axes, point }) = (detector.locate)(place) else {
            unplaced += count;
            continue;
        };
        let (_, cells) = maps.entry(map).or_insert((axes, BTreeMap::new()));
        *cells.entry(point).or_default() += count;
    }
    html! {
        @if misses.is_empty() { p { "No row misses a check." } }
        @if unplaced > 0 { p { (unplaced) " rows that miss a check have no place in the detector." } }
        div.plots {
            @for (title, (axes, cells)) in &maps {
                @let most = cells.values().copied().fold(1, u64::max);
                @let total: u64 = cells.values().sum();
                (figure(&format!("{title}: {total} missed, the darkest {most}"), map(axes, cells, most), ADVICE))
            }
        }
    }
}

fn map([(x_name, x), (y_name, y)]: &Axes, cells: &BTreeMap<(i32, i32), u64>, most: u64) -> Markup {
    svg(SIZE, |canvas| {
        let mut chart = framed(canvas).build_cartesian_2d(x.clone(), y.clone())?;
        grid(&mut chart).x_desc(*x_name).y_desc(*y_name).draw()?;
        // A mark of a fixed size, so that a single crystal among 61,200 can be seen.
        let mark = |(&point, &count): (&(i32, i32), &u64)| {
            let shade = HSLColor(0.02, 0.85, 0.72 - 0.42 * count as f64 / most as f64);
            Circle::new(point, 2, shade.filled())
        };
        chart.draw_series(cells.iter().map(mark)).map(drop)
    })
}
