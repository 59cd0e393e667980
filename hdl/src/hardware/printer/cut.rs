//! Which nets each block's module holds, and which of them pass through its ports.

use std::collections::BTreeSet;

use crate::hardware::netlist::{BlockId, Blocks, Driver, NetId, Netlist};

#[derive(Clone, Default)]
pub(super) struct Share {
    pub own: Vec<NetId>,
    pub inputs: BTreeSet<NetId>,
    pub outputs: BTreeSet<NetId>,
    /// Of a unit: the registers that take its operands. Each has a port, whatever is put on it.
    pub operands: Vec<NetId>,
}

/// What takes a net's value.
#[derive(Clone, Copy)]
pub(super) enum User {
    Net(NetId),
    Write,
    Output,
}

pub(super) struct Cut {
    /// By block.
    pub shares: Vec<Share>,
    /// This and the next are by net.
    pub users: Vec<Vec<User>>,
    pub is_on_port: Vec<bool>,
}

/// The block whose module drives a net.
fn home(netlist: &Netlist, net: NetId) -> BlockId {
    match netlist.nets[net.0].driver {
        Driver::Read { memory, .. } => netlist.memories[memory.0].place.block,
        Driver::Pin { .. } => Blocks::ROOT,
        _ => netlist.nets[net.0].place.block,
    }
}

impl Cut {
    pub fn new(netlist: &Netlist) -> Self {
        let (live_nets, live_memories) = netlist.live();
        let mut cut = Self {
            shares: vec![Share::default(); netlist.blocks.len()],
            users: vec![Vec::new(); netlist.nets.len()],
            is_on_port: vec![false; netlist.nets.len()],
        };
        let ids = netlist.ids();
        for id in ids.filter(|&id| live_nets[id.0] && netlist.value(id).is_none()) {
            let mut block = home(netlist, id);
            cut.shares[block.0].own.push(id);
            if netlist.unit_operands.contains(&id) {
                cut.shares[block.0].operands.push(id);
                block = netlist.blocks[block].parent;
            }
            for input in netlist.driver(id).inputs() {
                cut.route(netlist, input, block, User::Net(id));
            }
        }
        for (memory, is_live) in netlist.memories.iter().zip(live_memories) {
            for net in memory.write.filter(|_| is_live).into_iter().flatten() {
                cut.route(netlist, net, memory.place.block, User::Write);
            }
        }
        for output in &netlist.outputs {
            cut.route(netlist, output.net, Blocks::ROOT, User::Output);
        }
        cut
    }

    /// Leads a net up from its home, and down into `block`.
    fn route(&mut self, netlist: &Netlist, net: NetId, block: BlockId, user: User) {
        if netlist.value(net).is_some() {
            return;
        }
        let (blocks, home) = (&netlist.blocks, home(netlist, net));
        let common = blocks.common(home, block);
        for left in blocks.upwards(home).take_while(|&id| id != common) {
            self.shares[left.0].outputs.insert(net);
        }
        for entered in blocks.upwards(block).take_while(|&id| id != common) {
            self.shares[entered.0].inputs.insert(net);
        }
        self.users[net.0].push(user);
        self.is_on_port[net.0] |= home != block;
    }
}
