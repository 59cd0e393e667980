// @BANNER@ Do not edit.
// The Vitis RTL kernel: @TOP@ between memory movers, with the arguments and buffers of the OpenCL kernel.
// For each run of items that share their tables, it sends the items as one event. It first loads the tables,
// unless their stamp, a digest in their first two words, is that of the last that it loaded.
`default_nettype none
/* verilator lint_off UNUSEDSIGNAL */
/* verilator lint_off PINCONNECTEMPTY */
/* verilator lint_off SYMRSVDWORD */

module @KERNEL@ (
    input  wire         ap_clk,
    input  wire         ap_rst_n,
    output wire         interrupt,

    input  wire         s_axi_control_awvalid,
    output wire         s_axi_control_awready,
    input  wire [11:0]  s_axi_control_awaddr,
    input  wire         s_axi_control_wvalid,
    output wire         s_axi_control_wready,
    input  wire [31:0]  s_axi_control_wdata,
    input  wire [3:0]   s_axi_control_wstrb,
    output wire         s_axi_control_bvalid,
    input  wire         s_axi_control_bready,
    output wire [1:0]   s_axi_control_bresp,
    input  wire         s_axi_control_arvalid,
    output wire         s_axi_control_arready,
    input  wire [11:0]  s_axi_control_araddr,
    output wire         s_axi_control_rvalid,
    input  wire         s_axi_control_rready,
    output wire [31:0]  s_axi_control_rdata,
    output wire [1:0]   s_axi_control_rresp,

    output wire         m_axi_gmem_awvalid,
    input  wire         m_axi_gmem_awready,
    output wire [0:0]   m_axi_gmem_awid,
    output wire [63:0]  m_axi_gmem_awaddr,
    output wire [7:0]   m_axi_gmem_awlen,
    output wire [2:0]   m_axi_gmem_awsize,
    output wire [1:0]   m_axi_gmem_awburst,
    output wire         m_axi_gmem_wvalid,
    input  wire         m_axi_gmem_wready,
    output wire [255:0] m_axi_gmem_wdata,
    output wire [31:0]  m_axi_gmem_wstrb,
    output wire         m_axi_gmem_wlast,
    input  wire         m_axi_gmem_bvalid,
    output wire         m_axi_gmem_bready,
    input  wire [0:0]   m_axi_gmem_bid,
    input  wire [1:0]   m_axi_gmem_bresp,
    output reg          m_axi_gmem_arvalid,
    input  wire         m_axi_gmem_arready,
    output reg  [0:0]   m_axi_gmem_arid,
    output reg  [63:0]  m_axi_gmem_araddr,
    output wire [7:0]   m_axi_gmem_arlen,
    output wire [2:0]   m_axi_gmem_arsize,
    output wire [1:0]   m_axi_gmem_arburst,
    input  wire         m_axi_gmem_rvalid,
    output wire         m_axi_gmem_rready,
    input  wire [0:0]   m_axi_gmem_rid,
    input  wire [255:0] m_axi_gmem_rdata,
    input  wire [1:0]   m_axi_gmem_rresp,
    input  wire         m_axi_gmem_rlast
);
    localparam [31:0] TABLE_WORDS = @TABLE_WORDS@;
    // Four beats of 32 bytes, at rising addresses.
    localparam [12:0] BURST = {8'd3, 3'd5, 2'b01};
    localparam [2:0] IDLE = 0, CHOOSING = 1, ASKING = 2, COMPARING = 3, FETCHING = 4, LOADING = 5, RUNNING = 6, FINISHING = 7;

    wire clock = ap_clk;
    reg reset;
    always @(posedge clock) reset <= !ap_rst_n;
    assign {m_axi_gmem_awid, m_axi_gmem_awlen, m_axi_gmem_awsize, m_axi_gmem_awburst} = {1'b0, BURST};
    assign {m_axi_gmem_arlen, m_axi_gmem_arsize, m_axi_gmem_arburst} = BURST;
    assign {m_axi_gmem_bready, m_axi_gmem_rready, s_axi_control_bresp, s_axi_control_rresp} = 6'b110000;

    wire [32*@REGISTER_WORDS@-1:0] registers;
@ARGUMENTS@

    wire is_started, loader_is_idle, writer_is_idle;
    wire item_valid, item_ready, item_last, answer_valid, answer_ready, answer_last;
    wire [31:0] wanted_set;
    wire word_valid, word_ready, word_last;
    wire [31:0] word;

    reg [2:0] state;
    reg has_items, has_tables, is_stale;
    reg [63:0] stamp;
    reg [31:0] first_table_word;
    wire starts = state == IDLE && is_started && argument_count != 32'd0;
    wire fetches = state == FETCHING && is_stale;
    wire opens = state == LOADING && loader_is_idle;
    wire ends = (state == IDLE && is_started && !starts) || (state == FINISHING && writer_is_idle);

    always @(posedge clock) begin
        has_items <= starts || (has_items && !(item_valid && item_ready && item_last));
        first_table_word <= wanted_set * TABLE_WORDS;
        case (state)
            IDLE: if (starts) state <= CHOOSING;
            CHOOSING: if (item_valid) state <= ASKING;
            ASKING: {state, is_stale} <= {COMPARING, !has_tables};
            COMPARING: if (word_valid) begin
                {stamp, is_stale} <= {word, stamp[63:32], is_stale || word != stamp[31:0]};
                if (word_last) state <= FETCHING;
            end
            FETCHING: {state, has_tables} <= {LOADING, 1'b1};
            LOADING: if (opens) state <= RUNNING;
            RUNNING: if (answer_valid && answer_ready && answer_last) state <= has_items ? CHOOSING : FINISHING;
            default: if (ends) state <= IDLE;
        endcase
        if (reset) {state, has_tables} <= {IDLE, 1'b0};
    end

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

    // The two readers share the port: the tables have id 1, and go first.
    wire tables_ask, items_ask;
    wire [63:0] tables_address, items_address;
    wire may_ask = !m_axi_gmem_arvalid || m_axi_gmem_arready;
    always @(posedge clock) begin
        if (may_ask) begin
            {m_axi_gmem_arvalid, m_axi_gmem_arid} <= {tables_ask || items_ask, tables_ask};
            m_axi_gmem_araddr <= tables_ask ? tables_address : items_address;
        end
        if (reset) m_axi_gmem_arvalid <= 1'b0;
    end

    @TOP@_kernel_reader #(.COLUMNS(1)) table_reader (
        .clock(clock), .reset(reset), .start(state == ASKING || (fetches && TABLE_WORDS != 32'd2)),
        .base(argument_tables), .stride(32'd0), .first(first_table_word + (state == ASKING ? 32'd0 : 32'd2)),
        .count(state == ASKING ? 32'd2 : TABLE_WORDS - 32'd2),
        .asks(tables_ask), .may_ask(may_ask), .address(tables_address),
        .rvalid(m_axi_gmem_rvalid && m_axi_gmem_rid[0]), .rdata(m_axi_gmem_rdata),
        .valid(word_valid), .ready(word_ready || state == COMPARING), .last(word_last), .item(word)
    );

    wire [32*@INPUT_WORDS@-1:0] item;
    @TOP@_kernel_reader #(.COLUMNS(@INPUT_WORDS@)) item_reader (
        .clock(clock), .reset(reset), .start(starts),
        .base(argument_input), .stride(argument_stride), .first(32'd0), .count(argument_count),
        .asks(items_ask), .may_ask(may_ask && !tables_ask), .address(items_address),
        .rvalid(m_axi_gmem_rvalid && !m_axi_gmem_rid[0]), .rdata(m_axi_gmem_rdata),
        .valid(item_valid), .ready(item_ready), .last(item_last), .item(item)
    );

    wire awvalid, awready, wvalid, wready, bvalid;
    wire [31:0] awaddr, wdata;
    wire [15:0] last_beat;
    wire [@MOST_BEATS@-1:0] later_starts;
    @TOP@_kernel_loader loader (
        .clock(clock), .reset(reset), .start(fetches), .is_idle(loader_is_idle),
        .valid(word_valid), .ready(word_ready), .word(word),
        .awvalid(awvalid), .awready(awready), .awaddr(awaddr),
        .wvalid(wvalid), .wready(wready), .wdata(wdata), .bvalid(bvalid),
        .last_beat(last_beat), .later_starts(later_starts)
    );

    reg [@INPUT_BITS@/@LANES@-1:0] item_lane;
    always @(*) begin
        item_lane = 0;
@UNPACK@
    end

    wire [@OUTPUT_BITS@/@LANES@-1:0] result_lane;
    reg [32*@OUTPUT_WORDS@-1:0] result;
    always @(*) begin
        result = 0;
@PACK@
    end

    wire beat_valid, beat_ready, beat_last, result_valid, result_ready;
    wire [@INPUT_BITS@-1:0] beat_data;
    wire [@OUTPUT_BITS@-1:0] answer_data;
    wire [32*@INPUT_WORDS@+31:0] padded_item = {32'd0, item};
    @TOP@_kernel_beats beats (
        .clock(clock), .reset(reset), .start(opens), .wanted_set(wanted_set),
        .last_beat(last_beat), .later_starts(later_starts),
        .item_valid(item_valid), .item_ready(item_ready), .item_last(item_last),
        .item_place(padded_item[63:0]), .item_lane(item_lane),
        .beat_valid(beat_valid), .beat_ready(beat_ready), .beat_last(beat_last), .beat_data(beat_data),
        .answer_valid(answer_valid), .answer_ready(answer_ready), .answer_data(answer_data),
        .result_valid(result_valid), .result_ready(result_ready), .result_lane(result_lane)
    );

    @TOP@ pipeline (
        .aclk(clock), .aresetn(!reset),
        .s_axis_tvalid(beat_valid), .s_axis_tready(beat_ready), .s_axis_tdata(beat_data), .s_axis_tlast(beat_last),
        .m_axis_tvalid(answer_valid), .m_axis_tready(answer_ready), .m_axis_tdata(answer_data), .m_axis_tlast(answer_last),
        .s_axi_awvalid(awvalid), .s_axi_awready(awready), .s_axi_awaddr(awaddr[@ADDRESS_BITS@-1:0]),
        .s_axi_wvalid(wvalid), .s_axi_wready(wready), .s_axi_wdata(wdata), .s_axi_wstrb(4'hf),
        .s_axi_bvalid(bvalid), .s_axi_bready(1'b1), .s_axi_bresp(),
        .s_axi_arvalid(1'b0), .s_axi_arready(), .s_axi_araddr(@ADDRESS_BITS@'d0),
        .s_axi_rvalid(), .s_axi_rready(1'b1), .s_axi_rdata(), .s_axi_rresp()
    );

    @TOP@_kernel_writer #(.COLUMNS(@OUTPUT_WORDS@)) writer (
        .clock(clock), .reset(reset), .start(starts),
        .base(argument_output), .stride(argument_stride), .count(argument_count), .is_idle(writer_is_idle),
        .valid(result_valid), .ready(result_ready), .item(result),
        .awvalid(m_axi_gmem_awvalid), .awready(m_axi_gmem_awready), .awaddr(m_axi_gmem_awaddr),
        .wvalid(m_axi_gmem_wvalid), .wready(m_axi_gmem_wready), .wlast(m_axi_gmem_wlast),
        .wdata(m_axi_gmem_wdata), .wstrb(m_axi_gmem_wstrb), .bvalid(m_axi_gmem_bvalid)
    );
endmodule

/* verilator lint_on SYMRSVDWORD */
/* verilator lint_on PINCONNECTEMPTY */
/* verilator lint_on UNUSEDSIGNAL */
`default_nettype wire
