"""The HLS C++ under g++: on AMD's integers and streams, and as a plain emulator."""

import re

import pytest
from support import (
    AP_HEADERS,
    KERNELS,
    SMALL,
    assert_notices_spoiled_vectors,
    generate,
    make,
    run,
    sample,
)

STRICT = "CXXFLAGS=-Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"

# Mahi's events are longer than its blocks, and the TPC's frames reach two regions.
RECIPES = {
    "hcal": ["--count", 2, "--channels", 700, "--occupancy", 1],
    "ecal": ["--count", 4, "--channels", 500],
    "tpc": ["--count", 1, "--channels", 2400, "--occupancy", 0.2],
}


def generate_on_data(kernel, folder, design=None):
    options = sample(kernel, folder / "in", *RECIPES[kernel])
    options += ["--target", "hls", "--bench-beats", 4000]
    return generate(kernel, folder / "hls", *options, design=design)


@pytest.mark.parametrize("kernel", KERNELS)
def test_both_top_functions_give_the_bits_of_the_model(kernel, tmp_path):
    folder = generate_on_data(kernel, tmp_path)
    assert make(folder, "test", "test-kernel", f"HLS_INCLUDE={AP_HEADERS}").count("PASS") == 2


@pytest.mark.parametrize(
    "kernel, design", [("hcal", None), ("ecal", None), ("tpc", "lanes = 2"), ("tpc", "lanes = 7")]
)
def test_emulator_needs_no_vendor_header_and_is_clean(kernel, design, tmp_path):
    folder = generate_on_data(kernel, tmp_path, design)
    strict = STRICT.split(" -fsanitize")[0] if kernel == "hcal" else STRICT
    assert "PASS" in make(folder, "test-emulator", strict)


@pytest.mark.parametrize("target", ["hls", "verilog"])
def test_noisy_pads_are_masked_in_frames_longer_and_shorter_than_the_check(target, tmp_path):
    bins = [(0, time) for time in range(30)] + [(1, time) for time in range(8)]
    noise = [f"{frame},0,0,{9 + frame},{time},{20 + time % 3}" for frame, time in bins]
    rows = ["time_frame,sector,row,pad,time,charge", *noise[:30], "0,0,0,40,29,50", *noise[30:]]
    (tmp_path / "digits.csv").write_text("\n".join(rows) + "\n")
    options = [
        "--target",
        target,
        "--input",
        tmp_path / "digits.csv",
        "--set",
        "fragment_length=20",
    ]
    folder = generate("tpc", tmp_path / "ip", *options, design="lanes = 19\nnoisy_bins = 14")
    beats = (folder / "tb/expected.hex").read_text().split()
    assert sum(int(beat[1:], 16) != 0 for beat in beats) == 1
    goal = ["test-emulator", STRICT] if target == "hls" else ["test", "SIM=icarus"]
    assert "PASS" in make(folder, *goal)


def test_spoiled_vectors_fail_under_a_path_with_a_space(tmp_path):
    folder = generate("ecal", tmp_path / "my hls", "--target", "hls", design=SMALL["ecal"])
    (tmp_path / "my headers").symlink_to(AP_HEADERS)
    assert_notices_spoiled_vectors(folder, f"HLS_INCLUDE={tmp_path}/my headers")
    launches = folder / "tb/launches.hex"
    good = launches.read_text().rstrip()
    for text, complaint in [(f"{good[:-1]}{int(good[-1], 16) ^ 1:x}", "of item"), ("", "empty")]:
        launches.write_text(text)
        assert complaint in make(folder, "test-kernel", f"HLS_INCLUDE={AP_HEADERS}", status=None)
    assert "set HLS_INCLUDE" in make(folder, "clean", "test", "XILINX_HLS=", status=None)


def test_example_builds_beside_another_design_and_has_no_globals(tmp_path):
    folder = generate_on_data("ecal", tmp_path)
    other = generate("tpc", tmp_path / "tpc", "--target", "hls")
    example = re.search(r"```cpp(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1]
    (tmp_path / "user.cpp").write_text(f"""{example}
        #include <cstdio>
        #include "pulsegate_tpc_emulator.hpp"
        int main(int, char **arguments) try {{
            std::printf("%zu results", reconstruct(arguments[1], {{{{}}, {{}}, {{}}}}).size());
        }} catch (const std::runtime_error &error) {{ std::puts(error.what()); }}""")
    includes = [f"-I{folder}/include", f"-I{other}/include"]
    run("g++", "-std=c++14", *includes, "-o", "user", "user.cpp", cwd=tmp_path)
    image = folder / "tables/conditions.hex"
    assert run(tmp_path / "user", image) == "3 results"
    assert "does not name the design" in run(tmp_path / "user", folder / "tb/control.hex")
    image.write_text(image.read_text() + "00000000 00000001\n")
    assert "of the table image is not valid" in run(tmp_path / "user", image)
    symbols = run("objdump", "--syms", "--demangle", tmp_path / "user")
    assert "pulsegate_ecal::" in symbols
    assert not re.search(r"\.(data|bss)\s.*pulsegate_", symbols)


def test_the_multifit_gives_the_bits_of_the_model(tmp_path):
    recipe = ["--count", 1, "--channels", 300, "--pileup", 60, "--set", "amplitude_method=multifit"]
    options = sample("ecal", tmp_path / "in", *recipe)
    folder = generate("ecal", tmp_path / "hls", *options, "--target", "hls")
    assert "PASS" in make(folder, "test-emulator")
