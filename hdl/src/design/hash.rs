//! A design's hash, in the encoding of [`crate::digest`].
//!
//! It covers what the design computes and how it is addressed. It leaves out names, source lines
//! and the order in which the kernel made its values, so tidying a kernel voids no bitstream.

use super::address_map::AddressMap;
use super::{Design, Layout, Node, NodeId, Port, Source, StageKind, Verdict};
use crate::digest::{Digest, Encoder};
use crate::{Column, Op, TableKind};

pub(super) fn hash(design: &Design) -> u64 {
    let map = AddressMap::new(design);
    let digests = node_digests(design, &map);
    let node = |out: Encoder, id: &NodeId| out.digest(digests[id.index()]);
    let port = |out: Encoder, port: &Port| out.format(port.format);
    let loaded = design.tables.iter().zip(&map.regions);
    let loaded = Vec::from_iter(loaded.filter_map(|(table, &region)| Some((table, region?))));
    let out = Encoder::default();
    let out = match design.layout {
        Layout::Items { slots } => out.text("items").size(slots),
        Layout::Image { lanes, beats } => out.text("image").size(lanes).size(beats),
    };
    let out = out
        .list(&design.inputs, port)
        .list(&design.outputs, port)
        .list(&design.results, node)
        .list(&design.counters, |out, counter| {
            out.size(counter.port).number(counter.mask)
        })
        .list(&loaded, |out, (table, region)| {
            let kind = match table.kind {
                TableKind::Settings => "settings",
                TableKind::PerCell => "per cell",
                _ if table.banks == 1 => "indexed once",
                TableKind::Indexed | TableKind::Constant => "indexed",
            };
            (out.text(kind).number(region.base as i64).size(table.rows))
                .list(&table.words, |out, word| out.format(word.format))
        })
        .list(&design.stages, |out, stage| {
            let out = out.number(stage.interval.into());
            match &stage.kind {
                StageKind::Map => out.text("map"),
                StageKind::Window => out.text("window"),
                StageKind::Iterate(body) => (out.text("iterate").number(body.cap.into()))
                    .list(&body.initial, node)
                    .list(&body.next, node)
                    .list(&[body.skip, body.done], node),
            }
        });
    additions(out, design, &map, &digests).finish().hash()
}

/// What most designs lack adds nothing to theirs.
fn additions(mut out: Encoder, design: &Design, map: &AddressMap, digests: &[Digest]) -> Encoder {
    let address = |out: Encoder, column: &Column| {
        let region = map.regions[column.table];
        out.number(region.map_or(0, |own| own.address(0, column.word)).into())
    };
    if let Some(screen) = design.screen {
        let mut columns = vec![screen.last_line, screen.firing];
        columns.extend(screen.mask);
        out = out.text(match screen.verdict {
            Verdict::SameFrame => "screen",
            Verdict::NextFrame => "screen for the next frame",
        });
        out = out.size(screen.lines).list(&columns, address);
    }
    if let Some(shuffle) = design.shuffle {
        out = address(out.text("shuffle"), &shuffle.give_beat);
    }
    if let Some(sparse) = design.sparse {
        out = (out.text("sparse").size(sparse.units)).digest(digests[sparse.guard.index()]);
    }
    let own = &design.interface;
    if own.changes_ports() || own.monitoring {
        let switches = [own.tuser_bank, own.never_stall, own.monitoring];
        out = (out.text("interface").number(own.tuser_bits.into()))
            .list(&switches, |out, &is_on| out.number(is_on.into()));
    }
    out
}

/// Of each node's stage, its source and the list of its operands' digests.
fn node_digests(design: &Design, map: &AddressMap) -> Vec<Digest> {
    let (mut digests, mut operands_of) = (Vec::new(), Vec::<Vec<Digest>>::new());
    let is_or = |node: &Node| node.source == Source::Apply(Op::Or);
    for node in &design.nodes {
        // Flags join in the order in which they are raised, so a tree of ors counts as the set of its leaves.
        let mut operands = Vec::new();
        for &id in &node.operands {
            let operand = design.node(id);
            match is_or(node) && is_or(operand) && operand.stage == node.stage {
                true => operands.extend(&operands_of[id.index()]),
                false => operands.push(digests[id.index()]),
            }
        }
        if matches!(node.source, Source::Apply(op) if op.commutes()) {
            operands.sort();
        }
        if is_or(node) {
            operands.dedup();
        }
        let out = source(Encoder::default().size(node.stage), design, map, node);
        digests.push(out.list(&operands, |out, &one| out.digest(one)).finish());
        operands_of.push(operands);
    }
    digests
}

fn source(out: Encoder, design: &Design, map: &AddressMap, node: &Node) -> Encoder {
    match node.source {
        Source::Constant(value) => out.text("constant").number(value),
        Source::Input(port) => out.text("input").size(port),
        Source::State(index) => out.text("state").size(index).width(node.width()),
        Source::Neighbour(at) => (out.text("neighbour"))
            .number(at.cells.into())
            .number(at.lines.into()),
        Source::Read { table, word } => match map.regions[table] {
            Some(region) => out.text("read").number(region.address(0, word).into()),
            None => {
                let constants = &design.tables[table].words[word].constants;
                out.text("lookup").list(constants, |out, &n| out.number(n))
            }
        },
        Source::Apply(op) => match op {
            Op::Add => out.text("add"),
            Op::Subtract => out.text("subtract"),
            Op::Multiply => out.text("multiply"),
            Op::And => out.text("and"),
            Op::Or => out.text("or"),
            Op::Xor => out.text("xor"),
            Op::ShiftLeft(width) => out.text("shift left").width(width),
            Op::ShiftRight => out.text("shift right"),
            Op::Less => out.text("less"),
            Op::Equal => out.text("equal"),
            Op::Select => out.text("select"),
            Op::BitLength => out.text("bit length"),
            Op::Wrap(width) => out.text("wrap").width(width),
            Op::Saturate(width) => out.text("saturate").width(width),
            Op::Overflows(width) => out.text("overflows").width(width),
        },
    }
}
