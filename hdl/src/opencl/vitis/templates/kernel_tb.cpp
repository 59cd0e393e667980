// @BANNER@
// The self-checking bench of the memory-mapped kernel. It launches the kernels as pulsegate's host does.
// In launches.hex a launch is a line with its count and stride, then one each for its tables, input
// and output: the buffer's size, then the index and value of each word that is not 0.
#include <ap_int.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#define STEPS \
@CALLS@

using Wide = ap_uint<512>;
#define STEP(name) extern "C" void name(unsigned, unsigned, const unsigned *, const Wide *, Wide *, Wide *);
STEPS
#undef STEP

static std::vector<unsigned> read_buffer(std::istream &file) {
    std::string line;
    std::getline(file >> std::ws, line);
    std::istringstream words(line);
    unsigned size = 0;
    words >> std::hex >> size;
    std::vector<unsigned> buffer(size);
    for (unsigned index, word; words >> index >> word;) buffer.at(index) = word;
    return buffer;
}

int main(int count, char **arguments) {
    std::ifstream file(std::string(count > 1 ? arguments[1] : "tb") + "/launches.hex");
    unsigned checked = 0;
    for (unsigned items, stride; file >> std::hex >> items >> stride; checked += items) {
        const auto tables = read_buffer(file), input = read_buffer(file), expected = read_buffer(file);
        if (tables.size() < @TABLE_WORDS@ || input.size() != @INPUT_WORDS@ * stride || expected.size() != @OUTPUT_WORDS@ * stride) {
            std::printf("FAIL: a buffer of launches.hex has the wrong size\n");
            return 1;
        }
        std::vector<Wide> sent(input.size() / 16, 0), output(expected.size() / 16, 0);
        for (unsigned at = 0; at < input.size(); at++) sent[at / 16].range(at % 16 * 32 + 31, at % 16 * 32) = input[at];
#define STEP(name) name(items, stride, tables.data(), sent.data(), nullptr, output.data());
        STEPS
        for (unsigned at = 0; at < expected.size(); at++) {
            const unsigned found = output[at / 16].range(at % 16 * 32 + 31, at % 16 * 32).to_uint();
            if (found == expected[at]) continue;
            std::printf("FAIL: word %u of item %u is %x, and not %x\n", at / stride, at % stride, found, expected[at]);
            return 1;
        }
    }
    if (checked == 0 || !file.eof()) {
        std::printf("FAIL: launches.hex is empty, missing or not hexadecimal\n");
        return 1;
    }
    std::printf("PASS: %u items\n", checked);
}
