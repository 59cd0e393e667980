//! Sums, extremes and logic over many values, as trees that take late values last.

use crate::{Builder, Format, Op, Value};

/// The bits below its result that a rounded sum keeps of each term.
const GUARD_BITS: i32 = 3;

/// Of a DSP slice's adder.
pub(crate) const ACCUMULATOR_BITS: u32 = 48;

impl Builder {
    /// The exact sum. A term written as `-x` is subtracted, not negated.
    #[track_caller]
    pub fn sum<'g>(&'g self, terms: impl IntoIterator<Item = Value<'g>>) -> Value<'g> {
        let terms = terms.into_iter().filter(|term| term.constant() != Some(0));
        let mut signed = Vec::from_iter(terms.map(without_sign));
        while let Some([a, b]) = take_earliest(&mut signed, |term| term.0) {
            let (op, [a, b], minus) = Op::joining(a, b);
            signed.push((a.aligned(op, b), minus));
        }
        match signed.pop() {
            Some((total, true)) => -total,
            Some((total, false)) => total,
            None => self.integer(0),
        }
    }

    /// The sum, rounded to `fraction` bits. A sum of products that fits a DSP slice's adder is exact
    /// until then. In any other, each term first loses all but a few of the bits below those, which
    /// keeps the adders short, and one early constant centres that bias.
    #[track_caller]
    pub fn sum_to<'g>(
        &'g self,
        fraction: i32,
        terms: impl IntoIterator<Item = Value<'g>>,
    ) -> Value<'g> {
        let terms = terms.into_iter().filter(|term| term.constant() != Some(0));
        let mut terms: Vec<_> = terms.collect();
        if let Some(total) = self.chain(fraction, &terms) {
            return total.floor(fraction);
        }
        let (kept, half) = (fraction + GUARD_BITS, 1 << (GUARD_BITS - 1));
        let mut lost_halves = 0;
        let is_rounded = terms.iter().any(|term| term.fraction > fraction);
        for term in terms.iter_mut().filter(|term| term.fraction > kept) {
            let negated = term.negated_from();
            lost_halves += if negated.is_some() { -1 } else { 1 };
            *term = negated.map_or(term.floor(kept), |x| -x.floor(kept));
        }
        if is_rounded {
            // A term that is exactly 0 loses nothing, and about half of them are in sparse matrices.
            // Within these limits, terms that are all 0 still give 0.
            let offset = (half + lost_halves / 4_i64).clamp(1, 2 * half - 1);
            terms.push(self.integer(offset).times_power_of_two(-kept));
        }
        self.sum(terms).floor(fraction)
    }

    /// Adds one product after another to the other terms and half a step, as a row of DSP slices does.
    #[track_caller]
    fn chain<'g>(&'g self, fraction: i32, terms: &[Value<'g>]) -> Option<Value<'g>> {
        let signed = terms.iter().copied().map(without_sign);
        let mut products = Vec::from_iter(signed.filter(|(term, _)| term.is_product()));
        let finest = terms.iter().map(|term| term.fraction).max()?;
        let size = |term: &Value| {
            2f64.powi(finest - term.fraction) * term.range().max.max(-term.range().min) as f64
        };
        let fits = terms.iter().map(size).sum::<f64>() + 2f64.powi(finest - fraction)
            < 2f64.powi(ACCUMULATOR_BITS as i32 - 1);
        let has_finest = products.iter().any(|(own, _)| own.fraction == finest);
        if !fits || finest <= fraction || !has_finest {
            return None;
        }
        products.sort_by_key(|(product, _)| (product.fraction, product.readiness()));
        let others = terms
            .iter()
            .copied()
            .filter(|&term| !without_sign(term).0.is_product());
        let start = self.sum(others.chain([self.integer(1).times_power_of_two(-fraction - 1)]));
        let add = |sum, (product, minus)| if minus { sum - product } else { sum + product };
        Some(products.into_iter().fold(start, add))
    }

    /// [`Builder::sum_to`], then [`Value::expect`].
    #[track_caller]
    pub fn sum_into<'g>(
        &'g self,
        format: Format,
        terms: impl IntoIterator<Item = Value<'g>>,
    ) -> Value<'g> {
        self.sum_to(format.fraction, terms).expect(format)
    }

    /// The largest of one or more values.
    #[track_caller]
    pub fn maximum<'g>(&'g self, values: impl IntoIterator<Item = Value<'g>>) -> Value<'g> {
        let largest = tree(values, |a, b| a.max(b));
        self.require(largest.is_some(), || "a maximum needs a value".into());
        largest.unwrap_or(self.integer(0))
    }

    /// The bitwise or: for conditions, whether any holds.
    pub fn any<'g>(&'g self, values: impl IntoIterator<Item = Value<'g>>) -> Value<'g> {
        tree(values, |a, b| a | b).unwrap_or(self.integer(0))
    }

    /// Whether every condition holds.
    pub fn all<'g>(&'g self, conditions: impl IntoIterator<Item = Value<'g>>) -> Value<'g> {
        tree(conditions, |a, b| a & b).unwrap_or(self.integer(1))
    }

    /// The largest [`Value::exponent`] of these values, for the price of one.
    #[track_caller]
    pub fn common_exponent<'g>(&'g self, values: impl IntoIterator<Item = Value<'g>>) -> Value<'g> {
        let magnitudes = values.into_iter().map(|value| {
            let bits = value.range().width().signed_bits().max(2) - 1;
            let ones = self.integer(-1).times_power_of_two(-value.fraction);
            value
                .is_negative()
                .select(value ^ ones, value)
                .wrap(Format::unsigned(bits, value.fraction))
        });
        self.any(magnitudes).exponent()
    }
}

/// A term as it is added or subtracted, and whether it is subtracted.
fn without_sign(term: Value) -> (Value, bool) {
    term.negated_from().map_or((term, false), |x| (x, true))
}

fn tree<'g>(
    values: impl IntoIterator<Item = Value<'g>>,
    join: impl Fn(Value<'g>, Value<'g>) -> Value<'g>,
) -> Option<Value<'g>> {
    let mut values: Vec<_> = values.into_iter().collect();
    while let Some([a, b]) = take_earliest(&mut values, |&value| value) {
        values.push(join(a, b));
    }
    values.pop()
}

/// Removes the two items that are ready first, if there are two.
fn take_earliest<'g, T>(items: &mut Vec<T>, value: impl Fn(&T) -> Value<'g>) -> Option<[T; 2]> {
    if items.len() < 2 {
        return None;
    }
    items.sort_by_key(|item| value(item).readiness());
    Some([items.remove(0), items.remove(0)])
}
