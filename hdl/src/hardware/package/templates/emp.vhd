-- @BANNER@ Do not edit.
-- The design on EMP's links and IPbus, for an instance in emp_payload. A beat lies across the links, from link 0,
-- and an event is a packet. Link 0 gives the framing. ipbus/@TOP@.xml is its address table.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

use work.ipbus.all;
use work.emp_data_types.all;
use work.@UNIT@_pkg.all;

entity @UNIT@_emp is
    port (
        clk     : in  std_logic;
        rst     : in  std_logic;
        ipb_in  : in  ipb_wbus;
        ipb_out : out ipb_rbus;
        clk_p   : in  std_logic;
        rst_p   : in  std_logic;
@PACED!@        -- A beat found the queue before the design full. It stays high until rst_p.
@PACED!@        is_lost : out std_logic;
        d       : in  ldata(INPUT_LINKS - 1 downto 0);
        q       : out ldata(OUTPUT_LINKS - 1 downto 0)
    );
end entity;

architecture rtl of @UNIT@_emp is
@SIGNALS@

    -- The links' words, with the end of the packet on top.
    subtype beat_t is std_logic_vector(64 * INPUT_LINKS downto 0);
    signal arriving, offered : beat_t;
    signal arrives : std_logic;
    signal result : std_logic_vector(64 * OUTPUT_LINKS - 1 downto 0);

    -- Packets are counted on both sides, so that the one which starts an orbit is marked again.
    signal packets_in, packets_out, orbit_packet : unsigned(15 downto 0);
    signal has_orbit, is_in_packet : std_logic;

    -- A request and its answer cross the clocks as a change of one bit each, while their words stand still.
    signal requested, answered, is_waiting, is_active : std_logic := '0';
    signal request_seen, answer_seen : std_logic_vector(1 downto 0) := "00";
    signal address : std_logic_vector(ADDRESS_BITS - 1 downto 0);
    signal written, answer : std_logic_vector(31 downto 0);
    signal is_write, has_failed, is_done : std_logic := '0';
    attribute async_reg : string;
    attribute async_reg of request_seen, answer_seen : signal is "true";
