"""The functions give what the command line gives."""

import html
import json
import pickle
import re
import sys
import tomllib
import warnings
from pathlib import Path

import pulsegate
import pytest
from support import Sample, assert_equals_file, assert_same_columns, command, counts, shared

BACKENDS = ["reference", "float", "fixed", "rtl", "opencl-fixed", "opencl-float"]


@pytest.mark.parametrize("backend", BACKENDS[:3])
def test_run_gives_the_commands_rows_and_summary(sample, backend, tmp_path):
    rows, summary = tmp_path / "rows.csv", tmp_path / "summary.json"
    sample.command("run", sample.raw, "--backend", backend, "-o", rows, "--summary", summary)
    table = sample.run(backend=backend)
    assert table.rows > 100 and table.is_clean
    assert_equals_file(table, rows)
    assert counts(table.summary) == counts(summary)


@pytest.mark.parametrize("backend", BACKENDS[3:])
def test_the_other_backends_take_arrays(ecal, backend, tmp_path):
    ecal.command("run", ecal.raw, "--backend", backend, "-o", tmp_path / "rows.csv")
    table = ecal.run(ecal.unpack(), backend=backend)
    assert_equals_file(table, tmp_path / "rows.csv")
    assert table.summary["backend"] == backend
    assert ("cycles" if backend == "rtl" else "device") in table.summary


def test_unpack_gives_the_commands_rows(sample, tmp_path):
    sample.command("unpack", sample.raw, "-o", tmp_path / "digis.csv")
    assert_equals_file(sample.unpack(), tmp_path / "digis.csv")


def test_an_output_is_the_commands_file(hcal, tmp_path):
    table = hcal.run(output=tmp_path / "hits.csv", amplitudes=True)
    assert table == {} and table.summary["items"] > 0
    expected = hcal.command("run", hcal.raw, "--amplitudes").stdout
    assert (tmp_path / "hits.csv").read_text() == expected
    hcal.unpack(output=tmp_path / "digis.csv")
    assert (tmp_path / "digis.csv").read_text() == hcal.command("unpack", hcal.raw).stdout


def test_clusters_come_in_memory_or_in_a_file(tpc, tmp_path):
    peaks, clusters = tmp_path / "peaks.csv", tmp_path / "clusters.csv"
    tpc.run(output=peaks, clusters=clusters)
    table = tpc.run(clusters=True)
    assert table.clusters.rows > 0
    assert_equals_file(table, peaks)
    assert_equals_file(table.clusters, clusters)
    with pytest.raises(pulsegate.RefusedError, match="clusters is a path where"):
        tpc.run(clusters=clusters)


def test_settings_are_python_values(hcal, ecal, tmp_path):
    rows = tmp_path / "rows.csv"
    hcal.command("run", hcal.raw, "--set=mean_time=1.5", "--set=applyTimeSlew=false", "-o", rows)
    assert_equals_file(hcal.run(set={"mean_time": 1.5, "applyTimeSlew": False}), rows)
    assert_equals_file(hcal.run(set=["mean_time=1.5", "applyTimeSlew=false"]), rows)
    changed = {"channel_status_to_be_excluded": ["kDAC", 14], "mode": "portable"}
    settings = ecal.crosscheck(set=changed).json["settings"]
    assert (len(settings["channel_status_to_be_excluded"]), settings["mode"]) == (2, "portable")


def test_inputs_are_lists_patterns_or_bytes(hcal, tmp_path, monkeypatch):
    for name in ["b.raw", "a.raw"]:
        (tmp_path / name).write_bytes(hcal.raw.read_bytes())
    twice = hcal.run([str(hcal.raw), hcal.raw.read_bytes()])
    assert twice.rows == 2 * hcal.run().rows
    assert_same_columns(hcal.run(str(tmp_path / "*.raw")), twice)
    assert_same_columns(hcal.run(tmp_path.glob("*.raw")), twice)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert_same_columns(hcal.run("~/*.raw"), twice)
    with hcal.raw.open("rb") as file:
        assert_same_columns(hcal.run(file), hcal.run())


def test_a_crosscheck_is_the_commands(sample, tmp_path):
    outputs = ["--json", tmp_path / "a.json", "--report", tmp_path / "a.html"]
    printed = sample.command("crosscheck", sample.raw, "--thresholds=2,3", *outputs).stdout
    check = pickle.loads(pickle.dumps(sample.crosscheck(thresholds=(2, 3))))
    assert check.passed and check and check.is_clean
    assert f"{check}\n" == printed
    assert check.json == json.loads((tmp_path / "a.json").read_text())
    for ending in ["json", "html"]:
        check.save(tmp_path / f"b.{ending}")
        assert (tmp_path / f"b.{ending}").read_text() == (tmp_path / f"a.{ending}").read_text()
    [page] = re.findall(r'srcdoc="([^"]*)"', check._repr_html_())
    assert html.unescape(page) == (tmp_path / "a.html").read_text()


def test_a_crosscheck_against_columns_finds_a_changed_row(sample):
    results = sample.run(backend="reference")
    for form in [results, results.to_pandas().sample(frac=1, random_state=1)]:
        assert sample.crosscheck(backend="reference", against=form, tolerance="exact").passed
    values = results["charge" if sample.kernel == "tpc" else "energy"]
    values[values.argmax()] *= 2
    check = sample.crosscheck(backend="reference", against=results, tolerance="exact")
    assert not check.passed and not check
    assert "FAIL" in repr(check)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.parametrize("target", ["verilog", "hls", "opencl"])
