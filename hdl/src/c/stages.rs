//! The statements of each kind of stage, for one item.

use std::fmt::Write;

use super::expression::{Operand, expression, literal};
use super::{Carrier, Dialect};
use crate::template::indent;
use crate::{Design, Loop, NodeId, Source};

pub(crate) struct Printer<'a, D> {
    pub design: &'a Design,
    pub dialect: &'a D,
}

impl<D: Dialect> Printer<'_, D> {
    /// The variable or the literal that has a node's value.
    pub fn value(&self, id: NodeId) -> String {
        let node = self.design.node(id);
        if let Source::Constant(value) = node.source {
            return literal(value);
        }
        let legal = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let name = String::from_iter(node.name.chars().map(legal));
        format!("n{}_{name}", id.index())
    }

    pub fn carrier(&self, id: NodeId) -> Carrier {
        Carrier::of(self.design.node(id).width())
    }

    pub fn declare(&self, id: NodeId, value: &str) -> String {
        let integer = self.dialect.signed(self.carrier(id));
        format!("const {integer} {} = {value};\n", self.value(id))
    }

    /// It expects the values that it takes from earlier stages to be in scope.
    pub fn stage(&self, stage: usize) -> String {
        let own = &self.design.stages()[stage];
        let statements = match own.body() {
            Some(body) => self.iteration(stage, body),
            None => self.nodes(stage, stage.saturating_sub(1)),
        };
        format!("// Stage {}.\n{statements}", own.name)
    }

    /// The expression that computes a node. The state variables' names start with `state`.
    pub fn definition(&self, id: NodeId, state: &str) -> String {
        let node = self.design.node(id);
        let operand = |&id: &NodeId| Operand {
            text: self.value(id),
            range: self.design.node(id).range,
        };
        let operands: Vec<_> = node.operands.iter().map(operand).collect();
        match node.source {
            Source::Constant(value) => literal(value),
            Source::Input(port) => self.dialect.input(port),
            Source::Apply(op) => expression(self.dialect, op, &operands, self.carrier(id)),
            Source::Read { table, word } => {
                let row = operands.first().map(|row| row.text.as_str());
                self.dialect.read(table, word, row)
            }
            Source::State(index) => format!("{state}_{index}"),
            Source::Neighbour(offset) => self.dialect.neighbour(node.operands[0], offset),
        }
    }

    /// `looped` is the stage whose state is meant.
    fn nodes(&self, stage: usize, looped: usize) -> String {
        let state = format!("state{looped}");
        let statement = |id| {
            let declaration = self.declare(id, &self.definition(id, &state));
            self.dialect.statement(id, declaration)
        };
        let order = self.dialect.order(self.design, stage);
        order.into_iter().map(statement).collect()
    }

    fn iteration(&self, stage: usize, body: &Loop) -> String {
        let (mut text, mut pass) = (String::new(), self.nodes(stage, stage));
        for (index, (&initial, &next)) in body.initial.iter().zip(&body.next).enumerate() {
            let carrier = self.carrier(initial).max(self.carrier(next));
            let (integer, first) = (self.dialect.signed(carrier), self.value(initial));
            _ = writeln!(text, "{integer} state{stage}_{index} = {first};");
            _ = writeln!(pass, "state{stage}_{index} = {};", self.value(next));
        }
        _ = writeln!(pass, "done = {};", self.value(body.done));
        let (skip, cap, pass) = (self.value(body.skip), body.cap, indent(&pass));
        // `done` includes the cap. Counting as well gives a hardware compiler its bound.
        text + &format!(
            "for (int pass = 0, done = {skip}; pass < {cap} && !done; pass++) {{\n{pass}\n}}\n"
        )
    }
}
