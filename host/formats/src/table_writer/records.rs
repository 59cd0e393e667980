//! A kernel's records as rows.

use pulsegate_kernels::{Column, ColumnValue, Event, Place, Properties, Status};

use super::{Field, Layout, TableWriter};
use crate::Result;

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
    /// One row of [`Field::of_records`].
    #[inline]
    pub fn record<R>(
        &mut self,
        (detector, columns): (&Properties, &[Column<R>]),
        (event, place): (&Event, Place),
        record: &R,
        status: Status,
    ) -> Result<()> {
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
