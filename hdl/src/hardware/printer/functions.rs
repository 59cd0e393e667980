//! The Verilog functions that expressions call.

use std::collections::BTreeSet;

use super::Printer;
use crate::hardware::netlist::{Driver, Net};
use crate::hardware::pipeline::is_rippled;
use crate::{Op, Width};

impl Printer<'_> {
    /// A short comparison, in each size that the netlist uses. Yosys gets it as a ripple from the
    /// lowest bit, which it maps better than the operator, and which simulators are slow over.
    pub(super) fn less_functions(&mut self, live: &[bool]) {
        let netlist = self.netlist;
        let size = |(net, _): (&Net, _)| match net.driver {
            Driver::Logic(Op::Less, ref pair) if netlist.value(pair[1]).is_none() => {
                let [a, b] = [0, 1].map(|side| netlist.width(pair[side]));
                is_rippled(&[a, b]).then_some(a.bits.max(b.bits))
            }
            _ => None,
        };
        let nets = netlist.nets.iter().zip(live).filter(|&(_, &live)| live);
        for bits in BTreeSet::from_iter(nets.filter_map(size)) {
            let step = |lower, n| format!("~a[{n}] & b[{n}] | (~a[{n}] | b[{n}]) & ({lower})");
            let verdict = (1..bits).fold("~a[0] & b[0]".to_owned(), step);
            self.line(&format!(
                "\nfunction less_{bits}(input [{top}:0] a, input [{top}:0] b);\n`ifdef YOSYS\n    less_{bits} = {verdict};\n\
                 `else\n    less_{bits} = a < b;\n`endif\nendfunction",
                top = bits - 1
            ));
        }
    }

    /// The position of the leading one, as a tree, in each size that the netlist uses.
    pub(super) fn bit_length_functions(&mut self, live: &[bool]) {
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
}

/// Room for the bits below the sign, and for a 1 after them.
pub(super) fn bit_length_size(width: Width) -> u32 {
    width.signed_bits().next_power_of_two().max(2)
}
