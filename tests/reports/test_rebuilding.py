"""The folder beside a report, from which someone else makes the report again."""

import json
import re
import shutil
import subprocess
import sys
import venv
from importlib.metadata import distribution, version
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import matchgauge as mg
from matchgauge.bundled import DATA, EXAMPLES, NOTEBOOKS
from matchgauge.reports.pins import packages_of, pins
from matchgauge.reports.rebuilding import imported_by, rebuild_files
from matchgauge.running.notebooks import read_notebook, records_of


def test_the_pins_are_the_installed_versions_and_lack_no_requirement():
    modules = imported_by(["import os, sklearn.metrics as m", "x = 1; from matchgauge import a"])
    lines = pins(packages_of(modules), "ours.whl")
    lines.remove(f"./ours.whl  # matchgauge=={version('matchgauge')}")
    pinned = dict(line.split("==") for line in lines)
    assert "scikit-learn" in pinned and "jupyterlab" not in pinned
    assert pinned == {name: version(name) for name in pinned}
    for name in [*pinned, "matchgauge"]:
        for needed in map(Requirement, distribution(name).requires or ()):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                assert canonicalize_name(needed.name) in pinned, (name, needed)


def test_a_private_package_is_not_looked_for_in_an_index(tmp_path, monkeypatch):
    (info := tmp_path / "our_lab-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: our-lab\nVersion: 1.0\n")
    (info / "direct_url.json").write_text('{"url": "file:///home/me/lab"}')
    monkeypatch.syspath_prepend(tmp_path)
    [line] = pins(["our_lab"], "")
    assert line.startswith("# our-lab 1.0 ") and "home" not in line


@pytest.mark.parametrize("modules", [[], ["matchgauge"]])
def test_the_wheel_has_the_whole_package_and_data_only_for_code_that_may_use_it(modules, tmp_path):
    [(wheel, content)] = (
        each
        for each in rebuild_files(tmp_path / "rebuild.py", ["verify"], modules).items()
        if each[0].suffix == ".whl"
    )
    wheel.write_bytes(content)
    with ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    package = Path(mg.__file__).parent
    for root in (package, NOTEBOOKS, DATA):
        files = {path.relative_to(root) for path in root.rglob("*.*") if path.is_file()}
        files = {f for f in files if not {"__pycache__", ".ipynb_checkpoints"} & set(f.parts)}
        names = {Path("matchgauge", "" if root == package else root.name, f) for f in files}
        assert (set(map(str, names)) <= packed) == (root == package or bool(modules)), root


def test_only_declared_files_are_handed_on_and_the_users_own_are_kept(command, tmp_path):
    paper = shutil.copytree(EXAMPLES / "paper", tmp_path / "paper")
    (paper / "requirements.txt").write_text("mine")
    source = paper / "matchgauge-rebuild" / "source"
    done = command("verify", "claims.toml", "--out", ".", cwd=paper)
    assert (done.returncode, done.stderr) == (0, "")
    copied = sorted(path.name for path in source.iterdir())
    assert copied == ["analysis.py", "claims.toml", "paper.pdf", "towns.csv"]
    assert command("verify", source / "claims.toml").returncode == 0

    claims = paper / "claims.toml"
    claims.write_text(re.sub("inputs.*", "", claims.read_text()))
    done = command("verify", "claims.toml", "--out", ".", cwd=paper)
    assert done.stderr.startswith("The report cannot be rebuilt") and '"towns.csv"' in done.stderr
    assert "cannot be rebuilt" in (paper / "index.html").read_text("utf-8")
    assert not (source / "towns.csv").exists()
    assert (paper / "requirements.txt").read_text() == "mine"


def test_a_script_in_its_own_environment_gets_its_own_pins(command, tmp_path):
    paper = shutil.copytree(EXAMPLES / "paper", tmp_path / "paper")
    venv.create(paper / "env", symlinks=True)
    [packages] = paper.glob("env/lib/*/site-packages")
    (packages / "theirs-1.0.dist-info").mkdir()
    (packages / "theirs-1.0.dist-info" / "METADATA").write_text("Name: theirs\nVersion: 1.0\n")
    claims, out = paper / "claims.toml", tmp_path / "out"
    claims.write_text(claims.read_text().replace('"python"', '"env/bin/python"'))
    done = command("verify", claims, "--out", out)
    assert (done.returncode, done.stderr) == (0, "")
    assert "theirs==1.0" in (out / "requirements-metrics.txt").read_text()
    assert "'kernels': ['metrics']" in (out / "rebuild.py").read_text()
    again = command("verify", out / "source/claims.toml", "--kernel", f"metrics={sys.executable}")
    assert again.returncode == 0


def rebuilt(script, status=0):
    command = [sys.executable, "-S", script]  # without any package of ours
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return script.with_name("rebuilt")


@pytest.mark.install
def test_an_audit_is_rebuilt_without_its_project(command, tmp_path, monkeypatch):
    """It has a script, a manuscript, and a notebook on real scrapbook in its own environment."""
    paper = shutil.copytree(EXAMPLES / "paper", tmp_path / "paper")
    shutil.copy(Path(__file__).parents[1] / "claims" / "glued.json", paper / "a.ipynb")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([sys.executable, "-m", "venv", paper / "env"], check=True)
    needed = ["scrapbook", "six", "ipykernel", "matplotlib"]  # scrapbook does not declare six
    subprocess.run([paper / "env/bin/python", "-m", "pip", "install", "-q", *needed], check=True)
    with (paper / "claims.toml").open("a") as claims:
        claims.write(
            'results = "metrics"\n[notebooks.a]\npath = "a.ipynb"\nkernel = "env/bin/python"\n'
            '[[claim]]\nid = "f"\npublished = "0.85"\nnotebook = "a"\nvalue = "f"\n'
        )
    done = command("verify", paper / "claims.toml", "--vary", "seed=1,2", "--out", tmp_path / "out")
    assert done.returncode == 1, done.stderr
    shutil.rmtree(paper)
    sent = (tmp_path / "out").rename(tmp_path / "sent on")
    again = rebuilt(sent / "rebuild.py", status=1)
    for name in ("claims.json", "sweep.csv", "requirements.txt", "requirements-a.txt"):
        assert (again / name).read_text() == (sent / name).read_text(), name
    rows = json.loads((again / "claims.json").read_text())
    assert [row["id"] for row in rows if row["failed"]] == ["f"]


@pytest.mark.install
def test_a_report_on_data_is_rebuilt_without_the_data(tmp_path):
    result = mg.evaluate_linkage(EXAMPLES / "pairs.csv", EXAMPLES / "truth.csv")
    mg.write_report(result, tmp_path / "out" / "my run.html")
    sent = (tmp_path / "out").rename(tmp_path / "sent on")
    again = rebuilt(sent / "my run_files" / "rebuild.py")
    first, second = (read_notebook(path) for path in (sent / "my run.ipynb", again / "index.ipynb"))
    assert records_of(first) == records_of(second) != {}


def test_the_footer_of_a_rebuilt_report_lists_the_counts_once(command, tmp_path):
    result = mg.evaluate_linkage(EXAMPLES / "pairs.csv", EXAMPLES / "truth.csv")
    mg.save_result(result, tmp_path / "index.counts.npz")
    command("report", tmp_path / "index.counts.npz", "--report", tmp_path / "new" / "index.html")
    page = (tmp_path / "new" / "index.html").read_text("utf-8")
    assert re.findall(r"<div>(\S+) <code>[0-9a-f]{64}<", page) == ["index.counts.npz"]
