//! The AXI4-Lite side of the shell. It takes a write a cycle, or every three if it is paced, and a read every five.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

use super::bus::{Bus, Parameter};
use super::reorder::Reorder;
use super::skid::Skid;
use super::storage::{Pointer, Register};
use super::title::Title;

/// Enough slots for the answers that are on their way at full rate.
const ANSWER_SLOT_BITS: u32 = 3;

#[derive(LogicBlock, Default)]
pub(crate) struct WritePort {
    title: Title,
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    pub awvalid: Signal<In, Bit>,
    pub awready: Signal<Out, Bit>,
    pub awaddr: Bus<In, u64>,
    pub wvalid: Signal<In, Bit>,
    pub wready: Signal<Out, Bit>,
    pub wdata: Bus<In, u64>,
    pub wstrb: Signal<In, Bits<4>>,
    pub bvalid: Signal<Out, Bit>,
    pub bready: Signal<In, Bit>,
    pub bfailed: Signal<Out, Bit>,
    pub write: Signal<Out, Bit>,
    pub write_address: Bus<Out, u64>,
    pub write_data: Bus<Out, u64>,
    pub write_is_whole: Signal<Out, Bit>,
    pub written: Signal<In, Bit>,
    pub write_failed: Signal<In, Bit>,
    starts: Signal<Local, Bit>,
    is_paced: Parameter<Bit>,
    rests: DFF<Bit>,
    still_rests: DFF<Bit>,
    address: Skid<u64>,
    data: Skid<u64>,
    answered: Pointer,
    answers: Reorder<bool>,
}

impl WritePort {
    pub fn new(address_bits: u32, is_paced: bool) -> Self {
        Self {
            title: Title::new(
                "write_port",
                "AXI4-Lite writes: joins address and data, and queues the answers.",
            ),
            awaddr: Bus::new(address_bits),
            wdata: Bus::new(32),
            write_address: Bus::new(address_bits),
            write_data: Bus::new(32),
            is_paced: Parameter::new(is_paced),
            address: Skid::new(address_bits),
            data: Skid::new(32),
            answered: Pointer::new(ANSWER_SLOT_BITS),
            answers: Reorder::new(ANSWER_SLOT_BITS, 1),
            ..Self::default()
        }
    }
}

impl Logic for WritePort {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self,
            clock,
            rests,
            still_rests,
            address,
            data,
            answered,
            answers
        );
        self.address.reset.next = self.reset.val();
        self.data.reset.next = self.reset.val();
        self.answered.reset.next = self.reset.val();
        self.answers.reset.next = self.reset.val();

        self.address.in_valid.next = self.awvalid.val();
        self.address.in_data.next = self.awaddr.val();
        self.address.in_mark.next = false;
        self.awready.next = self.address.in_ready.val();
        self.data.in_valid.next = self.wvalid.val();
        self.data.in_data.next = self.wdata.val();
        self.data.in_mark.next = self.wstrb.val().all();
        self.wready.next = self.data.in_ready.val();

        self.starts.next = (self.address.out_valid.val() & self.data.out_valid.val())
            & (self.answers.has_room.val() & !(self.rests.q.val() | self.still_rests.q.val()));
        self.rests.d.next = (self.starts.val() & self.is_paced.val()) & !self.reset.val();
        self.still_rests.d.next = self.rests.q.val() & !self.reset.val();
        self.address.out_ready.next = self.starts.val();
        self.data.out_ready.next = self.starts.val();
        self.answers.reserve.next = self.starts.val();
        self.write.next = self.starts.val();
        self.write_address.next = self.address.out_data.val();
        self.write_data.next = self.data.out_data.val();
        self.write_is_whole.next = self.data.out_mark.val();

        self.answered.step.next = self.written.val();
        self.answers.in_valid.next = self.written.val();
        self.answers.in_slot.next = self.answered.slot.val();
        self.answers.in_lap.next = self.answered.lap.val();
        self.answers.in_data.next = self.write_failed.val();
        self.answers.in_mark.next = false;
        self.answers.out_ready.next = self.bready.val();
        self.bvalid.next = self.answers.out_valid.val();
        self.bfailed.next = self.answers.out_data.val();
    }
}

#[derive(LogicBlock, Default)]
pub(crate) struct ReadPort {
    title: Title,
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    pub arvalid: Signal<In, Bit>,
    pub arready: Signal<Out, Bit>,
    pub rvalid: Signal<Out, Bit>,
    pub rready: Signal<In, Bit>,
    pub rdata: Bus<Out, u64>,
    pub rfailed: Signal<Out, Bit>,
    pub read_data: Bus<In, u64>,
    pub read_failed: Signal<In, Bit>,
    is_idle: DFF<Bit>,
    is_decoding: DFF<Bit>,
    is_choosing: DFF<Bit>,
    is_arriving: DFF<Bit>,
    is_answering: DFF<Bit>,
    data: Register<u64>,
    failed: Register<bool>,
    starts: Signal<Local, Bit>,
    answers_next: Signal<Local, Bit>,
}

impl ReadPort {
    pub fn new() -> Self {
        Self {
            title: Title::new(
                "read_port",
                "AXI4-Lite reads: holds each answer until it is taken.",
            ),
            rdata: Bus::new(32),
            read_data: Bus::new(32),
            data: Register::new(32),
            failed: Register::new(1),
            ..Self::default()
        }
    }
}

impl Logic for ReadPort {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self,
            clock,
            is_idle,
            is_decoding,
            is_choosing,
            is_arriving,
            is_answering,
            data,
            failed
        );
        self.arready.next = self.is_idle.q.val();
        self.rvalid.next = self.is_answering.q.val();
        self.rdata.next = self.data.q.val();
        self.rfailed.next = self.failed.q.val();
        self.data.load.next = self.is_arriving.q.val();
        self.data.d.next = self.read_data.val();
        self.failed.load.next = self.is_arriving.q.val();
        self.failed.d.next = self.read_failed.val();

        self.starts.next = self.arvalid.val() & self.is_idle.q.val();
        self.answers_next.next =
            self.is_arriving.q.val() | (self.is_answering.q.val() & !self.rready.val());
        self.is_decoding.d.next = self.starts.val() & !self.reset.val();
        self.is_choosing.d.next = self.is_decoding.q.val() & !self.reset.val();
        self.is_arriving.d.next = self.is_choosing.q.val() & !self.reset.val();
        self.is_answering.d.next = self.answers_next.val() & !self.reset.val();
        self.is_idle.d.next = !((self.starts.val()
            | (self.is_decoding.q.val() | self.is_choosing.q.val()))
            | (self.answers_next.val() | self.reset.val()));
    }
}
