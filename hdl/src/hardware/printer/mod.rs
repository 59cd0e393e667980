//! Prints a netlist as the body of a Verilog-2001 module.

mod expressions;
mod functions;

use std::collections::BTreeMap;

use super::demand::demanded_bits;
use super::netlist::{Driver, InputPin, Memory, NetId, Netlist, OutputPin};
use crate::Width;

/// Icarus is several times slower with a process for each register, and Yosys with one for all.
const REGISTERS_IN_A_PROCESS: usize = 40;

struct Printer<'a> {
    netlist: &'a Netlist,
    demand: Vec<u64>,
    text: String,
    /// Statements that wait for their process.
    registers: Vec<String>,
}

/// `data_bits` is the width of the output beat, whose gaps are filled with zeros.
pub(crate) fn print(netlist: &Netlist, data_bits: u32) -> String {
    let live_nets = netlist.live().0;
    let mut printer = Printer {
        netlist,
        demand: demanded_bits(netlist),
        text: String::new(),
        registers: Vec::new(),
    };
    printer.line(
        "// Rounding and slicing drop bits on purpose.\n/* verilator lint_off UNUSEDSIGNAL */",
    );
    printer.bit_length_functions(&live_nets);

    // A clocked statement is printed once all the nets in it have been declared.
    let mut statements: BTreeMap<usize, Vec<(String, bool)>> = BTreeMap::new();
    let mut declared = vec![false; netlist.memories.len()];
    let mut sections = netlist.sections.iter().peekable();
    for (id, net) in netlist
        .nets
        .iter()
        .enumerate()
        .filter(|&(id, _)| live_nets[id])
    {
        let mut heading = None;
        while let Some((_, text)) = sections.next_if(|(first, _)| first.0 <= id) {
            heading = Some(text);
        }
        if heading.is_some() || printer.registers.len() >= REGISTERS_IN_A_PROCESS {
            printer.process();
        }
        if let Some(heading) = heading {
            printer.line(&format!("\n// ---- {heading}"));
        }
        let is_memory = matches!(net.driver, Driver::Read { .. });
        let mut clocked = |nets: &[NetId], statement: String| {
            let last = nets.iter().map(|net| net.0).fold(id, usize::max);
            statements
                .entry(last)
                .or_default()
                .push((statement, is_memory));
        };
        let (name, bits) = (&net.name, net.width.bits);
        let kind = |kind: &str| format!("{kind} [{}:0] {name}", bits - 1);
        match net.driver {
            Driver::Constant(_) => {}
            Driver::Pin { pin, offset } => {
                printer.line(&format!(
                    "{} = {};",
                    kind("wire"),
                    input_slice(pin, offset, bits)
                ));
            }
            Driver::Logic(op, ref operands) => {
                printer.line(&format!(
                    "{} = {};",
                    kind("wire"),
                    printer.expression(NetId(id), op, operands)
                ));
            }
            Driver::Register {
                input,
                enable,
                reset,
            } => {
                let is_lasting = netlist.lasting.contains(&NetId(id));
                let initial = is_lasting.then(|| format!(" = {}", literal(0, bits)));
                printer.line(&format!("{}{};", kind("reg "), initial.unwrap_or_default()));
                let clear = reset
                    .map(|value| format!("if (reset) {name} <= {}; else ", literal(value, bits)));
                let load = format!(
                    "{}{name} <= {};",
                    printer.guard(enable),
                    printer.fit(input, bits)
                );
                clocked(&net.driver.inputs(), clear.unwrap_or_default() + &load);
            }
            Driver::Read {
                memory: memory_id,
                address,
                enable,
            } => {
                let memory = &netlist.memories[memory_id.0];
                if !std::mem::replace(&mut declared[memory_id.0], true) {
                    printer.declare(memory);
                    if let Some(write) = memory.write {
                        let (row, data) = (
                            printer.row(memory, write.address),
                            printer.fit(write.data, bits),
                        );
                        let guard = printer.guard(Some(write.enable));
                        clocked(
                            &[write.enable, write.address, write.data],
                            format!("{guard}{row} <= {data};"),
                        );
                    }
                }
                printer.line(&format!("{};", kind("reg ")));
                let load = format!(
                    "{}{name} <= {};",
                    printer.guard(enable),
                    printer.row(memory, address)
                );
                clocked(&net.driver.inputs(), load);
            }
        }
        for (statement, is_memory) in statements.remove(&id).unwrap_or_default() {
            match is_memory {
                // Tools recognise a memory best in a process of its own.
                true => printer.line(&format!("always @(posedge clock) {statement}")),
                false => printer.registers.push(statement),
            }
        }
    }
    printer.process();
    printer.outputs(data_bits);
    printer.line("/* verilator lint_on UNUSEDSIGNAL */");
    printer.text
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    fn process(&mut self) {
        if !self.registers.is_empty() {
            let statements = std::mem::take(&mut self.registers).join("\n    ");
            self.line(&format!(
                "always @(posedge clock) begin\n    {statements}\nend"
            ));
        }
    }

    fn declare(&mut self, memory: &Memory) {
        let Memory {
            name,
            width,
            rows,
            constants,
            ..
        } = memory;
        let style = if memory.is_block_rom() {
            "(* rom_style = \"block\" *) "
        } else {
            memory.style.attribute()
        };
        self.line(&format!(
            "{style}reg  [{}:0] {name} [0:{}];",
            width.bits - 1,
            rows.max(&2) - 1
        ));
        if !constants.is_empty() {
            self.line("initial begin");
            let rows: Vec<_> = constants
                .iter()
                .enumerate()
                .map(|(row, &value)| format!("{name}[{row}] = {};", literal(value, width.bits)))
                .collect();
            rows.chunks(2)
                .for_each(|rows| self.line(&format!("    {}", rows.join(" "))));
            self.line("end");
        }
    }

    fn outputs(&mut self, data_bits: u32) {
        let mut fields = Vec::new();
        let mut end = 0;
        for output in &self.netlist.outputs {
            let value = self.fit(output.net, output.bits);
            if output.pin == OutputPin::Data {
                fields.extend((output.offset > end).then(|| literal(0, output.offset - end)));
                fields.push(value);
                end = output.offset + output.bits;
            } else {
                self.line(&format!("assign {} = {value};", output_name(output.pin)));
            }
        }
        fields.extend((data_bits > end).then(|| literal(0, data_bits - end)));
        fields.reverse();
        self.line(&format!(
            "assign {} = {{\n    {}\n}};",
            output_name(OutputPin::Data),
            fields.join(",\n    ")
        ));
    }

    fn guard(&self, enable: Option<NetId>) -> String {
        let enable = enable.filter(|&net| self.netlist.value(net) != Some(1));
        enable.map_or(String::new(), |net| format!("if ({}) ", self.fit(net, 1)))
    }

    fn row(&self, memory: &Memory, address: NetId) -> String {
        format!(
            "{}[{}]",
            memory.name,
            self.fit(address, Width::to_index(memory.rows).bits)
        )
    }
}

