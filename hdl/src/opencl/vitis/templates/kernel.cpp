// @BANNER@ Do not edit.
// The top function on AXI4 memory, with the arguments and buffers of the OpenCL kernel.
// An item's word in column c is at c * stride + item.
#include <hls_stream.h>

#include "@TOP@.hpp"

namespace @TOP@ {
namespace {

// The fields are cut out by the same expressions as in OpenCL C.
typedef uint32_t uint;
inline int32_t as_int(uint32_t word) { return int32_t(word); }
inline int64_t as_long(uint64_t words) { return int64_t(words); }
inline uint64_t upsample(uint32_t high, uint32_t low) { return uint64_t(high) << 32 | low; }

// Items of a column that move in one burst.
constexpr unsigned TILE = 256;

template <int WORDS>
struct Words {
    uint32_t word[WORDS];
};

using Packed = Words<@INPUT_WORDS@>;
using Result = Words<@OUTPUT_WORDS@>;

template <int WORDS>
Words<WORDS> fetch(const unsigned *memory) {
    Words<WORDS> own;
    for (int word = 0; word < WORDS; word++) own.word[word] = memory[word];
    return own;
}

Input unpack(const Packed &item) {
    Input lane;
@UNPACK@
    return lane;
}

Result pack(const Output &lane) {
    Result item;
@PACK@
    return item;
}

void read_items(const unsigned *memory, unsigned count, unsigned stride, hls::stream<Packed> &items) {
    uint32_t tile[@INPUT_WORDS@][TILE];
#pragma HLS array_partition variable=tile type=complete dim=1
    for (unsigned first = 0; first < count; first += TILE) {
        const unsigned size = count - first < TILE ? count - first : TILE;
        for (unsigned column = 0; column < @INPUT_WORDS@; column++) {
            for (unsigned at = 0; at < size; at++) tile[column][at] = memory[column * stride + first + at];
        }
        for (unsigned at = 0; at < size; at++) {
#pragma HLS pipeline II=1
            Packed item;
            for (int column = 0; column < @INPUT_WORDS@; column++) item.word[column] = tile[column][at];
            items.write(item);
        }
    }
}

void write_items(hls::stream<Result> &items, unsigned count, unsigned stride, unsigned *memory) {
    uint32_t tile[@OUTPUT_WORDS@][TILE];
#pragma HLS array_partition variable=tile type=complete dim=1
    for (unsigned first = 0; first < count; first += TILE) {
        const unsigned size = count - first < TILE ? count - first : TILE;
        for (unsigned at = 0; at < size; at++) {
#pragma HLS pipeline II=1
            const Result item = items.read();
            for (int column = 0; column < @OUTPUT_WORDS@; column++) tile[column][at] = item.word[column];
        }
        for (unsigned column = 0; column < @OUTPUT_WORDS@; column++) {
            for (unsigned at = 0; at < size; at++) memory[column * stride + first + at] = tile[column][at];
        }
    }
}

// The first items that share their tables: which set that is, and how many they are.
struct Run {
    unsigned set, count;
};

@FRAMING@

void load(const unsigned *memory, Tables &tables) {
@LOADS@
}

// Items that share their tables, as one event.
void run_items(const Tables &tables, const Line line, unsigned count, unsigned stride,
        const unsigned *input, unsigned *output) {
#pragma HLS dataflow
#pragma HLS stable variable=tables
    hls::stream<Packed> items;
    hls::stream<Beat<Input>> beats;
    hls::stream<Beat<Output>> answers;
    hls::stream<Result> results;
    hls::stream<Lanes> in_use;
#pragma HLS stream variable=in_use depth=@IN_FLIGHT@
    read_items(input, count, stride, items);
    to_beats(line, count, items, beats, in_use);
    run(tables, beats, answers);
    from_beats(answers, in_use, results);
    write_items(results, count, stride, output);
}

}  // namespace
}  // namespace @TOP@

extern "C" void @KERNEL@(unsigned count, unsigned stride, const unsigned *memory, const unsigned *input,
        unsigned *scratch, unsigned *output) {
#pragma HLS interface mode=m_axi port=memory bundle=gmem0
#pragma HLS interface mode=m_axi port=input bundle=gmem0
#pragma HLS interface mode=m_axi port=scratch bundle=gmem1
#pragma HLS interface mode=m_axi port=output bundle=gmem1
    static @TOP@::Tables tables;
@STORAGE@
    for (unsigned first = 0; first < count;) {
        const auto next = @TOP@::next_run(input + first, count - first, stride);
        @TOP@::load(memory + next.set * @TABLE_WORDS@u, tables);
        @TOP@::run_items(tables, @TOP@::line_of(tables), next.count, stride, input + first, output + first);
        first += next.count;
    }
}
