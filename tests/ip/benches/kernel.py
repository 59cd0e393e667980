"""Launches the Vitis RTL kernel as XRT would, from its kernel.xml, against cocotbext-axi's RAM."""

import os
import struct
from pathlib import Path

import cocotb
from cocotb.triggers import RisingEdge

from .stalls import pauses
from .xrt import CONTROL, DONE, ENABLES, GLOBAL_ENABLE, IDLE, PENDING, PLACES, START, launch, start

UNTOUCHED = 0xDEADBEEF


def read_buffer(line):
    size, *pairs = (int(word, 16) for word in line.split())
    words = dict(zip(pairs[::2], pairs[1::2], strict=True))
    return [words.get(index, 0) for index in range(size)]


def read_launches():
    for text in Path(os.environ["LAUNCHES"]).read_text().strip().split("\n\n"):
        head, *buffers = text.splitlines()
        yield *(int(word, 16) for word in head.split()), *map(read_buffer, buffers)


def as_bytes(words):
    return struct.pack(f"<{len(words)}I", *words)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def empty_launch_ends_at_once(dut):
    control, _ = await start(dut, "m_axi_gmem")
    await launch(control, count=0, stride=0)
    assert await control.read_dword(CONTROL) & (START | DONE | IDLE) == DONE | IDLE
    assert await control.read_dword(CONTROL) == IDLE
    assert dut.interrupt.value == 0


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def launches_give_the_models_results(dut):
    control, memory = await start(dut, "m_axi_gmem")
    reads, writes = memory.read_if, memory.write_if
    channels = [reads.ar_channel, reads.r_channel, writes.aw_channel, writes.w_channel]
    for seed, channel in enumerate([*channels, writes.b_channel]):
        channel.set_pause_generator(pauses(seed))
    await control.write_dword(GLOBAL_ENABLE, 1)
    await control.write_dword(ENABLES, 1)
    launches = list(read_launches())
    assert launches
    # One more launch has the last one's digest and no tables, which it then must not load.
    count, stride, tables, items, expected = launches[-1]
    if len(tables) < 2 * int(dut.TABLE_WORDS.value):
        launches.append((count, stride, tables[:2] + [0] * len(tables[2:]), items, expected))
    for count, stride, tables, items, expected in launches:
        memory.write(PLACES["tables"], as_bytes(tables))
        memory.write(PLACES["input"], as_bytes(items))
        memory.write(PLACES["output"], as_bytes([UNTOUCHED] * (len(expected) + stride)))
        await launch(control, count=count, stride=stride)
        await RisingEdge(dut.interrupt)
        wanted = [word if at % stride < count else UNTOUCHED for at, word in enumerate(expected)]
        wanted += [UNTOUCHED] * stride
        assert memory.read_dwords(PLACES["output"], len(wanted)) == wanted
        assert await control.read_dword(CONTROL) & DONE
        await control.write_dword(PENDING, 1)
        assert dut.interrupt.value == 0