def test_generate_writes_the_commands_folder(target, tmp_path):
    folder = tmp_path / "ip"
    printed = command("generate", "ecal", "--target", target, "--capacity=64", "-o", folder).stdout
    expected = contents(folder.rename(tmp_path / "earlier"))
    assert pulsegate.generate("ecal", folder, target=target, capacity=64) + "\n" == printed
    assert contents(folder) == expected


def test_generate_takes_its_bench_from_arrays(ecal, tmp_path):
    pulsegate.generate("ecal", tmp_path / "a", input=ecal.raw, **ecal.options)
    pulsegate.generate("ecal", tmp_path / "b", input=ecal.unpack(), **ecal.options)
    one, other = (contents(tmp_path / name) for name in "ab")
    for name in ["tb/input.hex", "tb/expected.hex"]:
        assert one[Path(name)] == other[Path(name)] != b""


@pytest.mark.parametrize(
    "options",
    [
        {"backend": "flaot"},
        {"set": "mean_tme=1"},
        {"set": "mean_time=500"},
        {"conditions": "nowhere"},
        {"backend": "rtl", "simulator": "verilater"},
        {"backend": "fixed", "capacity": 2},
        {"backend": "opencl-float", "device": "no such device"},
        {"output": "hits.xlsx"},
    ],
    ids=str,
)
def test_a_refusal_has_the_commands_message(hcal, options):
    with pytest.raises(pulsegate.RefusedError) as refusal:
        hcal.run(**options)
    words = [f"--{name}={value}" for name, value in (hcal.options | options).items()]
    assert len(str(refusal.value)) > 20
    assert f": {refusal.value}\n" in command("run", "hcal", hcal.raw, *words, status=2).stderr
    assert type(pickle.loads(pickle.dumps(refusal.value))) is pulsegate.RefusedError


def test_a_full_disk_stops_the_job(hcal):
    with pytest.raises(pulsegate.StoppedError, match="/dev/full: No space left"):
        hcal.run(output="/dev/full")


def test_a_binary_that_crashes_the_runtime_is_refused(ecal, tmp_path):
    pulsegate.generate("ecal", tmp_path, target="opencl", device=0)
    binary = min(tmp_path.glob("*.bin"))
    binary.write_bytes(binary.read_bytes()[:200])
    with pytest.raises(pulsegate.RefusedError, match=binary.name):
        ecal.run(backend="opencl-fixed", binary=binary)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"condition": "x"}, TypeError, "unknown option `condition`; did you mean `conditions`?"),
        ({"summary": "x"}, TypeError, "use the result's `summary`"),
        ({"threads": "two"}, TypeError, "threads: 'str' object"),
        ({"threads": 0}, pulsegate.RefusedError, "invalid value '0' for '--threads"),
        ({"run": -1}, pulsegate.RefusedError, "invalid value '-1' for '--run"),
        ({"clusters": True}, pulsegate.RefusedError, "--clusters is for tpc"),
        ({"inputs": []}, pulsegate.RefusedError, "no input is given"),
        ({"inputs": 7}, TypeError, "<input> must be a path, named columns, or a file's bytes"),
    ],
)
def test_bad_usage_is_named(hcal, options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        hcal.run(**options)


def test_damage_is_a_warning_at_the_callers_line(hcal):
    with pytest.warns(pulsegate.PulsegateWarning) as heard:
        table = pulsegate.run("hcal", hcal.raw.read_bytes()[:-100], **hcal.options)
    assert not table.is_clean and table.summary["damaged"] == {"truncated": 1}
    place, total = heard
    assert str(place.message).startswith("<input>, byte ")
    assert (total.category, str(total.message)) == (pulsegate.DamageWarning, "damaged: truncated 1")
    assert place.filename == total.filename == __file__


def test_every_fault_has_the_commands_outcome(tmp_path, monkeypatch):
    checked = 0
    for folder in sorted(path for path in shared("faults").iterdir() if path.is_dir()):
        fault = tomllib.loads((folder / "fault.toml").read_text())
        if fault["command"] != "run":
            continue
        monkeypatch.chdir(folder)
        path, *words = fault["args"]
        options = {n[2:].replace("-", "_"): v for n, v in zip(words[::2], words[1::2], strict=True)}
        rows = tmp_path / "rows.csv"
        done = command("run", fault["kernel"], *fault["args"], "-o", rows, status=None)
        with warnings.catch_warnings(record=True, action="always") as heard:
            try:
                table = pulsegate.run(fault["kernel"], path, **options)
            except pulsegate.RefusedError as error:
                assert done.stderr.endswith(f"error: {error}\n"), folder
            else:
                assert_equals_file(table, rows)
                assert done.returncode == (0 if table.is_clean else 3), folder
        said = re.findall("^warning: (.*)", done.stderr, re.MULTILINE)
        assert [str(w.message) for w in heard if w.category is not pulsegate.DamageWarning] == said
        checked += 1
    assert checked > 30


def test_the_wheel_installs_the_command(hcal):
    installed = Path(sys.executable).with_name("pulsegate")
    assert command("--version", program=installed).stdout == f"pulsegate {pulsegate.__version__}\n"
    expected = hcal.command("run", hcal.raw).stdout
    assert hcal.command("run", hcal.raw, program=installed).stdout == expected
    assert "missing.raw" in hcal.command("run", "missing.raw", program=installed, status=2).stderr


def test_a_kernel_needs_nothing_but_its_registry_line(tmp_path):
    example = Sample.make("example", tmp_path / "in", "--channels", 50)
    example.command("run", example.raw, "-o", tmp_path / "hits.csv")
    assert_equals_file(example.run(), tmp_path / "hits.csv")
    assert example.crosscheck().passed
