//! The declarations and processes of one module's own nets.

use std::collections::{BTreeMap, HashSet};

use super::cut::Share;
use super::expressions::{Scope, literal};
use super::forms::Form;
use super::names::Named;
use crate::Width;
use crate::hardware::modules::{Library, declaration, declare, wrapped};
use crate::hardware::netlist::{Driver, InputPin, MemoryId, NetId};
use crate::hardware::shifter::Shifter;
use crate::template::{indent, lines};

/// Icarus is several times slower with a process for each register, and Yosys with one for all.
const REGISTERS_IN_A_PROCESS: usize = 40;

struct Body<'a> {
    scope: &'a Scope<'a>,
    share: &'a Share,
    library: &'a mut Library,
    lines: Vec<String>,
    memories: HashSet<MemoryId>,
    /// Clocked statements, by the net after whose declaration they can be printed.
    waiting: BTreeMap<NetId, Vec<Statement>>,
    process: Vec<Statement>,
}

struct Statement {
    condition: Option<String>,
    text: String,
    /// Tools recognise a memory best in a process of its own.
    is_memory: bool,
}

pub(super) fn body(scope: &Scope, share: &Share, library: &mut Library) -> String {
    let mut body = Body {
        scope,
        share,
        library,
        lines: Vec::new(),
        memories: HashSet::new(),
        waiting: BTreeMap::new(),
        process: Vec::new(),
    };
    for &net in &share.own {
        if scope.forms.of(net) == Form::Named {
            body.net(net);
        }
        body.release(net);
    }
    body.release(NetId(usize::MAX));
    body.end_process();
    lines(&body.lines, |line| wrapped(line))
}

