"""A real scheduler, with two worker processes on loopback."""

import gzip
import os
import random
import shutil
import signal
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import pandas as pd
import pulsegate
import pulsegate.dask
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, get_task_stream
from support import PATIENCE, Sample, assert_same_columns, counts, shared, wait_until

SMALL = 4000


def start_cluster(folder):
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=folder,
        scheduler_kwargs={"dashboard": False},
    )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("workers")) as cluster, Client(cluster) as client:
        yield client


def run(sample, files, client, **options):
    options = {"part_bytes": SMALL} | sample.options | options
    return pulsegate.dask.run(sample.kernel, files, client, **options)


def crosscheck(sample, files, client, **options):
    options = {"part_bytes": SMALL} | sample.options | options
    return pulsegate.dask.crosscheck(sample.kernel, files, client, **options)


def assert_same(found, expected):
    assert_same_columns(found, expected)
    assert counts(found.summary) == counts(expected.summary)


def written(path, data):
    path.write_bytes(data)
    return path


def all_forms(sample, folder):
    zipped = [
        written(folder / f"{path.name}.gz", gzip.compress(path.read_bytes()))
        for path in [sample.raw, sample.table]
    ]
    return [sample.raw, sample.table, *zipped]


def test_every_kind_of_file_is_cut_and_joins_exactly(sample, client, tmp_path):
    for path in all_forms(sample, tmp_path):
        result = run(sample, path, client)
        assert result.parts >= 4, path
        assert result.is_clean and not result.failures
        assert_same(result, sample.run(path))


def test_files_of_several_kinds_join_exactly(sample, client, tmp_path, monkeypatch):
    all_forms(sample, tmp_path)
    monkeypatch.chdir(tmp_path)
    files = [sample.table, f"{sample.raw.name}.gz", "table.parquet"]
    sample.unpack(output=files[2])
    assert_same(run(sample, files, client, backend="fixed"), sample.run(files, backend="fixed"))
    check, expected = crosscheck(sample, files, client, part_bytes=30_000), sample.crosscheck(files)
    assert check.passed and check.parts > len(files)
    assert check.json == expected.json
    assert check._repr_html_() == expected._repr_html_()


def test_stored_tables_are_cut_and_join_exactly(sample, client, tmp_path):
    for path in [tmp_path / "table.parquet", tmp_path / "table.root"]:
        sample.unpack(output=path)
        assert_same(run(sample, path, client), sample.run(path))


@pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")
@pytest.mark.parametrize("name", ["local_run_qie11/run.root", "edm_zstd/event.root"])
def test_the_experiments_files_give_what_they_give_on_one_machine(name, hcal, client):
    path = shared(f"cases/real/{name}")
    assert_same(run(hcal, path, client), hcal.run(path))


def test_a_file_in_one_part_gives_the_commands_json(hcal, client, tmp_path, monkeypatch):
    monkeypatch.chdir(hcal.folder)
    hcal = Sample("hcal", Path("."))
    check = crosscheck(hcal, hcal.raw, client, part_bytes=None)
    check.save(tmp_path / "check.json")
    expected = hcal.command("crosscheck", hcal.raw, "--json=-").stdout
    assert (check.parts, (tmp_path / "check.json").read_text()) == (1, expected)


