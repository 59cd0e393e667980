"""Unbounded proofs of the shell's buffers, on the Verilog that ships, from any power-up state."""

import re

import pytest
from support import HERE, SMALL, generate, run

# The pattern of the module's name, its harness, and whether its slots are filled in order.
BUFFERS = {
    "skid": ("ip_skid_32", "skid.v", 0),
    "reorder": ("ip_reorder_4x*", "reorder.v", 0),
    "fifo": ("ip_reorder_8x1", "reorder.v", 1),
}

FAULTS = [
    ("skid", "if (is_open_q) spare_q", "if (in_valid) spare_q"),
    ("skid", "advance = out_ready | ~has_front_q;", "advance = out_ready;"),
    ("reorder", "laps_d = 1'b1;", "laps_d = 1'b0;"),
    ("reorder", ".read_slot(head_next_slot)", ".read_slot(head_slot)"),
    ("reorder", "head_slot_after == scan_slot", "head_slot == scan_slot"),
    ("fifo", "~is_full_q", "1'b1"),
]


@pytest.fixture(scope="module")
def rtl(tmp_path_factory):
    design = SMALL["hcal"].replace("slots = 16", "slots = 4")
    folder = tmp_path_factory.mktemp("proofs") / "ip"
    return generate("hcal", folder, "--name", "ip", design=design) / "rtl"


def prove(buffer, rtl, folder, fault=None):
    pattern, harness, in_order = BUFFERS[buffer]
    [own] = rtl.glob(f"{pattern}.v")
    parts = sorted([*rtl.glob("ip_pointer_*.v"), *rtl.glob("ip_memory_*.v")])
    text = "".join(source.read_text() for source in [own, *parts])
    if fault:
        assert fault[0] in text
        text = text.replace(*fault)
    (folder / "dut.v").write_text(text)

    def bits(port):
        return 1 + int((re.search(rf"\[(\d+):0\] +{port},", text) or [0, 0])[1])

    macros = f"-DDUT={own.stem} -DIN_ORDER={in_order}"
    macros += f" -DDATA_BITS={bits('in_data')} -DSLOT_BITS={bits('in_slot')}"
    script = f"""read_verilog {macros} dut.v {HERE / "proofs" / harness}
        prep -flatten -top proof; memory_map; opt -keepdc -fine; techmap; opt_clean
        setundef -anyseq; dffunmap; aigmap; opt_clean; write_aiger -zinit proof.aig"""
    run("yosys", "-q", "-p", script.replace("\n", ";"), cwd=folder)
    return run("yosys-abc", "-c", "read proof.aig; strash; pdr -T 300", cwd=folder)


@pytest.mark.parametrize("buffer", BUFFERS)
def test_buffer_is_proved(buffer, rtl, tmp_path):
    assert "Property proved" in prove(buffer, rtl, tmp_path)


@pytest.mark.parametrize("buffer, good, bad", FAULTS)
def test_planted_fault_is_found(buffer, good, bad, rtl, tmp_path):
    assert "was asserted in frame" in prove(buffer, rtl, tmp_path, (good, bad))
