//! Compiles a design: gives each value that outlives its stage a store, and the others registers.

use std::collections::{BTreeSet, HashMap, HashSet};

use pulsegate_hdl::{Design, Loop, NodeId, Offset, Source};

use super::instruction::{Action, Instruction, Place};
use super::select::select;

pub(super) type Program = Vec<Instruction<Place>>;

/// The register that takes what nobody reads.
pub(super) const SINK: u32 = 0;

/// A loop keeps its unfinished items at the front of the stores that it uses.
pub(super) struct Body {
    /// The stores that are filled on entry, and from where.
    pub initial: Vec<(u32, Place)>,
    /// The stores that follow an item when it moves.
    pub moving: Vec<u32>,
    /// Each state variable's store, and the store in which a finished item leaves it.
    pub state: Vec<(u32, u32)>,
    pub skip: Place,
    pub done: u32,
}

pub(super) enum Visit {
    Every,
    /// Only the items with a 1 in `guard`. The others get 0 in `results`.
    Guarded {
        guard: u32,
        results: Vec<u32>,
    },
    UntilDone(Body),
}

pub(super) struct Stage {
    pub program: Program,
    pub offsets: Vec<Offset>,
    /// The table of each cursor.
    pub cursors: Vec<usize>,
    pub visit: Visit,
}

/// The first stores are the inputs, and the first registers are [`SINK`] and the constants.
#[derive(Default)]
pub(super) struct Compiled {
    pub stages: Vec<Stage>,
    pub results: Vec<Place>,
    pub constants: Vec<i64>,
    pub registers: u32,
    pub flag_registers: u32,
    pub stores: u32,
}

struct Compiler<'d> {
    design: &'d Design,
    compiled: Compiled,
    constants: HashMap<NodeId, u32>,
    stores: HashMap<NodeId, u32>,
    /// Where the latest loop left its state.
    state: Vec<u32>,
}

impl Compiled {
    pub fn new(design: &Design) -> Self {
        let mut compiled = Self {
            stores: design.inputs().len() as u32,
            constants: vec![0],
            ..Self::default()
        };
        let mut constants = HashMap::new();
        for (id, node) in design.node_ids().zip(design.nodes()) {
            if let Source::Constant(value) = node.source {
                constants.insert(id, compiled.constants.len() as u32);
                compiled.constants.push(value);
            }
        }
        let mut compiler = Compiler {
            design,
            compiled,
            constants,
            stores: HashMap::new(),
            state: Vec::new(),
        };
        let mut outlives = design.shared_nodes();
        for id in design.results() {
            outlives[id.index()] = true;
        }
        for stage in 0..design.stages().len() {
            compiler.add_stage(stage, &outlives);
        }
        let results = design.results().iter().map(|&id| compiler.place(id));
        compiler.compiled.results = results.collect();
        compiler.compiled
    }
}

