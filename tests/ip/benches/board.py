"""An EMP board: it loads tables over IPbus, plays a pattern file, and captures the links."""

import os
from pathlib import Path

import cocotb
import uhal
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from .patterns import read_pattern, write_pattern

FOLDER = Path(os.environ["FOLDER"])
uhal.disableLogging()
TABLE = uhal.getDevice("ip", "ipbusudp-2.0://localhost:50001", f"file://{FOLDER}/ipbus/ip.xml")


def at(node):
    return TABLE.getNode(node).getAddress()


async def access(dut, address, data=None):
    """One IPbus cycle. The strobe stays high, as in a block transfer. Gives None for an error."""
    dut.address.value, dut.written.value = address, data or 0
    dut.is_write.value, dut.strobe.value = data is not None, 1
    await RisingEdge(dut.clk)
    while not (dut.ack.value or dut.err.value):
        await RisingEdge(dut.clk)
    return None if dut.err.value else data if data is not None else int(dut.answer.value)


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def plays_and_captures(dut):
    Clock(dut.clk, 10, "ns", impl="gpi").start(start_high=False)
    Clock(dut.clk_p, 14, "ns", impl="gpi").start(start_high=False)
    dut.rst.value, dut.rst_p.value, dut.strobe.value, dut.marks_in.value = 1, 1, 0, 0
    await ClockCycles(dut.clk, 3)
    dut.rst.value, dut.rst_p.value = 0, 0
    assert await access(dut, at("magic")) == int.from_bytes(b"PGAT", "big")
    assert await access(dut, at("magic"), 1) is None
    head, *lines = (FOLDER / "emp/tables.hex").read_text().splitlines()
    for address, data in ([int(word, 16) for word in line.split()] for line in lines):
        assert await access(dut, address // 4, data) == data
    await access(dut, at("swap"), 1)
    assert await access(dut, at("swap")) == 0
    assert f"checksum {await access(dut, at('checksum')):08x}" in head
    dut.strobe.value = 0

    frames, captured = read_pattern(FOLDER / "emp/input.txt"), []
    links = range(len(dut.words_out) // 64)
    for frame in frames + [[(0, 0)]] * 400:
        await RisingEdge(dut.clk_p)
        dut.marks_in.value = frame[0][0]
        dut.words_in.value = sum(word << 64 * link for link, (_, word) in enumerate(frame))
        marks, words = int(dut.marks_out.value), int(dut.words_out.value)
        captured.append([(marks >> 4 * n & 15, words >> 64 * n & 2**64 - 1) for n in links])
    write_pattern(Path(os.environ["CAPTURE"]), captured)

    await RisingEdge(dut.clk)
    await access(dut, at("snapshot"), 1)
    beats = sum(frame[0][0] & 1 for frame in frames)
    assert await access(dut, at("counters.beats.low")) == beats
