// The files of `pulsegate events`, as a framework would hold them in memory.
#include <cstring>
#include <fstream>
#include <map>
#include <pulsegate.hpp>
#include <sstream>

inline std::string bytes_of(const std::string &path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
}

template <class T>
T number_at(const std::string &bytes, size_t at) {
    T number;
    std::memcpy(&number, &bytes.at(at), sizeof number);
    return number;
}

struct RawEvent {
    pulsegate::Event event;
    std::vector<pulsegate::Fragment> fragments;
};

// Of a sound FRD file. The fragments point into `bytes`.
inline std::vector<RawEvent> raw_events(const std::string &bytes) {
    std::vector<RawEvent> events;
    for (size_t at = bytes.compare(0, 4, "RAW_") ? 0 : number_at<uint16_t>(bytes, 8); at < bytes.size();) {
        const auto word = [&](size_t index) { return number_at<uint32_t>(bytes, at + 4 * index); };
        RawEvent raw = {{word(3), 0, word(1), word(2)}, {}};
        const size_t start = at + 24;
        at = start + word(4);
        for (size_t end = at; end > start;) {
            const size_t size = 8 * (number_at<uint32_t>(bytes, end - 4) & 0xffffff);
            end -= size;
            const uint16_t fed = number_at<uint32_t>(bytes, end) >> 8 & 0xfff;
            raw.fragments.insert(raw.fragments.begin(), {&bytes[end], size, fed});
        }
        events.push_back(raw);
    }
    return events;
}

using Row = std::map<std::string, std::string>;

inline std::vector<Row> rows_of(const std::string &csv) {
    std::istringstream lines(csv);
    std::vector<std::string> names;
    std::vector<Row> rows;
    for (std::string line, field; std::getline(lines, line);) {
        std::istringstream fields(line);
        if (names.empty()) {
            while (std::getline(fields, field, ',')) names.push_back(field);
            continue;
        }
        rows.emplace_back();
        for (const auto &name : names) std::getline(fields, rows.back()[name], ',');
    }
    return rows;
}

// The hits of one event, or its digis of one length. Each digi has a spare word after it.
struct TableEvent {
    pulsegate::Event event = {};
    uint8_t presamples = 0;
    std::vector<uint32_t> detids;
    std::vector<uint16_t> words;
    std::vector<pulsegate::Hit> hits;

    pulsegate::Input input(const pulsegate::Kernel &kernel) const {
        if (!hits.empty()) return kernel.input(event, hits);
        const size_t stride = words.size() / detids.size();
        return kernel.input(event, pulsegate::Digis{detids.size(), detids.data(), words.data(), stride - 1, stride, presamples});
    }
};

inline std::vector<TableEvent> table_events(const std::string &path) {
    std::map<std::tuple<uint64_t, size_t, std::string>, TableEvent> events;
    for (auto &row : rows_of(bytes_of(path))) {
        const auto whole = [&](const char *name) { return row[name].empty() ? 0 : std::stoull(row[name]); };
        const auto real = [&](const char *name) { return std::stof(row[name]); };
        const auto text = row["words"] + row["samples"];
        auto &own = events[{whole("event"), text.size(), row["presamples"]}];
        own.event = {whole("event"), whole("time"), uint32_t(whole("run")), uint32_t(whole("lumi"))};
        own.presamples = whole("presamples");
        if (row.count("amplitude")) {
            own.hits.push_back({uint32_t(whole("detid")), real("amplitude"), real("amplitude_error"), real("jitter"),
                                real("chi2"), uint32_t(whole("aux")), uint32_t(whole("flags"))});
            continue;
        }
        own.detids.push_back(whole("detid"));
        std::istringstream words(text);
        for (uint16_t word; words >> std::hex >> word;) own.words.push_back(word);
        own.words.push_back(0xffff);
    }
    std::vector<TableEvent> all;
    for (auto &[key, own] : events) all.push_back(std::move(own));
    return all;
}
