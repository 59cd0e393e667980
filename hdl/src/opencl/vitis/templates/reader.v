// @BANNER@ Do not edit.
// Reads columns of 32-bit words, and gives them item by item. A tile is 32 items: one burst of 128 bytes
// from each column, which is aligned and so crosses no page. It asks only for what it has room for.
`default_nettype none

module @TOP@_kernel_reader #(
    parameter COLUMNS = 1
) (
    input wire clock,
    input wire reset,

    // `base` is a multiple of 128 bytes, and `stride` of 32 words. `count` is not 0.
    input wire        start,
    input wire [63:0] base,
    input wire [31:0] stride,
    input wire [31:0] first,
    input wire [31:0] count,

    output wire         asks,
    input  wire         may_ask,
    output reg  [63:0]  address,
    input  wire         rvalid,
    input  wire [255:0] rdata,

    output reg                   valid,
    input  wire                  ready,
    output reg                   last,
    output wire [32*COLUMNS-1:0] item
);
    localparam [7:0] LAST_COLUMN = COLUMNS - 1;

    // Tiles, counted twice round the buffer of 8.
    reg [3:0] asked, filled, taken;
    reg [31:0] tiles_left, items_left;
    reg [63:0] next_tile;
    reg [7:0] ask_column, fill_column;
    reg [1:0] fill_beat;
    reg [4:0] position;

    wire [63:0] first_tile = base + {30'd0, first[31:5], 7'd0};
    wire takes = items_left != 32'd0 && taken != filled && (!valid || ready);
    assign asks = tiles_left != 32'd0 && asked != (taken ^ 4'd8);

    genvar column;
    generate
        for (column = 0; column < COLUMNS; column = column + 1) begin : columns
            reg [255:0] beats [0:31];
            reg [31:0] word;
            wire [255:0] beat = beats[{taken[2:0], position[4:3]}];
            always @(posedge clock) begin
                if (rvalid && fill_column == column) beats[{filled[2:0], fill_beat}] <= rdata;
                if (takes) word <= beat[32 * position[2:0] +: 32];
            end
            assign item[32 * column +: 32] = word;
        end
    endgenerate

    always @(posedge clock) begin
        if (asks && may_ask) begin
            {ask_column, address} <= {ask_column + 8'd1, address + {30'd0, stride, 2'd0}};
            if (ask_column == LAST_COLUMN) begin
                {ask_column, address, next_tile} <= {8'd0, next_tile, next_tile + 64'd128};
                {asked, tiles_left} <= {asked + 4'd1, tiles_left - 32'd1};
            end
        end
        if (rvalid) begin
            fill_beat <= fill_beat + 2'd1;
            if (fill_beat == 2'd3) fill_column <= fill_column + 8'd1;
            if (fill_beat == 2'd3 && fill_column == LAST_COLUMN) {fill_column, filled} <= {8'd0, filled + 4'd1};
        end
        valid <= takes || (valid && !ready);
        if (takes) begin
            {position, items_left, last} <= {position + 5'd1, items_left - 32'd1, items_left == 32'd1};
            if (position == 5'd31 || items_left == 32'd1) taken <= taken + 4'd1;
        end
        if (start) begin
            {address, next_tile} <= {first_tile, first_tile + 64'd128};
            {position, items_left} <= {first[4:0], count};
            tiles_left <= ({27'd0, first[4:0]} + count + 32'd31) >> 5;
        end
        if (reset) {asked, filled, taken, tiles_left, items_left, ask_column, fill_column, fill_beat, valid} <= 95'd0;
    end
endmodule

`default_nettype wire
