//! Prints a netlist as the body of a Verilog-2001 module.
//!
//! Every net is a plain vector, and every operand is cut or extended in the text to the width that
//! its operator needs, so none of Verilog's sizing rules decides a value.

use std::collections::{BTreeMap, BTreeSet};

use super::netlist::{Driver, InputPin, Memory, NetId, Netlist, OutputPin};
use crate::{Op, Width};

struct Printer<'a> {
    netlist: &'a Netlist,
    text: String,
}

/// `data_bits` is the width of the output beat, whose gaps are filled with zeros.
pub(crate) fn print(netlist: &Netlist, data_bits: u32) -> String {
    let live_nets = netlist.live().0;
    let mut printer = Printer {
        netlist,
        text: String::new(),
    };
    printer.line(
        "// Rounding and slicing drop bits on purpose.\n/* verilator lint_off UNUSEDSIGNAL */",
    );
    printer.functions(&live_nets);

    // A clocked statement is printed once all the nets in it have been declared.
    let mut statements: BTreeMap<usize, Vec<String>> = BTreeMap::new();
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
        if let Some(heading) = heading {
            printer.line(&format!("\n// ---- {heading}"));
        }
        let mut clocked = |nets: &[NetId], statement: String| {
            let last = nets.iter().map(|net| net.0).fold(id, usize::max);
            statements
                .entry(last)
                .or_default()
                .push(format!("always @(posedge clock) {statement}"));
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
                    printer.expression(op, operands, net.width)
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
        statements
            .remove(&id)
            .iter()
            .flatten()
            .for_each(|statement| printer.line(statement));
    }
    printer.outputs(data_bits);
    printer.line("/* verilator lint_on UNUSEDSIGNAL */");
    printer.text
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }

    /// The position of the leading one, as a tree, in each size that the netlist uses.
    fn functions(&mut self, live: &[bool]) {
        let nets = self
            .netlist
            .nets
            .iter()
            .zip(live)
            .filter(|&(_, &live)| live);
        let uses: BTreeSet<_> = nets
            .filter_map(|(net, _)| match &net.driver {
                Driver::Logic(Op::BitLength, operands) => Some((
                    bit_length_size(self.netlist.width(operands[0])),
                    net.width.bits,
                )),
                _ => None,
            })
            .collect();
        let Some(&(largest, _)) = uses.last() else {
            return;
        };
        self.line("\n// Whether any bit is set, then the position of the highest.");
        self.line("function [1:0] leading_one_2(input [1:0] value);\n    leading_one_2 = {|value, value[1]};\nendfunction");
        for bits in 2..=largest.ilog2() {
            let (size, half, any) = (1 << bits, 1 << (bits - 1), bits - 1);
            self.line(&format!(
                "function [{bits}:0] leading_one_{size}(input [{top}:0] value);\n    reg [{any}:0] high, low;\n    begin\n        \
                 high = leading_one_{half}(value[{top}:{half}]);\n        low = leading_one_{half}(value[{middle}:0]);\n        \
                 leading_one_{size} = high[{any}] ? {{1'b1, high}} : {{low[{any}], 1'b0, low[{last}:0]}};\n    end\nendfunction",
                top = size - 1,
                middle = half - 1,
                last = any - 1,
            ));
        }
        for (size, bits) in uses {
            let (whole, top) = (size.ilog2(), bits - 1);
            self.line(&format!(
                "function [{top}:0] bit_length_{size}_{bits}(input [{}:0] value);\n    reg [{whole}:0] found;\n    begin\n        \
                 found = leading_one_{size}({{value, 1'b1}});\n        bit_length_{size}_{bits} = found[{top}:0];\n    end\nendfunction",
                size - 2,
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
            ""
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

    fn fit(&self, net: NetId, count: u32) -> String {
        self.bits(net, 0, count)
    }

    /// `count` bits of a net from bit `low`, as if its sign went on for ever.
    fn bits(&self, id: NetId, low: u32, count: u32) -> String {
        if let Some(value) = self.netlist.value(id) {
            return literal(value >> low.min(63), count);
        }
        let (name, width) = (&self.netlist.nets[id.0].name, self.netlist.width(id));
        let own = count.min(width.bits.saturating_sub(low));
        let part = match own {
            _ if own == width.bits => name.clone(),
            1 => format!("{name}[{low}]"),
            _ => format!("{name}[{}:{low}]", (low + own).saturating_sub(1)),
        };
        let fill = match count - own {
            0 => return part,
            1 if width.signed => self.sign(id),
            extra if width.signed => format!("{{{extra}{{{}}}}}", self.sign(id)),
            extra => literal(0, extra),
        };
        if own == 0 {
            fill
        } else {
            format!("{{{fill}, {part}}}")
        }
    }

    fn sign(&self, net: NetId) -> String {
        self.bits(net, self.netlist.width(net).signed_bits() - 1, 1)
    }

    fn overflows(&self, net: NetId, limit: Width) -> String {
        let width = self.netlist.width(net);
        let low = limit.signed_bits() - 1;
        let count = width.bits.saturating_sub(low).max(1);
        let top = self.bits(net, low, count);
        if limit.signed && width.signed {
            format!("({top} != {{{count}{{{}}}}})", self.sign(net))
        } else {
            format!("(|{top})")
        }
    }

    fn expression(&self, op: Op, operands: &[NetId], width: Width) -> String {
        let bits = width.bits;
        let (a, b) = (operands[0], *operands.get(1).unwrap_or(&operands[0]));
        let (a_width, b_width) = (self.netlist.width(a), self.netlist.width(b));
        let binary =
            |symbol: &str, bits| format!("{} {symbol} {}", self.fit(a, bits), self.fit(b, bits));
        let signed = |net, bits| format!("$signed({})", self.fit(net, bits));
        let places = self.netlist.value(b).map(|places| places as u32);
        let amount = self.fit(b, b_width.bits);
        let common = a_width.union(b_width);
        match (op, places) {
            (Op::Add, _) => binary("+", bits),
            (Op::Subtract, _) => binary("-", bits),
            (Op::Multiply, _) => {
                format!("{} * {}", signed(a, a_width.bits), signed(b, b_width.bits))
            }
            (Op::And, _) => binary("&", bits),
            (Op::Or, _) => binary("|", bits),
            (Op::Xor, Some(1)) if bits == 1 => format!("~{}", self.fit(a, 1)),
            (Op::Xor, _) => binary("^", bits),
            (Op::Wrap(_), _) | (Op::ShiftLeft(_), Some(0)) => self.fit(a, bits),
            (Op::ShiftLeft(_), Some(places)) if places >= bits => literal(0, bits),
            (Op::ShiftLeft(_), Some(places)) => {
                format!("{{{}, {}}}", self.fit(a, bits - places), literal(0, places))
            }
            (Op::ShiftLeft(_), None) => format!("{} << {amount}", self.fit(a, bits)),
            (Op::ShiftRight, Some(places)) => self.bits(a, places, bits),
            (Op::ShiftRight, None) if a_width.signed => format!("{} >>> {amount}", signed(a, bits)),
            (Op::ShiftRight, None) => format!("{} >> {amount}", self.fit(a, bits)),
            (Op::Less, _) if common.signed => {
                format!("{} < {}", signed(a, common.bits), signed(b, common.bits))
            }
            (Op::Less, _) => binary("<", common.bits),
            (Op::Equal, _) => binary("==", common.bits),
            (Op::Select, _) => format!(
                "{} ? {} : {}",
                self.fit(a, 1),
                self.fit(b, bits),
                self.fit(operands[2], bits)
            ),
            (Op::BitLength, _) => {
                let size = bit_length_size(a_width);
                let kept = size - 1;
                let flip = if a_width.signed {
                    format!(" ^ {{{kept}{{{}}}}}", self.sign(a))
                } else {
                    String::new()
                };
                format!("bit_length_{size}_{bits}({}{flip})", self.fit(a, kept))
            }
            (Op::Overflows(limit), _) => self.overflows(a, limit),
            (Op::Saturate(limit), _) => {
                let (min, max) = (literal(limit.min(), bits), literal(limit.max(), bits));
                let nearest = if a_width.signed {
                    format!("({} ? {min} : {max})", self.sign(a))
                } else {
                    max
                };
                format!(
                    "{} ? {nearest} : {}",
                    self.overflows(a, limit),
                    self.fit(a, bits)
                )
            }
        }
    }
}

/// Room for the bits below the sign, and for a 1 after them.
fn bit_length_size(width: Width) -> u32 {
    width.signed_bits().next_power_of_two().max(2)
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
