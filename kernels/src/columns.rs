//! The columns of a kernel's results, for files and for cross-checks.

use crate::Real;

/// One column of the records of type `R`.
pub struct Column<R> {
    pub name: &'static str,
    pub value: ColumnValue<R>,
    /// It is written only with the kernel's [`Extras`].
    pub is_extra: bool,
    pub is_compared: bool,
}

/// A column's type, and how a record gives its value. `None` is an empty field.
pub enum ColumnValue<R> {
    Real(fn(&R) -> Option<Real>),
    /// An id or a word of flags.
    Word(fn(&R) -> Option<u32>),
    /// A count or a coordinate.
    Count(fn(&R) -> u32),
    /// [`crate::Kernel::status`].
    Status,
}

impl<R> Column<R> {
    const fn new(name: &'static str, value: ColumnValue<R>) -> Self {
        Self {
            name,
            value,
            is_extra: false,
            is_compared: true,
        }
    }

    pub const fn real(name: &'static str, value: fn(&R) -> Option<Real>) -> Self {
        Self::new(name, ColumnValue::Real(value))
    }

    pub const fn word(name: &'static str, value: fn(&R) -> Option<u32>) -> Self {
        Self::new(name, ColumnValue::Word(value))
    }

    pub const fn count(name: &'static str, value: fn(&R) -> u32) -> Self {
        Self::new(name, ColumnValue::Count(value))
    }

    /// A cross-check compares it apart from the values.
    pub const fn status() -> Self {
        Self::new("status", ColumnValue::Status).uncompared()
    }

    pub const fn extra(self) -> Self {
        Self {
            is_extra: true,
            ..self
        }
    }

    pub const fn uncompared(self) -> Self {
        Self {
            is_compared: false,
            ..self
        }
    }
}

/// When a kernel's extra columns are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extras {
    Never,
    /// With `--amplitudes`.
    OnRequest,
    /// Unless the input is uncalibrated hits.
    FromDigis,
}
