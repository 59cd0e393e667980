// @BANNER@ Do not edit.
// Between the movers and the pipeline. The items are the cells that are not empty, and the pipeline takes
// every cell. An item's place is its line, then the number of its set of tables below its column.
// A beat takes one cycle, and one more for each item in it.
`default_nettype none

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

    output reg                     beat_valid,
    input  wire                    beat_ready,
    output reg                     beat_last,
    output reg  [@INPUT_BITS@-1:0] beat_data,

    input  wire                     answer_valid,
    output wire                     answer_ready,
    input  wire [@OUTPUT_BITS@-1:0] answer_data,

    output wire                             result_valid,
    input  wire                             result_ready,
    output wire [@OUTPUT_BITS@/@LANES@-1:0] result_lane
);
    localparam LANES = @LANES@, IN_BITS = @INPUT_BITS@ / LANES, OUT_BITS = @OUTPUT_BITS@ / LANES;
    localparam [31:0] GAP = @GAP@;
    localparam COLUMN_SHIFT = @COLUMN_SHIFT@;
    localparam SLOT_BITS = $clog2(@IN_FLIGHT@);
    localparam [LANES-1:0] ONE = 1;

    reg is_open, has_ended;
    reg [31:0] set, line, first_column;
    reg [15:0] beat;
    reg [@MOST_BEATS@-1:0] coming_starts;
    reg [@INPUT_BITS@-1:0] gathered;
    reg [LANES-1:0] in_use;

    // For each beat in flight, the lanes that hold items.
    reg [LANES-1:0] queue [0:@IN_FLIGHT@-1];
    reg [SLOT_BITS-1:0] head, tail;

    assign wanted_set = item_place[63:32] & ~(~32'd0 << COLUMN_SHIFT);
    wire [31:0] lane = (item_place[63:32] >> COLUMN_SHIFT) - first_column;
    wire is_in_frame = item_valid && wanted_set == set;
    assign item_ready = is_open && is_in_frame && item_place[31:0] == line && lane < LANES;
    wire [SLOT_BITS-1:0] after_tail = tail + 1'b1;
    wire sends = is_open && !item_ready && after_tail != head && (item_valid || has_ended) && (!beat_valid || beat_ready);
    wire ends_line = beat == last_beat;

    always @(posedge clock) begin
        beat_valid <= sends || (beat_valid && !beat_ready);
        if (item_ready) begin
            gathered[IN_BITS * lane +: IN_BITS] <= item_lane;
            {in_use, has_ended} <= {in_use | ONE << lane, item_last};
        end
        if (sends) begin
            {beat_data, beat_last} <= {gathered, ends_line && !is_in_frame};
            queue[tail] <= in_use;
            tail <= after_tail;
            {beat, coming_starts} <= {beat + 16'd1, coming_starts >> 1};
            first_column <= first_column + LANES + (coming_starts[0] ? GAP : 32'd0);
            if (ends_line) {line, is_open} <= {line + 32'd1, is_in_frame};
        end
        if (start || sends) {gathered, in_use} <= 0;
        if (start || (sends && ends_line)) {beat, first_column, coming_starts} <= {16'd0, GAP, later_starts};
        if (start) {is_open, has_ended, set, line} <= {2'b10, wanted_set, item_place[31:0]};
        if (reset) {is_open, beat_valid, tail} <= 0;
    end

    reg [LANES-1:0] given;
    wire [LANES-1:0] waiting = queue[head] & ~given;
    integer at;
    reg [31:0] lowest;
    always @(*) begin
        lowest = 0;
        for (at = LANES - 1; at >= 0; at = at - 1) if (waiting[at]) lowest = at;
    end
    assign {result_valid, answer_ready} = {answer_valid && waiting != 0, answer_valid && waiting == 0};
    assign result_lane = answer_data[OUT_BITS * lowest +: OUT_BITS];

    always @(posedge clock) begin
        if (result_valid && result_ready) given <= given | ONE << lowest;
        if (answer_ready) {head, given} <= {head + 1'b1, {LANES{1'b0}}};
        if (reset) {head, given} <= 0;
    end
endmodule

`default_nettype wire
