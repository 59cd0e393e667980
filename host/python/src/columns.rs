//! Columns to and from NumPy.

use std::sync::Arc;

use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods};
use pulsegate_engine::{Column, Values};
use pulsegate_formats::{Array, Arrays, InMemory};
use pulsegate_kernels::Status;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::refused;

type Object<'py> = Bound<'py, PyAny>;

/// A column's name, its values, its labels or offsets if it has any, and its rows without a value.
pub type Exported<'py> = (&'static str, Object<'py>, Option<Object<'py>>, Object<'py>);

/// NumPy takes over the column's memory.
pub fn export(py: Python, column: Column) -> PyResult<Exported> {
    fn array<T: Element>(py: Python, values: Vec<T>) -> Object {
        values.into_pyarray(py).into_any()
    }
    let (values, extra) = match column.values {
        Values::I32(values) => (array(py, values), None),
        Values::U32(values) => (array(py, values), None),
        Values::U64(values) => (array(py, values), None),
        Values::F64(values) => (array(py, values), None),
        // A status has the same code in every table: its bits.
        Values::Labels { names, codes } if column.name == "status" => {
            let bits = |name: &String| name.parse::<Status>().map(|status| status.bits());
            let bits: Result<Vec<u8>, _> = names.iter().map(bits).collect();
            let bits = bits.map_err(refused)?;
            let statuses = codes.iter().map(|&code| bits[code as usize]).collect();
            (array::<u8>(py, statuses), None)
        }
        Values::Labels { names, codes } => (array(py, codes), Some(names.into_bound_py_any(py)?)),
        Values::Samples { offsets, words } => (array(py, words), Some(array(py, offsets))),
    };
    Ok((column.name, values, extra, array(py, column.missing)))
}

/// Takes bytes or a list of columns. They are copied, since other threads may change them while the
/// job runs.
pub fn stand_in(name: &str, data: &Object) -> PyResult<InMemory> {
    if let Ok(bytes) = data.cast::<PyBytes>() {
        return Ok(InMemory::Bytes(bytes.as_bytes().into()));
    }
    let mut arrays = Arrays::default();
    for column in data.try_iter()? {
        let (label, kind, values, extra, missing): (String, String, Object, Object, Object) =
            column?.extract()?;
        let array = match kind.as_str() {
            "signed" => Array::Signed(copy(&values)?),
            "unsigned" => Array::Unsigned(copy(&values)?),
            "single" => Array::Single(copy(&values)?),
            "double" => Array::Double(copy(&values)?),
            "text" => Array::Text {
                codes: copy(&values)?,
                texts: extra.extract()?,
            },
            "words" => Array::Words {
                words: copy(&values)?,
                offsets: copy(&extra)?,
            },
            _ => Array::Unusable {
                rows: values.extract()?,
                cause: extra.extract()?,
            },
        };
        let missing = (!missing.is_none()).then(|| copy(&missing)).transpose()?;
        let added = arrays.push(&label, array, missing);
        added.map_err(|error| refused(format!("{name}: {error}")))?;
    }
    Ok(InMemory::Table(Arc::new(arrays)))
}

fn copy<T: Element>(array: &Object) -> PyResult<Vec<T>> {
    Ok(array.cast::<PyArray1<T>>()?.to_vec()?)
}
