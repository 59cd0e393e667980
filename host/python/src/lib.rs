//! `pulsegate._native`. The package in `../pulsegate` is its only caller, and `_native.pyi` there
//! describes it.

#![cfg(feature = "extension")]

mod columns;
mod commands;
mod errors;
mod held;
mod options;
mod records;
mod study;
mod task;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::commands::{conditions_files, crosscheck, generate, run, survey, unpack};
    #[pymodule_export]
    use crate::errors::{Error, RefusedError, StoppedError};
    #[pymodule_export]
    use crate::held::Held;
    #[pymodule_export]
    use crate::records::{
        check_output, describe, divide, merge, merge_results, report, spare_inputs, write_file,
    };
    #[pymodule_export]
    use crate::study::{estimate, events, synth, trace, tune};
    #[pymodule_export]
    use crate::task::Preloaded;

    #[pymodule_init]
    fn start(module: &Bound<PyModule>) -> PyResult<()> {
        let statuses = Vec::from_iter(pulsegate_formats::status_texts().iter());
        module.add("STATUSES", statuses)?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| pulsegate::main(arguments))
    }
}
