"""What matchgauge prints and writes, kept as transcripts that can be read in a diff.

A transcript has a shell command after "$ " or a Python statement after ">>> ", and under it the
output, any exit status but 0, and the files that were written. `docs/` has a transcript of the
examples on each page of the manual. Those in `cases/` are their own scripts: to pin something new,
add its line there. After a change that is meant, run `make pin` and read the diff.
"""

import ast
import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These install things or take minutes, and other tests run them.
NOT_RUN = re.compile(r"^(make|pip|git|cd|conda|papermill|pytest|\S*python\S* -m)", re.M)
COMMAND = r"(?:.*\\\n)*.+"  # which may go on after a backslash
LINES_SHOWN = 40  # of a longer file, a digest stands for the rest
PARTS_OF_A_REPORT = re.compile(r"(_files|tables|figures|executed)/|\.whl$")
TABLES = {".csv", ".tsv", ".toml", ".geojson", ".xlsx"}


def rounded(text):
    """Without the digits that depend on the processor, and without spaces at the ends of lines."""
    shorter = re.sub(r"\d\.\d{12,}(e-?\d+)?", lambda number: f"{float(number[0]):.7g}", text)
    return re.sub(r" +$", "", shorter, flags=re.M)


def content_of(path):
    if path.suffix == ".xlsx":
        text = pd.read_excel(path, dtype=str, engine="openpyxl").to_csv(index=False)
    elif path.suffix == ".geojson":
        text = "\n".join(map(json.dumps, json.loads(path.read_bytes())["features"]))
    else:
        text = path.read_text("utf-8")
    lines = rounded(text).splitlines()
    if len(lines) > LINES_SHOWN:
        digest = sha256("\n".join(lines).encode()).hexdigest()[:12]
        lines[LINES_SHOWN // 4 :] = [f"... {len(lines)} lines in all, SHA-256 {digest}"]
    return "".join(f"  | {line}\n" for line in lines)


class Session:
    """Runs steps in one folder, with `matchgauge` and Python in this process, which is quicker."""

    def __init__(self, folder, command, capsys):
        self.folder, self.command, self.capsys = folder, command, capsys
        self.transcript, self.status, self.names, self.variables = "", 0, {}, dict(os.environ)

    def shell(self, line):
        """Run a command, and return what it printed."""
        before = self._files()
        expanded = re.sub(r"\$(\w+)", lambda name: self.variables.get(name[1], name[0]), line)
        words = shlex.split(expanded.replace("\\\n", " "))
        if words[0] == "matchgauge":
            done = self.command(*words[1:], cwd=self.folder)
        elif re.fullmatch(r"\w+=\S+", expanded):
            self.variables.update([expanded.split("=", 1)])
            done = subprocess.CompletedProcess(words, 0, "", "")
        else:
            script = f"(exit {self.status}); {line}"
            done = subprocess.run(script, shell=True, capture_output=True, text=True)
            before = self._files()  # what other programs write is no behaviour of ours
        self.status, printed = done.returncode, done.stderr + done.stdout
        self._add(f"$ {line}", printed, before)
        return printed

    def python(self, source):
        """Run each statement as Python's prompt does, which shows the value of an expression."""
        self.status = 0
        for statement in ast.parse(source).body:
            before, typed = self._files(), ast.get_source_segment(source, statement)
            self.capsys.readouterr()
            exec(compile(ast.Interactive([statement]), "<example>", "single"), self.names)
            prompted = typed.replace("\n", "\n... ")
            self._add(f">>> {prompted}", self.capsys.readouterr().out, before)

    def _files(self):
        found = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: path.stat().st_mtime_ns for path in found}

    def _add(self, typed, printed, before):
        text = rounded(printed)
        if self.status:
            text += f"[exit status {self.status}]\n"
        written = sorted(path for path, time in self._files().items() if before.get(path) != time)
        # A report's folder holds tables too, but nbval and the tests of reports look after those.
        has_report = any(path.suffix == ".html" for path in written)
        for path in written:
            name = path.relative_to(self.folder)
            if has_report and PARTS_OF_A_REPORT.search(name.as_posix()):
                continue
            text += f"[wrote {name.as_posix()}]\n"
            if path.suffix in TABLES:
                text += content_of(path)
        text = text.replace(str(self.folder), ".")
        if outside := os.environ.get("MATCHGAUGE_TEST_DATA"):
            text = text.replace(outside, "$MATCHGAUGE_TEST_DATA")
        # The indent keeps output apart from the commands that some messages suggest.
        self.transcript += f"{typed}\n{re.sub(r'(?m)^(?=.)', '  ', text)}\n"


