"""What joins a folder to a firmware project: its keys, VHDL, IPbus, EMP, Platform Designer and the loader."""

import json
import re
import struct
import zlib

import pytest
import uhal
from benches.patterns import read_pattern
from support import (
    HERE,
    KERNELS,
    PULSEGATE,
    SMALL,
    generate,
    make,
    run,
    run_cocotb,
    sample,
    sources,
)

KEYS = "\ntuser_bits = 37\ntuser_bank = true\nmonitoring = true\n"
PACED = SMALL["ecal"] + KEYS + "never_stall = true\n"
CHAIN = "lanes = 5\nclusters = true\nlink_order = true\nnoisy_pads = 'previous'" + KEYS
DESIGNS = {
    "hcal": ("hcal", SMALL["hcal"] + KEYS + "omit = ['passes', 'capped']"),
    "ecal": ("ecal", PACED + "omit = ['time', 'jitter']\ninterval = 2"),
    "multifit": ("ecal", "amplitude_method = 'multifit'\ncapacity = 16\nslots = 16" + KEYS),
    "chain": ("tpc", CHAIN),
    "peaks": ("tpc", "lanes = 5\nnoisy_pads = 'previous'\nnever_stall = true\ntuser_bits = 1"),
}


def generate_with_keys(name, folder, *options):
    kernel, design = DESIGNS[name]
    return generate(kernel, folder / "ip", "--name", "ip", *options, design=design)


def verilog_ports(file, tmp_path):
    """As Yosys reads them: each one's direction and width."""
    run("yosys", "-q", "-p", f"read_verilog -lib {file}; write_json {tmp_path}/ports.json")
    ports = json.loads((tmp_path / "ports.json").read_text())["modules"][file.stem]["ports"]
    return {name: (port["direction"], len(port["bits"])) for name, port in ports.items()}


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_with_the_keys_is_lint_clean_and_passes_its_bench(name, tmp_path):
    folder = generate_with_keys(name, tmp_path, "--bench-beats", 600)
    assert make(folder, "lint") == ""
    if name not in ("hcal", "multifit"):
        assert "PASS" in make(folder, "test", "SIM=icarus")
    again = generate(DESIGNS[name][0], tmp_path / "again", "--design", folder / "design.toml")
    for file in filter(lambda path: path.is_file(), again.rglob("*")):
        assert file.read_bytes() == (folder / file.relative_to(again)).read_bytes()
        assert not re.search(r"@[A-Z_]+[?!]?@", file.read_text()), file


@pytest.mark.parametrize("name", ["hcal", "ecal", "chain"])
def test_the_vhdl_package_has_the_modules_ports_and_the_data_sheets_fields(name, tmp_path):
    folder = generate_with_keys(name, tmp_path)
    package, sheet = folder / "vhdl/ip_pkg.vhd", (folder / "README.md").read_text()
    declared = re.findall(r"(\w+) +: (in|out) +std_logic(?:_vector\((\d+))?", package.read_text())
    ports = {port: (f"{way}put", int(top or 0) + 1) for port, way, top in declared}
    assert ports == verilog_ports(folder / "rtl/ip.v", tmp_path)

    checks = []
    for side, file in [("input", "input.hex"), ("output", "expected.hex")]:
        bits = ports["s_axis_tdata" if side == "input" else "m_axis_tdata"][1]
        section = sheet.split(f"## {side.title()} beat")[1].split("\n## ")[0]
        stride = int((re.search(r"starts at bit (\d+) n", section) or [0, bits])[1])
        beats = {int(line, 16) % 2**bits for line in (folder / "tb" / file).read_text().split()}
        for beat in sorted(beats, key=int.bit_count)[-3:]:
            tdata, last = f'"{beat:0{bits}b}"', bits // stride - 1
            checks.append(f"assert to_tdata(to_{side}({tdata})) = {tdata};")
            for high, low, field in re.findall(
                r"^\| (\d+):(\d+) \| `(\w+)` \|", section, re.MULTILINE
            ):
                width = int(high) - int(low) + 1
                value = f"{beat >> last * stride + int(low) & 2**width - 1:0{width}b}"
                literal = f"'{value}'" if width == 1 else f'"{value}"'
                checks.append(f"assert to_{side}({tdata})({last}).{field} = {literal};")
    (tmp_path / "check.vhd").write_text(
        "library ieee; use ieee.std_logic_1164.all, ieee.numeric_std.all, work.ip_pkg.all;\n"
        "entity check is end; architecture a of check is begin process begin\n"
        + "\n".join(checks)
        + '\nreport "all hold"; wait; end process; end;'
    )
    for standard in ["--std=93", "--std=08"]:
        run("ghdl", "-a", standard, "-Werror", package, "check.vhd", cwd=tmp_path)
        log = run("ghdl", "-r", standard, "check", "--assert-level=error", cwd=tmp_path)
        assert len(checks) > 30 and "all hold" in log


