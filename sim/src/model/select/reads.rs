//! Covers the reads of tables. Those of a wide row come four at a time.

use pulsegate_hdl::{NodeId, Source, TableKind};

use super::{Selector, is_short};
use crate::model::instruction::{Action, Cursor, Row, TableWord};

/// Four words of a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Quad {
    table: usize,
    row: NodeId,
    first_word: usize,
}

impl Selector<'_> {
    /// That of a node which is fetched with others, and so never passes through the accumulator.
    pub(super) fn quad_of(&self, id: NodeId) -> Option<Quad> {
        let node = self.design.node(id);
        let Source::Read { table, word } = node.source else {
            return None;
        };
        let own = &self.design.tables()[table];
        (own.kind == TableKind::Indexed && is_short(own.words[word].format.width)).then(|| Quad {
            table,
            row: node.operands[0],
            first_word: word / 4 * 4,
        })
    }

    /// Also fetches the other words of its quad that the stage reads.
    pub(super) fn fetch(&mut self, wanted: NodeId, quad: Quad) {
        let (cursor, mut targets) = (self.cursor(quad.table, quad.row), [None; 4]);
        let open = self
            .design
            .stage_nodes(self.stage)
            .filter(|(id, _)| !self.is_done[id.index()]);
        for (id, node) in open.chain([(wanted, self.design.node(wanted))]) {
            if let Source::Read { word, .. } = node.source
                && self.quad_of(id) == Some(quad)
            {
                targets[word % 4] = Some(id);
            }
        }
        targets
            .iter()
            .flatten()
            .for_each(|id| self.is_done[id.index()] = true);
        self.emit(Action::Fetch(cursor, quad.first_word as u32, targets));
    }

    fn cursor(&mut self, table: usize, row: NodeId) -> Cursor {
        let cursors = &self.selection.cursors;
        if let Some(known) = cursors.iter().position(|&known| known == (table, row)) {
            return Cursor(known as u32);
        }
        self.arrange(row, &[]);
        let cursor = Cursor(self.selection.cursors.len() as u32);
        self.selection.cursors.push((table, row));
        self.emit(Action::Seek(cursor));
        cursor
    }

    pub(super) fn read(&mut self, table: usize, word: usize, operands: &[NodeId]) {
        let row = match self.design.tables()[table].kind {
            TableKind::Settings => Row::First,
            TableKind::PerCell => Row::OfCell,
            TableKind::Indexed | TableKind::Constant => {
                self.arrange(operands[0], &[]);
                Row::InAccumulator
            }
        };
        let (table, word) = (table as u32, word as u32);
        self.emit(Action::Read(TableWord { table, word }, row));
    }
}
