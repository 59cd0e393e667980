//! Each stage as a C++ function of one item or one cell, and the structs that carry values between them.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::tables::{member, parameters};

use crate::c::{Carrier, Dialect, Printer};
use crate::template::{indent, lines};
use crate::{Design, Layout, Loop, NodeId, Offset, Source, TableKind};

struct Cpp<'a>(&'a Design);

impl Dialect for Cpp<'_> {
    fn signed(&self, carrier: Carrier) -> &'static str {
        match carrier {
            Carrier::Narrow => "int32_t",
            Carrier::Wide => "int64_t",
        }
    }

    fn leading_zeros(&self, value: &str) -> String {
        format!("leading_zeros({value})")
    }

    fn input(&self, port: usize) -> String {
        let port = &self.0.inputs()[port];
        let width = parameters(port.format.width);
        format!("wrap<{width}>(input.{})", port.name)
    }

    fn read(&self, table: usize, word: usize, row: Option<&str>) -> String {
        let (name, row) = (member(self.0, table, word), row.unwrap_or("0"));
        let mask = self.0.screen().and_then(|screen| screen.mask);
        match self.0.tables()[table].kind {
            _ if mask.is_some_and(|mask| mask.source() == Source::Read { table, word }) => {
                format!("(is_flagged || tables.{name}[beat][lane] != 0)")
            }
            TableKind::Settings => format!("tables.{name}"),
            TableKind::Indexed => format!("tables.{name}[{row}]"),
            TableKind::PerCell => format!("tables.{name}[beat][lane]"),
            TableKind::Constant => format!("tables.{name}({row})"),
        }
    }

    fn neighbour(&self, node: NodeId, Offset { cells, lines }: Offset) -> String {
        format!("window.at(lane, {cells}, {lines}).n{}", node.index())
    }
}

/// The text of `Item` or of each `Cell`, and of the functions `stage0`, `stage1` and so on.
pub(super) fn functions(design: &Design) -> String {
    let printer = Printer {
        design,
        dialect: &Cpp(design),
    };
    match design.layout() {
        Layout::Items { .. } => printer.item_stages(),
        Layout::Image { .. } => lines(0..design.stages().len(), |stage| printer.cell_stage(stage)),
    }
}

impl Printer<'_, Cpp<'_>> {
    /// Each value passes through an integer of its proven width, which sizes the hardware.
    fn statements(&self, stage: usize) -> String {
        let (design, dialect) = (self.design, self.dialect);
        let is_loop = design.stages()[stage].body().is_some();
        let state = format!("item.state{}", stage.saturating_sub(usize::from(!is_loop)));
        let statement = |(id, node): (NodeId, &crate::Node)| {
            let value = self.definition(id, &state);
            let (width, integer) = (parameters(node.width()), dialect.signed(self.carrier(id)));
            self.declare(id, &format!("fit<{width}>({integer}({value}))"))
        };
        design.stage_nodes(stage).map(statement).collect()
    }

    fn field(&self, id: NodeId) -> String {
        let width = parameters(self.design.node(id).width());
        format!("Word<{width}> n{}", id.index())
    }

    fn results(&self, output: &str) -> String {
        let ports = self.design.outputs().iter().zip(self.design.results());
        let assign = |(port, &id): (&crate::Port, _)| {
            format!("{output}.{} = {};\n", port.name, self.value(id))
        };
        ports.map(assign).collect()
    }

    /// Declares those of the values that an item has kept from before this stage.
    fn recall(&self, stage: usize, values: impl Iterator<Item = NodeId>) -> String {
        let kept = self.design.made_before(stage, values);
        let declare = |id: NodeId| self.declare(id, &format!("item.n{}", id.index()));
        kept.into_iter().map(declare).collect()
    }

