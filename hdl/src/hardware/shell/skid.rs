//! A skid buffer: it passes a beat a cycle, with data, valid and ready all from registers.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

use super::bus::{Bus, Payload};
use super::storage::Register;
use super::title::Title;

#[derive(LogicBlock, Default)]
pub(crate) struct Skid<T: Payload> {
    title: Title,
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    pub in_valid: Signal<In, Bit>,
    pub in_ready: Signal<Out, Bit>,
    pub in_data: Bus<In, T>,
    /// One more bit that travels with the data.
    pub in_mark: Signal<In, Bit>,
    pub out_valid: Signal<Out, Bit>,
    pub out_ready: Signal<In, Bit>,
    pub out_data: Bus<Out, T>,
    pub out_mark: Signal<Out, Bit>,
    advance: Signal<Local, Bit>,
    pending: Signal<Local, Bit>,
    is_open: DFF<Bit>,
    has_front: DFF<Bit>,
    has_spare: DFF<Bit>,
    front: Register<T>,
    spare: Register<T>,
    front_mark: Register<bool>,
    spare_mark: Register<bool>,
}

impl<T: Payload> Skid<T> {
    pub fn new(bits: u32) -> Self {
        Self {
            title: Title::new(
                &format!("skid_{bits}"),
                "Passes a beat a cycle, with data, valid and ready all from registers.",
            ),
            in_data: Bus::new(bits),
            out_data: Bus::new(bits),
            front: Register::new(bits),
            spare: Register::new(bits),
            front_mark: Register::new(1),
            spare_mark: Register::new(1),
            ..Self::default()
        }
    }
}

impl<T: Payload> Logic for Skid<T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self, clock, is_open, has_front, has_spare, front, spare, front_mark, spare_mark
        );
        self.in_ready.next = self.is_open.q.val();
        self.out_valid.next = self.has_front.q.val();
        self.out_data.next = self.front.q.val();
        self.out_mark.next = self.front_mark.q.val();

        self.advance.next = self.out_ready.val() | !self.has_front.q.val();
        self.pending.next = self.has_spare.q.val() | (self.in_valid.val() & self.is_open.q.val());
        self.spare.load.next = self.is_open.q.val();
        self.spare.d.next = self.in_data.val();
        self.spare_mark.load.next = self.is_open.q.val();
        self.spare_mark.d.next = self.in_mark.val();
        self.front.load.next = self.advance.val();
        self.front_mark.load.next = self.advance.val();
        if self.has_spare.q.val() {
            self.front.d.next = self.spare.q.val();
            self.front_mark.d.next = self.spare_mark.q.val();
        } else {
            self.front.d.next = self.in_data.val();
            self.front_mark.d.next = self.in_mark.val();
        }

        self.has_front.d.next = (self.pending.val() | !self.advance.val()) & !self.reset.val();
        self.has_spare.d.next = (self.pending.val() & !self.advance.val()) & !self.reset.val();
        self.is_open.d.next = (self.advance.val() | !self.pending.val()) & !self.reset.val();
    }
}
