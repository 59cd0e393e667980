//! Cuts a design in two, for a card on which one front end serves several engines.
//!
//! Both halves are made of the design's own nodes, so together they give its bits.

use std::collections::{BTreeSet, HashMap};

use super::{Design, Layout, Loop, Node, NodeId, Port, Source, Stage};
use crate::graph::remove_unused;
use crate::range::Range;
use crate::{Contents, Op, Width};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cut {
    /// It takes an item each cycle: the design's inputs, and then the item's *record*, which is its
    /// channel's rows of the tables that have some for each channel. It gives all of the engine's
    /// inputs, and then those of the design's outputs that it makes itself.
    pub front: Half,
    /// It gives the other outputs.
    pub engine: Half,
    /// For each number of a record: its table, the rows that a channel has there, and its row and word among those.
    record: Vec<[usize; 4]>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Half {
    /// Its tables have one bank, so they may be written only while it is empty.
    pub design: Design,
    /// Which of the whole design's tables it has.
    tables: Vec<usize>,
}

impl Half {
    /// Its share of the whole design's contents.
    pub fn contents(&self, whole: &Contents) -> Contents {
        whole.only(&self.tables)
    }
}

impl Cut {
    /// A channel's record, in the order of the front end's last inputs.
    pub fn record(&self, contents: &Contents, channel: usize) -> impl Iterator<Item = i64> {
        self.record.iter().map(move |&[table, rows, row, word]| {
            let number = contents.word(table, word).get(channel * rows + row);
            number.copied().unwrap_or(0)
        })
    }
}

impl Design {
    /// The front end is the inputs and the first stage's block `front`, which holds every read of the
    /// tables `records`. Each of those has a power of two of rows for each of the `channels`.
    pub fn cut(&self, front: &str, records: &[&str], channels: usize) -> Cut {
        let is_front = |node: &Node| match node.source {
            Source::Constant(_) => false,
            Source::Input(_) => true,
            _ => node
                .block
                .is_some_and(|block| self.blocks[self.nesting(block)[0]].name == front),
        };
        let later = self.nodes.iter().filter(|node| !is_front(node));
        let loops = self.stages.iter().filter_map(Stage::body);
        let used = later
            .flat_map(|node| &node.operands)
            .chain(loops.flat_map(Loop::nodes));
        let handed = BTreeSet::from_iter(used.copied().filter(|&id| is_front(self.node(id))));
        let port = |&id: &NodeId| Port::new(&self.node(id).name, self.node(id).format(), "");
        let results = self.results.iter().copied().zip(self.outputs.clone());
        let (early, late): (Vec<_>, Vec<_>) = results.partition(|&(id, _)| is_front(self.node(id)));

        let mut engine = self.clone();
        for (input, id) in handed.iter().enumerate() {
            let node = &mut engine.nodes[id.index()];
            (node.source, node.operands, node.block) = (Source::Input(input), Vec::new(), None);
        }
        engine.inputs = handed.iter().map(port).collect();
        (engine.results, engine.outputs) = late.into_iter().unzip();

        let mut front = self.clone();
        (front.results, front.outputs) =
            handed.iter().map(|id| (*id, port(id))).chain(early).unzip();
        front.stages.truncate(1);
        (front.layout, front.stages[0].interval) = (Layout::Items { slots: 0 }, 1);
        remove_unused(&mut front);
        let record = front.take_records(records, channels);
        Cut {
            front: front.half(),
            engine: engine.half(),
            record,
        }
    }

    /// Makes these tables inputs, and their reads choices among those.
    fn take_records(&mut self, records: &[&str], channels: usize) -> Vec<[usize; 4]> {
        let (mut record, mut moved_to, mut inputs) =
            (Vec::new(), Vec::<NodeId>::new(), HashMap::new());
        for mut node in std::mem::take(&mut self.nodes) {
            node.operands
                .iter_mut()
                .for_each(|operand| *operand = moved_to[operand.index()]);
            let mut add = |source, operands: &[NodeId], range| {
                self.nodes.push(Node {
                    source,
                    operands: operands.to_vec(),
                    range,
                    ..node.clone()
                });
                NodeId(self.nodes.len() as u32 - 1)
            };
            let (table, word) = match node.source {
                Source::Read { table, word }
                    if records.contains(&self.tables[table].name.as_str()) =>
                {
                    (table, word)
                }
                source => {
                    moved_to.push(add(source, &node.operands, node.range));
                    continue;
                }
            };
            let (rows, own) = (
                self.tables[table].rows / channels,
                &self.tables[table].words[word],
            );
            let choice = |row| {
                *inputs.entry((table, row, word)).or_insert_with(|| {
                    let name = if rows > 1 {
                        format!("{}{row}", own.name)
                    } else {
                        own.name.clone()
                    };
                    self.inputs
                        .push(Port::new(&name, own.format, &own.description));
                    record.push([table, rows, row, word]);
                    add(Source::Input(self.inputs.len() - 1), &[], node.range)
                })
            };
            let mut choices = Vec::from_iter((0..rows).map(choice));
            for bit in 0..rows.ilog2() {
                let places = add(Source::Constant(bit.into()), &[], Range::point(bit.into()));
                let [shift, wrap, select] =
                    [Op::ShiftRight, Op::Wrap(Width::BIT), Op::Select].map(Source::Apply);
                let index = Width::to_index(rows * channels);
                let rest = add(shift, &[node.operands[0], places], index.into());
                let is_odd = add(wrap, &[rest], Width::BIT.into());
                let pair = |pair: &[NodeId]| add(select, &[is_odd, pair[1], pair[0]], node.range);
                choices = choices.chunks(2).map(pair).collect();
            }
            moved_to.push(choices[0]);
        }
        self.flags.clear();
        self.results
            .iter_mut()
            .for_each(|id| *id = moved_to[id.index()]);
        record
    }

    /// Without the nodes and the tables that it does not use.
    fn half(mut self) -> Half {
        remove_unused(&mut self);
        let is_read = |&table: &usize| self.readers(table).next().is_some();
        let tables = Vec::from_iter((0..self.tables.len()).filter(is_read));
        for node in &mut self.nodes {
            if let Source::Read { table, .. } = &mut node.source {
                *table = tables.partition_point(|other| other < table);
            }
        }
        self.tables = Vec::from_iter(tables.iter().map(|&table| self.tables[table].clone()));
        self.tables.iter_mut().for_each(|table| table.banks = 1);
        (self.counters, self.hash) = Default::default();
        Half {
            design: self,
            tables,
        }
    }
}
