use std::fmt;
use std::path::Path;

/// A clean CSV file, read without the code under test.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn parse(text: &str) -> Self {
        let mut lines = text
            .lines()
            .map(|line| line.split(',').map(str::to_owned).collect());
        let header = lines.next().expect("a header");
        Self {
            header,
            rows: lines.collect(),
        }
    }

    pub fn read(path: &Path) -> Self {
        Self::parse(&super::read_text(path))
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.iter().any(|known| known == name)
    }

    #[track_caller]
    pub fn index(&self, name: &str) -> usize {
        let index = self.header.iter().position(|known| known == name);
        index.unwrap_or_else(|| panic!("no column {name} in {:?}", self.header))
    }

    pub fn column(&self, name: &str) -> Vec<&str> {
        let index = self.index(name);
        self.rows.iter().map(|row| row[index].as_str()).collect()
    }

    /// These columns, in this order.
    pub fn select(&self, names: &[&str]) -> Self {
        let indices: Vec<usize> = names.iter().map(|name| self.index(name)).collect();
        let pick = |row: &Vec<String>| indices.iter().map(|&index| row[index].clone()).collect();
        Self {
            header: pick(&self.header),
            rows: self.rows.iter().map(pick).collect(),
        }
    }

    pub fn without(&self, names: &[&str]) -> Self {
        let kept = self
            .header
            .iter()
            .map(String::as_str)
            .filter(|name| !names.contains(name));
        self.select(&Vec::from_iter(kept))
    }

    pub fn change(&mut self, name: &str, mut change: impl FnMut(&str) -> String) {
        let index = self.index(name);
        self.rows
            .iter_mut()
            .for_each(|row| row[index] = change(&row[index]));
    }

    /// The rows alone, separated by blanks, as the experiments dump them.
    pub fn dump(&self) -> String {
        self.rows.iter().map(|row| row.join(" ") + "\n").collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = [&self.header].into_iter().chain(&self.rows);
        lines.try_for_each(|line| writeln!(f, "{}", line.join(",")))
    }
}
