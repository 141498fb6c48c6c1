"""What the sender of a report is told to add, and the caches that the code must not find.

The oracle is the recipient: the claims file in the report's folder passes, or it does not.
"""

import json
import py_compile
import re
import sys

import pytest

import matchgauge as mg
from matchgauge.claims.files import load_claims
from matchgauge.reports.audit_report import check_and_report
from matchgauge.running import working_copy

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
CLAIM = '\n[[claim]]\nid = "f"\npublished = "0.85"\nrow = "ours"\ncolumn = "f"\n'
TABLE = "method,f\nours,0.85\n"


def shell(line, inputs=()):
    return f"command = {json.dumps(['sh', '-c', line])}\ninputs = {json.dumps(inputs)}{CLAIM}"


@pytest.fixture
def report(tmp_path):
    """Write a report, and give what its sender is told."""

    def write(claims, **vary):
        out = tmp_path / "sent"
        audit, notes = check_and_report(
            [load_claims(claims)], {}, vary, out / "index.html", out, ["verify"]
        )
        assert not audit.failures
        return " ".join(notes)

    return write


def is_rebuilt(tmp_path):
    [claims] = (tmp_path / "sent" / "source").rglob("claims.toml")
    try:
        return not mg.verify_claims(claims).failures
    except mg.InputError:
        return False


@pytest.mark.parametrize(
    ("line", "files", "top", "lacking", "is_sure"),
    [
        ("cat r*/*.txt > out/m.csv", {"raw/a.txt": TABLE}, "", ["raw"], True),
        ("cat r*/*.txt > out/m.csv", {"raw/a.txt": TABLE, "raw/b": ""}, "", ["raw/a.txt"], True),
        ("cat ../data/é > out/m.csv", {"../data/é": TABLE}, "", ["../data"], True),
        ("cat big/a > out/m.csv", {"big/a": TABLE}, 'read_only = ["big"]', ["big"], True),
        (". ./a.sh", {"a.sh": "cat b > out/m.csv", "b": TABLE}, "", ["a.sh", "b"], True),
        (
            "ls names > out/m.csv",
            {"names/method,f": "", "names/ours,0.85": ""},
            "",
            ["names"],
            False,
        ),
        ("cat a > out/m.csv && echo >> a", {"a": TABLE}, "", ["a"], False),
        ("mv a out/m.csv", {"a": TABLE}, "", ["a"], False),
    ],
)
def test_adding_what_the_sender_is_told_lets_the_report_be_rebuilt(
    study, report, tmp_path, line, files, top, lacking, is_sure
):
    files = files | {"private.csv": "secret", "notes/private.txt": "secret"}
    told = report(study(shell(line), files, top=top))
    assert re.findall('"(.*?)"', told) == lacking and not is_rebuilt(tmp_path)
    assert ("cannot be rebuilt" in told) == is_sure
    assert report(study(shell(line, lacking), files, top=top)) == "" and is_rebuilt(tmp_path)
    assert not list((tmp_path / "sent").rglob("private*"))


def test_a_notebook_and_its_module_that_python_has_cached(project, report, tmp_path):
    claims = project(
        ["import helper\nmg.record('f', helper.f)"],
        '[[claim]]\nid = "f"\npublished = "0.85"\nvalue = "f"',
    )
    claims.with_name("helper.py").write_text("f = float(open(chr(120)).read())")
    claims.with_name("x").write_text("0.85")
    py_compile.compile(claims.with_name("helper.py"))
    assert ': "helper.py", "x". ' in report(claims)


def test_a_sweep_names_what_any_of_its_runs_read(study, report):
    head = "parameters.seed = 1\n" + shell("cat in{seed} > out/m.csv")
    claims = study(head, dict.fromkeys(["in1", "in2", "in3"], TABLE))
    assert ': "in1", "in2". ' in report(claims, seed=["1", "2"])


def test_a_file_is_named_by_the_link_that_leads_to_it(study, report, tmp_path):
    claims = study(shell("cat data/a > out/m.csv"), {"../store/a": TABLE, "../store/b": ""})
    claims.with_name("data").symlink_to(tmp_path / "store")
    assert '"data/a"' in report(claims)
    assert report(study(shell("cat data/a > out/m.csv", ["data/a"]), {})) == ""
    assert is_rebuilt(tmp_path)


def test_outputs_are_not_asked_for_and_their_folders_are_sent(study, report, tmp_path):
    line = "echo > ../plots/old.png && echo > logs/x/new && cat a > out/m.csv"
    files = {"a": TABLE, "../plots/old.png": "old", "logs/x/other": "", "out/m.csv": "old"}
    assert report(study(shell(line, ["a"]), files)) == "" and is_rebuilt(tmp_path)


def test_a_full_path_is_named(study, report, tmp_path):
    claims = study(shell(f"cat '{tmp_path}/far.csv' > out/m.csv"), {"../far.csv": TABLE})
    assert "names far.csv by a full path" in report(claims)


def test_without_access_times_every_file_may_be_needed(study, report, monkeypatch):
    monkeypatch.setattr(working_copy, "_may_be_read", lambda path: False)
    told = report(study(shell("cat a > out/m.csv"), {"a": TABLE, "b": ""}))
    assert told.startswith('The code may also need "a", "b".')


CACHED = [
    "_freeze/paper/execute-results/html.json",
    ".quarto/_freeze/a",
    "code/.jupyter_cache/global.db",
    "code/paper_cache/html/a.RData",
    "code/cache/__packages",
    "_targets/objects/a",
    ".snakemake/metadata/a",
]


@pytest.mark.parametrize("inputs", [[], ["code"], ["_targets"]])
def test_caches_stay_out_of_the_copy_unless_they_are_named(study, inputs):
    kept = ["code/paper.Rmd", "code/tile_cache/a", "cache/a", "_targets.R"]
    kept += ["_targets/objects/a"] * (inputs == ["_targets"])
    tests = [f"test {'' if name in kept else '!'} -e {name}" for name in {*CACHED, *kept}]
    line = " && ".join([*tests, "cat a > out/m.csv"])
    claims = study(shell(line, inputs), dict.fromkeys([*CACHED, *kept, "a"], TABLE))
    assert not mg.verify_claims(claims).failures


def test_data_that_a_command_names_is_not_sent_unless_it_is_declared(study, report, tmp_path):
    files = {"run.sh": 'cp "$1" out/m.csv', "patients.csv": TABLE}
    told = report(study(f'command = ["sh", "run.sh", "patients.csv"]{CLAIM}', files))
    assert '"patients.csv"' in told
    sent = {path.name for path in (tmp_path / "sent").rglob("*")}
    assert "run.sh" in sent
    assert "patients.csv" not in sent
