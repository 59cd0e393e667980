//! A design as OpenCL kernels. A window stage starts a new kernel, since it needs the stages before
//! it to have ended for every cell; values cross from kernel to kernel in scratch columns.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

use itertools::{Itertools, chain};

use super::layout::{Buffers, offsets};
use super::packing::Packing;
use super::parking::Parking;
use super::{Neighbourhood, Program, Routine, Step, order};
use crate::c::{Carrier, Dialect, Printer};
use crate::{Design, NodeId, Offset, StageKind, TableKind};

pub(super) fn program(design: &Design, buffers: &Buffers) -> Program {
    let stages = design.stages();
    let is_window = |&stage: &usize| matches!(stages[stage].kind, StageKind::Window);
    let windows = (1..stages.len()).filter(is_window);
    let bounds = chain!([0], windows, [stages.len()]).tuple_windows();
    let spans = Vec::from_iter(bounds.map(|(start, end)| start..end));

    let crossing = spans
        .iter()
        .flat_map(|span| taken_from_earlier(design, span));
    let crossing = crossing.sorted_by_key(|&id| (design.node(id).stage, id));
    let (mut scratch, mut columns) = (BTreeMap::new(), 0);
    for id in crossing.dedup() {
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
            parking: Parking::new(design, span),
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

fn taken_from_earlier(design: &Design, span: &Range<usize>) -> BTreeSet<NodeId> {
    let operands = span.clone().flat_map(|stage| design.stage_operands(stage));
    let results = design
        .results()
        .iter()
        .filter(|_| span.end == design.stages().len());
    design.made_before(span.start, operands.chain(results.copied()))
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
    parking: Parking,
}

impl Kernel<'_> {
    fn body(&self, span: &Range<usize>) -> String {
        let (design, dialect) = (self.design, self);
        let printer = Printer { design, dialect };
        let mut text = format!("// The design {:016x}.\n", design.hash());
        let own = match self.buffers.image {
            None => "0".into(),
            Some(image) => {
                let (word, shift) = (column("input", 1), image.column_shift);
                _ = writeln!(text, "const uint column = {word} >> {shift};");
                let mask = (1_u32 << shift) - 1;
                format!("({word} & {mask:#x}u) * {}", self.buffers.table_words)
            }
        };
        _ = writeln!(text, "__global const uint *contents = tables + {own};");
        if offsets(design, span.start).next().is_some() {
            text += &self.neighbours.search();
        }
        for id in taken_from_earlier(design, span) {
            let (first, packing) = &self.scratch[&id];
            let value = packing.fields[0].read(|word| column("scratch", first + word));
            text += &printer.declare(id, &value);
        }
        text += &self.parking.declaration();
        text += &in_short_blocks(&span.clone().map(|stage| printer.stage(stage)).join(""));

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
        match carrier {
            Carrier::Narrow => "int",
            Carrier::Wide => "long",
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
        let row = row.unwrap_or(if is_per_cell { "column" } else { "0" });
        let layout = &self.buffers.tables[table];
        let (start, words) = (layout.start, layout.row.words);
        layout.row.fields[word].read(|word| format!("contents[{} + {row} * {words}]", start + word))
    }

    fn order(&self, design: &Design, stage: usize) -> Vec<NodeId> {
        order::frugal(design, stage)
    }

    fn statement(&self, node: NodeId, declaration: String) -> String {
        let (design, dialect) = (self.design, self);
        self.parking
            .around(&Printer { design, dialect }, node, declaration)
    }

    fn neighbour(&self, node: NodeId, offset: Offset) -> String {
        // Only the constant 0 has neighbours without being in scratch.
        let Some((first, packing)) = self.scratch.get(&node) else {
            return "0".into();
        };
        let column = |word| format!("scratch + {} * stride", first + word);
        packing.fields[0].read(|word| self.neighbours.read(&column(word), offset))
    }
}
