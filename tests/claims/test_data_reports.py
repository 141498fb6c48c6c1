"""Reports on users' data, in a real browser."""

import csv
import hashlib
import shutil

import pytest

import matchgauge as mg
from matchgauge.bundled import DATA
from matchgauge.running.notebooks import read_notebook, records_of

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
@pytest.mark.browser
@pytest.mark.rebuild
def test_a_report_travels_without_the_data(example, command, rerun, open_report, tmp_path):
    source, out = shutil.copy(EXAMPLES / example, tmp_path / TYPED), tmp_path / "out"
    setting = ["--beta", "2"] if example in ("pairs.csv", "people.csv") else []
    done = command(*COMMANDS[example], source, *setting, "--report", out / "report.html")
    assert done.returncode == 0, done.stderr
    page = open_report(out / "report.html")
    digest = hashlib.sha256(source.read_bytes()).hexdigest()
    assert f"{TYPED} {digest}" in page.locator("footer").inner_text()
    if example != "clusters.csv":  # which takes no parameter
        assert "Parameters\nnone" not in page.locator("footer").inner_text()
    assert ("beta = 2" in page.locator("footer").inner_text()) == bool(setting)
    assert page.locator("main b, script").count() == 0
    assert page.locator("math").count() and page.locator("figure img").count()

    handed_on = b"".join(path.read_bytes() for path in out.rglob("*.*"))
    assert str(tmp_path).encode() not in handed_on
    assert str(EXAMPLES).encode() not in handed_on
    _, *rows = csv.reader(source.read_text("utf-8").splitlines())
    if example != "hit-histogram.csv":
        assert not {row[0] for row in rows} & set(page.locator("main").inner_text().split())

    source.unlink()
    executed = out / "report.ipynb"
    assert records_of(rerun(executed)) == records_of(read_notebook(executed))


@pytest.mark.parametrize("folder", [".", "new/.."])
def test_the_users_own_notebook_is_not_overwritten(folder, command, tmp_path):
    own = shutil.copy(EXAMPLES / "claims" / "analysis.ipynb", tmp_path / "analysis.ipynb")
    before, hits = own.read_bytes(), EXAMPLES / "hit-histogram.csv"
    done = command(*COMMANDS[hits.name], hits, "--report", f"{folder}/analysis.html", cwd=tmp_path)
    assert (done.returncode, own.read_bytes()) == (2, before)
    assert "give the report another name" in done.stderr


@pytest.mark.rebuild
def test_a_saved_result_is_reported_and_left_as_it_was(command, tmp_path):
    saved = tmp_path / "run.counts.npz"
    mg.save_result(mg.evaluate_linkage(EXAMPLES / "pairs.csv", EXAMPLES / "truth.csv"), saved)
    before = saved.read_bytes()
    assert command("report", saved).stdout == f"Report: {tmp_path / 'run.html'}\n"
    assert saved.read_bytes() == before
    assert "run.summary.counts.npz" in (tmp_path / "run.ipynb").read_text("utf-8")
    assert isinstance(mg.load_result(tmp_path / "run.summary.counts.npz"), mg.Systems)


def test_a_result_without_a_report_is_refused(command, tmp_path):
    mg.save_result(mg.Confusion(tp=1, fp=1, fn=1), tmp_path / "a.npz")
    done = command("report", tmp_path / "a.npz")
    assert done.returncode == 2 and "no report for a Confusion" in done.stderr


def test_one_input_that_is_not_in_a_list_is_refused(tmp_path):
    with pytest.raises(mg.InputError, match="takes a list of paths"):
        mg.write_report(None, tmp_path / "a.html", inputs="pairs.csv")
