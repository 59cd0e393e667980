//! Finds the formulas that recur in a stage, so that they can take turns on one unit.
//!
//! An adder alone is not worth sharing, since a multiplexer costs as much. But a sum of products
//! with its rounding and saturation needs only the multiplexers that its multipliers need anyway.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::{Design, NodeId, Op, Source, TableKind, Width};

/// From this interval on, multipliers are few and logic is what costs, so sharing goes further.
const LONG_INTERVAL: usize = 8;

/// A value in terms of others, with no widths but those that are part of its meaning.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Formula {
    Constant(i64),
    Input,
    Read {
        table: usize,
        word: usize,
        row: Box<Self>,
    },
    /// A shift left that loses nothing.
    Raised(Box<Self>, i64),
    Apply(Op, Vec<Self>),
    /// Each term, and whether it is subtracted.
    Sum(Vec<(Self, bool)>),
}

/// One use of a formula.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub root: NodeId,
    /// The node that says whether the root, a narrowing, changed its operand.
    pub flag: Option<NodeId>,
    pub inputs: Vec<NodeId>,
    /// The nodes that need no hardware of their own.
    pub inner: Vec<NodeId>,
}

struct Finder<'d> {
    design: &'d Design,
    /// For each node of the stage, how many nodes use it. One that others need too has 2 more.
    users: HashMap<NodeId, u32>,
    flags: HashMap<NodeId, NodeId>,
}

/// Each formula that is worth a unit, with its uses.
pub(super) fn recurring(design: &Design, stage: usize) -> Vec<(Formula, Vec<Member>)> {
    let interval = design.stages[stage].interval as usize;
    if interval == 1 {
        return Vec::new();
    }
    let is_long = interval >= LONG_INTERVAL;
    // Idle turns cost multipliers, so a unit that has any needs this many uses.
    let fewest_uses = (interval * if is_long { 3 } else { 8 }).div_ceil(10);
    let (mut finder, mut found) = (Finder::new(design, stage), Vec::new());
    let flags: HashSet<_> = finder.flags.values().collect();
    let mut roots: Vec<_> = design.stage_nodes(stage).map(|(id, _)| id).collect();
    roots.retain(|id| finder.users[id] > 1 && !flags.contains(id));
    while !roots.is_empty() {
        let mut classes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for root in roots.drain(..) {
            let mut member = Member {
                root,
                flag: finder.flags.get(&root).copied(),
                inputs: Vec::new(),
                inner: Vec::new(),
            };
            let formula = finder.expand(root, &mut member);
            classes
                .entry((formula, member.flag.is_some()))
                .or_default()
                .push(member);
        }
        for ((formula, _), mut members) in classes {
            let left_over = match members.len() % interval {
                _ if !formula.is_worth_sharing(is_long) => members.len(),
                rest if formula.multiplies() && rest < fewest_uses => rest,
                rest => rest * usize::from(rest == 1),
            };
            for member in members.split_off(members.len() - left_over) {
                roots.extend(finder.parts(&member, is_long));
            }
            found.extend((!members.is_empty()).then_some((formula, members)));
        }
        roots
            .iter()
            .for_each(|&root| _ = finder.users.insert(root, 2));
    }
    found
}

impl<'d> Finder<'d> {
    fn new(design: &'d Design, stage: usize) -> Self {
        let shared = design.shared_nodes();
        let mut users: HashMap<_, _> = design
            .stage_nodes(stage)
            .map(|(id, _)| (id, 2 * u32::from(shared[id.index()])))
            .collect();
        let mut needed = design.results.clone();
        if let Some(body) = design.stages[stage].body() {
            needed.extend(body.next.iter().chain([&body.done]));
        }
        for id in design.stage_operands(stage) {
            users.entry(id).and_modify(|users| *users += 1);
        }
        for id in needed {
            users.entry(id).and_modify(|users| *users += 2);
        }
        let mut flags = HashMap::new();
        for (id, flag) in design.overflow_tests(stage) {
            let operand = design.node(id).operands[0];
            if users.get(&operand) == Some(&2) && !shared[operand.index()] {
                flags.insert(id, flag);
                users.extend([(operand, 1), (id, 2), (flag, 2)]);
            }
        }
        Self {
            design,
            users,
            flags,
        }
    }

    /// The roots of a formula's parts, which may recur though the whole does not. At a long interval
    /// the products come off first, and what is left of the whole is a part too.
    fn parts(&self, member: &Member, is_long: bool) -> Vec<NodeId> {
        let is_product = |&id: &NodeId| self.design.node(id).source == Source::Apply(Op::Multiply);
        let mut parts = member.inner.clone();
        parts.retain(|id| is_long && is_product(id));
        if parts.is_empty() {
            let operands = self.design.node(member.root).operands.iter();
            parts.extend(operands.filter(|id| self.users.get(id) == Some(&1)));
        }
        parts.extend((is_long && !parts.is_empty()).then_some(member.root));
        parts
    }

