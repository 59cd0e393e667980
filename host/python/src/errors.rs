//! The engine's errors as Python's exceptions.

use pyo3::exceptions::PyException;
use pyo3::{PyErr, PyResult, create_exception};

create_exception!(
    pulsegate,
    Error,
    PyException,
    "A job did not finish. The message is the command line's."
);
create_exception!(
    pulsegate,
    RefusedError,
    Error,
    "Bad usage, settings, conditions or input, or a missing tool or device: exit status 2."
);
create_exception!(
    pulsegate,
    StoppedError,
    Error,
    "An I/O failure or a lost device in mid-run: exit status 4."
);

pub fn refused(cause: impl ToString) -> PyErr {
    RefusedError::new_err(cause.to_string())
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for pulsegate_engine::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error.is_refusal() {
            true => refused(error),
            false => StoppedError::new_err(error.to_string()),
        })
    }
}
