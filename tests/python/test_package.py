"""What the wheel ships besides the functions, and the example notebook."""

import re
import sys
from importlib.metadata import distribution

import nbformat
import pytest
from nbclient import NotebookClient
from support import ROOT, command

USAGE = """
import pathlib, pulsegate, pulsegate.dask
digis = pulsegate.unpack("hcal", pathlib.Path("a.raw"), conditions="c")
hits = pulsegate.run("hcal", [digis, "b.raw"], set={"mean_time": 1}, threads=2)
total: float = hits["energy"].sum()
passed: bool = pulsegate.dask.crosscheck("hcal", ["a.raw"], backend="rtl").passed
sample = pulsegate.events("hcal", "sample", pileup=200, energy=(2, 20))
held = pulsegate.Conditions("hcal", sample.conditions)
held["gain"] *= 2
pulsegate.trace("hcal", sample.input, conditions=held, ieta=1, iphi=2, depth=3).save("fit.svg")
found: bool = pulsegate.tune("ecal", "a.raw").passed and pulsegate.merge(["a.json"]).passed
luts: int = pulsegate.estimate("hcal")["lut"] + pulsegate.synth("tpc", family="ecp5").json["lut"]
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
    assert lines == [13, 14, 15], found.stdout


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Runs an example notebook, with these lines after its parameters. Gives what it shows."""
    for name in ["IPYTHONDIR", "JUPYTER_DATA_DIR", "MPLCONFIGDIR"]:
        monkeypatch.setenv(name, str(tmp_path / name))

    def run(name, parameters=""):
        notebook = nbformat.read(ROOT / f"examples/{name}.ipynb", as_version=4)
        for cell in notebook.cells:
            if "parameters" in cell.metadata.get("tags", []):
                cell.source += f"\n{parameters}"
        NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return [output.get("data", output) for output in outputs]

    return run


def test_the_notebook_goes_from_a_raw_file_to_a_plot(execute):
    shown = execute("raw_to_plot")
    assert any("image/png" in data for data in shown)
    assert any("PASS" in (page := data.get("text/html", "")) and "svg" in page for data in shown)


def test_the_study_says_what_widths_cost_and_save(execute):
    shown = execute("widths_and_resolution", "EVENTS, WIDTHS = 4, [(27, 18), (18, 11)]")
    assert any("image/png" in data for data in shown)
    assert any("residual / error" in data.get("text/html", "") for data in shown)
    printed = "".join(data.get("text", "") for data in shown)
    fixed, own, dsps, luts = map(float, re.findall(r"([\d.]+)%", printed)[:4])
    assert "The smallest design, lean-18-11" in printed
    assert 5 < own < 30 and fixed == pytest.approx(own, rel=0.05) and dsps > 5 and luts > 15


def test_the_manuals_first_example_runs(tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    command("events", "hcal", "--raw", "-o", tmp_path / "sample")
    command("-c", example, program=sys.executable, cwd=tmp_path)
    assert "PASS" in (tmp_path / "check.html").read_text()
    assert "<input>" in (tmp_path / "mahi/tb/origin.txt").read_text()
