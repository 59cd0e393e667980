// @BANNER@ Do not edit.
// Sends the beats of input.hex, and compares the answer with expected.hex, whose lines are `tlast` and a beat.
// +vectors=FOLDER names their place. With +stalls=1 the source idles and the sink pushes back at random.
`default_nettype none

module @TOP@_tb;
    // Far more cycles than a fit of the most passes takes.
    localparam PATIENCE = 1000000;

    reg clock = 1'b0, is_awake = 1'b0, in_valid = 1'b0, out_ready = 1'b0;
    reg [511:0] in_data = 512'd0;
    wire in_ready, out_valid, out_last;
    wire [511:0] out_data;
    @TOP@ card (
        .aclk(clock), .aresetn(is_awake),
        .s_axis_tvalid(in_valid), .s_axis_tready(in_ready), .s_axis_tdata(in_data),
        .m_axis_tvalid(out_valid), .m_axis_tready(out_ready), .m_axis_tdata(out_data), .m_axis_tlast(out_last)
    );
    always #1 clock = !clock;

    reg [8*1000-1:0] folder;
    reg [8*1024-1:0] path;
    integer inputs, answers, stalls, cycle = 0, silence = 0, line = 0, found;
    reg has_input = 1'b1, was_last = 1'b0, is_due, due_last;
    reg [511:0] beat, due;

    task fail(input [8*48-1:0] cause);
        begin
            $display("FAIL: %0s, at line %0d of expected.hex", cause, line);
            $finish;
        end
    endtask

    task read_due;
        begin
            found = $fscanf(answers, "%h %h\n", due_last, due);
            is_due = found == 2;
            line = line + 1;
            if (!is_due && !$feof(answers)) fail("it is not hexadecimal");
        end
    endtask

    initial begin
        if (!$value$plusargs("vectors=%s", folder)) folder = "tb";
        if (!$value$plusargs("stalls=%d", stalls)) stalls = 0;
        $sformat(path, "%0s/input.hex", folder);
        inputs = $fopen(path, "r");
        $sformat(path, "%0s/expected.hex", folder);
        answers = $fopen(path, "r");
        if (inputs == 0 || answers == 0) fail("a file of vectors is missing");
        else read_due;
        if (!is_due) fail("it is empty");
    end

    always @(posedge clock) begin
        cycle <= cycle + 1;
        is_awake <= cycle >= 16;
        if (is_awake) begin
            silence <= (in_valid && in_ready) || (out_valid && out_ready) ? 0 : silence + 1;
            out_ready <= stalls == 0 || $random % 3 != 0;
            if (!in_valid || in_ready) begin
                in_valid <= 1'b0;
                if (has_input && (stalls == 0 || $random % 4 != 0)) begin
                    found = $fscanf(inputs, "%h\n", beat);
                    has_input = found == 1;
                    {in_valid, in_data} <= {has_input, beat};
                end
            end
            if (out_valid && out_ready) begin
                was_last <= out_last;
                if (!is_due) fail("the answer goes on");
                else if ({out_last, out_data} !== {due_last, due}) fail("the answer differs");
                else read_due;
            end else if (!is_due && !has_input && !in_valid && silence > 100) begin
                if (!was_last) fail("it ends before a mark is answered");
                else $display("PASS: %0d beats in %0d cycles", line - 1, cycle);
                $finish;
            end else if (silence > PATIENCE) fail("nothing moves");
        end
    end
endmodule

`default_nettype wire