    fn operand(&self, id: NodeId, member: &mut Member) -> Formula {
        match self.design.node(id).source {
            Source::Constant(value) => Formula::Constant(value),
            _ if self.users.get(&id) == Some(&1) => {
                let formula = self.expand(id, member);
                member
                    .inner
                    .extend((formula != Formula::Input).then_some(id));
                formula
            }
            _ => {
                member.inputs.push(id);
                Formula::Input
            }
        }
    }

    fn expand(&self, id: NodeId, member: &mut Member) -> Formula {
        let node = self.design.node(id);
        match node.source {
            Source::Apply(Op::Add | Op::Subtract) => self.sum(id, member),
            Source::Apply(op) => {
                let operands = node.operands.iter().map(|&id| self.operand(id, member));
                let mut operands = Vec::from_iter(operands);
                let first = self.design.node(node.operands[0]).range;
                match (op, &operands[..]) {
                    (Op::ShiftLeft(_), &[_, Formula::Constant(places)])
                        if (first.min << places, first.max << places)
                            == (node.range.min, node.range.max) =>
                    {
                        Formula::Raised(operands.swap_remove(0).into(), places)
                    }
                    _ => Formula::Apply(op, operands),
                }
            }
            Source::Read { table, word }
                if matches!(
                    self.design.tables[table].kind,
                    TableKind::Indexed | TableKind::Constant
                ) =>
            {
                Formula::Read {
                    table,
                    word,
                    row: self.operand(node.operands[0], member).into(),
                }
            }
            _ => {
                member.inputs.push(id);
                Formula::Input
            }
        }
    }

    /// Sums are alike whatever their order, so the terms are sorted, each with its inputs.
    fn sum(&self, root: NodeId, member: &mut Member) -> Formula {
        let opens = |id| {
            let is_inner = self.users.get(&id) == Some(&1);
            member.inner.extend(is_inner.then_some(id));
            is_inner
        };
        let mut terms = Vec::new();
        for (id, minus) in self.design.terms(root, opens) {
            let first_input = member.inputs.len();
            let term = (self.operand(id, member), minus);
            terms.push((term, member.inputs.split_off(first_input)));
        }
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        member
            .inputs
            .extend(terms.iter().flat_map(|(_, inputs)| inputs));
        Formula::Sum(terms.into_iter().map(|(term, _)| term).collect())
    }
}

impl Formula {
    fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_) | Self::Input => Vec::new(),
            Self::Read { row: operand, .. } | Self::Raised(operand, _) => vec![operand],
            Self::Apply(_, operands) => operands.iter().collect(),
            Self::Sum(terms) => terms.iter().map(|(term, _)| term).collect(),
        }
    }

    fn multiplies(&self) -> bool {
        matches!(self, Self::Apply(Op::Multiply, _))
            || self.operands().into_iter().any(Self::multiplies)
    }

    /// Each input of a long multiplexer costs a third of an operator, and of a short one half.
    fn is_worth_sharing(&self, is_long: bool) -> bool {
        let (operators, multiplexers) = self.tally(false, is_long);
        operators > 0 && (2 + usize::from(is_long)) * operators > multiplexers
    }

    /// The operators that sharing saves, and the multiplexers that it adds.
    fn tally(&self, is_multiplexed: bool, is_long: bool) -> (usize, usize) {
        let by_constant = matches!(self.operands()[..], [_, Self::Constant(_)]);
        let (own, is_multiplexed) = match self {
            Self::Input => return (0, usize::from(!is_multiplexed)),
            Self::Apply(Op::ShiftLeft(_) | Op::ShiftRight, _) if by_constant => (0, is_multiplexed),
            Self::Constant(_) | Self::Raised(..) | Self::Apply(Op::Wrap(_), _) => {
                (0, is_multiplexed)
            }
            Self::Read { .. }
            | Self::Apply(Op::Multiply | Op::ShiftLeft(_) | Op::ShiftRight, _) => (0, true),
            // Terms that are all subtracted need one more operator, to negate them.
            Self::Sum(terms) => {
                let varying = (terms.iter()).filter(|(term, _)| !matches!(term, Self::Constant(_)));
                let has_added = varying.clone().any(|(_, minus)| !minus);
                (varying.count() - usize::from(has_added), false)
            }
            Self::Apply(Op::Saturate(width), _) => (usize::from(*width != Width::BIT), false),
            Self::Apply(Op::BitLength | Op::Less, _) => (1, false),
            Self::Apply(Op::Select, _) => (is_long.into(), false),
            Self::Apply(..) => (0, false),
        };
        let tallies = self
            .operands()
            .into_iter()
            .map(|operand| operand.tally(is_multiplexed, is_long));
        tallies.fold((own, 0), |(a, b), (c, d)| (a + c, b + d))
    }
}
