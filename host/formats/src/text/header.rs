//! A table's column names.

use pulsegate_kernels::name_hint;

use super::excerpt;
use super::fields::{Separator, Spans, bare};

/// A name without its letter case, blanks and punctuation.
pub(crate) fn folded(name: &str) -> String {
    letters(name).collect()
}

/// Whether `key` is the [`folded`] name.
pub(crate) fn folds_to(name: &str, key: &str) -> bool {
    letters(name).eq(key.chars())
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    letters.map(|c| c.to_ascii_lowercase())
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    names: Vec<String>,
    keys: Vec<String>,
    pub(super) line: u64,
}

impl Header {
    pub(super) fn parse(text: &str, separator: Separator, line: u64) -> Self {
        // NumPy and the experiments' dumps write the header as a comment.
        let text = text.trim_start_matches('#');
        let mut spans = Spans::new();
        separator.split(text, &mut spans);
        let names = spans.into_iter().map(|span| bare(&text[span]).to_owned());
        let mut names: Vec<String> = names.collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        Self::new(names, line)
    }

    pub(super) fn new(names: Vec<String>, line: u64) -> Self {
        let keys = names.iter().map(|name| folded(name)).collect();
        Self { names, keys, line }
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn name(&self, column: usize) -> Option<&str> {
        self.names.get(column).map(String::as_str)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.keys == other.keys
    }

    pub(super) fn positions(&self, name: &str) -> impl Iterator<Item = usize> {
        let key = folded(name);
        (0..self.keys.len()).filter(move |&column| self.keys[column] == key)
    }

    pub fn has(&self, name: &str) -> bool {
        self.positions(name).next().is_some()
    }

    /// Says that a column is missing, and which of the header's may be a slip for it.
    pub fn lacks(&self, name: &str, wanted: &[&str]) -> String {
        let is_slip = |typed: &&String| {
            !wanted.iter().any(|known| folded(known) == folded(typed))
                && name_hint(typed, wanted) == format!("did you mean `{name}`?")
        };
        match self.names.iter().find(is_slip) {
            Some(typed) => format!("no column `{name}`; is {} meant to be it?", excerpt(typed)),
            None => format!("no column `{name}`; expected {}", wanted.join(", ")),
        }
    }
}
