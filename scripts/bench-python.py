#!/usr/bin/env python3
"""Times Python against the command line, and two Dask workers against one, on simulated HCAL data.

Each figure is the best of several passes in which the contestants take turns. It needs two idle
cores, and the wheel and the command from the same profile.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pulsegate.dask
from distributed import Client

RAW, CONDITIONS = "events.raw", "conditions"


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def race(
    passes: int, clock: Callable[[], float], contestants: dict[str, Callable[[], object]]
) -> dict[str, float]:
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(passes):
        for name, work in contestants.items():
            start = clock()
            work()
            best[name] = min(best[name], clock() - start)
    return best


def execute(*words: str) -> None:
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def against_the_command(command: str, passes: int, clock: Callable[[], float]) -> None:
    """Whole processes on one thread, so Python's start and its imports count."""
    line = partial(execute, command, "run", "hcal", RAW, "--conditions", CONDITIONS, "--threads=1")
    call = f"import pulsegate; pulsegate.run('hcal', '{RAW}', conditions='{CONDITIONS}', threads=1"
    seconds = race(
        passes,
        clock,
        {
            "command, to CSV": partial(line, "--output=hits.csv"),
            "Python, to CSV": partial(execute, sys.executable, "-c", f"{call}, output='hits.csv')"),
            "Python, to arrays": partial(execute, sys.executable, "-c", f"{call})"),
        },
    )
    for name, value in seconds.items():
        print(f"{name:<20}{value:6.2f} s {value / seconds['command, to CSV']:6.3f} of the command")


def side_by_side(copies: int, *words: str) -> None:
    with ThreadPoolExecutor(copies) as pool:
        for copy in [pool.submit(execute, *words) for _ in range(copies)]:
            copy.result()


def on_cores(command: str, passes: int) -> None:
    """What the machine itself gives: processes that share nothing, each with all the work."""
    words = [command, "crosscheck", "hcal", RAW, "--conditions", CONDITIONS, "--threads=1"]
    seconds = race(
        passes, time.perf_counter, {f"{n}": partial(side_by_side, n, *words) for n in [1, 2]}
    )
    times = f"{seconds['1']:6.2f} s alone, {seconds['2']:.2f} s for two at once"
    print(f"{'crosscheck commands':<22}{times}: {2 * seconds['1'] / seconds['2']:.2f} times")


def run_to_parquet(client: Client) -> None:
    """In a new folder, since a rerun would skip every part."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        pulsegate.dask.run("hcal", RAW, client, conditions=CONDITIONS, output=f"{folder}/*.parquet")


def on_workers(passes: int) -> None:
    cluster = partial(
        Client, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    jobs: dict[str, Callable[[Client], object]] = {
        "dask.run, to arrays": partial(pulsegate.dask.run, "hcal", RAW, conditions=CONDITIONS),
        "dask.run, to Parquet": run_to_parquet,
        "dask.crosscheck": partial(pulsegate.dask.crosscheck, "hcal", RAW, conditions=CONDITIONS),
    }
    with cluster(n_workers=1) as one, cluster(n_workers=2) as two:
        for name, job in jobs.items():
            seconds = race(
                passes, time.perf_counter, {"one": partial(job, one), "two": partial(job, two)}
            )
            times = f"{seconds['one']:6.2f} s on one worker, {seconds['two']:.2f} s on two"
            print(f"{name:<22}{times}: {seconds['one'] / seconds['two']:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default="target/release/pulsegate", type=os.path.abspath)
    parser.add_argument("--events", default="20000", help="of 10 kB each")
    parser.add_argument("--passes", default=3, type=int)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; without Dask")
    arguments = parser.parse_args()
    print(f"load average before: {os.getloadavg()[0]:.2f}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        execute(
            arguments.command, "events", "hcal", "--raw", "--count", arguments.events, "-o", "."
        )
        print(f"{os.path.getsize(RAW) / 1e6:.0f} MB of raw data")
        if arguments.cpu_time:
            against_the_command(arguments.command, arguments.passes, children_seconds)
        else:
            against_the_command(arguments.command, arguments.passes, time.perf_counter)
            on_workers(arguments.passes)
            on_cores(arguments.command, arguments.passes)


if __name__ == "__main__":
    main()
