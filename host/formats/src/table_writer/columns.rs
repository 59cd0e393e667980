//! Rows as Arrow's columns.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use arrow_array::builder::{
    Float64Builder, Int32Builder, LargeListBuilder, StringDictionaryBuilder, UInt8Builder,
    UInt16Builder, UInt32Builder, UInt64Builder,
};
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, DictionaryArray, RecordBatch, StringArray};
use arrow_schema::DataType;
use pulsegate_kernels::{Real, Status};

use super::Fields;
use crate::{Error, Result};

/// A column's name and type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Word,
    Long,
    Real,
    Label,
    Status,
    Samples,
}

impl Field {
    pub fn name(&self) -> &'static str {
        self.name
    }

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

    pub(crate) const fn status(name: &'static str) -> Self {
        Self::new(name, Kind::Status)
    }

    /// A list of 16-bit words.
    pub(crate) const fn samples(name: &'static str) -> Self {
        Self::new(name, Kind::Samples)
    }
}

/// The text of each status, by its bits. Those are the keys of a column of statuses.
pub fn status_texts() -> &'static Arc<StringArray> {
    static TEXTS: LazyLock<Arc<StringArray>> = LazyLock::new(|| {
        Arc::new(StringArray::from_iter_values(
            (0..=u8::MAX).map(|bits| Status::from_bits_truncate(bits).to_string()),
        ))
    });
    &TEXTS
}

enum Column {
    Integer(Int32Builder),
    Word(UInt32Builder),
    Long(UInt64Builder),
    /// A double holds the results of every backend without rounding.
    Real(Float64Builder),
    Label(StringDictionaryBuilder<UInt32Type>),
    Status(UInt8Builder),
    Samples(LargeListBuilder<UInt16Builder>),
}

impl Column {
    fn new(field: &Field) -> Self {
        let word = arrow_schema::Field::new("element", DataType::UInt16, false);
        match field.kind {
            Kind::Integer => Self::Integer(Default::default()),
            Kind::Word => Self::Word(Default::default()),
            Kind::Long => Self::Long(Default::default()),
            Kind::Real => Self::Real(Default::default()),
            Kind::Label => Self::Label(Default::default()),
            Kind::Status => Self::Status(Default::default()),
            Kind::Samples => Self::Samples(LargeListBuilder::default().with_field(word)),
        }
    }

    fn take(&mut self) -> ArrayRef {
        match self {
            Self::Integer(values) => Arc::new(values.finish()),
            Self::Word(values) => Arc::new(values.finish()),
            Self::Long(values) => Arc::new(values.finish()),
            Self::Real(values) => Arc::new(values.finish()),
            Self::Label(labels) => Arc::new(labels.finish()),
            Self::Status(bits) => {
                Arc::new(DictionaryArray::new(bits.finish(), status_texts().clone()))
            }
            Self::Samples(lists) => Arc::new(lists.finish()),
        }
    }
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
}

/// Puts the next field into its column, if that is of one of these kinds.
macro_rules! put {
    ($columns:ident, $($kind:pat => $append:expr),*) => {
        $columns.put(|column| {
            match column {
                $($kind => $append,)*
                _ => return None,
            }
            Some(())
        })
    };
}

impl Columns {
    pub fn new(fields: &[Field]) -> Self {
        let columns = fields.iter().map(Column::new).collect();
        Self {
            fields: fields.to_vec(),
            columns,
            rows: 0,
            next: 0,
            misfit: None,
            runs: None,
            set: None,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn take(&mut self) -> RecordBatch {
        self.rows = 0;
        let columns = self.fields.iter().zip(&mut self.columns);
        let columns =
            columns.map(|(field, column)| (field.name, column.take(), field.kind != Kind::Samples));
        RecordBatch::try_from_iter_with_nullable(columns).expect("each row has filled each column")
    }

    /// Appends these rows of one array for each column of numbers or statuses, and `label` to a last one of text.
    pub fn extend(&mut self, arrays: &[ArrayRef], rows: Range<usize>, label: &str) {
        self.rows += rows.len();
        for (position, column) in self.columns.iter_mut().enumerate() {
            let array = || arrays[position].slice(rows.start, rows.len());
            match column {
                Column::Integer(values) => values.append_array(array().as_primitive()),
                Column::Word(values) => values.append_array(array().as_primitive()),
                Column::Long(values) => values.append_array(array().as_primitive()),
                Column::Real(values) => values.append_array(array().as_primitive()),
                Column::Status(bits) => bits.append_array(array().as_primitive()),
                Column::Label(labels) => labels.append_values(label, rows.len()),
                Column::Samples(_) => unreachable!("no result has samples"),
            }
        }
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

    pub fn text(&mut self, text: &str) {
        put!(self, Column::Label(labels) => labels.append_value(text));
    }

    pub fn words(&mut self, words: &[u16]) {
        put!(self, Column::Samples(lists) => lists.append_value(words.iter().copied().map(Some)));
    }

    pub fn end_row(&mut self) -> Result<()> {
        (self.runs.into_iter().flatten()).for_each(|number| self.optional(number));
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

impl Fields for Columns {
    #[inline]
    fn integer(&mut self, value: impl itoa::Integer + TryInto<i128>) {
        let value = value.try_into().ok();
        put!(self,
            Column::Integer(values) => values.append_value(value?.try_into().ok()?),
            Column::Word(values) => values.append_value(value?.try_into().ok()?),
            Column::Long(values) => values.append_value(value?.try_into().ok()?));
    }

    #[inline]
    fn real(&mut self, value: Real) {
        put!(self, Column::Real(values) => values.append_value(value.to_f64()));
    }

    #[inline]
    fn status(&mut self, status: Status) {
        put!(self, Column::Status(bits) => bits.append_value(status.bits()));
    }

    fn empty(&mut self) {
        put!(self,
            Column::Integer(values) => values.append_null(),
            Column::Word(values) => values.append_null(),
            Column::Long(values) => values.append_null(),
            Column::Real(values) => values.append_null());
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
        assert_eq!(**taken.column(0), arrow_array::Int32Array::from(vec![7]));
        assert_eq!(taken.column(1).null_count(), 1);

        columns.integer(u32::MAX);
        columns.empty();
        let message = "a row has no value that fits column `pad`";
        assert_eq!(columns.end_row(), Err(Error::stopped(message)));
    }
}
