// Prints the CSV of `pulsegate run KERNEL RAW --conditions CONDITIONS`, and ends with the same status.
//
//     g++ -std=c++17 reconstruct.cpp $(pkg-config --cflags --libs pulsegate) -o reconstruct
//
// Here the events come from a file. A framework would call kernel.input(event, fragments) in its place.
#include <algorithm>
#include <iostream>
#include <pulsegate.hpp>

// Whether raw data was damaged, or a row is invalid or has no conditions.
static bool has_losses(const pulsegate::Result &result) {
    const auto &outline = result.outline();
    const auto names = outline.columns, end = names + outline.column_count;
    if (outline.damage_count > 0) return true;
    if (std::find(names, end, std::string_view("status")) == end) return false;
    const auto statuses = result.column<uint8_t>("status");
    const auto is_lost = [](uint8_t status) { return status & (PULSEGATE_INVALID | PULSEGATE_NO_CONDITIONS); };
    return std::any_of(statuses.begin(), statuses.end(), is_lost);
}

int main(int count, char **arguments) try {
    if (count < 4 || count % 2 != 0) {
        std::cerr << "usage: reconstruct KERNEL RAW CONDITIONS [--OPTION VALUE]...\n";
        return 2;
    }
    pulsegate::Options options = {{"conditions", arguments[3]}};
    for (int at = 4; at < count; at += 2) options.emplace_back(arguments[at], arguments[at + 1]);
    const pulsegate::Kernel kernel(arguments[1], options);

    auto file = kernel.read(arguments[2]);
    bool is_first = true, is_damaged = false;
    while (const auto input = file.next()) {
        const auto result = kernel.reconstruct(*input);
        std::cout << result.csv(std::exchange(is_first, false));
        for (const auto &message : result.messages()) std::cerr << "warning: " << message << '\n';
        is_damaged |= has_losses(result);
    }
    return !std::cout.flush() ? 4 : is_damaged ? 3 : 0;
} catch (const pulsegate::Error &error) {
    std::cerr << "error: " << error.what() << '\n';
    return error.code;
}
