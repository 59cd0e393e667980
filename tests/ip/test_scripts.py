"""The vendor scripts, against stand-ins for the vendors' commands."""

import re
from pathlib import Path

import pytest
from support import HERE, generate, run, sources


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


def test_vivado_build_fails_with_its_timing(tmp_path):
    script = generate("ecal", tmp_path / "ip") / "vivado/build.tcl"
    assert "misses its clock" in run_script(script, "some_part", slack=-0.1, status=None)
