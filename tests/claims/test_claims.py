import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_notebook

import matchgauge as mg
from matchgauge.claims.files import Claim
from matchgauge.claims.verdicts import Audit, judge
from matchgauge.running.notebooks import Expression, default_parameters, read_notebook
from matchgauge.running.parameters import typed_like
from matchgauge.tables.formats.toml_files import MAX_BYTES

CLAIM = '[[claim]]\nid = "c1"\n'
SOUND = CLAIM + 'published = "0.5"\nvalue = "x"\n'


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        (CLAIM + 'published = 0.50\nvalue = "x"', "in quotes"),
        (CLAIM + 'published = "0,5"\nvalue = "x"', "decimals with a point"),
        (CLAIM + 'value = "x"', "give `published`"),
        (CLAIM + 'published = "1"', "either `value`"),
        (SOUND + 'tolerence = "1"', "unknown key `tolerence`"),
        (SOUND + 'rule = "roughly"', "roughly"),
        (SOUND + 'expect = "not judged"', "not judged"),
        (SOUND + 'tolerance = "-1"', "negative"),
        (SOUND + 'tolerance = "1"\nrelative_tolerance = "1%"', "not both"),
        (CLAIM + 'published = "< 1"\nvalue = "x"\ntolerance = "1"', "takes no tolerance"),
        (SOUND + 'rule = "holds"', "would go unchecked"),
        (SOUND + 'notebook = "other"', "'other'"),
        (SOUND + SOUND, "more than once"),
    ],
)
def test_a_wrong_claim_is_named_with_the_cause(project, claims, cause):
    with pytest.raises(mg.InputError, match="claim 'c1'") as error:
        mg.load_claims(project([], claims))
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"format = 4", "has format 4"),
        (b"", "has no format"),
        (b"format = 1", "nothing to check"),
        (b"format = 1\n[[claims]]", "unknown key `claims`"),
        (b"format = ", "not valid TOML"),
        ("format = 1 # Győr".encode("cp1250"), "not UTF-8"),
        (b" " * (MAX_BYTES + 1), "larger than the limit"),
    ],
    ids=range(7),
)
def test_a_wrong_file_is_refused(tmp_path, content, cause):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(mg.InputError, match=cause):
        mg.load_claims(tmp_path / "c.toml")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"source"', '"sauce"'),
        ('"code"', '"CODE"'),
        ('"nbformat": 4', '"nbformat": 4.0'),
        ('"nbformat":', '"version":'),
        ('"nbformat_minor"', '"minor"'),
        ('"parameters"', "null"),
        ("{", ""),
    ],
)
def test_a_damaged_notebook_is_refused(project, old, new):
    path = project([], SOUND).with_name("analysis.ipynb")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(mg.InputError, match=r"analysis\.ipynb is not a Jupyter notebook"):
        read_notebook(path)


