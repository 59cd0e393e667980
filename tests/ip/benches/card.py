"""Launches a card's kernel on the vectors of its bench, against two of cocotbext-axi's RAMs."""

import os
from pathlib import Path

import cocotb
from cocotb.triggers import RisingEdge

from .stalls import pauses
from .xrt import CONTROL, DONE, ENABLES, GLOBAL_ENABLE, PENDING, PLACES, launch, start

BEAT, BURST = 64, 16
MARK = (1 << 24).to_bytes(BEAT, "little")
UNTOUCHED = b"\xa5"


def launches(name, is_last):
    beats = b""
    for line in (Path(os.environ["VECTORS"]) / name).read_text().splitlines():
        beats += bytes.fromhex(line.split()[-1])[::-1]
        if is_last(line, beats):
            yield beats
            beats = b""


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def answers_are_whole_or_cut_at_their_room(dut):
    control, source, sink = await start(dut, "m_axi_input", "m_axi_output")
    reads, writes = source.read_if, sink.write_if
    channels = [reads.ar_channel, reads.r_channel, writes.aw_channel, writes.w_channel]
    for seed, channel in enumerate([*channels, writes.b_channel]):
        channel.set_pause_generator(pauses(seed))
    await control.write_dword(GLOBAL_ENABLE, 1)
    await control.write_dword(ENABLES, 1)
    sent = launches("input.hex", lambda _, beats: beats.endswith(MARK))
    answers = launches("expected.hex", lambda line, _: line.startswith("1"))
    pairs = list(zip(sent, answers, strict=True))
    assert len(pairs[-1][1]) > 4 * BURST * BEAT
    for room in [2 * BURST, 1024]:
        for packets, answer in [(b"", b""), *pairs]:
            source.write(PLACES["input"], packets)
            sink.write(PLACES["output"], UNTOUCHED * (len(answer) + BURST * BEAT))
            await launch(control, input_beats=len(packets) // BEAT, output_beats=room)
            if not dut.interrupt.value:
                await RisingEdge(dut.interrupt)
            wanted = answer[: room * BEAT].ljust(len(answer) + BURST * BEAT, UNTOUCHED)
            assert sink.read(PLACES["output"], len(wanted)) == wanted
            assert await control.read_dword(CONTROL) & DONE
            await control.write_dword(PENDING, 1)
