"""Every name that `generate` accepts gives a folder that builds."""

import re
from pathlib import Path

import pytest
from support import AP_HEADERS, HERE, SMALL, generate, make, run

LISTS = HERE.parents[1] / "hdl/src/names"
NAME = r"\b[A-Za-z]\w*"
# The most that a generated source includes.
INCLUDES = ["tb/stream_tb.cpp", "src/probe_kernel.cpp"]


def listed(name):
    return set((LISTS / name).read_text().split())


def taken_names(folder):
    """What g++ will not have as a namespace in the folder's sources, and the C headers that they read."""
    source = folder / "all.cpp"
    source.write_text("".join(f'#include "{path}"\n' for path in INCLUDES))
    compiler = ["g++", "-std=gnu++14", "-DPROBE_AP_INT", "-isystem", AP_HEADERS, "-Iinclude"]
    text = run(*compiler, "-w", "-E", "-dD", source, cwd=folder)
    macros = set(re.findall(rf"^#define ({NAME})(?![\w(])", text, re.MULTILINE))
    words = sorted(set(re.findall(NAME, text)) - macros)

    aliases = "".join(f"namespace {word} = probe;\n" for word in words)
    source.write_text(f'{source.read_text()}#line 1 "aliases"\n{aliases}')
    log = run(*compiler, "-w", "-fsyntax-only", source, cwd=folder, status=None)
    lines = re.findall(r"^aliases:(\d+):\d+: error", log, re.MULTILINE)
    taken = macros | {words[int(line) - 1] for line in lines}
    # The design's own names are no matter for a list.
    taken = {name for name in taken if not name.lower().startswith(("probe", "tpc_"))}

    # What is made of a name by a suffix must be free too.
    own = set(re.findall(r"\b(?:probe|PROBE)(_\w+)", text))
    taken |= {name.removesuffix(end) for name in taken for end in own if name.endswith(end)}
    found = map(Path, re.findall(r'^# \d+ "(/.*\.h)"', text, re.MULTILINE))
    roots = [path for path in found if path.parent in (AP_HEADERS, Path("/usr/include"))]
    return taken, {path.stem for path in roots if re.fullmatch(NAME, path.stem)}


def test_the_lists_have_all_that_the_compiler_refuses(tmp_path):
    options = ["--target", "hls", "--name", "probe"]
    taken, headers = taken_names(generate("tpc", tmp_path / "ip", *options, design="lanes = 2"))
    assert {"main", "time", "std", "EOF", "linux"} <= taken and "stdint" in headers
    keywords = re.search(r'C_KEYWORDS: &str = "(.*?)"', (LISTS / "mod.rs").read_text(), re.DOTALL)
    assert sorted(taken - listed("cpp_globals.txt") - set(keywords[1].split())) == []
    assert sorted(headers - listed("headers.txt")) == []


@pytest.mark.parametrize("name", ["run", "load"])
def test_a_name_that_the_cpp_uses_itself_builds(name, tmp_path):
    options = ["--target", "hls", "--name", name, "--bench-beats", 20]
    folder = generate("ecal", tmp_path / "ip", *options, design=SMALL["ecal"])
    assert make(folder, "test", "test-kernel", f"HLS_INCLUDE={AP_HEADERS}").count("PASS") == 2


@pytest.mark.parametrize("name", ["intake", "clock", "x" * 80], ids=lambda name: name[:8])
def test_a_name_at_the_edge_of_what_verilog_takes_builds(name, tmp_path):
    folder = generate("tpc", tmp_path / "ip", "--name", name, design="lanes = 2")
    assert make(folder, "lint", "lint-kernel", "build/bench.vvp") == ""
