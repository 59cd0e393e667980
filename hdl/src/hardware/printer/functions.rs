//! The Verilog functions that expressions call.

use std::collections::BTreeSet;

use crate::hardware::netlist::{Driver, NetId, Netlist};
use crate::{Op, Width};

/// Their arguments and variables, which would hide a net of the same name.
pub(super) const LOCALS: [&str; 4] = ["value", "high", "low", "found"];

/// The position of the leading one, as a tree, in each size that these nets use.
pub(super) fn bit_length_functions(netlist: &Netlist, nets: &[NetId]) -> String {
    let size = |&net: &NetId| match netlist.driver(net) {
        Driver::Logic(Op::BitLength, operands) => Some((
            bit_length_size(netlist.width(operands[0])),
            netlist.width(net).bits,
        )),
        _ => None,
    };
    let uses: BTreeSet<_> = nets.iter().filter_map(size).collect();
    let Some(&(largest, _)) = uses.last() else {
        return String::new();
    };
    let mut text = String::from(
        "// Whether any bit is set, then the position of the highest.\n\
         function [1:0] leading_one_2(input [1:0] value);\n    leading_one_2 = {|value, value[1]};\nendfunction\n",
    );
    for bits in 2..=largest.ilog2() {
        let (size, half, any) = (1 << bits, 1 << (bits - 1), bits - 1);
        text += &format!(
            "function [{bits}:0] leading_one_{size}(input [{top}:0] value);\n    reg [{any}:0] high, low;\n    begin\n        \
             high = leading_one_{half}(value[{top}:{half}]);\n        low = leading_one_{half}(value[{middle}:0]);\n        \
             leading_one_{size} = high[{any}] ? {{1'b1, high}} : {{low[{any}], 1'b0, low[{last}:0]}};\n    end\nendfunction\n",
            top = size - 1,
            middle = half - 1,
            last = any - 1,
        );
    }
    for (size, bits) in uses {
        let (whole, top) = (size.ilog2(), bits - 1);
        text += &format!(
            "function [{top}:0] bit_length_{size}_{bits}(input [{}:0] value);\n    reg [{whole}:0] found;\n    begin\n        \
             found = leading_one_{size}({{value, 1'b1}});\n        bit_length_{size}_{bits} = found[{top}:0];\n    end\nendfunction\n",
            size - 2,
        );
    }
    text + "\n"
}

/// Room for the bits below the sign, and for a 1 after them.
pub(super) fn bit_length_size(width: Width) -> u32 {
    width.signed_bits().next_power_of_two().max(2)
}
