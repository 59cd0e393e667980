// Tests the installed library against what the command wrote. scripts/test-c.sh runs it in a folder of samples.
#include <signal.h>

#include <atomic>
#include <filesystem>
#include <iostream>
#include <thread>

#include "samples.hpp"

using namespace pulsegate;

#define CHECK(condition) \
    if (!(condition)) throw std::runtime_error("line " + std::to_string(__LINE__) + ": " #condition)

template <class Work>
static bool fails(pulsegate_code code, const char *words, Work work) {
    try {
        work();
        return false;
    } catch (const Error &error) {
        if (!std::strstr(error.what(), words)) std::cerr << error.what() << '\n';
        return error.code == code && std::strstr(error.what(), words);
    }
}

static Kernel open(const std::string &name, const std::string &sample, Options options = {}) {
    options.insert(options.end(), {{"conditions", sample + "/conditions"}, {"config", sample + "/config.toml"}});
    return Kernel(name, options);
}

static size_t threads() {
    const std::filesystem::directory_iterator tasks("/proc/self/task");
    return std::distance(begin(tasks), end(tasks));
}

static void fragments_give_the_commands_rows_from_many_threads(const std::string &name, const std::string &backend) {
    const auto kernel = open(name, name, {{"backend", backend}});
    const auto bytes = bytes_of(name + "/events.raw");
    auto events = raw_events(bytes);
    const auto times = rows_of(bytes_of(name + "/events.csv"));
    for (size_t at = 0; at < times.size(); at++) events.at(at).event.time = std::stoull(times[at].at("time"));
    const auto run = [&](bool submits) {
        std::vector<std::future<Result>> results;
        for (const auto &raw : events) {
            auto input = kernel.input(raw.event, raw.fragments);
            const auto wait = [&kernel](Input own) { return kernel.reconstruct(own); };
            results.push_back(submits ? kernel.submit(input) : std::async(std::launch::deferred, wait, std::move(input)));
        }
        std::string csv;
        for (auto &result : results) csv += result.get().csv(csv.empty());
        return csv;
    };
    std::vector<std::future<std::string>> runs;
    for (int thread = 0; thread < 6; thread++) runs.push_back(std::async(std::launch::async, run, thread % 2));
    const auto expected = bytes_of(name + (backend.find("fixed") == std::string::npos ? "/float.csv" : "/fixed.csv"));
    for (auto &own : runs) CHECK(own.get() == expected);
}

static void tables_give_the_commands_columns(const std::string &name, const std::string &sample, const char *table) {
    const auto kernel = open(name, sample);
    std::map<std::pair<uint64_t, uint32_t>, Row> expected;
    for (auto &row : rows_of(bytes_of(sample + "/table.csv"))) expected[{std::stoull(row["event"]), std::stoul(row["detid"])}] = row;
    size_t done = 0;
    for (const auto &event : table_events(sample + table)) {
        const auto result = kernel.reconstruct(event.input(kernel));
        const auto energies = result.column<double>("energy"), other = result.column<double>(name == "ecal" ? "time" : "chi2");
        for (size_t row = 0; row < result.rows(); row++) {
            auto &own = expected.at({result.column<uint64_t>("event")[row], result.column<uint32_t>("detid")[row]});
            done++;
            CHECK(energies[row] == std::stof(own["energy"]));
            CHECK(other.has(row) == !own[name == "ecal" ? "time" : "chi2"].empty());
            CHECK((result.column<uint8_t>("status")[row] == 0) == (own["status"] == "ok"));
        }
    }
    CHECK(done == expected.size() && done > 100);
}

static void pages_give_the_commands_peaks_and_clusters() {
    const auto kernel = open("tpc", "frame", {{"clusters", "true"}});
    const auto bytes = bytes_of("frame/pages.raw");
    const size_t first = number_at<uint16_t>(bytes, 8);
    const std::vector<Pages> pages = {{bytes.data(), first}, {&bytes[first], bytes.size() - first}};
    const auto result = kernel.reconstruct(kernel.input({}, pages));
    CHECK(result.csv(true) == bytes_of("frame/float.csv") && result.rows() > 100);
    auto clusters = rows_of(bytes_of("frame/clusters.csv"));
    const auto charges = result.cluster_column<int32_t>("qtot");
    CHECK(charges.size() == clusters.size() && charges[7] == std::stoi(clusters[7]["qtot"]));
    // A frame that starts an orbit earlier has all its peaks later.
    const auto later = kernel.reconstruct(kernel.input({9, 0, 0, 0}, pages, UINT32_MAX));
    CHECK(later.column<uint64_t>("time_frame")[0] == 9);
    CHECK(later.column<int32_t>("time")[0] - result.column<int32_t>("time")[0] == 445);
}

static void damage_and_conditions_belong_to_one_event(const char *backend) {
    const auto kernel = open("hcal", "hcal", {{"backend", backend}});
    auto bytes = bytes_of("hcal/events.raw");
    const auto raw = raw_events(bytes)[0];
    const auto input = [&] { return kernel.input(raw.event, raw.fragments); };
    const auto sound = input();
    const auto before = kernel.reconstruct(sound);

    auto &byte = bytes[static_cast<const char *>(raw.fragments[0].data) - bytes.data() + raw.fragments[0].size - 32];
    byte ^= 1;
    const auto damaged = kernel.reconstruct(input());
    CHECK(damaged.damage().size() == 1 && damaged.damage()[0].cause == std::string("card_checksum"));
    CHECK(damaged.rows() < before.rows() && damaged.messages().at(0).find("FED 11") != std::string::npos);
    byte ^= 1;
    CHECK(kernel.reconstruct(input()).damage().empty());

    CHECK(fails(PULSEGATE_CODE_REFUSED, "nowhere", [&] { kernel.change_conditions("nowhere"); }));
    CHECK(kernel.reconstruct(input()).csv(true) == before.csv(true));
    kernel.change_conditions("changed");
    CHECK(kernel.reconstruct(input()).csv(true) != before.csv(true));
    CHECK(kernel.submit(sound).get().csv(true) == before.csv(true));
}

static void misuse_is_an_error() {
    CHECK(fails(PULSEGATE_CODE_REFUSED, "hcal", [] { Kernel("hcla"); }));
    CHECK(fails(PULSEGATE_CODE_REFUSED, "backend", [] { open("hcal", "hcal", {{"backned", "fixed"}}); }));
    CHECK(fails(PULSEGATE_CODE_REFUSED, "--capacity", [] { open("hcal", "hcal", {{"capacity", "64"}}); }));
    const auto hcal = open("hcal", "hcal", {{"backend", "fixed"}}), ecal = open("ecal", "ecal");
    const auto empty = hcal.input({}, std::vector<Fragment>{});
    CHECK(hcal.reconstruct(empty).rows() == 0);
    CHECK(fails(PULSEGATE_CODE_MISUSE, "another kind", [&] { ecal.reconstruct(empty); }));
    CHECK(fails(PULSEGATE_CODE_REFUSED, "no pages", [&] { hcal.input({}, std::vector<Pages>{}); }));
    CHECK(fails(PULSEGATE_CODE_MISUSE, "null", [&] { hcal.input({}, std::vector<Fragment>{{nullptr, 8, 1100}}); }));
    const uint32_t detids[3] = {};
    const uint16_t words[1] = {};
    CHECK(fails(PULSEGATE_CODE_MISUSE, "words", [&] { hcal.input({}, Digis{3, detids, words, 1, SIZE_MAX, 0}); }));
    CHECK(fails(PULSEGATE_CODE_MISUSE, "double", [&] { hcal.reconstruct(empty).column<int32_t>("energy"); }));
    CHECK(fails(PULSEGATE_CODE_REFUSED, "energy", [&] { hcal.reconstruct(empty).column<double>("enrgy"); }));
    CHECK(pulsegate_reconstruct(nullptr, nullptr, nullptr, nullptr) == PULSEGATE_CODE_MISUSE);

    std::promise<bool> is_refused;
    hcal.submit(empty, [&](auto) {
        is_refused.set_value(fails(PULSEGATE_CODE_REFUSED, "callback", [&] { hcal.reconstruct(empty); }));
    });
    CHECK(is_refused.get_future().get());
}

static void closing_waits_for_what_was_submitted() {
    std::atomic<int> done = 0;
    {
        const auto kernel = open("hcal", "hcal", {{"backend", "fixed"}});
        const auto input = kernel.read("hcal/events.raw").next();
        for (int event = 0; event < 50; event++) kernel.submit(*input, [&](auto result) { done += result.get().rows() > 0; });
    }
    CHECK(done == 50);
}

static std::vector<void (*)(int)> handlers() {
    std::vector<void (*)(int)> all;
    for (int signal = 1; signal < 32; signal++) {
        struct sigaction action = {};
        sigaction(signal, nullptr, &action);
        all.push_back(action.sa_handler);
    }
    return all;
}

// With an argument it tests a device, whose runtime keeps threads and memory of its own.
int main(int count, char **) try {
    const auto first_handlers = handlers();
    if (count > 1) {
        for (const char *backend : {"opencl-float", "opencl-fixed"}) fragments_give_the_commands_rows_from_many_threads("ecal", backend);
    } else {
        for (const char *name : {"hcal", "ecal"}) {
            for (const char *backend : {"float", "fixed"}) fragments_give_the_commands_rows_from_many_threads(name, backend);
        }
        tables_give_the_commands_columns("hcal", "hcal", "/digis.csv");
        tables_give_the_commands_columns("ecal", "ecal", "/digis.csv");
        tables_give_the_commands_columns("ecal", "hits", "/hits.csv");
        pages_give_the_commands_peaks_and_clusters();
        for (const char *backend : {"float", "fixed"}) damage_and_conditions_belong_to_one_event(backend);
        misuse_is_an_error();
        closing_waits_for_what_was_submitted();
        // A thread that has been joined stays listed for a moment.
        for (int tries = 0; tries < 500 && threads() > 1; tries++) std::this_thread::sleep_for(std::chrono::milliseconds(10));
        CHECK(threads() == 1);
    }
    CHECK(handlers() == first_handlers);
    std::cout << "PASS\n";
} catch (const std::exception &error) {
    std::cerr << "FAIL: " << error.what() << '\n';
    return 1;
}
