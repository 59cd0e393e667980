//! Prints a function's statements. They read `in0`, `in1`, ... and declare `out0`, `out1`, ...

use std::collections::HashMap;
use std::fmt::Write;

use super::graph::{Id, Kind, LINES, Memory, Node};
use super::operations::{self as op, Target, Type};

pub fn statements(nodes: &[(Id, Node)], target: Target) -> String {
    let is_c = target == Target::OpenCl;
    let (mut text, mut depth) = (String::new(), 0);
    if is_c
        && nodes
            .iter()
            .any(|(_, node)| matches!(node.kind, Kind::Rows(_)))
    {
        // The alignment lets a GPU load it at once. Oclgrind crashes on a `uint4` in its place.
        text += "struct __attribute__((aligned(16))) quad { uint words[4]; };\n";
    }
    // On the CPU the words of a long row have no statement, and are read wherever they are used.
    let (mut long_rows, mut in_place) = (Vec::new(), HashMap::new());
    // On a device each line is worked out by its own statement.
    let mut places = HashMap::new();
    for (id, node) in nodes {
        let name = |id: &Id| in_place.get(id).cloned().unwrap_or(format!("v{id}"));
        let operands: Vec<_> = node.operands.iter().map(name).collect();
        match node.kind {
            Kind::Gather if !is_c && quads_used(nodes, *id) > 1 => long_rows.push(*id),
            Kind::Sum | Kind::Lines if !is_c => long_rows.push(*id),
            Kind::Gather | Kind::Lines if is_c => {
                places.extend(operands.get(1).map(|place| (*id, place.clone())));
                in_place.insert(*id, operands[0].clone());
                continue;
            }
            Kind::Word(word) if long_rows.contains(&node.operands[0]) => {
                in_place.insert(*id, format!("word_at(&{}[{word}])", operands[0]));
                continue;
            }
            Kind::Apply(op::FROM_BITS, _) if in_place.contains_key(&node.operands[0]) => {
                in_place.insert(*id, op::FROM_BITS.spell(target, &operands));
                continue;
            }
            _ => {}
        }
        let declare = |kind: Type, value: &str| match (is_c, node.kind) {
            (true, _) => format!(
                "{} v{id} = {value};",
                ["float", "uint", "bool"][kind as usize]
            ),
            (false, Kind::Variable(_)) => format!("let mut v{id} = {value};"),
            (false, _) => format!("let v{id} = {value};"),
        };
        let splat = |word: String| declare(Type::Integer, &op::SPLAT.spell(target, &[word]));
        depth -= usize::from(node.kind == Kind::EndWhile);
        let statement = match node.kind {
            Kind::Input(index) => declare(Type::Integer, &format!("in{index}")),
            Kind::Constant(bits) => splat(format!("{bits:#x}{}", if is_c { "u" } else { "u32" })),
            Kind::Uniform(word) if is_c => splat(format!("tables[{word}]")),
            Kind::Uniform(word) => splat(format!("shared[{word}]")),
            Kind::Apply(operation, kind) => declare(kind, &operation.spell(target, &operands)),
            Kind::Rows(memory) if is_c => {
                assert!(memory == Memory::Tables, "a device has no working data");
                let quads = "__global const struct quad *";
                format!("{quads}v{id} = ({quads})tables + {};", operands[0])
            }
            Kind::Rows(memory) => format!(
                "let v{id} = Rows::<_, {}>::at(set, {}, {});",
                row_length(nodes, *id),
                ["tables", "source"][memory as usize],
                operands[0]
            ),
            Kind::Gather if quads_used(nodes, *id) == 1 => {
                format!("let v{id}: [Vector; 4] = {}.quad(set);", operands[0])
            }
            Kind::Gather => format!(
                "{} let v{id} = {}.words(set, &mut row{id});",
                room(*id, 4 * quads_used(nodes, *id)),
                operands[0]
            ),
            Kind::Lines => format!(
                "{} let v{id} = {}.lines_at(set, &{}, &mut row{id});",
                room(*id, LINES),
                operands[0],
                operands[1]
            ),
            Kind::Sums => format!("let mut v{id} = Sums::of_rows([{}]);", operands.join(", ")),
            Kind::Sum => format!(
                "{} let v{id} = {}.update(set, tables, &{}, &[{}], &mut row{id});",
                room(*id, 4 * quads_used(nodes, *id)),
                operands[0],
                operands[1],
                operands[2..].join(", ")
            ),
            Kind::Word(word) if is_c => {
                let read = |word| format!("{}[{}].words[{}]", operands[0], word / 4, word % 4);
                let value = places.get(&node.operands[0]).map_or(read(word), |place| {
                    let [start, slope] = [word, LINES + word].map(read);
                    format!("as_uint(fma(as_float({place}), as_float({slope}), as_float({start})))")
                });
                declare(Type::Integer, &value)
            }
            Kind::Word(word) => declare(Type::Integer, &format!("{}[{word}]", operands[0])),
            Kind::Variable(kind) => declare(kind, &operands[0]),
            Kind::While if is_c => format!("while ({}) {{", operands[0]),
            Kind::EndWhile if is_c => "}".into(),
            // With a test before the loop, the compiler would move work past it and spill that work's operands.
            Kind::While => "loop {".into(),
            Kind::EndWhile => format!("if !({}) {{ break }} }}", op::ANY.spell(target, &operands)),
            Kind::Assign => format!("{} = {};", operands[0], operands[1]),
            Kind::Output(index) => format!(
                "{} out{index} = {};",
                if is_c { "const uint" } else { "let" },
                operands[0]
            ),
        };
        _ = writeln!(text, "{}{statement}", "    ".repeat(depth));
        if target == Target::Avx512 && depth == 0 && is_arithmetic(nodes, *id, node) {
            // This keeps the scheduled order: the compiler cannot put off a value that is read here.
            // SAFETY: the instruction is only a comment.
            let options = "options(nomem, nostack, preserves_flags)";
            _ = writeln!(
                text,
                "unsafe {{ std::arch::asm!(\"/* {{}} */\", in(zmm_reg) v{id}, {options}) }};"
            );
        }
        depth += usize::from(node.kind == Kind::While);
    }
    text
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

fn room(id: Id, words: usize) -> String {
    format!("let mut row{id} = std::mem::MaybeUninit::<[_; {words}]>::uninit();")
}
