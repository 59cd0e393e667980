//! Columns to and from NumPy.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Float32Type, Float64Type, Int32Type, Int64Type, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, ArrayRef, DictionaryArray, LargeListArray, NullArray, PrimitiveArray, RecordBatch,
    StringArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema};
use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, ToPyArray};
use pulsegate_formats::{InMemory, UNUSABLE};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::refused;

type Object<'py> = Bound<'py, PyAny>;

/// A column's name, its values, its labels or offsets if it has any, and which rows have no value.
pub type Exported<'py> = (
    String,
    Object<'py>,
    Option<Object<'py>>,
    Option<Bound<'py, PyArray1<bool>>>,
);

/// NumPy takes over the columns' memory.
pub fn export(py: Python, table: RecordBatch) -> PyResult<Vec<Exported>> {
    fn numbers<T: ArrowPrimitiveType<Native: Element>>(py: Python, column: ArrayRef) -> Object {
        let values = column.as_primitive::<T>().values().clone();
        drop(column);
        Vec::from(values).into_pyarray(py).into_any()
    }
    let (schema, columns, _) = table.into_parts();
    let export = |(field, column): (&Arc<Field>, ArrayRef)| {
        let missing = column
            .nulls()
            .map(|nulls| PyArray1::from_iter(py, nulls.iter().map(|has| !has)));
        let (values, extra) = match field.data_type() {
            DataType::Int32 => (numbers::<Int32Type>(py, column), None),
            DataType::UInt32 => (numbers::<UInt32Type>(py, column), None),
            DataType::UInt64 => (numbers::<UInt64Type>(py, column), None),
            DataType::Float64 => (numbers::<Float64Type>(py, column), None),
            DataType::LargeList(_) => {
                let lists = column.as_list::<i64>();
                (
                    numbers::<UInt16Type>(py, lists.values().clone()),
                    Some(lists.value_offsets().to_pyarray(py).into_any()),
                )
            }
            _ => {
                let labels = column.as_any_dictionary();
                let keys = labels.keys().slice(0, column.len());
                let texts = Vec::from_iter(labels.values().as_string::<i32>());
                let keys = match keys.data_type() {
                    DataType::UInt8 => numbers::<UInt8Type>(py, keys),
                    _ => numbers::<UInt32Type>(py, keys),
                };
                (keys, Some(texts.into_bound_py_any(py)?))
            }
        };
        Ok((field.name().clone(), values, extra, missing))
    };
    schema.fields().iter().zip(columns).map(export).collect()
}

/// Takes bytes or a list of columns. They are copied, since other threads may change them while the
/// job runs.
pub fn stand_in(name: &str, data: &Object) -> PyResult<InMemory> {
    if let Ok(bytes) = data.cast::<PyBytes>() {
        return Ok(InMemory::Bytes(bytes.as_bytes().into()));
    }
    let (mut fields, mut columns) = (Vec::<Field>::new(), Vec::<ArrayRef>::new());
    for column in data.try_iter()? {
        let (label, kind, values, extra, missing): (String, String, Object, Object, Object) =
            column?.extract()?;
        let missing: Option<Vec<bool>> =
            (!missing.is_none()).then(|| copy(&missing)).transpose()?;
        let nulls = missing.map(|rows| NullBuffer::from_iter(rows.into_iter().map(|lacks| !lacks)));
        let mut cause = None;
        let column: ArrayRef = match kind.as_str() {
            "signed" => Arc::new(numbers::<Int64Type>(&values, nulls)?),
            "unsigned" => Arc::new(numbers::<UInt64Type>(&values, nulls)?),
            "single" => Arc::new(numbers::<Float32Type>(&values, nulls)?),
            "double" => Arc::new(numbers::<Float64Type>(&values, nulls)?),
            "text" => {
                let texts = Arc::new(StringArray::from(extra.extract::<Vec<String>>()?));
                let labels =
                    DictionaryArray::try_new(numbers::<UInt32Type>(&values, nulls)?, texts);
                Arc::new(labels.map_err(|error| refused(format!("{name}: `{label}`: {error}")))?)
            }
            "words" => {
                let word = Field::new_list_field(DataType::UInt16, false);
                let offsets = OffsetBuffer::from_lengths(copy::<usize>(&extra)?);
                let words = Arc::new(numbers::<UInt16Type>(&values, None)?);
                Arc::new(
                    LargeListArray::try_new(word.into(), offsets, words, None).map_err(refused)?,
                )
            }
            _ => {
                cause = Some((UNUSABLE.to_owned(), extra.extract::<String>()?));
                Arc::new(NullArray::new(values.extract()?))
            }
        };
        if let Some(rows) = columns
            .first()
            .map(Array::len)
            .filter(|&rows| rows != column.len())
        {
            let (own, first) = (column.len(), fields[0].name());
            return Err(refused(format!(
                "{name}: `{label}` has {own} rows, but `{first}` has {rows}"
            )));
        }
        fields.push(
            Field::new(label, column.data_type().clone(), true)
                .with_metadata(HashMap::from_iter(cause)),
        );
        columns.push(column);
    }
    let schema = Arc::new(Schema::new(fields));
    Ok(InMemory::Table(match columns.is_empty() {
        true => RecordBatch::new_empty(schema),
        false => RecordBatch::try_new(schema, columns).map_err(refused)?,
    }))
}

fn numbers<T: ArrowPrimitiveType<Native: Element>>(
    array: &Object,
    nulls: Option<NullBuffer>,
) -> PyResult<PrimitiveArray<T>> {
    PrimitiveArray::try_new(copy(array)?.into(), nulls).map_err(refused)
}

fn copy<T: Element>(array: &Object) -> PyResult<Vec<T>> {
    Ok(array.cast::<PyArray1<T>>()?.to_vec()?)
}
