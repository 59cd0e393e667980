//! Columns for numbers of any size: mantissas that share one power of two.

use pulsegate_hdl::{Builder, Column, Format, Scaled, TableId, Value};

use super::Loader;

const EXPONENT: Format = Format::signed(7, 0);

/// The power of two that brings the largest of `numbers` just below 1.
pub(crate) fn shared_exponent(numbers: &[f64]) -> f64 {
    match numbers
        .iter()
        .fold(0.0, |largest, number| number.abs().max(largest))
    {
        0.0 => 0.0,
        // The margin keeps a mantissa from rounding up to 1.
        largest => (largest * 1.01).log2().ceil(),
    }
}

pub(crate) struct ScaledColumns {
    mantissas: Vec<Column>,
    exponent: Column,
}

impl ScaledColumns {
    pub fn declare(
        graph: &Builder,
        table: TableId,
        name: &str,
        count: usize,
        bits: u32,
        text: &str,
    ) -> Self {
        let mantissa = |n: usize| {
            let name = if count == 1 {
                name.into()
            } else {
                format!("{name}{n}")
            };
            graph.column(
                table,
                &name,
                Format::spanning(bits, 0),
                &format!("{text}: mantissa"),
            )
        };
        Self {
            mantissas: (0..count).map(mantissa).collect(),
            exponent: graph.column(
                table,
                &format!("{name}_exponent"),
                EXPONENT,
                &format!("{text}: power of two"),
            ),
        }
    }

    /// Columns beyond `numbers` are left as they are.
    pub fn set(&self, loader: &mut Loader, row: usize, numbers: &[f64]) {
        let exponent = shared_exponent(numbers).max(EXPONENT.width.min() as f64);
        loader.set(self.exponent, row, exponent);
        for (&column, number) in self.mantissas.iter().zip(numbers) {
            loader.set(column, row, number / exponent.exp2());
        }
    }

    /// The mantissas and their exponent.
    pub fn read<'g>(&self, graph: &'g Builder, row: Value<'g>) -> (Vec<Value<'g>>, Value<'g>) {
        let mantissas = self.mantissas.iter().map(|&column| graph.read(column, row));
        (mantissas.collect(), graph.read(self.exponent, row))
    }

    pub fn read_one<'g>(&self, graph: &'g Builder, row: Value<'g>) -> Scaled<'g> {
        let (mantissas, exponent) = self.read(graph, row);
        Scaled {
            mantissa: mantissas[0],
            exponent,
        }
    }
}