    fn item_stages(&self) -> String {
        let (design, shared) = (self.design, self.design.shared_nodes());
        let (mut fields, mut text) = (String::new(), String::new());
        for (stage, own) in design.stages().iter().enumerate() {
            let mut used = Vec::from_iter(design.stage_operands(stage));
            let mut ending = String::new();
            let ids = design.stage_nodes(stage).map(|(id, _)| id);
            for id in ids.filter(|id| shared[id.index()]) {
                _ = writeln!(fields, "{};", self.field(id));
                _ = writeln!(ending, "item.n{} = {};", id.index(), self.value(id));
            }
            if let Some(body) = own.body() {
                used.extend(body.next.iter().chain([&body.done]));
                text += &self.loop_entry(stage, body, &mut fields);
                ending += &self.set_state(stage, &body.next, body.done);
            }
            if stage + 1 == design.stages().len() {
                used.extend(design.results());
                ending += &self.results("item.output");
            }
            let input = if stage == 0 {
                "const Input &input, "
            } else {
                ""
            };
            text += &function(
                &format!("Stage {}.", own.name),
                &format!("inline void stage{stage}(const Tables &tables, {input}Item &item)"),
                &(self.recall(stage, used.into_iter()) + &self.statements(stage) + &ending),
                &["tables"],
            );
        }
        let fields = indent(&(fields + "Output output;\nbool is_done, is_last;"));
        format!(
            "// What an item carries from stage to stage.\nstruct Item {{\n{fields}\n}};\n{text}"
        )
    }

    fn loop_entry(&self, stage: usize, body: &Loop, fields: &mut String) -> String {
        for (index, (&initial, &next)) in body.initial.iter().zip(&body.next).enumerate() {
            let [first, later] = [initial, next].map(|id| self.design.node(id).width());
            let width = parameters(first.union(later));
            _ = writeln!(fields, "Word<{width}> state{stage}_{index};");
        }
        let used = body.initial.iter().copied().chain([body.skip]);
        function(
            "The state before the first pass.",
            &format!("inline void enter{stage}(Item &item)"),
            &(self.recall(stage, used) + &self.set_state(stage, &body.initial, body.skip)),
            &[],
        )
    }

    fn set_state(&self, stage: usize, values: &[NodeId], done: NodeId) -> String {
        let states = lines(values.iter().enumerate(), |(index, &id)| {
            format!("item.state{stage}_{index} = {};", self.value(id))
        });
        format!("{states}\nitem.is_done = {};\n", self.value(done))
    }

    fn cell_stage(&self, stage: usize) -> String {
        let design = self.design;
        let (cell, ending) = if stage + 1 == design.stages().len() {
            (
                format!("\nusing Cell{stage} = Output;\n"),
                self.results("cell"),
            )
        } else {
            let seen: BTreeSet<_> = design.neighbours(stage + 1).map(|(id, _)| id).collect();
            // An `ap_int` starts with no value, and an empty cell must be 0.
            let fields = lines(&seen, |&id| format!("{} = 0;", self.field(id)));
            (
                format!("\nstruct Cell{stage} {{\n{}\n}};\n", indent(&fields)),
                lines(seen, |id| {
                    format!("cell.n{} = {};", id.index(), self.value(id))
                }),
            )
        };
        let (template, source) = match stage {
            0 if design.screen().is_some() => ("", "const Input &input, bool is_flagged"),
            0 => ("", "const Input &input"),
            _ => ("template <class Cells>\n", "const Cells &window"),
        };
        let arguments =
            format!("const Tables &tables, int beat, int lane, {source}, Cell{stage} &cell");
        cell + &function(
            &format!("Stage {}.", design.stages()[stage].name),
            &format!("{template}inline void stage{stage}({arguments})"),
            &(self.statements(stage) + &ending),
            &["tables", "beat", "lane"],
        )
    }
}

/// `optional` are the arguments that a stage may have no use for.
fn function(comment: &str, head: &str, body: &str, optional: &[&str]) -> String {
    let unused: String = optional
        .iter()
        .map(|name| format!("(void){name};\n"))
        .collect();
    let body = indent(&format!("@MACRO@_HLS(inline)\n{unused}{body}"));
    format!("\n// {comment}\n{head} {{\n{body}\n}}\n")
}
