//! Text as people and spreadsheets save it. Every table is read through [`Table`].

mod fields;
mod header;
mod lines;
mod number;
mod table;
mod toml_file;

use header::Header;
pub(crate) use header::{folded, folds_to};
pub(crate) use lines::Lines;
pub(crate) use table::{Table, each};
pub use toml_file::{PipeMemory, TomlFile};
pub(crate) use toml_file::{is_version, literal};

/// A piece of a user's text, short and harmless enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    let shown = text.chars().take(LONGEST);
    let mut shown: String = shown
        .map(|c| if c.is_control() { '\u{fffd}' } else { c })
        .collect();
    if text.chars().nth(LONGEST).is_some() {
        shown.push_str("...");
    }
    format!("`{shown}`")
}
