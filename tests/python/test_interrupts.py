"""Jobs leave Python free, and stop on Ctrl-C. Pipes keep them running for as long as a test needs."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from support import PATIENCE, flags, wait_until

PRELUDE = """
import os, sys, threading, time, pulsegate
pipe, conditions, raw, output = sys.argv[1:]
def threads():
    return len(os.listdir("/proc/self/task"))
"""


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@contextlib.contextmanager
def started(*words):
    # A test run in the background has inherited an ignored SIGINT.
    words = ["env", "--default-signal=INT", *words]
    streams = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(words, **streams) as child:
        try:
            yield child
        finally:
            child.kill()


def python(script, sample, pipe):
    paths = [pipe, sample.options["conditions"], sample.raw, pipe.with_name("hits.csv")]
    return started(sys.executable, "-c", PRELUDE + script, *paths)


def feed_for_ever(pipe, data, has_fed):
    with contextlib.suppress(BrokenPipeError), open(pipe, "wb", buffering=0) as stream:
        while stream.write(data * 10):
            has_fed.set()


@pytest.mark.parametrize("name", ["run", "unpack", "crosscheck"])
def test_another_thread_runs_meanwhile(hcal, pipe, name):
    script = f"""
def feed():
    with open(pipe, "wb") as stream:
        stream.write(open(raw, "rb").read())
threading.Thread(target=feed).start()
print(pulsegate.{name}("hcal", pipe, conditions=conditions).summary["events"])
"""
    with python(script, hcal, pipe) as child:
        assert child.communicate(timeout=PATIENCE)[0] == "40\n"


INTERRUPTED = """
pulsegate.run
before = threads()
try:
    print("ready", flush=True)
    pulsegate.{}
except KeyboardInterrupt:
    while threads() > before:
        time.sleep(0.01)
    print(pulsegate.run("hcal", raw, conditions=conditions).summary["events"])
"""


def interrupt(child):
    """Its job must end with all its threads, and the next one must work."""
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=PATIENCE)[0] == "40\n"


@pytest.mark.parametrize(
    "call",
    [
        'run("hcal", pipe, conditions=conditions, output=output)',
        'unpack("hcal", pipe, conditions=conditions, output=output)',
        'crosscheck("hcal", pipe, conditions=conditions, threads=1)',
    ],
)
def test_ctrl_c_ends_a_job_on_endless_input(hcal, pipe, call):
    pipe.with_name("hits.csv").write_text("earlier")
    has_fed, data = threading.Event(), hcal.raw.read_bytes()
    with python(INTERRUPTED.format(call), hcal, pipe) as child:
        assert child.stdout.readline() == "ready\n"
        threading.Thread(target=feed_for_ever, args=(pipe, data, has_fed), daemon=True).start()
        assert has_fed.wait(PATIENCE)
        interrupt(child)
    assert pipe.with_name("hits.csv").read_text() == "earlier"


def test_ctrl_c_ends_a_simulation_in_mid_batch(hcal, pipe):
    """The input is one batch, of many million cycles."""
    pipe.with_name("hits.csv.toml").write_text("setup_interval = 64\npass_interval = 64")
    call = 'run("hcal", 100 * [raw], conditions=conditions, backend="rtl", design=output + ".toml")'
    with python(INTERRUPTED.format(call), hcal, pipe) as child:
        assert child.stdout.readline() == "ready\n"
        times = psutil.Process(child.pid).cpu_times
        start = times().user
        wait_until(lambda: times().user > start + 4)
        interrupt(child)


def open_once_read(pipe):
    opened = []

    def has_reader():
        with contextlib.suppress(OSError):
            opened.append(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
        return opened

    wait_until(has_reader)
    return open(opened[0], "wb")


def test_ctrl_c_ends_a_wait_for_input(hcal, pipe):
    script = """
try:
    pulsegate.generate("hcal", output, input=pipe, conditions=conditions)
except KeyboardInterrupt:
    print("interrupted")
"""
    with python(script, hcal, pipe) as child, open_once_read(pipe):
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=PATIENCE)[0] == "interrupted\n"


def test_ctrl_c_ends_the_installed_command(hcal, pipe):
    program = Path(sys.executable).with_name("pulsegate")
    with started(program, "run", "hcal", pipe, *flags(hcal.options)) as child, open_once_read(pipe):
        child.send_signal(signal.SIGINT)
        assert child.wait(PATIENCE) == -signal.SIGINT
