"""Drives the stream and control ports with cocotbext-axi. The tests share the tables, so order counts."""

import logging
import os

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext import axi

from .folder import Folder
from .stalls import pauses

FIRST, SECOND = (Folder(os.environ[name]) for name in ["FIRST", "SECOND"])
MAP = FIRST.macros
TIMEOUT = {"timeout_time": 1, "timeout_unit": "ms"}

# For each counter of results: the output field, and its bit.
FLAGS = {"IMPRECISE": ("status", 6), "CAPPED": ("capped", 0), "READOUT_ERROR": ("status", 7)}


class Ports:
    def __init__(self, dut):
        self.dut = dut
        Clock(dut.aclk, 10, "ns", impl="gpi").start(start_high=False)
        logging.getLogger("cocotb.ip").setLevel(logging.ERROR)
        common = (dut.aclk, dut.aresetn, False)
        stream = axi.AxiStreamBus.from_prefix
        self.source = axi.AxiStreamSource(stream(dut, "s_axis"), *common, byte_lanes=1)
        self.sink = axi.AxiStreamSink(stream(dut, "m_axis"), *common, byte_lanes=1)
        self.control = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axi"), *common)

    async def reset(self):
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 2)
        self.dut.aresetn.value = 1
        for side in self.source, self.sink:
            side.clear()
        await RisingEdge(self.dut.aclk)
        return self

    async def write(self, writes):
        """Gives the set of the answers."""
        started = [self.control.init_write(at, word.to_bytes(4, "little")) for at, word in writes]
        await started[-1].wait()
        return {write.data.resp for write in started}

    async def command(self, name):
        assert await self.write([(MAP[name], 1)]) == {axi.AxiResp.OKAY}

    async def read(self, name):
        return await self.control.read_dword(MAP[name])

    def send(self, events):
        for event in events:
            self.source.send_nowait(event)

    async def beats_move(self, side, count):
        while count:
            await RisingEdge(self.dut.aclk)
            count -= side.bus.tvalid.value == 1 and side.bus.tready.value == 1

    async def expect(self, events):
        for event in events:
            assert (await self.sink.recv()).tdata == event

    async def expect_silence(self):
        await ClockCycles(self.dut.aclk, 50)
        assert self.sink.empty() and self.sink.idle()

    async def expect_counters(self, events):
        beats = [beat for event in events for beat in event]
        counts = {"BEATS": len(beats), "EVENTS": len(events)}
        for name, (field, bit) in FLAGS.items():
            if f"COUNTER_{name}" in MAP:
                counts[name] = sum(beat >> FIRST.output_offset(field) + bit & 1 for beat in beats)
        await self.command("SNAPSHOT")
        for name, count in counts.items():
            assert await self.control.read_qword(MAP[f"COUNTER_{name}"]) == count, name
        return counts


@cocotb.test(**TIMEOUT)
async def input_waits_for_the_first_tables(dut):
    ports = await Ports(dut).reset()
    for name in ["MAGIC", "VERSION", "HASH_LOW", "HASH_HIGH"]:
        assert await ports.read(name) == MAP[f"{name}_VALUE"]
    assert await ports.read("STATE") == 0
    ports.send(FIRST.events)
    assert await ports.write(FIRST.writes) == {axi.AxiResp.OKAY}
    await ports.expect_silence()
    assert dut.s_axis_tready.value == 0
    await ports.command("SWAP")
    await ports.expect(FIRST.expected)
    assert await ports.read("STATE") == MAP["STATE_LOADED"] | MAP["STATE_BANK"]
    counts = await ports.expect_counters(FIRST.expected)
    assert all(counts.values()), f"these events do not move every counter: {counts}"


@cocotb.test(**TIMEOUT)
async def bad_accesses_are_refused(dut):
    ports = await Ports(dut).reset()
    channels = [ports.control.write_if.aw_channel, ports.control.write_if.w_channel]
    channels += [ports.control.write_if.b_channel, ports.control.read_if.r_channel]
    for seed, channel in enumerate(channels):
        channel.set_pause_generator(pauses(seed))
    unknown = MAP["STATE"] + 4
    bad_writes = [(MAP["MAGIC"], 1), (MAP["SWAP"], 2), (unknown, 1)]
    assert await ports.write(bad_writes * 8) == {axi.AxiResp.SLVERR}
    assert await ports.write(FIRST.writes[:24]) == {axi.AxiResp.OKAY}
    assert (await ports.control.write(FIRST.writes[0][0], b"\0")).resp == axi.AxiResp.SLVERR
    assert (await ports.control.read(unknown, 4)).resp == axi.AxiResp.SLVERR


@cocotb.test(**TIMEOUT)
@cocotb.parametrize((("idles", "pushes_back"), [(True, False), (False, True)]))
async def stalls_change_nothing(dut, idles, pushes_back):
    ports = await Ports(dut).reset()
    ports.source.set_pause_generator(pauses(1) if idles else None)
    ports.send(FIRST.events)
    if pushes_back:
        # Nothing is taken until the input stops or ends, which fills the result buffer.
        ports.sink.pause = True
        await RisingEdge(dut.m_axis_tvalid)
        await ClockCycles(dut.aclk, 300)
        ports.sink.set_pause_generator(pauses(2))
    await ports.expect(FIRST.expected)
    await ports.expect_silence()


@cocotb.test(**TIMEOUT)
async def reset_in_mid_stream_drops_beats_and_keeps_tables(dut):
    ports = await Ports(dut).reset()
    ports.send(FIRST.events)
    await ports.beats_move(ports.sink, 3)
    assert not (ports.source.idle() and ports.sink.count() == len(FIRST.events))
    await ports.reset()
    await ports.expect_silence()
    ports.source.set_pause_generator(pauses(3))
    ports.sink.set_pause_generator(pauses(4))
    ports.send(FIRST.events)
    await ports.expect(FIRST.expected)
    await ports.expect_counters(FIRST.expected)


@cocotb.test(**TIMEOUT)
async def spare_bank_loads_and_swaps_while_data_flows(dut):
    ports = await Ports(dut).reset()
    loading = cocotb.start_soon(ports.write(SECOND.writes))
    ports.send(FIRST.events)
    await ports.expect(FIRST.expected)
    assert await loading == {axi.AxiResp.OKAY}

    # The swap is asked for inside one event, with the next conditions' events right behind it.
    ports.sink.set_pause_generator(pauses(5))
    ports.send(FIRST.events[:1] + SECOND.events)
    await ports.beats_move(ports.source, 1)
    ports.source.pause = True
    await ports.command("SWAP")
    assert await ports.write(FIRST.writes[:1]) == {axi.AxiResp.SLVERR}
    assert await ports.read("SWAP") == 1
    ports.source.pause = False
    await ports.expect(FIRST.expected[:1] + SECOND.expected)
    assert await ports.read("SWAP") == 0
    assert await ports.read("STATE") == MAP["STATE_LOADED"]
    await ports.expect_counters(FIRST.expected + FIRST.expected[:1] + SECOND.expected)


@cocotb.test(**TIMEOUT)
async def swap_overtakes_no_beat_that_waits_in_the_port(dut):
    """The second tables are in use, and the first ones are still in the spare bank."""
    ports = await Ports(dut).reset()
    # Just after a reset the datapath lets nothing in, so the port's buffer holds what it takes.
    ports.send(SECOND.events[:1] + FIRST.events[:1])
    await ports.beats_move(ports.source, 1)
    await ports.command("SWAP")
    await ports.expect(SECOND.expected[:1] + FIRST.expected[:1])
