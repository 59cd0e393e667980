//! Orders a function's operations for the CPU, so that chains of arithmetic take turns.
//!
//! A processor overlaps only instructions that are near each other, and the compiler orders them to
//! save registers alone. One chain after another then leaves most of the processor waiting.

use std::collections::{HashMap, VecDeque};

use super::graph::{Id, Kind, Node};
use super::operations as op;

/// How many nodes one may pass. Moving it further would spill more registers than it saves waits.
const WINDOW: usize = 200;
const OPERATIONS_PER_CYCLE: u32 = 2;

/// The cycles from an operation's operands to its result, or `None` if nothing may pass the node.
fn latency(kind: Kind) -> Option<u32> {
    Some(match kind {
        Kind::Apply(op::FROM_BITS | op::TO_BITS, _) => 0,
        Kind::Apply(op::DIVIDE_FLOATS | op::SQUARE_ROOT, _) => 11,
        Kind::Apply(
            op::MULTIPLY_ADD
            | op::LESS_PRODUCT
            | op::MULTIPLY_FLOATS
            | op::MULTIPLY
            | op::TO_FLOAT
            | op::TRUNCATE,
            _,
        ) => 4,
        Kind::Apply(
            op::LESS_FLOATS | op::AT_LEAST_FLOATS | op::EQUAL_FLOATS | op::AT_LEAST | op::EQUAL,
            _,
        ) => 5,
        Kind::Apply(..) | Kind::Rows(_) => 2,
        Kind::Keep(..)
        | Kind::Kept(..)
        | Kind::Input(_)
        | Kind::Constant(_)
        | Kind::Uniform(_)
        | Kind::Word(_)
        | Kind::Output(_) => 0,
        _ => return None,
    })
}

/// Takes, each time, the first node that could start soonest. A loop's body keeps the order of its source.
pub fn scheduled(nodes: Vec<(Id, Node)>) -> Vec<(Id, Node)> {
    let (mut open, mut ordered) = (VecDeque::from(nodes), Vec::new());
    // Times count the operations that could have started.
    let (mut ready_at, mut now, mut depth) = (HashMap::new(), 0, 0);
    while !open.is_empty() {
        let window = open.iter().take(if depth == 0 { WINDOW } else { 0 });
        let movable = window.take_while(|(_, node)| latency(node.kind).is_some());
        let starts = movable.enumerate().filter_map(|(position, (_, node))| {
            let after = |start: u32, operand| Some(start.max(*ready_at.get(operand)?));
            Some((node.operands.iter().try_fold(now, after)?, position))
        });
        let (start, position) = starts.min().unwrap_or((now, 0));
        let (id, node) = open.remove(position).expect("it was found there");
        let cycles = latency(node.kind).unwrap_or(0);
        ready_at.insert(id, start + cycles * OPERATIONS_PER_CYCLE);
        now = if cycles > 0 { start + 1 } else { now };
        depth += i32::from(node.kind == Kind::While) - i32::from(node.kind == Kind::EndWhile);
        ordered.push((id, node));
    }
    ordered
}
