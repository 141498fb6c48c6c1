"""One session in a real JupyterLab, with real keys."""

import json
import os
import re
import secrets
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.tables.writing import write_table

MARKUP = "<img src=x onerror=alert(1)> **bold** $x^2$ =1+1"
SIZE = 24
PATIENCE = 120_000  # milliseconds, for a busy machine


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook that reviews sheet.xlsx, on a server with settings of its own."""
    pytest.importorskip("jupyterlab")
    cell = nbformat.v4.new_code_cell('import matchgauge as mg\nmg.review("sheet.xlsx")')
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "n.ipynb")
    home, token = tmp_path / ".jupyter", secrets.token_hex(16)
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(folders, str(home)) | {"JUPYTER_TOKEN": token}
    options = (
        "--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser "
        "--LabApp.news_url=None --LabApp.extension_manager=readonly "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            deadline = time.monotonic() + 120
            while not list(home.glob("jpserver-*-open.html")):  # written after the JSON file
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            [about] = home.glob("jpserver-*.json")
            yield f"{json.loads(about.read_text())['url']}lab/tree/n.ipynb?token={token}"
        finally:
            server.terminate()


def test_a_session(browser, lab, tmp_path):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    path = tmp_path / "sheet.xlsx"
    sheet = pd.DataFrame(
        {
            "id_l": [f"{i:03}" for i in range(SIZE)],
            "id_r": [f"-x{i}Q" for i in range(SIZE)],
            "name_l": "Katherine O'Neill",
            "name_r": "Catherine O'Neil",
            "street_l": "12 Mill Lane, Leeds",
            "street_r": "12 Station Road, Leeds",
            "born_l": "1971-03-04",
            "born_r": "1971-03-04",
            "note": MARKUP,
            "match_weight": "17.25",
            "label": ["no"] + [""] * (SIZE - 1),
            "draw": "opaque",
        }
    )
    write_table(sheet, path)

    def read():
        return pd.read_excel(path, engine="openpyxl", dtype=str, keep_default_na=False)

    def labels_once(saved):
        expect(widget.locator(".tally")).to_contain_text(f"{saved} of {SIZE} saved")
        expect(widget.locator(".tally")).not_to_contain_text("saving")
        return read().sort_values("id_l")["label"].tolist()

    page, elsewhere = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.set_default_timeout(PATIENCE)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: elsewhere.append(route))
    page.goto(lab)
    expect(page.get_by_text("| Idle")).to_be_visible()
    page.locator(".jp-Cell .cm-content").click()
    page.keyboard.press("Control+Enter")
    widget = page.locator(".mg-review")
    heading, alert = widget.locator(".heading"), widget.locator(".alert")

    # It starts at the first unchecked row, and shows text as text.
    expect(heading).to_contain_text("Row 3:")
    assert MARKUP in widget.inner_text()
    assert "17.25" not in widget.inner_html() and "opaque" not in widget.inner_html()
    assert widget.locator("tr", has_text="name").locator("mark").all_inner_texts() == [*"KlC"]
    assert widget.locator(".sign").all_inner_texts() == ["", "≠", "≠", "="]
    heading.click()

    # Typing outruns the saving. B goes back, and JupyterLab would add a cell for it.
    page.keyboard.type("ynu10?yybbnY")
    expected = ["no", *"10?10?011"]
    assert labels_once(10) == expected + [""] * 14
    page.keyboard.type("aam")
    assert page.locator(".jp-Cell").count() == page.locator(".jp-CodeCell").count() == 1

    # A key that is held down answers once, and the keys still work after a click.
    for _ in range(3):
        page.keyboard.down("n")
    page.keyboard.up("n")
    widget.get_by_role("button", name="Unsure").click()
    page.keyboard.press("y")
    expected += "0?1"
    assert labels_once(13) == expected + [""] * 11

    # While a spreadsheet has it open, nothing is saved and the pair stays.
    (mark := tmp_path / "~$sheet.xlsx").touch()
    page.keyboard.press("n")
    expect(alert).to_contain_text("1 answer not saved in sheet.xlsx. It is open in a spreadsheet")
    page.keyboard.type("yy")
    expect(heading).to_contain_text("Row 15:")
    assert labels_once(13) == expected + [""] * 11
    for theme in ("Dark", "Light"):
        page.evaluate(
            "(theme) => window.jupyterapp.commands.execute('apputils:change-theme', {theme})",
            f"JupyterLab {theme}",
        )
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        page.screenshot(path=tmp_path / f"{theme}.png")

    # There it is sorted and filled further. The answer that waited then finds its pair.
    edited = read()
    edited.loc[14, "label"] = "TRUE"
    write_table(edited[::-1], tmp_path / "sorted.xlsx")
    (tmp_path / "sorted.xlsx").replace(path)
    mark.unlink()
    heading.click()
    page.keyboard.press("Enter")
    expected += ["0", "TRUE"]
    assert labels_once(15) == expected + [""] * 9

    # A label that the user did not go back to stays.
    assert widget.locator("td").first.inner_text() == "014"
    page.keyboard.press("n")
    expect(alert).to_contain_text("was labelled 'yes' meanwhile")
    page.keyboard.press("Enter")
    page.keyboard.type("u" + "n" * 12)
    assert labels_once(SIZE) == [*expected, *"00000000?"]
    expect(heading).to_have_text("Every row is checked and saved.")
    assert (
        read()
        .drop(columns="label")
        .equals(sheet[::-1].drop(columns="label").reset_index(drop=True))
    )

    # A sheet of open placenames takes a place's number, by key or by click, and no bare yes.
    places = pd.DataFrame({"id": range(12), "name": "Berg", "population": range(1200, 0, -100)})
    places = pd.concat([places, pd.DataFrame({"id": [20, 21], "name": "Au", "population": 5})])
    names = pd.DataFrame({"name": ["Berg"] * 10 + ["Au", "X"], "county": [*"abcdeabcdefg"]})
    matches = mg.match_placenames(names, places)
    path.unlink()
    mg.sample_placenames(matches, pick="open", out=path)
    page.locator(".jp-Cell .cm-content").click()
    page.keyboard.press("Control+Enter")
    expect(heading).to_contain_text("Row 2: which place is it?")
    expect(widget.locator("tr", has_text="[2]")).to_contain_text("1,000 people")
    page.screenshot(path=tmp_path / "places.png")
    heading.click()
    page.keyboard.type("y13\n10\n1\nnb")  # among ten or more, a number ends with Enter
    expect(heading).to_contain_text("Row 4: labelled no.")
    page.keyboard.type("9\n0\n")
    widget.get_by_role("button", name="12").click()
    page.keyboard.type("y32y1n")  # two places, and then none
    expect(heading).to_have_text("Every row is checked and saved.")
    expect(widget.locator(".tally")).to_contain_text("(5 yes, 2 no, 0 unsure)")
    linked = mg.link_placenames(matches, path).groupby("county")["link_id"].first().fillna("")
    assert linked[read()["county"]].tolist() == ["9", "0", "8", "", "11", "21", ""]
    assert elsewhere == []
