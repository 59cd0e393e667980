//! A cross-check's result as one HTML page that needs nothing else.

mod diagnosis;
mod maps;
pub(crate) mod plots;

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use pulsegate_sim::compare::Comparison;
use serde_json::Value;

use super::{Crosscheck, table};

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
        let comparison = self.comparison();
        let body = html! {
            h1 class=(if self.passed() { "pass" } else { "fail" }) { (self.verdict()) }
            @for remark in self.remarks() { p { (remark) } }
            @if !self.is_clean() {
                p.fail { "Some input was damaged, invalid or without conditions." }
            }
            (checks(comparison))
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
        let files = self.inputs.iter().chain(&self.results_files);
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
            (pairs(files.map(|file| (&file.name, file.sha256.clone().unwrap_or("not a file".into())))))
            h3 { "Settings" } (pairs(settings.map(|(name, value)| (name, plain(value)))))
        }
    }
}

fn pairs<'a>(rows: impl Iterator<Item = (&'a String, String)>) -> Markup {
    html! { table.text { @for (name, value) in rows { tr { td { (name) } td { (value) } } } } }
}

fn checks(comparison: &Comparison) -> Markup {
    html! {
        table {
            tr { @for heading in table::HEADINGS { th { (heading) } } }
            @for finding in comparison.findings() {
                tr.fail[!finding.passed] { @for cell in table::cells(&finding) { td { (cell) } } }
            }
        }
    }
}

fn residuals(comparison: &Comparison) -> Markup {
    let residuals = &comparison.found().residuals;
    let kernel = comparison.kernel();
    let (quantity, unit, event) = (kernel.quantity(), kernel.unit, kernel.detector.event());
    html! {
        h2 { "Residuals" }
        p {
            "A residual is the backend's " (quantity) " less the other side's, divided by the other side's, "
            "or by 1 " (unit) " if that is more."
        }
        div.plots {
            (figure("Residuals", plots::histogram(&residuals.histogram, "residual", "rows")))
            (figure(
                &format!("Bias (dots) and width (bars) against {quantity}"),
                plots::profile(&residuals.by_energy, &format!("{quantity} / {unit}")),
            ))
            (figure(
                &format!("The change in each {event}'s sum"),
                plots::histogram(&residuals.event_sums, &format!("change / {unit}"), &format!("{event}s")),
            ))
            @if !residuals.iterations.is_empty() {
                (figure("The backend's iterations", plots::counts(&residuals.iterations, "iterations")))
            }
        }
    }
}

pub(crate) fn figure(caption: &str, plot: Markup) -> Markup {
    html! { figure { figcaption { (caption) } (plot) } }
}

fn thresholds(comparison: &Comparison) -> Markup {
    let thresholds = &comparison.found().tolerance.thresholds;
    html! {
        @if !thresholds.is_empty() {
            h2 { "Rows that cross a threshold" }
            table {
                tr { th { "threshold" } th { "above it on the other side" } th { "gained" } th { "lost" } }
                @for (threshold, crossings) in thresholds.iter().zip(&comparison.found().residuals.crossings) {
                    tr { td { (threshold) } td { (crossings.above) } td { (crossings.gained) } td { (crossings.lost) } }
                }
            }
        }
    }
}
