//! A cross-check's result in words.

use std::fmt;

use pulsegate_kernels::{Mode, Outline};
use pulsegate_sim::compare::{Finding, Offender};

use super::Crosscheck;

/// The rows named below a failed table.
const NAMED: usize = 5;

impl Crosscheck {
    /// One sentence.
    pub(super) fn verdict(&self) -> String {
        let against = match &self.results_files[..] {
            [] => self.against.clone(),
            [file] => file.name.clone(),
            files => format!("{} files", files.len()),
        };
        let findings = self.comparison.findings();
        let failed = findings.iter().filter(|finding| !finding.passed);
        let mut failed: Vec<String> = failed.map(|finding| finding.check.to_string()).collect();
        if !self.left_out.is_empty() {
            failed.push(format!("{} input(s) left out", self.left_out.len()));
        }
        let (kernel, backend, rows) = (&self.kernel, self.backend, self.comparison.found().rows);
        let sides = format!("{kernel} {backend} against {against}");
        match rows {
            0 => format!("FAIL: {sides}: nothing was compared"),
            _ if !self.has_results() => format!("FAIL: {sides}: none of {rows} rows has a result"),
            _ if self.passed() => format!("PASS: {sides}, {rows} rows"),
            _ => format!("FAIL: {sides}, {rows} rows: {}", failed.join(", ")),
        }
    }

    /// Whether the mode may be why it differs from a file.
    pub(super) fn may_need_portable_mode(&self) -> bool {
        self.mode == Some(Mode::Corrected)
            && !self.results_files.is_empty()
            && !self.comparison.passed()
    }

    /// The backend and the other side, in a word each.
    pub(super) fn sides(&self) -> [String; 2] {
        [self.backend.to_string(), self.against.clone()]
    }

    fn write_truth(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(truth) = &self.truth else {
            return Ok(());
        };
        let sides = self.sides();
        let sides = sides.each_ref().map(String::as_str);
        let figures = truth.figures(sides);
        let heading = |line: usize| figures.headings.iter().map(move |own| own[line].clone());
        let mut lines = vec![Vec::from_iter(heading(0)), Vec::from_iter(heading(1))];
        lines.extend(figures.rows.iter().cloned());
        let width = |at: usize| lines.iter().map(|line| line[at].len()).fold(0, usize::max);
        writeln!(f, "\nthe {} against truth", truth.sums.method)?;
        for line in lines.iter().filter(|_| !figures.rows.is_empty()) {
            write!(f, "{:<1$}", line[0], width(0))?;
            (1..line.len()).try_for_each(|at| write!(f, "  {:>1$}", line[at], width(at)))?;
            writeln!(f)?;
        }
        (truth.remarks(sides).iter()).try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f)
    }

    /// What a reader of the verdict must know, a line each.
    fn remarks(&self) -> Vec<String> {
        let (comparison, kernel) = (&self.comparison, self.comparison.kernel());
        let mut lines = Vec::from_iter(self.mode.map(|mode| format!("mode: {mode}")));
        if self.may_need_portable_mode() {
            lines[0] += "; hits of CMSSW's portable code are compared with --set mode=portable";
        }
        match comparison.found().worst.first() {
            Some(row) => lines.push(format!(
                "worst row: {}: {}",
                place(kernel, row),
                differences(kernel, row)
            )),
            None if comparison.found().rows > 0 => lines.push(format!(
                "worst row: none, as no {} differs",
                kernel.quantity()
            )),
            None => {}
        }
        for cause in &self.left_out {
            lines.push(format!("left out: {cause}"));
        }
        lines
    }
}

const HEADINGS: [&str; 6] = ["check", "within", "rows", "missed", "allowed", "result"];

pub(super) fn percent(share: f64) -> String {
    format!("{}%", (share * 1e10).round() / 1e8)
}

pub(super) fn cells(finding: &Finding) -> [String; 6] {
    let ppm = |share: f64| format!("{:.2} ppm", share * 1e6);
    let (absolute, relative) = (finding.limit.absolute, finding.limit.relative);
    let within = match (absolute > 0.0, relative > 0.0) {
        _ if finding.mean.is_some() => String::new(),
        (true, true) => format!("max({absolute}, {})", percent(relative)),
        (true, false) => absolute.to_string(),
        (false, true) => percent(relative),
        (false, false) => String::new(),
    };
    [
        finding.check.to_string(),
        within,
        finding.tested.to_string(),
        finding.mean.map_or(finding.missed.to_string(), ppm),
        finding
            .mean
            .map_or(finding.allowed.to_string(), |_| ppm(relative)),
        if finding.passed { "ok" } else { "FAIL" }.to_owned(),
    ]
}

fn place(kernel: &Outline, row: &Offender) -> String {
    let event = kernel.detector.describe_event(row.run, row.event);
    format!("{event}, {}", kernel.detector.describe(row.place))
}

/// With its coordinates.
pub(super) fn full_place(kernel: &Outline, row: &Offender) -> String {
    let event = kernel.detector.describe_event(row.run, row.event);
    format!("{event}, {}", kernel.detector.describe_fully(row.place))
}

/// The values that differ.
pub(super) fn differences(kernel: &Outline, row: &Offender) -> String {
    if row.found.is_empty() {
        return "only the other side has it".to_owned();
    } else if row.expected.is_empty() {
        return "only the backend has it".to_owned();
    }
    let names = kernel.values.iter().map(|value| value.name);
    let values = names
        .chain(["status"])
        .zip(row.found.iter().zip(&row.expected));
    let differing =
        values.filter(|(_, (found, expected))| found != expected && !expected.is_empty());
    let texts = differing.map(|(name, (found, expected))| format!("{name} {found} for {expected}"));
    Vec::from_iter(texts).join(", ")
}

impl fmt::Display for Crosscheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (comparison, kernel) = (&self.comparison, self.comparison.kernel());
        let findings = comparison.findings();
        let width = findings
            .iter()
            .map(|finding| finding.check.len())
            .fold(13, usize::max);
        let lines = [HEADINGS.map(str::to_owned)]
            .into_iter()
            .chain(findings.iter().map(cells));
        for [check, within, rows, missed, allowed, result] in lines.filter(|_| !findings.is_empty())
        {
            writeln!(
                f,
                "{check:<width$} {within:<22} {rows:>10} {missed:>10} {allowed:>10}  {result}"
            )?;
        }
        let has_failed = |check: &String| findings.iter().any(|f| f.check == check && !f.passed);
        let blamed = comparison.found().worst.iter();
        for row in blamed
            .filter(|row| row.missed.iter().any(has_failed))
            .take(NAMED)
        {
            writeln!(f, "  {}: {}", place(kernel, row), differences(kernel, row))?;
        }
        self.write_truth(f)?;
        self.remarks()
            .iter()
            .try_for_each(|line| writeln!(f, "{line}"))?;
        f.write_str(&self.verdict())
    }
}
