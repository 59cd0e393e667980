//! A design as OpenCL kernels. A window stage starts a new kernel, since it needs the stages before
//! it to have ended for every cell; values cross from kernel to kernel in scratch columns.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use super::layout::{Buffers, offsets};
use super::packing::Packing;
use super::{Neighbourhood, Program, Routine, Step};
use crate::c::{Carrier, Dialect, Printer};
use crate::{Design, NodeId, Offset, Source, StageKind, TableKind};

pub(super) fn program(design: &Design, buffers: &Buffers) -> Program {
    let stages = design.stages();
    let is_window = |&stage: &usize| matches!(stages[stage].kind, StageKind::Window);
    let bounds: Vec<_> = [0]
        .into_iter()
        .chain((1..stages.len()).filter(is_window))
        .chain([stages.len()])
        .collect();
    let spans: Vec<_> = bounds.windows(2).map(|pair| pair[0]..pair[1]).collect();

    let mut crossing: Vec<_> = spans
        .iter()
        .flat_map(|span| taken_from_earlier(design, span))
        .collect();
    crossing.sort_by_key(|&id| (design.node(id).stage, id));
    crossing.dedup();
    let (mut scratch, mut columns) = (BTreeMap::new(), 0);
    for id in crossing {
        let packing = Packing::new([design.node(id).width()]);
        columns += packing.words;
        scratch.insert(id, (columns - packing.words, packing));
    }

    let step = |span: &Range<usize>| {
        let shift = buffers.image.map_or(0, |image| image.column_shift);
        let kernel = Kernel {
            design,
            buffers,
            scratch: &scratch,
            neighbours: Neighbourhood::new(shift, offsets(design, span.start)),
        };
        Step {
            name: format!("{}_{}", design.name(), stages[span.start].name),
            body: kernel.body(span),
        }
    };
    let routine = Routine {
        inputs: buffers.first_port() + buffers.inputs.words,
        scratch: columns,
        outputs: buffers.outputs.words,
        steps: spans.iter().map(step).collect(),
    };
    let name = format!("{}_fixed", design.name());
    Program::new(&name, buffers.hash_with(design), vec![routine])
}

fn taken_from_earlier(design: &Design, span: &Range<usize>) -> Vec<NodeId> {
    let nodes = span.clone().flat_map(|stage| design.stage_nodes(stage));
    let results = design
        .results()
        .iter()
        .filter(|_| span.end == design.stages().len());
    let mut taken: Vec<_> = nodes
        .flat_map(|(_, node)| &node.operands)
        .chain(results)
        .copied()
        .collect();
    taken.retain(|&id| {
        design.node(id).stage < span.start && !matches!(design.node(id).source, Source::Constant(_))
    });
    taken.sort();
    taken.dedup();
    taken
}

/// A CPU's compiler takes time that grows with the square of a basic block's length, so a branch
/// that is never taken cuts each long one. `stride` is even.
fn in_short_blocks(statements: &str) -> String {
    const LONGEST: usize = 150;
    let mut text = String::new();
    for (number, line) in (1..).zip(statements.lines()) {
        _ = writeln!(text, "{line}");
        if number % LONGEST == 0 {
            _ = writeln!(
                text,
                "#ifdef __x86_64__\nif (stride == {}) output[item] = 0;\n#endif",
                2 * number + 1
            );
        }
    }
    text
}

fn column(buffer: &str, column: usize) -> String {
    format!("{buffer}[{column} * stride + item]")
}

struct Kernel<'a> {
    design: &'a Design,
    buffers: &'a Buffers,
    /// The first column of each value that a later kernel takes.
    scratch: &'a BTreeMap<NodeId, (usize, Packing)>,
    neighbours: Neighbourhood,
}

impl Kernel<'_> {
    fn body(&self, span: &Range<usize>) -> String {
        let (design, printer) = (
            self.design,
            Printer {
                design: self.design,
                dialect: self,
            },
        );
        let mut text = format!("// The design {:016x}.\n", design.hash());
        let own = match self.buffers.image {
            None => "0".into(),
            Some(image) => {
                let (word, shift) = (column("input", 1), image.column_shift);
                _ = writeln!(text, "const uint column = {word} >> {shift};");
                format!(
                    "({word} & {:#x}u) * {}",
                    (1_u32 << shift) - 1,
                    self.buffers.table_words
                )
            }
        };
        _ = writeln!(text, "__global const uint *contents = tables + {own};");
        if offsets(design, span.start).next().is_some() {
            text += &self.neighbours.search();
        }
        for id in taken_from_earlier(design, span) {
            let (first, packing) = &self.scratch[&id];
            text += &printer.declare(
                id,
                &packing.fields[0].read(|word| column("scratch", first + word)),
            );
        }
        text += &in_short_blocks(
            &span
                .clone()
                .map(|stage| printer.stage(stage))
                .collect::<String>(),
        );

        let mut store = |buffer: &str, first: usize, packing: &Packing, ids: &[NodeId]| {
            let values: Vec<_> = ids.iter().map(|&id| printer.value(id)).collect();
            for (word, value) in packing.join(&values).into_iter().enumerate() {
                _ = writeln!(text, "{} = {value};", column(buffer, first + word));
            }
        };
        for (&id, (first, packing)) in self.scratch {
            if span.contains(&design.node(id).stage) {
                store("scratch", *first, packing, &[id]);
            }
        }
        if span.end == design.stages().len() {
            store("output", 0, &self.buffers.outputs, design.results());
        }
        text
    }
}

impl Dialect for Kernel<'_> {
    fn signed(&self, carrier: Carrier) -> &'static str {
        if carrier == Carrier::Narrow {
            "int"
        } else {
            "long"
        }
    }

    fn unsigned(&self, carrier: Carrier) -> &'static str {
        if carrier == Carrier::Narrow {
            "uint"
        } else {
            "ulong"
        }
    }

    fn leading_zeros(&self, value: &str) -> String {
        format!("clz({value})")
    }

    fn input(&self, port: usize) -> String {
        self.buffers.inputs.fields[port]
            .read(|word| column("input", self.buffers.first_port() + word))
    }

    fn read(&self, table: usize, word: usize, row: Option<&str>) -> String {
        let is_per_cell = self.design.tables()[table].kind == TableKind::PerCell;
        let (layout, row) = (
            &self.buffers.tables[table],
            row.unwrap_or(if is_per_cell { "column" } else { "0" }),
        );
        layout.row.fields[word].read(|word| {
            format!(
                "contents[{} + {row} * {}]",
                layout.start + word,
                layout.row.words
            )
        })
    }

    fn neighbour(&self, node: NodeId, offset: Offset) -> String {
        // Only the constant 0 has neighbours without being in scratch.
        self.scratch
            .get(&node)
            .map_or("0".into(), |(first, packing)| {
                packing.fields[0].read(|word| {
                    self.neighbours
                        .read(&format!("scratch + {} * stride", first + word), offset)
                })
            })
    }
}
