//! The reorder buffer. A slot is reserved when work starts, so a result can always be written;
//! results come in any order, and leave in the order of their reservations.
//!
//! A slot is full when it holds the lap of the pointer that reads it, so reading clears nothing.
//! After a reset one sweep marks every slot as empty, and nothing can be reserved until it ends.

use rust_hdl_core::prelude::*;

use super::bus::{Bus, Payload};
use super::storage::{Memory, Pointer};

#[derive(LogicBlock)]
pub(crate) struct Reorder<T: Payload> {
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
    pointers_meet: Signal<Local, Bit>,
    laps_differ: Signal<Local, Bit>,
    head_is_full: Signal<Local, Bit>,
    head: Pointer,
    tail: Pointer,
    sweep: Pointer,
    data: Memory<T>,
    marks: Memory<bool>,
    laps: Memory<bool>,
}

impl<T: Payload> Reorder<T> {
    pub fn new(slot_bits: u32, bits: u32) -> Self {
        Self {
            clock: Signal::default(),
            reset: Signal::default(),
            has_room: Signal::default(),
            reserve: Signal::default(),
            in_valid: Signal::default(),
            in_slot: Bus::new(slot_bits),
            in_lap: Signal::default(),
            in_data: Bus::new(bits),
            in_mark: Signal::default(),
            out_valid: Signal::default(),
            out_ready: Signal::default(),
            out_data: Bus::new(bits),
            out_mark: Signal::default(),
            pointers_meet: Signal::default(),
            laps_differ: Signal::default(),
            head_is_full: Signal::default(),
            head: Pointer::new(slot_bits),
            tail: Pointer::new(slot_bits),
            sweep: Pointer::new(slot_bits),
            data: Memory::new(slot_bits, bits),
            marks: Memory::new(slot_bits, 1),
            laps: Memory::new(slot_bits, 1),
        }
    }
}

impl<T: Payload> Logic for Reorder<T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, head, tail, sweep, data, marks, laps);
        self.head.reset.next = self.reset.val();
        self.tail.reset.next = self.reset.val();
        self.sweep.reset.next = self.reset.val();

        self.pointers_meet.next = self.head.slot.val() == self.tail.slot.val();
        self.laps_differ.next = self.head.lap.val() ^ self.tail.lap.val();
        self.has_room.next =
            self.sweep.lap.val() & !(self.pointers_meet.val() & self.laps_differ.val());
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

        self.head_is_full.next = self.sweep.lap.val() & (self.laps.q.val() == self.head.lap.val());
        self.out_valid.next = self.head_is_full.val();
        self.out_data.next = self.data.q.val();
        self.out_mark.next = self.marks.q.val();
        self.head.step.next = self.head_is_full.val() & self.out_ready.val();
        self.data.read_slot.next = self.head.next_slot.val();
        self.marks.read_slot.next = self.head.next_slot.val();
        self.laps.read_slot.next = self.head.next_slot.val();
    }
}
