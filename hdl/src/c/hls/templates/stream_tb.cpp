// @BANNER@
// The self-checking bench of the stream function or, without @MACRO@_AP_INT, of the emulator.
// Its argument is the folder of the vectors, which are those of the Verilog's bench.
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "@TOP@_emulator.hpp"

#ifdef @MACRO@_AP_INT
#include "@TOP@_axis.hpp"
#endif

// Inside the namespace, no name of the bench can clash with the design's own.
namespace @TOP@ {

using Image = std::vector<uint64_t>;

// The lines of the vectors are hexadecimal: a digit of flags, whose lowest bit is TLAST, and then TDATA.
using Lines = std::vector<std::string>;

#ifdef @MACRO@_AP_INT
static Lines run_event(const Image &writes, const Lines &beats) {
    hls::stream<uint64_t> image;
    hls::stream<InputWord> input;
    hls::stream<OutputWord> output;
    for (const uint64_t line : writes) image.write(line);
    for (const auto &line : beats) {
        InputWord word;
        for (int bit = 0; bit < @INPUT_BITS@; bit += 4) {
            word.data.range(bit + 3, bit) = std::stoi(line.substr(line.size() - 1 - bit / 4, 1), nullptr, 16);
        }
        word.last = line[0] & 1;
        input.write(word);
    }
    if (@TOP@_stream(writes.size(), image, input, output)) throw std::runtime_error("a write was refused");
    Lines results;
    while (!output.empty()) {
        const OutputWord word = output.read();
        results.push_back(word.last ? "1" : "0");
        for (int bit = @OUTPUT_BITS@ - 4; bit >= 0; bit -= 4) results.back() += "0123456789abcdef"[word.data.range(bit + 3, bit).to_uint()];
    }
    return results;
}
#else
static Beat<Input> parse(const std::string &line) {
    Beat<Input> beat;
    unsigned char bytes[sizeof beat.lane];
    for (size_t at = 0; at < sizeof bytes; at++) {
        bytes[at] = std::stoul(line.substr(line.size() - 2 * at - 2, 2), nullptr, 16);
    }
    std::memcpy(beat.lane, bytes, sizeof bytes);
    beat.last = line[0] & 1;
    return beat;
}

// Field by field, since the padding of a struct is not defined.
static void copy_fields(const Output &output, unsigned char *bytes) {
#define STORE(field) std::memcpy(bytes + offsetof(Output, field), &output.field, sizeof output.field)
@STORES@
}

static std::string print(const Beat<Output> &beat) {
    unsigned char bytes[sizeof beat.lane] = {};
    for (int lane = 0; lane < LANES; lane++) copy_fields(beat.lane[lane], bytes + lane * sizeof(Output));
    std::string line = beat.last ? "1" : "0";
    for (size_t at = sizeof bytes; at-- > 0;) {
        line += {"0123456789abcdef"[bytes[at] / 16], "0123456789abcdef"[bytes[at] % 16]};
    }
    return line;
}

static Lines run_event(const Image &writes, const Lines &lines) {
    static const auto tables = std::make_unique<Tables>();
    for (const uint64_t line : writes) {
        if (!tables->write(line >> 32, uint32_t(line))) throw std::runtime_error("a write was refused");
    }
    std::vector<Beat<Input>> beats;
    for (const auto &line : lines) beats.push_back(parse(line));
    Lines results;
    for (const auto &beat : emulate(*tables, beats)) results.push_back(print(beat));
    return results;
}
#endif

static std::vector<std::string> read_words(const std::string &path) {
    std::ifstream file(path);
    std::vector<std::string> words;
    for (std::string word; file >> word;) {
        if (word.find_first_not_of("0123456789abcdef") != std::string::npos) {
            throw std::runtime_error(path + " is not hexadecimal at `" + word + "`");
        }
        words.push_back(word);
    }
    if (words.empty()) throw std::runtime_error(path + " is empty or missing");
    return words;
}

static size_t check(const std::string &folder) {
    const auto control = read_words(folder + "/control.hex"), input = read_words(folder + "/input.hex");
    const auto expected = read_words(folder + "/expected.hex");
    size_t written = 0, checked = 0;
    Image writes;
    Lines beats;
    for (const std::string &line : input) {
        for (bool is_loading = line[0] & 2; is_loading; written += 2) {
            const uint64_t write = std::stoull(control.at(written) + control.at(written + 1), nullptr, 16);
            is_loading = write >> 32 != @MACRO@_SWAP;
            if (is_loading) writes.push_back(write);
        }
        if (line.size() != 1 + @INPUT_BITS@ / 4) throw std::runtime_error("a line of input.hex is not a beat");
        beats.push_back(line);
        if (!(line[0] & 1)) continue;
        for (const auto &result : run_event(writes, beats)) {
            const std::string number = std::to_string(++checked);
            if (checked > expected.size()) throw std::runtime_error("result " + number + " has no line in expected.hex");
            if (result != expected[checked - 1]) {
                throw std::runtime_error("line " + number + " of expected.hex is " + expected[checked - 1] +
                                         "\n      and the design gives " + result);
            }
        }
        writes.clear();
        beats.clear();
    }
    if (checked < expected.size()) throw std::runtime_error("expected.hex goes on after the results");
    return checked;
}

}  // namespace @TOP@

int main(int count, char **arguments) {
    try {
        std::printf("PASS: %zu beats\n", @TOP@::check(count > 1 ? arguments[1] : "tb"));
        return 0;
    } catch (const std::exception &error) {
        std::printf("FAIL: %s\n", error.what());
        return 1;
    }
}
