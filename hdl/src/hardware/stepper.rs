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

#[derive(Default)]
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
        let mut stepper = Self {
            values: vec![0; netlist.nets.len()],
            outputs: netlist.outputs.clone(),
            ..Self::default()
        };
        let mut first_rows = Vec::new();
        for (memory, &is_live) in netlist.memories.iter().zip(&live_memories) {
            let first = stepper.rows.len();
            first_rows.push(first as u32);
            if is_live {
                stepper.rows.extend(&memory.constants);
                stepper
                    .rows
                    .resize(first + (1 << Width::to_index(memory.rows).bits), 0);
            }
        }
        let port = |memory: usize, net, address| Port {
            net: index(net),
            address: index(address),
            first_row: first_rows[memory],
            row_mask: Width::to_index(netlist.memories[memory].rows).max() as u32,
            width: netlist.memories[memory].width,
        };
        for (id, memory) in netlist.memories.iter().enumerate() {
            if let Some([enable, address, data]) = memory.write.filter(|_| live_memories[id]) {
                let domain = domains.entry(Some(enable)).or_default();
                domain.writes.push(port(id, data, address));
            }
        }
        // Like operations of one depth, side by side, make the dispatch predictable.
        let mut depths = vec![0u32; netlist.nets.len()];
        for id in netlist.ids().filter(|id| live_nets[id.0]) {
            let (net, width) = (index(id), netlist.width(id));
            match *netlist.driver(id) {
                Driver::Constant(value) => stepper.values[id.0] = value,
                Driver::Pin { pin, offset } => stepper.pins.push((pin, offset, width, net)),
                Driver::Logic(op, ref operands) => {
                    let operands =
                        [0, 1, 2].map(|at| operands.get(at).map_or(0, |&net| index(net)));
                    depths[id.0] = operands
                        .iter()
                        .fold(0, |most, &net| most.max(depths[net as usize]))
                        + 1;
                    stepper.logic.push(Logic {
                        op,
                        operands,
                        net,
                        width,
                    });
                }
                Driver::Register {
                    input,
                    enable,
                    reset,
                } => {
                    let (domain, input) = (domains.entry(enable).or_default(), index(input));
                    domain.registers.push(Register { net, input, width });
                    stepper.resets.extend(reset.map(|value| (net, value)));
                }
                Driver::Read {
                    memory,
                    address,
                    enable,
                } => {
                    let domain = domains.entry(enable).or_default();
                    domain.reads.push(port(memory.0, id, address));
                }
            }
        }
        let depth = |cell: &Logic| depths[cell.net as usize];
        stepper
            .logic
            .sort_by_key(|cell| (depth(cell), cell.op.mnemonic(), cell.width.signed));
        for (enable, mut domain) in domains {
            domain.enable = enable.map(index);
            stepper.domains.push(domain);
        }
        stepper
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
            let next = |reg: &Register| (reg.net, reg.width.wrap(value(reg.input)));
            pending.extend(domain.registers.iter().map(next));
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
