"""Each kernel's ports under cocotbext-axi, an AXI implementation that is not ours."""

import pytest
from support import ON_ICARUS, SMALL, generate, run_cocotb, sample, sources

# Options of `events`, and the most beats.
DATA = {
    "hcal": (["--count", 3, "--channels", 8, "--occupancy", 1], 24),
    "ecal": (["--count", 6, "--channels", 64, "--occupancy", 0.9], 300),
    "tpc": (["--count", 1, "--channels", 1200, "--occupancy", 0.3], 800),
}


def put_a_crystal_out_of_range(table):
    """Its hits are then counted as imprecise."""
    rows = [line.split(",") for line in table.read_text().splitlines()]
    rows[1][rows[0].index("time_calib")] = "1e9"
    table.write_text("".join(",".join(row) + "\n" for row in rows))


@pytest.mark.parametrize("kernel", ON_ICARUS)
def test_ports(kernel, tmp_path):
    recipe, beats = DATA[kernel]
    folders = {}
    for seed, name in enumerate(["FIRST", "SECOND"], 1):
        options = sample(kernel, tmp_path / f"in{seed}", "--seed", seed, *recipe)
        if kernel == "ecal":
            put_a_crystal_out_of_range(options[1] / "crystals.csv")
        options += ["--name", "ip", "--bench-beats", beats]
        folders[name] = generate(kernel, tmp_path / name, *options, design=SMALL[kernel])
    assert run_cocotb("ports", "ip", sources(folders["FIRST"]), tmp_path, folders) == 7
