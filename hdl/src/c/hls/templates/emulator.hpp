// @BANNER@ Do not edit.
// The design as a plain C++14 library. Any number of threads may share one set of tables.
#ifndef @MACRO@_EMULATOR_HPP
#define @MACRO@_EMULATOR_HPP

#include <istream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "@TOP@.hpp"

namespace @TOP@ {

// Reads a file of tables/. It throws std::runtime_error unless that is an image for this design.
inline std::unique_ptr<Tables> read_tables(std::istream &image) {
    std::string line;
    if (!std::getline(image, line) || line.find("(@HASH@)") == std::string::npos) {
        throw std::runtime_error("line 1 of the table image does not name the design @HASH@");
    }
    auto tables = std::make_unique<Tables>();
    for (int number = 2; std::getline(image, line); number++) {
        std::istringstream words(line);
        uint32_t address, data;
        if (!(words >> std::hex >> address >> data) || !tables->write(address, data)) {
            throw std::runtime_error("line " + std::to_string(number) + " of the table image is not valid");
        }
    }
    return tables;
}

// One result for each beat. The final beat ends an event, whether it is marked so or not.
inline std::vector<Beat<Output>> emulate(const Tables &tables, const std::vector<Beat<Input>> &beats) {
    struct Ports {
        const std::vector<Beat<Input>> &beats;
        size_t taken;
        std::vector<Beat<Output>> results;

        Beat<Input> read() {
            Beat<Input> beat = beats[taken++];
            beat.last |= taken == beats.size();
            return beat;
        }

        void write(const Beat<Output> &result) { results.push_back(result); }
    } ports{beats, 0, {}};
    while (ports.taken < beats.size()) run(tables, ports, ports);
    return std::move(ports.results);
}

}  // namespace @TOP@

#endif