@PACED!@
@PACED!@    -- Links cannot be held back, so beats wait here. It holds all that a pattern buffer plays.
@PACED!@    constant QUEUE_BITS : positive := 10;
@PACED!@    type queue_t is array (natural range 0 to 2 ** QUEUE_BITS - 1) of beat_t;
@PACED!@    signal queue : queue_t;
@PACED!@    signal head, tail : unsigned(QUEUE_BITS - 1 downto 0);
begin
    ip : component work.@UNIT@_pkg.@COMPONENT@
        port map (
@PORT_MAP@
        );
    aclk <= clk_p;
    aresetn <= not rst_p;

    links_in : for link in d'range generate
        arriving(64 * link + 63 downto 64 * link) <= d(link).data;
    end generate;
    arriving(arriving'high) <= d(0).last;
    arrives <= d(0).valid and d(0).strobe;
    s_axis_tdata <= offered(INPUT_BITS - 1 downto 0);
@INPUT_USER?@    s_axis_tuser <= offered(@INPUT_USER_OFFSET@ + INPUT_USER_BITS - 1 downto @INPUT_USER_OFFSET@);
    s_axis_tlast <= offered(offered'high);
@PACED?@    offered <= arriving;
@PACED?@    s_axis_tvalid <= arrives;
@PACED!@    m_axis_tready <= '1';
@PACED!@
@PACED!@    waiting : process (clk_p)
@PACED!@    begin
@PACED!@        if rising_edge(clk_p) then
@PACED!@            queue(to_integer(tail)) <= arriving;
@PACED!@            if arrives = '1' and tail + 1 = head then
@PACED!@                is_lost <= '1';
@PACED!@            elsif arrives = '1' then
@PACED!@                tail <= tail + 1;
@PACED!@            end if;
@PACED!@            if s_axis_tvalid = '0' or s_axis_tready = '1' then
@PACED!@                offered <= queue(to_integer(head));
@PACED!@                s_axis_tvalid <= '0';
@PACED!@                if head /= tail then
@PACED!@                    s_axis_tvalid <= '1';
@PACED!@                    head <= head + 1;
@PACED!@                end if;
@PACED!@            end if;
@PACED!@            if rst_p = '1' then
@PACED!@                head <= (others => '0');
@PACED!@                tail <= (others => '0');
@PACED!@                s_axis_tvalid <= '0';
@PACED!@                is_lost <= '0';
@PACED!@            end if;
@PACED!@        end if;
@PACED!@    end process;

@OUTPUT_USER?@    words_out : process (m_axis_tdata, m_axis_tuser)
@OUTPUT_USER!@    words_out : process (m_axis_tdata)
    begin
        result <= (others => '0');
        result(OUTPUT_BITS - 1 downto 0) <= m_axis_tdata;
@OUTPUT_USER?@        result(@OUTPUT_USER_OFFSET@ + OUTPUT_USER_BITS - 1 downto @OUTPUT_USER_OFFSET@) <= m_axis_tuser;
    end process;

    links_out : process (clk_p)
        variable starts, starts_orbit : std_logic;
    begin
        if rising_edge(clk_p) then
            starts := m_axis_tvalid and not is_in_packet;
            starts_orbit := '0';
            if starts = '1' and has_orbit = '1' and packets_out = orbit_packet then
                starts_orbit := '1';
                has_orbit <= '0';
            end if;
            for link in q'range loop
                q(link).data <= (others => '0');
                if m_axis_tvalid = '1' then
                    q(link).data <= result(64 * link + 63 downto 64 * link);
                end if;
                q(link).valid <= m_axis_tvalid;
                q(link).strobe <= '1';
                q(link).start <= starts;
                q(link).last <= m_axis_tvalid and m_axis_tlast;
                q(link).start_of_orbit <= starts_orbit;
            end loop;
            if m_axis_tvalid = '1' then
                is_in_packet <= not m_axis_tlast;
            end if;
            if m_axis_tvalid = '1' and m_axis_tlast = '1' then
                packets_out <= packets_out + 1;
            end if;
            if arrives = '1' and d(0).last = '1' then
                packets_in <= packets_in + 1;
            end if;
            if arrives = '1' and d(0).start_of_orbit = '1' then
                orbit_packet <= packets_in;
                has_orbit <= '1';
            end if;
            if rst_p = '1' then
                packets_in <= (others => '0');
                packets_out <= (others => '0');
                has_orbit <= '0';
                is_in_packet <= '0';
            end if;
        end if;
    end process;

    bus_side : process (clk)
    begin
        if rising_edge(clk) then
            answer_seen <= answer_seen(0) & answered;
            is_done <= '0';
            if answer_seen(1) = requested and is_waiting = '1' then
                is_done <= '1';
                is_waiting <= '0';
            elsif answer_seen(1) = requested and ipb_in.ipb_strobe = '1' and is_done = '0' then
                -- IPbus counts words, and AXI bytes.
                address <= ipb_in.ipb_addr(ADDRESS_BITS - 3 downto 0) & "00";
                written <= ipb_in.ipb_wdata;
                is_write <= ipb_in.ipb_write;
                requested <= not requested;
                is_waiting <= '1';
            end if;
            -- An answer that comes after the master has given up is dropped.
            if rst = '1' or ipb_in.ipb_strobe = '0' then
                is_waiting <= '0';
                is_done <= '0';
            end if;
        end if;
    end process;
    ipb_out.ipb_rdata <= answer;
    ipb_out.ipb_ack <= is_done and not has_failed;
    ipb_out.ipb_err <= is_done and has_failed;

    design_side : process (clk_p)
    begin
        if rising_edge(clk_p) then
            request_seen <= request_seen(0) & requested;
            s_axi_awvalid <= s_axi_awvalid and not s_axi_awready;
            s_axi_wvalid <= s_axi_wvalid and not s_axi_wready;
            s_axi_arvalid <= s_axi_arvalid and not s_axi_arready;
            if is_active = '0' and request_seen(1) /= answered then
                s_axi_awvalid <= is_write;
                s_axi_wvalid <= is_write;
                s_axi_arvalid <= not is_write;
                is_active <= '1';
            elsif is_active = '1' and (s_axi_bvalid = '1' or s_axi_rvalid = '1') then
                answer <= s_axi_rdata;
                has_failed <= (s_axi_bvalid and s_axi_bresp(1)) or (s_axi_rvalid and s_axi_rresp(1));
                answered <= not answered;
                is_active <= '0';
            end if;
            if rst_p = '1' then
                s_axi_awvalid <= '0';
                s_axi_wvalid <= '0';
                s_axi_arvalid <= '0';
                is_active <= '0';
            end if;
        end if;
    end process;
    s_axi_awaddr <= address;
    s_axi_araddr <= address;
    s_axi_wdata <= written;
    s_axi_wstrb <= "1111";
    s_axi_bready <= '1';
    s_axi_rready <= '1';
end architecture;
