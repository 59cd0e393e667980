//! The checks, in plain words.

use maud::{Markup, html};
use pulsegate_kernels::{Check, Outline};
use pulsegate_sim::compare::{Comparison, Finding};

use super::{grouped, table};

/// Those that every kernel has.
const COMMON: [(&str, &str); 6] = [
    ("missing", "No result of the other side is missing"),
    ("extra", "There is no result that the other side lacks"),
    ("duplicate", "No result comes twice"),
    ("outcome", "The same channels are fitted or dropped"),
    ("status", "Each result has the same status"),
    ("identical", "Every value is the same, bit for bit"),
];

fn own<'a>(kernel: &'a Outline, name: &str) -> Option<&'a Check> {
    kernel.checks.iter().find(|check| check.name == name)
}

pub(super) fn title<'a>(kernel: &Outline, name: &'a str) -> &'a str {
    let common = COMMON.iter().find(|&&(known, _)| known == name);
    let title = (common.map(|&(_, title)| title)).or(own(kernel, name).map(|check| check.title));
    title.filter(|title| !title.is_empty()).unwrap_or(name)
}

/// How far a value may be off.
fn limit(kernel: &Outline, finding: &Finding) -> String {
    let limit = finding.limit;
    let unit = own(kernel, finding.check).map_or("", |c| c.unit);
    let absolute = format!("{} {unit}", limit.absolute);
    let (absolute, relative) = (absolute.trim_end(), table::percent(limit.relative));
    let mut text = match (limit.absolute > 0.0, limit.relative > 0.0) {
        _ if finding.mean.is_some() => "on average".to_owned(),
        (true, true) => format!("{absolute} or {relative}"),
        (true, false) => absolute.to_owned(),
        (false, true) => relative,
        (false, false) => String::new(),
    };
    text.extend(
        limit
            .above
            .map(|size| format!(" above {size} {}", kernel.unit)),
    );
    text
}

/// One sentence on a check that has failed.
pub(super) fn failure(kernel: &Outline, finding: &Finding) -> String {
    let (title, [.., missed, allowed, _]) = (title(kernel, finding.check), table::cells(finding));
    let within = match limit(kernel, finding) {
        limit if limit.is_empty() => limit,
        limit => format!(" (within {limit})"),
    };
    match finding.mean {
        Some(_) => format!("{title}: the bias is {missed}, and may be {allowed}."),
        None => format!(
            "{title}{within}: {} of {} results miss that, and {} may.",
            grouped(finding.missed),
            grouped(finding.tested),
            if finding.allowed == 0 {
                "none"
            } else {
                &allowed
            },
        ),
    }
}

pub(super) fn section(comparison: &Comparison) -> Markup {
    let kernel = comparison.kernel();
    html! {
        h2 { "The checks" }
        p {
            "A check fails if more results miss it than are allowed to. Where it has two limits, the wider "
            "one counts. A ppm is a millionth. The small names are those of tolerance files."
        }
        div.wide { table.checks {
            thead { tr { @for heading in ["check", "result", "within", "tested", "missed", "allowed"] { th { (heading) } } } }
            @for finding in comparison.findings() {
                @let [name, .., missed, allowed, result] = table::cells(&finding);
                tr.fail[!finding.passed] {
                    td { (title(kernel, finding.check)) " " small { (name) } }
                    @for cell in [result, limit(kernel, &finding), grouped(finding.tested), missed, allowed] { td { (cell) } }
                }
            }
        } }
    }
}