def emp_sources(folder, name):
    own = [folder / f"vhdl/{name}_pkg.vhd", folder / f"emp/{name}_emp.vhd"]
    return [HERE / "benches/emp_packages.vhd", *own]


@pytest.mark.parametrize("name", ["on", "Signed", "my__ip_"])
def test_a_name_that_vhdl_does_not_take_is_escaped(name, tmp_path):
    folder = generate("ecal", tmp_path / "ip", "--name", name, design=SMALL["ecal"])
    assert f"component \\{name}\\ is" in (folder / f"vhdl/{name}_pkg.vhd").read_text()
    run("ghdl", "-a", "--std=93", *emp_sources(folder, name), cwd=tmp_path)


@pytest.mark.parametrize("keys", ["never_stall = true", "interval = 2"])
def test_on_an_emp_board_the_capture_passes_the_cross_check(keys, tmp_path):
    """GHDL turns the entity into Verilog, so that Icarus can run it with the design."""
    options = sample("ecal", tmp_path / "in", "--count", 5, "--channels", 30)
    design = SMALL["ecal"] + KEYS + keys
    folder = generate("ecal", tmp_path / "ip", "--name", "ip", *options, design=design)
    vhdl = [*emp_sources(folder, "ip"), HERE / "benches/board.vhd"]
    netlist = run(
        "ghdl", "--synth", "--std=93", "--out=verilog", *vhdl, "-e", "board", cwd=tmp_path
    )
    # Its warnings come first, and then an empty module in place of the design.
    (tmp_path / "board.v").write_text(netlist.split("endmodule", 1)[1])
    verilog, capture = [tmp_path / "board.v", *sources(folder)], tmp_path / "capture.txt"
    assert run_cocotb("board", "board", verilog, tmp_path, {"FOLDER": folder, "CAPTURE": capture})

    def valid(path):
        return [frame for frame in read_pattern(path) if frame[0][0] & 1]

    assert valid(capture) == valid(folder / "emp/expected.txt")
    check = [PULSEGATE, "crosscheck", "ecal", options[-1], *options[:-2], "--against", capture]
    verdict = run(*check, "--design", folder / "design.toml")
    assert f"PASS: ecal fixed against {capture}, {len(valid(capture))} rows" in verdict


@pytest.mark.parametrize("kernel", KERNELS)
def test_uhal_reads_the_data_sheets_addresses(kernel, tmp_path):
    folder = generate(kernel, tmp_path / "ip", "--name", "ip", design=SMALL[kernel] + KEYS)
    uhal.disableLogging()
    table = uhal.getDevice("ip", "ipbusudp-2.0://localhost:50001", f"file://{folder}/ipbus/ip.xml")
    checked = 0
    for section in re.split(r"^#+ ", (folder / "README.md").read_text(), flags=re.MULTILINE):
        title = section.split("\n")[0].strip("`")
        path = {"Registers": "{}", "Counters": "counters.{}.low"}.get(title, f"tables.{title}.{{}}")
        for address, word in re.findall(r"^\| (0x\w+) \| `(\w+)`", section, re.MULTILINE):
            if re.search(r"0x\w+ for each", section):
                block = table.getNode(f"tables.{title}")
                assert 0 <= int(address, 16) // 4 - block.getAddress() < block.getSize()
            else:
                assert table.getNode(path.format(word)).getAddress() * 4 == int(address, 16)
            checked += 1
    assert checked > 20 and table.getNode("state.bank").getMask() == 2


