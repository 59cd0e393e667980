//! Writes rust-hdl blocks as Verilog modules.
//!
//! rust-hdl prints the statements, but would put all of them into one process, the clocks' among them.
//! Here a signal that is assigned once is a wire, and a child's input is connected where it is used.

use itertools::Itertools;

use rust_hdl_core::prelude::*;
use rust_hdl_core::verilog_gen::verilog_combinatorial;

use crate::hardware::modules::{Library, Module, Port, declaration, instance};

/// A block, as a probe sees it.
#[derive(Default)]
struct Scope {
    name: String,
    /// The module's name, and its header.
    title: Option<(String, String)>,
    signals: Vec<Signal>,
    children: Vec<Scope>,
    code: Verilog,
}

struct Signal {
    name: String,
    kind: AtomKind,
    bits: u32,
    constant: VerilogLiteral,
}

/// The blocks that are open, with the innermost last.
struct Scopes(Vec<Scope>);

/// Adds the modules of `top` and of all within it. Gives its name, and those of its own signals.
pub(in crate::hardware) fn write(top: &dyn Block, library: &mut Library) -> (String, Vec<String>) {
    let mut scopes = Scopes(vec![Scope::default()]);
    top.accept("", &mut scopes);
    let (module, signals) = scopes.innermost().children[0].module(library);
    (library.add(module), signals)
}

impl Scopes {
    fn innermost(&mut self) -> &mut Scope {
        self.0.last_mut().expect("the outermost is never closed")
    }
}

impl Probe for Scopes {
    fn visit_start_scope(&mut self, name: &str, node: &dyn Block) {
        self.0.push(Scope {
            name: name.replace('$', "_"),
            code: node.hdl(),
            ..Scope::default()
        });
    }

    fn visit_start_namespace(&mut self, title: &str, _: &dyn Block) {
        let parts = title.split_once('\n');
        self.innermost().title = parts.map(|(name, header)| (name.into(), header.into()));
    }

    fn visit_atom(&mut self, name: &str, atom: &dyn Atom) {
        self.innermost().signals.push(Signal {
            name: name.replace('$', "_"),
            kind: atom.kind(),
            bits: atom.bits() as u32,
            constant: atom.verilog(),
        });
    }

    fn visit_end_scope(&mut self, _: &str, _: &dyn Block) {
        let closed = self.0.pop();
        self.innermost().children.extend(closed);
    }
}

/// A block's code, sorted by how it drives its signals.
#[derive(Default)]
struct Statements {
    /// Each signal that has one plain assignment, with its expression.
    wires: Vec<(String, String)>,
    rest: String,
}

impl Statements {
    fn of(code: &Verilog) -> Self {
        let rest = match code {
            Verilog::Combinatorial(block) => {
                return Self::of_process(&verilog_combinatorial(block).replace('$', "_"));
            }
            Verilog::Custom(code) | Verilog::Wrapper(Wrapper { code, .. }) => code.clone(),
            Verilog::Empty | Verilog::Blackbox(_) => String::new(),
        };
        let wires = Vec::new();
        Self { wires, rest }
    }

    fn of_process(text: &str) -> Self {
        fn assignment(line: &str) -> Option<(&str, &str)> {
            line.trim().strip_suffix(';')?.split_once(" = ")
        }
        let counts = text
            .lines()
            .filter_map(assignment)
            .counts_by(|(target, _)| target);
        let (mut wires, mut rest) = (Vec::new(), Vec::new());
        for line in text.trim_end().lines() {
            let is_nested = line.starts_with("     ");
            match assignment(line).filter(|(target, _)| !is_nested && counts[target] == 1) {
                Some((target, value)) => wires.push((target.into(), value.into())),
                None => rest.push(line),
            }
        }
        let rest = match wires.len() == counts.len() {
            true => String::new(),
            false => rest.join("\n"),
        };
        Self { wires, rest }
    }

    fn take_wire(&mut self, name: &str) -> Option<String> {
        let position = self.wires.iter().position(|(target, _)| target == name)?;
        Some(self.wires.remove(position).1)
    }
}

impl Scope {
    /// With the names that it declares.
    fn module(&self, library: &mut Library) -> (Module, Vec<String>) {
        let mut statements = Statements::of(&self.code);
        let (mut ports, mut declared, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for signal in &self.signals {
            let is_wire = matches!(self.code, Verilog::Wrapper(_))
                || statements.wires.iter().any(|wire| wire.0 == signal.name);
            let (name, bits) = (signal.name.clone(), signal.bits);
            match (signal.kind, is_wire) {
                (AtomKind::InputParameter, _) => ports.push(Port::input(&name, bits)),
                (AtomKind::OutputParameter, true) => ports.push(Port::output(&name, bits)),
                (AtomKind::OutputParameter, false) => {
                    ports.push(Port::new("output reg", &name, bits))
                }
                (AtomKind::Constant, _) => {
                    declared.push(("localparam", bits, name, format!(" = {}", signal.constant)))
                }
                (_, true) => declared.push(("wire", bits, name, String::new())),
                (_, false) => declared.push(("reg", bits, name, String::new())),
            }
        }
        for child in &self.children {
            let mut connections = Vec::new();
            for signal in child.signals.iter().filter(|own| own.kind.is_parameter()) {
                let stub = format!("{}_{}", child.name, signal.name);
                let net = statements.take_wire(&stub).unwrap_or_else(|| {
                    let is_wire = signal.kind == AtomKind::OutputParameter && child.title.is_some();
                    let kind = if is_wire { "wire" } else { "reg" };
                    declared.push((kind, signal.bits, stub.clone(), String::new()));
                    stub
                });
                connections.push((signal.name.clone(), net));
            }
            parts.push(child.placed(&connections, library));
        }
        let declare = |(kind, bits, name, value): &(&str, u32, String, String)| {
            format!("{}{value};\n", declaration(kind, *bits, name))
        };
        let assign = |(target, value): &(_, _)| format!("assign {target} = {value};\n");
        let own = [
            declared.iter().map(declare).collect(),
            statements.wires.iter().map(assign).collect(),
            statements.rest,
        ];
        let parts = own.iter().chain(&parts).map(|part| part.trim_end());
        let body = parts.filter(|part| !part.is_empty()).join("\n\n");
        let names = (ports.iter().map(|port| port.name.clone()))
            .chain(declared.into_iter().map(|(_, _, name, _)| name))
            .collect();
        let (name, header) = self.title.clone().unwrap_or_default();
        let module = Module {
            name,
            header,
            ports,
            body,
        };
        (module, names)
    }

    /// An instance of its module. A register has none, and gives its statements, one to a line.
    fn placed(&self, connections: &[(String, String)], library: &mut Library) -> String {
        if self.title.is_some() {
            let (module, _) = self.module(library);
            return instance(&library.add(module), &self.name, connections);
        }
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let connect = |piece: &str| {
            let (word, end) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
            let connection = connections.iter().find(|(port, _)| port == word);
            connection.map_or(word, |(_, net)| net).to_owned() + end
        };
        let statement = |text: &str| {
            let line = text.split_whitespace().join(" ") + "\n";
            String::from_iter(line.split_inclusive(|c| !is_in_word(c)).map(connect))
        };
        let code = Statements::of(&self.code).rest;
        code.split("\n\n").map(statement).collect()
    }
}
