"""What the wheel ships besides the functions, and the example notebook."""

import re
import sys
from importlib.metadata import distribution

import nbformat
from nbclient import NotebookClient
from support import ROOT, command

USAGE = """
import pathlib, pulsegate, pulsegate.dask
digis = pulsegate.unpack("hcal", pathlib.Path("a.raw"), conditions="c")
hits = pulsegate.run("hcal", [digis, "b.raw"], set={"mean_time": 1}, threads=2)
total: float = hits["energy"].sum()
passed: bool = pulsegate.dask.crosscheck("hcal", ["a.raw"], backend="rtl").passed
pulsegate.run("hcal", "a.raw", backend="flaot")
pulsegate.run("hcal", "a.raw", thread=2)
wrong: int = pulsegate.generate("tpc", "ip")
"""


def test_the_wheel_serves_every_later_python():
    assert "Tag: cp311-abi3-" in distribution("pulsegate").read_text("WHEEL")


def test_the_stubs_describe_the_native_module(tmp_path):
    command("-m", "mypy.stubtest", "pulsegate._native", program=sys.executable, cwd=tmp_path)


def test_a_type_checker_finds_a_users_mistakes(tmp_path):
    words = ["-m", "mypy", "--cache-dir", ROOT / "target/mypy-usage", "-c", USAGE]
    found = command(*words, program=sys.executable, cwd=tmp_path, status=1)
    lines = [int(line.split(":")[1]) for line in found.stdout.splitlines() if ": error:" in line]
    assert lines == [7, 8, 9], found.stdout


def test_the_notebook_goes_from_a_raw_file_to_a_plot(tmp_path, monkeypatch):
    for name in ["IPYTHONDIR", "JUPYTER_DATA_DIR", "MPLCONFIGDIR"]:
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.read(ROOT / "examples/raw_to_plot.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert any("image/png" in data for data in shown)
    assert any("PASS" in (page := data.get("text/html", "")) and "svg" in page for data in shown)


def test_the_manuals_first_example_runs(tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    command("events", "hcal", "--raw", "-o", tmp_path / "sample")
    command("-c", example, program=sys.executable, cwd=tmp_path)
    assert "PASS" in (tmp_path / "check.html").read_text()
    assert "<input>" in (tmp_path / "mahi/tb/origin.txt").read_text()
