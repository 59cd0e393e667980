// @BANNER@ Do not edit.
// The top function for a design with streams, such as a trigger or readout board.
#include <hls_stream.h>

#include "@TOP@.hpp"

// Takes `writes` lines of a table image, each with its address above its data, then runs one event.
// Gives the number of lines that were refused.
uint32_t @TOP@_stream(uint32_t writes, hls::stream<uint64_t> &image,
        hls::stream<@TOP@::Beat<@TOP@::Input>> &input,
        hls::stream<@TOP@::Beat<@TOP@::Output>> &output) {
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
    @TOP@::run(tables, input, output);
    return refused;
}
