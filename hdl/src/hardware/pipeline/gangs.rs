//! Finds cells that have operands in common. If they take their turns on one operator in consecutive
//! cycles, its input registers just hold those operands, and need no multiplexer.

use std::cmp::Reverse;

use super::cell::CellId;
use super::flow::Flow;

/// A cell joins a gang that starts at most so many intervals before it would.
const MOST_INTERVALS_EARLY: u32 = 2;

/// When a cell would start if it had an operator to itself, and when it could.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub first: u32,
    pub wish: u32,
}

pub(super) struct Gangs<'a> {
    pub flow: &'a Flow,
    pub interval: u32,
    pub users: &'a [Vec<CellId>],
    /// Equal for cells that can share an operator.
    pub class_of: &'a [Option<usize>],
    pub windows: &'a [Window],
}

impl Gangs<'_> {
    /// Each fills an operator. Its first cell leads: the operands of all come before that in `order`.
    pub fn find(&self, order: &[CellId]) -> Vec<Vec<CellId>> {
        let (mut gangs, mut is_placed) = (Vec::new(), vec![false; order.len()]);
        for &leader in order {
            if !is_placed[leader]
                && let Some(gang) = self.led_by(leader, &is_placed)
            {
                gang.iter().for_each(|&cell| is_placed[cell] = true);
                gangs.push(gang);
            }
            is_placed[leader] = true;
        }
        gangs
    }

    fn led_by(&self, leader: CellId, is_placed: &[bool]) -> Option<Vec<CellId>> {
        let class = self.class_of[leader].filter(|_| self.interval > 1)?;
        let (cells, start) = (&self.flow.cells, self.windows[leader].wish);
        let can_join = |&cell: &CellId| {
            let Window { first, wish } = self.windows[cell];
            self.class_of[cell] == Some(class)
                && !is_placed[cell]
                && cells[cell]
                    .operands
                    .iter()
                    .all(|&operand| is_placed[operand])
                && first < start + self.interval
                && wish <= start + MOST_INTERVALS_EARLY * self.interval
        };
        let mut common = Vec::from_iter(cells[leader].operands.iter().copied().enumerate());
        let users = common.iter().flat_map(|&(_, operand)| &self.users[operand]);
        let candidates = Vec::from_iter(users.copied().filter(can_join));
        let mut gang = vec![leader];
        while gang.len() < self.interval as usize {
            let takes = |cell: CellId, (index, operand)| cells[cell].operands[index] == operand;
            let held_bits = |cell| -> u32 {
                let held = common.iter().filter(|&&own| takes(cell, own));
                held.map(|&(_, operand)| cells[operand].width.bits).sum()
            };
            let others = candidates
                .iter()
                .copied()
                .filter(|cell| !gang.contains(cell));
            let best = others
                .filter(|&cell| held_bits(cell) > 0)
                .max_by_key(|&cell| (held_bits(cell), Reverse((self.windows[cell].wish, cell))))?;
            common.retain(|&own| takes(best, own));
            gang.push(best);
        }
        Some(gang)
    }
}