impl Body<'_> {
    fn net(&mut self, id: NetId) {
        let (scope, netlist) = (self.scope, self.scope.netlist);
        let (net, name) = (&netlist.nets[id.0], scope.name(id));
        let bits = net.width.bits;
        match net.driver {
            Driver::Pin {
                pin: InputPin::Data,
                offset,
            } => self.wire(id, format!("in_data[{}:{offset}]", offset + bits - 1)),
            Driver::Constant(_) | Driver::Pin { .. } => {}
            Driver::Logic(..) => {
                let (rows, value) = match Shifter::of(netlist, id) {
                    Some(shifter) => scope.shifter(id, &shifter, self.library),
                    None => (Vec::new(), scope.expression(id, bits)),
                };
                self.lines.extend(rows);
                self.wire(id, value);
            }
            Driver::Register {
                input,
                enable,
                reset,
            } => {
                self.register(id);
                if netlist.lasting.contains(&id) {
                    (self.lines).push(format!("initial {name} = {};", literal(0, bits)));
                }
                let (next, condition) = match self.share.operands.contains(&id) {
                    true => (
                        format!("{name}_next"),
                        enable.map(|_| format!("{name}_load")),
                    ),
                    false => (scope.whole(input, bits), self.condition(enable)),
                };
                let nets = [id, input, enable.unwrap_or(id)];
                self.clocked(nets, condition, format!("{name} <= {next};"));
                if let Some(value) = reset {
                    let clear = format!("{name} <= {};", literal(value, bits));
                    self.clocked(nets, Some("reset".into()), clear);
                }
            }
            Driver::Read {
                memory,
                address,
                enable,
            } => {
                if self.memories.insert(memory) {
                    self.memory(memory, id);
                }
                self.register(id);
                let text = format!("{name} <= {};", self.row(memory, address));
                let nets = [id, address, enable.unwrap_or(id)];
                self.clocked(nets, self.condition(enable), text).is_memory = true;
            }
        }
    }

    fn wire(&mut self, id: NetId, value: String) {
        let (name, bits) = (self.scope.name(id), self.scope.netlist.width(id).bits);
        self.lines.push(match self.share.outputs.contains(&id) {
            true => format!("assign {name} = {value};"),
            false => format!("{} = {value};", declaration("wire", bits, name)),
        });
    }

    fn register(&mut self, id: NetId) {
        if !self.share.outputs.contains(&id) {
            let bits = self.scope.netlist.width(id).bits;
            declare(&mut self.lines, "reg", bits, self.scope.name(id));
        }
    }

    /// Declares a memory before its first read, with its contents or its write port.
    fn memory(&mut self, id: MemoryId, read: NetId) {
        let scope = self.scope;
        let memory = &scope.netlist.memories[id.0];
        let name = &scope.names[&Named::Memory(id)];
        let style = match memory.is_block_rom() {
            true => "(* rom_style = \"block\" *) ",
            false => memory.style.attribute(),
        };
        let (bits, last) = (memory.width.bits, memory.rows.max(2) - 1);
        let declared = declaration("reg", bits, name);
        self.lines.push(format!("{style}{declared} [0:{last}];"));
        if !memory.constants.is_empty() {
            let row = |(row, &value)| format!("{name}[{row}] = {};", literal(value, bits));
            let rows = Vec::from_iter(memory.constants.iter().enumerate().map(row));
            self.lines.push("initial begin".into());
            (self.lines).extend(rows.chunks(4).map(|rows| indent(&rows.join(" "))));
            self.lines.push("end".into());
        }
        if let Some([enable, address, data]) = memory.write {
            let nets = [read, enable, address, data];
            let (row, data) = (self.row(id, address), scope.whole(data, bits));
            let condition = self.condition(Some(enable));
            (self.clocked(nets, condition, format!("{row} <= {data};"))).is_memory = true;
        }
    }

    fn row(&self, memory: MemoryId, address: NetId) -> String {
        let bits = Width::to_index(self.scope.netlist.memories[memory.0].rows).bits;
        let name = &self.scope.names[&Named::Memory(memory)];
        format!("{name}[{}]", self.scope.whole(address, bits))
    }

    fn condition(&self, enable: Option<NetId>) -> Option<String> {
        let enable = enable.filter(|&net| self.scope.netlist.value(net) != Some(1));
        enable.map(|net| self.scope.whole(net, 1))
    }

    /// A statement waits until those of its `nets` that are the module's own have been declared.
    fn clocked<const N: usize>(
        &mut self,
        nets: [NetId; N],
        condition: Option<String>,
        text: String,
    ) -> &mut Statement {
        let is_own = |net: &NetId| self.share.own.binary_search(net).is_ok();
        let last = nets.into_iter().filter(is_own).fold(nets[0], NetId::max);
        self.waiting.entry(last).or_default().push_mut(Statement {
            condition,
            text,
            is_memory: false,
        })
    }

    fn release(&mut self, declared: NetId) {
        while let Some(first) =
            (self.waiting.first_entry()).filter(|first| *first.key() <= declared)
        {
            for statement in first.remove() {
                match statement.is_memory {
                    true => {
                        (self.lines).push(format!("always @(posedge clock) {}", statement.alone()))
                    }
                    false => self.process.push(statement),
                }
            }
        }
        if self.process.len() >= REGISTERS_IN_A_PROCESS {
            self.end_process();
        }
    }

    /// Statements stand together under their condition. The reset comes last, and so overrides them.
    fn end_process(&mut self) {
        let mut statements = std::mem::take(&mut self.process);
        if statements.is_empty() {
            return;
        }
        let is_reset = |own: &Statement| own.condition.as_deref() == Some("reset");
        statements.sort_by_key(|own| (is_reset(own), own.condition.clone()));
        self.lines
            .extend(["", "always @(posedge clock) begin"].map(String::from));
        for group in statements.chunk_by(|a, b| a.condition == b.condition) {
            match &group[0].condition {
                Some(condition) if group.len() > 1 => {
                    self.lines.push(format!("    if ({condition}) begin"));
                    (self.lines).extend(group.iter().map(|own| format!("        {}", own.text)));
                    self.lines.push("    end".into());
                }
                _ => (self.lines).extend(group.iter().map(|own| indent(&own.alone()))),
            }
        }
        self.lines.extend(["end", ""].map(String::from));
    }
}

impl Statement {
    fn alone(&self) -> String {
        match &self.condition {
            Some(condition) => format!("if ({condition}) {}", self.text),
            None => self.text.clone(),
        }
    }
}
