"""What format 2 adds to claims files: verdicts, findings, placeholders and assumed inputs."""

import json
import shutil
from pathlib import Path

import pytest

import matchgauge as mg
from matchgauge.claims.files import Claim
from matchgauge.claims.judging import judge_runs
from matchgauge.claims.recording import html_with_claims
from matchgauge.claims.runs import run_sources
from matchgauge.claims.verdicts import judge
from matchgauge.running.notebooks import outputs_of
from matchgauge.running.records import Record

PINNED = Path(__file__).parents[1] / "project" / "released" / "2"
X_IS_ONE = '[[claim]]\nid = "c1"\npublished = "1"\nvalue = "x"\n'


@pytest.fixture(scope="module")
def runs():
    return run_sources([mg.load_claims(PINNED / "claims.toml")], {})


@pytest.fixture
def edited(tmp_path):
    """The pinned claims file with one text replaced, beside its notebook."""

    def write(old, new):
        text = (PINNED / "claims.toml").read_text()
        assert old in text
        shutil.copy(PINNED / "a.ipynb", tmp_path)
        (tmp_path / "claims.toml").write_text(text.replace(old, new))
        return tmp_path / "claims.toml"

    return write


@pytest.mark.parametrize(
    ("basis", "agreed", "not_agreed", "mark"),
    [
        ("paper", "reproduced", "contradicted", "✓ to its digits<"),
        ("printed", "coherent", "contradicted", "✓ to its digits (coherent)"),
        ("fitted", "calibrated", "differs", "≈ to its digits (calibrated)"),
        ("stand-in", "consistent", "differs", "✓ to its digits (consistent)"),
    ],
)
def test_the_basis_gives_both_verdicts_and_the_mark(basis, agreed, not_agreed, mark):
    claim = Claim(id="c", value="x", published="1", basis=basis, origin="format 2")
    outcomes = [(each.verdict, each.failed) for each in (judge(claim, 1), judge(claim, 2))]
    assert outcomes == [(agreed, False), (not_agreed, True)]
    record = Record(format=2, name="x", kind="value", data=1)
    assert f"paper: 1 {mark}" in html_with_claims(record, [claim], changed=False)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 2", "format = 1", "`assumes` needs `format = 2`"),
        ('id = "gap"', "", "give an `id`"),
        ('id = "gap"', 'id = "shape"', "'shape' appears more than once"),
        ('id = "shape"', 'id = "shape"\norigin = "finding"', "unknown key `origin`"),
        ('["example"]', '["size"]', "both assumed and free"),
        ('["sha*"]', '["sha*", "gone"]', "no claim 'gone'"),
        ('"Table 1"\ntitle', '"Table 2"\ntitle', "no claim has this `place`"),
        ("[30][gap]", "[31][gap]", "has no row '31'"),
        ("{size}", "{sizes}", "no notebooks or results have"),
        ("{size}", "{size:q}", "Unknown format code"),
        ("{size}", "{size[0]}", "no row or column"),
        ("{size}", "{size", "is no placeholder"),
        ("[cell-own]}", "[shape]}", "has a published value"),
        ('["by-radius"]', '["shares"]', "not a table with a column `holds`"),
        ('show = ["curve"]', 'show = ["gone"]', "recorded nothing named 'gone'"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(edited, runs, old, new, cause):
    with pytest.raises(mg.InputError) as error:
        judge_runs([mg.load_claims(edited(old, new))], runs)
    assert cause in str(error.value)


def test_an_audit_is_saved_with_its_findings_and_scorecard(runs, tmp_path):
    audit = judge_runs([mg.load_claims(PINNED / "claims.toml")], runs)
    mg.save_result(audit, tmp_path / "a.counts.npz")
    loaded = mg.load_result(tmp_path / "a.counts.npz")
    assert (str(loaded), loaded.to_dict()) == (str(audit), audit.to_dict())


@pytest.mark.usefixtures("without_kernels")
def test_braces_are_text_in_format_1(project):
    audit = mg.verify_claims(project(["mg.record('x', 1)"], X_IS_ONE + 'note = "{x} {"'))
    assert audit.judgements["c1"].reason.endswith("{x} {")


def test_a_finding_fails_with_one_of_its_claims_and_is_not_counted(edited, runs):
    audit = judge_runs([mg.load_claims(edited('"12.5%"', '"12.6%"'))], runs)
    assert [(each.claim.id, each.verdict) for each in audit.failures] == [
        ("cell-own", "contradicted"),
        ("gap", "fails"),
    ]
    assert sum(audit.counts.values()) == 5


@pytest.mark.usefixtures("without_kernels")
def test_a_finding_fails_with_one_of_its_variations(edited, command):
    notebook = edited("", "").with_name("a.ipynb")
    notebook.write_text(notebook.read_text().replace("[True, True,", "[False, True,"))
    done = command("verify", notebook.with_name("claims.toml"))
    assert done.returncode == 1
    assert "FAILED gap: fails, expected holds. It fails for: 15." in done.stdout
    assert "claims scorecard Table 1 1 reproduced," in " ".join(done.stdout.split())
    assert "shape: The gap is 0.9." in done.stdout


@pytest.mark.parametrize("cells", [[["no"]], [[True], [None]], [[1]]])
def test_a_sensitivity_table_needs_truth_values(cells):
    rows = tuple((str(i),) for i in range(len(cells)))
    table = Record(format=2, name="t", kind="table", data=cells, rows=rows, columns=("holds",))
    with pytest.raises(mg.InputError, match="needs True or False"):
        table.variations()


@pytest.mark.parametrize(
    ("setting", "verdict", "mark"),
    [
        ("seed=2", "contradicted", "✗"),
        ("example=2", "reproduced", "✓"),
        ("size=2", "not judged", "(other inputs)"),
    ],
)
@pytest.mark.usefixtures("without_kernels")
def test_only_assumed_inputs_stop_the_judging(project, setting, verdict, mark):
    claims = project(
        ["mg.record('x', seed * size, paper=mg.load_claims('claims.toml', globals()))"],
        X_IS_ONE,
        parameters="seed = size = example = 1",
        notebook="assumes.size = 1\nfree = ['example']",
        format=2,
    )
    papers = [mg.load_claims(claims)]
    runs = run_sources(papers, dict([setting.split("=")]))
    assert judge_runs(papers, runs).judgements["c1"].verdict == verdict
    [output] = outputs_of(runs["analysis"].notebook)
    assert f"paper: 1 {mark}" in output.data["text/html"]


@pytest.mark.parametrize(
    ("format", "key", "computed", "verdict"),
    [
        (2, "assumes", 7, "not judged"),
        (2, "parameters", 1, "reproduced"),
        (1, "parameters", 1, "reproduced"),
    ],
)
@pytest.mark.usefixtures("without_kernels")
def test_an_edited_cell_runs_unless_the_file_sets_it(
    project, command, format, key, computed, verdict
):
    options = {"parameters": "size = 7", "notebook": f"{key}.size = 1", "format": format}
    done = command("verify", project(["mg.record('x', size)"], X_IS_ONE, **options), "--json")
    [row] = json.loads(done.stdout)
    assert (done.returncode, row["computed"], row["verdict"]) == (0, computed, verdict)
    assert ("size = 7" in done.stderr) == (verdict == "not judged")


@pytest.mark.usefixtures("without_kernels")
def test_a_run_with_other_inputs_prints_all_its_values(project, command):
    claims = "".join(X_IS_ONE.replace("c1", f"c{n}") for n in range(30))
    path = project(["mg.record('x', n)"], claims, parameters="n = 1", format=2)
    assert command("verify", path, "--set", "n=4321").stdout.count("4,321") == 30


def test_the_pinned_keys_for_result_files_and_tables():
    audit = mg.verify_claims(PINNED / "paper" / "claims.toml")
    assert [(j.claim.id, j.computed, j.verdict) for j in audit.judgements.values()] == [
        ("size", 1_200_000, "reproduced"),
        ("range", [0.81, 0.89], "reproduced"),
        ("t-a-ours-f1", [0.851, 0.021], "reproduced"),
        ("t-a-ours-time", None, "not checkable"),
    ]
