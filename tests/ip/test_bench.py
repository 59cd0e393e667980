"""The self-checking bench of a generated folder."""

import re

import pytest
from support import (
    KERNELS,
    SMALL,
    assert_notices_spoiled_vectors,
    generate,
    make,
    run,
    sample,
    sources,
)


@pytest.mark.parametrize("kernel", KERNELS)
def test_default_design_passes_and_its_lint_is_silent(kernel, tmp_path):
    folder = generate(kernel, tmp_path / "ip")
    assert make(folder, "lint") == ""
    assert not any("lint_off WIDTH" in source.read_text() for source in sources(folder))
    assert "PASS" in make(folder, "test")


@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_spoiled_vectors_fail(simulator, tmp_path):
    folder = generate("ecal", tmp_path / "ip", "--bench-beats", 20, design=SMALL["ecal"])
    assert "PASS: 20 beats" in make(folder, "test", f"SIM={simulator}")
    assert_notices_spoiled_vectors(folder, f"SIM={simulator}")


def test_input_in_two_regions_swaps_the_banks_under_a_path_with_a_space(tmp_path, monkeypatch):
    (tmp_path := tmp_path / "my work").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    options = sample("tpc", tmp_path / "in", "--count", 1, "--channels", 2400, "--occupancy", 0.1)
    folder = generate("tpc", tmp_path / "ip", *options, design=SMALL["tpc"])
    assert "from the start of digits.csv" in (folder / "tb/origin.txt").read_text()
    assert "in 2 events, under 2 sets of tables" in make(folder, "test")


def test_data_sheet_has_the_measured_rate_and_latency(tmp_path):
    options = sample("ecal", tmp_path / "in", "--count", 20, "--channels", 64)
    folder = generate("ecal", tmp_path / "ip", *options, design=SMALL["ecal"])
    log = make(folder, "test", "SIM=icarus", "STALLS=0")
    beats, _, _, cycles, latency = map(int, re.findall(r"\d+", log))
    assert beats == len(options[-1].read_text().splitlines()) - 1
    sheet = (folder / "README.md").read_text()
    assert "One beat every 1 cycle" in sheet and cycles == beats - 1 + latency
    assert f"**Latency:** {latency} cycles from port to port" in sheet
    assert re.search(rf"^cycle +0 +1 +2 +3 +\.\.\. +{latency} ", sheet, re.MULTILINE)


def test_data_sheets_latency_holds_with_frames_back_to_back(tmp_path):
    """Row 97 is in a region that has the most beats."""
    rows = [f"{frame},0,97,5,11,50\n" for frame in range(3)]
    (tmp_path / "in.csv").write_text("time_frame,sector,row,pad,time,charge\n" + "".join(rows))
    options = ["--input", tmp_path / "in.csv", "--set", "fragment_length=17"]
    folder = generate("tpc", tmp_path / "ip", *options, design="lanes = 20\nnoisy_bins = 9")
    log = make(folder, "test", "SIM=icarus", "STALLS=0")
    beats, frames, _, cycles, latency = map(int, re.findall(r"\d+", log))
    assert frames == 3 and cycles == beats - 1 + latency
    assert f"**Latency:** {latency} cycles from port to port" in (folder / "README.md").read_text()


def test_unknown_simulator_is_refused(tmp_path):
    log = make(generate("ecal", tmp_path / "ip"), "test", "SIM=other", status=None)
    assert "SIM is verilator or icarus" in log


def test_fusesoc_runs_the_bench_and_the_lint(tmp_path):
    """YAML would read this name as a switch."""
    folder = generate("ecal", tmp_path / "my ip", "--name", "on", design=SMALL["ecal"])
    config = tmp_path / "fusesoc.conf"
    config.write_text(f"[main]\ncache_root = {tmp_path}/cache\n")
    fusesoc = ["fusesoc", "--config", config, "--cores-root", folder, "run", "--target"]
    assert "PASS" in run(*fusesoc, "sim", "pulsegate:ip:on", cwd=tmp_path)
    run(*fusesoc, "lint", "pulsegate:ip:on", cwd=tmp_path)
