"""A card's folder: its bench, its Vitis kernel, and proofs of its handshakes."""

import os
import re

import pytest
from support import HERE, SMALL, change_digit, contents, generate, make, run, run_cocotb, sources

CARD = """title = "Two dies"
platform = "some_platform"
dies = 2
engines = 1
hub_die = 1
input_memory = "HBM[0:1]"
output_memory = "DDR[1]"
link = 12
lut = 1
ff = 1
dsp = 1
bram = 1
uram = 1
"""


def write_card(parent):
    (parent / "card.toml").write_text(CARD)
    design = SMALL["hcal"].replace("capacity = 16", "capacity = 512")
    options = ["--card", parent / "card.toml", "--name", "ip"]
    return generate("hcal", parent / "ip", *options, design=design)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_card(tmp_path_factory.mktemp("card"))


def test_bench_passes_and_notices_a_wrong_answer(tmp_path):
    folder = write_card(tmp_path)
    again = generate("hcal", tmp_path / "again", "--design", folder / "design.toml")
    assert contents(again) == contents(folder)
    assert make(folder, "lint", "lint-kernel") == ""
    assert "PASS" in make(folder, "test") and "PASS" in make(folder, "test", "STALLS=0")
    file = folder / "tb/expected.hex"
    good = file.read_text()
    lines = good.splitlines(keepends=True)
    for text, complaint in [
        (change_digit(good, 4, -9), "differs, at line 5"),
        ("".join(lines[:-1]), "the answer goes on"),
        ("", "it is empty"),
    ]:
        file.write_text(text)
        log = make(folder, "test", status=None)
        assert complaint in log and "PASS" not in log


def test_each_part_is_placed_on_its_die_and_each_port_linked(folder, tmp_path):
    stubs = """proc get_cells {args} { lindex [split [lindex $args end] /] end }
        proc get_pblocks {name} { set name }
        proc add_cells_to_pblock {block cells} { puts "$cells $block" }"""
    (tmp_path / "run.tcl").write_text(f"{stubs}\nsource {folder / 'vitis/placement.tcl'}")
    placed = dict(line.split() for line in run("tclsh", tmp_path / "run.tcl").splitlines())
    dies = {part: block.removeprefix("pblock_dynamic_SLR") for part, block in placed.items()}
    assert dies == {"hub_inst": "1", "tile0_inst": "0", "tile1_inst": "1"}
    assert all(f" {part} (" in (folder / "rtl/ip.v").read_text() for part in dies)
    link = (folder / "vitis/link.cfg").read_text()
    assert "m_axi_input:HBM[0:1]" in link and "m_axi_output:DDR[1]" in link


def test_xclbin_is_linked_with_those_settings(folder, tmp_path, monkeypatch):
    for tool, command in [("v++", 'echo "$@"'), ("vivado", 'tclsh "$STAND_INS" "$4"')]:
        (tmp_path / tool).write_text(f"#!/bin/sh\n{command}\n")
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("STAND_INS", str(HERE / "benches/stand_ins.tcl"))
    *packaging, link = make(folder, "xclbin").splitlines()
    assert "--platform some_platform" in link and link.endswith(" hcal_card.xo")
    assert any("m_axi_output" in line for line in packaging)
    named = re.findall(rf"{folder}/\S+", link)
    assert len(named) == 2 and all(map(os.path.exists, named))