def test_a_file_saved_on_windows_reads_the_same(project):
    path = project([], SOUND)
    clean = mg.load_claims(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert mg.load_claims(path) == clean


@pytest.mark.parametrize(
    ("keys", "computed", "verdict"),
    [
        ({"published": "0.68"}, 0.6824, "reproduced"),
        ({"published": "0.68"}, 0.69, "contradicted"),
        ({"published": "0.68"}, None, "contradicted"),
        ({"published": "0.68"}, "inf", "contradicted"),
        ({"published": "0.68", "basis": "fitted"}, 0.68, "calibrated"),
        ({"published": "0.68", "basis": "fitted"}, 0.7, "contradicted"),
        ({"published": "0.68", "tolerance": "0.02"}, 0.70, "reproduced"),
        ({"published": "0.68", "tolerance": "0.02"}, 0.701, "contradicted"),
        ({"published": "0.68", "tolerance": "0"}, 0.681, "contradicted"),
        ({"published": "50%", "tolerance": "10%"}, 0.58, "reproduced"),
        ({"published": "50%", "relative_tolerance": "10%"}, 0.58, "contradicted"),
        ({"published": "-200", "relative_tolerance": "10%"}, -219, "reproduced"),
        ({"published": "0.6", "rule": "within", "basis": "stand-in"}, [0.5, 0.7], "consistent"),
        ({"published": "0.6", "rule": "within"}, [0.61, 0.7], "contradicted"),
        ({"rule": "holds"}, True, "reproduced"),
        ({"rule": "holds"}, False, "contradicted"),
    ],
)
def test_verdicts(keys, computed, verdict):
    judgement = judge(Claim(id="c", value="x", expect="reproduced", **keys), computed)
    assert (judgement.verdict, judgement.failed) == (verdict, verdict != "reproduced")


@pytest.mark.parametrize(
    ("keys", "computed"),
    [
        ({"published": "0.5", "rule": "within"}, [0.9, 0.1]),
        ({"published": "1"}, True),
        ({"published": "1"}, "1"),
        ({"rule": "holds"}, 0.5),
    ],
)
def test_a_value_of_the_wrong_kind_is_no_verdict(keys, computed):
    with pytest.raises(mg.InputError, match="recorded"):
        judge(Claim(id="c", value="x", **keys), computed)


@pytest.mark.parametrize(
    ("default", "text", "value"),
    [
        ("a", "007", "007"),
        (1, "007", 7),
        (1, "175_211", 175_211),
        (0.5, "1", 1.0),
        (True, "false", False),
        (False, "True", True),
        ([0.1], "0.2, 1", [0.2, 1.0]),
        ([1, 2], "[3]", [3]),
        (None, "12", 12),
        (None, "007", "007"),
        (["a"], "007,b", ["007", "b"]),
        (["a"], "1 + Poisson(0.8), Zipf(2)", ["1 + Poisson(0.8)", "Zipf(2)"]),
        (["a"], "['Beta(1,2)', ' b']", ["Beta(1,2)", " b"]),
        ("a", "[1, 2]", "[1, 2]"),
        ([1], "", []),
        ([[0.5]], "[[1,2],[3,5]]", [[1.0, 2.0], [3.0, 5.0]]),
        ([], "[[1,2],[3,5]]", [[1, 2], [3, 5]]),
        ([True], "true,False", [True, False]),
        (["a", 1], "b,2", ["b", 2]),
        (None, "None", None),
        (None, "True", True),
        (None, "out/a.csv", "out/a.csv"),
        (None, "'12'", "12"),
        (0.5, "1e300", 1e300),
        (0.5, "inf", float("inf")),
    ],
)
def test_a_set_value_takes_the_type_of_the_default(default, text, value):
    assert repr(typed_like(default, "key", text)) == repr(value)


@pytest.mark.parametrize(
    ("default", "text"),
    [
        (1, "1.5"),
        (0.5, "x"),
        (True, "2"),
        ([1], "1,x"),
        ([1], "1,,2"),
        ([1], "[True]"),
        ([1], "[[1]]"),
        ([[1]], "1,2"),
        ([[1]], "[(1, 2)]"),
        ([1], "(1, 2)"),
        ([1], "[1, 2"),
        (["a"], "Beta(1,2)"),
        (["a"], '"a,b",c'),
        (["a"], "[a]"),
        (["a"], "[1]"),
        ({}, "{1: 2}"),
        ({}, "{'a': 1, 'a': 2}"),
        ({}, "a"),
        (None, "[1"),
        (None, "{1}"),
        (1, "None"),
        (0.5, str(2**53 + 1)),
        (0.5, "1e400"),
        ([0.5], "[1e-400]"),
    ],
)
def test_a_set_value_of_another_type_is_refused(default, text):
    with pytest.raises(mg.InputError, match="key takes a value like its default"):
        typed_like(default, "key", text)


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)


@given(VALUES)
def test_a_value_typed_as_python_writes_it_comes_back(value):
    assert repr(typed_like(None, "key", repr(value))) == repr(value)


def test_an_audit_as_a_dict_a_frame_and_a_plot():
    claims = [Claim(id=name, value="x", published="1") for name in "abc"]
    audit = Audit((), {c.id: judge(c, x) for c, x in zip(claims, [1, 2, 1], strict=True)})
    as_dict = json.loads(json.dumps(audit.to_dict()))
    assert (as_dict["counts"], as_dict["failed"]) == ({"reproduced": 2, "contradicted": 1}, 1)
    assert audit.to_frame().query("failed")["id"].tolist() == ["b"]
    assert [bar.get_width() for bar in audit.plot().patches] == [2, 0, 0, 1]


def test_the_expected_verdict_follows_from_the_basis_unless_stated():
    claims = [{"needs": "data"}, {"value": "x", "rule": "holds", "basis": "fitted"}]
    assert [Claim(id="c", **keys).expected for keys in claims] == ["not checkable", "calibrated"]


def test_parameters_are_found_however_they_are_assigned():
    source = "%time\nfiles = !ls\na, b = 1, (2, 3)\nc: int = 10**3\nd = e = 'x = !y'"
    notebook = new_notebook(cells=[new_code_cell(source, metadata={"tags": ["parameters"]})])
    expected = {"a": 1, "b": [2, 3], "c": Expression("10 ** 3"), "d": "x = !y", "e": "x = !y"}
    assert default_parameters(notebook) == expected
