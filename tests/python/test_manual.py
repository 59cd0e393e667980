"""The manual's walk-throughs, and the command's own help."""

import os
import re
import subprocess

import pytest
from support import PULSEGATE, ROOT, command


def commands():
    listing = command("--help").stdout.split("Commands:")[1].split("\n\n")[0]
    return [name for name in re.findall(r"^  (\w+)", listing, re.MULTILINE) if name != "help"]


@pytest.mark.parametrize(
    ("page", "sayings"),
    [
        (
            "firmware",
            ["range proven", "PASS", "The spoiled bench failed", "Identical", "1000 rows"],
        ),
        ("physics", ["PASS: hcal float against", "PASS: hcal fixed against", "Fixed and float"]),
        ("study", ["the fit against truth", "method 0", "Fixed and float"]),
    ],
)
def test_a_walk_through_runs(page, sayings, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", "".join(blocks)],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{PULSEGATE.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    for saying in sayings:
        assert saying in done.stdout


def test_every_command_has_an_example_a_page_and_completions(tmp_path):
    command("man", "-o", tmp_path)
    script = command("completions", "bash").stdout
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    manual = (ROOT / "docs/commands.md").read_text()
    assert len(commands()) > 12
    for name in commands():
        assert re.search(rf"Examples?:\n(.*\n)*? +pulsegate {name}", command(name, "--help").stdout)
        assert ".SH" in (tmp_path / f"pulsegate-{name}.1").read_text()
        assert name in script
        assert f"| `{name}" in manual
    assert ".TH pulsegate 1" in command("man").stdout


def test_doctor_says_how_to_install_what_is_missing(monkeypatch):
    assert re.search(r"yosys +found +Yosys", command("doctor").stdout)
    monkeypatch.setenv("PATH", "")
    assert re.search(r"yosys +missing .*apt-get install yosys", command("doctor").stdout)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
