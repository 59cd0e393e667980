// @BANNER@
//
// The self-checking bench. It loads each set of tables while the one before is in use, streams the
// input, and compares every bit of every result. It ends with a line that starts PASS or FAIL.
//
//   control.hex   An address and its data on each line. A write to `swap` ends a set of tables.
//   input.hex     A beat on each line, after one digit: 1 for tlast, plus 2 if it starts a set.
//   expected.hex  A beat on each line, after one digit for tlast.
@INPUT_USER?@// In the input, tuser starts at bit @INPUT_USER_OFFSET@.
@OUTPUT_USER?@// In the results, tuser starts at bit @OUTPUT_USER_OFFSET@.
//
//   +vectors=DIR  Where those files are; by default tb.
//   +stalls=0     No idling and no back-pressure.
`default_nettype none

module @TOP@_tb;
    localparam INPUT_BITS = @INPUT_LINE_BITS@;
    localparam OUTPUT_BITS = @OUTPUT_LINE_BITS@;
    localparam ADDRESS_BITS = @ADDRESS_BITS@;
    localparam PATIENCE = @PATIENCE@;
    localparam [31:0] SWAP = 32'h@SWAP@, SNAPSHOT = 32'h@SNAPSHOT@;
    localparam [31:0] BEATS = 32'h@BEATS@, EVENTS = 32'h@EVENTS@;
    localparam [127:0] IDENTITY = {64'h@HASH@, 32'd@VERSION@, 32'h@MAGIC@};

    reg aclk = 1'b0;
    reg aresetn = 1'b0;
    always #5 aclk = !aclk;

    reg s_axis_tvalid = 1'b0, s_axis_tlast = 1'b0, m_axis_tready = 1'b0;
    reg [INPUT_BITS-1:0] beat = 0;
    wire s_axis_tready, m_axis_tvalid, m_axis_tlast;
    wire [@OUTPUT_BITS@-1:0] m_axis_tdata;
@OUTPUT_USER?@    wire [@OUTPUT_USER_BITS@-1:0] m_axis_tuser;
@PACED?@    assign s_axis_tready = 1'b1;
    reg s_axi_awvalid = 1'b0, s_axi_wvalid = 1'b0, s_axi_arvalid = 1'b0;
    reg [31:0] s_axi_awaddr = 0, s_axi_wdata = 0, s_axi_araddr = 0;
    wire s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid;
    wire [1:0] s_axi_bresp, s_axi_rresp;
    wire [31:0] s_axi_rdata;

    @TOP@ dut (
        .aclk(aclk), .aresetn(aresetn),
        .s_axis_tvalid(s_axis_tvalid), .s_axis_tdata(beat[@INPUT_BITS@-1:0]), .s_axis_tlast(s_axis_tlast),
        .m_axis_tvalid(m_axis_tvalid), .m_axis_tdata(m_axis_tdata), .m_axis_tlast(m_axis_tlast),
@PACED!@        .s_axis_tready(s_axis_tready), .m_axis_tready(m_axis_tready),
@INPUT_USER?@        .s_axis_tuser(beat[@INPUT_USER_OFFSET@ +: @INPUT_USER_BITS@]),
@OUTPUT_USER?@        .m_axis_tuser(m_axis_tuser),
        .s_axi_awvalid(s_axi_awvalid), .s_axi_awready(s_axi_awready),
        .s_axi_awaddr(s_axi_awaddr[ADDRESS_BITS-1:0]),
        .s_axi_wvalid(s_axi_wvalid), .s_axi_wready(s_axi_wready),
        .s_axi_wdata(s_axi_wdata), .s_axi_wstrb(4'hf),
        .s_axi_bvalid(s_axi_bvalid), .s_axi_bready(1'b1), .s_axi_bresp(s_axi_bresp),
        .s_axi_arvalid(s_axi_arvalid), .s_axi_arready(s_axi_arready),
        .s_axi_araddr(s_axi_araddr[ADDRESS_BITS-1:0]),
        .s_axi_rvalid(s_axi_rvalid), .s_axi_rready(1'b1),
        .s_axi_rdata(s_axi_rdata), .s_axi_rresp(s_axi_rresp)
    );

    // Vectors, each read one line ahead. The spare bits catch a line that is too long.
    reg [8*256-1:0] folder, path;
    integer control_file, input_file, expected_file, stalls;
    reg has_write, has_input, has_expected;
    reg [31:0] write_address, write_data;
    reg [INPUT_BITS+31:0] next_input;
    reg [OUTPUT_BITS+31:0] next_expected;

    integer cycle = 0, silence = 0, step = 0;
    integer writes = 0, answers = 0, sets_swapped = 0, sets_started = 0;
    integer offered = 0, sent = 0, answered = 0, received = 0, events_offered = 0, events = 0;
@PACED?@    integer offered_at = -@INTERVAL@;
@SPARSE?@    integer events_sent = 0, sent_by_event [0:65535];
    integer busy_cycles = 0, worst_latency = 0;
    integer sent_at [0:65535];
    reg is_reading = 1'b0, has_failed = 1'b0;
    reg [31:0] dice = 32'h2545f491;

    task fail;
        begin
            has_failed = 1'b1;
            $fatal(1);
        end
    endtask

    task open(input [8*16-1:0] name, output integer file);
        begin
            $sformat(path, "%0s/%0s", folder, name);
            file = $fopen(path, "r");
            if (file == 0) begin
                $display("FAIL: %0s cannot be read", path);
                fail;
            end
        end
    endtask

    task check_end(input [8*16-1:0] name, input integer file, input integer line);
        integer character;
        begin
            character = $fgetc(file);
            if (character != -1) begin
                $display("FAIL: %0s is not hexadecimal near line %0d", name, line);
                fail;
            end
        end
    endtask

    task fetch_write;
        begin
            has_write = $fscanf(control_file, "%h %h", write_address, write_data) == 2;
            if (!has_write) check_end("control.hex", control_file, writes + 1);
        end
    endtask

    task fetch_input;
        begin
            has_input = $fscanf(input_file, "%h", next_input) == 1;
            if (!has_input) check_end("input.hex", input_file, offered + 1);
        end
    endtask

    task fetch_expected;
        begin
            has_expected = $fscanf(expected_file, "%h", next_expected) == 1;
            if (!has_expected) check_end("expected.hex", expected_file, received + 1);
        end
    endtask

    initial begin
        if (!$value$plusargs("vectors=%s", folder)) folder = "tb";
        if (!$value$plusargs("stalls=%d", stalls)) stalls = 1;
        open("control.hex", control_file);
        open("input.hex", input_file);
        open("expected.hex", expected_file);
        fetch_write;
        fetch_input;
        fetch_expected;
        if (!has_write || !has_input || !has_expected) begin
            $display("FAIL: control.hex, input.hex or expected.hex is empty");
            fail;
        end
    end

    reg [OUTPUT_BITS+31:0] result;
    integer latency;

    task take_result;
        begin
            result = 0;
            {result[OUTPUT_BITS], result[@OUTPUT_BITS@-1:0]} = {m_axis_tlast, m_axis_tdata};
@OUTPUT_USER?@            result[@OUTPUT_USER_OFFSET@ +: @OUTPUT_USER_BITS@] = m_axis_tuser;
            if (!has_expected || answered == sent) begin
                $display("FAIL: result %0d has no input, or no line in expected.hex", received + 1);
                fail;
            end else if (result !== next_expected) begin
                $display("FAIL: line %0d of expected.hex is %h", received + 1, next_expected[OUTPUT_BITS+3:0]);
                $display("      and the hardware gives %h", result[OUTPUT_BITS+3:0]);
                fail;
            end
@SPARSE!@            answered = answered + 1;
@SPARSE!@            latency = cycle - sent_at[(answered - 1) % 65536];
@SPARSE?@            // In a list, the latency is taken at each frame's end.
@SPARSE?@            if (m_axis_tlast) answered = sent_by_event[events % 65536];
@SPARSE?@            latency = m_axis_tlast ? cycle - sent_at[(answered - 1) % 65536] : 0;
            if (latency > worst_latency) worst_latency = latency;
@PACED?@            if (latency != @LATENCY@) begin
@PACED?@                $display("FAIL: result %0d came after %0d cycles, and not @LATENCY@", received + 1, latency);
@PACED?@                fail;
@PACED?@            end
            if (m_axis_tlast) events = events + 1;
            received = received + 1;
            silence = 0;
            fetch_expected;
        end
    endtask

    // The first beat of a set is offered as soon as its swap is asked for, so the hardware must hold it.
    task drive_source;
        begin
            if (s_axis_tvalid && s_axis_tready) begin
                sent_at[sent % 65536] = cycle;
                sent = sent + 1;
                silence = 0;
@SPARSE?@                sent_by_event[events_sent % 65536] = sent;
@SPARSE?@                if (s_axis_tlast) events_sent = events_sent + 1;
                s_axis_tvalid <= 1'b0;
            end
@PACED!@            if (has_input && offered == sent && (stalls == 0 || dice[1:0] != 0)
@PACED?@@IMAGE!@            if (has_input && cycle - offered_at >= @INTERVAL@ && (stalls == 0 || dice[1:0] != 0)
@PACED?@@IMAGE?@            if (has_input
                    && (!next_input[INPUT_BITS+1] || sets_started < sets_swapped)) begin
                {s_axis_tvalid, s_axis_tlast, beat} <= {1'b1, next_input[INPUT_BITS:0]};
                if (next_input[INPUT_BITS]) events_offered = events_offered + 1;
@PACED?@                offered_at = cycle;
                if (next_input[INPUT_BITS+1]) sets_started = sets_started + 1;
                offered = offered + 1;
                fetch_input;
            end
        end
    endtask

    task write(input [31:0] address, input [31:0] data);
        begin
            {s_axi_awvalid, s_axi_awaddr, s_axi_wvalid, s_axi_wdata} <= {1'b1, address, 1'b1, data};
            writes = writes + 1;
        end
    endtask

    // Reads an address, and moves on to the next step if it holds `wanted`.
    task await_word(input [31:0] address, input [31:0] wanted, input may_retry);
        if (!is_reading) begin
            {s_axi_arvalid, s_axi_araddr} <= {1'b1, address};
            is_reading = 1'b1;
        end else if (s_axi_rvalid) begin
            is_reading = 1'b0;
            if ({s_axi_rresp, s_axi_rdata} === {2'b00, wanted}) begin
                step = step + 1;
            end else if (!may_retry) begin
                $display("FAIL: address %0h reads %h, and not %h", address, s_axi_rdata, wanted);
                fail;
            end
        end
    endtask

    wire may_write = (!s_axi_awvalid || s_axi_awready) && (!s_axi_wvalid || s_axi_wready);
    localparam LOADING = 4;

    task drive_control;
        begin
            if (s_axi_awready) s_axi_awvalid <= 1'b0;
            if (s_axi_wready) s_axi_wvalid <= 1'b0;
            if (s_axi_arready) s_axi_arvalid <= 1'b0;
            if (s_axi_bvalid) begin
                answers = answers + 1;
                silence = 0;
                if (s_axi_bresp !== 2'b00) begin
                    $display("FAIL: the write on line %0d of control.hex was refused", answers);
                    fail;
                end
            end
            case (step)
                default: await_word(4 * step, IDENTITY[32 * step +: 32], 1'b0);
                LOADING:
                    if (!has_write) begin
                        if (!has_input && events == events_offered) begin
                            write(SNAPSHOT, 1);
                            step = LOADING + 4;
                        end
                    end else if (may_write && write_address != SWAP) begin
                        write(write_address, write_data);
                        fetch_write;
                    end else if (may_write && events == events_offered && sets_started == sets_swapped
                            && (!has_input || next_input[INPUT_BITS+1])) begin
                        write(write_address, write_data);
                        fetch_write;
                        step = step + 1;
                    end
                LOADING + 1:
                    if (answers == writes) begin
                        sets_swapped = sets_swapped + 1;
                        step = step + 1;
                    end
                LOADING + 2: await_word(SWAP, 0, 1'b1);
                LOADING + 3: step = LOADING;
                LOADING + 4: if (answers == writes) step = step + 1;
                LOADING + 5: await_word(BEATS, received, 1'b0);
                LOADING + 6: await_word(EVENTS, events, 1'b0);
                LOADING + 7: conclude;
            endcase
        end
    endtask

    task conclude;
        if (has_expected) begin
            $display("FAIL: expected.hex goes on after the %0d results", received);
            fail;
        end else if (!has_failed) begin
            $display("PASS: %0d beats in %0d events, under %0d sets of tables", received, events, sets_swapped);
            if (stalls == 0)
                $display("%0d cycles with beats in flight; latency at most %0d", busy_cycles, worst_latency);
            $finish;
        end
    endtask

    always @(posedge aclk) begin
        cycle = cycle + 1;
        silence = silence + 1;
        dice = dice ^ (dice << 13);
        dice = dice ^ (dice >> 17);
        dice = dice ^ (dice << 5);
        if (cycle == 2) aresetn <= 1'b1;
        // After a reset the result buffer takes a cycle for each of its slots.
        if (cycle > 4 + @SLOTS@) begin
            if (answered < sent) busy_cycles = busy_cycles + 1;
            if (m_axis_tvalid !== 1'b0 && m_axis_tready) take_result;
@PACED!@            m_axis_tready <= stalls == 0 || dice[9:8] != 0;
@PACED?@            m_axis_tready <= 1'b1;
            drive_source;
            drive_control;
        end
        if (silence == PATIENCE) begin
            $display("FAIL: stuck for %0d cycles, after %0d writes and %0d results", PATIENCE, answers, received);
            fail;
        end
    end
endmodule

`default_nettype wire
