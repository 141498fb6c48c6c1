"""The table of options: none is passed over in silence, and the help can be learnt from."""

import inspect
import re
import shlex
import shutil
from itertools import chain
from pathlib import Path

import pytest
import typer

import matchgauge as mg
from matchgauge.cli import app
from matchgauge.options import OPTIONS

EXAMPLES = Path(__file__).parents[2] / "data" / "examples"
COMMANDS = typer.main.get_command(app).commands
runs_notebooks = pytest.mark.rebuild

# Each command with each kind of input.
LINES = [
    "linkage pairs.csv --truth truth.csv",
    "linkage pairs.csv --truth resolved.csv",
    "linkage pairs.csv --true-pairs true-pairs.csv --records 30",
    "linkage pairs.csv --labels checked-pairs.csv",
    "clusters clusters.csv --truth truth.csv",
    "clusters clusters.csv --truth resolved.csv",
    "clusters clusters.csv --true-pairs true-pairs.csv",
    "allpairs people.csv --model people-model.toml",
    "allpairs people.csv --model people-model.toml --true-pairs people-pairs.csv",
    "sample pairs.csv --threshold 0.5 --size 10 --out new.csv",
    "sample pairs.csv --labels checked-pairs.csv --size 10 --out new.csv",
    "sample clusters.csv --size 10 --out new.csv",
    "placenames towns.csv --gazetteer cities15000",
    "placenames painters-cited.csv --gazetteer painters.csv",
    "placenames painters-cited.csv --gazetteer painters.csv --review new.csv --pick riskiest",
    "completeness hit-histogram.csv --count names",
    "feasible --precision 0.967 --recall 0.892 --true-matches 1097",
    "verify --init paper/metrics.csv",
    pytest.param("verify paper/claims.toml", marks=runs_notebooks),
]
# Values that must change the result. Every other option gets a value that must be refused: one
# that names no file, column or choice.
CHANGED = {
    "threshold": "0.85",
    "min_precision": "0.99",
    "min_recall": "0.7",
    "beta": "4",
    "resolution": "0.25",
    "max_false": "0.1",
    "max_missed": "0.1",
    "mode": "link",
    "true_pairs_order": "swapped",
    "scale": "weight",
    "sample": "entities",
    "records": "500",
    "pairs": "100000",
    "max_size": "1",
    "max_pairs": "1",
    "threads": "0",
    "size": "1",
    "seed": "2",
    "pick": "open",
    "width": "0.01",
    "match": "phrase",
    "rule": "umlauts",
    "method": "paper",
    "misspelt": "0.1",
    "radius": "1",
    "space": "entity",
    "rounding": "any",
    "examples": "1",
    "show": "records.csv",
    **dict.fromkeys(("errors", "sweep", "matches", "linked", "review"), "written.csv"),
}
# These say what some texts mean, which may be true of files that happen not to have them.
STATE_A_FACT = {"missing", "not_missing", "ids_as", "total"}
# One of these alone would be refused for lack of the other.
PARTNERS = {
    "left": "--right",
    "true_left": "--true-right",
    "lat": "--lon",
    "max_false": "--max-missed",
}


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "people-pairs.csv").write_text("id_l,id_r\nr01,r02\n")
    return tmp_path


def flags_of(name):
    return [each for each in COMMANDS[name].params if each.param_type_name == "option"]


@pytest.mark.parametrize("line", LINES)
def test_every_option_is_refused_or_changes_something(command, folder, line):
    before = set(folder.iterdir())

    def outcome(*more):
        done = command(*line.split(), *more, cwd=folder)
        assert done.returncode != 3, done.stderr
        written = {
            path: path.is_file() and path.read_bytes() for path in set(folder.iterdir()) - before
        }
        for path in written:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return done.returncode, done.stdout, written

    usual = outcome()
    assert usual[0] == 0
    passed_over = []
    for each in flags_of(line.split()[0]):
        flag = (each.secondary_opts or each.opts)[0]
        if flag in line.split() or each.name in STATE_A_FACT:
            continue
        value = [] if each.is_flag else [CHANGED.get(each.name, "nope")]
        partner = [PARTNERS[each.name], value[0] + "0"] if each.name in PARTNERS else []
        if outcome(flag, *value, *partner) == usual:
            passed_over.append(flag)
    # The true pairs of the examples are closed already, so there that option states a fact.
    assert passed_over == (["--close-true-pairs"] if "--true-pairs" in line else [])


