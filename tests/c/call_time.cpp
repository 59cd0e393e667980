// Prints the best time for each item of four ways to use the library: call_time KERNEL TABLE CONDITIONS [BACKEND]
#include <chrono>
#include <cstdio>

#include "samples.hpp"

int main(int count, char **arguments) {
    const pulsegate::Kernel kernel(arguments[1], {{"conditions", arguments[3]}, {"backend", count > 4 ? arguments[4] : "float"}});
    const auto events = table_events(arguments[2]);
    std::vector<pulsegate::Input> inputs;
    for (const auto &event : events) inputs.push_back(event.input(kernel));
    const char *ways[] = {"reconstruct", "with the energies", "from the caller's arrays to the energies", "all submitted at once"};
    for (int way = 0; way < 4; way++) {
        double best = 1e99;
        for (int pass = 0; pass < 30; pass++) {
            size_t rows = 0;
            std::vector<std::future<pulsegate::Result>> submitted;
            const auto start = std::chrono::steady_clock::now();
            for (size_t at = 0; at < events.size(); at++) {
                if (way == 3) {
                    submitted.push_back(kernel.submit(inputs[at]));
                    continue;
                }
                const auto result = way < 2 ? kernel.reconstruct(inputs[at]) : kernel.reconstruct(events[at].input(kernel));
                rows += way == 0 ? result.rows() : result.column<double>("energy").size();
            }
            for (auto &result : submitted) rows += result.get().rows();
            best = std::min(best, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / rows);
        }
        std::printf("%s: %.1f ns\n", ways[way], best);
    }
}
