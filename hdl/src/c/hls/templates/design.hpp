// @BANNER@ Do not edit.
// The design, for synthesis and for emulation alike. It has no state but its arguments.
#ifndef @MACRO@_HPP
#define @MACRO@_HPP

#include "@TOP@_parts.hpp"
@SCREEN?@#include "@TOP@_screen.hpp"

namespace @TOP@ {

// Conditions and settings. It is large, so keep it off the stack.
struct Tables {
@MEMBERS@

    // Takes one line of a table image. It refuses an unknown address, or a value beyond its format.
    bool write(uint32_t address, uint32_t data) {
        if (address % 4 != 0) return false;
@WRITES@
        return false;
    }
};

@STAGES@

}  // namespace @TOP@

#endif
