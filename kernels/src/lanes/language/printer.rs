//! Prints a function's statements.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use super::graph::{Id, Kind, LINES, Memory, Node};
use super::operations::{self as op, Target, Type};

/// For the CPU, with so many inputs and outputs. Vector `n` has the rows from `first{n}` on.
/// If `keeps_order`, the compiler may not reorder the arithmetic outside loops.
pub fn rust(
    nodes: &[(Id, Node)],
    [inputs, outputs]: [usize; 2],
    target: Target,
    keeps_order: bool,
) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    let has_loop = nodes.iter().any(|(_, node)| node.kind == Kind::While);
    // Inputs, kept values and the words of a long row have no statement, and are read wherever they are used.
    let (mut long_rows, mut in_place) = (Vec::new(), HashMap::new());
    // Each vector's, which are stored when all are there.
    let mut results: HashMap<_, BTreeMap<_, _>> = HashMap::new();
    for (id, node) in nodes {
        let operands = names(node, &in_place);
        let declare = |value: &str| format!("let v{id} = {value};");
        let splat = |word: String| declare(&op::SPLAT.spell(target, &[word]));
        let mut long_row = |words: usize, call: String| {
            long_rows.push(*id);
            let room =
                format!("let mut row{id} = std::mem::MaybeUninit::<[Vector; {words}]>::uninit();");
            format!("{room} let v{id} = {}.{call}, &mut row{id});", operands[0])
        };
        depth -= usize::from(node.kind == Kind::EndWhile);
        let statement = match node.kind {
            Kind::Input(port) => {
                let (vector, column) = (port / inputs, port % inputs);
                in_place.insert(
                    *id,
                    format!("load::<Vector>(&columns[{column}][first{vector}..])"),
                );
                continue;
            }
            Kind::Phase { .. } => unreachable!("each phase is printed on its own"),
            Kind::Keep(slot, kind) => {
                format!(
                    "kept[{slot}].write({});",
                    to_word(kind, &operands[0], target)
                )
            }
            Kind::Kept(slot, kind) => {
                // SAFETY: an earlier phase has written the slot for this vector.
                let place = format!("unsafe {{ kept[{slot}].assume_init_ref() }}");
                // Before a loop the compiler would copy it to the stack.
                let word = format!("{}({place})", if has_loop { "word_at" } else { "*" });
                in_place.insert(*id, from_word(kind, word, target));
                continue;
            }
            Kind::Constant(bits) => splat(format!("{bits:#x}u32")),
            Kind::Uniform(word) => splat(format!("shared[{word}]")),
            Kind::Apply(op::FROM_BITS, _) if in_place.contains_key(&node.operands[0]) => {
                in_place.insert(*id, op::FROM_BITS.spell(target, &operands));
                continue;
            }
            Kind::Apply(operation, _) => declare(&operation.spell(target, &operands)),
            Kind::Rows(memory) => declare(&format!(
                "Rows::<_, {}>::at(set, {}, {})",
                row_length(nodes, *id),
                ["tables", "source"][memory as usize],
                operands[0]
            )),
            Kind::Gather => match quads_used(nodes, *id) {
                1 => format!("let v{id}: [Vector; 4] = {}.quad(set);", operands[0]),
                quads => long_row(4 * quads, "words(set".into()),
            },
            Kind::Lines => long_row(LINES, format!("lines_at(set, &{}", operands[1])),
            Kind::Sums => format!("let mut v{id} = Sums::of_rows([{}]);", operands.join(", ")),
            Kind::Sum => {
                let (rows, factors) = (&operands[1], operands[2..].join(", "));
                let call = format!("update(set, tables, &{rows}, &[{factors}]");
                long_row(4 * quads_used(nodes, *id), call)
            }
            Kind::Word(word) if long_rows.contains(&node.operands[0]) => {
                in_place.insert(*id, format!("word_at(&{}[{word}])", operands[0]));
                continue;
            }
            Kind::Word(word) => declare(&format!("{}[{word}]", operands[0])),
            Kind::Variable(_) => format!("let mut v{id} = {};", operands[0]),
            // With a test before the loop, the compiler would move work past it and spill that work's operands.
            Kind::While => "loop {".into(),
            Kind::EndWhile => format!("if !({}) {{ break }} }}", op::ANY.spell(target, &operands)),
            Kind::Assign => format!("{} = {};", operands[0], operands[1]),
            Kind::Output(port) => {
                let (vector, words) = (port / outputs, results.entry(port / outputs).or_default());
                words.insert(port, operands[0].clone());
                if words.len() < outputs {
                    continue;
                }
                let words = Vec::from_iter(words.values().cloned()).join(", ");
                format!("store(set, [{words}], &mut rows[first{vector}..]);")
            }
        };
        _ = writeln!(text, "{}{statement}", "    ".repeat(depth));
        if keeps_order && depth == 0 && is_arithmetic(nodes, *id, node) {
            // The compiler cannot put off a value that is read here.
            // SAFETY: the instruction is only a comment.
            let register = if target == Target::Avx512 {
                "zmm_reg"
            } else {
                "ymm_reg"
            };
            let options = "options(nomem, nostack, preserves_flags)";
            _ = writeln!(
                text,
                "unsafe {{ std::arch::asm!(\"/* {{}} */\", in({register}) v{id}, {options}) }};"
            );
        }
        depth += usize::from(node.kind == Kind::While);
    }
    text
}

