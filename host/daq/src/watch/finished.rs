//! Knows a finished file again, under any name.

use std::collections::HashMap;
use std::time::SystemTime;

use super::input::Input;
use crate::stamp::Stamp;

/// Seconds for which a file that has gone is kept in mind, since its folder may only be unmounted.
pub(super) const MEMORY: u64 = 3600;

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}

pub(super) struct Known {
    pub born: Option<SystemTime>,
    pub times: Option<Stamp>,
    pub has_failed: bool,
    /// Unix seconds.
    pub last_seen: u64,
}

/// By stamp, and then by name.
#[derive(Default)]
pub(super) struct Finished(HashMap<Stamp, HashMap<String, Known>>);

impl Finished {
    pub fn insert(&mut self, stamp: Stamp, name: String, known: Known) {
        self.0.entry(stamp).or_default().insert(name, known);
    }

    /// Keeps those that are not finished, and gives the old and the new name of each that was renamed.
    /// Times that come late or change make a file new, and so does a new name for one that failed.
    pub fn sift(&mut self, inputs: &mut Vec<Input>) -> Vec<[String; 2]> {
        let (now, mut renamed) = (now(), Vec::new());
        inputs.retain(|input| {
            let Some(names) = self.0.get_mut(&input.stamp) else {
                return true;
            };
            // A copy that keeps its time may be given the inode of its deleted forerunner.
            names.retain(|_, known| {
                known
                    .born
                    .zip(input.born)
                    .is_none_or(|(one, other)| one == other)
            });
            let name = input.name();
            if !names.contains_key(&name) && !input.is_link {
                let done = names.extract_if(|_, known| !known.has_failed).next();
                if let Some((old, known)) = done {
                    renamed.push([old, name.clone()]);
                    names.insert(name.clone(), known);
                }
            }
            names.get_mut(&name).is_none_or(|known| {
                known.last_seen = now;
                input.times.is_some() && known.times != input.times
            })
        });
        self.0.retain(|_, names| {
            names.retain(|_, known| known.last_seen + MEMORY > now);
            !names.is_empty()
        });
        renamed
    }
}
