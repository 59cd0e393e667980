//! One result of any kernel, in the form in which it is compared.

use pulsegate_kernels::{ColumnValue, Detector, Event, Kernel, Place, Pulse, Status};
use serde::{Deserialize, Serialize};

/// The most values that a row has.
pub const VALUES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub run: Option<u32>,
    /// The event or the time frame.
    pub event: u64,
    pub place: Place,
    /// The compared columns, in their order.
    pub values: [Option<f64>; VALUES],
    status: Option<u8>,
    /// Its values are singles, so their text says no more than that.
    pub(super) is_single: bool,
    pub(super) iterations: Option<u32>,
    #[serde(default)]
    pub(super) kind: u8,
    /// The first ADC codes of its digi.
    pub(super) pulse: Pulse,
}

impl Row {
    /// A row of a results file.
    pub fn new(
        run: Option<u32>,
        event: u64,
        place: Place,
        status: Option<Status>,
        values: [Option<f64>; VALUES],
    ) -> Self {
        Self {
            run,
            event,
            place,
            values,
            status: status.map(|status| status.bits()),
            is_single: false,
            iterations: None,
            kind: 0,
            pulse: Pulse::default(),
        }
    }

    pub fn of<K: Kernel>(event: &Event, item: &K::Item, record: &K::Record) -> Self {
        let place = K::place(item, record);
        let mut row = Self {
            is_single: true,
            iterations: K::iterations(record),
            kind: K::kind(item, record),
            pulse: K::Detector::pulse(item),
            ..Self::new(event.run, event.number, place, None, [None; VALUES])
        };
        let compared = K::COLUMNS.iter().filter(|column| column.is_compared);
        for (value, column) in row.values.iter_mut().zip(compared) {
            *value = match column.value {
                ColumnValue::Real(real) => real(record).map(|real| {
                    row.is_single &= real.as_f32().is_some();
                    real.to_f64()
                }),
                ColumnValue::Word(word) => word(record).map(f64::from),
                ColumnValue::Count(count) => Some(count(record).into()),
                ColumnValue::Status => None,
            };
        }
        let has_status = K::COLUMNS
            .iter()
            .any(|column| matches!(column.value, ColumnValue::Status));
        row.status = has_status.then(|| K::status(record).bits());
        row
    }

    pub fn status(&self) -> Option<Status> {
        self.status.map(Status::from_bits_truncate)
    }

    pub(super) fn is_imprecise(&self) -> bool {
        self.status()
            .is_some_and(|status| status.contains(Status::IMPRECISE))
    }

    /// The energy, or a peak's charge.
    pub(super) fn size(&self) -> f64 {
        self.values[0].unwrap_or(f64::NAN)
    }
}
