//! Clocks a netlist. Every net is cut to its width, as in the printed Verilog.

use super::beat::{get_bits, put_bits};
use super::netlist::{Driver, InputPin, NetId, Netlist, Output, OutputPin};
use crate::{Op, Width};

/// A net's index. Small indices keep the lists below in the cache.
type Index = u32;

struct Logic {
    op: Op,
    operands: [Index; 3],
    net: Index,
    width: Width,
}

struct Register {
    net: Index,
    input: Index,
    width: Width,
}

/// A read or write port. Memories lie one after another, each padded to a power of two.
struct Port {
    net: Index,
    address: Index,
    first_row: u32,
    row_mask: u32,
    width: Width,
}

/// What happens at a clock edge if one net is high.
#[derive(Default)]
struct Domain {
    enable: Option<Index>,
    registers: Vec<Register>,
    reads: Vec<Port>,
    writes: Vec<Port>,
}

pub(crate) struct Stepper {
    values: Vec<i64>,
    rows: Vec<i64>,
    pins: Vec<(InputPin, u32, Width, Index)>,
    logic: Vec<Logic>,
    domains: Vec<Domain>,
    resets: Vec<(Index, i64)>,
    outputs: Vec<Output>,
    pending: Vec<(Index, i64)>,
}

impl Stepper {
    pub fn new(netlist: &Netlist) -> Self {
        let (live_nets, live_memories) = netlist.live();
        let index = |net: NetId| net.0 as Index;
        let mut domains = std::collections::BTreeMap::<Option<NetId>, Domain>::new();
        let (mut rows, mut first_rows) = (Vec::new(), Vec::new());
        let port = |first_rows: &[usize], memory: usize, net, address| Port {
            net: index(net),
            address: index(address),
            first_row: first_rows[memory] as u32,
            row_mask: Width::to_index(netlist.memories[memory].rows).max() as u32,
            width: netlist.memories[memory].width,
        };
        for (id, memory) in netlist.memories.iter().enumerate() {
            first_rows.push(rows.len());
            if live_memories[id] {
                rows.extend(&memory.constants);
                rows.resize(first_rows[id] + (1 << Width::to_index(memory.rows).bits), 0);
                if let Some(write) = memory.write {
                    let port = port(&first_rows, id, write.data, write.address);
                    domains
                        .entry(Some(write.enable))
                        .or_default()
                        .writes
                        .push(port);
                }
            }
        }
        let mut values = vec![0; netlist.nets.len()];
        let (mut pins, mut logic, mut resets) = (Vec::new(), Vec::new(), Vec::new());
        for (id, net) in netlist
            .nets
            .iter()
            .enumerate()
            .filter(|&(id, _)| live_nets[id])
        {
            let (id, width) = (NetId(id), net.width);
            match net.driver {
                Driver::Constant(value) => values[id.0] = value,
                Driver::Pin { pin, offset } => pins.push((pin, offset, width, index(id))),
                Driver::Logic(op, ref operands) => {
                    let operands =
                        [0, 1, 2].map(|at| operands.get(at).map_or(0, |&net| index(net)));
                    logic.push(Logic {
                        op,
                        operands,
                        net: index(id),
                        width,
                    });
                }
                Driver::Register {
                    input,
                    enable,
                    reset,
                } => {
                    let register = Register {
                        net: index(id),
                        input: index(input),
                        width,
                    };
                    domains.entry(enable).or_default().registers.push(register);
                    resets.extend(reset.map(|value| (index(id), value)));
                }
                Driver::Read {
                    memory,
                    address,
                    enable,
                } => {
                    domains.entry(enable).or_default().reads.push(port(
                        &first_rows,
                        memory.0,
                        id,
                        address,
                    ));
                }
            }
        }
        // Like operations of one depth, side by side, make the dispatch predictable.
        let mut depths = vec![0u32; values.len()];
        for cell in &logic {
            depths[cell.net as usize] = 1 + cell
                .operands
                .iter()
                .map(|&net| depths[net as usize])
                .max()
                .unwrap_or(0);
        }
        logic.sort_by_key(|cell| {
            (
                depths[cell.net as usize],
                cell.op.mnemonic(),
                cell.width.signed,
            )
        });
        let domains = domains.into_iter().map(|(enable, domain)| Domain {
            enable: enable.map(index),
            ..domain
        });
        let (domains, outputs) = (domains.collect(), netlist.outputs.clone());
        Self {
            values,
            rows,
            pins,
            logic,
            domains,
            resets,
            outputs,
            pending: Vec::new(),
        }
    }

    /// One rising edge, with `pins` giving the words on each input pin.
    pub fn clock<'a>(&mut self, reset: bool, pins: impl Fn(InputPin) -> &'a [u64]) {
        let Self {
            values,
            rows,
            pending,
            ..
        } = self;
        for &(pin, offset, width, net) in &self.pins {
            values[net as usize] = get_bits(pins(pin), offset, width);
        }
        let value = |net: Index| values[net as usize];
        let row =
            |port: &Port| (port.first_row + (value(port.address) as u32 & port.row_mask)) as usize;
        let enabled = || {
            self.domains
                .iter()
                .filter(|domain| domain.enable.is_none_or(|net| value(net) != 0))
        };
        for domain in enabled() {
            pending.extend(
                domain
                    .registers
                    .iter()
                    .map(|reg| (reg.net, reg.width.wrap(value(reg.input)))),
            );
            pending.extend(domain.reads.iter().map(|port| (port.net, rows[row(port)])));
        }
        for port in enabled().flat_map(|domain| &domain.writes) {
            rows[row(port)] = port.width.wrap(value(port.net));
        }
        if reset {
            pending.extend(&self.resets);
        }
        for (net, value) in pending.drain(..) {
            values[net as usize] = value;
        }
        for cell in &self.logic {
            let [a, b, c] = cell.operands.map(|net| values[net as usize]);
            values[cell.net as usize] = cell.width.wrap(cell.op.evaluate(a, b, c));
        }
    }

    pub fn value(&self, net: NetId) -> i64 {
        self.values[net.0]
    }

    pub fn output(&self, pin: OutputPin, words: &mut [u64]) {
        for output in self.outputs.iter().filter(|output| output.pin == pin) {
            put_bits(words, output.offset, output.bits, self.values[output.net.0]);
        }
    }
}
