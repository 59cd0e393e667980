//! Cuts a long function into phases, each of which the CPU runs for several vectors before the next.
//!
//! A processor keeps about 2,000 of AVX2's instructions decoded, and runs longer code at half the speed.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::graph::{Id, Kind, Node};
use super::operations::{self as op, Type};

type Statements = Vec<(Id, Node)>;

pub struct Phase {
    pub statements: Statements,
    /// The source says that they have room to take turns.
    pub has_chains: bool,
}

pub struct Phases {
    pub phases: Vec<Phase>,
    /// Where a vector's values wait for a later phase.
    pub slots: usize,
}

impl Phase {
    fn unnamed(statements: Statements) -> Self {
        Self {
            statements,
            has_chains: false,
        }
    }
}

impl Phases {
    /// Takes no notice of the phases that the function names.
    pub fn single(mut nodes: Statements) -> Self {
        nodes.retain(|(_, node)| !node.ends_phase());
        Self {
            phases: vec![Phase::unnamed(nodes)],
            slots: 0,
        }
    }

    /// Of statements that come once for each of so many vectors.
    pub fn of(nodes: Statements, vectors: usize) -> Self {
        let by_id: HashMap<Id, Node> = nodes.iter().cloned().collect();
        let (ends, mut rest): (Statements, _) =
            (nodes.into_iter()).partition(|(_, node)| node.ends_phase());
        let phases = ends.chunks(vectors).map(|ends| {
            let values = ends.iter().flat_map(|(_, end)| &end.operands);
            Phase {
                statements: take(&mut rest, values.copied().collect()),
                has_chains: ends[0].1.kind == Kind::Phase { has_chains: true },
            }
        });
        let mut phases = Vec::from_iter(phases);
        phases.push(Phase::unnamed(rest));

        let mut slots = HashMap::new();
        for Phase { statements, .. } in &mut phases {
            statements.splice(..0, from_earlier(statements, &by_id, &mut slots));
        }
        let with_keep = |(id, node): (Id, Node)| {
            let slot = slots
                .get(&id)
                .filter(|_| !matches!(node.kind, Kind::Kept(..)));
            let keep = slot.map(|&slot| Node {
                kind: Kind::Keep(slot, type_of(&node)),
                operands: vec![id],
            });
            [(id, node)]
                .into_iter()
                .chain(keep.map(|keep| (Id::MAX - id, keep)))
        };
        for Phase { statements, .. } in &mut phases {
            *statements = statements.drain(..).flat_map(with_keep).collect();
        }
        Self {
            phases,
            slots: slots.len(),
        }
    }
}

/// Removes the statements that lead to the `wanted` values.
fn take(nodes: &mut Statements, mut wanted: HashSet<Id>) -> Statements {
    for (id, node) in nodes.iter().rev() {
        if wanted.contains(id) {
            wanted.extend(&node.operands);
        }
    }
    // A row is read only once, so all its words come along.
    let is_wanted = |(id, node): &mut (Id, Node)| match node.kind {
        Kind::Word(_) => wanted.contains(&node.operands[0]),
        _ => wanted.contains(id),
    };
    nodes.extract_if(.., is_wanted).collect()
}

/// The operands that a phase does not make. Each gets a slot, unless it costs nothing to make again.
fn from_earlier(
    phase: &Statements,
    by_id: &HashMap<Id, Node>,
    slots: &mut HashMap<Id, usize>,
) -> Statements {
    let own: HashSet<&Id> = phase.iter().map(|(id, _)| id).collect();
    let operands = phase.iter().flat_map(|(_, node)| &node.operands);
    let mut wanted = Vec::from_iter(operands.filter(|id| !own.contains(id)).copied());
    let mut taken = BTreeMap::new();
    while let Some(id) = wanted.pop() {
        let (node, free_slot) = (&by_id[&id], slots.len());
        let node = match node.kind {
            Kind::Input(_)
            | Kind::Constant(_)
            | Kind::Uniform(_)
            | Kind::Apply(op::FROM_BITS | op::TO_BITS, _) => node.clone(),
            _ => Node {
                kind: Kind::Kept(*slots.entry(id).or_insert(free_slot), type_of(node)),
                operands: Vec::new(),
            },
        };
        wanted.extend(&node.operands);
        taken.insert(id, node);
    }
    taken.into_iter().collect()
}

fn type_of(node: &Node) -> Type {
    match node.kind {
        Kind::Apply(_, kind) => kind,
        Kind::Word(_) => Type::Integer,
        _ => panic!("only a number or a mask passes from phase to phase"),
    }
}
