//! What the kernels' settings have in common, and how typed names are matched.

use serde::{Deserialize, Deserializer, Serialize, de};

/// A kernel's settings: flat keys, each with a default.
pub trait KernelSettings:
    Clone + Default + Serialize + de::DeserializeOwned + Send + Sync + 'static
{
    /// The experiment's names that differ from ours by more than case and underscores, each with our key.
    const ALIASES: &'static [(&'static str, &'static str)] = &[];

    /// The keys that hold any text, even one that spells a number.
    const TEXTS: &'static [&'static str] = &[];

    /// Refuses values for which the kernel is not defined.
    fn validate(&self) -> Result<(), SettingsError>;

    /// For a kernel that has modes.
    fn mode(&self) -> Option<crate::Mode> {
        None
    }
}

/// A setting that is out of range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key} {problem}")]
pub struct SettingsError {
    pub key: &'static str,
    pub problem: String,
}

impl SettingsError {
    pub fn new(key: &'static str, problem: impl ToString) -> Self {
        let problem = problem.to_string();
        Self { key, problem }
    }
}

pub(crate) fn require(
    holds: bool,
    key: &'static str,
    problem: impl ToString,
) -> Result<(), SettingsError> {
    if holds {
        Ok(())
    } else {
        Err(SettingsError::new(key, problem))
    }
}

pub(crate) fn require_numbers<T: Copy + Into<f64>>(
    key: &'static str,
    values: &[T],
) -> Result<(), SettingsError> {
    let are_finite = values.iter().all(|&value| value.into().is_finite());
    require(are_finite, key, "must be finite")
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|c| !matches!(c, '_' | '-' | ' '))
        .map(|c| c.to_ascii_lowercase())
}

/// The position of `name` among `valid`, ignoring letter case, underscores, hyphens and blanks.
/// The error names the nearest valid one.
pub fn find_name(kind: &str, name: &str, valid: &[&str]) -> Result<usize, String> {
    let position = valid
        .iter()
        .position(|candidate| folded(candidate).eq(folded(name)));
    position.ok_or_else(|| format!("unknown {kind} `{name}`; {}", name_hint(name, valid)))
}

/// "did you mean ...?" if one of `valid` is close to `name`, or else the whole list.
pub fn name_hint(name: &str, valid: &[&str]) -> String {
    let typed: String = folded(name).take(64).collect();
    let likeness = |candidate: &str| {
        strsim::normalized_damerau_levenshtein(&typed, &folded(candidate).collect::<String>())
    };
    match valid
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    {
        Some(nearest) if likeness(nearest) >= 0.5 => format!("did you mean `{nearest}`?"),
        _ => format!("expected one of {}", valid.join(", ")),
    }
}

/// Reads one of `names` and gives its position.
pub(crate) fn deserialize_name<'de, D: Deserializer<'de>>(
    deserializer: D,
    kind: &str,
    names: &[&str],
) -> Result<usize, D::Error> {
    find_name(kind, &String::deserialize(deserializer)?, names).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_match_and_typos_get_a_suggestion() {
        let keys = ["mean_time", "ts4_thresh"];
        assert_eq!(find_name("key", "ts4Thresh", &keys), Ok(1));
        let typo = find_name("key", "ts4_tresh", &keys).unwrap_err();
        assert_eq!(typo, "unknown key `ts4_tresh`; did you mean `ts4_thresh`?");
        assert_eq!(
            name_hint("x", &keys),
            "expected one of mean_time, ts4_thresh"
        );
    }
}
