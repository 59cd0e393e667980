//! Prints a module, and all within it, as Verilog-2001.

use itertools::{Itertools, chain};

use super::{Binary, Body, Id, Module, Node, Part, RESET};
use crate::hardware::modules::{self, Library, Port, declaration, instance, source_line, wrapped};
use crate::template::{indent, lines};
use crate::{Error, SourceFile, names};

impl Module {
    /// One file for each module. This one is `top`, and the others' names start with that. Its clock
    /// is `aclk`. A `reset` of its own is not a port: it must have driven that of its instances.
    pub fn verilog(&self, top: &str, banner: &str) -> Result<Vec<SourceFile>, Error> {
        names::check_module(top)?;
        let signals = Printer::new(&self.0).names;
        let ports = self.0.outputs.iter().map(|(name, _)| name);
        let taken = signals.iter().chain(ports).map(String::as_str);
        names::check_free(top, "a signal of the top module", taken)?;
        let mut library = Library::new(top, banner.into());
        self.write(&mut library);
        Ok(library.files)
    }

    /// What [`Self::verilog`] calls it.
    pub fn name_under(&self, top: &str) -> String {
        match self.0.name.as_str() {
            "" => top.into(),
            own => format!("{top}_{own}"),
        }
    }

    fn write(&self, library: &mut Library) -> String {
        let (body, printer) = (&*self.0, Printer::new(&self.0));
        let (mut ports, is_top) = (body.ports(), body.name.is_empty());
        let clock = if is_top { "aclk" } else { "clock" };
        // The top module's clock takes the place of its reset.
        ports.splice(..usize::from(is_top), [Port::input(clock, 1)]);
        let sections = [
            printer.declarations(),
            printer.assignments(),
            printer.processes(clock),
            printer.instances(clock, library),
        ];
        library.add(modules::Module {
            name: body.name.clone(),
            header: format!("{}.\n{}", body.sentence, source_line(body.file)),
            ports,
            body: sections.iter().filter(|text| !text.is_empty()).join("\n\n"),
        })
    }
}

struct Printer<'a> {
    body: &'a Body,
    /// Empty for a net that is written out where it is used.
    names: Vec<String>,
}

impl<'a> Printer<'a> {
    fn new(body: &'a Body) -> Self {
        let mut uses = vec![0; body.nets.len()];
        for net in &body.nets {
            // Verilog slices only names, and parities name their operand many times.
            let weight = 1 + usize::from(matches!(net.node, Node::Slice(..) | Node::Parities(..)));
            net.node
                .operands()
                .into_iter()
                .for_each(|id| uses[id] += weight);
        }
        let (mut names, mut stems) = (Vec::<String>::new(), Vec::<String>::new());
        for (net, uses) in body.nets.iter().zip(uses) {
            let inherited = net.node.operands().into_iter().map(|id| &stems[id]);
            let stem = chain([&net.name], inherited).find(|stem| !stem.is_empty());
            let stem = stem.cloned().unwrap_or_default();
            let is_plain = matches!(net.node, Node::Constant(_) | Node::Slice(..))
                || matches!(net.node, Node::Not(id) if !names[id].is_empty() && net.bits == 1);
            let is_port = |name: &String| body.outputs.iter().any(|(port, _)| port == name);
            let wanted = match net.name.is_empty() {
                true if (uses < 2 || is_plain) && !matches!(net.node, Node::Parities(..)) => None,
                true => Some(format!("{stem}_x")),
                false if is_port(&stem) || names::is_keyword(&stem) => Some(format!("{stem}_q")),
                false => Some(stem.clone()),
            };
            let free = |wanted: String| {
                [wanted.clone()]
                    .into_iter()
                    .chain((2..).map(|n| format!("{wanted}{n}")))
                    .find(|name| !names.contains(name))
            };
            names.push(wanted.and_then(free).unwrap_or_default());
            stems.push(stem);
        }
        Self { body, names }
    }

    fn named(&self) -> impl Iterator<Item = (Id, &'a super::Net, &String)> {
        let nets = self.body.nets.iter().enumerate().zip(&self.names);
        nets.filter(|(_, name)| !name.is_empty())
            .map(|((id, net), name)| (id, net, name))
    }

    /// A net as an operand.
    fn term(&self, id: Id) -> String {
        match self.body.nets[id].node {
            Node::Binary(..) | Node::Select(..) if self.names[id].is_empty() => {
                format!("({})", self.formula(id))
            }
            _ => self.value(id),
        }
    }

    fn value(&self, id: Id) -> String {
        match self.names[id].is_empty() {
            true => self.formula(id),
            false => self.names[id].clone(),
        }
    }

