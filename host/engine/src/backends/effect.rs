//! Which option takes effect on which backend.

use super::BackendName::{self, Fixed, Float, OpenclFixed, OpenclFloat, Rtl};
use crate::{Error, Result};

const DEVICES: &[BackendName] = &[OpenclFixed, OpenclFloat];
const FIXED_POINT: &[BackendName] = &[Fixed, Rtl, OpenclFixed];
const OPTIONS: [(&str, &[BackendName]); 13] = [
    ("simd", &[Float, Fixed]),
    ("design", FIXED_POINT),
    ("card", FIXED_POINT),
    ("capacity", FIXED_POINT),
    ("clock", &[Rtl]),
    ("family", &[Rtl]),
    ("simulator", &[Rtl]),
    ("stalls", &[Rtl]),
    ("device", DEVICES),
    ("binary", DEVICES),
    ("fallback", DEVICES),
    ("work_group_size", DEVICES),
    ("launch_items", DEVICES),
];

/// What a command does with its backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Results,
    /// A cross-check states a fixed-point design's latency, whatever runs it.
    Crosscheck,
    /// The service checks some events again on the CPU.
    Service,
}

/// Refuses an option that none of the backends takes. `is_given` knows them by their names in Python.
pub fn refuse_idle_options(
    backends: &[BackendName],
    purpose: Purpose,
    is_given: impl Fn(&str) -> bool,
) -> Result<()> {
    let has_stand_in = purpose == Purpose::Service || is_given("fallback");
    let stand_ins = backends
        .iter()
        .filter(|_| has_stand_in)
        .map(|backend| backend.on_cpu());
    let working = Vec::from_iter(backends.iter().copied().chain(stand_ins));
    let list = |names: &[BackendName], last| {
        let mut names = Vec::from_iter(names.iter().map(BackendName::to_string));
        names.dedup();
        let end = names.split_off(names.len().saturating_sub(2)).join(last);
        names
            .into_iter()
            .chain([end])
            .collect::<Vec<_>>()
            .join(", ")
    };
    for (option, takers) in OPTIONS {
        let takers = match (option, purpose) {
            ("clock" | "family", Purpose::Crosscheck) => FIXED_POINT,
            _ => takers,
        };
        if is_given(option) && !takers.iter().any(|taker| working.contains(taker)) {
            return Err(Error::refused(format!(
                "--{} has no effect on {}; it is for --backend {}",
                option.replace('_', "-"),
                list(backends, " and "),
                list(takers, " or ")
            )));
        }
    }
    Ok(())
}
