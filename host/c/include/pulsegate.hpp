// pulsegate for C++17: the C interface, with ownership and exceptions. docs/c.md is its manual.
#ifndef PULSEGATE_HPP
#define PULSEGATE_HPP

#include <exception>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "pulsegate.h"

namespace pulsegate {

using Event = pulsegate_event;
using Fragment = pulsegate_fragment;
using Pages = pulsegate_pages;
using Digis = pulsegate_digis;
using Hit = pulsegate_hit;
// Names and values, as the command takes them. A switch is "true" or "false".
using Options = std::vector<std::pair<std::string, std::string>>;

class Error : public std::runtime_error {
public:
    Error(pulsegate_code code, const std::string &message) : std::runtime_error(message), code(code) {}

    pulsegate_code code;
};

namespace detail {

template <auto FREE>
struct Freeing {
    template <class T>
    void operator()(T *object) const { FREE(object); }
};

template <class T, auto FREE>
using Owned = std::unique_ptr<T, Freeing<FREE>>;

inline void throw_any(pulsegate_error *error) {
    const Owned<pulsegate_error, pulsegate_error_free> owned(error);
    if (error) throw Error(pulsegate_error_code(error), pulsegate_error_message(error));
}

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
    pulsegate_error *error = nullptr;
    function(arguments..., &error);
    throw_any(error);
}

template <class T, class Function, class... Arguments>
T *make(Function function, Arguments... arguments) {
    T *made = nullptr;
    call(function, arguments..., &made);
    return made;
}

}  // namespace detail

// It lasts as long as its result.
template <class T>
class Column {
public:
    explicit Column(const pulsegate_column &column) : column_(column) {}

    size_t size() const { return column_.rows; }
    const T *begin() const { return static_cast<const T *>(column_.values); }
    const T *end() const { return begin() + size(); }
    T operator[](size_t row) const { return begin()[row]; }
    // False for a field that `run` leaves empty.
    bool has(size_t row) const { return !column_.present || (column_.present[row / 8] >> row % 8 & 1); }

private:
    pulsegate_column column_;
};

class Result {
public:
    explicit Result(pulsegate_result *result) : result_(result) {}

    size_t rows() const { return outline().rows; }
    const pulsegate_outline &outline() const { return *pulsegate_result_outline(result_.get()); }

    // T must be the column's own type: double, uint8_t for `status`, or int32_t, uint32_t or uint64_t.
    template <class T>
    Column<T> column(const char *name) const { return typed<T>(pulsegate_result_column, name); }

    template <class T>
    Column<T> cluster_column(const char *name) const { return typed<T>(pulsegate_result_cluster_column, name); }

    std::vector<pulsegate_damage> damage() const { return {outline().damage, outline().damage + outline().damage_count}; }

    std::vector<std::string> messages() const { return {outline().messages, outline().messages + outline().message_count}; }

    std::string_view csv(bool with_header) const {
        const char *start = nullptr;
        size_t size = 0;
        detail::call(pulsegate_result_csv, result_.get(), &start, &size);
        const std::string_view text(start, size);
        return with_header ? text : text.substr(text.find('\n') + 1);
    }

private:
    template <class T, class Function>
    Column<T> typed(Function function, const char *name) const {
        constexpr bool is_type[] = {std::is_same_v<T, uint8_t>, std::is_same_v<T, int32_t>, std::is_same_v<T, uint32_t>,
                                    std::is_same_v<T, uint64_t>, std::is_same_v<T, double>};
        constexpr const char *types[] = {"uint8_t", "int32_t", "uint32_t", "uint64_t", "double"};
        pulsegate_column column = {};
        detail::call(function, result_.get(), name, &column);
        if (!is_type[column.value_type]) {
            throw Error(PULSEGATE_CODE_MISUSE, "the column `" + std::string(name) + "` is of " + types[column.value_type]);
        }
        return Column<T>(column);
    }

    detail::Owned<pulsegate_result, pulsegate_result_free> result_;
};

class Input {
public:
    explicit Input(pulsegate_input *input) : input_(input) {}

