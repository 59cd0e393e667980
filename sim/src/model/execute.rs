//! Runs a program on one batch of lanes, in loops that the compiler vectorises.

use pulp::{Arch, Simd, WithSimd};
use pulsegate_hdl::{Cell, Contents, Op};

use super::program::{Action, Compiled, Origin, Program, Row};

pub(super) const LANES: usize = 64;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([i64; LANES]);

/// The items in the lanes. Spare lanes repeat the last one.
pub(super) struct Batch<'a> {
    items: [u32; LANES],
    /// The lanes are items that follow one another, from this one.
    run_from: Option<usize>,
    cells: &'a [Cell],
    neighbours: &'a [[u32; LANES]],
}

impl<'a> Batch<'a> {
    /// `items` are in rising order.
    pub fn new(items: &[u32], cells: &'a [Cell], neighbours: &'a [[u32; LANES]]) -> Self {
        let items: [u32; LANES] = std::array::from_fn(|lane| items[lane.min(items.len() - 1)]);
        let is_run = items.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        Self {
            run_from: is_run.then_some(items[0] as usize),
            items,
            cells,
            neighbours,
        }
    }
}

pub(super) struct Machine<'c> {
    pub contents: &'c Contents,
    /// Each has a 0 after the last item, which stands for a neighbour that is not there.
    pub stores: Vec<Vec<i64>>,
    registers: Vec<Lanes>,
    arch: Arch,
}

impl<'c> Machine<'c> {
    pub fn new(compiled: &Compiled, contents: &'c Contents) -> Self {
        let mut registers: Vec<_> = compiled
            .constants
            .iter()
            .map(|&value| Lanes([value; LANES]))
            .collect();
        registers.resize(compiled.registers.max(1), Lanes([0; LANES]));
        Self {
            contents,
            stores: vec![Vec::new(); compiled.stores],
            registers,
            arch: Arch::new(),
        }
    }

    pub fn start<'i>(&mut self, inputs: impl Iterator<Item = &'i [i64]>, count: usize) {
        for store in &mut self.stores {
            store.resize(count + 1, 0);
            store[count] = 0;
        }
        for (store, input) in self.stores.iter_mut().zip(inputs) {
            store[..count].copy_from_slice(input);
        }
    }

    pub fn value(&self, origin: Origin, item: u32) -> i64 {
        match origin {
            Origin::Constant(value) => value,
            Origin::Store(store) => self.stores[store][item as usize],
        }
    }

    pub fn column(&self, origin: Origin, count: usize) -> Vec<i64> {
        (0..count as u32)
            .map(|item| self.value(origin, item))
            .collect()
    }

    pub fn run(&mut self, program: &Program, batch: &Batch) {
        self.arch.dispatch(Run {
            machine: self,
            program,
            batch,
        });
    }
}

struct Run<'a, 'c> {
    machine: &'a mut Machine<'c>,
    program: &'a Program,
    batch: &'a Batch<'a>,
}

impl WithSimd for Run<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self {
            machine:
                Machine {
                    contents,
                    stores,
                    registers,
                    ..
                },
            program,
            batch,
        } = self;
        for &(register, action) in program {
            let register = register as usize;
            match action {
                Action::Apply(op, operands) => apply(op, registers, register, operands),
                Action::Load(store) => match batch.run_from {
                    Some(first) => registers[register]
                        .0
                        .copy_from_slice(&stores[store][first..first + LANES]),
                    None => {
                        registers[register] =
                            gather(&stores[store], |lane| batch.items[lane] as usize)
                    }
                },
                Action::Store(store) => match batch.run_from {
                    Some(first) => {
                        stores[store][first..first + LANES].copy_from_slice(&registers[register].0)
                    }
                    None => {
                        for (&item, value) in batch.items.iter().zip(registers[register].0) {
                            stores[store][item as usize] = value;
                        }
                    }
                },
                Action::Neighbour(store, offset) => {
                    registers[register] = gather(&stores[store], |lane| {
                        batch.neighbours[offset][lane] as usize
                    });
                }
                Action::Read { table, word, row } => {
                    let rows = contents.word(table, word);
                    registers[register] = match row {
                        Row::First => Lanes([rows[0]; LANES]),
                        Row::OfCell => gather(rows, |lane| {
                            batch.cells[batch.items[lane] as usize].place as usize
                        }),
                        Row::In(row) => {
                            gather(rows, |lane| registers[row as usize].0[lane] as usize)
                        }
                    };
                }
            }
        }
    }
}

/// A row that the host never set reads as 0.
#[inline(always)]
fn gather(values: &[i64], index: impl Fn(usize) -> usize) -> Lanes {
    let mut result = [0; LANES];
    for (lane, value) in result.iter_mut().enumerate() {
        *value = values.get(index(lane)).copied().unwrap_or(0);
    }
    Lanes(result)
}

/// The match stands outside the loop, so that each loop holds one known operation.
#[inline(always)]
fn apply(op: Op, registers: &mut [Lanes], target: usize, operands: [u32; 3]) {
    macro_rules! each_lane {
        ($($variant:ident $(($width:ident))?),*) => {
            match op {$(
                Op::$variant $(($width))? => {
                    let operand = |index: usize| &registers[operands[index] as usize].0;
                    let (a, b, c) = (operand(0), operand(1), operand(2));
                    let mut result = [0; LANES];
                    for lane in 0..LANES {
                        result[lane] = Op::$variant $(($width))?.evaluate(a[lane], b[lane], c[lane]);
                    }
                    registers[target] = Lanes(result);
                }
            )*}
        };
    }
    each_lane!(
        Add,
        Subtract,
        Multiply,
        And,
        Or,
        Xor,
        ShiftLeft(width),
        ShiftRight,
        Less,
        Equal,
        Select,
        BitLength,
        Wrap(width),
        Saturate(width),
        Overflows(width)
    );
}
