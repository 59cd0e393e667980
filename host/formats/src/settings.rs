//! A kernel's settings, from a `config.toml` and `KEY=VALUE` overrides.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;

use pulsegate_kernels::{KernelSettings, find_name};
use serde_json::{Map, Value};
use toml::Spanned;

use crate::text::{TomlFile, folded, is_version, literal};
use crate::{Error, Result, write_file};

/// Of settings that have no `version` among their keys.
const VERSION: u32 = 1;

/// Missing keys take their defaults. Keys may be spelt as the experiment's software spells them.
pub fn read_settings<S: KernelSettings>(file: Option<&Path>, overrides: &[String]) -> Result<S> {
    read_settings_over(file, overrides, |_| None)
}

/// `defaults` sees what was read, and may give other values for the keys that are missing.
pub fn read_settings_over<S: KernelSettings>(
    file: Option<&Path>,
    overrides: &[String],
    defaults: impl FnOnce(&S) -> Option<S>,
) -> Result<S> {
    parse(file.map(TomlFile::open).transpose()?, overrides, defaults)
}

/// The text that is given for one key, if any. Whoever reads the settings finds what is wrong with them.
pub fn stated_text(file: Option<&Path>, overrides: &[String], key: &str) -> Option<String> {
    let is_key = |name: &str| folded(name) == folded(key);
    let assigned = overrides
        .iter()
        .filter_map(|text| text.split_once('='))
        .rfind(|(name, _)| is_key(name));
    assigned.map(|(_, value)| value.to_owned()).or_else(|| {
        let entries: BTreeMap<String, toml::Value> = TomlFile::open(file?).ok()?.parse().ok()?;
        Some(
            entries
                .iter()
                .find(|(name, _)| is_key(name))?
                .1
                .as_str()?
                .to_owned(),
        )
    })
}

/// Writes every key.
pub fn write_settings(settings: &impl KernelSettings, path: &Path) -> Result<()> {
    let text = toml::to_string(settings).expect("settings are a struct of plain values");
    write_file(path, text.as_bytes())
}

fn parse<S: KernelSettings>(
    file: Option<TomlFile>,
    overrides: &[String],
    defaults: impl FnOnce(&S) -> Option<S>,
) -> Result<S> {
    let mut draft = Draft::<S>::new();
    if let Some(file) = file {
        let own = draft.defaults.get("version").and_then(Value::as_u64);
        let file = file.of_version(own.map_or(VERSION, |own| own as u32))?;
        let entries: BTreeMap<Spanned<String>, toml::Value> = file.parse()?;
        let mut entries = Vec::from_iter(entries);
        entries.retain(|(name, _)| !is_version(name.get_ref()));
        entries.sort_by_key(|(name, _)| name.span().start);
        for (name, value) in entries {
            let refuse = |cause| file.error(name.span().start, cause);
            let key = draft.key(name.get_ref()).map_err(refuse)?;
            if draft.given.contains(&key) {
                return Err(refuse(format!("{key} is set twice")));
            }
            draft.set(&key, None, value).map_err(refuse)?;
        }
    }
    for assignment in overrides {
        let refuse = |cause| Error::in_file(format!("--set {assignment}"), cause);
        draft.assign(assignment).map_err(refuse)?;
    }
    if let Some(others) = defaults(&draft.settings().map_err(Error::refused)?) {
        let missing = plain(&others)
            .into_iter()
            .filter(|(key, _)| !draft.given.contains(key));
        draft.values.extend(missing);
    }
    let settings = draft.settings().map_err(Error::refused)?;
    settings.validate().map_err(Error::refused)?;
    Ok(settings)
}

/// The settings as plain values. Each change is checked at once, so that an error has a place.
struct Draft<S> {
    defaults: Map<String, Value>,
    values: Map<String, Value>,
    given: Vec<String>,
    settings: PhantomData<S>,
}

fn plain(settings: &impl KernelSettings) -> Map<String, Value> {
    let Ok(Value::Object(values)) = serde_json::to_value(settings) else {
        unreachable!("settings are a struct of plain values");
    };
    values
}

impl<S: KernelSettings> Draft<S> {
    fn new() -> Self {
        let defaults = plain(&S::default());
        Self {
            given: Vec::new(),
            values: defaults.clone(),
            defaults,
            settings: PhantomData,
        }
    }

    fn key(&self, name: &str) -> Result<String, String> {
        let alias = S::ALIASES.iter().find(|(a, _)| folded(a) == folded(name));
        let name = alias.map_or(name, |&(_, key)| key);
        let keys: Vec<&str> = self.defaults.keys().map(String::as_str).collect();
        find_name("key", name, &keys).map(|position| keys[position].to_owned())
    }

    fn assign(&mut self, assignment: &str) -> Result<(), String> {
        let (name, text) = assignment.split_once('=').ok_or("expected KEY=VALUE")?;
        let (name, entry) = match name.trim().split_once('.') {
            Some((name, entry)) => (name, Some(entry)),
            None => (name.trim(), None),
        };
        let text = text.trim();
        let value = text.parse().unwrap_or_else(|_| toml::Value::from(text));
        self.set(&self.key(name)?, entry, value)
    }

