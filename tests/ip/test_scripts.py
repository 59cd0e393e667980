"""The vendor scripts, against stand-ins for the vendors' commands."""

import re
from pathlib import Path

import pytest
from support import HERE, generate, make, run, sources


def run_script(script, *arguments, slack=0.1, status=0):
    command = ["env", f"SLACK={slack}", "tclsh", HERE / "benches/stand_ins.tcl", script]
    return run(*command, *arguments, cwd=script.parents[2], status=status)


@pytest.mark.parametrize("script", ["vivado/build.tcl", "vivado/package.tcl", "quartus/build.tcl"])
def test_script_names_every_source_and_no_missing_file(script, tmp_path):
    folder = generate("ecal", tmp_path / "ip")
    log = run_script(folder / script, "some_part")
    named = {Path(path).resolve() for path in re.findall(rf"{folder}/\S+", log)}
    assert "some_part" in log and named >= set(sources(folder))
    assert all(path.exists() for path in named)
    assert "usage" in run_script(folder / script, status=None)


def test_hls_script_names_no_missing_file(tmp_path, monkeypatch):
    script = generate("ecal", tmp_path / "ip", "--target", "hls") / "vitis/stream.tcl"
    monkeypatch.setenv("PART", "")
    assert "usage" in run_script(script, status=None)
    monkeypatch.setenv("PART", "some_part")
    named = re.findall(rf"{tmp_path}/\S+", run_script(script))
    assert named and all(Path(path).exists() for path in named)


@pytest.mark.parametrize("target", ["verilog", "hls"])
def test_xclbin_links_the_kernels_of_the_opencl_program(target, tmp_path, monkeypatch):
    folder = generate("tpc", tmp_path / "ip", "--target", target, "--clock", 240)
    for tool, command in [("v++", 'echo "$@"'), ("vivado", 'tclsh "$STAND_INS" "$4"')]:
        (tmp_path / tool).write_text(f"#!/bin/sh\n{command}\n")
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("STAND_INS", str(HERE / "benches/stand_ins.tcl"))
    *compiles, link = make(folder, "xclbin", "PLATFORM=some_board").splitlines()
    assert "--kernel_frequency 240 " in link
    opencl = generate("tpc", tmp_path / "opencl", "--target", "opencl") / "tpc_fixed.cl"
    objects = {f"{name}.xo" for name in re.findall(r"__kernel void (\w+)", opencl.read_text())}
    assert set(re.findall(r"\w+\.xo", link)) == objects
    assert set(re.findall(r"\w+\.xo", "\n".join(compiles))) == objects
    assert all(Path(path).exists() for path in re.findall(rf"{folder}/\S+", "\n".join(compiles)))


def test_vivado_build_fails_with_its_timing(tmp_path):
    script = generate("ecal", tmp_path / "ip") / "vivado/build.tcl"
    assert "misses its clock" in run_script(script, "some_part", slack=-0.1, status=None)
