//! The report's leads on why rows differ: passes, flags, and the worst rows.

use std::collections::BTreeMap;

use maud::{Markup, html};
use pulsegate_sim::compare::Offender;

use super::{Crosscheck, checks, figure, pictures, plots, table};

/// With more inputs than this, a command leaves them to the reader.
const NAMED_INPUTS: usize = 8;

impl Crosscheck {
    fn counts(&self, name: &str) -> Option<Vec<(&str, u64)>> {
        let table = self.details.get(name)?.as_object()?.iter();
        let counts = table.filter_map(|(key, count)| Some((key.as_str(), count.as_u64()?)));
        Some(counts.collect())
    }

    pub(super) fn diagnosis(&self) -> Markup {
        let passes = self.counts("passes").into_iter().flatten();
        let passes: BTreeMap<u32, u64> = passes
            .filter_map(|(n, count)| Some((n.parse().ok()?, count)))
            .collect();
        let mut saturations = self.counts("saturations");
        if let Some(signals) = &mut saturations {
            signals.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        }
        html! {
            @if let Some(cycles) = self.details.get("datapath_latency_max") {
                h2 { "Passes and latency" }
                p {
                    "The slowest item needs " (cycles) " clock cycles in the datapath, if it never waits."
                    @if let Some(cycles) = self.details.get("latency_max") {
                        " In simulation, from port to port, the longest latency was " (cycles) " cycles."
                    }
                }
                @if !passes.is_empty() { div.plots {
                    (figure(
                        "Passes of a fit through the hardware's loop",
                        plots::counts(&passes, "passes in a fit"),
                        "The mean sets the rate, and the largest number the latency. A bar at the far end is the cap on passes.",
                    ))
                } }
            }
            @if let Some(signals) = saturations {
                h2 { "Saturations by signal" }
                @if signals.is_empty() { p { "No row is imprecise." } } @else {
                    p { "In how many imprecise rows each signal saturated, or each doubt arose." }
                    table.text {
                        tr { th { "signal" } th { "rows" } }
                        @for (name, count) in signals { tr { td { (name) } td { (count) } } }
                    }
                }
            }
        }
    }

    pub(super) fn worst(&self) -> Markup {
        let (kernel, worst) = (self.comparison.kernel(), &self.comparison.found().worst);
        html! {
            h2 { "The rows that differ most" }
            @if worst.is_empty() {
                p { "No row differs." }
            } @else {
                @for row in &worst[1..] { (pictures(row, Some(&table::full_place(kernel, row)))) }
                p {
                    "Each command prints that row's values step by step, and with --plot FILE.svg draws it."
                    @if worst.iter().any(|row| !row.pulse.is_empty()) { " The small lines are ADC codes by sample: look for a shape that they share." }
                    @if !self.changed_constants.is_empty() { " It reads the conditions' files, without the changes in memory." }
                }
                div.wide { table.text {
                    thead { tr { th { "row" } th { "checks that it misses" } th { "the checked side's values, for the other side's" } } }
                    @for row in worst {
                        tr {
                            td {
                                (table::full_place(kernel, row))
                                @if !row.pulse.is_empty() { div title=(format!("ADC codes: {:?}", row.pulse)) { (plots::pulse(&row.pulse)) } }
                            }
                            td { @for check in &row.missed { div { (checks::title(kernel, check)) } } }
                            td { (table::differences(kernel, row)) br; code { (self.trace_command(row)) } }
                        }
                    }
                } }
            }
        }
    }

    fn trace_command(&self, row: &Offender) -> String {
        let is_framed = self.comparison.kernel().detector.is_framed;
        // Time frames are numbered in the order of the inputs, which is not kept.
        let most = if is_framed { 1 } else { NAMED_INPUTS };
        let mut words = vec!["pulsegate", "trace", &self.kernel];
        match self.inputs.len() <= most {
            true => words.extend(self.inputs.iter().map(|input| input.name.as_str())),
            false => words.push("INPUT..."),
        }
        words.extend(self.options.iter().flatten().map(String::as_str));
        let run = row.run.map_or(String::new(), |run| format!(" --run {run}"));
        let (event, [first, pad_row, pad, time]) = (row.event, row.place);
        let selection = match is_framed {
            true => format!(
                "--time-frame {event} --sector {first} --row {pad_row} --pad {pad} --time {time}"
            ),
            false => format!("--event {event} --detid {first}"),
        };
        let command = shlex::try_join(words).unwrap_or_default();
        format!("{command}{run} {selection}")
    }
}
