//! Which nets get a name in the text, and which are spelled out where they are used.

use super::cut::{Cut, User};
use crate::hardware::netlist::{Driver, NetId, Netlist};
use crate::hardware::shifter::Shifter;
use crate::range::Range;
use crate::{Op, Width};

/// Logic of more operands than this gets a name before it feeds more logic.
const MOST_OPERANDS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Named,
    /// Its bits are those of other nets, and users take them from there.
    Wiring,
    /// Its only user holds its expression.
    Inline,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bit {
    Fixed(bool),
    Of(NetId, u32),
}

pub(super) struct Forms<'a> {
    netlist: &'a Netlist,
    /// By net.
    forms: Vec<Form>,
    is_wiring: Vec<bool>,
}

impl<'a> Forms<'a> {
    pub fn new(netlist: &'a Netlist, cut: &Cut) -> Self {
        let count = netlist.nets.len();
        let mut needs_name = cut.is_on_port.clone();
        (netlist.named.iter()).for_each(|(_, _, net)| needs_name[net.0] = true);
        let mut own = Self {
            netlist,
            forms: vec![Form::Named; count],
            is_wiring: vec![false; count],
        };
        for net in (0..count).map(NetId) {
            own.is_wiring[net.0] = netlist.is_wiring(net) || own.is_concatenation(net);
            if own.is_wiring[net.0] && !needs_name[net.0] {
                own.forms[net.0] = Form::Wiring;
            }
        }
        let mut sizes = vec![1; count];
        for (id, net) in netlist.nets.iter().enumerate() {
            if let (Driver::Logic(op, operands), &[user]) = (&net.driver, &cut.users[id][..]) {
                let size = operands.iter().map(|operand| sizes[operand.0]).sum();
                let is_free = !needs_name[id]
                    && !own.is_wiring[id]
                    && Shifter::of(netlist, NetId(id)).is_none();
                if is_free && own.may_stand_in(user, (*op, operands), net.width, size) {
                    (own.forms[id], sizes[id]) = (Form::Inline, size);
                }
            }
        }
        own
    }

    pub fn of(&self, net: NetId) -> Form {
        self.forms[net.0]
    }

    pub fn is_wiring(&self, net: NetId) -> bool {
        self.is_wiring[net.0]
    }

    /// An or whose operands have no bit in common.
    fn is_concatenation(&self, net: NetId) -> bool {
        let Driver::Logic(Op::Or, operands) = self.netlist.driver(net) else {
            return false;
        };
        let has_zero = |n| (operands.iter()).any(|&net| self.bit(net, n) == Bit::Fixed(false));
        (0..self.netlist.width(net).bits).all(has_zero)
    }

    /// Whether an operation's text has the same value inside its user's, under Verilog's sizing rules.
    fn may_stand_in(&self, user: User, logic: (Op, &[NetId]), width: Width, size: u32) -> bool {
        let holds = |net: &NetId| Range::from(self.netlist.width(*net)).within(width.into());
        let suits_any_width = match logic {
            (Op::Less | Op::Equal | Op::Overflows(_), _) => width == Width::BIT,
            (Op::And | Op::Or | Op::Xor, data) | (Op::Select, [_, data @ ..]) => {
                width == Width::BIT || data.iter().all(holds)
            }
            _ => false,
        };
        let User::Net(user) = user else {
            return suits_any_width;
        };
        match self.netlist.nets[user.0].driver {
            Driver::Register { .. }
                if width.bits > 1 && width.bits == self.netlist.width(user).bits =>
            {
                true
            }
            Driver::Register { .. } => suits_any_width,
            Driver::Logic(Op::Select | Op::And | Op::Or | Op::Xor, _) => {
                suits_any_width && size <= MOST_OPERANDS && !self.is_wiring[user.0]
            }
            _ => false,
        }
    }

    /// Bit `n` of a net, as if its sign went on for ever.
    pub fn bit(&self, net: NetId, n: u32) -> Bit {
        let width = self.netlist.width(net);
        match (self.netlist.value(net), self.of(net)) {
            (Some(value), _) => Bit::Fixed(value >> n.min(63) & 1 == 1),
            _ if n >= width.bits && !width.signed => Bit::Fixed(false),
            (_, Form::Wiring) => self.wired_bit(net, n.min(width.bits - 1)),
            _ => Bit::Of(net, n.min(width.bits - 1)),
        }
    }

    /// Where bit `n` of some wiring comes from.
    pub fn wired_bit(&self, net: NetId, n: u32) -> Bit {
        let Driver::Logic(op, operands) = self.netlist.driver(net) else {
            unreachable!("wiring is logic")
        };
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let places = self.netlist.value(b).unwrap_or(0) as u32;
        match op {
            Op::ShiftLeft(_) if n < places => Bit::Fixed(false),
            Op::ShiftLeft(_) => self.bit(a, n - places),
            Op::ShiftRight => self.bit(a, n + places),
            Op::Or if self.bit(a, n) == Bit::Fixed(false) => self.bit(b, n),
            _ => self.bit(a, n),
        }
    }
}
