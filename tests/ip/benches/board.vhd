-- A design's EMP entity, with plain ports.
library ieee;
use ieee.std_logic_1164.all;
use work.emp_data_types.all;
use work.ip_pkg.all;

-- The marks are those of a pattern file: start of orbit, start of packet, end of packet, valid.
entity board is
    port (
        clk, rst, clk_p, rst_p, strobe, is_write : in std_logic;
        address, written : in std_logic_vector(31 downto 0);
        answer : out std_logic_vector(31 downto 0);
        ack, err : out std_logic;
        marks_in : in std_logic_vector(3 downto 0);
        words_in : in std_logic_vector(64 * INPUT_LINKS - 1 downto 0);
        marks_out : out std_logic_vector(4 * OUTPUT_LINKS - 1 downto 0);
        words_out : out std_logic_vector(64 * OUTPUT_LINKS - 1 downto 0)
    );
end entity;

architecture plain of board is
    signal d : ldata(INPUT_LINKS - 1 downto 0);
    signal q : ldata(OUTPUT_LINKS - 1 downto 0);
    signal request : work.ipbus.ipb_wbus;
    signal response : work.ipbus.ipb_rbus;
begin
    payload : entity work.ip_emp
        port map (clk => clk, rst => rst, ipb_in => request, ipb_out => response, clk_p => clk_p, rst_p => rst_p, d => d, q => q);
    request <= (address, written, strobe, is_write);
    answer <= response.ipb_rdata;
    ack <= response.ipb_ack;
    err <= response.ipb_err;
    inputs : for n in d'range generate
        d(n) <= (words_in(64 * n + 63 downto 64 * n), marks_in(0), marks_in(2), marks_in(1), marks_in(3), '1');
    end generate;
    outputs : for n in q'range generate
        words_out(64 * n + 63 downto 64 * n) <= q(n).data;
        marks_out(4 * n + 3 downto 4 * n) <= q(n).start_of_orbit & q(n).start & q(n).last & (q(n).valid and q(n).strobe);
    end generate;
end architecture;