@pytest.mark.parametrize("is_real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_kernel_against_two_memories(is_real, folder, tmp_path):
    """The real card is too much for Icarus, so by default a stand-in plays the bench's answers."""
    card = sources(folder) if is_real else [HERE / "benches/recorded_card.v"]
    verilog = [*card, *sources(folder / "vitis")]
    paths = {"KERNEL_XML": folder / "vitis/kernel.xml", "VECTORS": folder / "tb"}
    for name in ["input.hex", "expected.hex"]:
        (tmp_path / name).write_bytes((folder / "tb" / name).read_bytes())
    simulator = "verilator" if is_real else "icarus"
    assert run_cocotb("card", "hcal_card", verilog, tmp_path, paths, simulator) == 1


# The queues that the block itself fills or empties. Others depend on the tiles, or on a fragment's length.
NEVER_OVERFLOWS = "@ROWS@ > 32 || !push || tail - head != @BITS@'d@ROWS@"
NEVER_UNDERFLOWS = "@ROWS@ == 64 || !pop || has_front"
RULES = {
    "unpacker": ["!pop || has_piece", "!(has_digi && has_end)"],
    "splitter": ["(pushes & (pushes - 8'd1)) == 8'd0"],
    "merger": ["!was_held || (out_valid && {out_last, out_data[7:0]} == held)"],
}
MEMORY = """reg was_held; reg [8:0] held;
    always @(posedge clock) {was_held, held} <= {!reset && out_valid && !out_ready, out_last, out_data[7:0]};"""

FAULTS = [
    ("unpacker", "ip_queue_142x16", "count < 5'd11", "count < 5'd15"),
    ("unpacker", "ip_unpacker", "assign pop = refills & has_piece", "assign pop = refills"),
    ("splitter", "ip_intake", ".push(in_valid & input_has_room)", ".push(in_valid)"),
    ("splitter", "ip_streamer", "= has_command & ", "= "),
    ("merger", "ip_merger", " & output_has_room", ""),
    ("merger", "ip_merger", "output_has_front & out_ready", "output_has_front"),
]


def with_rules(text, rules, more=""):
    """They hold once there has been a reset."""
    checks = "".join(f"always @(*) if (was_reset) assert ({rule});\n" for rule in rules)
    flag = "reg was_reset = 0; always @(posedge clock) if (reset) was_reset <= 1;"
    return text.replace("endmodule", f"{flag}\n{more}\n{checks}endmodule")


def prove(block, folder, work, fault=None):
    """From any power-up state, and whatever the memories hold."""
    texts = {path.stem: path.read_text() for path in sources(folder)}
    texts = {name: text for name, text in texts.items() if not re.match("ip_(front|mahi)_", name)}
    if fault:
        assert fault[1] in texts[fault[0]]
        texts[fault[0]] = texts[fault[0]].replace(*fault[1:])
    for name, text in texts.items():
        if name == f"ip_{block}":
            texts[name] = with_rules(text, RULES[block], MEMORY if block == "merger" else "")
        elif queue := re.match(r"ip_queue_\d+x(\d+)", name):
            rows = int(queue[1])
            rules = [
                rule.replace("@ROWS@", str(rows)).replace("@BITS@", str(rows.bit_length()))
                for rule in [NEVER_OVERFLOWS, NEVER_UNDERFLOWS]
            ]
            texts[name] = with_rules(text, rules)
    (work / "dut.v").write_text("".join(texts.values()))
    script = f"""read_verilog -formal -defer dut.v; hierarchy -top ip_{block}; proc; flatten
        delete -output; memory_collect; cutpoint t:$mem_v2; opt_clean; techmap; opt_clean
        setundef -anyseq; dffunmap; aigmap; opt_clean; write_aiger -zinit proof.aig"""
    run("yosys", "-q", "-p", script.replace("\n", ";"), cwd=work)
    # A search of bounded depth finds a deep fault sooner.
    engine = "bmc3 -F 60 -T 300" if fault else "pdr -T 300"
    commands = f"read proof.aig; fold; strash; orpos; scleanup; {engine}"
    return run("yosys-abc", "-c", commands, cwd=work)


@pytest.mark.parametrize("block", RULES)
def test_handshakes_are_proved(block, folder, tmp_path):
    assert "Property proved" in prove(block, folder, tmp_path)


@pytest.mark.parametrize("block, module, good, bad", FAULTS)
def test_planted_fault_is_found(block, module, good, bad, folder, tmp_path):
    assert "was asserted in frame" in prove(block, folder, tmp_path, (module, good, bad))