@pytest.fixture
def session(tmp_path, command, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    # As in an active environment. With another "python", a report would list its packages too.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return Session(tmp_path, command, capsys)


def examples():
    """A page's blocks of one language share a folder. Those on outside data stand apart."""
    for page in PAGES:
        groups = {}
        blocks = re.findall(
            r"^```(sh|python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
        )
        for language, block in blocks:
            if language != "sh" or not NOT_RUN.search(block):
                kind = "outside" if "MATCHGAUGE_TEST_DATA" in block else language
                groups.setdefault(kind, []).append(block)
        for kind, found in groups.items():
            script, name = "".join(found), f"{page.stem}.{kind}"
            rebuilds = re.search(r"matchgauge (reproduce|report) ", script)
            marks = [pytest.mark.rebuild] if rebuilds else []
            if kind == "outside":
                marks.append(pytest.mark.study)
            yield pytest.param(name, kind, script, id=name, marks=marks)


EXAMPLES = list(examples())


def follow_walk_through(session, script):
    """The page shows the real output, "..." stands for any, and `echo $?` follows a failure."""
    lenient = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for typed, shown in re.findall(rf"^\$ ({COMMAND})\n((?:(?!\$ ).*\n)*)", script, re.M):
        assert session.status == 0 or typed == "echo $?", session.transcript
        printed = session.shell(typed)
        assert doctest.OutputChecker().check_output(shown, printed, lenient), f"{typed}\n{printed}"
    assert session.status == 0, session.transcript


@pytest.mark.parametrize(("name", "kind", "script"), EXAMPLES)
def test_the_examples_in_the_docs(name, kind, script, session, assert_pinned, request):
    if kind == "console":
        shutil.copytree(ROOT / "data" / "examples", session.folder, dirs_exist_ok=True)
        follow_walk_through(session, script)
    else:
        shutil.copytree(ROOT / "data", session.folder / "data")
    if kind == "outside":
        request.getfixturevalue("outside_data")
    if kind == "python":
        session.python(script)
    elif kind != "console":
        for line in re.findall(rf"^(?!#)({COMMAND})", script, re.M):
            printed = session.shell(line)
            assert session.status == 0, printed
    assert_pinned(session.transcript, HERE / "docs" / f"{name}.txt")


def test_no_transcript_outlives_its_examples():
    assert {path.stem for path in (HERE / "docs").iterdir()} <= {each.id for each in EXAMPLES}


@pytest.mark.parametrize("path", sorted((HERE / "cases").glob("*.txt")), ids=lambda path: path.stem)
def test_a_case(path, session, assert_pinned):
    """It runs among the shipped examples, with the files of earlier releases in `released`."""
    shutil.copytree(ROOT / "data" / "examples", session.folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests" / "project" / "released", session.folder / "released")
    steps = rf"^(#.*)|^\$ ({COMMAND})|^>>> (.*(?:\n\.\.\. .*)*)"
    for comment, command, statement in re.findall(steps, path.read_text("utf-8"), re.M):
        if comment:
            session.transcript += f"{comment}\n"
        elif command:
            session.shell(command)
        else:
            session.python(statement.replace("\n... ", "\n"))
    assert_pinned(session.transcript, path)
