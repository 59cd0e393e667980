//! The report's charts, as inline SVG. No text from users' files enters them.

use std::collections::BTreeMap;

use maud::{Markup, PreEscaped};
use plotters::coord::Shift;
use plotters::prelude::*;
use pulsegate_sim::compare::{Histogram, Moments};

pub(crate) const SIZE: (u32, u32) = (520, 300);
pub(crate) const INK: RGBColor = RGBColor(40, 90, 160);
/// Below one count, so that a single one has a bar.
const FLOOR: f64 = 0.5;

pub(crate) type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(crate) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub(crate) fn svg(size: (u32, u32), draw: impl FnOnce(&Canvas) -> Drawn) -> Markup {
    let mut text = String::new();
    draw(&SVGBackend::with_string(&mut text, size).into_drawing_area())
        .expect("drawing into memory cannot fail");
    PreEscaped(text)
}

pub(crate) fn framed<'a, 'b>(canvas: &'a Canvas<'b>) -> ChartBuilder<'a, 'b, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(canvas);
    builder
        .margin(12)
        .x_label_area_size(36)
        .y_label_area_size(60);
    builder
}

/// Bars over whole numbers, on a logarithmic scale.
fn bars(
    counts: &[(i32, u64)],
    span: (i32, i32),
    axes: [&str; 2],
    label: &dyn Fn(&i32) -> String,
) -> Markup {
    let top = counts.iter().map(|&(_, count)| count).fold(5, u64::max) as f64;
    svg(SIZE, |canvas| {
        // In halves, so that a bar has its number in the middle.
        let mut chart = framed(canvas).build_cartesian_2d(
            2 * span.0 - 2..2 * span.1 + 2,
            (FLOOR..2.0 * top).log_scale(),
        )?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(1).x_desc(axes[0]).y_desc(axes[1]);
        let whole = |half: &i32| {
            if half % 2 == 0 {
                label(&(half / 2))
            } else {
                String::new()
            }
        };
        mesh.x_label_formatter(&whole)
            .y_label_formatter(&|count| format!("{count:.0}"))
            .draw()?;
        let bar = |&(x, count): &(i32, u64)| {
            Rectangle::new(
                [(2 * x - 1, FLOOR), (2 * x + 1, count as f64)],
                INK.filled(),
            )
        };
        chart.draw_series(counts.iter().map(bar)).map(drop)
    })
}

pub(super) fn histogram(histogram: &Histogram, quantity: &str, counted: &str) -> Markup {
    let counts = Vec::from_iter(histogram.bins().map(|(bin, count)| (i32::from(bin), count)));
    let reach = counts
        .iter()
        .map(|(bin, _)| bin.abs())
        .fold(10, i32::max)
        .min(Histogram::LAST_BIN.into());
    let label = |&bin: &i32| match bin {
        0 => "0".to_owned(),
        _ => format!(
            "{:.0e}",
            f64::from(bin.signum()) * Histogram::lower_edge(bin as i8)
        ),
    };
    bars(
        &counts,
        (-reach, reach),
        [&format!("{quantity}, in half decades"), counted],
        &label,
    )
}

/// How many fits took each number of passes or iterations.
pub(super) fn counts(fits: &BTreeMap<u32, u64>, axis: &str) -> Markup {
    let counts = fits.iter().map(|(&n, &count)| (n.min(999) as i32, count));
    let counts = Vec::from_iter(counts);
    let most = counts.iter().map(|&(n, _)| n).fold(8, i32::max);
    bars(&counts, (1, most), [axis, "fits"], &i32::to_string)
}

pub(super) fn profile(bins: &BTreeMap<i8, Moments>, axis: &str) -> Markup {
    let point = |(&bin, moments): (&i8, &Moments)| {
        let middle = 10_f64.powf(f64::from(bin) / 2.0 + 0.25);
        (middle, 1e6 * moments.mean(), 1e6 * moments.width())
    };
    let points = Vec::from_iter(bins.iter().map(point));
    let reach = 1.1
        * points
            .iter()
            .map(|(_, mean, width)| mean.abs() + width)
            .fold(1.0, f64::max);
    svg(SIZE, |canvas| {
        let mut chart =
            framed(canvas).build_cartesian_2d((1e-3..4e4).log_scale(), -reach..reach)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(1)
            .x_desc(axis)
            .y_desc("residual / ppm");
        mesh.x_label_formatter(&|energy| format!("{}", *energy as f32))
            .draw()?;
        let bar = |&(x, mean, width): &(f64, f64, f64)| {
            PathElement::new([(x, mean - width), (x, mean + width)], INK)
        };
        chart.draw_series(points.iter().map(bar))?;
        chart
            .draw_series(
                points
                    .iter()
                    .map(|&(x, mean, _)| Circle::new((x, mean), 3, INK.filled())),
            )
            .map(drop)
    })
}

pub(super) fn pulse(codes: &[u16]) -> Markup {
    let top = codes.iter().copied().fold(1, u16::max);
    svg((130, 36), |canvas| {
        let mut chart = ChartBuilder::on(canvas)
            .margin(3)
            .build_cartesian_2d(0..codes.len() - 1, 0..i32::from(top))?;
        let points = codes.iter().map(|&code| i32::from(code)).enumerate();
        chart
            .draw_series(LineSeries::new(points, INK.filled()).point_size(2))
            .map(drop)
    })
}
