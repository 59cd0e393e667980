//! A kernel's records as rows.

use std::sync::Arc;

use arrow_array::builder::BooleanBufferBuilder;
use arrow_array::types::{Float64Type, Int32Type, UInt8Type, UInt32Type, UInt64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use pulsegate_kernels::{Batch, Column, ColumnValue, Event, Kernel, Place, Properties, Status};

use super::{Field, Fields, Layout, Rows, TableWriter};
use crate::Result;

/// A batch, with one outcome for each of its items.
pub struct Results<'a, K: Kernel> {
    batch: &'a Batch<K::Item>,
    outcomes: &'a [K::Outcome],
    rows: usize,
}

impl<'a, K: Kernel> Results<'a, K> {
    pub fn new(batch: &'a Batch<K::Item>, outcomes: &'a [K::Outcome]) -> Self {
        let items = batch.items().iter().zip(outcomes);
        let rows = items.map(|(item, outcome)| K::records(item, outcome).len());
        Self {
            batch,
            outcomes,
            rows: rows.sum(),
        }
    }

    #[inline(always)]
    fn each_item(&self, mut take: impl FnMut(&Event, &K::Item, &[K::Record])) {
        for (event, span) in self.batch.spans() {
            let items = self.batch.items()[span.clone()].iter();
            for (item, outcome) in items.zip(&self.outcomes[span.clone()]) {
                take(event, item, K::records(item, outcome));
            }
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn numbers<T: ArrowPrimitiveType>(
        &self,
        value: impl Fn(&Event, &K::Item, &K::Record) -> Option<T::Native>,
    ) -> ArrayRef {
        let (mut values, mut gaps) = (vec![T::Native::default(); self.rows()], Vec::new());
        let mut done = 0;
        self.each_item(|event, item, records| {
            for (row, (slot, record)) in (done..).zip(values[done..].iter_mut().zip(records)) {
                match value(event, item, record) {
                    Some(value) => *slot = value,
                    None => gaps.push(row),
                }
            }
            done += records.len();
        });
        let present = (!gaps.is_empty()).then(|| {
            let mut present = BooleanBufferBuilder::new(values.len());
            present.append_n(values.len(), true);
            gaps.into_iter().for_each(|row| present.set_bit(row, false));
            present.finish().into()
        });
        Arc::new(PrimitiveArray::<T>::new(values.into(), present))
    }

    /// The column at this position of [`Field::of_records`]. Statuses come as their bits.
    pub fn column(&self, layout: Layout, position: usize) -> Option<ArrayRef> {
        let places = K::DETECTOR.place_columns.len();
        // With a constant index the compiler sees which field is read, and needs no call for each row.
        macro_rules! for_each_constant {
            ($method:ident($index:expr), $($constant:literal)*) => {
                match $index {
                    $($constant => self.$method($constant),)*
                    index => self.$method(index),
                }
            };
        }
        match position.checked_sub(1 + places) {
            None if position == 0 => {
                Some(self.numbers::<UInt64Type>(|event, _, _| Some(event.number)))
            }
            None if places == 1 => {
                Some(self.numbers::<UInt32Type>(|_, item, record| Some(K::place(item, record)[0])))
            }
            None => Some(for_each_constant!(coordinates(position - 1), 0 1 2)),
            Some(position) => {
                let mut written =
                    (0..K::COLUMNS.len()).filter(|&index| is_written(&K::COLUMNS[index], layout));
                for_each_constant!(values(written.nth(position)?), 0 1 2 3 4)
            }
        }
    }

    /// Coordinates and counts are far below 2^31.
    #[inline(always)]
    fn coordinates(&self, index: usize) -> ArrayRef {
        self.numbers::<Int32Type>(|_, item, record| K::place(item, record)[index].try_into().ok())
    }

    #[inline(always)]
    fn values(&self, index: usize) -> Option<ArrayRef> {
        Some(match K::COLUMNS.get(index)?.value {
            ColumnValue::Real(real) => {
                self.numbers::<Float64Type>(|_, _, record| Some(real(record)?.to_f64()))
            }
            ColumnValue::Word(word) => self.numbers::<UInt32Type>(|_, _, record| word(record)),
            ColumnValue::Count(count) => {
                self.numbers::<Int32Type>(|_, _, record| count(record).try_into().ok())
            }
            ColumnValue::Status => {
                self.numbers::<UInt8Type>(|_, _, record| Some(K::status(record).bits()))
            }
        })
    }
}

fn is_written<R>(column: &Column<R>, layout: Layout) -> bool {
    layout.amplitudes || !column.is_extra
}

impl Field {
    /// The event, the place, and those of `columns` that the layout has.
    pub fn of_records<R>(
        detector: &Properties,
        columns: &[Column<R>],
        layout: Layout,
    ) -> Vec<Self> {
        let place = detector
            .place_columns
            .iter()
            .map(|&name| match detector.place_columns.len() {
                1 => Self::word(name),
                _ => Self::integer(name),
            });
        let values = columns
            .iter()
            .filter(|column| is_written(column, layout))
            .map(|column| match column.value {
                ColumnValue::Real(_) => Self::real(column.name),
                ColumnValue::Word(_) => Self::word(column.name),
                ColumnValue::Count(_) => Self::integer(column.name),
                ColumnValue::Status => Self::status(column.name),
            });
        [Self::long(detector.event_column())]
            .into_iter()
            .chain(place)
            .chain(values)
            .collect()
    }
}

impl TableWriter {
    /// Rows of [`Field::of_records`]. `set` names their conditions.
    pub fn results<K: Kernel>(&mut self, results: &Results<K>, set: &str) -> Result<()> {
        let layout = self.layout;
        let (Rows::Columns(columns, file), None) = (&mut self.rows, layout.coordinates) else {
            let (mut written, mut current) = (Ok(()), None);
            results.each_item(|event, item, records| {
                if current.replace(std::ptr::from_ref(event)) != Some(std::ptr::from_ref(event)) {
                    self.begin_event(event, set);
                }
                for record in records {
                    if written.is_ok() {
                        let place = (event, K::place(item, record));
                        written = self.record(
                            (&K::DETECTOR, K::COLUMNS),
                            place,
                            record,
                            K::status(record),
                        );
                    }
                }
            });
            return written;
        };
        let mut arrays =
            Vec::from_iter((0..).map_while(|position| results.column(layout, position)));
        if layout.runs {
            arrays.push(results.numbers::<UInt32Type>(|event, _, _| event.run));
            arrays.push(results.numbers::<UInt32Type>(|event, _, _| event.lumi));
        }
        // A file's groups end at the same rows whatever the batches were.
        let (mut done, rows) = (0, arrays[0].len());
        while done < rows {
            let room = file
                .as_ref()
                .map_or(rows, |file| file.rows_at_once() - columns.rows());
            let span = done..rows.min(done + room);
            done = span.end;
            columns.extend(&arrays, span, set);
            if let Some(file) = file
                .as_mut()
                .filter(|file| columns.rows() == file.rows_at_once())
            {
                file.write(columns.take())?;
            }
        }
        Ok(())
    }

    /// One row of [`Field::of_records`].
    #[inline(always)]
    pub fn record<R>(
        &mut self,
        (detector, columns): (&Properties, &[Column<R>]),
        (event, place): (&Event, Place),
        record: &R,
        status: Status,
    ) -> Result<()> {
        self.locate(place[0]);
        let row = Row {
            event: event.number,
            place: &place[..detector.place_columns.len()],
            columns,
            layout: self.layout,
            record,
            status,
        };
        match &mut self.rows {
            Rows::Text(text, _) => text.fields(
                1 + place.len() + columns.len(),
                #[inline(always)]
                |line| row.write(line),
            ),
            Rows::Columns(columns, _) => row.write(columns),
        }
        self.end_row()
    }
}

struct Row<'a, R> {
    event: u64,
    place: &'a [u32],
    columns: &'a [Column<R>],
    layout: Layout,
    record: &'a R,
    status: Status,
}

impl<R> Row<'_, R> {
    #[inline(always)]
    fn write(&self, fields: &mut impl Fields) {
        fields.integer(self.event);
        fields.integers(self.place);
        // With a constant index the compiler sees which field is read, and needs no call.
        self.write_column(0, fields);
        self.write_column(1, fields);
        for index in 2..self.columns.len() {
            self.write_column(index, fields);
        }
    }

    #[inline(always)]
    fn write_column(&self, index: usize, fields: &mut impl Fields) {
        let column = self.columns.get(index);
        let Some(column) = column.filter(|column| is_written(column, self.layout)) else {
            return;
        };
        match column.value {
            ColumnValue::Real(real) => match real(self.record) {
                Some(real) => fields.real(real),
                None => fields.empty(),
            },
            ColumnValue::Word(word) => fields.optional(word(self.record)),
            ColumnValue::Count(count) => fields.integer(count(self.record)),
            ColumnValue::Status => fields.status(self.status),
        }
    }
}