/// For a device. They read `in0`, `in1`, ... and declare `out0`, `out1`, ...
pub fn opencl(nodes: &[(Id, Node)]) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    if (nodes.iter()).any(|(_, node)| matches!(node.kind, Kind::Rows(_))) {
        // The alignment lets a GPU load it at once. Oclgrind crashes on a `uint4` in its place.
        text += "struct __attribute__((aligned(16))) quad { uint words[4]; };\n";
    }
    // A gather has no statement. Each word, or each line at its place, is read by its own.
    let (mut in_place, mut places) = (HashMap::new(), HashMap::new());
    for (id, node) in nodes {
        let operands = names(node, &in_place);
        let declare = |kind: Type, value: &str| {
            let kind = ["float", "uint", "bool"][kind as usize];
            format!("{kind} v{id} = {value};")
        };
        let word = |value: String| declare(Type::Integer, &value);
        depth -= usize::from(node.kind == Kind::EndWhile);
        let statement = match node.kind {
            Kind::Input(index) => word(format!("in{index}")),
            Kind::Constant(bits) => word(format!("{bits:#x}u")),
            Kind::Uniform(index) => word(format!("tables[{index}]")),
            Kind::Apply(operation, kind) => {
                declare(kind, &operation.spell(Target::OpenCl, &operands))
            }
            Kind::Rows(Memory::Tables) => {
                let quads = "__global const struct quad *";
                format!("{quads}v{id} = ({quads})tables + {};", operands[0])
            }
            Kind::Rows(_) | Kind::Sums | Kind::Sum | Kind::Keep(..) | Kind::Kept(..) => {
                panic!("a device has no working data")
            }
            Kind::Phase { .. } => continue,
            Kind::Gather | Kind::Lines => {
                places.extend(operands.get(1).map(|place| (*id, place.clone())));
                in_place.insert(*id, operands[0].clone());
                continue;
            }
            Kind::Word(index) => {
                let read = |word| format!("{}[{}].words[{}]", operands[0], word / 4, word % 4);
                word(places.get(&node.operands[0]).map_or(read(index), |place| {
                    let [start, slope] = [index, LINES + index].map(read);
                    format!("as_uint(fma(as_float({place}), as_float({slope}), as_float({start})))")
                }))
            }
            Kind::Variable(kind) => declare(kind, &operands[0]),
            Kind::While => format!("while ({}) {{", operands[0]),
            Kind::EndWhile => "}".into(),
            Kind::Assign => format!("{} = {};", operands[0], operands[1]),
            Kind::Output(index) => format!("const uint out{index} = {};", operands[0]),
        };
        _ = writeln!(text, "{}{statement}", "    ".repeat(depth));
        depth += usize::from(node.kind == Kind::While);
    }
    text
}

fn to_word(kind: Type, value: &str, target: Target) -> String {
    let [zero, one] = ["0u32", "1u32"].map(|word| op::SPLAT.spell(target, &[word.into()]));
    match kind {
        Type::Float => op::TO_BITS.spell(target, &[value.into()]),
        Type::Integer => value.into(),
        Type::Mask => op::SELECT.spell(target, &[value.into(), one, zero]),
    }
}

fn from_word(kind: Type, word: String, target: Target) -> String {
    match kind {
        Type::Float => op::FROM_BITS.spell(target, &[word]),
        Type::Integer => word,
        Type::Mask => op::EQUAL.spell(target, &[word, op::SPLAT.spell(target, &["1u32".into()])]),
    }
}

/// Of its operands. One without a statement is spelt `in_place`.
fn names(node: &Node, in_place: &HashMap<Id, String>) -> Vec<String> {
    let name = |id: &Id| in_place.get(id).cloned().unwrap_or(format!("v{id}"));
    node.operands.iter().map(name).collect()
}

/// Whether it takes an instruction of its own. The compiler joins logic and choices with their neighbours.
fn is_arithmetic(nodes: &[(Id, Node)], id: Id, node: &Node) -> bool {
    let is_choice =
        |node: &Node| matches!(node.kind, Kind::Apply(op::SELECT_FLOATS | op::SELECT, _));
    let mut users = nodes.iter().filter(|(_, user)| user.operands.contains(&id));
    match node.kind {
        Kind::Apply(op::FROM_BITS | op::TO_BITS | op::AND | op::XOR | op::SHIFT_RIGHT, _) => false,
        Kind::Apply(_, Type::Float | Type::Integer) => {
            !is_choice(node) && users.any(|(_, user)| !is_choice(user))
        }
        _ => false,
    }
}

fn quads_used(nodes: &[(Id, Node)], row: Id) -> usize {
    let ends = nodes.iter().filter_map(|(_, node)| match node.kind {
        Kind::Word(word) if node.operands == [row] => Some(word / 4 + 1),
        _ => None,
    });
    ends.max().expect("a row that is not used has been removed")
}

/// Of rows that are read in one way only.
fn row_length(nodes: &[(Id, Node)], rows: Id) -> usize {
    let mut readers = nodes
        .iter()
        .filter(|(_, node)| node.operands.contains(&rows));
    match (readers.next(), readers.next()) {
        (Some((_, node)), None) if node.kind == Kind::Lines => 2 * LINES,
        (Some((gather, _)), None) => 4 * quads_used(nodes, *gather),
        _ => panic!("a row is read once, as words or as lines"),
    }
}
