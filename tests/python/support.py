"""The command that cargo built, its synthetic events, and its tables."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pulsegate
import pytest

ROOT = Path(__file__).parents[2]
PULSEGATE = Path(os.environ.get("PULSEGATE", ROOT / "target/debug/pulsegate"))
KERNELS = ["hcal", "ecal", "tpc"]
PATIENCE = 120


def command(*words, status=0, program=PULSEGATE, cwd=None):
    """A status of None takes any."""
    words = [str(word) for word in [program, *words]]
    done = subprocess.run(words, capture_output=True, text=True, timeout=600, cwd=cwd, check=False)
    assert status in (None, done.returncode), f"{words} gave {done.returncode}:\n{done.stderr}"
    return done


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def shared(path):
    """A path in the folder of test vectors beside the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "vectors").is_dir():
        assert os.environ.get("CI") != "true", "CI needs the test vectors in ../shared"
        pytest.skip("there is no ../shared")
    return folder / path


@dataclass
class Sample:
    kernel: str
    folder: Path

    @classmethod
    def make(cls, kernel, folder, *options):
        command("events", kernel, "--raw", "-o", folder, *options)
        return cls(kernel, folder)

    def copy(self, folder):
        return Sample(self.kernel, Path(shutil.copytree(self.folder, folder)))

    @property
    def raw(self):
        return self.folder / ("pages.raw" if self.kernel == "tpc" else "events.raw")

    @property
    def table(self):
        return self.folder / ("digits.csv" if self.kernel == "tpc" else "digis.csv")

    @property
    def options(self):
        options = {"conditions": self.folder / "conditions", "config": self.folder / "config.toml"}
        if self.kernel == "ecal":
            options["event_times"] = self.folder / "events.csv"
        return options

    def run(self, inputs=None, **options):
        return pulsegate.run(self.kernel, self._or_raw(inputs), **self.options | options)

    def unpack(self, inputs=None, **options):
        return pulsegate.unpack(self.kernel, self._or_raw(inputs), **self.options | options)

    def crosscheck(self, inputs=None, **options):
        return pulsegate.crosscheck(self.kernel, self._or_raw(inputs), **self.options | options)

    def command(self, name, *words, **how):
        return command(name, self.kernel, *words, *flags(self.options), **how)

    def _or_raw(self, inputs):
        return self.raw if inputs is None else inputs


def assert_equals_file(table, path):
    """Every field of a CSV file, to the bit."""
    texts = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert list(table) == list(texts)
    for name, column in table.items():
        fields = list(texts[name])
        if isinstance(column, pulsegate.Codes):
            assert list(column.text()) == fields
        elif column.ndim == 2:
            words = [[word for word in row if word is not None] for row in column.tolist()]
            assert words == [[int(word, 16) for word in field.split()] for field in fields]
        elif column.dtype.kind == "f":
            # The text of a single has just the digits that tell it from other singles.
            values = np.array([field or "nan" for field in fields], dtype=float)
            is_same = (column == values) | (column == values.astype(np.float32))
            assert (is_same | np.isnan(column) & np.isnan(values)).all(), name
        else:
            assert column.tolist() == [int(field) if field else None for field in fields], name


def assert_same_columns(found, expected, ignoring=()):
    names = [name for name in expected if name not in ignoring]
    assert [name for name in found if name not in ignoring] == names
    for name in names:
        one, other = found[name], expected[name]
        assert (type(one), one.dtype, one.shape) == (type(other), other.dtype, other.shape), name
        assert np.asarray(one).tobytes() == np.asarray(other).tobytes(), name
        assert np.array_equal(np.ma.getmask(one), np.ma.getmask(other)), name
        assert getattr(one, "labels", None) == getattr(other, "labels", None), name


def counts(summary):
    """A summary, or its file, without its times."""
    summary = json.loads(summary.read_text()) if isinstance(summary, Path) else summary
    return {name: value for name, value in summary.items() if not name.endswith("seconds")}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