fn literal(value: i64, bits: u32) -> String {
    match bits {
        _ if value < 0 => format!("{bits}'h{:x}", value as u64 & u64::MAX >> (64 - bits)),
        _ => format!("{bits}'d{}", value as u64 & u64::MAX >> (64 - bits)),
    }
}

fn input_slice(pin: InputPin, offset: u32, bits: u32) -> String {
    match pin {
        InputPin::Data => return format!("in_data[{}:{offset}]", offset + bits - 1),
        InputPin::Valid => "in_valid",
        InputPin::Last => "in_last",
        InputPin::Drained => "in_drained",
        InputPin::Write => "write",
        InputPin::WriteAddress => "write_address",
        InputPin::WriteData => "write_data",
        InputPin::WriteIsWhole => "write_is_whole",
        InputPin::ReadAddress => "read_address",
    }
    .into()
}

fn output_name(pin: OutputPin) -> &'static str {
    match pin {
        OutputPin::Ready => "in_ready",
        OutputPin::Close => "in_close",
        OutputPin::Valid => "out_valid",
        OutputPin::Last => "out_last",
        OutputPin::Slot => "out_slot",
        OutputPin::Lap => "out_lap",
        OutputPin::Data => "out_data",
        OutputPin::Written => "written",
        OutputPin::WriteFailed => "write_failed",
        OutputPin::ReadData => "read_data",
        OutputPin::ReadFailed => "read_failed",
    }
}
