-- @BANNER@ Do not edit.
-- The top module as a component, and its beats as records. A number is its integer divided by 2 to the
-- power of the fraction bits in its format.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

package @UNIT@_pkg is
    constant ADDRESS_BITS : positive := @ADDRESS_BITS@;
@PACED?@    -- Cycles from a beat to its result.
@PACED?@    constant LATENCY : positive := @LATENCY@;
@DECLARATIONS@

    component @COMPONENT@ is
        port (
@PORTS@
        );
    end component;
end package;

package body @UNIT@_pkg is@CONVERSIONS@
end package body;
