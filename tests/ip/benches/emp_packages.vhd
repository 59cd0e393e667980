-- Stand-ins for the two packages of an EMP project that a design's entity uses.
library ieee;
use ieee.std_logic_1164.all;

package ipbus is
    type ipb_wbus is record
        ipb_addr, ipb_wdata : std_logic_vector(31 downto 0);
        ipb_strobe, ipb_write : std_logic;
    end record;
    type ipb_rbus is record
        ipb_rdata : std_logic_vector(31 downto 0);
        ipb_ack, ipb_err : std_logic;
    end record;
end package;

library ieee;
use ieee.std_logic_1164.all;

package emp_data_types is
    type lword is record
        data : std_logic_vector(63 downto 0);
        valid, start, last, start_of_orbit, strobe : std_logic;
    end record;
    type ldata is array (natural range <>) of lword;
end package;
