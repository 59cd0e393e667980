//! A digi's samples with the fitted pulses and their sum, and the residuals below.

use std::ops::Range;

use plotters::prelude::*;
use pulsegate_kernels::{Picture, Pulses};
use pulsegate_sim::compare::Panel;

use crate::crosscheck::report::plots::{
    AMBER, Canvas, Drawn, FONT, GREEN, INK, framed, grid, legend, line_key, tick,
};

/// Darker than the pulses that it names.
const BROWN: RGBColor = RGBColor(130, 70, 0);
/// The share of the panel that the residuals take.
const RESIDUAL_SHARE: f64 = 0.33;
/// Of the samples' range, left above them for the legend.
const HEADROOM: f32 = 0.2;
/// A pulse is named by its crossing if it is at least this share of the range.
const NAMED_SHARE: f32 = 0.04;

/// The vertical ranges that panels have in common.
pub(super) struct Scales {
    samples: Range<f32>,
    residual: f32,
}

impl Scales {
    pub fn of(panels: &[Panel]) -> Self {
        let (mut low, mut high, mut residual) = (0.0_f32, 1.0_f32, 3.0_f32);
        for panel in panels {
            let Picture::Pulses(digi) = &panel.picture else {
                continue;
            };
            let ends = bars(digi).flat_map(|(_, sample, error)| [sample - error, sample + error]);
            for value in ends.chain(digi.sum()) {
                (low, high) = (low.min(value), high.max(value));
            }
            residual = residuals(digi).fold(residual, |most, (_, pull)| most.max(pull.abs()));
        }
        // A design that has gone wrong may give any number.
        let (low, high) = (low.max(-1e12), high.min(1e12));
        Self {
            samples: low - 0.04 * (high - low)..high + HEADROOM * (high - low),
            residual: 1.25 * residual.min(1e12),
        }
    }
}

/// Each sample's number, value and error.
fn bars(digi: &Pulses) -> impl Iterator<Item = (f32, f32, f32)> {
    let error = |at: usize| digi.errors.get(at).copied().unwrap_or(0.0);
    (digi.samples.iter().enumerate()).map(move |(at, &sample)| (at as f32, sample, error(at)))
}

/// In units of the errors.
fn residuals(digi: &Pulses) -> impl Iterator<Item = (f32, f32)> {
    let sums = if digi.pulses.is_empty() {
        Vec::new()
    } else {
        digi.sum()
    };
    (bars(digi).zip(sums))
        .filter(|&((.., error), _)| error > 0.0)
        .map(|((at, sample, error), sum)| (at, (sample - sum) / error))
}

fn points(values: &[f32]) -> Vec<(f32, f32)> {
    (values
        .iter()
        .enumerate()
        .map(|(at, &value)| (at as f32, value)))
    .collect()
}

/// Only the samples have ticks.
fn sample_number(at: &f32) -> String {
    if at.fract() == 0.0 {
        format!("{}", at + 0.0)
    } else {
        String::new()
    }
}

pub(super) fn draw(canvas: &Canvas, digi: &Pulses, scales: Scales) -> Drawn {
    let span = -0.5..digi.samples.len() as f32 - 0.5;
    if digi.pulses.is_empty() {
        return draw_samples(canvas, digi, span, scales.samples);
    }
    let height = f64::from(canvas.dim_in_pixel().1);
    let (upper, lower) = canvas.split_vertically(((1.0 - RESIDUAL_SHARE) * height) as u32);
    draw_samples(&upper, digi, span.clone(), scales.samples)?;
    let mut chart = (framed(&lower).margin_top(0))
        .build_cartesian_2d(span.clone(), -scales.residual..scales.residual)?;
    let mut mesh = grid(&mut chart);
    mesh.x_labels(digi.samples.len()).y_labels(5);
    mesh.x_desc("sample").y_desc("residual / error");
    mesh.x_label_formatter(&sample_number)
        .y_label_formatter(&|&pull| tick(pull.into()))
        .draw()?;
    chart.draw_series([PathElement::new(
        [(span.start, 0.0), (span.end, 0.0)],
        BLACK.mix(0.5),
    )])?;
    let bar = |(at, pull)| {
        Rectangle::new(
            [(at - 0.2, 0.0), (at + 0.2, pull)],
            BLACK.mix(0.55).filled(),
        )
    };
    chart.draw_series(residuals(digi).map(bar)).map(drop)
}

fn draw_samples(canvas: &Canvas, digi: &Pulses, span: Range<f32>, range: Range<f32>) -> Drawn {
    let least_named = NAMED_SHARE * (range.end - range.start);
    let mut builder = framed(canvas);
    if !digi.pulses.is_empty() {
        builder.x_label_area_size(0);
    }
    let mut chart = builder.build_cartesian_2d(span, range)?;
    let mut mesh = grid(&mut chart);
    mesh.x_labels(digi.samples.len()).y_labels(6);
    mesh.x_desc("sample").y_desc(&digi.quantity);
    mesh.x_label_formatter(&sample_number)
        .y_label_formatter(&|&value| tick(value.into()))
        .draw()?;

    if !digi.pulses.is_empty() {
        let style = GREEN.mix(0.45).stroke_width(6);
        let sum = chart.draw_series([PathElement::new(points(&digi.sum()), style)])?;
        sum.label("sum").legend(line_key(style));
    }
    for (is_in_time, colour, name) in [(false, AMBER, "other crossings"), (true, INK, "in time")] {
        let shown = digi.pulses.iter().filter(|pulse| {
            (pulse.crossing == 0) == is_in_time && pulse.samples.iter().any(|&part| part != 0.0)
        });
        for (index, pulse) in shown.enumerate() {
            let (line, style) = (points(&pulse.samples), colour.stroke_width(2));
            let peak = line.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
            let series = chart.draw_series([PathElement::new(line, style)])?;
            if index == 0 {
                series.label(name).legend(line_key(style));
            }
            let named = peak.filter(|&(_, height)| !is_in_time && height > least_named);
            chart.draw_series(named.map(|peak| {
                let font = (FONT, 15).into_font().color(&BROWN);
                EmptyElement::at(peak) + Text::new(format!("{:+}", pulse.crossing), (7, -16), font)
            }))?;
        }
    }
    let error_bar = |(at, sample, error): (f32, f32, f32)| {
        PathElement::new(
            [(at, sample - error), (at, sample + error)],
            BLACK.stroke_width(2),
        )
    };
    chart.draw_series(bars(digi).map(error_bar))?;
    let dot = |point| Circle::new(point, 3, BLACK.filled());
    chart
        .draw_series(points(&digi.samples).into_iter().map(dot))?
        .label(if digi.errors_are_nominal {
            "samples, nominal errors"
        } else {
            "samples"
        })
        .legend(|(x, y)| Circle::new((x + 8, y), 3, BLACK.filled()));
    let (left, right) = digi.samples.split_at(digi.samples.len() * 2 / 5);
    let right = &right[right.len().saturating_sub(left.len())..];
    let highest = |samples: &[f32]| samples.iter().copied().fold(f32::MIN, f32::max);
    legend(
        &mut chart,
        match highest(left) < highest(right) {
            true => SeriesLabelPosition::UpperLeft,
            false => SeriesLabelPosition::UpperRight,
        },
    )
}
