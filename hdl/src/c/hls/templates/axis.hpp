// @BANNER@ Do not edit.
// The stream function, and its beats as words of an AXI4-Stream: TDATA is the Verilog's, and TLAST ends an event.
#ifndef @MACRO@_AXIS_HPP
#define @MACRO@_AXIS_HPP

#include <ap_int.h>
#include <hls_stream.h>

#include <cstddef>

#include "@TOP@.hpp"

#if defined(__SYNTHESIS__) || __has_include(<ap_axi_sdata.h>)
#include <ap_axi_sdata.h>
#define @MACRO@_AXIS(BITS) ap_axiu<BITS, 0, 0, 0>
#else
// AMD's open copy of its integers comes without that header.
namespace @TOP@ {
template <int BITS>
struct Axis {
    ap_uint<BITS> data;
    ap_uint<BITS / 8> keep, strb;
    ap_uint<1> last;
};
}  // namespace @TOP@
#define @MACRO@_AXIS(BITS) Axis<BITS>
#endif

namespace @TOP@ {

using InputWord = @MACRO@_AXIS(@INPUT_BITS@);
using OutputWord = @MACRO@_AXIS(@OUTPUT_BITS@);

#define @MACRO@_FIELD_OF(Cell, field) \
    word.data.range(8 * (lane * sizeof(Cell) + offsetof(Cell, field) + sizeof(Cell::field)) - 1, \
                    8 * (lane * sizeof(Cell) + offsetof(Cell, field)))

inline Beat<Input> beat_of(const InputWord &word) {
    Beat<Input> beat;
    for (int lane = 0; lane < LANES; lane++) {
#define @MACRO@_TAKE(field) beat.lane[lane].field = @MACRO@_FIELD_OF(Input, field).to_uint64()
@TAKES@
    }
    beat.last = word.last;
    return beat;
}

inline OutputWord word_of(const Beat<Output> &beat) {
    OutputWord word;
    word.data = 0;
    for (int lane = 0; lane < LANES; lane++) {
#define @MACRO@_GIVE(field) @MACRO@_FIELD_OF(Output, field) = uint64_t(beat.lane[lane].field)
@GIVES@
    }
    word.keep = word.strb = -1;
    word.last = beat.last;
    return word;
}

}  // namespace @TOP@

// Takes `writes` lines of a table image, each with its address above its data, then runs one event.
// Gives the number of lines that were refused.
uint32_t @TOP@_stream(uint32_t writes, hls::stream<uint64_t> &image, hls::stream<@TOP@::InputWord> &input,
        hls::stream<@TOP@::OutputWord> &output);

#endif
