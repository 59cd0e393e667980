//! The top module: gate, skid buffer, datapath, reorder buffer, skid buffer, and the control port.

use rust_hdl_core::prelude::*;

use super::bus::{Bus, Parameter, Wide};
use super::control_port::{ReadPort, WritePort};
use super::core::Core;
use super::gate::Gate;
use super::reorder::Reorder;
use super::skid::Skid;
use super::title::Title;
use crate::hardware::lower::Datapath;
use crate::hardware::netlist::NetId;
use crate::hardware::pins::{InputPins, OutputPins};
use crate::hardware::stepper::Stepper;

#[derive(LogicBlock, Default)]
pub(crate) struct Top {
    title: Title,
    aclk: Signal<In, Clock>,
    aresetn: Signal<In, Bit>,
    s_axis_tvalid: Signal<In, Bit>,
    s_axis_tready: Signal<Out, Bit>,
    s_axis_tdata: Bus<In, Wide>,
    s_axis_tlast: Signal<In, Bit>,
    m_axis_tvalid: Signal<Out, Bit>,
    m_axis_tready: Signal<In, Bit>,
    m_axis_tdata: Bus<Out, Wide>,
    m_axis_tlast: Signal<Out, Bit>,
    s_axi_awvalid: Signal<In, Bit>,
    s_axi_awready: Signal<Out, Bit>,
    s_axi_awaddr: Bus<In, u64>,
    s_axi_wvalid: Signal<In, Bit>,
    s_axi_wready: Signal<Out, Bit>,
    s_axi_wdata: Bus<In, u64>,
    s_axi_wstrb: Signal<In, Bits<4>>,
    s_axi_bvalid: Signal<Out, Bit>,
    s_axi_bready: Signal<In, Bit>,
    s_axi_bresp: Signal<Out, Bits<2>>,
    s_axi_arvalid: Signal<In, Bit>,
    s_axi_arready: Signal<Out, Bit>,
    s_axi_araddr: Bus<In, u64>,
    s_axi_rvalid: Signal<Out, Bit>,
    s_axi_rready: Signal<In, Bit>,
    s_axi_rdata: Bus<Out, u64>,
    s_axi_rresp: Signal<Out, Bits<2>>,
    okay: Parameter<Bits<2>>,
    slave_error: Parameter<Bits<2>>,
    /// A beat needs a slot of the result buffer to enter; or it does not even wait for that buffer's reset.
    needs_slots: Parameter<Bit>,
    is_paced: Parameter<Bit>,
    reset: Signal<Local, Bit>,
    may_admit: Signal<Local, Bit>,
    gate: Gate,
    intake: Skid<Wide>,
    datapath: Core,
    results: Reorder<Wide>,
    outlet: Skid<Wide>,
    writes: WritePort,
    reads: ReadPort,
}

impl Top {
    /// To be printed it needs the body of the datapath's module, and to be clocked its stepper.
    pub fn new(datapath: &Datapath, verilog: String, stepper: Stepper) -> Self {
        let (input, output) = (datapath.input.whole_bits(), datapath.output.whole_bits());
        let address = datapath.addresses.bits;
        let mut top = Self {
            title: match datapath.is_wrapped {
                true => Title::new("core", "The top module's work, with TUSER above TDATA."),
                false => Title::new("", super::TOP_SENTENCE),
            },
            s_axis_tdata: Bus::new(input),
            m_axis_tdata: Bus::new(output),
            s_axi_awaddr: Bus::new(address),
            s_axi_wdata: Bus::new(32),
            s_axi_araddr: Bus::new(address),
            s_axi_rdata: Bus::new(32),
            okay: Parameter::new(0.into()),
            slave_error: Parameter::new(2.into()),
            needs_slots: Parameter::new(datapath.needs_slots),
            is_paced: Parameter::new(datapath.latency.is_some()),
            gate: Gate::new(),
            intake: Skid::new(input),
            results: Reorder::new(datapath.slots.ilog2(), output),
            datapath: Core::new(datapath, verilog, stepper),
            outlet: Skid::new(output),
            writes: WritePort::new(address, datapath.has_records()),
            reads: ReadPort::new(),
            ..Self::default()
        };
        top.connect_all();
        top
    }

