//! Covers a sum of products, with its rounding and saturation, with one instruction for each term.

use pulsegate_hdl::{NodeId, Op, Width};

use super::{Selector, WHOLE, is_short};
use crate::model::instruction::{Action, Factors, Narrowing, Overflow};

impl Selector<'_> {
    pub(super) fn narrow_inner(
        &mut self,
        value: NodeId,
        right: u8,
        width: Width,
        flag: Option<Overflow>,
    ) {
        if matches!(self.inner(value), Some((Op::Add | Op::Subtract, _))) {
            return self.narrow(value, right, width, flag);
        }
        self.arrange(value, &[]);
        self.finish(value, 0, right, width, flag);
    }

    /// A tree of sums, in any order: the total is exact, so wrapping on the way does no harm.
    pub(super) fn narrow(&mut self, sum: NodeId, right: u8, width: Width, flag: Option<Overflow>) {
        let mut terms = self.design.terms(sum, |id| self.is_inner(id));
        // Of terms that rank alike, the leftmost then starts the sum.
        terms.reverse();
        let rank = |&(id, minus): &(NodeId, bool)| {
            let is_folded = self.product(id).is_some() || self.shifted(id).is_some();
            (
                !minus,
                self.constant(id).is_none(),
                self.is_inner(id) && !is_folded,
                self.is_at_hand(id),
            )
        };
        terms.sort_by_key(rank);
        // A sum of nothing but subtractions starts from a constant.
        let (first, _) = terms.pop().expect("the leftmost term is added");
        let offset = terms.iter().fold(0_i64, |offset, &(id, minus)| {
            let value = self.constant(id).unwrap_or(0);
            offset.wrapping_add(if minus { value.wrapping_neg() } else { value })
        });
        terms.retain(|&(id, _)| self.constant(id).is_none());

        let (mut actions, mut operands) = (Vec::new(), Vec::new());
        for (id, minus) in terms {
            let action = match (self.product(id), self.shifted(id), minus) {
                (Some((a, b, factors)), _, false) => Action::AddProduct(a, b, factors),
                (Some((a, b, factors)), _, true) => Action::SubtractProduct(a, b, factors),
                (_, Some((value, left)), false) => Action::AddShifted(value, left),
                (_, _, false) => Action::Add(id),
                (_, _, true) => Action::Subtract(id),
            };
            actions.push(action.map(|operand| {
                operands.push(operand);
                operand
            }));
        }
        self.arrange(first, &operands);
        actions.into_iter().for_each(|action| self.emit(action));
        self.finish(sum, offset, right, width, flag);
    }

    /// The operands of an inner product, which may be shifted right by a constant.
    fn product(&self, id: NodeId) -> Option<(NodeId, NodeId, Factors)> {
        let (id, right) = match self.inner(id)? {
            (Op::ShiftRight, &[value, amount]) => (value, self.constant(amount)? as u8),
            _ => (id, 0),
        };
        let (Op::Multiply, operands @ &[a, b]) = self.inner(id)? else {
            return None;
        };
        Some((
            a,
            b,
            Factors {
                right,
                ..self.factors(operands)
            },
        ))
    }

    /// The accumulator is `value` less `offset`.
    fn finish(
        &mut self,
        value: NodeId,
        offset: i64,
        right: u8,
        width: Width,
        flag: Option<Overflow>,
    ) {
        match (offset, right, width, flag) {
            (0, 0, WHOLE, None) => {}
            (_, 0, WHOLE, None) => self.emit(Action::Scale(0, offset)),
            (_, 0, _, None) if is_short(width) && is_short(self.width(value)) => {
                self.emit(Action::Clip(offset, width))
            }
            (0, _, WHOLE, None) => self.emit(Action::ShiftRight(right)),
            _ => self.emit(Action::Narrow(Narrowing::new(offset, right, width), flag)),
        }
    }
}
