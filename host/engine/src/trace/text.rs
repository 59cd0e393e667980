//! A trace as a table.

use std::fmt;

use pulsegate_kernels::design::Reading;

use super::Trace;

/// Eight digits, which is one more than a float has.
fn number(value: f64) -> String {
    match value.abs() {
        size if size.fract() == 0.0 && size < 1e15 => format!("{}", value + 0.0),
        size @ 1e-4..1e8 => format!("{value:.*}", (7.0 - size.log10().floor()) as usize),
        _ => format!("{value:.7e}"),
    }
}

fn full_name(reading: &Reading) -> String {
    match &reading.block {
        Some(block) => format!("{block}.{}", reading.name),
        None => reading.name.clone(),
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let shows_all = out.alternate();
        let is_shown = |r: &&Reading| shows_all || r.float.is_some() || r.format.is_none();
        let shown = self
            .steps
            .iter()
            .flat_map(|step| &step.readings)
            .filter(is_shown);
        let width = shown.map(|r| full_name(r).len()).fold(24, usize::max);
        let line = |out: &mut fmt::Formatter, [name, fixed, float, difference, note]: [&str; 5]| {
            let text = format!("  {name:<width$}{fixed:>16}{float:>16}{difference:>12}  {note}");
            writeln!(out, "{}", text.trim_end())
        };
        writeln!(out, "{}", self.title)?;
        line(out, ["", "fixed", "float", "difference", "format"])?;
        let mut first = None;
        for step in &self.steps {
            writeln!(out, "{}", step.title)?;
            for reading in step.readings.iter().filter(is_shown) {
                let float = reading.float.map(|twin| twin.value);
                let difference = reading.fixed.zip(float).map(|(fixed, float)| fixed - float);
                let difference = difference.filter(|&d| d != 0.0).map(|d| format!("{d:.1e}"));
                let mut note = reading.format.map(|f| f.to_string()).unwrap_or_default();
                if reading.has_parted() {
                    note = format!("{note:<10} <-- they part");
                    first.get_or_insert((&step.title, full_name(reading)));
                }
                let [fixed, float] =
                    [reading.fixed, float].map(|v| v.map(number).unwrap_or_default());
                line(
                    out,
                    [
                        &full_name(reading),
                        &fixed,
                        &float,
                        &difference.unwrap_or_default(),
                        &note,
                    ],
                )?;
            }
            if !step.flags.is_empty() {
                writeln!(out, "  saturated or in doubt: {}", step.flags.join(", "))?;
            }
        }
        match first {
            Some((step, name)) => write!(out, "Fixed and float first part at {name}, in {step}."),
            None => write!(out, "Fixed and float agree throughout."),
        }
    }
}
