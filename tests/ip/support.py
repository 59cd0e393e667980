"""Running pulsegate and the tools that take its output."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
from cocotb_tools.runner import get_results, get_runner

HERE = Path(__file__).parent
PULSEGATE = os.environ.get("PULSEGATE", HERE.parents[1] / "target/debug/pulsegate")
AP_HEADERS = Path(sysconfig.get_path("purelib")) / "hls4ml/templates/vivado/ap_types"
KERNELS = ["hcal", "ecal", "tpc"]
# Icarus takes minutes over Mahi, however small.
ON_ICARUS = [pytest.param("hcal", marks=pytest.mark.slow), "ecal", "tpc"]

# Designs that simulate quickly. So few passes also stop some fits at the cap.
SMALL = {
    "hcal": "capacity = 16\nslots = 16\npass_cap = 3\nsetup_interval = 8\npass_interval = 4\n"
    "narrow_bits = 12\nwide_bits = 18",
    "ecal": "capacity = 64\nweight_groups = 2",
    "tpc": "lanes = 8",
}


def run(*command, cwd=None, status=0):
    """Gives what a command prints. A status of None asks for any failure."""
    words = [str(word) for word in command]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(words, cwd=cwd, timeout=1200, check=False, **streams)
    is_as_asked = done.returncode != 0 if status is None else done.returncode == status
    assert is_as_asked, f"{' '.join(words)} gave {done.returncode}:\n{done.stdout[-4000:]}"
    return done.stdout


def generate(kernel, folder, *options, design=None):
    """Gives the folder. `design` is the text of a design file."""
    if design:
        file = folder.with_suffix(".toml")
        file.write_text(design)
        options += ("--design", file)
    run(PULSEGATE, "generate", kernel, "-o", folder, *options)
    return folder


def sample(kernel, folder, *options):
    """Writes synthetic events, and gives the options that name them and their conditions."""
    run(PULSEGATE, "events", kernel, "-o", folder, *options)
    table = folder / ("digits.csv" if kernel == "tpc" else "digis.csv")
    config = folder / "config.toml"
    return ["--conditions", folder / "conditions", "--config", config, "--input", table]


def make(folder, *arguments, status=0):
    return run("make", "--silent", *arguments, cwd=folder, status=status)


def run_cocotb(bench, top, verilog, folder, paths, simulator="icarus"):
    """Runs a module of `benches`, with `paths` in its environment. Gives the tests passed."""
    runner = get_runner(simulator)
    runner.build(sources=verilog, hdl_toplevel=top, build_dir=folder, timescale=("1ns", "1ps"))
    environment = {name: str(path) for name, path in paths.items()}
    environment["PYTHONWARNINGS"] = "ignore::DeprecationWarning"
    results = runner.test(f"benches.{bench}", top, extra_env=environment, seed=1)
    tests, failures = get_results(results)
    assert failures == 0
    return tests


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def sources(folder):
    return sorted(folder.glob("rtl/*.v"))


def change_digit(text, line, column):
    lines = [list(line) for line in text.splitlines()]
    lines[line][column] = f"{int(lines[line][column], 16) ^ 1:x}"
    return "".join("".join(line) + "\n" for line in lines)


def assert_notices_spoiled_vectors(folder, *arguments):
    """`make test` must fail, and say why, whatever is wrong with the expected values."""
    file = folder / "tb/expected.hex"
    good = file.read_text()
    lines = good.splitlines(keepends=True)
    faults = [
        (change_digit(good, 4, -1), "line 5 of expected.hex"),
        (change_digit(good, -1, 1), f"line {len(lines)} of expected.hex"),
        (change_digit(good, 0, 0), "line 1 of expected.hex"),
        ("", "is empty"),
        ("".join(lines[:-1]), "no line in expected.hex"),
        (good + lines[0], "expected.hex goes on"),
        (good + "stray\n", "not hexadecimal"),
    ]
    for text, complaint in faults:
        file.write_text(text)
        log = make(folder, "test", *arguments, status=None)
        assert complaint in log and "PASS" not in log
    file.write_text(good)
