// @BANNER@ Do not edit.
// What the design is built from: integers of any width, beats, and the window over an image.
#ifndef @MACRO@_PARTS_HPP
#define @MACRO@_PARTS_HPP

#include <stdint.h>

#include <type_traits>

#include "@TOP@.h"

// Define @MACRO@_AP_INT in every file of a program, or in none.
#ifdef @MACRO@_AP_INT
#include <ap_int.h>
#endif

#ifdef __SYNTHESIS__
#define @MACRO@_PRAGMA(text) _Pragma(#text)
#define @MACRO@_HLS(directive) @MACRO@_PRAGMA(HLS directive)
#else
#define @MACRO@_HLS(directive)
#endif

namespace @TOP@ {

constexpr int LANES = @LANES@;
using Input = @TOP@_input;
using Output = @TOP@_output;

template <class Cell>
struct Beat {
    Cell lane[LANES];
    bool last;
};

#ifdef @MACRO@_AP_INT
template <int BITS, bool SIGNED>
using Word = typename std::conditional<SIGNED, ap_int<BITS>, ap_uint<BITS>>::type;
#else
template <int BITS, bool SIGNED>
using Word = typename std::conditional<(BITS + !SIGNED <= 32), int32_t, int64_t>::type;
#endif

// Changes no value, since the generator has proven that it fits.
template <int BITS, bool SIGNED, class Integer>
inline Integer fit(Integer value) {
    return Integer(Word<BITS, SIGNED>(value));
}

// The low bits of a value.
template <int BITS, bool SIGNED>
inline int64_t wrap(int64_t value) {
    const uint64_t raised = uint64_t(value) << (64 - BITS);
    return SIGNED ? int64_t(raised) >> (64 - BITS) : int64_t(raised >> (64 - BITS));
}

template <int BITS, bool SIGNED>
inline bool store(Word<BITS, SIGNED> &word, uint32_t data) {
    const int64_t value = wrap<32, SIGNED>(data);
    const bool fits = wrap<BITS, SIGNED>(value) == value;
    if (fits) word = value;
    return fits;
}

template <class Integer>
inline int leading_zeros(Integer value) {
    constexpr int BITS = 8 * sizeof(Integer);
    return value == 0 ? BITS : __builtin_clzll(uint64_t(value)) - (64 - BITS);
}

// A beat's place in its line.
struct Place {
    int beat = 0;

    // Says whether a line has ended.
    bool advance(int beats) {
        beat = beat + 1 == beats ? 0 : beat + 1;
        return beat == 0;
    }
};

// The cells around one beat of an image, from line buffers. It serves one frame.
template <class Cell, int MOST_BEATS, int BEHIND, int AHEAD, int ASIDE>
class Window {
public:
    Window() {
        @MACRO@_HLS(array_partition variable=earlier type=complete dim=1)
        @MACRO@_HLS(array_partition variable=near type=complete dim=0)
        @MACRO@_HLS(array_partition variable=starts_row type=complete dim=0)
    }

    // Takes a beat if there is one, and after the last one empty beats. Says whether a beat of the
    // frame is now at the centre.
    template <class Starts>
    bool step(bool has_beat, const Beat<Cell> &beat, const Starts &row_starts, int beats) {
        @MACRO@_HLS(inline)
        const int delay = AHEAD * beats + MIDDLE;
        if (has_ended ? drained == delay : !has_beat) return false;
        Beat<Cell> column[ROWS] = {};
        if (!has_ended) column[ROWS - 1] = beat;
        for (int row = 0; row < ROWS - 1; row++) {
            if (row + lines >= ROWS - 1) column[row] = earlier[row][place.beat];
        }
        for (int row = 0; row < ROWS; row++) {
            if (row > 0) earlier[row - 1][place.beat] = column[row];
            for (int at = 0; at < COLUMNS - 1; at++) near[row][at] = near[row][at + 1];
            near[row][COLUMNS - 1] = column[row];
        }
        for (int at = 0; at < COLUMNS - 1; at++) starts_row[at] = starts_row[at + 1];
        starts_row[COLUMNS - 1] = row_starts[place.beat] != 0;
        if (place.advance(beats) && lines < ROWS) lines++;
        drained += has_ended;
        has_ended |= beat.last;
        is_over = has_ended && drained == delay;
        if (filled == delay) return true;
        filled++;
        return false;
    }

    bool is_last() const { return is_over; }

    // A neighbour of one lane of the centre. One in another row is empty.
    Cell at(int lane, int cells, int ahead) const {
        @MACRO@_HLS(inline)
        const int along = MIDDLE * LANES + lane + cells, column = along / LANES;
        bool is_cut_off = false;
        for (int at = 1; at < COLUMNS; at++) {
            is_cut_off |= starts_row[at] && (at > MIDDLE) != (at > column);
        }
        return is_cut_off ? Cell{} : near[BEHIND + ahead][column].lane[along % LANES];
    }

private:
    static constexpr int ROWS = BEHIND + 1 + AHEAD;
    static constexpr int MIDDLE = (ASIDE + LANES - 1) / LANES, COLUMNS = 2 * MIDDLE + 1;

    Beat<Cell> earlier[ROWS > 1 ? ROWS - 1 : 1][MOST_BEATS];
    Beat<Cell> near[ROWS][COLUMNS] = {};
    bool starts_row[COLUMNS] = {};
    Place place;
    int lines = 0, filled = 0, drained = 0;
    bool has_ended = false, is_over = false;
};

}  // namespace @TOP@

#endif
