//! The top of the report: the verdict, what was compared, and the worst case.

use maud::{Markup, html};
use pulsegate_kernels::{Mode, Outline};
use pulsegate_sim::compare::Offender;

use super::{Crosscheck, checks, grouped, pictures, table};
use crate::BackendName;
use crate::picture::rounded;

/// More input files than this are only counted here.
const NAMED_INPUTS: usize = 3;

fn in_words(backend: BackendName) -> &'static str {
    match backend {
        BackendName::Reference => "the float reference",
        BackendName::Float => "the fast float code",
        BackendName::Fixed => "the fixed-point model",
        BackendName::Rtl => "the simulated hardware",
        BackendName::OpenclFixed => "the fixed-point OpenCL program",
        BackendName::OpenclFloat => "the float OpenCL program",
    }
}

fn explained(backend: BackendName) -> String {
    let meaning = match backend {
        BackendName::Reference => "follows the experiment's code operation for operation",
        BackendName::Float => "is the same algorithm, tuned for a CPU",
        BackendName::Fixed => "gives the hardware's results bit for bit",
        BackendName::Rtl => "is the generated design, clock by clock",
        BackendName::OpenclFixed | BackendName::OpenclFloat => "ran on an OpenCL device",
    };
    format!("{} ({backend}), which {meaning}", in_words(backend))
}

impl Crosscheck {
    fn other_side(&self, describe: impl Fn(BackendName) -> String) -> String {
        match (self.against.parse(), &self.results_files[..]) {
            (Ok(backend), _) => describe(backend),
            (_, [file]) => format!("the results in {}", file.name),
            (_, files) => format!("the results in {} files", files.len()),
        }
    }

    fn sentence(&self) -> String {
        let ours = in_words(self.backend);
        let theirs = self.other_side(|b| in_words(b).into());
        let title = self.comparison.kernel().title;
        let detector = title.split(':').next().unwrap_or(title);
        let (findings, rows) = (self.comparison.findings(), self.comparison.found().rows);
        let all = findings.len();
        let failed = findings.iter().filter(|f| !f.passed).count();
        let count = grouped(rows);
        let finding = if rows == 0 {
            format!("and {theirs} have no result in common to compare")
        } else if !self.has_results() {
            format!(
                "has no result in any of {count} rows, so its agreement with {theirs} shows nothing"
            )
        } else if failed > 0 {
            format!(
                "differs from {theirs} by more than the tolerance, in {failed} of {all} checks on {count} results"
            )
        } else if self.passed() {
            format!(
                "agrees with {theirs} within the tolerance, in all {all} checks on {count} results"
            )
        } else {
            format!(
                "agrees with {theirs} on {count} results, but {} of the inputs could not be read",
                self.left_out.len()
            )
        };
        let verdict = if self.passed() { "PASS" } else { "FAIL" };
        format!("{verdict}: for {detector}, {ours} {finding}.")
    }

    pub(super) fn opening(&self) -> Markup {
        let (kernel, findings) = (self.comparison.kernel(), self.comparison.findings());
        let failed = Vec::from_iter(findings.iter().filter(|finding| !finding.passed));
        html! {
            h1 class=(if self.passed() { "pass" } else { "fail" }) { (self.sentence()) }
            @if !failed.is_empty() {
                p { "These demands are not met:" }
                ul { @for finding in failed { li { (checks::failure(kernel, finding)) } } }
            }
            @for cause in &self.left_out { p.fail { "Left out: " (cause) } }
            @if !self.is_clean() {
                p.fail { "Some input was damaged, invalid or without conditions." }
            }
            h2 { "What was compared" }
            (self.subjects())
            h2 { "The worst case" }
            @match self.comparison.found().worst.first() {
                Some(row) => { p { (self.worst_case(kernel, row)) } (pictures(row, None)) }
                None if self.comparison.found().rows > 0 => {
                    p { "There is none: the " (kernel.quantity()) " is the same on both sides in every row." }
                }
                None => p { "There is none, as nothing was compared." },
            }
        }
    }

    fn subjects(&self) -> Markup {
        let kernel = self.comparison.kernel();
        let names = |files: &[super::super::fingerprint::Fingerprint]| match files.len() {
            ..=NAMED_INPUTS => Vec::from_iter(files.iter().map(|file| &*file.name)).join(", "),
            count => format!("{count} files"),
        };
        let option = |name| self.options.iter().find(|[known, _]| known == name);
        let is_fixed_point = self.details.contains_key("design");
        html! {
            dl {
                dt { "Algorithm" } dd { (kernel.title) }
                dt { "Checked" } dd { (explained(self.backend)) }
                dt { "Against" } dd { (self.other_side(explained)) }
                dt { "Data" }
                dd { (grouped(self.events)) " " (kernel.detector.event()) @if self.events != 1 { "s" } " from " (names(&self.inputs)) }
                @if let Some([_, folder]) = option("--conditions") {
                    dt { "Conditions" }
                    dd {
                        (folder)
                        @if !self.changed_constants.is_empty() {
                            ", with these constants changed in memory: " (self.changed_constants.join(", "))
                        }
                    }
                }
                @if is_fixed_point {
                    dt { "Design" } dd { (option("--design").map_or("the default one", |[_, file]| file)) }
                }
                @if let Some(mode) = self.mode {
                    dt { "Settings" }
                    dd {
                        "mode: " (mode) ", "
                        @if mode == Mode::Corrected {
                            "with the known slips of CMSSW's portable code mended"
                            @if self.may_need_portable_mode() { "; compare with that code's own hits under --set mode=portable" }
                        } @else { "exactly as CMSSW's portable code" }
                    }
                }
                @if let Some(truth) = &self.truth { dt { "Truth" } dd { (names(&truth.files)) } }
            }
        }
    }

    fn worst_case(&self, kernel: &Outline, row: &Offender) -> String {
        let ours = in_words(self.backend);
        let theirs = self.other_side(|b| in_words(b).into());
        let three_digits = |value: f64| format!("{value:.2e}").parse().unwrap_or(f64::NAN);
        let size = |texts: &[String]| texts.first()?.parse::<f64>().ok();
        let (quantity, unit) = (kernel.quantity(), super::units(kernel));
        let what = match (size(&row.found), size(&row.expected)) {
            _ if row.found.is_empty() => format!("{ours} has no result, unlike {theirs}"),
            _ if row.expected.is_empty() => format!("{ours} has a result, unlike {theirs}"),
            (Some(found), Some(expected)) if found != expected => format!(
                "the {quantity} is {} {unit} in {ours} and {} {unit} in {theirs}, a difference of {} {unit}",
                rounded(found),
                rounded(expected),
                rounded(three_digits(found - expected)),
            ),
            _ => format!("{ours} has {}", table::differences(kernel, row)),
        };
        let verdict = match &row.missed[..] {
            [] => "It misses no check.".to_owned(),
            missed => {
                let titles = missed
                    .iter()
                    .map(|name| format!("“{}”", checks::title(kernel, name)));
                format!("It misses {}.", Vec::from_iter(titles).join(", "))
            }
        };
        format!("In {}, {what}. {verdict}", table::full_place(kernel, row))
    }
}
