//! Clocks a module, with all its instances laid flat.

use std::ops::Range;

use rayon::prelude::*;

use super::{Binary, Id, Module, Node, Part};
use crate::hardware::netlist::{InputPin, OutputPin};
use crate::hardware::stepper::Stepper;

/// A datapath runs on for this many cycles after it has nothing to do, to finish a swap.
const DROWSY_CYCLES: u64 = 32;

/// A net's words among the values.
type Words = Range<usize>;

struct Flat {
    node: Node,
    bits: u32,
    words: Words,
}

struct Ram {
    rows: Vec<u64>,
    write: [Id; 3],
}

struct Datapath {
    stepper: Stepper,
    reset: Id,
    inputs: Vec<(InputPin, Id)>,
    outputs: Vec<(OutputPin, Id)>,
    is_awake: Option<Id>,
    /// Idle, it is the same again after this many cycles.
    period: u64,
    idle_cycles: u64,
}

/// Every register and memory starts at 0.
#[derive(Default)]
pub struct Machine {
    nets: Vec<Flat>,
    values: Vec<u64>,
    /// The nets that follow from others, in an order in which they can; and those that follow from an input.
    logic: Vec<Id>,
    from_inputs: Vec<Id>,
    clocked: Vec<Id>,
    rams: Vec<Ram>,
    datapaths: Vec<Datapath>,
    ports: Vec<(String, Id)>,
    next: Vec<(usize, u64)>,
}

impl Machine {
    pub fn new(module: &Module) -> Self {
        let mut machine = Self::default();
        machine.ports = machine.lay_out(module);
        let mut is_sorted = vec![false; machine.nets.len()];
        let is_input = |net: &Flat| matches!(net.node, Node::Input);
        let mut is_from_input = Vec::from_iter(machine.nets.iter().map(is_input));
        for id in 0..machine.nets.len() {
            machine.sort(id, &mut is_sorted, 0);
            match machine.nets[id].node {
                Node::Constant(value) => machine.values[machine.nets[id].words.start] = value,
                Node::Register(_) | Node::Read { .. } => machine.clocked.push(id),
                _ => {}
            }
        }
        for &id in &machine.logic {
            let operands = machine.nets[id].node.operands();
            is_from_input[id] = operands.iter().any(|&operand| is_from_input[operand]);
            machine.from_inputs.extend(is_from_input[id].then_some(id));
        }
        settle(&machine.nets, &machine.logic, &mut machine.values);
        machine
    }

    /// Names a port of the top module for [`Self::set`] and [`Self::get`].
    pub fn port(&self, name: &str) -> usize {
        let found = self.ports.iter().find(|(own, _)| own == name);
        found
            .unwrap_or_else(|| panic!("there is no port `{name}`"))
            .1
    }

    pub fn set(&mut self, port: usize, words: &[u64]) {
        self.values[self.nets[port].words.clone()].copy_from_slice(words);
    }

    pub fn get(&self, port: usize) -> &[u64] {
        &self.values[self.nets[port].words.clone()]
    }

