// @BANNER@ Do not edit.
// The Vitis RTL kernel. A launch sends `input_beats` beats from `input` to @TOP@, and writes the answer
// to `output` until its last beat. The input ends with its only mark. Both buffers are aligned to a burst.
// `output_beats` is whole bursts, and what the answer has beyond them is dropped. Tables outlive a launch.
`default_nettype none
/* verilator lint_off UNUSEDSIGNAL */
/* verilator lint_off SYMRSVDWORD */

module @KERNEL@ (
    input  wire          ap_clk,
    input  wire          ap_rst_n,

    input  wire          s_axi_control_awvalid,
    output wire          s_axi_control_awready,
    input  wire [11:0]   s_axi_control_awaddr,
    input  wire          s_axi_control_wvalid,
    output wire          s_axi_control_wready,
    input  wire [31:0]   s_axi_control_wdata,
    input  wire [3:0]    s_axi_control_wstrb,
    output wire          s_axi_control_bvalid,
    input  wire          s_axi_control_bready,
    output wire [1:0]    s_axi_control_bresp,
    input  wire          s_axi_control_arvalid,
    output wire          s_axi_control_arready,
    input  wire [11:0]   s_axi_control_araddr,
    output wire          s_axi_control_rvalid,
    input  wire          s_axi_control_rready,
    output wire [31:0]   s_axi_control_rdata,
    output wire [1:0]    s_axi_control_rresp,

@AXI_PORTS@

    output wire          interrupt
);
    // A burst is 16 beats of 64 bytes, at rising addresses.
    localparam [4:0] WHOLE_BEATS = {3'd6, 2'b01};

    wire clock = ap_clk;
    reg reset;
    // The card's own reset must reach every die, so it lasts for 16 cycles more.
    reg [4:0] since_reset;
    always @(posedge clock) begin
        reset <= !ap_rst_n;
        since_reset <= reset ? 5'd0 : since_reset + {4'd0, !since_reset[4]};
    end

    wire [32*@REGISTER_WORDS@-1:0] registers;
@ARGUMENTS@

    wire is_started;
    reg is_running, is_answered;
    // Bursts that are begun: without an address yet, and without a response yet.
    reg [4:0] unaddressed;
    reg [27:0] unanswered;
    reg [3:0] beat_in_burst;
    wire starts = is_started && !is_running && since_reset[4];
    wire ends = is_running && is_answered && beat_in_burst == 4'd0 && unanswered == 28'd0;

    assign {s_axi_control_bresp, s_axi_control_rresp} = 4'd0;
    @TOP@_kernel_control #(.WORDS(@REGISTER_WORDS@)) control (
        .clock(clock), .reset(reset),
        .awvalid(s_axi_control_awvalid), .awready(s_axi_control_awready), .awaddr(s_axi_control_awaddr),
        .wvalid(s_axi_control_wvalid), .wready(s_axi_control_wready),
        .wdata(s_axi_control_wdata), .wstrb(s_axi_control_wstrb),
        .bvalid(s_axi_control_bvalid), .bready(s_axi_control_bready),
        .arvalid(s_axi_control_arvalid), .arready(s_axi_control_arready), .araddr(s_axi_control_araddr),
        .rvalid(s_axi_control_rvalid), .rready(s_axi_control_rready), .rdata(s_axi_control_rdata),
        .interrupt(interrupt), .is_started(is_started), .ends(ends), .registers(registers)
    );

    wire answer_valid, answer_ready, answer_last;
    wire [511:0] answer;
    @TOP@ card (
        .aclk(clock), .aresetn(since_reset[4]),
        .s_axis_tvalid(m_axi_input_rvalid), .s_axis_tready(m_axi_input_rready), .s_axis_tdata(m_axi_input_rdata),
        .m_axis_tvalid(answer_valid), .m_axis_tready(answer_ready), .m_axis_tdata(answer), .m_axis_tlast(answer_last)
    );

    // The reader.
    reg is_asking;
    reg [53:0] read_burst;
    reg [27:0] later_bursts;
    wire [31:0] last_beat = argument_input_beats - 32'd1;
    wire asks_last = later_bursts == 28'd0;
    assign {m_axi_input_arvalid, m_axi_input_arid, m_axi_input_araddr} = {is_asking, 1'b0, read_burst, 10'd0};
    assign m_axi_input_arlen = {4'd0, asks_last ? last_beat[3:0] : 4'd15};
    assign {m_axi_input_arsize, m_axi_input_arburst} = WHOLE_BEATS;
    always @(posedge clock) begin
        if (is_asking && m_axi_input_arready) begin
            is_asking <= !asks_last;
            read_burst <= read_burst + 54'd1;
            later_bursts <= later_bursts - 28'd1;
        end
        if (starts) begin
            is_asking <= argument_input_beats != 32'd0;
            read_burst <= argument_input[63:10];
            later_bursts <= last_beat[31:4];
        end
        if (reset) is_asking <= 1'b0;
    end

    // The writer. A burst is begun when its first beat is there, and the last is filled with beats that write nothing.
    reg is_begun, has_room;
    reg [53:0] write_burst;
    reg [27:0] room;
    wire begins = is_running && !is_answered && answer_valid && has_room && !is_begun && !unaddressed[4];
    wire writes = m_axi_output_wvalid && m_axi_output_wready;
    wire is_addressed = m_axi_output_awvalid && m_axi_output_awready;
    assign answer_ready = is_running && !is_answered && (is_begun ? m_axi_output_wready : !has_room);
    assign {m_axi_output_awvalid, m_axi_output_awid} = {unaddressed != 5'd0, 1'b0};
    assign {m_axi_output_awaddr, m_axi_output_awlen} = {write_burst, 10'd0, 8'd15};
    assign {m_axi_output_awsize, m_axi_output_awburst} = WHOLE_BEATS;
    assign {m_axi_output_wvalid, m_axi_output_wlast} = {is_begun && (answer_valid || is_answered), &beat_in_burst};
    assign m_axi_output_wdata = is_answered ? 512'd0 : answer;
    assign {m_axi_output_wstrb, m_axi_output_bready} = {{64{!is_answered}}, 1'b1};
    always @(posedge clock) begin
        if (begins) {is_begun, has_room, room} <= {1'b1, room != 28'd1, room - 28'd1};
        if (writes) {is_begun, beat_in_burst} <= {!m_axi_output_wlast, beat_in_burst + 4'd1};
        if (is_addressed) write_burst <= write_burst + 54'd1;
        unaddressed <= unaddressed + {4'd0, begins} - {4'd0, is_addressed};
        unanswered <= unanswered + {27'd0, begins} - {27'd0, m_axi_output_bvalid};
        if (answer_valid && answer_ready && answer_last) is_answered <= 1'b1;
        if (ends) is_running <= 1'b0;
        if (starts) begin
            {is_running, is_answered} <= {1'b1, argument_input_beats == 32'd0};
            {has_room, room} <= {argument_output_beats[31:4] != 28'd0, argument_output_beats[31:4]};
            write_burst <= argument_output[63:10];
        end
        if (reset) {is_running, is_answered, is_begun, beat_in_burst, unaddressed, unanswered} <= 40'd0;
    end

    // Each port goes one way.
    assign {m_axi_input_awvalid, m_axi_input_awid, m_axi_input_awaddr, m_axi_input_awlen} = 74'd0;
    assign {m_axi_input_awsize, m_axi_input_awburst, m_axi_input_bready} = {WHOLE_BEATS, 1'b1};
    assign {m_axi_input_wvalid, m_axi_input_wdata, m_axi_input_wstrb, m_axi_input_wlast} = 578'd0;
    assign {m_axi_output_arvalid, m_axi_output_arid, m_axi_output_araddr, m_axi_output_arlen} = 74'd0;
    assign {m_axi_output_arsize, m_axi_output_arburst, m_axi_output_rready} = {WHOLE_BEATS, 1'b1};
endmodule

/* verilator lint_on SYMRSVDWORD */
/* verilator lint_on UNUSEDSIGNAL */
`default_nettype wire