    /// Sets a key, or one entry of a key that is a table.
    fn set(&mut self, key: &str, entry: Option<&str>, value: toml::Value) -> Result<(), String> {
        let named = |cause: String| format!("{key}: {cause}");
        let like = &self.defaults[key];
        self.given.push(key.into());
        match (entry, &mut self.values[key]) {
            (None, slot) if S::TEXTS.contains(&key) && value.is_str() => {
                *slot = value.as_str().into()
            }
            (None, slot) => *slot = coerce(value, like).map_err(named)?,
            (Some(entry), Value::Object(table)) => {
                table.retain(|name, _| folded(name) != folded(entry));
                table.insert(entry.into(), coerce(value, member(like)).map_err(named)?);
            }
            (Some(_), _) => return Err(format!("{key} is not a table")),
        }
        let settings = self.settings().map_err(|error| named(error.to_string()))?;
        // A clash with another key, or between a table's entries, may last only until that is set too.
        match settings.validate() {
            Err(error) if entry.is_none() && error.key == key => Err(error.to_string()),
            _ => Ok(()),
        }
    }

    fn settings(&self) -> serde_json::Result<S> {
        S::deserialize(&self.values)
    }
}

/// An example of what a list or a table holds.
fn member(like: &Value) -> &Value {
    let first = match like {
        Value::Array(items) => items.first(),
        Value::Object(entries) => entries.values().next(),
        _ => None,
    };
    first.unwrap_or(like)
}

/// Gives a value the type of `like`, where that changes nothing of its meaning.
fn coerce(value: toml::Value, like: &Value) -> Result<Value, String> {
    use toml::Value::{Array, Boolean, Datetime, Float, Integer, String, Table};
    Ok(match value {
        Array(items) => {
            let items = items.into_iter().map(|item| coerce(item, member(like)));
            Value::Array(items.collect::<Result<_, _>>()?)
        }
        Table(entries) => {
            let entry = |(name, value)| coerce(value, member(like)).map(|value| (name, value));
            Value::Object(entries.into_iter().map(entry).collect::<Result<_, _>>()?)
        }
        String(text) if like.is_array() => {
            let items = text.trim_matches(['[', ']']).split(',').map(str::trim);
            let items = items.filter(|item| !item.is_empty()).map(toml::Value::from);
            coerce(Array(items.collect()), like)?
        }
        single if like.is_array() => coerce(Array(vec![single]), like)?,
        String(text) => match literal(&text) {
            Some(value) => coerce(value, like)?,
            None => text.into(),
        },
        Float(number) if !number.is_finite() => return Err(format!("{number} is not finite")),
        Float(number) if !like.is_f64() && number as i64 as f64 == number => (number as i64).into(),
        Float(number) => number.into(),
        Integer(number @ (0 | 1)) if like.is_boolean() => (number == 1).into(),
        Integer(number) => number.into(),
        Boolean(switch) => switch.into(),
        Datetime(time) => time.to_string().into(),
    })
}

#[cfg(test)]
mod tests {
    use pulsegate_kernels::{ecal, hcal, tpc};

    use super::*;

    fn read<S: KernelSettings>(text: &str, overrides: &[&str]) -> Result<S> {
        let overrides: Vec<String> = overrides.iter().map(|&text| text.into()).collect();
        parse(
            Some(TomlFile::read(crate::Source::of(text))?),
            &overrides,
            |_| None,
        )
    }

    #[test]
    fn the_experiments_spellings_and_loose_types_are_read() {
        let text = "\u{feff}ts4Thresh = 2\r\nsipmQNTStoSum = 4.0\r\nmeanTime = \"1.5\"\r\n\
                    tmaxTimeSlewParameters = [16, 9, 6.25]";
        let mahi: hcal::Settings = read(text, &["applyTimeSlew=False", "mean_time=.5"]).unwrap();
        assert_eq!((mahi.ts4_thresh, mahi.sipm_qnts_to_sum), (2.0, 4));
        assert_eq!((mahi.mean_time, mahi.tmax_time_slew), (0.5, 9.0));
        assert!(!mahi.apply_time_slew);

        let overrides = ["ChannelStatusToBeExcluded=kDAC,14", "mode=corrected"];
        let energy: ecal::Settings = read("EBLaserMIN = 0.25", &overrides).unwrap();
        let excluded = energy.channel_status_to_be_excluded.iter();
        assert!(excluded.map(|code| code.index()).eq([1, 14]));
        assert_eq!(
            (energy.eb_laser_min, energy.mode),
            (0.25, ecal::Mode::Corrected)
        );

        let peaks: tpc::Settings = read("cfQMaxCutoff = 7", &["first_orbit=0x10"]).unwrap();
        assert_eq!((peaks.cf_qmax_cutoff, peaks.first_orbit), (7, Some(16)));
    }

    #[test]
    fn errors_name_the_line_and_the_key() {
        for (text, message) in [
            (
                "\nts4_tresh = 1",
                "line 2: unknown key `ts4_tresh`; did you mean `ts4_thresh`?",
            ),
            (
                "ts4_thresh = 1\nts4Thresh = 2",
                "line 2: ts4_thresh is set twice",
            ),
            ("mean_time = nan", "line 1: mean_time: NaN is not finite"),
            (
                "mean_time = 500",
                "line 1: mean_time must be from -90 to 90 ns, not 500",
            ),
            (
                "sipm_qts_shift = 0.5",
                "line 1: sipm_qts_shift: invalid type",
            ),
            ("\n\nmean_time =", "line 3: "),
        ] {
            let error = read::<hcal::Settings>(text, &[]).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
