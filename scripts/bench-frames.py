#!/usr/bin/env python3
"""Measures the time and memory of `run` and `crosscheck` on simulated TPC frames of growing size.

The largest frame takes 2 GB in $TMPDIR, and as much again while it is read.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

# Pads, orbits and occupancy. The last is a Pb-Pb frame.
FRAMES = {
    "one sector": ("14560", 32, 0.241),
    "short": ("all", 2, 0.1071),
    "whole": ("all", 32, 0.1205),
}


def measure(words: list[str], folder: Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    start = time.monotonic()
    child = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, words)
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pulsegate", type=Path)
    parser.add_argument("--only", choices=FRAMES, nargs="+", default=list(FRAMES))
    arguments = parser.parse_args()
    program = str(arguments.pulsegate.absolute())
    print(f"{'frame':<12}{'command':<12}{'digits':>12}{'seconds':>9}{'ns a digit':>12}{'MB':>7}")
    for name in arguments.only:
        pads, orbits, occupancy = FRAMES[name]
        size = f"--channels {pads} --occupancy {occupancy} --set orbits_per_frame={orbits}"
        data = "tpc pages.raw --conditions conditions --config config.toml --summary summary.json"
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            measure([program, *f"events tpc --raw-only --count 1 {size} -o .".split()], folder)
            for command in ["run", "crosscheck"]:
                seconds, megabytes = measure([program, command, *data.split()], folder)
                digits = json.loads((folder / "summary.json").read_text())["items"]
                figures = f"{seconds:>9.1f}{1e9 * seconds / digits:>12.0f}{megabytes:>7.0f}"
                print(f"{name:<12}{command:<12}{digits:>12}{figures}", flush=True)


if __name__ == "__main__":
    main()
