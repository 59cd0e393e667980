// A reorder buffer beside a plain model of it. `wrong` must never rise, whatever the inputs do.
// The inputs keep the buffer's rules: reserve only with room, and fill each reserved slot once.
// With IN_ORDER the oldest is filled first, which makes it a FIFO.
module proof (
    input wire clock, any_reset, wants_slot, wants_fill, out_ready,
    input wire [`SLOT_BITS-1:0] age,
    input wire [1:0] beat,
    output wire wrong
);
    localparam BITS = `SLOT_BITS, SLOTS = 1 << BITS;

    reg has_started = 0;
    wire reset = any_reset || !has_started;
    reg [BITS:0] head, found, tail, oldest_empty, since_reset;
    reg [SLOTS-1:0] is_filled, was_filled, marks, values;

    wire has_room, out_valid, out_mark;
    wire [BITS:0] count = tail - head;
    wire [BITS:0] place = `IN_ORDER ? oldest_empty : head + age;
    wire [BITS:0] depth = place - head;
    wire [BITS-1:0] slot = place, front = head, sought = found;
    wire reserve = wants_slot && has_room;
    wire fill = wants_fill && depth < count && !is_filled[slot];
    wire [`DATA_BITS-1:0] in_data = beat[0], out_data;

    `DUT dut (
        .clock(clock), .reset(reset), .has_room(has_room), .reserve(reserve),
        .in_valid(fill), .in_slot(slot), .in_lap(place[BITS]), .in_data(in_data), .in_mark(beat[1]),
        .out_valid(out_valid), .out_ready(out_ready), .out_data(out_data), .out_mark(out_mark)
    );

    always @(posedge clock) begin
        has_started <= 1;
        was_filled <= is_filled;
        if (since_reset != SLOTS) since_reset <= since_reset + 1;
        if (found != tail && is_filled[sought] && was_filled[sought]) found <= found + 1;
        if (reserve) tail <= tail + 1;
        if (fill) begin
            is_filled[slot] <= 1;
            marks[slot] <= beat[1];
            values[slot] <= beat[0];
            oldest_empty <= oldest_empty + 1;
        end
        if (out_valid && out_ready) begin
            is_filled[front] <= 0;
            head <= head + 1;
        end
        if (reset) {head, found, tail, oldest_empty, since_reset, was_filled} <= 0;
        if (reset) is_filled <= 0;
    end

    // Results are found in order, one a cycle, from the second cycle after each came. They are
    // offered from the next, and every slot can be used.
    assign wrong = has_started && (
        out_valid != (head != found)
        || out_valid && !is_filled[front]
        || has_room != (since_reset == SLOTS && count != SLOTS)
        || out_valid && {out_mark, out_data[0]} != {marks[front], values[front]}
    );
endmodule
