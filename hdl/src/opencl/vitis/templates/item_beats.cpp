// Each item is one beat, and all have the same tables.
struct Line {};
using Lanes = bool;

Line line_of(const Tables &) { return {}; }

Run next_run(const Wide *, const Span span, unsigned) { return {0, span.end - span.first}; }

void to_beats(const Line &, unsigned count, hls::stream<Packed> &items, hls::stream<Beat<Input>> &beats,
        hls::stream<Lanes> &in_use) {
    for (unsigned item = 0; item < count; item++) {
#pragma HLS pipeline II=1
        beats.write(Beat<Input>{{unpack(items.read())}, item + 1 == count});
        in_use.write(true);
    }
}

void from_beats(hls::stream<Beat<Output>> &beats, hls::stream<Lanes> &in_use, hls::stream<Result> &results) {
    for (bool is_done = false; !is_done;) {
#pragma HLS pipeline II=1
        const Beat<Output> beat = beats.read();
        if (in_use.read()) results.write(pack(beat.lane[0]));
        is_done = beat.last;
    }
}
