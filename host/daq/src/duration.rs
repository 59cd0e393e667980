//! Parsers of lengths of time.

use std::time::Duration;

/// A number of `usual` seconds, unless it names its unit.
fn duration(text: &str, usual: f64) -> Result<Duration, String> {
    let units = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("min", 60.0)].into_iter();
    let mut named = units.filter_map(|(name, unit)| Some((text.strip_suffix(name)?, unit)));
    let (number, unit) = named.next().unwrap_or((text, usual));
    let seconds = number
        .trim()
        .parse::<f64>()
        .ok()
        .map(|number| number * unit);
    let seconds = seconds.filter(|seconds| (0.0..1e9).contains(seconds));
    let cause = "expected a number that is not negative, perhaps with us, ms, s or min";
    seconds.map(Duration::from_secs_f64).ok_or(cause.into())
}

pub fn milliseconds(text: &str) -> Result<Duration, String> {
    duration(text, 1e-3)
}

pub fn seconds_or_zero(text: &str) -> Result<Duration, String> {
    duration(text, 1.0)
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let time = Some(seconds_or_zero(text)?).filter(|time| !time.is_zero());
    time.ok_or("expected more than 0".into())
}
