// @BANNER@ Do not edit.
// The top function for a design with streams, such as a trigger or readout board.
#include "@TOP@_axis.hpp"

namespace @TOP@ {
namespace {

struct Source {
    hls::stream<InputWord> &words;

    Beat<Input> read() { return beat_of(words.read()); }
};

struct Sink {
    hls::stream<OutputWord> &words;

    void write(const Beat<Output> &beat) { words.write(word_of(beat)); }
};

}  // namespace
}  // namespace @TOP@

uint32_t @TOP@_stream(uint32_t writes, hls::stream<uint64_t> &image, hls::stream<@TOP@::InputWord> &input,
        hls::stream<@TOP@::OutputWord> &output) {
#pragma HLS interface mode=axis port=image
#pragma HLS interface mode=axis port=input
#pragma HLS interface mode=axis port=output
#pragma HLS interface mode=s_axilite port=writes
#pragma HLS interface mode=s_axilite port=return
    static @TOP@::Tables tables;
@STORAGE@
    uint32_t refused = 0;
    for (uint32_t done = 0; done < writes; done++) {
#pragma HLS pipeline II=1
        const uint64_t line = image.read();
        refused += !tables.write(uint32_t(line >> 32), uint32_t(line));
    }
    @TOP@::Source source{input};
    @TOP@::Sink sink{output};
    @TOP@::run(tables, source, sink);
    return refused;
}