def test_the_table_and_the_commands_have_the_same_options():
    assert {each.name for name in COMMANDS for each in flags_of(name)} == OPTIONS.keys()
    assert {name for row in OPTIONS.values() for name in row.needs + row.excludes} <= OPTIONS.keys()


@pytest.mark.parametrize(
    "line",
    [
        "linkage pairs.csv --truth truth.csv --true-left nope --true-right nada",
        "linkage pairs.csv --truth truth.csv --close-true-pairs",
        "placenames towns.csv --seed 1",
        "sample pairs.csv --threshold 0.5 --out new.csv --label mine",
    ],
)
def test_a_refusal_names_the_option_that_is_lacking(command, folder, line):
    done = command(*line.split(), cwd=folder)
    assert done.returncode == 2
    assert re.search("goes with --(true-pairs|review|labels)", done.stderr)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: mg.evaluate_linkage("p", "t", close_true_pairs=True), "with true_pairs="),
        (lambda: mg.evaluate_linkage("p", true_pairs="t", records=9, entity="e"), "with truth="),
        (lambda: mg.evaluate_clusters("c", "t", max_size=0), "with errors="),
        (lambda: mg.evaluate_all_pairs("r", "m", close_true_pairs=True), "with true_pairs="),
        (lambda: mg.sample_pairs("p", sample="pairs"), "with labels="),
        (lambda: mg.estimate_linkage("p", "s", mode="all"), "choose dedupe or link or both"),
    ],
)
def test_python_refuses_the_same_before_it_reads_anything(call, words):
    with pytest.raises(mg.InputError, match=words):
        call()


def test_the_first_round_of_a_loop_may_describe_labels_that_are_yet_to_come():
    pairs = EXAMPLES / "pairs.csv"
    assert len(mg.sample_pairs(pairs, threshold=0.5, size=4, labels=[], label="mine")) == 4


def public_functions():
    for module in (mg, mg.formulas, mg.datasets, mg.display):
        for name in module.__all__:
            value = getattr(module, name)
            members = inspect.getmembers(value) if inspect.isclass(value) else [(name, value)]
            for member, function in members:
                is_ours = str(getattr(function, "__module__", "")).startswith("matchgauge")
                if is_ours and inspect.isroutine(function) and not member.startswith("_"):
                    yield function


def test_no_public_function_hides_its_keywords():
    functions = set(public_functions())
    assert {mg.sample_pairs, mg.Matches.counts, mg.formulas.paper_measures} <= functions
    hiding = [
        function.__qualname__
        for function in functions
        for each in inspect.signature(function).parameters.values()
        if each.kind is each.VAR_KEYWORD
    ]
    # These pass theirs on to matplotlib.
    assert [name for name in hiding if "plot" not in name] == []


def test_no_summary_is_cut_off(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listed = command("--help").stdout
    for name, each in COMMANDS.items():
        assert re.search(rf"^  {name} +{re.escape(each.help.splitlines()[0])}$", listed, re.M)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_help_has_an_example_then_few_main_options_and_then_all_others(command, name):
    text = command(name, "--help").stdout
    opening, *panels = re.split(r"\n(?=\S)", text)
    assert "Example:\n    matchgauge " in opening
    flags = {panel.partition(":")[0]: re.findall(r"^  (--\S+)", panel, re.M) for panel in panels}
    assert len(flags.get("Main options", [])) <= 8
    assert sorted(chain(*flags.values())) == sorted(each.opts[0] for each in flags_of(name))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(n, marks=runs_notebooks) if n in ("report", "reproduce") else n
        for n in COMMANDS
    ],
)
def test_the_example_in_a_help_runs(command, folder, name):
    lines = re.findall(r"^    matchgauge (.*)", command(name, "--help").stdout, re.M)
    assert lines[-1].startswith(name)
    for line in lines:
        done = command(*shlex.split(line), cwd=folder)
        assert done.returncode == 0, done.stderr
