//! Pictures of one result, as SVG.

mod cells;
mod pulses;

use std::slice::from_ref;
use std::sync::Arc;

use maud::Markup;
use plotters::prelude::*;
use pulsegate_kernels::design::Subject;
use pulsegate_kernels::{Detector, Picture};
use pulsegate_sim::compare::Panel;

use crate::crosscheck::report::plots::{Canvas, Drawn, FONT, svg};
use crate::{BackendName, Kernel};

const PANEL: (u32, u32) = (480, 440);
/// The height of a line of text.
const LINE: u32 = 24;

/// With about six digits.
pub(crate) fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e7 => {
            let text = format!("{value:.*}", (5.0 - size.log10().floor()).max(1.0) as usize);
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        _ => format!("{value:.2e}"),
    }
}

/// What a backend made of the subject. `None` if there is nothing to draw.
pub(crate) fn panel<K: Kernel>(
    backend: BackendName,
    settings: &K::Settings,
    conditions: &Arc<K::Conditions>,
    subject: &Subject<K::Item>,
    outcome: &K::Outcome,
) -> Option<Panel> {
    let picture = K::picture(settings, conditions, subject, outcome).and_then(Picture::drawable);
    let picture = picture.or_else(|| Picture::of_codes(K::Detector::pulse(subject.item)))?;
    let rows = K::rows(subject.event, from_ref(subject.item), from_ref(outcome));
    let result = rows
        .iter()
        .find(|row| row.place == subject.place)
        .map(|row| {
            let size = row.values[0].map(|size| match K::DETECTOR.is_framed {
                true => format!("a peak of {} {}s", rounded(size), K::UNIT),
                false => format!("{} {}", rounded(size), K::UNIT),
            });
            let kernel = K::outline();
            let chi2 = (kernel.values.iter().zip(row.values)).find_map(|(column, value)| {
                value.filter(|&chi2| column.name == "chi2" && chi2 >= 0.0)
            });
            let parts = [
                size,
                chi2.map(|chi2| format!("χ² {chi2:.2}")),
                row.status().map(|status| status.to_string()),
            ];
            Vec::from_iter(parts.into_iter().flatten()).join(", ")
        });
    let title = format!("{backend}: {}", result.as_deref().unwrap_or("no peak here"));
    Some(Panel { title, picture })
}

/// `all` are the panels that share their scales.
fn draw(canvas: &Canvas, panel: &Panel, all: &[Panel]) -> Drawn {
    let canvas = canvas.titled(&panel.title, (FONT, 18))?;
    match &panel.picture {
        Picture::Pulses(digi) => pulses::draw(&canvas, digi, pulses::Scales::of(all)),
        Picture::Cells(cells) => cells::draw(&canvas, cells),
    }
}

/// One image for each panel, for a page that lays them out.
pub(crate) fn separately(panels: &[Panel]) -> impl Iterator<Item = Markup> {
    (panels.iter()).map(|panel| svg(PANEL, |canvas| draw(canvas, panel, panels)))
}

/// A whole SVG file.
pub(crate) fn side_by_side(title: &str, panels: &[Panel]) -> String {
    let size = (PANEL.0 * panels.len() as u32, PANEL.1 + 2 * LINE);
    let image = svg(size, |canvas| {
        canvas.fill(&WHITE)?;
        let body = canvas.margin(LINE / 4, 0, 0, 0).titled(title, (FONT, 20))?;
        let places = body
            .margin(LINE / 4, 0, 0, 0)
            .split_evenly((1, panels.len()));
        (places.iter().zip(panels)).try_for_each(|(place, panel)| draw(place, panel, panels))
    });
    image.into_string()
}

/// What to look for in these panels.
pub(crate) fn advice(panels: &[Panel]) -> &'static str {
    match panels.first().map(|panel| &panel.picture) {
        Some(Picture::Cells(_)) => {
            "Each square is a digit with its charge in ADC counts, and the cell in question is in the \
             middle. Look for a neighbour of the same height, or a higher peak with no dip in between."
        }
        Some(Picture::Pulses(digi)) if digi.pulses.is_empty() => {
            "These are the channel's samples, in which no pulse was fitted. Look for a pulse that is \
             out of time or clipped."
        }
        _ => {
            "The sum of the pulses should pass through the samples, and leave residuals within about \
             two errors. Look for signal that has gone to another crossing's pulse."
        }
    }
}
