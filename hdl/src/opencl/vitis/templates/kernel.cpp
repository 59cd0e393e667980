// @BANNER@ Do not edit.
// The top function on AXI4 memory, with the arguments and buffers of the OpenCL kernel.
// An item's word in column c is at c * stride + item.
#include <ap_int.h>
#include <hls_stream.h>

#include "@TOP@.hpp"

namespace @TOP@ {
namespace {

// The fields are cut out by the same expressions as in OpenCL C.
typedef uint32_t uint;
inline int32_t as_int(uint32_t word) { return int32_t(word); }
inline int64_t as_long(uint64_t words) { return int64_t(words); }
inline uint64_t upsample(uint32_t high, uint32_t low) { return uint64_t(high) << 32 | low; }

// Columns move as whole words of the bus, in bursts of up to a tile of items. `stride` is a multiple of WIDE.
using Wide = ap_uint<512>;
constexpr unsigned WIDE = 16, TILE = 1024;

// The items from `first` up to `end`.
struct Span {
    unsigned first, end;

    unsigned in_tile(unsigned start) const { return end - start < TILE ? end - start : TILE; }
};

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

uint32_t word_of(const Wide &wide, unsigned item) {
    return wide.range(32 * (item % WIDE) + 31, 32 * (item % WIDE)).to_uint();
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

void read_items(const Wide *memory, const Span span, unsigned stride, hls::stream<Packed> &items) {
    Wide tile[@INPUT_WORDS@][TILE / WIDE];
#pragma HLS array_partition variable=tile type=complete dim=1
    for (unsigned start = span.first / WIDE * WIDE; start < span.end; start += TILE) {
        const unsigned size = span.in_tile(start);
        for (unsigned column = 0; column < @INPUT_WORDS@; column++) {
            const Wide *from = memory + (column * stride + start) / WIDE;
            for (unsigned at = 0; at < (size + WIDE - 1) / WIDE; at++) {
#pragma HLS pipeline II=1
                tile[column][at] = from[at];
            }
        }
        for (unsigned at = start < span.first ? span.first - start : 0; at < size; at++) {
#pragma HLS pipeline II=1
            Packed item;
            for (int column = 0; column < @INPUT_WORDS@; column++) item.word[column] = word_of(tile[column][at / WIDE], at);
            items.write(item);
        }
    }
}

// A span may start inside a word of the bus, whose other results the span before it has left in `open`.
void write_items(hls::stream<Result> &items, const Span span, unsigned stride, Wide *memory) {
    static Wide open[@OUTPUT_WORDS@];
    Wide tile[@OUTPUT_WORDS@][TILE / WIDE];
#pragma HLS array_partition variable=open type=complete
#pragma HLS array_partition variable=tile type=complete dim=1
    for (unsigned start = span.first / WIDE * WIDE; start < span.end; start += TILE) {
        const unsigned size = span.in_tile(start);
        for (unsigned at = start < span.first ? span.first - start : 0; at < size; at++) {
#pragma HLS pipeline II=1
            const Result item = items.read();
            for (int column = 0; column < @OUTPUT_WORDS@; column++) {
                if (at % WIDE == 0) open[column] = 0;
                open[column].range(32 * (at % WIDE) + 31, 32 * (at % WIDE)) = item.word[column];
                tile[column][at / WIDE] = open[column];
            }
        }
        for (unsigned column = 0; column < @OUTPUT_WORDS@; column++) {
            Wide *to = memory + (column * stride + start) / WIDE;
            for (unsigned at = 0; at < (size + WIDE - 1) / WIDE; at++) {
#pragma HLS pipeline II=1
                to[at] = tile[column][at];
            }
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
void run_items(const Tables &tables, const Line line, const Span span, unsigned count, unsigned stride,
        const Wide *input, Wide *output) {
#pragma HLS dataflow
#pragma HLS stable variable=tables
    hls::stream<Packed> items;
    hls::stream<Beat<Input>> beats;
    hls::stream<Beat<Output>> answers;
    hls::stream<Result> results;
    hls::stream<Lanes> in_use;
#pragma HLS stream variable=in_use depth=@IN_FLIGHT@
    read_items(input, span, stride, items);
    to_beats(line, count, items, beats, in_use);
    run(tables, beats, answers);
    from_beats(answers, in_use, results);
    write_items(results, span, stride, output);
}

}  // namespace
}  // namespace @TOP@

extern "C" void @KERNEL@(unsigned count, unsigned stride, const unsigned *memory, const ap_uint<512> *input,
        ap_uint<512> *scratch, ap_uint<512> *output) {
#pragma HLS interface mode=m_axi port=memory bundle=gmem2
#pragma HLS interface mode=m_axi port=input bundle=gmem0 max_read_burst_length=64
#pragma HLS interface mode=m_axi port=scratch bundle=gmem1
#pragma HLS interface mode=m_axi port=output bundle=gmem1 max_write_burst_length=64
    static @TOP@::Tables tables;
    // A set of tables starts with a digest of the rest.
    static uint64_t loaded_stamp;
    static bool has_tables = false;
@STORAGE@
    for (unsigned first = 0; first < count;) {
        const auto next = @TOP@::next_run(input, {first, count}, stride);
        const unsigned *set = memory + next.set * @TABLE_WORDS@u;
        const uint64_t stamp = @TOP@::upsample(set[1], set[0]);
        if (!has_tables || stamp != loaded_stamp) @TOP@::load(set, tables);
        has_tables = true;
        loaded_stamp = stamp;
        @TOP@::run_items(tables, @TOP@::line_of(tables), {first, first + next.count}, next.count, stride, input, output);
        first += next.count;
    }
}
