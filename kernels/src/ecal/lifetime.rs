//! How long three measurements of a response hold, in the form that the tuned backends test.

/// In Unix seconds: an event before the second measurement must not be earlier than the first of
/// these, and a later event must be earlier than the second. A segment that runs backwards never holds.
pub fn lifetime([first, second, third]: [u64; 3], max_age: u32) -> [u32; 2] {
    let seconds = |time: u64| (time >> 32) as u32;
    let start = seconds(first).saturating_sub(max_age);
    let expiry = seconds(third).saturating_add(max_age).saturating_add(1);
    [
        if first <= second { start } else { u32::MAX },
        if second <= third { expiry } else { 0 },
    ]
}
