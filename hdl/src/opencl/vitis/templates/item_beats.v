// @BANNER@ Do not edit.
// Between the movers and the pipeline. Each item is one beat, and all are one event with one set of tables.
`default_nettype none
/* verilator lint_off UNUSEDSIGNAL */

module @TOP@_kernel_beats (
    input wire clock,
    input wire reset,

    // Opens an event, for the set of tables that the waiting item names.
    input  wire                    start,
    output wire [31:0]             wanted_set,
    input  wire [15:0]             last_beat,
    input  wire [@MOST_BEATS@-1:0] later_starts,

    input  wire                            item_valid,
    output wire                            item_ready,
    input  wire                            item_last,
    input  wire [63:0]                     item_place,
    input  wire [@INPUT_BITS@/@LANES@-1:0] item_lane,

    output wire                    beat_valid,
    input  wire                    beat_ready,
    output wire                    beat_last,
    output wire [@INPUT_BITS@-1:0] beat_data,

    input  wire                     answer_valid,
    output wire                     answer_ready,
    input  wire [@OUTPUT_BITS@-1:0] answer_data,

    output wire                             result_valid,
    input  wire                             result_ready,
    output wire [@OUTPUT_BITS@/@LANES@-1:0] result_lane
);
    reg is_open;
    always @(posedge clock) is_open <= !reset && (start || (is_open && !(beat_valid && beat_ready && beat_last)));

    assign wanted_set = 32'd0;
    assign {beat_valid, item_ready, beat_last, beat_data} = {is_open && item_valid, is_open && beat_ready, item_last, item_lane};
    assign {result_valid, answer_ready, result_lane} = {answer_valid, result_ready, answer_data};
endmodule

/* verilator lint_on UNUSEDSIGNAL */
`default_nettype wire
