//! A card file: a device's dies and resources.

use std::path::Path;

use pulsegate_formats::{Source, TomlFile};
use pulsegate_kernels::hcal::card::{CardDesign, Floor};
use pulsegate_kernels::name_hint;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const VERSION: u32 = 1;
const BUILT_IN: [(&str, &str); 2] = [
    ("u250", include_str!("cards/u250.toml")),
    ("u55c", include_str!("cards/u55c.toml")),
];
const MOST_ENGINES: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Card {
    #[serde(default = "version")]
    version: u32,
    pub title: String,
    pub platform: String,
    pub dies: usize,
    pub engines: usize,
    pub hub_die: usize,
    pub input_memory: String,
    pub output_memory: String,
    /// GB/s.
    pub link: f64,
    pub lut: u64,
    pub ff: u64,
    pub dsp: u64,
    pub bram: u64,
    pub uram: u64,
    #[serde(skip)]
    built_in: Option<&'static str>,
}

fn version() -> u32 {
    VERSION
}

impl Card {
    /// Where a generated folder has its card, unless that is built in.
    pub const FILE: &str = "card.toml";

    /// A built-in card, or else the file at this path from `folder`.
    pub fn find(name: &Path, folder: &Path) -> Result<Self> {
        let (text, path) = (name.to_string_lossy(), folder.join(name));
        let built_in = BUILT_IN
            .into_iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(&text));
        let source = match built_in {
            Some((name, text)) => Source::new(name, text.as_bytes())?,
            None if !path.exists() && path.extension().is_none() => {
                let hint = name_hint(&text, &BUILT_IN.map(|(name, _)| name));
                return Err(Error::refused(format!(
                    "`{text}` is neither a card nor a file; {hint}"
                )));
            }
            None => Source::open(&path)?,
        };
        let mut card: Self = TomlFile::read(source)?.of_version(VERSION)?.parse()?;
        card.built_in = built_in.map(|(name, _)| name);
        card.fault()
            .map_or(Ok(card), |cause| Err(Error::in_file(path.display(), cause)))
    }

    /// What a generated design file calls it.
    pub fn key(&self) -> &'static str {
        self.built_in.unwrap_or(Self::FILE)
    }

    pub fn floor(&self) -> Floor {
        Floor {
            tiles: self.dies,
            engines: self.engines,
        }
    }

    /// Its texts go into scripts and pages, so they are plain.
    fn fault(&self) -> Option<String> {
        let counts = [
            ("dies", self.dies, 1..=CardDesign::MOST_TILES),
            ("engines", self.engines, 1..=MOST_ENGINES),
            ("hub_die", self.hub_die, 0..=self.dies.saturating_sub(1)),
        ];
        for (key, count, limits) in counts {
            if !limits.contains(&count) {
                let (low, high) = limits.into_inner();
                return Some(format!("{key} must be from {low} to {high}, not {count}"));
            }
        }
        let texts = [
            ("title", &self.title, " -.+"),
            ("platform", &self.platform, "_.-"),
            ("input_memory", &self.input_memory, "[:]"),
            ("output_memory", &self.output_memory, "[:]"),
        ];
        for (key, text, more) in texts {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || more.contains(c);
            if !text.starts_with(|c: char| c.is_ascii_alphanumeric()) || !text.chars().all(is_plain)
            {
                return Some(format!(
                    "{key} must begin with a letter or a digit, and have only those and `{more}`"
                ));
            }
        }
        let sizes = [
            ("link", self.link),
            ("lut", self.lut as f64),
            ("ff", self.ff as f64),
            ("dsp", self.dsp as f64),
            ("bram", self.bram as f64),
            ("uram", self.uram as f64),
        ];
        let (key, _) = sizes
            .into_iter()
            .find(|(_, size)| !(size.is_finite() && *size > 0.0))?;
        Some(format!("{key} must be above 0"))
    }
}
