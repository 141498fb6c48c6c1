"""The notebooks that users copy lose nothing under "Run All". The browser tests label in them."""

import nbformat
import pandas as pd
import pytest

from matchgauge.claims.files import copy_bundled
from matchgauge.labelling.entities import EntitySheet

pytestmark = pytest.mark.filterwarnings("ignore:mg.review shows only")


@pytest.mark.parametrize("name", ["pairs", "entities", "placenames"])
def test_a_second_run_keeps_the_answers_and_estimates_from_them(name, tmp_path, monkeypatch):
    copy_bundled(tmp_path)
    monkeypatch.chdir(tmp_path / "notebooks" / "labelling")
    cells = nbformat.read(f"{name}.ipynb", as_version=4).cells
    draw, label, estimate = (cell.source for cell in cells if cell.cell_type == "code")

    def run_all():
        results = []
        exec(draw, names := {"display": results.append})
        widget = eval(label, names)
        exec(estimate, names)
        return widget.sheet, results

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
