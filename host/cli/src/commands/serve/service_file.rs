//! The service file: the options of `serve` as TOML. The command line's own parser judges each value.

use std::fmt;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command};
use pulsegate_engine::{Error, Result};
use pulsegate_formats::TomlFile;
use pulsegate_kernels::name_hint;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, Visitor};
use toml::Value;

use super::Serve;
use crate::args::{complaint, word};

const VERSION: u32 = 1;

fn command() -> Command {
    Serve::augment_args(Command::new("serve").no_binary_name(true))
}

/// The file's options, under those that were `typed`. Settings of both count.
pub(super) fn merge(path: &Path, typed: &ArgMatches) -> Result<ArgMatches> {
    let is_typed = |option: &Arg| {
        typed.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let file = TomlFile::open(path)?.of_version(VERSION)?;
    let (Entries(entries), mut words) = (file.parse()?, Vec::new());
    for (option, values) in entries {
        if !is_typed(&option) || option.get_long() == Some("set") {
            // A path counts from the file, wherever the service is started.
            let is_path = (option.get_value_names().into_iter().flatten())
                .any(|name| name == "FILE" || name == "DIR");
            let base = path.parent().filter(|_| is_path).unwrap_or(Path::new(""));
            words.extend(
                values
                    .iter()
                    .map(|value| word(&option, base.join(value).as_os_str())),
            );
        }
    }
    for option in command().get_arguments().filter(|option| is_typed(option)) {
        let values = typed
            .get_raw(option.get_id().as_str())
            .into_iter()
            .flatten();
        words.extend(values.map(|value| word(option, value)));
    }
    let matches = command().try_get_matches_from(words);
    matches.map_err(|error| Error::refused(format!("{}: {}", path.display(), complaint(&error))))
}

/// Each option with its values. They are checked while they are parsed, so that an error has its line.
struct Entries(Vec<(Arg, Vec<String>)>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(file: D) -> Result<Self, D::Error> {
        file.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the options of serve")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(key) = map.next_key::<Key>()? {
            let values = map.next_value_seed(&key)?;
            self.0.extend(key.0.map(|option| (option, values)));
        }
        Ok(self)
    }
}

/// The option that a key names, or else `version`.
struct Key(Option<Arg>);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(key: D) -> Result<Self, D::Error> {
        let (written, command) = (String::deserialize(key)?, command());
        let name = |option: &Arg| option.get_long().unwrap_or("kernel").replace('-', "_");
        let options = || {
            command
                .get_arguments()
                .filter(|option| name(option) != "service")
        };
        let key = written.to_lowercase().replace('-', "_");
        match options().find(|option| name(option) == key) {
            None if key != "version" => {
                let names: Vec<_> = options().map(name).collect();
                let hint = name_hint(&key, &Vec::from_iter(names.iter().map(String::as_str)));
                Err(de::Error::custom(format!(
                    "`{written}` is no option of serve; {hint}"
                )))
            }
            option => Ok(Self(option.cloned())),
        }
    }
}

impl<'de> DeserializeSeed<'de> for &Key {
    type Value = Vec<String>;

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<Vec<String>, D::Error> {
        self.values(Value::deserialize(value)?)
            .map_err(de::Error::custom)
    }
}

impl Key {
    fn values(&self, value: Value) -> Result<Vec<String>, String> {
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let Some(option) = &self.0 else {
            return Ok(Vec::new());
        };
        let values = match (option.get_action().takes_values(), &value) {
            (false, Value::Boolean(is_set)) => Vec::from_iter(is_set.then(String::new)),
            (false, _) => return Err("expected true or false".into()),
            (true, Value::Array(values)) => values.iter().map(text).collect(),
            (true, Value::Table(table)) if option.get_long() == Some("set") => {
                (table.iter().map(|(key, value)| format!("{key}={value}"))).collect()
            }
            (true, Value::Table(_) | Value::Boolean(_)) => {
                return Err("expected text or a number".into());
            }
            (true, value) => vec![text(value)],
        };
        let words = values.iter().map(|value| word(option, value.as_ref()));
        let tried = command().try_get_matches_from(words);
        tried.map(|_| values).map_err(|error| complaint(&error))
    }
}
