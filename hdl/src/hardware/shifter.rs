//! A shifter as rows of multiplexers. Each row takes two bits of the amount, and so one look-up table
//! of six inputs for a bit.

use std::ops::Range;

use super::netlist::{Driver, NetId, Netlist};
use crate::{Family, Op};

/// A narrower shifter is better merged with the logic round it.
const FEWEST_BITS: u32 = 8;

pub(super) struct Shifter {
    pub value: NetId,
    pub amount: NetId,
    /// -1 for a shift left, else 1.
    direction: i32,
    /// As [`Row::varying`], of the value.
    varying: Range<i32>,
}

#[derive(Clone)]
pub(super) struct Row {
    /// The bits of the amount that choose.
    pub chosen_by: Range<u32>,
    /// For each choice, how far above one of its bits that bit's source lies.
    pub offsets: Vec<i32>,
    /// Its bits below these are 0, and those above are copies of the value's sign.
    pub varying: Range<i32>,
    /// Those of them that the result needs.
    pub built: Range<i32>,
}

impl Shifter {
    /// `None` unless the net is a shift that is built in rows. Other families' tables suit the plain operator.
    pub fn of(netlist: &Netlist, net: NetId) -> Option<Self> {
        let Driver::Logic(op @ (Op::ShiftLeft(_) | Op::ShiftRight), operands) = netlist.driver(net)
        else {
            return None;
        };
        let (value, amount) = (operands[0], operands[1]);
        let is_worth_it = netlist.family == Family::Xcup
            && operands.iter().all(|&net| netlist.value(net).is_none())
            && netlist.width(amount).bits > 1
            && netlist.width(net).bits >= FEWEST_BITS;
        is_worth_it.then(|| Self {
            value,
            amount,
            direction: if *op == Op::ShiftRight { 1 } else { -1 },
            varying: netlist.zero_bits(value) as i32..netlist.width(value).signed_bits() as i32 - 1,
        })
    }

    /// From the value to the result's bits in the mask `demand`, with the long steps first or last.
    pub fn rows(&self, netlist: &Netlist, demand: u64) -> Vec<Row> {
        let bits = netlist.width(self.amount).bits;
        let long_first = Vec::from_iter((1..=bits).rev().step_by(2).map(|end| end.max(2) - 2..end));
        let short_first = Vec::from_iter(long_first.iter().rev().cloned());
        let [a, b] = [long_first, short_first].map(|steps| self.rows_for(steps, demand));
        std::cmp::min_by_key(a, b, |rows| size(rows))
    }

    fn rows_for(&self, steps: Vec<Range<u32>>, demand: u64) -> Vec<Row> {
        let widened = |bits: &Range<i32>, by: i32| bits.start + by.min(0)..bits.end + by.max(0);
        let reach = |row: &Row| row.offsets[row.offsets.len() - 1];
        let (mut rows, mut varying) = (Vec::new(), self.varying.clone());
        for chosen_by in steps {
            let step = self.direction << chosen_by.start;
            let choices = 1 << chosen_by.len();
            varying = widened(&varying, -step * (choices - 1));
            rows.push(Row {
                offsets: (0..choices).map(|choice| step * choice).collect(),
                chosen_by,
                varying: varying.clone(),
                built: 0..0,
            });
        }
        let mut needed = demand.trailing_zeros() as i32..64 - demand.leading_zeros() as i32;
        for row in rows.iter_mut().rev() {
            row.built = needed.start.max(row.varying.start)..needed.end.min(row.varying.end);
            needed = widened(&needed, reach(row));
        }
        rows
    }
}

/// In multiplexers of one bit.
pub(super) fn size(rows: &[Row]) -> usize {
    rows.iter().map(|row| row.built.len()).sum()
}
