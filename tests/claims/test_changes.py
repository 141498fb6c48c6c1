"""An author's files that change during a check are named, and never written to."""

import json
import logging
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

import matchgauge as mg

HEAD = f"""command = [{json.dumps(sys.executable)}, "-S", "run.py", "{{seed}}"]
parameters.seed = 1
"""
CLAIM = '[[claim]]\nid = "f"\npublished = "0.85"\nrow = "ours"\ncolumn = "f"\nresults = "metrics"\n'
WRITES = "open('out/m.csv', 'w').write('method,f\\nours,0.85\\n')\n"
VARY = pytest.mark.parametrize("vary", [None, {"seed": [1, 2, 3]}], ids=["once", "varied"])


@pytest.fixture
def here(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    return tmp_path / "my study"


def script(here, *lines):
    return "\n".join([f"import os, sys\nhere = {f'{here}/'!r}", *lines])


def edit(*names):
    """A line that stands for the author, and so does not spell out the names."""
    spelled = [list(name.encode()) for name in names]
    return f"for name in {spelled}: open(here + bytes(name).decode(), 'w').write('new')"


def named(caplog, here):
    """By each file that was named: what became of it, and the earlier version's content."""
    found = {}
    for message in caplog.messages:
        path, what = re.match(r"(.*) (\w+) during the check", message).groups()
        kept = message.partition("The earlier version is ")[2]
        found[os.path.relpath(path, here)] = what, Path(kept).read_text() if kept else None
    assert len(found) == len(caplog.messages)
    return found


@VARY
def test_every_change_is_named_and_left_whatever_the_ending(study, here, caplog, vary):
    names = ["a.joblib", "deep/b.dta", "c.txt", "Makefile", ".hidden"]
    lines = [edit(*names, "fresh.bin", "same"), "os.system(f'rm -f \"{here}gone\"')", WRITES]
    files = dict.fromkeys([*names, "gone", "untouched"], "old") | {"same": "new"}
    claims = study(HEAD + CLAIM, files | {"run.py": script(here, *lines)})
    audit = mg.verify_claims(claims, vary=vary)
    assert named(caplog, here) == dict.fromkeys(names, ("changed", "old")) | {
        "fresh.bin": ("appeared", None),
        "gone": ("vanished", "old"),
    }
    assert {(here / name).read_text() for name in names} == {"new"}
    assert not (here / "gone").exists() and not audit.failures
    assert ".hidden and 5 more changed meanwhile" in audit.to_list()[0]["reason"]
    assert "changed meanwhile" in str(audit)


@VARY
@pytest.mark.parametrize(("top", "earlier"), [("", "old"), ('read_only = ["data"]', None)])
def test_an_undeclared_file_that_was_read_and_changed_gives_no_verdict(
    study, here, caplog, vary, top, earlier
):
    lines = ["[open(each).read() for each in os.scandir('data')]", edit("data/a"), WRITES]
    claims = study(HEAD + CLAIM, {"data/a": "old", "run.py": script(here, *lines)}, top=top)
    with pytest.raises(mg.InputError, match="data/a before it changed"):
        mg.verify_claims(claims, vary=vary)
    assert named(caplog, here) == {"data/a": ("changed", earlier)}


def test_a_change_that_keeps_size_and_date_is_seen(study, here, caplog):
    lines = ["was = os.stat(here + 'a')", edit("a")]
    lines += ["os.utime(here + 'a', ns=(was.st_atime_ns, was.st_mtime_ns))", WRITES]
    mg.verify_claims(study(HEAD + CLAIM, {"a": "old", "run.py": script(here, *lines)}))
    assert named(caplog, here) == {"a": ("changed", "old")}


@VARY
def test_an_input_that_is_edited_meanwhile_stays_and_gives_no_verdict(study, here, caplog, vary):
    files = {"towns.csv": "old", "run.py": script(here, edit("towns.csv"), WRITES)}
    claims = study(f'{HEAD}inputs = ["towns.csv"]\n{CLAIM}', files)
    with pytest.raises(mg.InputError, match=r"towns\.csv before it changed.*check again"):
        mg.verify_claims(claims, vary=vary)
    assert named(caplog, here) == {"towns.csv": ("changed", "old")}
    assert (here / "towns.csv").read_text() == "new"
    assert not mg.verify_claims(claims, vary=vary).failures


@pytest.mark.parametrize("name", ["'step_f.txt'", "f'{\"step\"}_f.txt'"])
def test_a_stale_step_between_does_not_pass(study, here, command, name):
    """A helper writes the new value past the copy, and the script reads the old one in it."""
    helper = script(here, f"open(here + {name}, 'w').write('0.1')", f"f = open({name}).read()")
    run = "from helper import f\nopen('out/m.csv', 'w').write(f'method,f\\nours,{f}')"
    claims = study(HEAD + CLAIM, {"step_f.txt": "0.85", "helper.py": helper, "run.py": run})
    first, second = (command("verify", claims, "--json") for _ in range(2))
    assert (first.returncode, first.stdout) == (2, "")
    assert (second.returncode, json.loads(second.stdout)[0]["computed"]) == (1, 0.1)


@VARY
def test_results_that_are_written_by_a_full_path_have_their_earlier_version_kept(
    study, here, caplog, vary
):
    files = {"out/m.csv": "old", "run.py": script(here, "os.chdir(here)", WRITES)}
    with pytest.raises(mg.InputError, match="by a relative path"):
        mg.verify_claims(study(HEAD + CLAIM, files), vary=vary)
    assert named(caplog, here) == {"out/m.csv": ("changed", "old")}


def test_a_stored_result_does_not_turn_fresh_when_its_original_is_touched(study, here):
    other = '[results.old]\npath = "o.json"\n[[claim]]\nid = "o"\nresults = "old"\npublished = "1"'
    files = {"o.json": "1", "run.py": script(here, "os.utime(here + 'o.json', (1, 1))", WRITES)}
    audit = mg.verify_claims(study(HEAD + CLAIM + other, files))
    assert "Checked against a stored file" in audit.judgements["o"].reason


def test_each_run_of_a_sweep_finds_the_file_that_its_parameter_names(study):
    head = HEAD.replace('"{seed}"', '"../{seed}/f.txt"')
    run = "import sys\nopen('out/m.csv', 'w').write('method,f\\nours,' + open(sys.argv[1]).read())"
    claims = study(head + CLAIM, {"../1/f.txt": "0.85", "../2/f.txt": "0.1", "run.py": run})
    assert mg.verify_claims(claims, vary={"seed": [1, 2]}).held("f") == (1, 2)


def test_a_claims_file_above_the_current_folder_is_copied_nowhere_else(study, here, monkeypatch):
    study(HEAD + CLAIM, {"run.py": WRITES, "a/b/c": ""})
    monkeypatch.chdir(here / "a" / "b")
    assert not mg.verify_claims("../../claims.toml").failures
    assert list(here.parent.rglob("claims.toml")) == [here / "claims.toml"]


def test_the_earlier_results_are_kept_from_a_linked_folder(study, here, caplog):
    files = {"real/m.csv": "old", "run.py": script(here, "os.chdir(here)", WRITES)}
    claims = study(HEAD + CLAIM, files)
    (here / "out").symlink_to("real")
    with pytest.raises(mg.InputError, match="by a relative path"):
        mg.verify_claims(claims)
    assert named(caplog, here) == {"real/m.csv": ("changed", "old")}


def test_all_runs_of_a_sweep_start_from_the_same_files(study, here):
    lines = ["assert open('a').read() == 'old'", edit("a"), WRITES]
    claims = study(HEAD + CLAIM, {"a": "old", "run.py": script(here, *lines)})
    with pytest.raises(mg.InputError, match="before it changed"):  # and no assertion failed
        mg.verify_claims(claims, vary={"seed": range(6)})


def test_a_manuscript_that_is_edited_meanwhile_is_reported_as_it_was_checked(
    study, here, command, tmp_path
):
    table = '[[table]]\nid = "t"\npublished = "paper.md"'
    text = "| method | f |\n|-|-|\n| ours | 0.85 |"
    files = {"paper.md": text, "run.py": script(here, edit("paper.md"), WRITES)}
    done = command("verify", study(HEAD + table, files), "--json", "--out", tmp_path / "out")
    assert done.returncode == 0 and "paper.md changed" in json.loads(done.stdout)[0]["reason"]
    assert "paper.md changed" in (tmp_path / "out" / "index.html").read_text("utf-8")
    assert (tmp_path / "out" / "source" / "paper.md").read_text() == text
    assert (here / "paper.md").read_text() == "new"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("vary", [[], ["--vary=seed=1"]])
@pytest.mark.parametrize(
    ("end", "status"),
    [("sys.exit(1)", 2), ("os.kill(os.getppid(), 2); os.system('sleep 9')", 130)],
)
def test_changes_are_named_on_a_failure_and_on_ctrl_c(
    study, here, command, monkeypatch, end, status, vary
):
    monkeypatch.setattr(logging.getLogger("matchgauge"), "propagate", False)  # as outside pytest
    claims = study(HEAD + CLAIM, {"a": "old", "run.py": script(here, edit("a"), end)})
    done = command("verify", claims, "--json", *vary)
    assert (done.returncode, done.stdout, (here / "a").read_text()) == (status, "", "new")
    assert Path(re.search("earlier version is (.*)", done.stderr)[1]).read_text() == "old"


def test_python_leaves_no_cache_beside_an_original_module(study, here, caplog, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    lines = ["sys.path += [here + 'own', 'linked']", "import one, two", WRITES]
    files = {"own/one.py": "", "linked/two.py": "", "run.py": script(here, *lines)}
    mg.verify_claims(study(HEAD + CLAIM, files, top='read_only = ["linked"]'))
    assert caplog.messages == list(here.rglob("__pycache__")) == []
