"""Every command works where each dependency is the oldest that pyproject.toml allows."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pandas as pd
import pytest
import typer
from packaging.requirements import Requirement

from matchgauge.cli import app

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.lowest

LINES = [
    "linkage pairs.csv --truth truth.csv --closure --errors e.xlsx --sweep s.csv --report l.html",
    "linkage pairs.parquet pairs-rival.csv --true-pairs true-pairs.csv --records 30",
    "sample pairs.csv --threshold 0.5 --size 20 --show truth.csv --out sheet.xlsx",
    "linkage pairs.csv --labels checked-pairs.csv --report k.html",
    "report l.counts.npz --report again.html",
    "clusters clusters.csv --truth truth.xlsx --report c.html",
    "allpairs people.csv --model people-model.toml --sweep s.parquet",
    "allpairs crowd.csv --model people-model.toml",
    "placenames placenames.csv --gazetteer cities15000 --matches m.csv --report p.html",
    "placenames painters-cited.csv --gazetteer painters.csv --rule umlauts",
    "completeness hit-histogram.csv --count names",
    "linkage pairs.csv --truth truth.csv --one-to-one --show records.csv --by region",
    "clusters clusters.csv --true-pairs true-pairs.csv --show records.csv --errors e.csv",
    "clusters clusters.csv --truth resolved.csv",
    "placenames towns.csv --labels towns-checked.csv --linked towns.geojson",
    "verify paper/claims.toml",
    "feasible --precision 0.967 --recall 0.892 --true-matches 1097",
    "verify claims/claims.toml --report v.html",
    "reproduce linkage-spaces",
    "reproduce gazetteer-four-runs",
    "copy copies",
]


def lowest_pins():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for wanted in map(Requirement, dependencies):
        [lowest] = [each.version for each in wanted.specifier if each.operator in (">=", "==")]
        yield f"{wanted.name}=={lowest}"


@pytest.fixture(scope="module")
def oldest(tmp_path_factory):
    """Run a command there, in a folder of examples."""
    home = tmp_path_factory.mktemp("lowest")
    venv.create(home / "venv")
    pip = (sys.executable, "-m", "pip", "--python", home / "venv" / "bin" / "python")
    subprocess.run([*pip, "install", "--quiet", "--no-compile", ROOT, *lowest_pins()], check=True)
    folder = shutil.copytree(ROOT / "data" / "examples", home / "examples")
    pd.read_csv(folder / "pairs.csv").to_parquet(folder / "pairs.parquet")
    pd.read_csv(folder / "truth.csv").to_excel(folder / "truth.xlsx", index=False)
    # Enough records for the compiled loop.
    people = pd.read_csv(folder / "people.csv", dtype=str)
    crowd = pd.concat([people] * 100).assign(rec_id=range(100 * len(people)))
    crowd.to_csv(folder / "crowd.csv", index=False)
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("PYTHON")
    }

    def run(*arguments, status=0):
        program = [home / "venv" / "bin" / "matchgauge", *arguments]
        done = subprocess.run(program, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    run.folder = folder
    return run


def test_every_command_is_tried_and_has_its_help(oldest):
    names = typer.main.get_command(app).commands.keys()
    assert {line.split()[0] for line in LINES} == names
    assert all(name in oldest("--help") and name in oldest(name, "--help") for name in names)


def rounded(text):
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.6g}"))


@pytest.mark.parametrize("line", LINES)
def test_a_command_gives_the_same_result(oldest, command, line):
    arguments = line.split()
    if arguments[0] in ("copy", "report", "reproduce", "sample", "verify"):
        assert oldest(*arguments)
    else:
        here = command(*line.partition(" --report")[0].split(), "--json", cwd=oldest.folder)
        assert rounded(oldest(*arguments, "--json")) == rounded(here.stdout)


def test_a_refusal_finds_its_example(oldest):
    (oldest.folder / "chain.csv").write_text("id_l,id_r\nr01,r02\nr02,r03\n")
    line = "allpairs people.csv --model people-model.toml --true-pairs chain.csv --id rec_id"
    assert "'r02' matches" in oldest(*line.split(), status=2)
