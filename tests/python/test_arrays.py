"""Columns out, and columns in."""

import pickle
import re

import awkward as ak
import numpy as np
import pandas as pd
import pulsegate
import pyarrow as pa
import pytest
from support import Sample, assert_equals_file, assert_same_columns, command, shared

# Raw data has them, and its digis do not.
RUNS = ["run", "lumi"]


def test_no_library_copies_a_column(sample):
    table = sample.run()
    frame, records, converted = pd.DataFrame(table, copy=False), ak.Array(table), table.to_pandas()
    for name, column in table.items():
        if name == "status":
            continue
        # The engine's own vector lies under it.
        assert not column.flags.owndata and column.flags.c_contiguous
        if isinstance(column, np.ma.MaskedArray):
            continue
        assert np.shares_memory(column, frame[name].to_numpy())
        assert np.shares_memory(column, ak.to_numpy(records[name]))
        assert np.shares_memory(column, ak.to_numpy(table.to_awkward()[name]))
        assert np.shares_memory(column, converted[name].to_numpy())


def test_words_are_not_copied_either(hcal):
    digis = hcal.unpack()
    assert digis["words"].shape == (digis.rows, 9) and not digis["words"].flags.owndata
    assert np.shares_memory(digis["words"], digis.to_awkward().words.layout.content.data)
    assert np.shares_memory(digis["words"], digis.to_pandas()["words"][3])


STATUS_COLUMNS = {
    "table": lambda hits: hits["status"],
    "frame": lambda hits: pd.DataFrame(hits)["status"],
    "frame without a copy": lambda hits: pd.DataFrame(hits, copy=False)["status"],
    "to_pandas": lambda hits: hits.to_pandas()["status"],
    "awkward": lambda hits: ak.Array(hits)["status"],
    "to_awkward": lambda hits: hits.to_awkward()["status"],
}


@pytest.mark.parametrize("form", STATUS_COLUMNS)
def test_text_and_flags_are_right_in_every_library(form):
    bits, flag = np.array([0, 64, 1, 65, 0, 2], np.uint8), pulsegate.Status
    labels = [flag(code).name.lower() for code in range(256)]
    status = STATUS_COLUMNS[form](pulsegate.Table({"status": pulsegate.Codes(bits, labels)}, {}))
    for found, expected in [
        (status == "ok", bits == 0),
        (status != "ok", bits != 0),
        (status == "below_threshold|imprecise", bits == 65),
        (status == flag.OK, bits == 0),
        (flag.BAD_CHANNEL != status, bits != 2),
        (status & flag.IMPRECISE, bits & 64),
        (status & (flag.BAD_CHANNEL | flag.IMPRECISE), bits & 66),
        (status & ~flag.IMPRECISE, bits & 3),
        ((status & flag.IMPRECISE) == flag.IMPRECISE, bits >= 64),
    ]:
        assert np.asarray(found).tolist() == expected.tolist()


def test_a_status_is_bits_that_compare_with_text(hcal):
    hits = pickle.loads(pickle.dumps(hcal.run()))
    status, expected = hits["status"], hits.summary["status"]
    assert 0 < expected["ok"] < hits.rows
    assert (status == "ok").sum() == (status == pulsegate.Status.OK).sum() == expected["ok"]
    assert np.isin(status, ["ok", "bad_channel"]).sum() == expected["ok"] + expected["bad_channel"]
    assert (status[::-1] != "ok").sum() == hits.rows - expected["ok"]
    assert (hits.to_pandas()["status"] == "ok").sum() == expected["ok"]
    assert (pd.DataFrame(hits)["status"] == "ok").sum() == (status == 0).sum() == expected["ok"]
    assert (pd.DataFrame(hits)[["status"]] == pulsegate.Status.OK)["status"].sum() == expected["ok"]
    assert np.array_equal(status & 1, status.codes & 1) and (status & 1).any()
    for bit in pulsegate.Status:
        assert status.labels[bit] == bit.name.lower()
    assert len(pulsegate.Status) == len(expected)
    with pytest.raises(ValueError, match="`good` is no label"):
        _ = status == "good"


def structured(table):
    fields = [(name, c.dtype.newbyteorder(">"), c.shape[1:]) for name, c in table.items()]
    array = np.ma.zeros(table.rows, fields)
    for name, column in table.items():
        array[name] = column
    return array if any(map(np.ma.is_masked, table.values())) else array.data


FORMS = {
    "table": lambda table: table,
    "pickled": lambda table: pickle.loads(pickle.dumps(table)),
    "lists": lambda table: {name: column.tolist() for name, column in table.items()},
    "structured": structured,
    "pandas": lambda table: table.to_pandas(),
    "awkward": lambda table: table.to_awkward(),
    "awkward with gaps": ak.Array,
    "arrow": lambda table: pa.Table.from_pandas(table.to_pandas()),
}


@pytest.mark.parametrize("form", FORMS)
def test_unpacked_columns_give_the_raw_files_results(sample, form):
    assert_same_columns(sample.run(FORMS[form](sample.unpack())), sample.run(), ignoring=RUNS)


def test_a_data_frame_of_the_commands_table_is_read(sample):
    assert_same_columns(sample.run(pd.read_csv(sample.table)), sample.run(sample.table))