    /// One cycle with the inputs as they are set, up to and including its rising edge.
    pub fn tick(&mut self) {
        let Self {
            nets,
            values,
            rams,
            datapaths,
            next,
            ..
        } = self;
        settle(nets, &self.from_inputs, values);
        let mut has_woken = false;
        for datapath in datapaths.iter_mut() {
            has_woken |= datapath.wake(nets, values);
        }
        if has_woken {
            settle(nets, &self.logic, values);
        }
        let mut running = Vec::from_iter(datapaths);
        running.retain(|datapath| datapath.idle_cycles <= DROWSY_CYCLES);
        running
            .par_iter_mut()
            .for_each(|datapath| datapath.clock(nets, values, true));

        let word = |id: Id| values[nets[id].words.start];
        let holds = |condition: Option<Id>| condition.is_none_or(|id| word(id) != 0);
        for net in self.clocked.iter().map(|&id| &nets[id]) {
            let taken = match net.node {
                Node::Register(ref updates) => (updates.iter().rfind(|update| holds(update.0)))
                    .map(|update| &values[nets[update.1].words.clone()]),
                Node::Read {
                    ram,
                    address,
                    enable,
                } => holds(enable)
                    .then(|| &rams[ram].rows[word(address) as usize * net.words.len()..]),
                _ => None,
            };
            let taken = taken.unwrap_or_default().iter().copied();
            next.extend(net.words.clone().zip(taken));
        }
        for Ram { rows, write } in rams {
            let [enable, address, data] = *write;
            if word(enable) != 0 {
                let data = &values[nets[data].words.clone()];
                rows[word(address) as usize * data.len()..][..data.len()].copy_from_slice(data);
            }
        }
        next.drain(..)
            .for_each(|(place, word)| values[place] = word);
        running
            .iter()
            .for_each(|datapath| datapath.show(nets, values));
        settle(nets, &self.logic, values);
    }

    /// Gives its ports.
    fn lay_out(&mut self, Module(body): &Module) -> Vec<(String, Id)> {
        let (base, first_ram) = (self.nets.len(), self.rams.len());
        let moved = |id: Id| base + id;
        let mut ports = body.outputs.clone();
        ports.iter_mut().for_each(|(_, id)| *id += base);
        for net in &body.nets {
            let mut node = net.node.clone();
            node.nets_mut().into_iter().for_each(|id| *id += base);
            if let Node::Read { ram, .. } = &mut node {
                *ram += first_ram;
            }
            ports.extend(matches!(node, Node::Input).then(|| (net.name.clone(), self.nets.len())));
            let words = self.values.len()..self.values.len() + net.bits.div_ceil(64) as usize;
            self.values.resize(words.end, 0);
            self.nets.push(Flat {
                node,
                bits: net.bits,
                words,
            });
        }
        self.rams.extend(body.rams.iter().map(|ram| Ram {
            rows: vec![0; ram.rows * ram.bits.div_ceil(64) as usize],
            write: ram.write.map(moved),
        }));
        for (index, instance) in body.instances.iter().enumerate() {
            let pin = |port: &str| body.pin(index, port).map(moved);
            match &instance.part {
                Part::Module(module) => {
                    for (port, inner) in self.lay_out(module) {
                        if !module.0.outputs.iter().any(|(name, _)| *name == port) {
                            self.nets[inner].node = Node::Slice(moved(instance.input(&port)), 0);
                        } else if let Some(outer) = pin(&port) {
                            self.nets[outer].node = Node::Slice(inner, 0);
                        }
                    }
                }
                Part::Datapath(_, hardware) => self.datapaths.push(Datapath {
                    stepper: hardware.stepper(),
                    reset: moved(instance.input("reset")),
                    inputs: hardware
                        .input_pins()
                        .map(|(own, _)| (own, moved(instance.input(own.name()))))
                        .into(),
                    outputs: (hardware.output_pins().iter())
                        .filter_map(|&(own, _)| Some((own, pin(own.name())?)))
                        .collect(),
                    is_awake: instance.is_awake.map(moved),
                    period: hardware
                        .stages()
                        .iter()
                        .map(|stage| u64::from(stage.interval))
                        .fold(1, least_multiple),
                    idle_cycles: 0,
                }),
            }
        }
        ports
    }

    fn sort(&mut self, id: Id, is_sorted: &mut [bool], depth: usize) {
        let operands = self.nets[id].node.operands();
        if !is_sorted[id] && !operands.is_empty() {
            assert!(depth < 1000, "the module has a combinational loop");
            operands
                .into_iter()
                .for_each(|operand| self.sort(operand, is_sorted, depth + 1));
            self.logic.push(id);
            is_sorted[id] = true;
        }
    }
}

fn least_multiple(a: u64, b: u64) -> u64 {
    (1..)
        .map(|n| n * a)
        .find(|multiple| multiple % b == 0)
        .unwrap_or(a * b)
}

