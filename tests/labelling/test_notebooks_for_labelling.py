"""The notebooks that users copy lose nothing under "Run All". The browser tests label in them."""

import re

import nbformat
import pandas as pd
import pytest

from matchgauge.bundled import EXAMPLES
from matchgauge.claims.files import copy_bundled
from matchgauge.labelling.entities import EntitySheet

pytestmark = pytest.mark.filterwarnings("ignore:mg.review shows only")


@pytest.fixture
def run_all(name, tmp_path, monkeypatch):
    """Run a copy, perhaps with other `rounds`. Gives the sheet under review, and the estimates."""
    copy_bundled(tmp_path)
    monkeypatch.chdir(tmp_path / "notebooks" / "labelling")
    cells = nbformat.read(f"{name}.ipynb", as_version=4).cells
    draw, label, estimate = (cell.source for cell in cells if cell.cell_type == "code")

    def run(rounds=None):
        results = []
        edited = re.sub("(?m)^rounds = .*", f"rounds = {rounds}", draw) if rounds else draw
        exec(edited, names := {"display": results.append})
        widget = eval(label, names)
        exec(estimate, names)
        return widget.sheet, results

    return run


@pytest.mark.parametrize("name", ["pairs", "entities", "placenames"])
def test_a_second_run_keeps_the_answers_and_estimates_from_them(name, run_all):
    sheet, results = run_all()
    assert results == []
    for number, (key, row) in enumerate([*sheet.view().items()][:6]):
        if isinstance(sheet, EntitySheet):
            [likeliest] = sheet.find(key, {}, [], 1)["offered"]
            sheet.answer(key, "yes", {likeliest: "yes"} if number % 2 else {}, row)
        else:
            sheet.answer(key, "yes" if number % 2 else "no")
    labelled = sheet.path.read_bytes()
    sheet, [result] = run_all()
    assert sheet.path.read_bytes() == labelled
    assert "interval" in str(result)
    if name == "placenames":
        assert (pd.read_csv("sheets/linked.csv")["link_decision"] == "rejected").sum() == 3


@pytest.mark.parametrize("name", ["pairs"])
def test_rounds_of_pairs_end_with_an_empty_recheck(run_all):
    truth = pd.read_csv(EXAMPLES / "patient-truth.csv", index_col="id")["entity"]
    rounds = ["new", "new", "recheck", "recheck"]
    for count in range(1, len(rounds)):
        sheet, _ = run_all(rounds[:count])
        rows = pd.read_excel(sheet.path, engine="openpyxl")
        assert len(rows) and rows["label"].isna().all()
        rows["label"] = (rows["id_l"].map(truth) == rows["id_r"].map(truth)).astype(int)
        rows.to_excel(sheet.path, index=False)
    for _ in range(2):
        sheet, [result] = run_all(rounds)
        assert sheet.view() == {} and "interval" in str(result)
