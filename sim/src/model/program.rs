//! Compiles each stage to instructions over a few reused columns.

use std::collections::HashMap;

use pulsegate_hdl::{Design, NodeId, Offset, Op, Source, StageKind, TableKind};

/// A scratch column, with one value for each lane.
pub(super) type Register = u32;

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Apply(Op, [Register; 3]),
    /// From a store, which has one value for each item and outlives the stage.
    Load(usize),
    /// The only action that reads its instruction's register, and does not write it.
    Store(usize),
    /// From a store, at the stage's offset of this number.
    Neighbour(usize, usize),
    Read {
        table: usize,
        word: usize,
        row: Row,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Row {
    First,
    OfCell,
    In(Register),
}

pub(super) type Program = Vec<(Register, Action)>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Constant(i64),
    Store(usize),
}

pub(super) struct Body {
    /// Each state variable's store, and its first value.
    pub initial: Vec<(usize, Origin)>,
    pub skip: Origin,
    pub done: usize,
}

pub(super) struct Stage {
    pub program: Program,
    pub offsets: Vec<Offset>,
    pub body: Option<Body>,
}

/// The first stores are the inputs, and the first registers the constants.
pub(super) struct Compiled {
    pub stages: Vec<Stage>,
    pub results: Vec<Origin>,
    pub constants: Vec<i64>,
    pub registers: usize,
    pub stores: usize,
}

struct Compiler<'d> {
    design: &'d Design,
    compiled: Compiled,
    constant_registers: HashMap<NodeId, Register>,
    stored: HashMap<NodeId, usize>,
    /// The stores of the latest loop's state.
    state: Vec<usize>,
}

/// An instruction whose values have no registers yet.
struct Step {
    node: NodeId,
    action: Action,
    operands: Vec<NodeId>,
}

impl Compiled {
    pub fn new(design: &Design) -> Self {
        let (stages, results, constants) = Default::default();
        let compiled = Self {
            stages,
            results,
            constants,
            registers: 0,
            stores: design.inputs().len(),
        };
        let (constant_registers, stored, state) = Default::default();
        let mut compiler = Compiler {
            design,
            compiled,
            constant_registers,
            stored,
            state,
        };
        for (id, node) in design.node_ids().zip(design.nodes()) {
            if let Source::Constant(value) = node.source {
                compiler
                    .constant_registers
                    .insert(id, compiler.compiled.constants.len() as Register);
                compiler.compiled.constants.push(value);
            }
        }
        let mut outlives = design.shared_nodes();
        design
            .results()
            .iter()
            .for_each(|id| outlives[id.index()] = true);
        for stage in 0..design.stages().len() {
            compiler.add_stage(stage, &outlives);
        }
        compiler.compiled.results = design
            .results()
            .iter()
            .map(|&id| compiler.origin(id))
            .collect();
        compiler.compiled
    }
}

impl Compiler<'_> {
    fn origin(&self, id: NodeId) -> Origin {
        match self.design.node(id).source {
            Source::Constant(value) => Origin::Constant(value),
            _ => Origin::Store(self.stored[&id]),
        }
    }

    fn new_store(&mut self) -> usize {
        self.compiled.stores += 1;
        self.compiled.stores - 1
    }

    fn add_stage(&mut self, stage: usize, outlives: &[bool]) {
        let design = self.design;
        let store = |node, store| Step {
            node,
            action: Action::Store(store),
            operands: vec![node],
        };
        let mut last_steps = Vec::new();
        let mut body = None;
        if let StageKind::Iterate(iteration) = &design.stages()[stage].kind {
            self.state = iteration.initial.iter().map(|_| self.new_store()).collect();
            let initial = self
                .state
                .iter()
                .zip(&iteration.initial)
                .map(|(&to, &id)| (to, self.origin(id)))
                .collect();
            let done = self.new_store();
            // The state is overwritten only when the whole pass has read it.
            last_steps.extend(
                iteration
                    .next
                    .iter()
                    .zip(&self.state)
                    .map(|(&id, &to)| store(id, to)),
            );
            last_steps.push(store(iteration.done, done));
            body = Some(Body {
                initial,
                skip: self.origin(iteration.skip),
                done,
            });
        }

        let (mut steps, mut offsets) = (Vec::new(), Vec::new());
        for (id, node) in design.stage_nodes(stage) {
            let mut operands = node.operands.clone();
            let action = match node.source {
                Source::Apply(op) => Action::Apply(op, [0; 3]),
                Source::Input(port) => Action::Load(port),
                Source::State(index) => Action::Load(self.state[index]),
                Source::Read { table, word } => {
                    let row = match design.tables()[table].kind {
                        TableKind::Settings => Row::First,
                        TableKind::PerCell => Row::OfCell,
                        TableKind::Indexed | TableKind::Constant => Row::In(0),
                    };
                    Action::Read { table, word, row }
                }
                Source::Neighbour(offset) => {
                    if !offsets.contains(&offset) {
                        offsets.push(offset);
                    }
                    let number = offsets.iter().take_while(|&&known| known != offset).count();
                    Action::Neighbour(self.stored[&operands.remove(0)], number)
                }
                Source::Constant(_) => continue,
            };
            steps.push(Step {
                node: id,
                action,
                operands,
            });
            if outlives[id.index()] {
                let to = self.new_store();
                self.stored.insert(id, to);
                steps.push(store(id, to));
            }
        }
        steps.extend(last_steps);
        let program = self.allocate(&steps);
        self.compiled.stages.push(Stage {
            program,
            offsets,
            body,
        });
    }

    /// Gives each value a register until its last use, and loads earlier stages' at their first.
    fn allocate(&mut self, steps: &[Step]) -> Program {
        let mut last_use = HashMap::new();
        for (index, step) in steps.iter().enumerate() {
            last_use.extend(step.operands.iter().map(|&operand| (operand, index)));
        }
        let mut count = self.compiled.constants.len() as Register;
        let mut free = Vec::new();
        let mut take = |free: &mut Vec<Register>| {
            free.pop().unwrap_or_else(|| {
                count += 1;
                count - 1
            })
        };
        let mut live: HashMap<NodeId, Register> = HashMap::new();
        let mut program = Program::new();
        for (index, step) in steps.iter().enumerate() {
            let mut operands = [0; 3];
            for (register, id) in operands.iter_mut().zip(&step.operands) {
                *register = self.constant_registers.get(id).copied().unwrap_or_else(|| {
                    *live.entry(*id).or_insert_with(|| {
                        let register = take(&mut free);
                        program.push((register, Action::Load(self.stored[id])));
                        register
                    })
                });
            }
            let dying = step.operands.iter().filter(|id| last_use[id] == index);
            free.extend(dying.filter_map(|id| live.remove(id)));
            let action = match step.action {
                Action::Store(_) => {
                    program.push((operands[0], step.action));
                    continue;
                }
                Action::Apply(op, _) => Action::Apply(op, operands),
                Action::Read {
                    table,
                    word,
                    row: Row::In(_),
                } => Action::Read {
                    table,
                    word,
                    row: Row::In(operands[0]),
                },
                action => action,
            };
            let register = take(&mut free);
            live.insert(step.node, register);
            program.push((register, action));
        }
        self.compiled.registers = self.compiled.registers.max(count as usize);
        program
    }
}
