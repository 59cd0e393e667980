#!/usr/bin/env python3
"""The service's load benchmark, on loopback and on simulated events. Exits 1 if a figure is beyond its bound.

scripts/bench-service.py target/release/pulsegate
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

# Options of `events`, and the copies of that file that make one pass of a few seconds.
SAMPLES = {"hcal": ("--count 1000", 10), "ecal": ("--count 1000", 10), "tpc": ("--count 400", 1)}
ROUNDS = 5


class Bench:
    def __init__(self, binary, kernel, backend, folder):
        self.binary, self.kernel, self.backend, self.folder = binary, kernel, backend, folder
        options, self.copies = SAMPLES[kernel]
        self.call(f"events {kernel} --raw {options} -o .")
        self.raw = "pages.raw" if kernel == "tpc" else "events.raw"
        (folder / "long.raw").write_bytes((folder / self.raw).read_bytes() * self.copies)
        self.times = "--event-times events.csv" if kernel == "ecal" else ""
        self.context = f"--conditions conditions --config config.toml --backend {backend}"

    def start(self, words, **streams):
        return subprocess.Popen(
            [self.binary, *words.split()], cwd=self.folder, text=True, **streams
        )

    def call(self, words):
        process = self.start(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        said, _ = process.communicate()
        if process.returncode:
            sys.exit(f"pulsegate {words} failed:\n{said}")

    def figures(self):
        return json.loads((self.folder / "figures.json").read_text())

    @contextlib.contextmanager
    def service(self):
        doors = "--listen 0 --metrics 0 --watch incoming --output-dir results"
        with open(self.folder / "service.log", "a") as log:
            process = self.start(
                f"serve {self.kernel} {self.context} {doors}", stdout=subprocess.PIPE, stderr=log
            )
        try:
            lines = [process.stdout.readline().split() for _ in range(4)]
            if lines[3] != ["ready"]:
                sys.exit((self.folder / "service.log").read_text())
            self.address, self.metrics = lines[1][-1], lines[2][-1]
            yield
        finally:
            process.terminate()
            process.wait()

    def metric(self, name):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            self.metrics
        ) as page:
            lines = page.read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def replay(self, options):
        return f"replay {self.kernel} {self.raw} --connect {self.address} {self.times} --json figures.json {options}"

    def run_rate(self):
        """Without start-up, and into /dev/null: the best case for `run`."""
        self.call(
            f"run {self.kernel} long.raw {self.context} {self.times} -o /dev/null --summary figures.json"
        )
        self.events = self.figures()["events"]
        return self.events / self.figures()["seconds"]

    def stream_rate(self, clients):
        self.call(self.replay(f"--repeat {self.copies} --clients {clients}"))
        return self.figures()["events_per_second"]

    def run_to_file_rate(self):
        start = time.monotonic()
        self.call(f"run {self.kernel} long.raw {self.context} {self.times} -o run.csv")
        return self.events / (time.monotonic() - start)

    def deliver(self, raw, name):
        """Gives the seconds until the result is there, and clears both away."""
        inputs = {f"{name}.times.csv": "events.csv"} if self.times else {}
        inputs[f"{name}.raw"] = raw
        start, result = time.monotonic(), self.folder / f"results/{name}.csv"
        for link, source in inputs.items():
            os.link(self.folder / source, self.folder / "incoming" / link)
        while not result.exists():
            if time.monotonic() - start > 300:
                sys.exit(f"{result.name} did not appear")
            time.sleep(0.005)
        seconds = time.monotonic() - start
        for path in [result, *(self.folder / "incoming" / link for link in inputs)]:
            path.unlink()
        return seconds


def judge(text, is_met):
    print(
        f"{'ok    ' if is_met else 'MISSED'} {text} (load average {os.getloadavg()[0]:.1f})",
        flush=True,
    )
    return is_met


def throughput(bench):
    """The two sides take turns, and each ratio is the median of the rounds'."""
    rounds = [
        {
            "run": bench.run_rate(),
            "1 client": bench.stream_rate(1),
            "32 clients": bench.stream_rate(32),
            "run to a file": bench.run_to_file_rate(),
            "files": bench.events / bench.deliver("long.raw", f"long{index}"),
        }
        for index in range(ROUNDS)
    ]
    rates = {name: statistics.median(one[name] for one in rounds) for name in rounds[0]}
    verdicts = []
    for ours, theirs in [("1 client", "run"), ("32 clients", "run"), ("files", "run to a file")]:
        ratio = statistics.median(one[ours] / one[theirs] for one in rounds)
        text = (
            f"{ours}: {rates[ours]:.0f} events/s; {theirs}: {rates[theirs]:.0f}; ratio {ratio:.2f}"
        )
        verdicts.append(judge(text, ratio >= 0.7))
    return rates["32 clients"], verdicts


def latency(bench, rate, clients):
    bench.call(bench.replay(f"--rate {rate} --duration 15 --clients {clients}"))
    median, tail = (bench.figures()["latency_ms"][key] for key in ["p50", "p99"])
    text = f"{clients} at {rate:.0f} events/s: p50 {median:.2f} ms, p99 {tail:.2f} ms; ratio {tail / median:.1f}"
    # In a service that falls behind, every event is late and the ratio looks good.
    kept_up = median < 100
    return judge(f"latency of {text}", kept_up and tail < 5 * median)


def memory(bench, rate, minutes):
    """New clients, a file and an edition of the conditions every ten seconds."""
    samples, end = [], time.monotonic() + 60 * minutes
    while time.monotonic() < end:
        replay = bench.start(
            bench.replay(f"--rate {rate} --duration 10 --clients 32"), stdout=subprocess.DEVNULL
        )
        next((bench.folder / "conditions").iterdir()).touch()
        bench.deliver(bench.raw, f"short{len(samples)}")
        if replay.wait():
            sys.exit("a replay failed")
        samples.append(bench.metric("process_resident_memory_bytes") / 1e6)
    fifth = max(len(samples) // 5, 1)
    fifths = [
        statistics.median(samples[at : at + fifth])
        for at in range(0, len(samples) - fifth + 1, fifth)
    ]
    text = f"memory over {minutes:g} minutes at {rate:.0f} events/s, by fifths: {', '.join(f'{mb:.1f}' for mb in fifths)} MB"
    return judge(text, fifths[-1] <= 1.1 * fifths[:2][-1])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path, help="a release build of pulsegate")
    parser.add_argument("--kernel", choices=SAMPLES, default="hcal")
    parser.add_argument("--backend", default="float")
    parser.add_argument("--minutes", type=float, default=10, help="of the memory test")
    parser.add_argument("--only", choices=["speed", "memory"])
    options, verdicts = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.binary.resolve(), options.kernel, options.backend, Path(folder))
        if options.only != "memory":
            with bench.service():
                full, verdicts = throughput(bench)
                verdicts += [latency(bench, full / 2, clients) for clients in [1, 32]]
        if options.only != "speed":
            # A new service, so that the peak of the full load hides no growth.
            with bench.service():
                verdicts.append(memory(bench, bench.run_rate() / 10, options.minutes))
                events, out = (
                    bench.metric(f"pulsegate_events_{end}_total") for end in ["in", "out"]
                )
                verdicts.append(judge(f"{events:.0f} events in, {out:.0f} out", events == out > 0))
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
