// Prints the best time for each item of three ways to use the library: call_time KERNEL TABLE CONDITIONS
#include <chrono>
#include <cstdio>

#include "samples.hpp"

int main(int, char **arguments) {
    const pulsegate::Kernel kernel(arguments[1], {{"conditions", arguments[3]}});
    const auto events = table_events(arguments[2]);
    std::vector<pulsegate::Input> inputs;
    for (const auto &event : events) inputs.push_back(event.input(kernel));
    const char *ways[] = {"reconstruct", "with the energies", "from the caller's arrays to the energies"};
    for (int way = 0; way < 3; way++) {
        double best = 1e99;
        for (int pass = 0; pass < 30; pass++) {
            size_t rows = 0;
            const auto start = std::chrono::steady_clock::now();
            for (size_t at = 0; at < events.size(); at++) {
                const auto result = way < 2 ? kernel.reconstruct(inputs[at]) : kernel.reconstruct(events[at].input(kernel));
                rows += way == 0 ? result.rows() : result.column<double>("energy").size();
            }
            best = std::min(best, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / rows);
        }
        std::printf("%s: %.1f ns\n", ways[way], best);
    }
}
