//! The report's charts, as inline SVG. No text from users' files enters them.

use std::collections::BTreeMap;

use maud::{Markup, PreEscaped};
use plotters::chart::MeshStyle;
use plotters::coord::ranged1d::ValueFormatter;
use plotters::coord::{CoordTranslate, Shift};
use plotters::prelude::*;
use pulsegate_sim::compare::{Histogram, Moments};

pub(crate) const SIZE: (u32, u32) = (480, 300);
pub(crate) const FONT: &str = "sans-serif";
pub(crate) const LABEL: (&str, u32) = (FONT, 16);
pub(crate) const INK: RGBColor = RGBColor(40, 90, 160);
pub(crate) const AMBER: RGBColor = RGBColor(215, 125, 0);
pub(crate) const GREEN: RGBColor = RGBColor(40, 150, 110);
pub(crate) const RED: RGBColor = RGBColor(200, 70, 50);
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
        .x_label_area_size(42)
        .y_label_area_size(66);
    builder
}

/// Faint lines at the ticks, and labels that can still be read on a narrow page.
pub(crate) fn grid<'a, 'b, 'c, X, Y>(
    chart: &'b mut ChartContext<'a, SVGBackend<'c>, Cartesian2d<X, Y>>,
) -> MeshStyle<'a, 'b, X, Y, SVGBackend<'c>>
where
    X: Ranged + ValueFormatter<X::ValueType>,
    Y: Ranged + ValueFormatter<Y::ValueType>,
{
    let mut mesh = chart.configure_mesh();
    // Asked for no light lines, an axis of whole numbers overflows.
    mesh.max_light_lines(1).light_line_style(TRANSPARENT);
    mesh.bold_line_style(BLACK.mix(0.08))
        .label_style(LABEL)
        .axis_desc_style(LABEL);
    mesh
}

/// An axis's number, in few characters.
pub(crate) fn tick(value: f64) -> String {
    match value.abs() {
        ..1e-12 => "0".into(),
        1e-3..1e5 => format!("{}", (value * 1e6).round() / 1e6),
        _ => format!("{value:.1e}").replace(".0e", "e"),
    }
}

pub(crate) fn line_key(style: ShapeStyle) -> impl Fn((i32, i32)) -> PathElement<(i32, i32)> {
    move |(x, y)| PathElement::new([(x, y), (x + 16, y)], style)
}

pub(crate) fn legend<'a, 'b: 'a>(
    chart: &mut ChartContext<'a, SVGBackend<'b>, impl CoordTranslate>,
    position: SeriesLabelPosition,
) -> Drawn {
    let mut labels = chart.configure_series_labels();
    labels
        .position(position)
        .label_font((FONT, 15))
        .legend_area_size(22);
    labels.margin(4).draw()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scale {
    Linear,
    Logarithmic,
}

/// A mark's colour, and its shape.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Dot(RGBColor),
    /// Large enough to hold a dot at the same point.
    Ring(RGBColor),
}

pub(super) struct Curve {
    pub name: String,
    pub mark: Mark,
    pub points: Vec<(f64, f64)>,
}

/// Against a logarithmic axis. The legend has room above them.
pub(super) fn curves(curves: &[Curve], axes: [&str; 2], scale: Scale) -> Markup {
    let is_shown = |&(_, y): &(f64, f64)| y.is_finite() && (scale == Scale::Linear || y > 0.0);
    let all = curves.iter().flat_map(|curve| &curve.points);
    let points = || all.clone().copied().filter(is_shown);
    let span = |values: &mut dyn Iterator<Item = f64>| {
        let ends = values.map(|value| (value, value));
        (ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))).unwrap_or((1.0, 1.0))
    };
    let (left, right) = span(&mut points().map(|(x, _)| x));
    let (low, high) = span(&mut points().map(|(_, y)| y));
    let across = (left / 2.5..right * 2.5).log_scale();
    svg(SIZE, |canvas| match scale {
        Scale::Linear => {
            let room = (high - low).max(0.05 * high.abs()).max(0.01);
            let up = low - 0.1 * room..high + 0.45 * room;
            let mut chart = framed(canvas).build_cartesian_2d(across, up)?;
            draw_curves(&mut chart, curves, axes, &is_shown)
        }
        Scale::Logarithmic => {
            let up = (low / 2.0..high * (high / low).powf(0.3).max(5.0)).log_scale();
            let mut chart = framed(canvas).build_cartesian_2d(across, up)?;
            draw_curves(&mut chart, curves, axes, &is_shown)
        }
    })
}

fn draw_curves<'a, 'b: 'a, X, Y>(
    chart: &mut ChartContext<'a, SVGBackend<'b>, Cartesian2d<X, Y>>,
    curves: &[Curve],
    axes: [&str; 2],
    is_shown: &dyn Fn(&(f64, f64)) -> bool,
) -> Drawn
where
    X: Ranged<ValueType = f64> + ValueFormatter<f64>,
    Y: Ranged<ValueType = f64> + ValueFormatter<f64>,
{
    let mut mesh = grid(chart);
    mesh.x_desc(axes[0]).y_desc(axes[1]).x_labels(8).y_labels(8);
    (mesh
        .x_label_formatter(&|&x| tick(x))
        .y_label_formatter(&|&y| tick(y)))
    .draw()?;
    for curve in curves {
        let points = Vec::from_iter(curve.points.iter().copied().filter(is_shown));
        if points.is_empty() {
            continue;
        }
        let (colour, size, style) = match curve.mark {
            Mark::Dot(colour) => (colour, 3, colour.filled()),
            Mark::Ring(colour) => (colour, 6, colour.stroke_width(2)),
        };
        chart.draw_series([PathElement::new(points.clone(), colour)])?;
        let marks = points.iter().map(|&point| Circle::new(point, size, style));
        chart
            .draw_series(marks)?
            .label(&curve.name)
            .legend(move |(x, y)| Circle::new((x + 8, y), size, style));
    }
    legend(chart, SeriesLabelPosition::UpperRight)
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
        let mut mesh = grid(&mut chart);
        mesh.x_labels(9).y_labels(6).x_desc(axes[0]).y_desc(axes[1]);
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
    bars(&counts, (-reach, reach), [quantity, counted], &label)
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
    let ends = points.iter().map(|(_, mean, width)| mean.abs() + width);
    let reach = 1.1 * ends.fold(1.0, f64::max);
    svg(SIZE, |canvas| {
        let mut chart =
            framed(canvas).build_cartesian_2d((1e-3..4e4).log_scale(), -reach..reach)?;
        let mut mesh = grid(&mut chart);
        mesh.y_label_formatter(&|&ppm| tick(ppm))
            .x_desc(axis)
            .y_desc("residual / ppm")
            .x_label_formatter(&|&energy| tick(energy))
            .draw()?;
        let bar = |&(x, mean, width): &(f64, f64, f64)| {
            PathElement::new([(x, mean - width), (x, mean + width)], INK)
        };
        chart.draw_series(points.iter().map(bar))?;
        let dot = |&(x, mean, _): &(f64, f64, f64)| Circle::new((x, mean), 3, INK.filled());
        chart.draw_series(points.iter().map(dot)).map(drop)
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
