"""One channel's values, fixed beside float."""

import json

import pandas as pd
import pytest


def selection(sample, tmp_path):
    """The options for the largest result of the last event, and that result."""
    sample.command("run", sample.raw, "--backend=fixed", "-o", tmp_path / "hits.csv")
    rows = pd.read_csv(tmp_path / "hits.csv")
    if sample.kernel == "tpc":
        keys, value = ["time_frame", "sector", "row", "pad", "time"], "charge"
    else:
        keys, value = ["event", "detid"], "energy"
    row = rows[rows[keys[0]] == rows[keys[0]].max()][value].idxmax()
    return [f"--{key.replace('_', '-')}={rows[key][row]}" for key in keys], value, rows[value][row]


def test_it_ends_in_the_result_of_run(sample, tmp_path):
    options, name, value = selection(sample, tmp_path)
    done = sample.command("trace", sample.raw, *options, "--json", tmp_path / "trace.json")
    assert done.stdout.endswith("agree throughout.\n")
    steps = json.loads((tmp_path / "trace.json").read_text())["steps"]
    last = [reading for reading in steps[-1]["readings"] if reading["name"] == name][-1]
    assert last["fixed"] == value
    assert last["float"]["value"] == pytest.approx(value, rel=1e-3)
    assert len(sample.command("trace", sample.raw, *options, "--all").stdout) > len(done.stdout)


def test_names_show_their_block(hcal, tmp_path):
    done = hcal.command("trace", hcal.raw, *selection(hcal, tmp_path)[0], "--json", tmp_path / "t")
    setup = json.loads((tmp_path / "t").read_text())["steps"][0]["readings"]
    assert [reading["block"] for reading in setup if reading["name"] == "y3"] == ["front.samples"]
    assert "  front.samples.y3 " in done.stdout


def test_it_marks_where_a_capped_fit_parts(hcal, tmp_path):
    (tmp_path / "capped.toml").write_text("pass_cap = 1")
    options = [*selection(hcal, tmp_path)[0], "--design", tmp_path / "capped.toml"]
    printed = hcal.command("trace", hcal.raw, *options).stdout
    assert "saturated or in doubt: capped" in printed
    assert "first part at amplitude0, in iteration" in printed.splitlines()[-1]


def test_the_waveform_carries_the_result(sample, tmp_path):
    options, name, value = selection(sample, tmp_path)
    sample.command("trace", sample.raw, *options, "--backend=rtl", cwd=tmp_path)
    head, changes = (tmp_path / "trace.vcd").read_text().split("$enddefinitions")
    results = head.split("module m_axis")[1].split("$upscope")[0]
    wires = [line.split() for line in results.splitlines() if line.startswith("$var")]
    codes = {wire[3] for wire in wires if wire[4].endswith(name)}
    vectors = [line.split() for line in changes.splitlines() if line.startswith("b")]
    seen = {int(bits[1:], 2) for bits, code in vectors if code in codes}
    assert value * 2 ** (4 if sample.kernel == "tpc" else 24) in seen
    assert {"hcal": " accepted ", "ecal": " log_correction ", "tpc": "_is_peak "}[
        sample.kernel
    ] in head


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--event=999", "nothing at event 999"),
        ("--detid=5", "nothing at detid 5"),
        ("--backend=float", "float is not one"),
        ("--vcd=x.vcd", "needs --backend rtl"),
        ("--sector=1 --row=1 --pad=1 --time=1", "this kernel takes --detid"),
    ],
)
def test_refusals_name_their_cause(hcal, words, cause):
    assert cause in hcal.command("trace", hcal.raw, *words.split(), status=2).stderr
