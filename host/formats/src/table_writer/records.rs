//! A kernel's records as rows.

use std::sync::Arc;

use arrow_array::builder::PrimitiveBuilder;
use arrow_array::types::{Float64Type, Int32Type, UInt8Type, UInt32Type, UInt64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType};
use pulsegate_kernels::{Batch, Column, ColumnValue, Event, Kernel, Place, Properties, Status};

use super::{Field, GROUP_ROWS, Layout, Rows, TableWriter};
use crate::Result;

/// A batch, with one outcome for each of its items.
pub struct Results<'a, K: Kernel> {
    pub batch: &'a Batch<K::Item>,
    pub outcomes: &'a [K::Outcome],
}

impl<K: Kernel> Results<'_, K> {
    fn each(&self, mut take: impl FnMut(&Event, &K::Item, &K::Record)) {
        for (event, span) in self.batch.spans() {
            let items = self.batch.items()[span.clone()].iter();
            for (item, outcome) in items.zip(&self.outcomes[span.clone()]) {
                K::records(item, outcome)
                    .iter()
                    .for_each(|record| take(event, item, record));
            }
        }
    }

    pub fn rows(&self) -> usize {
        let items = self.batch.items().iter().zip(self.outcomes);
        items
            .map(|(item, outcome)| K::records(item, outcome).len())
            .sum()
    }

    fn numbers<T: ArrowPrimitiveType>(
        &self,
        value: impl Fn(&Event, &K::Item, &K::Record) -> Option<T::Native>,
    ) -> ArrayRef {
        let mut values = PrimitiveBuilder::<T>::with_capacity(self.outcomes.len());
        self.each(|event, item, record| values.append_option(value(event, item, record)));
        Arc::new(values.finish())
    }

    /// The column at this position of [`Field::of_records`]. Statuses come as their bits.
    pub fn column(&self, layout: Layout, position: usize) -> Option<ArrayRef> {
        let places = K::DETECTOR.place_columns.len();
        // Coordinates and counts are far below 2^31.
        Some(match position {
            0 => self.numbers::<UInt64Type>(|event, _, _| Some(event.number)),
            1 if places == 1 => {
                self.numbers::<UInt32Type>(|_, item, record| Some(K::place(item, record)[0]))
            }
            _ if position <= places => self.numbers::<Int32Type>(|_, item, record| {
                K::place(item, record)[position - 1].try_into().ok()
            }),
            _ => match written(K::COLUMNS, layout)
                .nth(position - 1 - places)?
                .value
            {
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
            },
        })
    }
}

fn written<R>(columns: &[Column<R>], layout: Layout) -> impl Iterator<Item = &Column<R>> {
    columns
        .iter()
        .filter(move |column| layout.amplitudes || !column.is_extra)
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
        let values = written(columns, layout).map(|column| match column.value {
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
            results.each(|event, item, record| {
                if current.replace(std::ptr::from_ref(event)) != Some(std::ptr::from_ref(event)) {
                    self.begin_event(event, set);
                }
                if written.is_ok() {
                    let place = (event, K::place(item, record));
                    written =
                        self.record((&K::DETECTOR, K::COLUMNS), place, record, K::status(record));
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
            let room = file.as_ref().map_or(rows, |_| GROUP_ROWS - columns.rows());
            let span = done..rows.min(done + room);
            done = span.end;
            columns.extend(&arrays, span, set);
            if let Some(file) = file.as_mut().filter(|_| columns.rows() == GROUP_ROWS) {
                file.write(columns.take())?;
            }
        }
        Ok(())
    }

    /// One row of [`Field::of_records`].
    #[inline]
    pub fn record<R>(
        &mut self,
        (detector, columns): (&Properties, &[Column<R>]),
        (event, place): (&Event, Place),
        record: &R,
        status: Status,
    ) -> Result<()> {
        self.locate(place[0]);
        self.integer(event.number);
        for &part in &place[..detector.place_columns.len()] {
            self.integer(part);
        }
        for column in written(columns, self.layout) {
            match column.value {
                ColumnValue::Real(real) => match real(record) {
                    Some(real) => self.real(real),
                    None => self.empty(),
                },
                ColumnValue::Word(word) => self.optional(word(record)),
                ColumnValue::Count(count) => self.integer(count(record)),
                ColumnValue::Status => self.status(status),
            };
        }
        self.end_row()
    }
}
