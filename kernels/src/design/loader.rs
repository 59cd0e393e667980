//! Fills tables, and remembers which values did not fit.

use std::fmt::Display;

use pulsegate_hdl::{Column, Contents, Design};

use super::DesignError;

pub struct Loader<'d> {
    design: &'d Design,
    contents: Contents,
    /// The first value since the last check that did not fit, and the limits that it missed.
    misfit: Option<(Column, f64, [f64; 2])>,
    warnings: Vec<String>,
}

impl<'d> Loader<'d> {
    pub fn new(design: &'d Design) -> Self {
        Self::resume(design, Contents::new(design))
    }

    pub fn resume(design: &'d Design, contents: Contents) -> Self {
        Self {
            design,
            contents,
            misfit: None,
            warnings: Vec::new(),
        }
    }

    pub fn set(&mut self, column: Column, row: usize, number: impl Into<f64>) {
        let number = number.into();
        if !self.contents.set(column, row, number) {
            let format = column.format();
            let limits = [format.width.min(), format.width.max()].map(|end| format.decode(end));
            self.misfit.get_or_insert((column, number, limits));
        }
    }

    /// Each column gets its number.
    pub fn set_each(
        &mut self,
        columns: &[Column],
        row: usize,
        numbers: impl IntoIterator<Item: Into<f64>>,
    ) {
        for (&column, number) in columns.iter().zip(numbers) {
            self.set(column, row, number);
        }
    }

    /// For a value that the design needs within ±`limit`, though its column holds more.
    pub fn set_within(&mut self, column: Column, row: usize, number: impl Into<f64>, limit: f64) {
        let number = number.into();
        if number.abs() > limit {
            self.misfit.get_or_insert((column, number, [-limit, limit]));
        }
        self.set(column, row, number);
    }

    /// For a limit: beyond the column's range, it acts as the end of that range does.
    pub fn set_clipped(&mut self, column: Column, row: usize, number: impl Into<f64>) {
        let _ = self.contents.set(column, row, number);
    }

    /// Warns if a value since the last check did not fit, and says so.
    pub fn warn_of_misfit(&mut self, subject: impl Display) -> bool {
        let misfit = self.take_misfit();
        self.warnings.extend(misfit.as_ref().map(|misfit| {
            format!("{subject}: {misfit}, so its fixed-point results are `imprecise`")
        }));
        misfit.is_some()
    }

    /// Refuses if a value since the last check did not fit.
    pub fn refuse_misfit(&mut self, subject: impl Display) -> Result<(), DesignError> {
        match self.take_misfit() {
            Some(misfit) => Err(DesignError::Refused(format!("{subject}: {misfit}"))),
            None => Ok(()),
        }
    }

    pub fn finish(self) -> (Contents, Vec<String>) {
        debug_assert!(self.misfit.is_none(), "every value is checked");
        (self.contents, self.warnings)
    }

    fn take_misfit(&mut self) -> Option<String> {
        let (column, number, limits) = self.misfit.take()?;
        let [low, high] = limits.map(|limit| limit as f32);
        let description = &column.word(self.design).description;
        Some(format!(
            "\"{description}\" is {}, outside the design's range of {low} to {high}",
            number as f32
        ))
    }
}
