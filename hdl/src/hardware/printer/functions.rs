//! The Verilog functions that expressions call.

use std::collections::BTreeSet;

use super::Printer;
use crate::hardware::netlist::Driver;
use crate::{Op, Width};

impl Printer<'_> {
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