    fn formula(&self, id: Id) -> String {
        let bits = self.body.nets[id].bits;
        match self.body.nets[id].node {
            Node::Constant(value @ ..256) => format!("{bits}'d{value}"),
            Node::Constant(value) => format!("{bits}'h{value:x}"),
            Node::Slice(whole, low) if bits == 1 => format!("{}[{low}]", self.names[whole]),
            Node::Slice(whole, low) => format!("{}[{}:{low}]", self.names[whole], low + bits - 1),
            Node::Join(ref parts) => {
                let mut parts = parts.iter().rev().map(|&part| self.value(part));
                format!("{{{}}}", parts.join(", "))
            }
            Node::Not(a) if self.term(a).starts_with('~') => format!("~({})", self.term(a)),
            Node::Not(a) => format!("~{}", self.term(a)),
            Node::Binary(op, a, b) => {
                let sign = ["&", "|", "^", "+", "-", "==", "<"][op as usize];
                let is_chain = matches!(self.body.nets[a].node, Node::Binary(own, ..) if own == op && (op as usize) < Binary::Add as usize);
                let left = if is_chain { Self::value } else { Self::term };
                format!("{} {sign} {}", left(self, a), self.term(b))
            }
            Node::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|id| self.term(id));
                format!("{condition} ? {a} : {b}")
            }
            Node::Parities(a, ref masks) => {
                let parity = |mask: &Vec<u64>| {
                    let digits =
                        String::from_iter(mask.iter().rev().map(|word| format!("{word:016x}")));
                    let digits =
                        &digits[digits.len() - self.body.nets[a].bits.div_ceil(4) as usize..];
                    format!("^({} & {}'h{digits})", self.term(a), self.body.nets[a].bits)
                };
                let parities = masks.iter().rev().map(parity).join(",\n    ");
                format!("{{\n    {parities}\n}}")
            }
            _ => unreachable!("every other net has a name"),
        }
    }

    fn declarations(&self) -> String {
        let mut declared = Vec::new();
        for (_, net, name) in self.named() {
            match net.node {
                Node::Register(_) | Node::Read { .. } => {
                    modules::declare(&mut declared, "reg", net.bits, name)
                }
                Node::Pin(..) => modules::declare(&mut declared, "wire", net.bits, name),
                _ => {}
            }
        }
        let rams = self.body.rams.iter().map(|ram| {
            let declared = declaration("reg", ram.bits, &ram.name);
            format!("{}{declared} [0:{}];", ram.style.attribute(), ram.rows - 1)
        });
        lines(declared.into_iter().chain(rams), |line| wrapped(&line))
    }

    fn assignments(&self) -> String {
        let computed = self.named().filter(|(_, net, _)| {
            matches!(net.node, Node::Constant(_)) || !net.node.operands().is_empty()
        });
        let wires = computed.map(|(id, net, name)| {
            let declared = declaration("wire", net.bits, name);
            format!("{declared} = {};", self.formula(id))
        });
        let outputs = self
            .body
            .outputs
            .iter()
            .map(|(name, id)| format!("assign {name} = {};", self.value(*id)));
        lines(wires.chain(outputs), |text| lines(text.lines(), wrapped))
    }

    fn processes(&self, clock: &str) -> String {
        let statement = |condition: Option<Id>, text: String| {
            let guard = condition.map_or(String::new(), |id| format!("if ({}) ", self.value(id)));
            lines(format!("{guard}{text};").lines(), wrapped)
        };
        let (mut statements, mut resets) = (Vec::new(), Vec::new());
        let row =
            |ram: usize, address| format!("{}[{}]", self.body.rams[ram].name, self.value(address));
        for (index, ram) in self.body.rams.iter().enumerate() {
            let [enable, address, data] = ram.write;
            let text = format!("{} <= {}", row(index, address), self.value(data));
            statements.push(statement(Some(enable), text));
        }
        for (_, net, name) in self.named() {
            match net.node {
                Node::Read {
                    ram,
                    address,
                    enable,
                } => statements.push(statement(
                    enable,
                    format!("{name} <= {}", row(ram, address)),
                )),
                Node::Register(ref updates) => updates.iter().for_each(|&(condition, value)| {
                    let text = format!("{name} <= {}", self.value(value));
                    match condition {
                        Some(RESET) => resets.push(statement(None, text)),
                        _ => statements.push(statement(condition, text)),
                    }
                }),
                _ => {}
            }
        }
        if !resets.is_empty() {
            let resets = indent(&resets.join("\n"));
            statements.push(format!("if (reset) begin\n{resets}\nend"));
        }
        match statements.is_empty() {
            true => String::new(),
            false => format!(
                "always @(posedge {clock}) begin\n{}\nend",
                indent(&statements.join("\n"))
            ),
        }
    }

    fn instances(&self, clock: &str, library: &mut Library) -> String {
        let mut texts = Vec::new();
        for (index, placed) in self.body.instances.iter().enumerate() {
            let mut connections = vec![("clock".into(), clock.into())];
            for port in placed.part.ports() {
                let net = match self.body.pin(index, &port.name) {
                    _ if port.is_input() => self.value(placed.input(&port.name)),
                    Some(pin) => self.names[pin].clone(),
                    None => {
                        let unused = format!("{}_{}_unused", placed.name, port.name);
                        texts.push(declaration("wire", port.bits, &unused) + ";");
                        unused
                    }
                };
                connections.push((port.name, net));
            }
            let module = match &placed.part {
                Part::Module(module) => module.write(library),
                Part::Datapath(kind, hardware) => {
                    library.once(kind, |library| hardware.write_datapath(library))
                }
            };
            texts.push(instance(&module, &placed.name, &connections) + "\n");
        }
        texts.join("\n")
    }
}
