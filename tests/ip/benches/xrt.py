"""Starts a Vitis RTL kernel as XRT would, from its kernel.xml."""

import logging
import os
from xml.etree import ElementTree

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext import axi

ARGUMENTS = list(ElementTree.parse(os.environ["KERNEL_XML"]).iter("arg"))
CONTROL, GLOBAL_ENABLE, ENABLES, PENDING = 0x0, 0x4, 0x8, 0xC
START, DONE, IDLE = 1, 2, 4
# Far apart, and above 4 GiB.
PLACES = {"tables": 0x1_0000_1000, "input": 0x2_0000_2000, "scratch": 0, "output": 0x3_0000_3000}


async def start(dut, *ports):
    Clock(dut.ap_clk, 10, "ns", impl="gpi").start(start_high=False)
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
    common = (dut.ap_clk, dut.ap_rst_n, False)
    control = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axi_control"), *common)
    buses = [axi.AxiBus.from_prefix(dut, port) for port in ports]
    memories = [axi.AxiRam(bus, *common, size=1 << 40) for bus in buses]
    dut.ap_rst_n.value = 0
    await ClockCycles(dut.ap_clk, 16)
    dut.ap_rst_n.value = 1
    await ClockCycles(dut.ap_clk, 2)
    return control, *memories


async def launch(control, **values):
    assert await control.read_dword(CONTROL) == IDLE
    for argument in ARGUMENTS:
        offset, size = (int(argument.get(key), 16) for key in ["offset", "size"])
        await control.write(
            offset, (PLACES | values)[argument.get("name")].to_bytes(size, "little")
        )
    await control.write_dword(CONTROL, START)