    pub fn value(&self, net: NetId) -> i64 {
        self.datapath.value(net)
    }

    /// One cycle with these inputs, up to and including its rising edge.
    pub fn tick(&mut self, inputs: &InputPins, outputs: &mut OutputPins) {
        let address_mask = u64::MAX >> (64 - self.s_axi_awaddr.width());
        self.aresetn.next = !inputs.reset;
        self.s_axis_tvalid.next = inputs.stream_valid;
        if *self.s_axis_tdata.next != *inputs.stream_data {
            self.s_axis_tdata.next = inputs.stream_data.as_slice().into();
        }
        self.s_axis_tlast.next = inputs.stream_last;
        self.m_axis_tready.next = inputs.result_ready;
        self.s_axi_awvalid.next = inputs.write_address_valid;
        self.s_axi_awaddr.next = u64::from(inputs.write_address) & address_mask;
        self.s_axi_wvalid.next = inputs.write_data_valid;
        self.s_axi_wdata.next = inputs.write_data.into();
        self.s_axi_wstrb.next = u64::from(inputs.write_strobes & 15).into();
        self.s_axi_bready.next = inputs.write_response_ready;
        self.s_axi_arvalid.next = inputs.read_address_valid;
        self.s_axi_araddr.next = u64::from(inputs.read_address) & address_mask;
        self.s_axi_rready.next = inputs.read_data_ready;
        for level in [false, true] {
            self.aclk.next = level.into();
            assert!(simulate(self, 100), "the shell has no combinational loop");
        }
        outputs.stream_ready = self.s_axis_tready.val();
        outputs.result_valid = self.m_axis_tvalid.val();
        outputs.result_data.copy_from_slice(&self.m_axis_tdata.next);
        outputs.result_last = self.m_axis_tlast.val();
        outputs.write_address_ready = self.s_axi_awready.val();
        outputs.write_data_ready = self.s_axi_wready.val();
        outputs.write_response_valid = self.s_axi_bvalid.val();
        outputs.write_failed = self.s_axi_bresp.val().any();
        outputs.read_address_ready = self.s_axi_arready.val();
        outputs.read_data_valid = self.s_axi_rvalid.val();
        outputs.read_data = self.s_axi_rdata.val() as u32;
        outputs.read_failed = self.s_axi_rresp.val().any();
    }
}

