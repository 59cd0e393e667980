//! A tuning as one HTML page that needs nothing else.

use maud::{Markup, html};
use plotters::prelude::*;

use super::Tuning;
use super::text::{SIGNAL_HEADINGS, signal_cells};
use super::trial::Trial;
use crate::crosscheck::report::plots::{INK, RED, SIZE, framed, grid, svg};
use crate::crosscheck::report::{figure, page};

/// A logarithmic axis cannot show an error of 0.
const SMALLEST_ERROR: f64 = 1e-9;
const ADVICE: &str =
    "Down and to the left is better. Look for where the error starts to climb as the cost falls.";

impl Tuning {
    /// The page: the result, error against cost for every design tried, and every signal's range.
    pub fn report(&self) -> String {
        let (title, sentences) = (format!("Tuning of {}", self.kernel), self.sentences());
        let body = html! {
            h1 class=(if self.chosen.is_some() { "pass" } else { "fail" }) { (title) ": " (sentences[0]) }
            p { (sentences[1..].join(" ")) }
            h2 { "Error against cost" }
            p {
                "Each mark is a design on the tuning events: a dot met the tolerance with room to spare, and a "
                "cross did not. The square is the first design, and the ring the chosen one."
            }
            div.plots {
                (figure("DSP slices", self.plot("DSP slices, estimated", |trial| trial.estimate.dsp), ADVICE))
                (figure("Look-up tables", self.plot("LUTs, estimated", |trial| trial.estimate.lut), ADVICE))
            }
            @if let Some(file) = self.design_file() { h2 { "The design file" } pre { (file) } }
            h2 { "Signals" }
            p { "Under the first design, on the tuning events." }
            div.wide { table {
                tr { @for heading in SIGNAL_HEADINGS { th { (heading) } } }
                @for signal in &self.signals { tr { @for cell in signal_cells(signal) { td { (cell) } } } }
            } }
        };
        page(&title, &body)
    }

    fn plot(&self, axis: &str, cost: fn(&Trial) -> u64) -> Markup {
        let point = |trial: &Trial| (cost(trial) as f64, trial.error.clamp(SMALLEST_ERROR, 1e3));
        let (first_cost, first_error) = point(&self.start);
        let (mut costs, mut errors) = (first_cost..first_cost, first_error..first_error);
        for (cost, error) in self.trials.iter().map(point) {
            costs = costs.start.min(cost)..costs.end.max(cost);
            errors = errors.start.min(error)..errors.end.max(error);
        }
        let is_chosen = |trial: &&Trial| {
            (self.chosen.iter()).any(|chosen| chosen.parameters == trial.parameters)
        };
        svg(SIZE, |canvas| {
            let mut chart = framed(canvas).build_cartesian_2d(
                0.98 * costs.start - 1.0..1.02 * costs.end + 1.0,
                (errors.start / 3.0..errors.end * 3.0).log_scale(),
            )?;
            let mut mesh = grid(&mut chart);
            mesh.x_labels(6)
                .x_desc(axis)
                .y_desc("99% of |ΔE| / E are below");
            mesh.x_label_formatter(&|cost| format!("{cost:.0}"))
                .y_label_formatter(&|error| format!("{error:.0e}"))
                .draw()?;
            let (passed, failed): (Vec<_>, Vec<_>) =
                self.trials.iter().partition(|trial| trial.passed);
            let cross = |trial| Cross::new(point(trial), 3, RED);
            chart.draw_series(failed.into_iter().map(cross))?;
            let dot = |trial| Circle::new(point(trial), 3, INK.filled());
            chart.draw_series(passed.into_iter().map(dot))?;
            let square = Rectangle::new([(-7, -7), (7, 7)], BLACK.stroke_width(2));
            chart.draw_series([EmptyElement::at(point(&self.start)) + square])?;
            let ring = |trial| Circle::new(point(trial), 8, BLACK.stroke_width(2));
            chart
                .draw_series(self.trials.iter().filter(is_chosen).map(ring))
                .map(drop)
        })
    }
}
