//! The reorder buffer. A slot is reserved when work starts, so a result can always be written;
//! results come in any order, and leave in the order of their reservations.
//!
//! A slot is filled when it holds the lap of the pointer that scans it, so reading clears nothing.
//! After a reset one sweep marks every slot as empty, and nothing can be reserved until it ends.
//!
//! The scan runs ahead of the head, and room and results are known from registers. So no path
//! leads from a slow memory or a comparison to the many bits that wait on a handshake.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

use super::bus::{Bus, Payload};
use super::storage::{Memory, Pointer};
use super::title::Title;

#[derive(LogicBlock, Default)]
pub(crate) struct Reorder<T: Payload> {
    title: Title,
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    pub has_room: Signal<Out, Bit>,
    pub reserve: Signal<In, Bit>,
    pub in_valid: Signal<In, Bit>,
    pub in_slot: Bus<In, u64>,
    pub in_lap: Signal<In, Bit>,
    pub in_data: Bus<In, T>,
    pub in_mark: Signal<In, Bit>,
    pub out_valid: Signal<Out, Bit>,
    pub out_ready: Signal<In, Bit>,
    pub out_data: Bus<Out, T>,
    pub out_mark: Signal<Out, Bit>,
    finds: Signal<Local, Bit>,
    leaves: Signal<Local, Bit>,
    fills_up: Signal<Local, Bit>,
    runs_dry: Signal<Local, Bit>,
    is_full: DFF<Bit>,
    has_result: DFF<Bit>,
    head: Pointer,
    scan: Pointer,
    tail: Pointer,
    sweep: Pointer,
    data: Memory<T>,
    marks: Memory<bool>,
    laps: Memory<bool>,
}

impl<T: Payload> Reorder<T> {
    pub fn new(slot_bits: u32, bits: u32) -> Self {
        Self {
            title: Title::new(
                &format!("reorder_{}x{bits}", 1 << slot_bits),
                "Takes results in any order, and gives them in the order in which their slots were reserved.",
            ),
            in_slot: Bus::new(slot_bits),
            in_data: Bus::new(bits),
            out_data: Bus::new(bits),
            head: Pointer::new(slot_bits),
            scan: Pointer::new(slot_bits),
            tail: Pointer::new(slot_bits),
            sweep: Pointer::new(slot_bits),
            data: Memory::new(slot_bits, bits),
            marks: Memory::new(slot_bits, 1),
            laps: Memory::new(slot_bits, 1),
            ..Self::default()
        }
    }
}

impl<T: Payload> Logic for Reorder<T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self, clock, is_full, has_result, head, scan, tail, sweep, data, marks, laps
        );
        self.head.reset.next = self.reset.val();
        self.scan.reset.next = self.reset.val();
        self.tail.reset.next = self.reset.val();
        self.sweep.reset.next = self.reset.val();

        self.has_room.next = self.sweep.lap.val() & !self.is_full.q.val();
        self.tail.step.next = self.reserve.val();
        self.sweep.step.next = !self.sweep.lap.val();

        self.data.write.next = self.in_valid.val();
        self.data.write_slot.next = self.in_slot.val();
        self.data.d.next = self.in_data.val();
        self.marks.write.next = self.in_valid.val();
        self.marks.write_slot.next = self.in_slot.val();
        self.marks.d.next = self.in_mark.val();
        if self.sweep.lap.val() {
            self.laps.write.next = self.in_valid.val();
            self.laps.write_slot.next = self.in_slot.val();
            self.laps.d.next = self.in_lap.val();
        } else {
            self.laps.write.next = true;
            self.laps.write_slot.next = self.sweep.slot.val();
            self.laps.d.next = true;
        }

        self.finds.next = self.sweep.lap.val() & (self.laps.q.val() == self.scan.lap.val());
        self.scan.step.next = self.finds.val();
        self.laps.read_slot.next = self.scan.next_slot.val();

        self.out_valid.next = self.has_result.q.val();
        self.out_data.next = self.data.q.val();
        self.out_mark.next = self.marks.q.val();
        self.leaves.next = self.has_result.q.val() & self.out_ready.val();
        self.head.step.next = self.leaves.val();
        self.data.read_slot.next = self.head.next_slot.val();
        self.marks.read_slot.next = self.head.next_slot.val();

        self.fills_up.next =
            self.reserve.val() & (self.tail.slot_after.val() == self.head.slot.val());
        self.runs_dry.next =
            self.leaves.val() & (self.head.slot_after.val() == self.scan.slot.val());
        self.is_full.d.next =
            ((self.is_full.q.val() | self.fills_up.val()) & !self.leaves.val()) & !self.reset.val();
        self.has_result.d.next = (self.finds.val()
            | (self.has_result.q.val() & !self.runs_dry.val()))
            & !self.reset.val();
    }
}
