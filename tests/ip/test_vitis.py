"""The Vitis RTL kernel, on the buffers that the OpenCL host packs."""

import re
from xml.etree import ElementTree

import pytest
from support import KERNELS, ON_ICARUS, SMALL, generate, make, run, run_cocotb, sample, sources


def options_for(kernel, folder):
    """ECAL's synthetic events make two launches. The TPC's two regions make two sets of tables."""
    if kernel == "tpc":
        recipe = ["--count", 1, "--channels", 1300, "--occupancy", 0.1]
        return [*sample(kernel, folder, *recipe), "--bench-beats", 3300]
    return []


@pytest.mark.parametrize("kernel", ON_ICARUS)
def test_kernel_against_a_memory(kernel, tmp_path):
    options, design = options_for(kernel, tmp_path / "in"), SMALL[kernel]
    folder = generate(kernel, tmp_path / "ip", *options, design=design)
    vectors = generate(kernel, tmp_path / "hls", "--target", "hls", *options, design=design)
    paths = {"KERNEL_XML": folder / "vitis/kernel.xml", "LAUNCHES": vectors / "tb/launches.hex"}
    top = ElementTree.parse(paths["KERNEL_XML"]).find("kernel").get("name")
    verilog = sources(folder) + sources(folder / "vitis")
    assert make(folder, "lint-kernel") == ""
    assert run_cocotb("kernel", top, verilog, tmp_path, paths) == 2


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel_has_the_name_arguments_and_identity_of_the_opencl_one(kernel, tmp_path):
    folder = generate(kernel, tmp_path / "ip")
    options = ["--target", "opencl", "--vendor", "amd"]
    program = (generate(kernel, tmp_path / "cl", *options) / f"{kernel}_fixed.cl").read_text()
    name, arguments = re.findall(r"__kernel void (\w+)\((.*?)\)", program, re.DOTALL)[-1]
    described = ElementTree.parse(folder / "vitis/kernel.xml").find("kernel")
    assert described.get("name") == name
    assert [(a.get("name"), a.get("addressQualifier") == "1") for a in described.iter("arg")] == [
        (argument.split()[-1], "__global" in argument) for argument in arguments.split(",")
    ]
    (tmp_path / "main.cpp").write_text("""#include <cstdio>
        extern "C" void identity(unsigned *);
        int main() { unsigned w[3]; identity(w); std::printf("%u %u %u", w[0], w[1], w[2]); }""")
    run("g++", "-o", "identity", "main.cpp", folder / "vitis/companions.cpp", cwd=tmp_path)
    words = [int(word, 0) for word in re.findall(r"output\[\d\] = (\w+)u;", program)]
    assert list(map(int, run(tmp_path / "identity").split())) == words
