"""Parquet and ROOT files, as pyarrow and uproot read them."""

import awkward
import numpy as np
import pandas as pd
import pulsegate
import pyarrow.parquet
import pytest
import uproot
from support import Sample, assert_same_columns


def from_parquet(path):
    return pyarrow.parquet.read_table(path).to_pydict()


def from_root(path):
    with uproot.open(path) as file:
        tree = file["pulsegate"]
        assert tree.classname == "TTree"
        return {branch.name: branch.array().tolist() for branch in tree.branches}


READERS = {"parquet": from_parquet, "root": from_root}


def assert_equals_text(columns, path):
    texts = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert list(columns) == list(texts)
    for name, values in columns.items():
        for value, field in zip(values, texts[name], strict=True):
            if field == "":
                assert value is None or value == 0 or np.isnan(value), name
            elif isinstance(value, list):
                assert value == [int(word, 16) for word in field.split()]
            elif isinstance(value, float):
                assert value in (float(field), float(np.float32(field))), name
            else:
                assert str(value) == field, name


@pytest.mark.parametrize("ending", READERS)
@pytest.mark.parametrize("words", ["run", "run --backend=fixed", "unpack"])
def test_a_file_holds_what_the_csv_does(sample, words, ending, tmp_path):
    name, *options = words.split()
    for end in ["csv", ending]:
        sample.command(name, sample.raw, *options, "-o", tmp_path / f"table.{end}")
    columns = READERS[ending](tmp_path / f"table.{ending}")
    assert len(next(iter(columns.values()))) > 100
    assert_equals_text(columns, tmp_path / "table.csv")


def test_a_dropped_hit_has_no_time(ecal, tmp_path):
    for ending in READERS:
        ecal.command("run", ecal.raw, "-o", tmp_path / f"hits.{ending}")
    table, tree = (read(tmp_path / f"hits.{ending}") for ending, read in READERS.items())
    dropped = [status == "dropped" for status in table["status"]]
    assert any(dropped)
    assert [time is None for time in table["time"]] == dropped == list(np.isnan(tree["time"]))


def test_long_and_empty_tables(tmp_path):
    long = Sample.make("ecal", tmp_path, "--count=300", "--channels=1000", "--occupancy=1")
    (tmp_path / "empty.csv").write_text("event,time,detid,samples\n")
    long.command("run", long.raw, "-o", tmp_path / "hits.csv")
    expected = pd.read_csv(tmp_path / "hits.csv")
    for ending, read in READERS.items():
        long.command("run", long.raw, "-o", tmp_path / f"hits.{ending}")
        columns = read(tmp_path / f"hits.{ending}")
        for name in ["event", "detid", "status"]:
            assert columns[name] == list(expected[name])
        long.command("run", tmp_path / "empty.csv", "-o", tmp_path / f"none.{ending}")
        assert read(tmp_path / f"none.{ending}")["energy"] == []
    assert pyarrow.parquet.read_metadata(tmp_path / "hits.parquet").num_row_groups > 1


@pytest.mark.parametrize("ending", READERS)
def test_a_refusal_leaves_the_earlier_file(hcal, ending, tmp_path):
    spoiled, output = tmp_path / "digis.csv", tmp_path / f"hits.{ending}"
    spoiled.write_text(hcal.table.read_text() + "61,one,3,,b000\n")
    output.write_text("earlier")
    hcal.command("run", spoiled, "-o", output, status=2)
    assert output.read_text() == "earlier"
    assert ".gz" in hcal.command("run", hcal.table, "-o", f"{output}.gz", status=2).stderr


def as_lists(frame):
    """With a digi's words as numbers."""
    words = [name for name in ["words", "samples"] if name in frame]
    lists = {name: [[int(x, 16) for x in row.split()] for row in frame[name]] for name in words}
    return {name: awkward.Array(lists.get(name, frame[name].to_numpy())) for name in frame}


def to_pandas_parquet(frame, path):
    frame.to_parquet(path, compression="zstd", row_group_size=300)


def to_arrow_parquet(frame, path):
    table = pyarrow.table({name: column.tolist() for name, column in as_lists(frame).items()})
    pyarrow.parquet.write_table(table, path, data_page_version="2.0")


def to_rntuple(frame, path):
    with uproot.recreate(path, compression=uproot.LZ4(1)) as file:
        file.mkrntuple("table", as_lists(frame))


def to_tree(frame, path):
    columns = as_lists(frame)
    with uproot.recreate(path, compression=uproot.LZMA(1)) as file:
        tree = file.mktree("folder/table", {name: rows.type for name, rows in columns.items()})
        for start in range(0, len(frame), 500):
            tree.extend({name: rows[start : start + 500] for name, rows in columns.items()})


@pytest.mark.parametrize("write", [to_pandas_parquet, to_arrow_parquet, to_rntuple, to_tree])
def test_other_programs_tables_are_input_and_results(sample, write, tmp_path):
    expected = sample.run(sample.table, backend="reference")
    write(pd.read_csv(sample.table), tmp_path / "input")
    assert_same_columns(sample.run(tmp_path / "input", backend="reference"), expected)
    numbers = expected.to_pandas().select_dtypes("number")
    write(numbers, tmp_path / "results")
    check = sample.crosscheck(backend="reference", against=tmp_path / "results", tolerance="exact")
    assert check.passed and check.json["rows"] == expected.rows


def test_python_has_the_commands_guards(hcal, tmp_path):
    hcal = hcal.copy(tmp_path / "sample")
    (tmp_path / "link.json").symlink_to(hcal.table)
    for work, cause in [
        (lambda: hcal.run(output=hcal.folder / "conditions/Gains.txt"), "table of the conditions"),
        (lambda: hcal.unpack(hcal.table, output=hcal.raw), "holds raw data"),
        (lambda: hcal.crosscheck(hcal.table).save(tmp_path / "link.json"), "input and output"),
        (lambda: hcal.crosscheck(simulator="icarus"), "--simulator has no effect"),
        (lambda: hcal.run(event_times=hcal.table), "--event-times is for ecal"),
    ]:
        with pytest.raises(pulsegate.RefusedError, match=cause):
            work()