impl Datapath {
    /// Counts an idle cycle, or brings a sleeper to the phase that it would have reached.
    fn wake(&mut self, nets: &[Flat], values: &mut [u64]) -> bool {
        let is_high = |id: Id| values[nets[id].words.start] != 0;
        if !(is_high(self.reset) || self.is_awake.is_none_or(is_high)) {
            self.idle_cycles += 1;
            return false;
        }
        let missed =
            std::mem::take(&mut self.idle_cycles).saturating_sub(DROWSY_CYCLES) % self.period;
        if missed > 0 {
            (0..missed).for_each(|_| self.clock(nets, values, false));
            self.show(nets, values);
        }
        missed > 0
    }

    fn clock(&mut self, nets: &[Flat], values: &[u64], is_live: bool) {
        let words = |id: Id| &values[nets[id].words.clone()];
        let input = |pin| match self.inputs.iter().find(|&&(own, _)| own == pin) {
            Some(&(_, id)) if is_live || !matches!(pin, InputPin::Valid | InputPin::Write) => {
                words(id)
            }
            _ => &[0][..],
        };
        self.stepper
            .clock(is_live && words(self.reset)[0] != 0, input);
    }

    fn show(&self, nets: &[Flat], values: &mut [u64]) {
        for &(pin, id) in &self.outputs {
            self.stepper
                .output(pin, &mut values[nets[id].words.clone()]);
        }
    }
}

fn settle(nets: &[Flat], order: &[Id], values: &mut [u64]) {
    for net in order.iter().map(|&id| &nets[id]) {
        let (to, start) = (net.words.start, |id: Id| nets[id].words.start);
        let mut each = |word: &dyn Fn(&[u64], usize) -> u64| {
            (0..net.words.len()).for_each(|n| values[to + n] = word(values, n))
        };
        match net.node {
            Node::Slice(a, low) => each(&|values, n| {
                let (at, shift) = (start(a) + low as usize / 64 + n, low % 64);
                let above = if shift > 0 && at + 1 < nets[a].words.end {
                    values[at + 1] << (64 - shift)
                } else {
                    0
                };
                values[at] >> shift | above
            }),
            Node::Not(a) => each(&|values, n| !values[start(a) + n]),
            Node::Binary(op, a, b) => each(&|values, n| {
                let (a, b) = (values[start(a) + n], values[start(b) + n]);
                match op {
                    Binary::And => a & b,
                    Binary::Or => a | b,
                    Binary::Xor => a ^ b,
                    Binary::Add => a.wrapping_add(b),
                    Binary::Subtract => a.wrapping_sub(b),
                    Binary::Equal => (a == b).into(),
                    Binary::Less => (a < b).into(),
                }
            }),
            Node::Select(condition, a, b) => each(&|values, n| {
                values[start(if values[start(condition)] != 0 { a } else { b }) + n]
            }),
            Node::Parities(a, ref masks) => each(&|values, _| {
                let parity = |mask: &Vec<u64>| {
                    mask.iter()
                        .zip(&values[start(a)..])
                        .fold(0, |all, (mask, word)| all ^ mask & word)
                        .count_ones()
                        & 1
                };
                masks
                    .iter()
                    .rfold(0, |bits, mask| bits << 1 | u64::from(parity(mask)))
            }),
            Node::Join(ref parts) => {
                values[net.words.clone()].fill(0);
                let mut low = 0;
                for part in parts.iter().map(|&part| &nets[part]) {
                    for (at, from) in (to + low / 64..).zip(part.words.clone()) {
                        let wide = u128::from(values[from]) << (low % 64);
                        values[at] |= wide as u64;
                        if wide >> 64 != 0 {
                            values[at + 1] |= (wide >> 64) as u64;
                        }
                    }
                    low += part.bits as usize;
                }
            }
            _ => unreachable!("only logic is sorted"),
        }
        values[net.words.end - 1] &= u64::MAX >> (net.bits.wrapping_neg() % 64);
    }
}
