//! A table's rows by their key.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;

use crate::text::Table;
use crate::{Error, Result, Source};

/// A table's values by key. A row may be repeated, but not contradicted.
pub(crate) struct Keyed<K, V>(BTreeMap<K, (V, u64)>);

impl<K, V> Default for Keyed<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V: PartialEq> Keyed<K, V> {
    /// `entry` reads each of the table's rows.
    pub fn of(table: &mut Table, entry: impl Fn(&Table) -> Result<(K, V)>) -> Result<Self> {
        let mut rows = Self::default();
        while table.advance()? {
            let (key, value) = entry(table)?;
            rows.insert(table, key, value)?;
        }
        Ok(rows)
    }

    /// The same for a table with these columns, whose positions `entry` gets.
    pub fn read<const N: usize>(
        source: Source,
        names: [&str; N],
        entry: impl Fn(&Table, [usize; N]) -> Result<(K, V)>,
    ) -> Result<Self> {
        let mut table = Table::with_header(source, &names)?;
        let columns = table.columns(names)?;
        Self::of(&mut table, |row| entry(row, columns))
    }

    /// For a key that names the row's channel, which is added to any error.
    pub fn insert_channel(&mut self, row: &Table, key: K, value: Result<V>) -> Result<()>
    where
        K: Copy + Display,
    {
        about(key, value.and_then(|value| self.insert(row, key, value)))
    }

    pub fn insert(&mut self, row: &Table, key: K, value: V) -> Result<()> {
        self.insert_at(row.line(), key, value)
            .map_err(|cause| row.error(cause))
    }

    /// The error is a clause about the line.
    pub fn insert_at(&mut self, line: u64, key: K, value: V) -> Result<(), String> {
        match self.0.entry(key) {
            Entry::Vacant(slot) => _ = slot.insert((value, line)),
            Entry::Occupied(slot) if slot.get().0 == value => {}
            Entry::Occupied(slot) => {
                return Err(format!(
                    "line {} gave this entry another value",
                    slot.get().1
                ));
            }
        }
        Ok(())
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key).map(|(value, _)| value)
    }

    pub fn line(&self, key: &K) -> u64 {
        self.0.get(key).map_or(0, |&(_, line)| line)
    }

    pub fn into_map(self) -> BTreeMap<K, V> {
        BTreeMap::from_iter(self.0.into_iter().map(|(key, (value, _))| (key, value)))
    }

    /// In ascending order of key.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().map(|(key, (value, _))| (key, value))
    }
}

/// Adds the channel that a row is about to the row's error.
pub(crate) fn about<T>(subject: impl Display, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Refused(message) => Error::Refused(format!("{message}, for {subject}")),
        other => other,
    })
}
