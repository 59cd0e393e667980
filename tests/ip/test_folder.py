"""What `generate --target verilog` writes, short of simulating it."""

import csv
import re

import pytest
from support import KERNELS, PULSEGATE, SMALL, contents, generate, run, sample, sources


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("target", ["verilog", "hls"])
def test_generating_again_from_its_design_file_gives_identical_bytes(kernel, target, tmp_path):
    options = sample(kernel, tmp_path / "in", "--count", 2, "--channels", 100)
    own = ["--target", target, "--name", "ip", "--family", "intel", "--clock", 120.5]
    first = generate(kernel, tmp_path / "first", *options, *own, "--bench-beats", 90)
    second = generate(kernel, tmp_path / "second", *options, "--design", first / "design.toml")
    assert contents(first) == contents(second)
    for path, text in contents(first).items():
        assert not re.search(rb"@[A-Z_]+@", text), f"{path} has a blank that was not filled"


def test_two_designs_coexist(tmp_path):
    one = generate("ecal", tmp_path / "one", "--name", "barrel", design=SMALL["ecal"])
    other = generate("ecal", tmp_path / "other", "--name", "endcap", "--capacity", 32)
    benches = [one / "tb/barrel_tb.v", other / "tb/endcap_tb.v"]
    run("iverilog", "-o", tmp_path / "both", *benches, *sources(one), *sources(other))
    headers = ["-include", one / "include/barrel.h", other / "include/endcap.h"]
    run("gcc", "-fsyntax-only", "-Werror", *headers)


def test_generating_over_a_folder_leaves_only_the_users_files_behind(tmp_path):
    options = sample("ecal", tmp_path / "in", "--channels", 10)
    folder = generate("ecal", tmp_path / "ip", "--name", "old", *options)
    (folder / "rtl/mine.v").write_text("module mine; endmodule\n")
    left = set(contents(generate("ecal", folder))) - set(contents(generate("ecal", tmp_path / "b")))
    assert {str(path) for path in left} == {"rtl/mine.v"}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("compiler", ["gcc -std=c11", "g++ -std=c++11 -x c++"])
def test_header_agrees_with_the_data_sheet(kernel, compiler, tmp_path):
    folder = generate(kernel, tmp_path / "ip", "--name", "ip")
    claims = []
    for section in re.split(r"^#+ ", (folder / "README.md").read_text(), flags=re.MULTILINE):
        title = section.split("\n")[0].strip("`")
        if title.endswith(" beat"):
            side = title.split()[0].lower()
            claims.append(f"sizeof(ip_{side}) * IP_LANES == IP_{side.upper()}_BEAT_BYTES")
            for low, field in re.findall(r"^\| \d+:(\d+) \| `(\w+)`", section, re.MULTILINE):
                claims.append(f"8 * offsetof(ip_{side}, {field}) == {low}")
        steps = re.findall(r"(0x\w+) for each", section)
        row = f"({', '.join('1' for _ in steps)})" if steps else ""
        prefix = {"Registers": "", "Counters": "counter_"}.get(title, f"{title}_")
        for address, word in re.findall(r"^\| (0x\w+) \| `(\w+)`", section, re.MULTILINE):
            claims.append(f"IP_{(prefix + word).upper()}{row} == {' + '.join([address, *steps])}")
    assert len(claims) > 15
    source = tmp_path / "claims.c"
    lines = ["#include <assert.h>", "#include <stddef.h>", '#include "ip.h"']
    source.write_text("\n".join(lines + [f'static_assert({claim}, "");' for claim in claims]))
    warnings = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    run(*compiler.split(), "-fsyntax-only", *warnings, "-I", folder / "include", source)


@pytest.mark.parametrize("kernel", ["hcal", "ecal"])
def test_tables_and_channel_map_are_those_that_the_bench_uses(kernel, tmp_path):
    options = sample(kernel, tmp_path / "in", "--channels", 2100, "--count", 1)
    folder = generate(kernel, tmp_path / "ip", *options)
    assert "capacity = 4096" in (folder / "design.toml").read_text()
    image = (folder / "tables/conditions.hex").read_text()
    assert image.splitlines()[1:] == (folder / "tb/control.hex").read_text().splitlines()[:-1]
    alone = generate(kernel, tmp_path / "alone", *options[:-2])
    assert contents(alone / "tables") == contents(folder / "tables")

    high, low = re.search(r"(\d+):(\d+) \| `slot`", (folder / "README.md").read_text()).groups()
    beats = (int(line, 16) for line in (folder / "tb/input.hex").open())
    slots = [beat % (2 << int(high)) >> int(low) for beat in beats]
    rows = csv.DictReader((folder / "tables/channels.csv").open())
    places = {row["detid"]: int(row["slot"]) for row in rows}
    assert slots == [places[digi["detid"]] for digi in csv.DictReader(options[-1].open())]


def test_settings_change_the_tables_and_not_the_hardware(tmp_path):
    conditions = sample("ecal", tmp_path / "in", "--channels", 10)[:2]
    one = generate("ecal", tmp_path / "one", *conditions)
    other = generate("ecal", tmp_path / "other", *conditions, "--set", "mode=portable")
    assert contents(one / "rtl") == contents(other / "rtl")
    assert contents(one / "tables") != contents(other / "tables")


def test_run_picks_the_interval(tmp_path):
    conditions = sample("hcal", tmp_path / "in", "--channels", 10)[:2]
    (conditions[1] / "intervals.toml").write_text("version = 1\n[[interval]]\nfirst_run = 7\n")
    command = [PULSEGATE, "generate", "hcal", "-o", tmp_path / "ip", *conditions]
    assert "--run" in run(*command, "--run", 6, status=2)
    run(*command, "--run", 7)
    assert (tmp_path / "ip/tables/conditions.hex").exists()


def test_bad_requests_are_refused_and_write_nothing(tmp_path):
    options = sample("ecal", tmp_path / "in", "--channels", 10)
    empty = tmp_path / "empty.csv"
    empty.write_text(options[-1].read_text().splitlines()[0] + "\n")
    for bad, complaint in [
        (["--name", "2fast"], "not a module name"),
        (["--set", "colour=blue"], "colour"),
        ([*options, "--capacity", 4], "capacity is 4"),
        ([*options[:-1], empty], "nothing for the bench"),
        (options[-2:], "--conditions"),
    ]:
        command = [PULSEGATE, "generate", "ecal", "-o", tmp_path / "ip", *bad]
        assert complaint in run(*command, status=2)
        assert not (tmp_path / "ip").exists()


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_verilog_passes_for_written(kernel, tmp_path):
    bodies = {}
    for source in sources(generate(kernel, tmp_path / "ip")):
        text = source.read_text()
        code = re.sub(r" *//.*", "", text[text.index(f"module {source.stem} ") :])
        assert bodies.setdefault(code.replace(source.stem, ""), source) == source
        assert text.count("\n") <= 3000 and "`if" not in code
        assert re.search(r"^// Source: .*\.rs$", text, re.MULTILINE)
        # A clock is a port, an edge, or a port's connection, and nothing else.
        uses = r"input +wire +(clock|aclk),|@\(posedge (clock|aclk)\)|\.clock\((clock|aclk)\)"
        assert not re.search(r"clock\b|aclk", re.sub(uses, "", code)), source.name
