"""Conditions that are read once and changed in memory."""

import shutil

import numpy as np
import pandas as pd
import pulsegate
import pytest
from support import assert_same_columns


def held(sample, **options):
    return pulsegate.Conditions(sample.kernel, sample.options["conditions"], **options)


def test_they_serve_every_job_without_their_files(sample, tmp_path):
    own = sample.copy(tmp_path / "sample")
    conditions = held(own)
    shutil.rmtree(own.options["conditions"])
    assert_same_columns(own.run(conditions=conditions), sample.run())
    assert_same_columns(own.unpack(conditions=conditions), sample.unpack())
    assert own.crosscheck(conditions=conditions).passed
    trace = pulsegate.trace(own.kernel, own.raw, **own.options | {"conditions": conditions})
    assert "agree throughout" in repr(trace)
    assert conditions.changed == [] and "gain" in conditions._repr_html_()


def test_each_job_has_its_own_settings(hcal):
    conditions, late = held(hcal), {"mean_time": 3}
    assert_same_columns(hcal.run(conditions=conditions, set=late), hcal.run(set=late))
    assert_same_columns(hcal.run(conditions=conditions), hcal.run())


@pytest.mark.parametrize("backend", ["reference", "float", "fixed"])
def test_a_change_takes_effect_in_its_channel_and_in_its_copy_alone(hcal, backend):
    original = held(hcal)
    before = hcal.run(conditions=original, backend=backend)
    detid = before["detid"][before["energy"].argmax()]
    changed = original.copy()
    changed["response_correction"][changed["detid"] == detid] *= 2
    assert (changed.changed, original.changed) == (["response_correction"], [])
    after = hcal.run(conditions=changed, backend=backend)
    expected = before["energy"] * np.where(before["detid"] == detid, 2, 1)
    assert after["energy"] == pytest.approx(expected, abs=1e-5)
    assert_same_columns(hcal.run(conditions=original, backend=backend), before)


def test_a_change_is_that_of_the_file(ecal, tpc, tmp_path):
    for sample, file, name in [(ecal, "crystals.csv", "intercalib"), (tpc, "pad_gain.csv", "gain")]:
        conditions, edited = held(sample), sample.copy(tmp_path / sample.kernel)
        table = pd.read_csv(edited.options["conditions"] / file, dtype=str)
        table.assign(**{name: "1.25"}).to_csv(edited.options["conditions"] / file, index=False)
        conditions[name] = 1.25
        assert_same_columns(sample.run(conditions=conditions), edited.run())
        size = "energy" if sample is ecal else "charge"
        assert not np.array_equal(sample.run()[size], edited.run()[size])


def test_a_change_reaches_the_hardware_and_the_report(ecal, tmp_path):
    conditions = held(ecal)
    pulsegate.generate("ecal", tmp_path / "before", conditions=conditions, target="hls")
    conditions["intercalib"] *= 1.5
    pulsegate.generate("ecal", tmp_path / "after", conditions=conditions, target="hls")
    tables = [sorted((tmp_path / name / "tables").rglob("*.*")) for name in ["before", "after"]]
    assert any(a.read_bytes() != b.read_bytes() for a, b in zip(*tables, strict=True))
    assert "changed in memory: intercalib" in ecal.crosscheck(conditions=conditions)._repr_html_()


def test_a_bad_change_is_refused_with_its_place(hcal, tpc):
    conditions = held(hcal)
    for name, value, cause in [
        ("detid", 5, "cannot be changed"),
        ("gain", [1, 2, 3], "`gain`: could not broadcast"),
        ("quality", 0.5, "`quality`: Cannot cast"),
    ]:
        with pytest.raises(pulsegate.RefusedError, match=cause):
            conditions[name] = value
    with pytest.raises(KeyError, match="there are detid, gain"):
        conditions["gains"] = 1
    with pytest.raises(pulsegate.RefusedError, match="are for hcal, not tpc"):
        tpc.run(conditions=conditions)
    for sample, name, value, cause in [
        (hcal, "gain", np.nan, "row 7: `gain` is not finite"),
        (hcal, "quality", -1, "row 7: `quality` is -1"),
        (tpc, "gain", 2.5, "the gain 2.5 is not from 0 to 2"),
    ]:
        conditions = held(sample)
        conditions[name][7] = value
        with pytest.raises(pulsegate.RefusedError, match=cause):
            sample.run(conditions=conditions)


def test_among_intervals_one_set_is_changed(hcal, tmp_path):
    own = hcal.copy(tmp_path / "sample")
    folder = own.options["conditions"]
    shutil.copy(folder / "Gains.txt", folder / "DumpGains_Run2.txt")
    (folder / "Gains.txt").rename(folder / "DumpGains_Run1.txt")
    assert_same_columns(own.run(conditions=held(own)), own.run())
    with pytest.raises(pulsegate.RefusedError, match="load them with `run`"):
        held(own)["gain"]
    conditions = held(own, run=2)
    conditions["gain"] *= 2
    doubled = own.run(own.table, conditions=conditions, run=2)["energy_m0"]
    assert np.array_equal(doubled, 2 * hcal.run()["energy_m0"])
    with pytest.raises(pulsegate.RefusedError, match="the job also needs"):
        own.run(conditions=conditions)
