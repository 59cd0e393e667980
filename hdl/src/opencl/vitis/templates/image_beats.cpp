// The items are the cells that are not empty, and the design takes every cell. An item's first word is
// its line; its second is its column, above the number of its set of tables.
constexpr unsigned COLUMN_SHIFT = @COLUMN_SHIFT@, SET_MASK = (1u << COLUMN_SHIFT) - 1;
// Empty columns before each row.
constexpr unsigned GAP = @GAP@;

using Lanes = ap_uint<LANES>;

struct Line {
    int beats;
    bool starts_row[@MOST_BEATS@];
};

Line line_of(const Tables &tables) {
    Line line = {};
@LINE@
    return line;
}

// Steps along a line, and knows the column of each cell.
struct Walk {
    const Line line;
    int beat = 0, lane = 0;
    unsigned first_column = GAP;

    explicit Walk(const Line &line) : line(line) {}
    bool is_inside() const { return beat < line.beats; }
    unsigned column() const { return first_column + lane; }

    void to_next_beat() {
        beat++;
        lane = 0;
        first_column += LANES + (is_inside() && line.starts_row[beat] ? GAP : 0);
    }

    void to_next_cell() {
        if (++lane == LANES) to_next_beat();
    }

    void rewind() {
        beat = 0;
        first_column = GAP;
    }
};

Run next_run(const Wide *input, const Span span, unsigned stride) {
    const Wide *places = input + stride / WIDE;
    Wide wide = places[span.first / WIDE];
    Run run = {word_of(wide, span.first) & SET_MASK, 1};
    for (unsigned item = span.first + 1; item < span.end; item++, run.count++) {
        if (item % WIDE == 0) wide = places[item / WIDE];
        if ((word_of(wide, item) & SET_MASK) != run.set) break;
    }
    return run;
}

void to_beats(const Line &line, unsigned count, hls::stream<Packed> &items, hls::stream<Beat<Input>> &beats,
        hls::stream<Lanes> &in_use) {
    Packed item = items.read();
    Walk walk(line);
    Beat<Input> beat = {};
    Lanes lanes = 0;
    uint32_t now = item.word[0];
    for (bool is_done = false; !is_done;) {
#pragma HLS pipeline II=1
        const unsigned lane = (item.word[1] >> COLUMN_SHIFT) - walk.column();
        if (count > 0 && item.word[0] == now && lane < LANES) {
            beat.lane[lane] = unpack(item);
            lanes[lane] = 1;
            if (--count > 0) item = items.read();
            continue;
        }
        walk.to_next_beat();
        is_done = beat.last = !walk.is_inside() && count == 0;
        beats.write(beat);
        in_use.write(lanes);
        beat = {};
        lanes = 0;
        if (!walk.is_inside()) {
            walk.rewind();
            now++;
        }
    }
}

void from_beats(hls::stream<Beat<Output>> &beats, hls::stream<Lanes> &in_use, hls::stream<Result> &results) {
    Beat<Output> beat = {};
    for (Lanes lanes = 0; lanes != 0 || !beat.last;) {
#pragma HLS pipeline II=1
        if (lanes == 0) {
            beat = beats.read();
            lanes = in_use.read();
            continue;
        }
        int lowest = 0;
        for (int lane = LANES - 1; lane >= 0; lane--) {
            if (lanes[lane]) lowest = lane;
        }
        results.write(pack(beat.lane[lowest]));
        lanes[lowest] = 0;
    }
}
