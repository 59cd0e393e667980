//! Prints a netlist as Verilog-2001, with a module for each of its blocks.

mod body;
mod cut;
mod expressions;
mod forms;
mod functions;
mod names;
mod shifters;

use std::collections::HashSet;

use cut::Cut;
use expressions::{Scope, literal};
use forms::{Form, Forms};
use itertools::Itertools;
use names::Named;

use super::demand::demanded_bits;
use super::modules::{Library, Module, Port, declare, instance, source_line, wrapped};
use super::netlist::{Block, BlockId, Blocks, Driver, InputPin, Net, NetId, Netlist, OutputPin};
use super::shifter::Shifter;
use crate::names::identifier;
use crate::template::lines;
use crate::{Format, Width};

struct Printer<'a> {
    netlist: &'a Netlist,
    cut: &'a Cut,
    forms: &'a Forms<'a>,
    demand: &'a [u64],
    library: &'a mut Library,
}

/// What is on a port, seen from outside.
enum Connection {
    Clocking(&'static str),
    Net(NetId),
    /// The next value of this register.
    Operand(NetId),
    /// When a register takes its next value.
    Load(NetId),
}

/// Gives the body of the root's module, and adds the others to the library. `data_bits` is the width
/// of the output beat, whose gaps are filled with zeros.
pub(super) fn print(netlist: &Netlist, data_bits: u32, library: &mut Library) -> String {
    let cut = Cut::new(netlist);
    let mut printer = Printer {
        netlist,
        forms: &Forms::new(netlist, &cut),
        cut: &cut,
        demand: &demanded_bits(netlist),
        library,
    };
    let scope = printer.scope(Blocks::ROOT);
    let (body, _) = printer.body(Blocks::ROOT, &scope);
    format!("{body}\n\n{}", outputs(&scope, data_bits))
}

impl<'a> Printer<'a> {
    /// Those with something that an output depends on.
    fn children(&self, block: BlockId) -> impl Iterator<Item = BlockId> + use<'a> {
        let (children, shares) = (&self.netlist.blocks[block].children, &self.cut.shares);
        (children.iter().copied()).filter(|child| !shares[child.0].outputs.is_empty())
    }