def test_a_byte_array_is_a_file(sample):
    assert_same_columns(sample.run(np.fromfile(sample.raw, np.uint8)), sample.run())


def test_ecal_hits_and_times_are_columns(ecal, tmp_path):
    times = pd.read_csv(ecal.options["event_times"])
    assert_same_columns(ecal.run(event_times=times), ecal.run())

    command("events", "ecal", "--hits", "--channels=100", "-o", tmp_path)
    hits, conditions = pd.read_csv(tmp_path / "hits.csv"), tmp_path / "conditions"
    expected = pulsegate.run("ecal", tmp_path / "hits.csv", conditions=conditions)
    hits["amplitude"] = hits["amplitude"].astype(np.float32)
    assert_same_columns(pulsegate.run("ecal", hits, conditions=conditions), expected)
    hits.loc[3, "amplitude"] = np.nan
    with pytest.warns(pulsegate.PulsegateWarning):
        assert (pulsegate.run("ecal", hits, conditions=conditions)["status"] == "invalid")[3]


@pytest.mark.parametrize("form", FORMS)
def test_digis_of_several_lengths_keep_their_words(form, tmp_path):
    cases = [shared(f"vectors/hcal/{name}") for name in ["hpd_run2", "ten_samples"]]
    files = [next(case.glob("digis.csv*")) for case in cases]
    command("unpack", "hcal", *files, "-o", tmp_path / "digis.csv")
    digis = pulsegate.unpack("hcal", files)
    assert np.ma.is_masked(digis["words"])
    assert_equals_file(pulsegate.unpack("hcal", FORMS[form](digis)), tmp_path / "digis.csv")


def test_no_rows_give_no_rows(sample):
    nothing = {name: column[:0] for name, column in sample.unpack().items()}
    with pytest.warns(pulsegate.PulsegateWarning, match=f"<input> holds no {sample.kernel} data"):
        table = sample.run(nothing)
    assert table.rows == len(table.to_pandas()) == len(table.to_awkward()) == 0


def changed(array, row, value):
    array = array.astype(type(value))
    array[row] = value
    return array


@pytest.mark.parametrize(
    ("kernel", "name", "change", "message"),
    [
        ("hcal", "detid", lambda c: c[1:], r": `detid` has \d+ rows, but `event` has \d+"),
        (
            "hcal",
            "detid",
            lambda c: c.astype("f4"),
            r", row 0: detid `\d+` has lost its last digits",
        ),
        ("hcal", "detid", lambda c: changed(c, 5, -1), ", row 5: detid `-1` is out of range"),
        ("hcal", "detid", lambda c: c.astype("c8"), ": `detid` has the dtype complex64"),
        (
            "hcal",
            "event",
            lambda c: changed(c, 2, 0.5),
            ", row 2: event `0.5` is not a whole number",
        ),
        ("hcal", "event", lambda c: changed(c, 2, np.nan), ", row 2: event `NaN` is not a whole"),
        ("hcal", "event", lambda c: np.ma.masked_all(len(c), int), ", row 0: event is empty"),
        ("hcal", "event", lambda c: 1, ": `event` is one value, not a column"),
        ("hcal", "words", lambda c: c.T, r": `words` has 9 rows, but `event` has \d+"),
        ("hcal", "words", lambda c: c[:, 0], r", row 0: words `\d+` is one number, not a list"),
        ("hcal", "words", lambda c: c[:, :, None], ": `words` has 3 dimensions"),
        ("hcal", "words", lambda c: c / 2, ": `words` has lists of float64, not of 16-bit"),
        ("hcal", "words", lambda c: changed(c, 7, 65536), ": `words` has 65536 in row 7"),
        (
            "ecal",
            "time",
            lambda c: c.astype(float),
            r", row 0: time `\d+` has lost its last digits",
        ),
        ("tpc", "charge", lambda c: changed(c, 4, 0.3), ", row 4: charge `0.3` is not a multiple"),
        ("tpc", "sector", lambda c: changed(c, 4, 36), ", row 4: "),
    ],
)
def test_a_bad_column_is_refused_with_its_place(samples, kernel, name, change, message):
    sample: Sample = samples[kernel]
    digis = sample.unpack()
    digis[name] = change(digis[name])
    with pytest.raises(pulsegate.RefusedError, match=f"^<input>{message}"):
        sample.run(digis)


def test_other_mistakes_with_columns_are_named(hcal, tpc):
    digis = hcal.unpack()
    assert_same_columns(hcal.run(digis | {"when": np.zeros(digis.rows, "M8[s]")}), hcal.run(digis))
    digis["wrds"] = digis.pop("words")
    with pytest.raises(pulsegate.RefusedError, match="<input 1>: no column `words`; is `wrds`"):
        hcal.run([hcal.raw, digis])
    with pytest.raises(TypeError, match=re.escape("not an array of uint16 with the shape (3, 9)")):
        hcal.run(digis["wrds"][:3])
    doubled = {name: column[[0, 1, 0]] for name, column in tpc.unpack().items()}
    with pytest.raises(pulsegate.RefusedError, match="row 2: row 0 has a digit in the same cell"):
        tpc.run(doubled)
