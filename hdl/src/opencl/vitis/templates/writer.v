// @BANNER@ Do not edit.
// Takes items, and writes them as columns of 32-bit words, in the reader's tiles. It writes nothing
// beyond the last item.
`default_nettype none

module @TOP@_kernel_writer #(
    parameter COLUMNS = 1
) (
    input wire clock,
    input wire reset,

    // `base` is a multiple of 128 bytes, and `stride` of 32 words.
    input  wire        start,
    input  wire [63:0] base,
    input  wire [31:0] stride,
    input  wire [31:0] count,
    // Every item has been written, and the memory has said so.
    output wire        is_idle,

    input  wire                  valid,
    output wire                  ready,
    input  wire [32*COLUMNS-1:0] item,

    output reg          awvalid,
    input  wire         awready,
    output reg  [63:0]  awaddr,
    output reg          wvalid,
    input  wire         wready,
    output reg          wlast,
    output reg  [255:0] wdata,
    output reg  [31:0]  wstrb,
    input  wire         bvalid
);
    localparam [7:0] LAST_COLUMN = COLUMNS - 1;

    // Tiles, counted twice round the buffer of 8.
    reg [3:0] filled, sent;
    reg [31:0] to_take, to_send, unanswered;
    reg [63:0] address, next_tile;
    reg [7:0] send_column;
    reg [1:0] send_beat;
    reg [4:0] position;

    assign ready = filled != (sent ^ 4'd8);
    assign is_idle = to_send == 32'd0 && unanswered == 32'd0;
    wire takes = valid && ready;
    // A burst's address goes with its first beat.
    wire sends = filled != sent && (!wvalid || wready) && (send_beat != 2'd0 || !awvalid || awready);
    wire opens = sends && send_beat == 2'd0;

    wire [256*COLUMNS-1:0] beats;
    wire [31:0] strobes;
    genvar column, word;
    generate
        for (word = 0; word < 8; word = word + 1) begin : words
            localparam [2:0] WORD = word;
            wire is_item = {27'd0, send_beat, WORD} < to_send;
            assign strobes[4 * word +: 4] = {4{is_item}};
            for (column = 0; column < COLUMNS; column = column + 1) begin : columns
                reg [31:0] rows [0:31];
                always @(posedge clock) begin
                    if (takes && position[2:0] == WORD) rows[{filled[2:0], position[4:3]}] <= item[32 * column +: 32];
                end
                assign beats[256 * column + 32 * word +: 32] = is_item ? rows[{sent[2:0], send_beat}] : 32'd0;
            end
        end
    endgenerate

    always @(posedge clock) begin
        if (takes) begin
            {position, to_take} <= {position + 5'd1, to_take - 32'd1};
            if (position == 5'd31 || to_take == 32'd1) filled <= filled + 4'd1;
        end
        awvalid <= opens || (awvalid && !awready);
        wvalid <= sends || (wvalid && !wready);
        unanswered <= unanswered + {31'd0, opens} - {31'd0, bvalid};
        if (opens) awaddr <= address;
        if (sends) begin
            {wdata, wstrb, wlast} <= {beats[256 * send_column +: 256], strobes, send_beat == 2'd3};
            send_beat <= send_beat + 2'd1;
        end
        if (sends && send_beat == 2'd3) begin
            {send_column, address} <= {send_column + 8'd1, address + {30'd0, stride, 2'd0}};
            if (send_column == LAST_COLUMN) begin
                {send_column, address, next_tile} <= {8'd0, next_tile, next_tile + 64'd128};
                {sent, to_send} <= {sent + 4'd1, to_send > 32'd32 ? to_send - 32'd32 : 32'd0};
            end
        end
        if (start) {address, next_tile, position, to_take, to_send} <= {base, base + 64'd128, 5'd0, count, count};
        if (reset) {filled, sent, to_send, unanswered, send_column, send_beat, awvalid, wvalid} <= 84'd0;
    end
endmodule

`default_nettype wire
