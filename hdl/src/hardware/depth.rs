//! Checks the finished netlist, without the scheduler's help, for too much logic between registers.

use super::netlist::{Driver, NetId, Netlist};
use super::pipeline::NARROW_BITS;
use crate::{Error, Op};

/// No path between two registers may hold more than one multiplier or wide adder.
pub(super) fn check(netlist: &Netlist) -> Result<(), Error> {
    let mut heavy_before: Vec<Option<NetId>> = Vec::with_capacity(netlist.nets.len());
    for (id, net) in netlist.nets.iter().enumerate() {
        let Driver::Logic(op, operands) = &net.driver else {
            heavy_before.push(None);
            continue;
        };
        let earlier = operands.iter().find_map(|operand| heavy_before[operand.0]);
        let is_wide = operands
            .iter()
            .any(|&operand| netlist.width(operand).bits > NARROW_BITS);
        let is_heavy =
            *op == Op::Multiply || (is_wide && matches!(op, Op::Add | Op::Subtract | Op::Less));
        if let Some(earlier) = earlier.filter(|_| is_heavy) {
            let (first, second) = (&netlist.nets[earlier.0].name, &net.name);
            return Err(Error::Hardware(format!(
                "there is no register between {first} and {second}"
            )));
        }
        heavy_before.push(if is_heavy { Some(NetId(id)) } else { earlier });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Width;

    #[test]
    fn two_wide_adders_need_a_register_between_them() {
        let mut netlist = Netlist::default();
        let a = netlist.state("a", Width::signed(20), None);
        let sum = netlist.logic("first", Op::Add, &[a, a]);
        let held = netlist.register("held", sum, None);
        netlist.logic("fine", Op::Add, &[held, a]);
        assert_eq!(check(&netlist), Ok(()));
        let half = netlist.slice("half", sum, 1, 19);
        netlist.logic("second", Op::Add, &[half, a]);
        let message = "there is no register between first and second";
        assert_eq!(check(&netlist).unwrap_err().to_string(), message);
    }
}
