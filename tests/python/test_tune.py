"""The search for cheap widths."""

import json
import tomllib

import pandas as pd
from support import ROOT, Sample


def tune(sample, tmp_path, *words, status=0):
    outputs = ["-o", tmp_path / "design.toml", "--json", tmp_path / "tune.json"]
    done = sample.command("tune", sample.raw, *outputs, *words, status=status)
    return json.loads((tmp_path / "tune.json").read_text()), done


def test_wider_bounds_give_a_cheaper_design_that_meets_them_elsewhere(tmp_path):
    for kernel in ["hcal", "ecal"]:
        bounds = ["--tolerance", ROOT / f"examples/{kernel}-tenfold.toml"]
        tuned, other = (
            Sample.make(kernel, tmp_path / f"{kernel}{seed}", "--count=16", f"--seed={seed}")
            for seed in [1, 2]
        )
        result, _ = tune(tuned, tmp_path, *bounds)
        before, after = (result[name]["estimate"] for name in ["start", "chosen"])
        assert min(after[cost] / before[cost] for cost in ["lut", "dsp"]) <= 0.8
        assert min(result["tuning_rows"], result["validation_rows"]) > 3000
        design = ["--design", tmp_path / "design.toml"]
        other.command("crosscheck", other.raw, *design, *bounds)
        other.command("crosscheck", other.raw, *design, status=1)


def test_pinned_keys_stay(ecal, tmp_path):
    (tmp_path / "pins.toml").write_text("weight_bits = 29\ncapacity = 512\n")
    result, _ = tune(ecal, tmp_path, "--design", tmp_path / "pins.toml", "--pin=fine_samples=true")
    text = (tmp_path / "design.toml").read_text()
    design = tomllib.loads(text)
    assert (design["weight_bits"], design["capacity"], design["fine_samples"]) == (29, 512, True)
    assert (text.count("Pinned."), design["version"]) == (2, 2)
    assert {trial["parameters"]["weight_bits"] for trial in result["trials"]} == {29}


def test_ranges_are_seen_within_what_is_proven(sample, tmp_path):
    pins = (
        ["wide_bits=27", "narrow_bits=18", "pass_cap=128", "timing_band=3"]
        if sample.kernel == "hcal"
        else []
    )
    result, done = tune(sample, tmp_path, *(f"--pin={pin}" for pin in pins))
    assert "range proven" in done.stdout
    assert len(result["signals"]) > 5
    for signal in result["signals"]:
        assert signal["proven"][0] <= signal["seen"][0] <= signal["seen"][1] <= signal["proven"][1]
        assert signal["bits_used"] <= signal["bits"]
    if sample.kernel == "tpc":
        digits = pd.read_csv(sample.table)
        assert result["signals"][0]["seen"][1] == digits[digits.time_frame % 2 == 0].charge.max()


def test_a_tolerance_out_of_reach_writes_no_design(ecal, tmp_path):
    _, done = tune(ecal, tmp_path, "--tolerance=exact", status=1)
    assert "meets the tolerance" in done.stdout
    assert not (tmp_path / "design.toml").exists()


def test_one_event_cannot_validate(tmp_path):
    sample = Sample.make("ecal", tmp_path, "--count=1")
    done = sample.command("tune", sample.raw, "-o", tmp_path / "design.toml", status=2)
    assert "two events or more" in done.stderr