def test_conditions_switch_as_on_one_machine(hcal, client, tmp_path):
    hcal = hcal.copy(tmp_path / "sample")
    digis = pd.read_csv(hcal.table)
    digis.assign(run=1, lumi=digis["event"] // 15).to_csv(hcal.table, index=False)
    interval = '[[interval]]\nname = "{0}"\nfirst_run = 1\nlast_run = 1\n'
    interval += "first_lumi = {0}\nlast_lumi = {0}\n"
    listing = "version = 1\n" + "".join(interval.format(lumi) for lumi in range(3))
    (hcal.options["conditions"] / "intervals.toml").write_text(listing)
    for _ in ["from the workers", "from the checkpoint"]:
        result = run(hcal, hcal.table, client, checkpoint=tmp_path / "parts")
        assert result["conditions"].labels == ("0", "1", "2")
        assert_same(result, hcal.run(hcal.table))


def test_a_table_as_people_save_it_is_cut_between_its_rows(hcal, client, tmp_path):
    header, *rows = hcal.table.read_text().splitlines()
    rows = [f'{row},"a note\n{row},x\nof three lines"\r\n# a comment' for row in rows]
    text = "\n".join(["\ufeffA title", f"{header},note", *rows])
    for encoding in ["utf-8", "utf-16-le"]:
        path = written(tmp_path / f"{encoding}.csv", text.encode(encoding))
        result = run(hcal, path, client)
        assert result.parts >= 4
        assert_same(result, hcal.run(hcal.table))


def spoiled(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at, length = chance.randrange(len(data)), chance.choice([1, 8, 500, 9000])
        data[at : at + chance.choice([length, length, length, 0])] = chance.randbytes(length)
    return bytes(data[: chance.choice([len(data), chance.randrange(len(data) // 2, len(data))])])


@pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")
def test_damage_is_counted_once(sample, client, tmp_path):
    chance, data = random.Random(1), sample.raw.read_bytes()
    files = [written(tmp_path / f"{n}.raw", spoiled(data, chance)) for n in range(12)]
    files.append(written(tmp_path / "late.raw", b"\xff" * 99 + data))
    files.append(written(tmp_path / "cut.raw.gz", gzip.compress(data)[:-3000]))
    if sample.kernel != "tpc":
        # The header of version 1, with a promise of more than there is.
        header = b"RAW_0001\x18\0\0\0\1\0\0\0" + (len(data) + 999).to_bytes(8, "little")
        files.append(written(tmp_path / "promise.raw", 2 * (header + data)))
    with pytest.warns(pulsegate.DamageWarning):
        result = run(sample, files, client, part_bytes=12_000)
    assert result.parts > 2 * len(files) and len(result.summary["damaged"]) > 1
    assert_same(result, sample.run(files))


@pytest.mark.filterwarnings("ignore::pulsegate.PulsegateWarning")
def test_the_damaged_test_vectors_join_exactly(client):
    files = sorted(shared("faults").glob("hcal_*/events.raw"))
    conditions = shared("vectors/hcal/raw_run3/conditions")
    result = pulsegate.dask.run("hcal", files, client, conditions=conditions, part_bytes=1)
    good = [path for path in files if str(path) not in result.failures]
    assert result.parts > 2 * len(good) > 10
    assert_same(result, pulsegate.run("hcal", good, conditions=conditions))


def test_a_bad_file_is_reported_and_the_rest_is_done(sample, client, tmp_path):
    lines = sample.table.read_text().splitlines()
    lines[-9] = lines[-9].rpartition(",")[0] + ",oops"
    bad = [
        tmp_path / "missing.raw",
        written(tmp_path / "noise.raw", random.Random(1).randbytes(5000)),
        written(tmp_path / "late.csv", "\n".join(lines).encode()),
    ]
    files = [*bad[:2], sample.raw, bad[2], sample.table]
    with pytest.warns(pulsegate.dask.FailedFileWarning) as heard:
        result = run(sample, files, client)
    with pytest.warns(pulsegate.dask.FailedFileWarning):
        check = crosscheck(sample, files, client, part_bytes=50_000)
    assert_same(result, sample.run([sample.raw, sample.table]))
    expected = sample.crosscheck([sample.raw, sample.table]).json
    assert expected["passed"] and "3 input(s) left out" in repr(check)
    assert check.json == expected | {"passed": False, "left_out": sorted(check.failures.values())}
    assert not result.is_clean and not check.is_clean and "missing.raw" in repr(check)
    assert list(result.failures) == list(map(str, bad)) and len(heard) == len(bad)
    for path in bad:
        with pytest.raises(pulsegate.RefusedError) as refusal:
            sample.run(path)
        assert result.failures[str(path)] == check.failures[str(path)] == str(refusal.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "flaot"}, "^unknown backend"),
        ({"conditions": "/nowhere"}, "^/nowhere: No such file"),
        ({"set": {"mean_time": 500}}, "mean_time must be from"),
        ({"part_bytes": 0}, "part_bytes=0 is out of range"),
        ({"output": "hits.csv"}, "the name must have one"),
    ],
)
def test_what_would_fail_every_file_is_raised(hcal, client, options, message):
    with pytest.raises(pulsegate.RefusedError, match=message):
        run(hcal, hcal.raw, client, **options)


def test_no_good_file_or_a_doubled_one_is_refused(hcal, client, tmp_path):
    with pytest.raises(pulsegate.RefusedError, match="missing.raw: No such file"):
        run(hcal, ["missing.raw"], client)
    with pytest.raises(pulsegate.RefusedError, match="would be counted twice"):
        crosscheck(hcal, [hcal.raw, hcal.raw], client)
    copy = written(tmp_path / "copy.raw", hcal.raw.read_bytes())
    with pytest.raises(pulsegate.RefusedError, match="copy.raw would be counted twice"):
        crosscheck(hcal, [hcal.raw, copy], client, part_bytes=None)


def test_each_input_is_checked_against_its_own_results(tpc, client, tmp_path):
    files, results = [tpc.raw, tpc.table], [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, output in zip(files, results, strict=True):
        tpc.run(path, output=output)
    check = crosscheck(tpc, files, client, against=results)
    assert check.passed and check.json["rows"] == tpc.run(files).rows
    results[1].write_text("".join(results[1].read_text().splitlines(keepends=True)[:-1]))
    assert not crosscheck(tpc, files, client, against=results).passed
    with pytest.raises(pulsegate.RefusedError, match="1 results files for 2 inputs"):
        crosscheck(tpc, files, client, against=results[0])


def test_a_rerun_does_only_what_is_missing_or_changed(hcal, client, tmp_path):
    hcal, folder = hcal.copy(tmp_path / "sample"), tmp_path / "parts"

    def rerun(files=(hcal.raw, hcal.table), **options):
        result = run(hcal, files, client, checkpoint=folder, part_bytes=20_000, **options)
        assert_same(result, hcal.run(files, **options))
        return result

    of_raw = rerun([hcal.raw]).parts
    first = rerun()
    assert first.reused == of_raw < first.parts
    with get_task_stream(client) as stream:
        assert rerun(threads=2).reused == first.parts
    assert stream.data == []

    stored = sorted(folder.iterdir(), key=lambda path: path.stat().st_size)
    stored[-1].unlink()
    stored[-2].write_bytes(stored[-2].read_bytes()[:-50])
    assert rerun().reused == first.parts - 2

    hcal.table.write_text("".join(hcal.table.read_text().splitlines(keepends=True)[:-1]))
    assert rerun().reused == of_raw
    assert rerun(backend="fixed").reused == rerun(set={"mean_time": 1}).reused == 0
    hcal.options["config"].write_text("ts4_thresh = 5")
    assert rerun().reused == 0
    gains = hcal.options["conditions"] / "RespCorrs.txt"
    lines = gains.read_text().splitlines()
    gains.write_text("".join(f"{line.rpartition(' ')[0]} 1.5\n" for line in lines))
    assert rerun().reused == 0


def test_a_crosscheck_is_resumed_too(ecal, client, tmp_path):
    first, second = (crosscheck(ecal, ecal.raw, client, checkpoint=tmp_path) for _ in range(2))
    assert (first.reused, second.reused) == (0, first.parts)
    assert second.json == ecal.crosscheck().json
    assert crosscheck(ecal, ecal.raw, client, checkpoint=tmp_path, tolerance="edge").reused == 0


def test_workers_write_an_output_in_parts(hcal, client, tmp_path):
    pattern = tmp_path / "hits/*.parquet"
    hcal.run(output=tmp_path / "whole.parquet")
    result = run(hcal, hcal.raw, client, output=pattern)
    assert result == {} and result.files == sorted(pattern.parent.glob(pattern.name))
    result.files[3].unlink()
    assert run(hcal, hcal.raw, client, output=pattern).reused == result.parts - 1
    expected = pd.read_parquet(tmp_path / "whole.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(pattern.parent), expected)
    with pytest.warns(pulsegate.PulsegateWarning, match=f"matches {result.parts} other files"):
        run(hcal, hcal.raw, client, output=pattern, backend="fixed")


class Saboteur(WorkerPlugin):
    """Acts when a worker is about to start its fifth task."""

    def __init__(self, action):
        self.action, self.started = action, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing"
        if finish == "executing" and self.started == 5:
            self.action()


@pytest.fixture
def by_value():
    """Workers cannot import this file."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


def test_a_worker_reads_the_conditions_once(hcal, client, tmp_path, by_value):
    """They vanish once both workers have begun, while most parts are still to be done."""
    sample = Sample.make("hcal", tmp_path / "sample", "--count=200", "--channels=100")
    expected, conditions = sample.run(), sample.options["conditions"]

    def meet():
        (tmp_path / f"{os.getpid()}.here").touch()
        deadline = time.monotonic() + PATIENCE
        while len(list(tmp_path.glob("*.here"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        shutil.rmtree(conditions, ignore_errors=True)

    client.register_plugin(Saboteur(meet), name="saboteur")
    try:
        result = run(sample, sample.raw, client)
    finally:
        client.unregister_worker_plugin("saboteur")
    assert result.parts > 20 and not conditions.exists()
    assert len(list(tmp_path.glob("*.here"))) == 2
    assert_same(result, expected)


def test_a_worker_that_is_killed_in_mid_run_costs_nothing(hcal, tmp_path, by_value):
    def freeze_one():
        try:
            (tmp_path / "victim").symlink_to(str(os.getpid()))
        except FileExistsError:
            return
        os.kill(os.getpid(), signal.SIGSTOP)

    with start_cluster(tmp_path) as cluster, Client(cluster) as client:
        client.register_plugin(Saboteur(freeze_one))
        with ThreadPoolExecutor() as pool, warnings.catch_warnings(action="error"):
            job = pool.submit(crosscheck, hcal, hcal.raw, client, checkpoint=tmp_path / "parts")
            wait_until((tmp_path / "victim").is_symlink)
            assert not job.done()
            os.kill(int(os.readlink(tmp_path / "victim")), signal.SIGKILL)
            check = job.result(PATIENCE)
    assert not check.failures and check.json == hcal.crosscheck().json
