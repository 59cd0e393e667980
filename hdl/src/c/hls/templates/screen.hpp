// @BANNER@ Do not edit.
// Holds a frame back until its first lines have shown which cells of a line are noisy.
#ifndef @MACRO@_SCREEN_HPP
#define @MACRO@_SCREEN_HPP

#ifndef __SYNTHESIS__
#include <vector>
#endif

#include "@TOP@_parts.hpp"

namespace @TOP@ {

// It serves one frame.
template <int MOST_BEATS, int MOST_LINES>
class Screen {
public:
    Screen(int beats, int last_line, int last_count, int last_run)
        : beats(beats), size(beats * (last_line < MOST_LINES ? last_line + 1 : MOST_LINES)),
          last_count(last_count), last_run(last_run) {
        @MACRO@_HLS(array_partition variable=cells type=complete dim=2)
    }

    template <class Source, class Levels, class Sample>
    void open(Source &input, const Levels &firing, const Levels &sparing, Sample sample_of) {
        for (Place place; waiting < size && !has_ended; waiting++) {
            @MACRO@_HLS(pipeline II=1)
            const Beat<Input> beat = input.read();
            has_ended = beat.last;
#ifdef __SYNTHESIS__
            held[waiting] = beat;
#else
            held.push_back(beat);
#endif
            for (int lane = 0; lane < LANES; lane++) {
                Activity cell = waiting < beats ? Activity{} : cells[place.beat][lane];
                const int sample = sample_of(beat.lane[lane]);
                const bool fires = sample > int(firing[place.beat][lane]);
                cell.is_busy |= fires && (cell.count == last_count || cell.run == last_run);
                cell.is_spared |= sample > int(sparing[place.beat][lane]);
                cell.count += fires;
                cell.run = fires ? cell.run + 1 : 0;
                cells[place.beat][lane] = cell;
            }
            place.advance(beats);
        }
    }

    // The frame's next beat. One from the input takes its place.
    template <class Source>
    Beat<Input> read(Source &input) {
        @MACRO@_HLS(inline)
        const Beat<Input> oldest = held[head.beat];
        if (!has_ended) {
            const Beat<Input> newest = input.read();
            has_ended = newest.last;
            held[head.beat] = newest;
        }
        head.advance(size);
        return oldest;
    }

    bool is_flagged(int beat, int lane) const { return cells[beat][lane].is_busy && !cells[beat][lane].is_spared; }

private:
    struct Activity {
        int count, run;
        bool is_busy, is_spared;
    };

    const int beats, size, last_count, last_run;
    Activity cells[MOST_BEATS][LANES] = {};
#ifdef __SYNTHESIS__
    Beat<Input> held[MOST_BEATS * MOST_LINES];
#else
    // It would not fit a stack.
    std::vector<Beat<Input>> held;
#endif
    Place head;
    int waiting = 0;
    bool has_ended = false;
};

}  // namespace @TOP@

#endif