impl Compiler<'_> {
    fn known_place(&self, id: NodeId) -> Option<Place> {
        let constant = self.constants.get(&id).copied().map(Place::Register);
        constant.or(self.stores.get(&id).copied().map(Place::Store))
    }

    fn place(&self, id: NodeId) -> Place {
        self.known_place(id)
            .expect("a value that outlives its stage has a store")
    }

    fn new_store(&mut self) -> u32 {
        self.compiled.stores += 1;
        self.compiled.stores - 1
    }

    fn add_stage(&mut self, stage: usize, outlives: &[bool]) {
        let design = self.design;
        if let Some(iteration) = design.stages()[stage].body() {
            return self.add_loop(stage, iteration);
        }
        let mut wanted = Vec::new();
        for (id, node) in design.stage_nodes(stage) {
            let store = match node.source {
                Source::Input(port) => port as u32,
                Source::State(index) => self.state[index],
                _ if outlives[id.index()] => self.new_store(),
                _ => continue,
            };
            self.stores.insert(id, store);
            wanted.push(id);
        }
        let visit = design
            .guard(stage)
            .map_or(Visit::Every, |guard| Visit::Guarded {
                guard: self.stores[&guard],
                results: wanted.iter().map(|id| self.stores[id]).collect(),
            });
        self.push_stage(stage, &wanted, &[], visit);
    }

    fn add_loop(&mut self, stage: usize, iteration: &Loop) {
        let design = self.design;
        let at_home = self.stores.clone();
        let (skip, done) = (self.place(iteration.skip), self.new_store());
        let (mut initial, mut state) = (Vec::new(), Vec::new());
        for &first in &iteration.initial {
            let current = self.new_store();
            initial.push((current, self.place(first)));
            state.push((current, self.new_store()));
        }
        let mut moving: Vec<_> = state.iter().map(|&(current, _)| current).collect();

        // Moving items spoils a store, so one that is needed afterwards is copied first.
        let mut needed_later = HashSet::<NodeId>::from_iter(design.results().iter().copied());
        for (later, own) in design.stages().iter().enumerate().skip(stage + 1) {
            needed_later.extend(design.stage_operands(later));
            needed_later.extend(own.body().into_iter().flat_map(Loop::nodes));
        }
        let wanted = [&iteration.next[..], &[iteration.done]].concat();
        let read = design.stage_operands(stage).chain(wanted.iter().copied());
        for id in BTreeSet::from_iter(read.filter(|id| at_home.contains_key(id))) {
            if needed_later.contains(&id) {
                let copy = self.new_store();
                initial.push((copy, self.place(id)));
                self.stores.insert(id, copy);
            }
            moving.push(self.stores[&id]);
        }
        for (id, node) in design.stage_nodes(stage) {
            if let Source::State(index) = node.source {
                self.stores.insert(id, state[index].0);
            }
        }

        let targets = state.iter().map(|&(current, _)| current).chain([done]);
        let updates = Vec::from_iter(wanted.iter().copied().zip(targets));
        self.state = state.iter().map(|&(_, last)| last).collect();
        let body = Body {
            initial,
            moving,
            state,
            skip,
            done,
        };
        self.push_stage(stage, &wanted, &updates, Visit::UntilDone(body));
        self.stores = at_home;
    }

    /// Gives each value a register until its last use. `updates` are copied to their stores when
    /// everything else is done.
    fn push_stage(
        &mut self,
        stage: usize,
        wanted: &[NodeId],
        updates: &[(NodeId, u32)],
        visit: Visit,
    ) {
        let selection = select(self.design, stage, wanted, &self.stores);
        let mut last_use = HashMap::new();
        for (index, instruction) in selection.instructions.iter().enumerate() {
            let moved = instruction.save.iter().chain(&instruction.load);
            last_use.extend(moved.map(|&id| (id, index)));
            instruction.action.map(|id| last_use.insert(id, index));
        }
        last_use.extend(updates.iter().map(|&(id, _)| (id, usize::MAX)));

        let mut count = self.compiled.constants.len() as u32;
        let mut take = |free: &mut Vec<u32>| {
            free.pop().unwrap_or_else(|| {
                count += 1;
                count - 1
            })
        };
        let (mut live, mut free, mut program) = (HashMap::new(), Vec::new(), Program::new());
        for (index, instruction) in selection.instructions.into_iter().enumerate() {
            let mut dying = Vec::new();
            let mut read = |id: NodeId| {
                dying.extend((last_use[&id] == index).then_some(id));
                self.known_place(id)
                    .unwrap_or_else(|| Place::Register(live[&id]))
            };
            let load = instruction.load.map(&mut read);
            let mut action = match instruction.action {
                Action::Fetch(..) => Action::Keep,
                action => action.map(&mut read),
            };
            free.extend(dying.iter().filter_map(|id| live.remove(id)));
            // A value that only the next instruction uses never leaves the accumulator.
            let mut write = |id: Option<NodeId>| {
                let id = id?;
                let fresh = || Place::Register(*live.entry(id).insert_entry(take(&mut free)).get());
                self.known_place(id)
                    .or_else(|| (last_use[&id] > index).then(fresh))
            };
            if let Action::Fetch(cursor, word, targets) = instruction.action {
                action = Action::Fetch(cursor, word, targets.map(&mut write));
            }
            program.push(Instruction {
                load,
                action,
                save: write(instruction.save),
            });
        }

        // One state variable may become another, so all are read before any is written.
        let copy = |from, to| Instruction {
            load: Some(from),
            action: Action::Keep,
            save: Some(to),
        };
        let mut last_steps = Vec::new();
        for &(id, store) in updates {
            let mut from = self
                .known_place(id)
                .unwrap_or_else(|| Place::Register(live[&id]));
            if matches!(from, Place::Store(_)) {
                let held = Place::Register(take(&mut free));
                program.push(copy(std::mem::replace(&mut from, held), held));
            }
            last_steps.push(copy(from, Place::Store(store)));
        }
        program.extend(last_steps);
        self.compiled.registers = self.compiled.registers.max(count);
        self.compiled.flag_registers = self.compiled.flag_registers.max(selection.flag_registers);
        self.compiled.stages.push(Stage {
            program,
            offsets: selection.offsets,
            cursors: Vec::from_iter(selection.cursors.iter().map(|&(table, _)| table)),
            visit,
        });
    }
}
