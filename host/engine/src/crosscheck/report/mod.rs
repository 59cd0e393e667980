//! A cross-check's result as one HTML page that needs nothing else.

mod checks;
mod diagnosis;
mod maps;
mod opening;
pub(crate) mod plots;
mod truth;

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use pulsegate_kernels::Outline;
use pulsegate_sim::compare::{Comparison, Offender};
use serde_json::Value;

use super::{Crosscheck, table};
use crate::picture;

pub(crate) fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

impl Crosscheck {
    /// The page, with the verdict first.
    pub fn report(&self) -> String {
        let (comparison, sides) = (&self.comparison, self.sides());
        let body = html! {
            (self.opening())
            (checks::section(comparison))
            @if let Some(record) = &self.truth { (truth::section(record, sides.each_ref().map(String::as_str))) }
            (residuals(comparison))
            h2 { "Where the sides disagree" }
            (maps::draw(&comparison.kernel().detector, &comparison.found().misses))
            (thresholds(comparison))
            (self.diagnosis())
            (self.worst())
            (self.provenance())
        };
        page(&self.verdict(), &body)
    }

    fn provenance(&self) -> Markup {
        let plain = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let counts = |counts: &BTreeMap<String, u64>| {
            let counts = counts.iter().filter(|&(_, &count)| count > 0);
            pairs(counts.map(|(name, count)| (name, count.to_string())))
        };
        let settings = self.settings.as_object().into_iter().flatten();
        html! {
            h2 { "The run" }
            p { "Made by " (self.program) "." }
            h3 { "Rows by status" } (counts(&self.status))
            @if !self.damaged.is_empty() { h3 { "Damage" } (counts(&self.damaged)) }
            @if !self.details.is_empty() {
                h3 { "Backend" } (pairs(self.details.iter().filter(|(_, value)| !value.is_object()).map(|(name, value)| (name, plain(value)))))
            }
            h3 { "Files and their SHA-256" }
            (pairs(self.files().map(|file| (&file.name, file.sha256.clone().unwrap_or("not a file".into())))))
            h3 { "Settings" } (pairs(settings.map(|(name, value)| (name, plain(value)))))
        }
    }
}

fn pairs<'a>(rows: impl Iterator<Item = (&'a String, String)>) -> Markup {
    html! { table.text { @for (name, value) in rows { tr { td { (name) } td { (value) } } } } }
}

/// With commas between the thousands.
fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// The kernel's unit, after any number.
fn units(kernel: &Outline) -> String {
    kernel.unit.replace("count", "counts")
}

/// `advice` is a sentence on what to look for.
pub(crate) fn figure(caption: &str, plot: Markup, advice: &str) -> Markup {
    html! { figure { figcaption { (caption) } (plot) p { (advice) } } }
}

/// A row's panels, if it has any.
fn pictures(row: &Offender, caption: Option<&str>) -> Markup {
    html! {
        @if !row.panels.is_empty() {
            figure.fit {
                @if let Some(caption) = caption { figcaption { (caption) } }
                div.plots { @for image in picture::separately(&row.panels) { (image) } }
                p { (picture::advice(&row.panels)) }
            }
        }
    }
}

fn residuals(comparison: &Comparison) -> Markup {
    let residuals = &comparison.found().residuals;
    let kernel = comparison.kernel();
    let (quantity, unit, event) = (kernel.quantity(), units(kernel), kernel.detector.event());
    html! {
        h2 { "Residuals" }
        p {
            "A residual is the checked side's " (quantity) " less the other side's, divided by the other side's, "
            "or by 1 " (kernel.unit) " if that is more."
        }
        div.plots {
            (figure(
                "Residuals",
                plots::histogram(&residuals.histogram, &format!("residual / share of {quantity}"), "results"),
                "Both axes are logarithmic. Look for results far from 0, and for more on one side than on the other.",
            ))
            (figure(
                &format!("Bias (dots) and width (bars) against {quantity}"),
                plots::profile(&residuals.by_energy, &format!("{quantity} / {unit}")),
                "The dots should lie on 0. A drift is an error of scale, and a long bar shows where the sides differ most.",
            ))
            (figure(
                &format!("The change in each {event}'s sum"),
                plots::histogram(&residuals.event_sums, &format!("change / {unit}"), &format!("{event}s")),
                "Errors of one sign add up in a sum over many channels. Look for changes that are large enough to matter there.",
            ))
            @if !residuals.iterations.is_empty() {
                (figure(
                    "The checked side's iterations",
                    plots::counts(&residuals.iterations, "iterations in a fit"),
                    "Most fits settle in a few. A long tail means fits that settle badly, where rounding can decide the result.",
                ))
            }
        }
    }
}

fn thresholds(comparison: &Comparison) -> Markup {
    let thresholds = &comparison.found().tolerance.thresholds;
    html! {
        @if !thresholds.is_empty() {
            h2 { "Results that cross a threshold" }
            p { "A cut at each threshold would gain or lose these, if the checked side took the place of the other." }
            div.wide { table {
                tr { th { "threshold" } th { "above it on the other side" } th { "gained" } th { "lost" } }
                @for (threshold, crossings) in thresholds.iter().zip(&comparison.found().residuals.crossings) {
                    tr {
                        td { (threshold) " " (units(comparison.kernel())) }
                        @for count in [crossings.above, crossings.gained, crossings.lost] { td { (grouped(count)) } }
                    }
                }
            } }
        }
    }
}
