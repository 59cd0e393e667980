// @BANNER@ Do not edit.
// The registers through which XRT starts a kernel (ap_ctrl_hs), and the kernel's arguments.
`default_nettype none

module @TOP@_kernel_control #(
    // The registers, XRT's four included.
    parameter WORDS = 5
) (
    input  wire        clock,
    input  wire        reset,
    input  wire        awvalid,
    output wire        awready,
    input  wire [11:0] awaddr,
    input  wire        wvalid,
    output wire        wready,
    input  wire [31:0] wdata,
    input  wire [3:0]  wstrb,
    output reg         bvalid,
    input  wire        bready,
    input  wire        arvalid,
    output wire        arready,
    input  wire [11:0] araddr,
    output reg         rvalid,
    input  wire        rready,
    output reg  [31:0] rdata,
    output wire        interrupt,

    // High from the host's request until the cycle after `ends`.
    output reg                 is_started,
    input  wire                ends,
    output wire [32*WORDS-1:0] registers
);
    localparam [11:0] CONTROL = 12'h0, GLOBAL_ENABLE = 12'h4, ENABLES = 12'h8, PENDING = 12'hc;

    reg is_writing, is_done, may_interrupt;
    // Bit 0 is for done, and bit 1 for ready, which come together.
    reg [1:0] enables, pending;

    wire writes_low_byte = is_writing && wstrb[0];
    wire reads = arvalid && !rvalid;
    wire [31:0] read_word = {22'd0, araddr[11:2]};

    assign {awready, wready, arready} = {is_writing, is_writing, !rvalid};
    assign interrupt = may_interrupt && pending != 2'd0;
    assign registers[127:0] = {
        30'd0, pending, 30'd0, enables, 31'd0, may_interrupt,
        28'd0, is_done, !is_started, is_done, is_started
    };

    genvar at;
    generate
        for (at = 16; at < 4 * WORDS; at = at + 1) begin : argument
            localparam [11:0] ADDRESS = at;
            reg [7:0] value = 8'd0;
            always @(posedge clock) begin
                if (is_writing && awaddr[11:2] == ADDRESS[11:2] && wstrb[at % 4]) value <= wdata[8 * (at % 4) +: 8];
            end
            assign registers[8 * at +: 8] = value;
        end
    endgenerate

    always @(posedge clock) begin
        is_writing <= awvalid && wvalid && !is_writing && !bvalid;
        bvalid <= is_writing || (bvalid && !bready);
        rvalid <= reads || (rvalid && !rready);
        if (reads) rdata <= read_word < WORDS ? registers[32 * read_word +: 32] : 32'd0;

        if (reads && araddr == CONTROL) is_done <= 1'b0;
        if (writes_low_byte) begin
            case (awaddr)
                CONTROL: if (wdata[0]) is_started <= 1'b1;
                GLOBAL_ENABLE: may_interrupt <= wdata[0];
                ENABLES: enables <= wdata[1:0];
                PENDING: pending <= pending ^ wdata[1:0];
                default: ;
            endcase
        end
        if (ends) {is_started, is_done, pending} <= {2'b01, pending | enables};

        if (reset) {is_writing, bvalid, rvalid, is_started, is_done, may_interrupt, enables, pending} <= 10'd0;
    end
endmodule

`default_nettype wire
