"""The HTML pages in Chromium, and the faults that a report must name."""

import shlex
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import command


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")


@pytest.fixture
def show(browser):
    """Opens a page offline, and checks that it asks for nothing and runs nothing."""

    def open_page(path):
        page, events = browser.new_context(offline=True).new_page(), []
        page.on("request", lambda request: events.append(request.url))
        page.on("pageerror", events.append)
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        assert events == [path.as_uri()]
        assert page.locator("script, img, iframe, link").count() == 0
        assert page.locator("body > :first-child").evaluate("node => node.tagName") == "H1"
        for width in [360, 1280]:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            heights = "images => images.map(image => image.getBoundingClientRect().height)"
            assert min(page.locator("figure svg").evaluate_all(heights)) > 150
        assert page.locator("figure").count() == page.locator("figure > p").count()
        return page

    return open_page


def test_a_pass_has_every_part(hcal, show, tmp_path):
    truth = ["--truth", hcal.folder / "truth.csv"]
    hcal.command("crosscheck", hcal.raw, *truth, "--report", tmp_path / "check.html")
    page = show(tmp_path / "check.html")
    assert page.locator("h1").inner_text().startswith("PASS")
    headings = page.locator("h2").all_inner_texts()
    assert headings[:4] == ["What was compared", "The worst case", "The checks", "Against truth"]
    assert {"Residuals", "Passes and latency", "Saturations by signal", "The run"} <= set(headings)
    assert page.locator("figure svg").count() >= 16
    assert page.locator("figure.fit").first.locator("svg").count() == 2
    assert page.pdf().startswith(b"%PDF")


@pytest.mark.parametrize("tolerance", ["default", "exact", "edge"])
def test_every_check_has_a_plain_name(sample, tolerance, show, tmp_path):
    options = ["--backend=float", "--tolerance", tolerance, "--report", tmp_path / "check.html"]
    sample.command("crosscheck", sample.raw, *options, status=None)
    names = show(tmp_path / "check.html").locator(".checks td:first-child").all_inner_texts()
    assert len(names) > 4 and all(name[0].isupper() and name.count(" ") > 1 for name in names)


def test_a_narrowed_design_is_named_and_its_worst_row_traced(hcal, show, tmp_path):
    (tmp_path / "narrow.toml").write_text("wide_bits = 18\nnarrow_bits = 11\npass_cap = 3\n")
    options = ["--design", tmp_path / "narrow.toml", "--report", tmp_path / "check.html"]
    hcal.command("crosscheck", hcal.raw, *options, status=1)
    page = show(tmp_path / "check.html")
    assert "by more than the tolerance" in page.locator("h1.fail").inner_text()
    assert "Fitted energies agree closely" in page.locator("ul").inner_text()
    assert int(page.locator("td:text-is('capped') + td").inner_text()) > 0
    program, *words = shlex.split(page.locator("td code").first.inner_text())
    assert program == "pulsegate"
    assert "they part" in command(*words).stdout


@pytest.mark.parametrize("fault", ["gain", "dropped"])
def test_a_spoiled_results_file_is_named_and_stays_text(ecal, fault, show, tmp_path):
    path = tmp_path / "<img src=x onerror=alert(1)>.csv"
    ecal.command("run", ecal.raw, "--backend=reference", "-o", path)
    hits = pd.read_csv(path)
    worst = hits.energy.idxmax()
    if fault == "gain":
        hits.loc[worst, "energy"] *= 1.002
    hits.drop(index=[worst] if fault == "dropped" else []).to_csv(path, index=False)
    options = ["--against", path, "--report", tmp_path / "check.html"]
    ecal.command("crosscheck", ecal.raw, *options, status=1)
    page = show(tmp_path / "check.html")
    verdict = page.locator("h1.fail").inner_text()
    assert path.name in verdict
    [failed] = page.locator("li").all_inner_texts()
    assert failed.startswith({"gain": "Energies agree", "dropped": "There is no result"}[fault])
    assert f"--detid {hits.detid[worst]}" in page.locator("td code").first.inner_text()


def test_a_flipped_tie_is_named(show, tmp_path):
    (tmp_path / "tie.csv").write_text("sector,row,pad,time,charge\n9,3,10,7,20\n9,3,11,7,20\n")
    (tmp_path / "peaks.csv").write_text("sector,row,pad,time,charge,kept\n9,3,10,7,20,1\n")
    words = "crosscheck tpc tie.csv --against peaks.csv --report check.html"
    command(*words.split(), cwd=tmp_path, status=1)
    page = show(tmp_path / "check.html")
    assert page.locator("h1.fail").count() == 1
    assert "sector 9, row 3, pad 10, time 7" in page.inner_text("body")
    for line in page.locator("td code").all_inner_texts():
        assert "agree throughout" in command(*shlex.split(line)[1:], cwd=tmp_path).stdout


def test_a_tuning_plots_both_costs(ecal, show, tmp_path):
    ecal.command("tune", ecal.raw, "-o", tmp_path / "design.toml")
    page = show(tmp_path / "design.html")
    assert page.locator("figcaption").all_inner_texts() == ["DSP slices", "Look-up tables"]
    assert page.locator("figure circle").count() > 10
