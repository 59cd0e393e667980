// A skid buffer beside a queue of two beats. `wrong` must never rise, whatever the inputs do.
module proof (
    input wire clock, any_reset, in_valid, out_ready,
    input wire [2:0] beat,
    output wire wrong
);
    reg has_started = 0, was_reset;
    wire reset = any_reset || !has_started;
    wire in_ready, out_valid, out_mark;
    wire [`DATA_BITS-1:0] in_data = beat[1:0], out_data;

    `DUT dut (
        .clock(clock), .reset(reset),
        .in_valid(in_valid), .in_ready(in_ready), .in_data(in_data), .in_mark(beat[2]),
        .out_valid(out_valid), .out_ready(out_ready), .out_data(out_data), .out_mark(out_mark)
    );

    reg [1:0] count;
    reg [2:0] first, second;
    wire enters = in_valid && in_ready, leaves = out_valid && out_ready;
    wire [1:0] staying = count - leaves;
    always @(posedge clock) begin
        {has_started, was_reset} <= {1'b1, reset};
        count <= reset ? 0 : staying + enters;
        if (leaves) first <= second;
        if (enters && staying == 0) first <= beat;
        if (enters && staying == 1) second <= beat;
    end

    // The first two also say that it never wastes a cycle.
    assign wrong = has_started && (
        out_valid != (count != 0)
        || in_ready != (count != 2 && !was_reset)
        || out_valid && {out_mark, out_data[1:0]} != first
    );
endmodule
