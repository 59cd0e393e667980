//! One value of a table whose fields need no parsing.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, UInt16Type, UInt32Type, UInt64Type};
use arrow_schema::DataType;

#[derive(Clone, Copy, derive_more::Display, Default)]
pub(crate) enum Cell<'a> {
    #[default]
    #[display("")]
    Empty,
    Integer(i128),
    Single(f32),
    Double(f64),
    Text(&'a str),
    #[display("{_0:?}")]
    Words(&'a [u16]),
}

impl<'a> Cell<'a> {
    /// Of a column of [`crate::InMemory::Table`].
    #[inline]
    pub fn of(column: &'a dyn Array, row: usize) -> Self {
        match column.data_type() {
            _ if column.is_null(row) => Self::Empty,
            DataType::Int64 => Self::Integer(column.as_primitive::<Int64Type>().value(row).into()),
            DataType::UInt64 => {
                Self::Integer(column.as_primitive::<UInt64Type>().value(row).into())
            }
            DataType::Float32 => Self::Single(column.as_primitive::<Float32Type>().value(row)),
            DataType::Float64 => Self::Double(column.as_primitive::<Float64Type>().value(row)),
            DataType::Dictionary(..) => {
                let labels = column.as_dictionary::<UInt32Type>();
                Self::Text(
                    labels
                        .values()
                        .as_string::<i32>()
                        .value(labels.keys().value(row) as usize)
                        .trim(),
                )
            }
            DataType::LargeList(_) => {
                let lists = column.as_list::<i64>();
                let words = lists.values().as_primitive::<UInt16Type>().values();
                let ends = &lists.value_offsets()[row..];
                Self::Words(&words[ends[0] as usize..ends[1] as usize])
            }
            _ => Self::Empty,
        }
    }

    /// NaN counts as no value, since data frames mark a gap so.
    pub fn is_empty(self) -> bool {
        match self {
            Self::Empty => true,
            Self::Text(text) => text.is_empty(),
            Self::Single(_) | Self::Double(_) => self.real().is_ok_and(f64::is_nan),
            Self::Integer(_) | Self::Words(_) => false,
        }
    }

    /// The error completes a sentence about the cell.
    #[inline]
    pub fn whole(self) -> Result<i128, &'static str> {
        let (value, digits) = match self {
            Self::Integer(value) => return Ok(value),
            Self::Single(value) => (value.into(), f32::MANTISSA_DIGITS),
            _ => (self.real()?, f64::MANTISSA_DIGITS),
        };
        if value.fract() != 0.0 {
            Err("is not a whole number")
        } else if value.abs() >= (1_u64 << digits) as f64 {
            Err("has lost its last digits; keep the column as integers")
        } else {
            Ok(value as i128)
        }
    }

    /// The error completes a sentence about the cell.
    #[inline]
    pub fn real(self) -> Result<f64, &'static str> {
        match self {
            Self::Integer(value) => Ok(value as f64),
            Self::Single(value) => Ok(value.into()),
            Self::Double(value) => Ok(value),
            _ => Err("is not a number"),
        }
    }
}
