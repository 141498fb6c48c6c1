"""The docs agree with the project. Their examples are run by tests/pinned."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

import matchgauge as mg
from matchgauge.claims.files import load_claims

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "data" / "README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)#"]+)', page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_worked_example_is_the_shipped_one():
    shipped = ROOT / "data" / "examples" / "claims" / "claims.toml"
    assert shipped.read_text() in blocks(ROOT / "docs" / "claims.md", "toml")
    assert len(load_claims(shipped).claims) == 1


@pytest.mark.rebuild
def test_the_api_reference_has_every_public_name(tmp_path):
    pytest.importorskip("pdoc")
    make = ["make", "-f", ROOT / "Makefile", "docs", f"PY={sys.executable}", "INSTALLED="]
    done = subprocess.run(make, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Warn" not in done.stderr, done.stderr
    pages = " ".join(page.read_text("utf-8") for page in tmp_path.glob("build/api/**/*.html"))
    modules = (mg, mg.formulas, mg.datasets, mg.display)
    names = {name for module in modules for name in module.__all__}
    assert [name for name in names if not re.search(rf'id="{name}"|/{name}\.html', pages)] == []


def test_one_version_everywhere():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    cited = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    newest = re.search(r"^## (\d\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[1]
    assert {project["version"], cited["version"], newest} == {mg.__version__}
