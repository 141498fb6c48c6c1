"""What a report on users' data shows its reader, and what it must not."""

import pytest

from matchgauge.datasets import EXAMPLES
from matchgauge.reports.pages import Provenance
from matchgauge.tables.settings import File


@pytest.mark.browser
def test_names_not_found_have_commands_that_can_be_copied(command, open_report, tmp_path):
    (tmp_path / "a.csv").write_text("name\nGraz\nZzyzzq\nSalzbugr\n")
    options = "--gazetteer", "cities15000", "--report", "a.html"
    assert command("placenames", "a.csv", *options, cwd=tmp_path).returncode == 0
    page = open_report(tmp_path / "a.html")
    commands = "\n".join(page.locator("main pre:visible").all_inner_texts()).splitlines()
    assert "matchgauge placenames a.csv --gazetteer allCountries.zip" in commands
    assert any(line.endswith("--review not-found.xlsx --pick not-found") for line in commands)


def test_a_report_on_checked_pairs_names_no_folder(command, tmp_path):
    sheet, page = EXAMPLES / "checked-pairs.csv", tmp_path / "a.html"
    done = command("linkage", EXAMPLES / "pairs.csv", "--labels", sheet, "--report", page)
    assert done.returncode == 0
    assert sheet.name in page.read_text("utf-8")
    assert all(str(EXAMPLES).encode() not in path.read_bytes() for path in tmp_path.rglob("*.*"))


def test_the_footer_cuts_paths_of_any_kind_down_to_their_names(tmp_path):
    path = tmp_path / "a.csv"
    run = Provenance("", {"one": path, "many": [str(path), File(path)], "ratio": "1/2"}, {})
    assert run.shown_parameters == {"one": "a.csv", "many": ["a.csv", "a.csv"], "ratio": "1/2"}
