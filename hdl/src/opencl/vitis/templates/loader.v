// @BANNER@ Do not edit.
// Takes one set of tables as the host packs them, writes each field to the pipeline's control port, and
// swaps them in. A per-cell table has a row for each column of the image, with a gap before each row of cells.
`default_nettype none

module @TOP@_kernel_loader (
    input  wire clock,
    input  wire reset,
    input  wire start,
    output wire is_idle,

    input  wire        valid,
    output wire        ready,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire [31:0] word,
    /* verilator lint_on UNUSEDSIGNAL */

    output reg         awvalid,
    input  wire        awready,
    output reg  [31:0] awaddr,
    output reg         wvalid,
    input  wire        wready,
    output reg  [31:0] wdata,
    input  wire        bvalid,

    // Of an image: how its line is laid out. Bit 0 says whether a row starts on beat 1.
    output reg [15:0]             last_beat,
    output reg [@MOST_BEATS@-1:0] later_starts
);
    localparam [7:0] TABLES = @TABLE_COUNT@, LINE_BEATS = @LINE_BEATS_TABLE@, ROW_STARTS = @ROW_STARTS_TABLE@;
    localparam [15:0] LANES = @LANES@, GAP = @GAP@;
    localparam [@MOST_BEATS@-1:0] ONE = 1;

    reg is_loading;
    reg [7:0] current, unanswered;
    reg [15:0] field, beat, lane, gap_left;
    reg [31:0] row;
    reg [@MOST_BEATS@-1:0] coming_starts;

    reg is_stored, is_per_cell, ends_word, ends_row;
    reg [4:0] row_shift, lane_shift;
    reg [31:0] rows, base, data;
    always @(*) begin
        {is_stored, is_per_cell, ends_word, ends_row} = 4'b1011;
        {row_shift, lane_shift, rows, base, data} = 106'd0;
        case (current)
@FIELDS@
            default: {rows, base, data} = {32'd1, 32'h@SWAP@, 32'd1};
        endcase
    end

    wire is_swap = current == TABLES;
    wire steps = is_loading && (valid || is_swap) && (!awvalid || awready) && (!wvalid || wready);
    wire writes = steps && is_stored && (!is_per_cell || (gap_left == 16'd0 && beat <= last_beat));
    wire [31:0] offset = is_per_cell ? {16'd0, beat} << row_shift | {16'd0, lane} << lane_shift : row << row_shift;
    wire ends_table = ends_row && row + 32'd1 == rows;
    wire is_later_start = current == ROW_STARTS && data[0] && row != 32'd0;
    wire [@MOST_BEATS@-1:0] known_starts = is_later_start ? later_starts | ONE << (row - 32'd1) : later_starts;
    assign ready = steps && ends_word && !is_swap;
    assign is_idle = !is_loading && unanswered == 8'd0;

    always @(posedge clock) begin
        awvalid <= writes || (awvalid && !awready);
        wvalid <= writes || (wvalid && !wready);
        unanswered <= unanswered + {7'd0, writes} - {7'd0, bvalid};
        if (writes) {awaddr, wdata} <= {base | offset, data};
        if (steps) begin
            field <= ends_row ? 16'd0 : field + 16'd1;
            if (current == LINE_BEATS) last_beat <= data[15:0];
            later_starts <= known_starts;
        end
        if (steps && ends_row) begin
            row <= row + 32'd1;
            if (gap_left != 16'd0) begin
                gap_left <= gap_left - 16'd1;
            end else if (lane + 16'd1 != LANES) begin
                lane <= lane + 16'd1;
            end else begin
                {beat, lane, gap_left} <= {beat + 16'd1, 16'd0, coming_starts[0] ? GAP : 16'd0};
                coming_starts <= coming_starts >> 1;
            end
        end
        if (start || (steps && ends_table)) begin
            {field, row, beat, lane, gap_left, coming_starts} <= {80'd0, GAP, known_starts};
            {current, is_loading} <= {current + 8'd1, !is_swap};
        end
        if (start) {current, is_loading, later_starts} <= {8'd0, 1'b1, {@MOST_BEATS@{1'b0}}};
        if (reset) {is_loading, awvalid, wvalid, unanswered} <= 11'd0;
    end
endmodule

`default_nettype wire
