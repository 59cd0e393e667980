//! Rows as typed columns.

use pulsegate_kernels::{Real, Status};

use crate::{Error, Result};

/// A column's name and type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
}

/// Which of [`Values`] a column has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Word,
    Long,
    Real,
    Label,
    Samples,
}

impl Field {
    const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind }
    }

    /// A count or a coordinate. It is signed, so that differences do not wrap in an analysis.
    pub const fn integer(name: &'static str) -> Self {
        Self::new(name, Kind::Integer)
    }

    /// An id or a word of flags.
    pub const fn word(name: &'static str) -> Self {
        Self::new(name, Kind::Word)
    }

    /// An event's number or time.
    pub const fn long(name: &'static str) -> Self {
        Self::new(name, Kind::Long)
    }

    pub(crate) const fn real(name: &'static str) -> Self {
        Self::new(name, Kind::Real)
    }

    /// Text with few distinct values.
    pub(crate) const fn label(name: &'static str) -> Self {
        Self::new(name, Kind::Label)
    }

    /// A list of 16-bit words.
    pub(crate) const fn samples(name: &'static str) -> Self {
        Self::new(name, Kind::Samples)
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Column {
    pub name: &'static str,
    pub values: Values,
    /// The rows without a value, in order. They hold NaN or 0.
    pub missing: Vec<usize>,
}

/// A value for each row.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    I32(Vec<i32>),
    U32(Vec<u32>),
    U64(Vec<u64>),
    /// A double holds the results of every backend without rounding.
    F64(Vec<f64>),
    /// Each code is a position in `names`.
    Labels {
        names: Vec<String>,
        codes: Vec<u32>,
    },
    /// Row `i` is `words[offsets[i]..offsets[i + 1]]`.
    Samples {
        offsets: Vec<i64>,
        words: Vec<u16>,
    },
}

impl Column {
    fn new(field: &Field) -> Self {
        let values = match field.kind {
            Kind::Integer => Values::I32(Vec::new()),
            Kind::Word => Values::U32(Vec::new()),
            Kind::Long => Values::U64(Vec::new()),
            Kind::Real => Values::F64(Vec::new()),
            Kind::Label => Values::Labels {
                names: Vec::new(),
                codes: Vec::new(),
            },
            Kind::Samples => Values::Samples {
                offsets: vec![0],
                words: Vec::new(),
            },
        };
        Self {
            name: field.name,
            values,
            missing: Vec::new(),
        }
    }
}

/// Each row of [`Values::Samples`].
pub(super) fn lists<'a>(offsets: &'a [i64], words: &'a [u16]) -> impl Iterator<Item = &'a [u16]> {
    (offsets.windows(2)).map(|ends| &words[ends[0] as usize..ends[1] as usize])
}

/// Columns being filled, row by row.
pub(super) struct Columns {
    fields: Vec<Field>,
    columns: Vec<Column>,
    rows: usize,
    /// The column of the next field.
    next: usize,
    /// The first column that was given something that it cannot hold.
    misfit: Option<usize>,
    runs: Option<[Option<u32>; 2]>,
    set: Option<String>,
    /// The text of each status.
    statuses: Vec<String>,
}

impl Columns {
    pub fn new(fields: &[Field]) -> Self {
        let text = |bits| Status::from_bits_truncate(bits).to_string();
        Self {
            fields: fields.to_vec(),
            columns: fields.iter().map(Column::new).collect(),
            rows: 0,
            next: 0,
            misfit: None,
            runs: None,
            set: None,
            statuses: (0..=Status::all().bits()).map(text).collect(),
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn take(&mut self) -> Vec<Column> {
        self.rows = 0;
        let empty = self.fields.iter().map(Column::new).collect();
        std::mem::replace(&mut self.columns, empty)
    }

    pub fn end_rows_with(&mut self, runs: Option<[Option<u32>; 2]>, set: Option<&str>) {
        (self.runs, self.set) = (runs, set.map(str::to_owned));
    }

    #[inline]
    fn put(&mut self, push: impl FnOnce(&mut Column) -> Option<()>) {
        if self.columns.get_mut(self.next).and_then(push).is_none() {
            self.misfit.get_or_insert(self.next);
        }
        self.next += 1;
    }

    #[inline]
    pub fn integer(&mut self, value: impl TryInto<i128>) {
        self.put(|column| {
            let value = value.try_into().ok()?;
            match &mut column.values {
                Values::I32(values) => values.push(value.try_into().ok()?),
                Values::U32(values) => values.push(value.try_into().ok()?),
                Values::U64(values) => values.push(value.try_into().ok()?),
                _ => return None,
            }
            Some(())
        });
    }

    #[inline]
    pub fn real(&mut self, value: Real) {
        self.put(|column| {
            let Values::F64(values) = &mut column.values else {
                return None;
            };
            values.push(value.to_f64());
            Some(())
        });
    }

    pub fn text(&mut self, text: &str) {
        self.put(|column| {
            let Values::Labels { names, codes } = &mut column.values else {
                return None;
            };
            let known = names.iter().rposition(|name| name == text);
            codes.push(known.unwrap_or(names.len()).try_into().ok()?);
            if known.is_none() {
                names.push(text.to_owned());
            }
            Some(())
        });
    }

    pub fn status(&mut self, status: Status) {
        let statuses = std::mem::take(&mut self.statuses);
        self.text(&statuses[usize::from(status.bits())]);
        self.statuses = statuses;
    }

    pub fn words(&mut self, list: &[u16]) {
        self.put(|column| {
            let Values::Samples { offsets, words } = &mut column.values else {
                return None;
            };
            words.extend_from_slice(list);
            offsets.push(words.len() as i64);
            Some(())
        });
    }

    pub fn empty(&mut self) {
        let row = self.rows;
        self.put(|column| {
            match &mut column.values {
                Values::I32(values) => values.push(0),
                Values::U32(values) => values.push(0),
                Values::U64(values) => values.push(0),
                Values::F64(values) => values.push(f64::NAN),
                Values::Labels { .. } | Values::Samples { .. } => return None,
            }
            column.missing.push(row);
            Some(())
        });
    }

    pub fn end_row(&mut self) -> Result<()> {
        for number in self.runs.into_iter().flatten() {
            match number {
                Some(number) => self.integer(number),
                None => self.empty(),
            }
        }
        if let Some(set) = self.set.take() {
            self.text(&set);
            self.set = Some(set);
        }
        let given = std::mem::take(&mut self.next);
        self.rows += 1;
        match (self.misfit).or((given < self.fields.len()).then_some(given)) {
            None => Ok(()),
            Some(position) => Err(Error::Stopped(match self.fields.get(position) {
                Some(field) => format!("a row has no value that fits column `{}`", field.name),
                None => format!("a row has more than {position} fields"),
            })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_does_not_fit_is_an_error() {
        let mut columns = Columns::new(&[Field::integer("pad"), Field::real("charge")]);
        columns.integer(7_u8);
        columns.empty();
        assert_eq!(columns.end_row(), Ok(()));
        let taken = columns.take();
        assert_eq!(taken[0].values, Values::I32(vec![7]));
        assert_eq!(taken[1].missing, [0]);

        columns.integer(u32::MAX);
        columns.empty();
        let message = "a row has no value that fits column `pad`";
        assert_eq!(columns.end_row(), Err(Error::stopped(message)));
    }
}