    const pulsegate_input *get() const { return input_.get(); }

private:
    detail::Owned<pulsegate_input, pulsegate_input_free> input_;
};

class File {
public:
    explicit File(pulsegate_file *file) : file_(file) {}

    std::optional<Input> next() {
        auto *input = detail::make<pulsegate_input>(pulsegate_file_next, file_.get());
        return input ? std::optional<Input>(input) : std::nullopt;
    }

private:
    detail::Owned<pulsegate_file, pulsegate_file_close> file_;
};

// Any number of threads may use it at once. Its destructor waits for all that was submitted.
class Kernel {
public:
    explicit Kernel(const std::string &name, const Options &options = {}) {
        if (pulsegate_interface() != PULSEGATE_INTERFACE) {
            throw Error(PULSEGATE_CODE_MISUSE, "the library has another interface than this header");
        }
        std::vector<pulsegate_option> pairs;
        for (const auto &[key, value] : options) pairs.push_back({key.c_str(), value.c_str()});
        kernel_.reset(detail::make<pulsegate_kernel>(pulsegate_open, name.c_str(), pairs.data(), pairs.size()));
    }

    void change_conditions(const std::string &folder) const {
        detail::call(pulsegate_change_conditions, kernel_.get(), folder.c_str());
    }

    Input input(const Event &event, const std::vector<Fragment> &fragments, bool is_simulated = false) const {
        return made(pulsegate_input_of_fragments, event, fragments.data(), fragments.size(), is_simulated);
    }

    Input input(const Event &event, const std::vector<Pages> &pages, std::optional<uint32_t> first_orbit = {}) const {
        return made(pulsegate_input_of_pages, event, pages.data(), pages.size(), first_orbit ? &*first_orbit : nullptr);
    }

    Input input(const Event &event, const Digis &digis) const { return made(pulsegate_input_of_digis, event, &digis); }

    Input input(const Event &event, const std::vector<Hit> &hits) const {
        return made(pulsegate_input_of_hits, event, hits.data(), hits.size());
    }

    File read(const std::string &path) const {
        return File(detail::make<pulsegate_file>(pulsegate_file_open, kernel_.get(), path.c_str()));
    }

    Result reconstruct(const Input &input) const {
        return Result(detail::make<pulsegate_result>(pulsegate_reconstruct, kernel_.get(), input.get()));
    }

    // `done(std::future<Result>)` is called on the library's thread, with a future that is ready. It must not throw.
    template <class Done>
    void submit(const Input &input, Done done) const {
        start(input, [done = std::move(done)](pulsegate_result *result, pulsegate_error *error) mutable {
            std::promise<Result> promise;
            keep(promise, result, error);
            done(promise.get_future());
        });
    }

    std::future<Result> submit(const Input &input) const {
        std::promise<Result> promise;
        auto future = promise.get_future();
        start(input, [promise = std::move(promise)](pulsegate_result *result, pulsegate_error *error) mutable {
            keep(promise, result, error);
        });
        return future;
    }

private:
    template <class Function, class... Arguments>
    Input made(Function function, const Event &event, Arguments... arguments) const {
        return Input(detail::make<pulsegate_input>(function, kernel_.get(), &event, arguments...));
    }

    static void keep(std::promise<Result> &promise, pulsegate_result *result, pulsegate_error *error) {
        try {
            detail::throw_any(error);
            promise.set_value(Result(result));
        } catch (...) {
            promise.set_exception(std::current_exception());
        }
    }

    template <class Finish>
    void start(const Input &input, Finish finish) const {
        auto owned = std::make_unique<Finish>(std::move(finish));
        const pulsegate_callback callback = [](void *context, pulsegate_result *result, pulsegate_error *error) noexcept {
            (*std::unique_ptr<Finish>(static_cast<Finish *>(context)))(result, error);
        };
        detail::call(pulsegate_submit, kernel_.get(), input.get(), callback, static_cast<void *>(owned.get()));
        owned.release();
    }

    detail::Owned<pulsegate_kernel, pulsegate_close> kernel_;
};

}  // namespace pulsegate

#endif
