//! A physicist's own study: events with truth, the comparison with it, pictures and coordinates.

mod coordinates;
mod events;
mod pictures;
mod truth;

use crate::support::Table;

fn numbers(table: &Table, name: &str) -> Vec<f64> {
    let texts = table.column(name).into_iter();
    texts.map(|text| text.parse().unwrap()).collect()
}

/// The mean and the standard deviation.
fn moments(values: &[f64]) -> (f64, f64) {
    let mean =
        |of: &dyn Fn(f64) -> f64| values.iter().map(|&x| of(x)).sum::<f64>() / values.len() as f64;
    let centre = mean(&|x| x);
    (centre, mean(&|x| (x - centre).powi(2)).sqrt())
}
