"""Reports on users' data, in a real browser."""

import csv
import hashlib
import shutil

import pytest

from matchgauge.bundled import DATA
from matchgauge.research.execution import Job, execute
from matchgauge.research.notebooks import read_notebook, records_of

EXAMPLES = DATA / "examples"
TYPED = "<b>x $5 and $6 *a*.csv"
COMMANDS = {
    "pairs.csv": ["linkage", EXAMPLES / "pairs-rival.csv", "--truth", EXAMPLES / "truth.csv"],
    "clusters.csv": ["clusters", "--truth", EXAMPLES / "truth.csv"],
    "people.csv": ["allpairs", "--model", EXAMPLES / "people-model.toml"],
    "placenames.csv": ["placenames", "--gazetteer", "cities15000"],
    "hit-histogram.csv": ["completeness", "--count", "names"],
}


@pytest.mark.parametrize("example", COMMANDS)
def test_a_report_travels_without_the_data(example, matchgauge, open_report, tmp_path):
    source, out = shutil.copy(EXAMPLES / example, tmp_path / TYPED), tmp_path / "out"
    done = matchgauge(*COMMANDS[example], source, "--report", out / "report.html")
    assert done.returncode == 0, done.stderr
    page = open_report(out / "report.html")
    digest = hashlib.sha256(source.read_bytes()).hexdigest()
    assert f"{TYPED} {digest}" in page.locator("footer").inner_text()
    if example != "clusters.csv":  # which takes no parameter
        assert "Parameters\nnone" not in page.locator("footer").inner_text()
    assert page.locator("main b, script").count() == 0
    assert page.locator("math").count() and page.locator("figure img").count()

    handed_on = b"".join(path.read_bytes() for path in out.iterdir())
    assert str(tmp_path).encode() not in handed_on
    assert str(EXAMPLES).encode() not in handed_on
    _, *rows = csv.reader(source.read_text("utf-8").splitlines())
    if example != "hit-histogram.csv":
        assert not {row[0] for row in rows} & set(page.locator("main").inner_text().split())

    source.unlink()
    executed = read_notebook(out / "report.ipynb")
    [again] = execute([Job("again", executed, out, {})])
    assert records_of(again) == records_of(executed)


def test_the_users_own_notebook_is_not_overwritten(matchgauge, tmp_path):
    own = shutil.copy(EXAMPLES / "claims" / "analysis.ipynb", tmp_path / "analysis.ipynb")
    before, hits = own.read_bytes(), EXAMPLES / "hit-histogram.csv"
    done = matchgauge(*COMMANDS[hits.name], hits, "--report", tmp_path / "analysis.html")
    assert (done.returncode, own.read_bytes()) == (2, before)
    assert "give the report another name" in done.stderr
