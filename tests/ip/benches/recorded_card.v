// Stands in for a card: it insists on the beats of input.hex, and gives those of expected.hex.
// A launch is answered once its mark has come. Both files start again when they end.
module ip (
    input wire aclk, aresetn, s_axis_tvalid, m_axis_tready,
    input wire [511:0] s_axis_tdata,
    output reg s_axis_tready, m_axis_tvalid, m_axis_tlast,
    output reg [511:0] m_axis_tdata
);
    integer inputs, answers, found;
    reg [511:0] beat;
    reg last;
    initial begin
        inputs = $fopen("input.hex", "r");
        answers = $fopen("expected.hex", "r");
    end

    wire enters = s_axis_tvalid && s_axis_tready, leaves = m_axis_tvalid && m_axis_tready;
    wire is_mark = enters && s_axis_tdata == 512'h1000000;
    always @(posedge aclk) begin
        s_axis_tready <= $random % 4 != 0;
        if (aresetn && enters) begin
            if ($feof(inputs)) found = $rewind(inputs);
            found = $fscanf(inputs, "%h\n", beat);
            if (beat !== s_axis_tdata) $fatal(1, "another beat was due");
        end
        if (leaves) m_axis_tvalid <= 1'b0;
        if (aresetn && (is_mark || (leaves && !m_axis_tlast))) begin
            if ($feof(answers)) found = $rewind(answers);
            found = $fscanf(answers, "%h %h\n", last, beat);
            {m_axis_tvalid, m_axis_tlast, m_axis_tdata} <= {1'b1, last, beat};
        end
        if (!aresetn) {s_axis_tready, m_axis_tvalid} <= 2'b00;
    end
endmodule
