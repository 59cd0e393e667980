//! The keys of a design file that the search may change.

use std::collections::BTreeMap;

use pulsegate_formats::TomlFile;
use pulsegate_kernels::design::{DesignParameters, Key};
use pulsegate_kernels::{KernelSettings, find_name};
use pulsegate_sim::search::Choice;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::design::{DesignFile, Parameters};
use crate::{DesignOptions, Error, Kernel, Result};

pub(super) struct Knobs<K: Kernel> {
    pub start: DesignFile<Parameters<K>>,
    pub pinned: Vec<String>,
    /// Each with its lowest and highest value.
    free: Vec<(&'static str, [u32; 2])>,
}

pub(super) fn values(parameters: &impl DesignParameters) -> Map<String, Value> {
    match serde_json::to_value(parameters) {
        Ok(Value::Object(values)) => values,
        _ => unreachable!("parameters are a struct of plain values"),
    }
}

impl<K: Kernel> Knobs<K> {
    pub fn new(options: &DesignOptions, pins: &[String]) -> Result<Self> {
        let file = options.file.as_deref();
        let start = options
            .read_with::<K>(pins)
            .map_err(|error| Error::refused(error.to_string().replacen("--set ", "--pin ", 1)))?;
        let keys = |path| TomlFile::open(path)?.parse::<BTreeMap<String, IgnoredAny>>();
        let in_file = file.map(keys).transpose()?;
        let in_pins = pins
            .iter()
            .filter_map(|pin| Some(pin.split_once('=')?.0.trim()));
        let given: Vec<_> = (in_file.iter().flatten().map(|(key, _)| key.as_str()))
            .chain(in_pins)
            .collect();
        let is_pinned = |key: &&Key| {
            given
                .iter()
                .any(|name| find_name("key", name, &[key.name]).is_ok())
        };
        let keys = Parameters::<K>::keys();
        let tunable = keys.iter().filter(|key| key.tuned.is_some());
        let (pinned, free): (Vec<&Key>, Vec<&Key>) = tunable.partition(is_pinned);
        Ok(Self {
            start,
            pinned: pinned.iter().map(|key| key.name.to_owned()).collect(),
            free: (free.iter().filter_map(|key| Some((key.name, key.tuned?)))).collect(),
        })
    }

    pub fn limits(&self) -> Vec<[u32; 2]> {
        self.free.iter().map(|&(_, limits)| limits).collect()
    }

    pub fn first_choice(&self) -> Choice {
        let values = values(&self.start.parameters);
        let number = |value: &Value| value.as_u64().unwrap_or((*value == true).into()) as u32;
        self.free
            .iter()
            .map(|&(key, _)| number(&values[key]))
            .collect()
    }

    /// The design file that the search started from, with these parameters.
    pub fn text(&self, parameters: &Parameters<K>) -> String {
        let (before, after) = (values(&self.start.parameters), values(parameters));
        let mut design = self.start.clone();
        design.parameters = parameters.clone();
        design.annotated(|key| match before.get(key) {
            _ if self.pinned.iter().any(|pinned| pinned == key) => " Pinned.".to_owned(),
            Some(before) if *before != after[key] => format!(" Tuned from {before}."),
            _ => String::new(),
        })
    }

    /// `None` if the values do not go together.
    pub fn apply(&self, choice: &Choice) -> Option<Parameters<K>> {
        let mut values = values(&self.start.parameters);
        for (&(key, _), &number) in self.free.iter().zip(choice) {
            values[key] = match values[key] {
                Value::Bool(_) => (number != 0).into(),
                _ => number.into(),
            };
        }
        let parameters: Parameters<K> = serde_json::from_value(values.into()).ok()?;
        parameters.validate().ok().map(|()| parameters)
    }
}