@pytest.mark.parametrize("design", [SMALL["ecal"], PACED])
def test_the_platform_designer_component_names_every_port_and_file(design, tmp_path):
    folder = generate("ecal", tmp_path / "ip", "--name", "ip", design=design)
    (tmp_path / "qsys.tcl").write_text(
        f"package provide qsys 16.1\nsource {folder}/quartus/ip_hw.tcl"
    )
    log = run("tclsh", HERE / "benches/stand_ins.tcl", tmp_path / "qsys.tcl")
    files = {(folder / "quartus" / path).resolve() for path in re.findall(r"PATH (\S+)", log)}
    wrapper = folder / "quartus/ip_component.v"
    assert files == {wrapper, *sources(folder)}
    assert run("verilator", "--lint-only", "-Wall", "--top-module", "ip_component", *files) == ""
    ports = re.findall(r"add_interface_port (\w+) (\w+) (\w+) (\w+) (\d+)", log)
    assert {port: (way.lower(), int(bits)) for _, port, _, way, bits in ports} == verilog_ports(
        wrapper, tmp_path
    )
    assert {bus for bus, *_ in ports} == set(re.findall(r"add_interface (\w+)", log))
    assert all(port == f"{bus}_{role}" for bus, port, role, *_ in ports if "axi" in bus)


def test_the_loader_loads_whole_images_and_no_others(tmp_path):
    (tmp_path / "conditions").mkdir()
    (tmp_path / "conditions/noisy_pads.csv").write_text("sector,row,pad\n")
    options = ["--name", "ip", "--conditions", tmp_path / "conditions"]
    folder = generate(
        "tpc", tmp_path / "ip", *options, design="lanes = 2\nnoisy_pads = 'mask'\nmonitoring = true"
    )
    other = generate("tpc", tmp_path / "other", *options, design="lanes = 2\nnoisy_pads = 'mask'")
    for include in [folder / "include", other / "include"]:
        for compiler in ["gcc -std=c99", "g++ -std=c++11 -x c++"]:
            warnings = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
            run(*compiler.split(), *warnings, include / "ip_load.h")
    build = [
        "verilator",
        "--cc",
        "--exe",
        "--build",
        "--top-module",
        "ip",
        "-CFLAGS",
        f"-I{folder}/include",
    ]
    run(
        *build,
        "-MAKEFLAGS",
        "OPT_FAST=-O0 OPT_GLOBAL=-O0",
        HERE / "benches/loader.cpp",
        *sources(folder),
        cwd=tmp_path,
    )

    first, second = (folder / f"tables/region{n}.hex" for n in [0, 9])
    lines = second.read_text().splitlines(keepends=True)
    spoiled = {
        "short": lines[:-1],
        "changed": [*lines[:-1], lines[-1][:-2] + "1\n"],
        "stray": [*lines[:5], "0000 x\n", *lines[5:]],
        "windows": [line.replace("\n", "\r\n") for line in [*lines, "\n"]],
    }
    for name, text in spoiled.items():
        (tmp_path / name).write_text("".join(text))
    images = [first, f"!{second}", other / "tables/region0.hex", *spoiled]
    log = run(tmp_path / "obj_dir/Vip", *images, cwd=tmp_path).splitlines()

    def checksum(image):
        words = [int(word, 16) for word in image.read_text().split("\n", 1)[1].split()]
        return f"{zlib.crc32(struct.pack(f'<{len(words)}I', *words)):08x}"

    assert [line.split()[0] for line in log] == [checksum(first)] * 6 + [checksum(second)]
    sayings = ["0 loaded", "did not arrive", "1 the image is not one for", "cut short"]
    sayings += ["has been changed", "6 this line", "0 loaded"]
    assert all(saying in line for saying, line in zip(sayings, log, strict=True)), log
