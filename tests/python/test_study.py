"""`events`, `trace`, `tune`, `synth` and `merge` give what the commands give."""

import json
import pickle

import numpy as np
import pandas as pd
import pulsegate
import pytest
from support import assert_equals_file, command


def files(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("kernel", "options", "words"),
    [
        (
            "hcal",
            {"pileup": 140.5, "noise": 2, "energy": (2, 20), "spectral_index": 0, "seed": 3},
            "--pileup 140.5 --noise 2 --energy 2,20 --spectral-index 0 --seed 3",
        ),
        (
            "ecal",
            {"pileup": np.int64(0), "time_shift": -2, "time_spread": 0.5, "energy": 7, "raw": True},
            "--pileup 0 --time-shift -2 --time-spread 0.5 --energy 7 --raw",
        ),
        ("ecal", {"hits": True, "set": {"mode": "portable"}}, "--hits --set mode=portable"),
        ("tpc", {"occupancy": 0.01, "raw_only": True}, "--occupancy 0.01 --raw-only"),
    ],
)
def test_events_are_the_commands(kernel, options, words, tmp_path):
    command("events", kernel, "--count=2", "--channels=50", *words.split(), "-o", tmp_path / "a")
    sample = pulsegate.events(kernel, tmp_path / "<b>", count=2, channels=50, **options)
    assert files(sample.folder) == files(tmp_path / "a")
    read = {"conditions": sample.conditions, "config": sample.config}
    for data in {sample.input, sample.raw or sample.input}:
        hits = pulsegate.run(kernel, data, event_times=sample.event_times, **read)
        assert hits.summary["items"] == sample.rows > 0
    assert "simulated" in sample._repr_html_() and "<b>" not in sample._repr_html_()


def test_events_refuses_in_the_commands_words(tmp_path):
    with pytest.raises(pulsegate.RefusedError, match="--pileup must be from 0 to 1000"):
        pulsegate.events("hcal", tmp_path, pileup=-5)
    with pytest.raises(pulsegate.RefusedError, match="a range such as 2,20"):
        pulsegate.events("hcal", tmp_path, energy=[1, 2, 3])
    with pytest.raises(TypeError, match="count"):
        pulsegate.events("hcal", tmp_path, count="many")


def test_truth_is_a_file_or_columns_and_gives_a_table(sample, tmp_path):
    truth = sample.folder / "truth.csv"
    sample.command("crosscheck", sample.raw, "--truth", truth, "--json", tmp_path / "check.json")
    figures = json.loads((tmp_path / "check.json").read_text())["truth"]
    expected = pd.DataFrame(figures["by_energy"] or figures["by_charge"]).astype(float)
    assert len(expected) > 4
    for given in [truth, pd.read_csv(truth)]:
        found = sample.crosscheck(truth=given).truth.to_pandas().astype(float)
        pd.testing.assert_frame_equal(found, expected.fillna({"high": np.inf}))
    assert sample.crosscheck(backend="float").truth is None


@pytest.mark.parametrize("name", ["run", "unpack"])
def test_coordinates_are_the_commands(ecal, name, tmp_path):
    ecal.command(name, ecal.raw, "--coordinates", "-o", tmp_path / "table.csv")
    table = getattr(ecal, name)(coordinates=True)
    assert_equals_file(table, tmp_path / "table.csv")
    assert np.array_equal(table["subdetector"] == "EE", table["ieta"].mask)


def test_a_trace_is_the_commands_and_draws_itself(sample, tmp_path):
    outputs = ["--plot", tmp_path / "a.svg", "--json", tmp_path / "a.json"]
    printed = sample.command("trace", sample.raw, "--event=2", *outputs).stdout
    trace = pulsegate.trace(sample.kernel, sample.raw, event=2, **sample.options)
    trace = pickle.loads(pickle.dumps(trace))
    assert f"{trace}\n" == printed and len(trace.text(all=True)) > len(printed)
    for ending in ["svg", "json"]:
        trace.save(tmp_path / f"b.{ending}")
        assert (tmp_path / f"b.{ending}").read_text() == (tmp_path / f"a.{ending}").read_text()
    assert trace.svg in trace._repr_html_()
    with pytest.raises(pulsegate.RefusedError, match="can be saved as .json or .svg"):
        trace.save(tmp_path / "trace.vcd")


def test_a_trace_takes_a_row_of_a_table(hcal):
    hits, digis = hcal.run(coordinates=True), hcal.unpack()
    row = {name: column[hits["energy"].argmax()] for name, column in hits.items()}

    def trace(*names):
        return pulsegate.trace("hcal", digis, **{name: row[name] for name in names}, **hcal.options)

    by_id = trace("event", "detid")
    assert by_id.json == trace("event", "subdetector", "ieta", "iphi", "depth").json
    assert f"detid {row['detid']}" in by_id.json["title"]


def test_a_tuning_is_the_commands(ecal, tmp_path):
    pins = {"weight_bits": 20, "response_bits": 26, "fine_samples": True}
    words = [f"--pin={key}={str(value).lower()}" for key, value in pins.items()]
    printed = ecal.command("tune", ecal.raw, *words, "-o", tmp_path / "a.toml").stdout
    tuning = pulsegate.tune("ecal", ecal.raw, pin=pins, output=tmp_path / "b.toml", **ecal.options)
    assert tuning.passed and f"{tuning}\n" == printed
    assert tuning.design == (tmp_path / "a.toml").read_text() == (tmp_path / "b.toml").read_text()
    tuning.save(tmp_path / "b.html")
    assert (tmp_path / "b.html").read_text() == (tmp_path / "a.html").read_text()
    assert "srcdoc" in tuning._repr_html_()
    with pytest.raises(pulsegate.RefusedError, match="both input and output"):
        tuning.save(ecal.options["config"])

    estimate = pulsegate.estimate("ecal", design=tmp_path / "b.toml")
    assert estimate == tuning.json["chosen"]["estimate"]
    assert estimate["lut"] < pulsegate.estimate("ecal")["lut"]


def test_a_synthesis_is_near_its_estimate(tmp_path):
    (tmp_path / "small.toml").write_text("lanes = 2")
    result = pulsegate.synth("tpc", design=tmp_path / "small.toml", threads=1)
    estimate = pulsegate.estimate("tpc", design=tmp_path / "small.toml")
    assert result.json["estimate"] == estimate and result.json["dsp"] == estimate["dsp"] > 0
    assert f"<td>{result.json['lut']}</td>" in result._repr_html_()
    with pytest.raises(pulsegate.RefusedError, match="on xcup"):
        pulsegate.estimate("tpc", family="ecp5")


def test_merged_parts_are_the_whole(hcal, tmp_path):
    digis, truth = pd.read_csv(hcal.table), hcal.folder / "truth.csv"
    first, second = [
        hcal.crosscheck(part, truth=truth) for _, part in digis.groupby(digis.event > 9)
    ]
    second.save(tmp_path / "second.json")
    merged, whole = (
        pulsegate.merge([first, tmp_path / "second.json"]),
        hcal.crosscheck(digis, truth=truth),
    )
    assert merged.passed and merged.is_clean and merged.summary["items"] == len(digis)
    assert repr(merged) == repr(whole) == repr(pulsegate.merge(first, second))
    assert merged.json["comparison"] == whole.json["comparison"]
    with pytest.raises(pulsegate.RefusedError, match="result 1: the results differ in their back"):
        pulsegate.merge(first, hcal.crosscheck(backend="float"))
    with pytest.raises(pulsegate.RefusedError, match="no result is given"):
        pulsegate.merge()
