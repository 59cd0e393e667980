//! Turns a tree of `or`s into one flag register, which saturations set as they happen.

use std::collections::HashMap;

use pulsegate_hdl::{NodeId, Op, Source};

use super::Selector;
use crate::model::instruction::Action;

/// An `or` of many conditions. Its saturations keep nothing alive.
pub(super) struct Gathering {
    register: u32,
    saturations: Vec<NodeId>,
    others: Vec<NodeId>,
}

impl Selector<'_> {
    pub(super) fn gather_flags(&mut self) {
        let nodes: Vec<_> = self.design.stage_nodes(self.stage).collect();
        let tests = self.design.overflow_tests(self.stage).into_iter();
        let saturation_of: HashMap<_, _> = tests.map(|(value, test)| (test, value)).collect();
        for &(root, node) in nodes.iter().rev() {
            if node.source != Source::Apply(Op::Or) || self.is_done[root.index()] {
                continue;
            }
            let register = self.selection.flag_registers;
            let mut gathering = Gathering {
                register,
                saturations: Vec::new(),
                others: Vec::new(),
            };
            let mut open = node.operands.clone();
            while let Some(id) = open.pop() {
                match self.inner(id) {
                    Some((Op::Or, operands)) => open.extend(operands),
                    Some((Op::Overflows(_), &[value]))
                        if let Some(&saturation) = saturation_of.get(&id) =>
                    {
                        self.users[value.index()] -= 1;
                        self.flag_of.insert(saturation, register);
                        gathering.saturations.push(saturation);
                    }
                    _ => {
                        gathering.others.push(id);
                        continue;
                    }
                }
                self.is_done[id.index()] = true;
            }
            self.selection.flag_registers += u32::from(!gathering.saturations.is_empty());
            self.gatherings.insert(root, gathering);
        }
    }

    pub(super) fn any(&mut self, root: NodeId) {
        let Gathering {
            register,
            saturations,
            mut others,
        } = self
            .gatherings
            .remove(&root)
            .expect("every outer `or` has one");
        if saturations.is_empty() {
            others.sort_by_key(|&id| self.is_at_hand(id));
            let first = others.pop().expect("an `or` has operands");
            self.arrange(first, &others);
        } else {
            saturations
                .iter()
                .chain(&others)
                .for_each(|&id| self.save(id));
            self.emit(Action::TakeFlags(register));
        }
        others.into_iter().for_each(|id| self.emit(Action::Or(id)));
    }
}
