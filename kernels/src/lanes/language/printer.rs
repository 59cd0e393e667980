//! Prints a function's statements. They read `in0`, `in1`, ... and declare `out0`, `out1`, ...

use std::collections::HashMap;
use std::fmt::Write;

use super::graph::{Id, Kind, Memory, Node};
use super::operations::{self as op, Target, Type};

pub fn statements(nodes: &[(Id, Node)], target: Target) -> String {
    let is_c = target == Target::OpenCl;
    let (mut text, mut depth) = (String::new(), 0);
    if is_c
        && nodes
            .iter()
            .any(|(_, node)| matches!(node.kind, Kind::Gather(_)))
    {
        // The alignment lets a GPU load it at once. Oclgrind crashes on a `uint4` in its place.
        text += "struct __attribute__((aligned(16))) quad { uint words[4]; };\n";
    }
    // On the CPU the words of a long row have no statement, and are read wherever they are used.
    let (mut long_rows, mut in_place) = (Vec::new(), HashMap::new());
    for (id, node) in nodes {
        let name = |id: &Id| in_place.get(id).cloned().unwrap_or(format!("v{id}"));
        let operands: Vec<_> = node.operands.iter().map(name).collect();
        match node.kind {
            Kind::Gather(_) if !is_c && quads_used(nodes, *id) > 1 => long_rows.push(*id),
            Kind::Sum => long_rows.push(*id),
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
            Kind::Gather(memory) => {
                gather(target, memory, *id, &operands[0], quads_used(nodes, *id))
            }
            Kind::Sums => format!("let mut v{id} = Sums::of_rows([{}]);", operands.join(", ")),
            Kind::Sum => format!(
                "{} let v{id} = {}.update(set, tables, &{}, &[{}], &mut row{id});",
                room(*id, quads_used(nodes, *id)),
                operands[0],
                operands[1],
                operands[2..].join(", ")
            ),
            Kind::Word(word) if is_c => declare(
                Type::Integer,
                &format!("{}[{}].words[{}]", operands[0], word / 4, word % 4),
            ),
            Kind::Word(word) => declare(Type::Integer, &format!("{}[{word}]", operands[0])),
            Kind::Variable(kind) => declare(kind, &operands[0]),
            Kind::While if is_c => format!("while ({}) {{", operands[0]),
            Kind::While => format!("while {} {{", op::ANY.spell(target, &operands)),
            Kind::Assign => format!("{} = {};", operands[0], operands[1]),
            Kind::EndWhile => "}".into(),
            Kind::Output(index) => format!(
                "{} out{index} = {};",
                if is_c { "const uint" } else { "let" },
                operands[0]
            ),
        };
        _ = writeln!(text, "{}{statement}", "    ".repeat(depth));
        depth += usize::from(node.kind == Kind::While);
    }
    text
}

fn quads_used(nodes: &[(Id, Node)], gather: Id) -> usize {
    let quads = nodes.iter().filter_map(|(_, node)| match node.kind {
        Kind::Word(word) if node.operands == [gather] => Some(word / 4 + 1),
        _ => None,
    });
    quads
        .max()
        .expect("a gather that is not used has been removed")
}

fn gather(target: Target, memory: Memory, id: Id, address: &str, quads: usize) -> String {
    if target == Target::OpenCl {
        assert!(
            memory == Memory::Tables,
            "a device has no working data to gather from"
        );
        return format!(
            "__global const struct quad *v{id} = (__global const struct quad *)tables + {address};"
        );
    }
    let memory = if memory == Memory::Tables {
        "tables"
    } else {
        "source"
    };
    match quads {
        1 => format!("let v{id} = gather(set, {memory}, {address});"),
        _ => format!(
            "{} let v{id} = gather_row(set, {memory}, &{address}, &mut row{id});",
            room(id, quads)
        ),
    }
}

fn room(id: Id, quads: usize) -> String {
    format!(
        "let mut row{id} = std::mem::MaybeUninit::<[_; {}]>::uninit();",
        4 * quads
    )
}
