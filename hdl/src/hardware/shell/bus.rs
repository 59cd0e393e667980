//! A rust-hdl signal whose width is chosen at run time, and a constant whose value is.

use std::marker::PhantomData;
use std::sync::Arc;

use derive_more::{Deref, DerefMut};
use rust_hdl_core::prelude::*;
use rust_hdl_core::signal::get_signal_id;

/// What a bus can carry. Whoever drives it keeps the value within the bus's width.
pub(crate) trait Payload: Clone + Default + PartialEq {
    fn zero(_bits: u32) -> Self {
        Self::default()
    }
}

impl Payload for bool {}

impl Payload for u64 {}

/// Any number of bits, in words with the lowest first.
pub(crate) type Wide = Arc<[u64]>;

impl Payload for Wide {
    fn zero(bits: u32) -> Self {
        vec![0; bits.div_ceil(64) as usize].into()
    }
}

/// rust-hdl's `Constant`, with the default that a block needs to derive its own.
#[derive(Deref, DerefMut)]
pub(crate) struct Parameter<T: Synth>(Constant<T>);

impl<T: Synth> Parameter<T> {
    pub fn new(value: T) -> Self {
        Self(Constant::new(value))
    }
}

impl<T: Synth> Default for Parameter<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub(crate) struct Bus<D: Direction, T: Payload> {
    pub next: T,
    value: T,
    bits: u32,
    changed: bool,
    connected: bool,
    id: usize,
    direction: PhantomData<D>,
}

impl<D: Direction, T: Payload> Bus<D, T> {
    pub fn new(bits: u32) -> Self {
        let (next, value, id) = (T::zero(bits), T::zero(bits), get_signal_id());
        Self {
            next,
            value,
            bits,
            changed: false,
            connected: false,
            id,
            direction: PhantomData,
        }
    }

    /// As for rust-hdl's own signals, an input shows a new value one round of updates later.
    pub fn val(&self) -> T {
        if D::KIND == AtomKind::InputParameter {
            self.value.clone()
        } else {
            self.next.clone()
        }
    }

    pub fn width(&self) -> u32 {
        self.bits
    }
}

/// Of no bits, until its block gives it a width.
impl<D: Direction, T: Payload> Default for Bus<D, T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<D: Direction, T: Payload> Atom for Bus<D, T> {
    fn bits(&self) -> usize {
        self.bits as usize
    }

    fn connected(&self) -> bool {
        self.connected
    }

    fn changed(&self) -> bool {
        self.changed
    }

    fn kind(&self) -> AtomKind {
        D::KIND
    }

    fn descriptor(&self) -> TypeDescriptor {
        TypeDescriptor {
            name: "Bus".into(),
            kind: TypeKind::Bits(self.bits()),
        }
    }

    fn vcd(&self) -> VCDValue {
        VCDValue::String(format!("{} bits", self.bits))
    }

    fn id(&self) -> usize {
        self.id
    }

    /// rust-hdl prints the value of constants only, and a bus is never one.
    fn verilog(&self) -> VerilogLiteral {
        false.into()
    }

    fn constraints(&self) -> Vec<PinConstraint> {
        Vec::new()
    }
}

impl<D: Direction, T: Payload> Logic for Bus<D, T> {
    fn update(&mut self) {}

    fn connect(&mut self) {
        self.connected = true;
    }
}

impl<D: Direction, T: Payload> Block for Bus<D, T> {
    fn connect_all(&mut self) {}

    fn update_all(&mut self) {
        self.changed = self.value != self.next;
        if self.changed {
            self.value = self.next.clone();
        }
    }

    fn has_changed(&self) -> bool {
        self.changed
    }

    fn accept(&self, name: &str, probe: &mut dyn Probe) {
        probe.visit_atom(name, self);
    }
}