    fn scope(&self, block: BlockId) -> Scope<'a> {
        let (netlist, shares) = (self.netlist, &self.cut.shares);
        let share = &shares[block.0];
        let own = (share.own.iter()).filter(|&&net| self.forms.of(net) == Form::Named);
        let from_children = (self.children(block)).flat_map(|child| &shares[child.0].outputs);
        let nets = own.clone().chain(&share.inputs).chain(from_children);
        let rows = own.clone().flat_map(|&net| {
            let rows = Shifter::of(netlist, net).map(|own| own.rows(netlist, self.demand[net.0]));
            (rows.into_iter().flatten()).map(move |row| Named::Row(net, row.chosen_by.start))
        });
        let memories = own.filter_map(|net| match netlist.nets[net.0].driver {
            Driver::Read { memory, .. } => Some(Named::Memory(memory)),
            _ => None,
        });
        let reserved = ["clock", "reset"].into_iter().chain(functions::LOCALS);
        let mut taken = HashSet::from_iter(reserved.map(String::from));
        let instance = |child| identifier(&format!("{}_inst", netlist.blocks[child].name));
        taken.extend(self.children(block).map(instance));
        let mut pins = Vec::new();
        if block == Blocks::ROOT {
            for &net in &share.own {
                if let Driver::Pin { pin, .. } = netlist.nets[net.0].driver {
                    taken.insert(pin.name().into());
                    if pin != InputPin::Data {
                        pins.push((Named::Net(net), pin.name().into()));
                    }
                }
            }
            taken.extend(netlist.outputs.iter().map(|own| own.pin.name().into()));
        }
        let things = nets.map(|&net| Named::Net(net)).chain(memories).chain(rows);
        let mut names = names::assign(netlist, block, things, taken);
        names.extend(pins);
        Scope {
            netlist,
            forms: self.forms,
            demand: self.demand,
            names,
        }
    }

    /// With which of the clock and the reset it needs.
    fn body(&mut self, block: BlockId, scope: &Scope) -> (String, Vec<&'static str>) {
        let (netlist, share) = (self.netlist, &self.cut.shares[block.0]);
        let mut clocking = Vec::new();
        for net in &share.own {
            clocking.extend(match netlist.nets[net.0].driver {
                Driver::Register { reset: Some(_), .. } => &["clock", "reset"][..],
                Driver::Register { .. } | Driver::Read { .. } => &["clock"],
                _ => &[],
            });
        }
        let (mut wires, mut instances) = (Vec::new(), String::new());
        for child in self.children(block) {
            for &net in self.cut.shares[child.0].outputs.difference(&share.outputs) {
                declare(&mut wires, "wire", netlist.width(net).bits, scope.name(net));
            }
            let (module, ports) = self.module(child);
            let connect = |(port, connection)| match connection {
                Connection::Clocking(name) => {
                    clocking.push(name);
                    (port, name.into())
                }
                Connection::Net(net) => (port, scope.name(net).into()),
                Connection::Load(enable) => (port, scope.whole(enable, 1)),
                Connection::Operand(net) => {
                    let next = netlist.driver(net).inputs()[0];
                    (port, scope.whole(next, netlist.width(net).bits))
                }
            };
            let connections = Vec::from_iter(ports.into_iter().map(connect));
            let child = &netlist.blocks[child];
            let instance = instance(&module, &identifier(&child.name), &connections);
            instances += &format!("\n{}{instance}\n", remark(child));
        }
        clocking.sort();
        clocking.dedup();
        let functions = functions::bit_length_functions(netlist, &share.own);
        let wires = lines(&wires, |line| wrapped(line));
        let parts = [
            functions,
            wires,
            body::body(scope, share, self.library),
            instances,
        ];
        let parts = parts.iter().map(|part| part.trim_matches('\n'));
        let text = parts.filter(|part| !part.is_empty()).join("\n\n");
        (text, clocking)
    }

    /// Adds a block's module to the library. Gives its name and its ports.
    fn module(&mut self, id: BlockId) -> (String, Vec<(String, Connection)>) {
        let (netlist, share, scope) = (self.netlist, &self.cut.shares[id.0], self.scope(id));
        let (body, clocking) = self.body(id, &scope);
        let (mut ports, mut connections) = (Vec::new(), Vec::new());
        let mut add = |mut port: Port, connection| {
            if let Connection::Net(net) | Connection::Operand(net) = connection {
                port.comment = format_of(&netlist.nets[net.0]);
            }
            connections.push((port.name.clone(), connection));
            ports.push(port);
        };
        for name in clocking {
            add(Port::input(name, 1), Connection::Clocking(name));
        }
        for &net in &share.operands {
            let [next, load] = ["next", "load"].map(|part| format!("{}_{part}", scope.name(net)));
            let bits = netlist.width(net).bits;
            add(Port::input(&next, bits), Connection::Operand(net));
            if let &Driver::Register {
                enable: Some(enable),
                ..
            } = netlist.driver(net)
            {
                add(Port::input(&load, 1), Connection::Load(enable));
            }
        }
        for &net in share.inputs.iter().chain(&share.outputs) {
            let (name, bits) = (scope.name(net), netlist.width(net).bits);
            let port = match (share.own.binary_search(&net), netlist.driver(net)) {
                _ if share.inputs.contains(&net) => Port::input(name, bits),
                (Ok(_), Driver::Register { .. } | Driver::Read { .. }) => {
                    Port::new("output reg", name, bits)
                }
                _ => Port::output(name, bits),
            };
            add(port, Connection::Net(net));
        }
        let block = &netlist.blocks[id];
        let latency =
            (block.cycles).map(|[first, last]| format!("\nLatency: {} cycle(s)", last - first));
        let (sentence, source) = (&block.sentence, source_line(block.file));
        let module = Module {
            name: identifier(&block.module),
            header: format!("{sentence}.\n{source}{}", latency.unwrap_or_default()),
            ports,
            body,
        };
        (self.library.add(module), connections)
    }
}

/// The comment above an instance.
fn remark(block: &Block) -> String {
    match block.cycles {
        _ if block.is_unit() => {
            let turns = Vec::from_iter(block.turns.iter().map(|name| identifier(name)));
            lines(turns.chunks(4), |names| {
                format!("// In turn: {}", names.join(", "))
            }) + "\n"
        }
        Some([first, last]) => format!("// Cycles {first} to {last} of the stage\n"),
        None => String::new(),
    }
}

/// A net that values take turns on has no binary point of its own.
fn format_of(net: &Net) -> String {
    match (net.width, net.fraction) {
        (Width::BIT, _) => String::new(),
        (width, Some(fraction)) => Format { width, fraction }.to_string(),
        (width, None) => if width.signed { "signed" } else { "unsigned" }.into(),
    }
}

fn outputs(scope: &Scope, data_bits: u32) -> String {
    let (mut text, mut fields, mut end) = (String::new(), Vec::new(), 0);
    for output in &scope.netlist.outputs {
        let value = scope.operand(output.net, output.bits, None);
        if output.pin == OutputPin::Data {
            fields.extend((output.offset > end).then(|| literal(0, output.offset - end)));
            fields.push(value);
            end = output.offset + output.bits;
        } else {
            text += &format!("assign {} = {value};\n", output.pin.name());
        }
    }
    fields.extend((data_bits > end).then(|| literal(0, data_bits - end)));
    fields.reverse();
    let (name, fields) = (OutputPin::Data.name(), fields.join(",\n    "));
    format!("{text}assign {name} = {{\n    {fields}\n}};\n")
}
