//! The top module's pins as two flat vectors, for simulators outside this process's Rust code.

use pulsegate_hdl::{Hardware, InputPins, OutputPins};

use super::{Device, RtlError, Simulator, Wrapper};

pub(super) const TOP: &str = "pulsegate_top";

/// 64-bit words before the beat, in the inputs and in the outputs.
const INPUT_HEAD: usize = 2;
const OUTPUT_HEAD: usize = 1;

/// The pins in words, lowest first. [`Packed::wrapper`] lays them out in the same way.
pub(super) struct Packed {
    inputs: Vec<u64>,
    outputs: Vec<u64>,
    wrapper: Box<dyn Wrapper>,
}

impl Device for Packed {
    fn tick(&mut self, inputs: &InputPins, outputs: &mut OutputPins) -> Result<(), RtlError> {
        self.pack(inputs);
        self.wrapper.tick(&self.inputs, &mut self.outputs)?;
        self.unpack(outputs);
        Ok(())
    }
}

impl Packed {
    pub fn start(hardware: &Hardware, simulator: Simulator) -> Result<Self, RtlError> {
        let words = [
            INPUT_HEAD + hardware.input().empty().len(),
            OUTPUT_HEAD + hardware.output().empty().len(),
        ];
        let text = Self::wrapper(hardware, words);
        let wrapper = simulator.wrap(hardware.verilog(TOP)?, text, words)?;
        let [inputs, outputs] = words.map(|words| vec![0; words]);
        Ok(Self {
            inputs,
            outputs,
            wrapper,
        })
    }

    fn pack(&mut self, pins: &InputPins) {
        let flags = [
            pins.reset,
            pins.stream_valid,
            pins.stream_last,
            pins.result_ready,
            pins.write_address_valid,
            pins.write_data_valid,
            pins.write_response_ready,
            pins.read_address_valid,
            pins.read_data_ready,
        ];
        let flags = flags
            .iter()
            .rev()
            .fold(0, |word, &flag| word << 1 | u64::from(flag));
        self.inputs[0] =
            u64::from(pins.write_data) << 32 | u64::from(pins.write_strobes) << 16 | flags;
        self.inputs[1] = u64::from(pins.read_address) << 32 | u64::from(pins.write_address);
        self.inputs[INPUT_HEAD..].copy_from_slice(&pins.stream_data);
    }

    fn unpack(&self, pins: &mut OutputPins) {
        let head = self.outputs[0];
        let flags = [
            &mut pins.stream_ready,
            &mut pins.result_valid,
            &mut pins.result_last,
            &mut pins.write_address_ready,
            &mut pins.write_data_ready,
            &mut pins.write_response_valid,
            &mut pins.write_failed,
            &mut pins.read_address_ready,
            &mut pins.read_data_valid,
            &mut pins.read_failed,
        ];
        for (bit, flag) in flags.into_iter().enumerate() {
            *flag = head >> bit & 1 == 1;
        }
        pins.read_data = (head >> 32) as u32;
        pins.result_data
            .copy_from_slice(&self.outputs[OUTPUT_HEAD..]);
    }

    /// A module `wrapper` round the top one. What is not valid reads as 0, and so is never unknown.
    fn wrapper(hardware: &Hardware, words: [usize; 2]) -> String {
        let [inputs, outputs] = words.map(|words| 64 * words);
        let (input, output) = (hardware.input(), hardware.output());
        let (mut more, mut ties) = (String::new(), "");
        if let (bits @ 1.., offset) = (input.user_bits(), input.user_offset()) {
            more += &format!(".s_axis_tuser(i[128 + {offset} +: {bits}]), ");
        }
        let (user, offset) = (output.user_bits(), output.user_offset());
        let mut shown = String::new();
        if user > 0 {
            more += ".m_axis_tuser(tuser), ";
            shown = format!("if (tvalid) o[64 + {offset} +: {user}] = tuser;");
        }
        match hardware.design().interface().never_stall {
            true => ties = "assign tready = 1'b1;",
            false => more += ".s_axis_tready(tready), .m_axis_tready(i[3]),",
        }
        let (input, output, user) = (input.bits(), output.bits(), user.max(1));
        let address = hardware.address_bits();
        format!(
            "module wrapper (input wire clock, input wire [{inputs}-1:0] i, output reg [{outputs}-1:0] o);
    wire tready, tvalid, tlast, awready, wready, bvalid, arready, rvalid;
    wire [1:0] bresp, rresp;
    wire [31:0] rdata;
    wire [{output}-1:0] tdata;
    wire [{user}-1:0] tuser;
    {ties}
    {TOP} top (
        {more}
        .aclk(clock), .aresetn(!i[0]),
        .s_axis_tvalid(i[1]), .s_axis_tlast(i[2]), .s_axis_tdata(i[128 +: {input}]),
        .m_axis_tvalid(tvalid), .m_axis_tlast(tlast), .m_axis_tdata(tdata),
        .s_axi_awvalid(i[4]), .s_axi_awaddr(i[64 +: {address}]), .s_axi_awready(awready),
        .s_axi_wvalid(i[5]), .s_axi_wdata(i[63:32]), .s_axi_wstrb(i[19:16]), .s_axi_wready(wready),
        .s_axi_bready(i[6]), .s_axi_bvalid(bvalid), .s_axi_bresp(bresp),
        .s_axi_arvalid(i[7]), .s_axi_araddr(i[96 +: {address}]), .s_axi_arready(arready),
        .s_axi_rready(i[8]), .s_axi_rvalid(rvalid), .s_axi_rresp(rresp), .s_axi_rdata(rdata)
    );
    always @(*) begin
        o = 0;
        o[9:0] = {{rvalid & |rresp, rvalid, arready, bvalid & |bresp, bvalid, wready, awready,
                  tvalid & tlast, tvalid, tready}};
        if (rvalid) o[63:32] = rdata;
        if (tvalid) o[64 +: {output}] = tdata;
        {shown}
    end
endmodule
"
        )
    }
}