impl Logic for Top {
    #[hdl_gen]
    fn update(&mut self) {
        self.gate.clock.next = self.aclk.val();
        self.intake.clock.next = self.aclk.val();
        self.datapath.clock.next = self.aclk.val();
        self.results.clock.next = self.aclk.val();
        self.outlet.clock.next = self.aclk.val();
        self.writes.clock.next = self.aclk.val();
        self.reads.clock.next = self.aclk.val();
        self.reset.next = !self.aresetn.val();
        self.gate.reset.next = self.reset.val();
        self.intake.reset.next = self.reset.val();
        self.datapath.reset.next = self.reset.val();
        self.results.reset.next = self.reset.val();
        self.outlet.reset.next = self.reset.val();
        self.writes.reset.next = self.reset.val();
        self.reads.reset.next = self.reset.val();

        self.gate.close.next = self.datapath.in_close.val();
        self.intake.in_valid.next = self.s_axis_tvalid.val() & self.gate.is_open.val();
        self.intake.in_data.next = self.s_axis_tdata.val();
        self.intake.in_mark.next = self.s_axis_tlast.val();
        self.s_axis_tready.next = self.intake.in_ready.val() & self.gate.is_open.val();
        self.gate.takes.next =
            (self.s_axis_tvalid.val() & self.gate.is_open.val()) & self.intake.in_ready.val();
        self.gate.last.next = self.s_axis_tlast.val();
        self.datapath.in_drained.next = !(self.gate.is_open.val() | self.intake.out_valid.val());

        self.may_admit.next =
            self.datapath.in_ready.val() & (self.results.has_room.val() | self.is_paced.val());
        self.intake.out_ready.next = self.may_admit.val();
        self.datapath.in_valid.next = self.may_admit.val() & self.intake.out_valid.val();
        self.results.reserve.next =
            (self.may_admit.val() & self.intake.out_valid.val()) & self.needs_slots.val();
        self.datapath.in_data.next = self.intake.out_data.val();
        self.datapath.in_last.next = self.intake.out_mark.val();

        self.results.in_valid.next = self.datapath.out_valid.val();
        self.results.in_slot.next = self.datapath.out_slot.val();
        self.results.in_lap.next = self.datapath.out_lap.val();
        self.results.in_data.next = self.datapath.out_data.val();
        self.results.in_mark.next = self.datapath.out_last.val();

        self.outlet.in_valid.next = self.results.out_valid.val();
        self.outlet.in_data.next = self.results.out_data.val();
        self.outlet.in_mark.next = self.results.out_mark.val();
        self.results.out_ready.next = self.outlet.in_ready.val();
        self.outlet.out_ready.next = self.m_axis_tready.val();
        self.m_axis_tvalid.next = self.outlet.out_valid.val();
        self.m_axis_tdata.next = self.outlet.out_data.val();
        self.m_axis_tlast.next = self.outlet.out_mark.val();
        self.datapath.out_freed.next = self.results.out_valid.val() & self.outlet.in_ready.val();
        self.datapath.in_waits.next =
            self.s_axis_tvalid.val() & !(self.intake.in_ready.val() & self.gate.is_open.val());
        self.datapath.out_waits.next = self.outlet.out_valid.val() & !self.m_axis_tready.val();

        self.writes.awvalid.next = self.s_axi_awvalid.val();
        self.writes.awaddr.next = self.s_axi_awaddr.val();
        self.writes.wvalid.next = self.s_axi_wvalid.val();
        self.writes.wdata.next = self.s_axi_wdata.val();
        self.writes.wstrb.next = self.s_axi_wstrb.val();
        self.writes.bready.next = self.s_axi_bready.val();
        self.s_axi_awready.next = self.writes.awready.val();
        self.s_axi_wready.next = self.writes.wready.val();
        self.s_axi_bvalid.next = self.writes.bvalid.val();
        if self.writes.bfailed.val() {
            self.s_axi_bresp.next = self.slave_error.val();
        } else {
            self.s_axi_bresp.next = self.okay.val();
        }
        self.datapath.write.next = self.writes.write.val();
        self.datapath.write_address.next = self.writes.write_address.val();
        self.datapath.write_data.next = self.writes.write_data.val();
        self.datapath.write_is_whole.next = self.writes.write_is_whole.val();
        self.writes.written.next = self.datapath.written.val();
        self.writes.write_failed.next = self.datapath.write_failed.val();

        self.reads.arvalid.next = self.s_axi_arvalid.val();
        self.reads.rready.next = self.s_axi_rready.val();
        self.s_axi_arready.next = self.reads.arready.val();
        self.s_axi_rvalid.next = self.reads.rvalid.val();
        self.s_axi_rdata.next = self.reads.rdata.val();
        if self.reads.rfailed.val() {
            self.s_axi_rresp.next = self.slave_error.val();
        } else {
            self.s_axi_rresp.next = self.okay.val();
        }
        self.datapath.read_address.next = self.s_axi_araddr.val();
        self.reads.read_data.next = self.datapath.read_data.val();
        self.reads.read_failed.next = self.datapath.read_failed.val();
    }
}
