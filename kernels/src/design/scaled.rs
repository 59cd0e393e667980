//! Numbers of any size, as mantissas that share one power of two.

use pulsegate_hdl::Format;

pub(crate) const SHARED_EXPONENT: Format = Format::signed(7, 0);

/// The power of two that brings the largest of `numbers` just below 1.
pub(crate) fn shared_exponent(numbers: &[f64]) -> f64 {
    let lowest = SHARED_EXPONENT.width.min() as f64;
    match numbers
        .iter()
        .fold(0.0, |largest, number| number.abs().max(largest))
    {
        0.0 => 0.0,
        // The margin keeps a mantissa from rounding up to 1.
        largest => (largest * 1.01).log2().ceil().max(lowest),
    }
}
