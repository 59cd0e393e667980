//! The runs or times that a dump's name gives.

use std::fmt;

use pulsegate_kernels::Event;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Validity {
    Runs(u64, u64),
    Times(u64, u64),
}

/// The number after the last `word` that begins a word and has one.
fn number_after(name: &str, word: &str) -> Option<Result<u64, String>> {
    name.rmatch_indices(word).find_map(|(at, _)| {
        let rest = name[at + word.len()..].trim_start_matches('_');
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        let is_whole = name[..at].ends_with('_') && !digits.is_empty();
        is_whole.then(|| {
            digits
                .parse()
                .map_err(|_| format!("`{digits}` in its name is out of range"))
        })
    })
}

impl Validity {
    /// From `__since_A_till_B`, or from `_RunN` at the end. The error is a clause about the file.
    pub fn of(file: &str) -> Result<Option<Self>, String> {
        let name = file.to_lowercase();
        if let Some(first) = number_after(&name, "since").transpose()? {
            let last = number_after(&name, "till").transpose()?.unwrap_or(u64::MAX);
            let is_time = |bound| bound > u64::from(u32::MAX) && bound != u64::MAX;
            return match is_time(first) || is_time(last) {
                _ if last < first => {
                    Err("the interval in its name ends before it begins".to_owned())
                }
                true => Ok(Some(Self::Times(first, last))),
                false => Ok(Some(Self::Runs(first, last))),
            };
        }
        // `Run2` and `Run2018A` are periods, and tags like any other.
        let digits = name
            .rsplit_once("_run")
            .and_then(|(_, rest)| rest.split('.').next());
        let is_run = |digits: &&str| name.contains("dump") || digits.len() > 4;
        let run = digits.filter(is_run).and_then(|digits| digits.parse().ok());
        Ok(run.map(|run| Self::Runs(run, run)))
    }

    /// `None` if the event does not say.
    pub fn covers(self, event: &Event) -> Option<bool> {
        match self {
            Self::Runs(first, last) => Some((first..=last).contains(&u64::from(event.run?))),
            Self::Times(first, last) => Some((first..=last).contains(&event.time?)),
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        match (self, other) {
            (Self::Runs(a, b), Self::Runs(c, d)) | (Self::Times(a, b), Self::Times(c, d)) => {
                a <= d && c <= b
            }
            _ => true,
        }
    }

    /// What it adds to the name of a set: the first run, or the first second.
    pub fn label(self) -> String {
        match self {
            Self::Runs(first, _) => format!("#{first}"),
            Self::Times(first, _) => format!("@{}", first >> 32),
        }
    }
}

impl fmt::Display for Validity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, first, last) = match *self {
            Self::Runs(first, last) => ("run", first, last),
            Self::Times(first, last) => ("time", first, last),
        };
        match last {
            u64::MAX => write!(f, "from {unit} {first}"),
            _ if last == first => write!(f, "for {unit} {first}"),
            _ => write!(f, "from {unit} {first} to {last}"),
        }
    }
}
