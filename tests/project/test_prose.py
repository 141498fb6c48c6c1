"""The numbers in our prose are borne out, and changing any one of them is noticed."""

import importlib.util
import re
from copy import deepcopy
from pathlib import Path

import pytest
from msgspec.structs import replace
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from matchgauge.claims.files import select
from matchgauge.claims.judging import judge_runs
from matchgauge.claims.recording import MIME_TYPE
from matchgauge.reports.audit_report import save_audit
from matchgauge.running.notebooks import read_notebook

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
NOTEBOOKS += sorted((ROOT / "notebooks" / "reports").glob("*.ipynb"))
README = (ROOT / "README.md").read_text("utf-8")

spec = importlib.util.spec_from_file_location("prose", ROOT / "tests" / "prose.py")
spec.loader.exec_module(prose := importlib.util.module_from_spec(spec))


@pytest.fixture(scope="module")
def runs():
    return prose.stored_runs(select(None), ROOT / "notebooks")


@pytest.fixture(scope="module")
def audit(runs):
    return judge_runs(select(None), runs)


def with_one_digit_changed(text):
    for found in prose.NUMBER.finditer(text):
        at = found.start() + len(found[0].rstrip("%")) - 1
        yield f"{text[:at]}{(int(text[at]) + 1) % 10}{text[at + 1 :]}"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebooks_numbers_have_a_source_and_none_can_change(path):
    notebook, published = read_notebook(path), prose.published_for(path)
    assert list(prose.notebook_faults(notebook, published)) == []
    for cell in filter(lambda cell: cell.cell_type == "markdown", notebook.cells):
        alone = new_notebook(cells=[deepcopy(cell)])
        for alone.cells[0].source in with_one_digit_changed(cell.source):
            assert any("are now" in fault for fault in prose.notebook_faults(alone, []))


@pytest.mark.parametrize(
    ("text", "unsourced"),
    [
        ("The gap is 0.032, or 3%, at 30 km; they print 1,327.", []),
        ("The gap is 0.033, or 4%, at 31 km; they print 1,328.", ["0.033", "4%", "31", "1,328"]),
        ("Figs. 3 to 7 and Section 4.5.3 of Doerr (2007) have $x^2$ and `[3, 9]`.", []),
        ("Table 3 has 77 cells, and $p = 0.71$ or −0.032.", ["77", "0.71", "−0.032"]),
    ],
)
def test_a_number_in_a_notebook_needs_a_source_before_it_is_pinned(text, unsourced):
    record = {"format": 2, "name": "gap", "kind": "value", "data": 0.0321}
    output = new_output("display_data", {MIME_TYPE: record})
    cells = [new_code_cell("radius = 30", outputs=[output]), new_markdown_cell(text)]
    faults = prose.unsourced_in_notebook(new_notebook(cells=cells), ["1,327"])
    assert [fault.split()[2] for fault in faults] == unsourced


@pytest.mark.parametrize("paper", select(None), ids=lambda paper: paper.path.stem)
def test_a_result_cannot_be_typed_into_a_finding(paper, runs):
    records = {name: run.records for name, run in runs.items()}
    assert list(prose.claims_faults(paper, records)) == []
    quoting = [finding for finding in paper.findings if prose.PLACEHOLDER.search(finding.text)]
    assert quoting
    for finding in quoting:
        typed = replace(finding, text=prose.PLACEHOLDER.sub("0.0713", finding.text, count=1))
        [fault] = prose.claims_faults(replace(paper, findings=(typed,)), records)
        assert "0.0713 is typed" in fault


def test_the_readme_says_only_what_holds_and_no_number_in_it_can_change(audit):
    assert audit.failures == []
    assert list(prose.readme_faults(README, audit)) == []
    section = README.partition("\n## What we found\n")[2].partition("\n## ")[0]
    lines = [line for line in section.splitlines() if not line.startswith(("<img", "*"))]
    edits = [(line, changed) for line in lines for changed in with_one_digit_changed(line)]
    assert len(edits) > 10
    for old, new in [*edits, ("## What we found\n", "## What we found\n\nAll is well.")]:
        assert list(prose.readme_faults(README.replace(old, new), audit)), new


def test_the_readmes_pictures_are_recorded_figures(runs):
    pictures = re.findall(r'<img src="figures/(.*?)\.png"', README)
    assert len(pictures) == README.count("<img") + README.count("![")
    assert set(pictures) <= {name for run in runs.values() for name in run.records}


def test_each_disagreement_has_evidence_and_each_notebook_runs_as_written(audit):
    for paper in audit.papers:
        assert paper.format == 2 and paper.scorecard
        assert not any(entry.parameters for entry in paper.notebooks.values())
    bare = [
        name
        for name, each in audit.judgements.items()
        if each.disagrees and each.claim.rule == "holds" and not each.claim.evidence
    ]
    assert bare == []


def test_our_own_report_is_whole_in_both_browsers(
    audit, runs, open_report, open_in_firefox, tmp_path
):
    save_audit(audit, runs, report := tmp_path / "out" / "index.html", report.parent)
    open_in_firefox(report)
    page = open_report(report)
    text = page.locator("main").text_content()
    opening = [*(paper.summary for paper in audit.papers), audit.authorship, "In the paper"]
    assert sorted(opening, key=text.index) == opening
    assert page.evaluate("document.querySelector('.badge').closest('.legend') !== null")
    assert all(page.locator(".doubt [data-label=Computed]").all_inner_texts())
    assert page.locator("[id='finding/blocked-threshold'] > p").count() == 3

    page.emulate_media(media="screen")
    for width in (700, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        for link in page.locator(".scorecard a").all()[::5]:
            link.click()
            headings = page.locator(":target thead").bounding_box()
            assert page.locator("nav").bounding_box()["height"] <= headings["y"] < 800


@pytest.mark.parametrize("paper", select(None), ids=lambda paper: paper.path.stem)
def test_a_paper_opens_with_three_sentences(paper):
    assert len(prose.sentences_of(paper.summary)) == 3
