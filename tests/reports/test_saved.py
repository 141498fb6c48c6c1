"""Saving results, and reading them back."""

import json
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

import matchgauge as mg
from matchgauge.bundled import DATA

EXAMPLES = DATA / "examples"
PAIRS, TRUTH = EXAMPLES / "pairs.csv", EXAMPLES / "truth.csv"


def matches():
    return mg.match_placenames(EXAMPLES / "placenames.csv", gazetteer="cities15000")


RESULTS = {
    "confusion": lambda: mg.Confusion(tp=1, fp=2, fn=3, tn=2**70, threshold=-np.inf),
    "sweep": lambda: mg.sweep([np.inf, 0.1, 0.1], [True, False, True], total_matches=3),
    "linkage": lambda: mg.evaluate_linkage(PAIRS, TRUTH, closure=True, errors=True),
    "systems": lambda: mg.evaluate_linkage(
        [PAIRS, EXAMPLES / "pairs-rival.csv"], TRUTH, errors=True
    ),
    "clusters": lambda: mg.evaluate_clusters(EXAMPLES / "clusters.csv", TRUTH),
    "all pairs": lambda: mg.evaluate_all_pairs(
        EXAMPLES / "people.csv", EXAMPLES / "people-model.toml"
    ),
    "estimate": lambda: mg.estimate_completeness([0] * 30 + [1] * 60 + [2] * 10),
    "no estimate": lambda: mg.estimate_completeness([0] * 30),
    "measured": lambda: mg.measure_truth(matches()),
    "audit": lambda: mg.verify_claims(EXAMPLES / "claims" / "claims.toml"),
    "hit counts": lambda: matches().summary,
}


def contents(value):
    """Every field, with its type, apart from the list of errors."""
    if is_dataclass(value):
        names = [field.name for field in fields(value) if field.name != "errors"]
        return type(value), {name: contents(getattr(value, name)) for name in names}
    if isinstance(value, tuple):
        return "tuple", [contents(item) for item in value]
    return (value.dtype.str, value) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_comes_back_exactly(kind, tmp_path):
    result = RESULTS[kind]()
    mg.save_result(result, tmp_path / "saved")
    loaded = mg.load_result(tmp_path / "saved")
    np.testing.assert_equal(contents(loaded), contents(result))
    assert getattr(loaded, "errors", None) is None


def test_of_matched_placenames_only_the_counts_are_saved(tmp_path):
    matched = matches()
    mg.save_result(matched, tmp_path / "saved")
    np.testing.assert_equal(contents(mg.load_result(tmp_path / "saved")), contents(matched.summary))


def test_what_is_no_result_is_refused(tmp_path):
    with pytest.raises(mg.InputError, match="dict is not a result"):
        mg.save_result({"tp": 1}, tmp_path / "saved")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ([], "not a result"),
        ({"format": 99}, "upgrade"),
        ({"format": 1, "kind": "Other"}, "does not know"),
        ({"format": 1, "kind": "Confusion", "fields": {"tp": 1}}, "damaged.*fp"),
        ({"format": 1, "kind": "Sweep", "fields": {"tp": "array0"}}, "damaged.*array0"),
    ],
)
def test_a_wrong_header_is_explained(header, cause, tmp_path):
    np.savez(tmp_path / "a.npz", header=np.bytes_(json.dumps(header)))
    with pytest.raises(mg.InputError, match=cause):
        mg.load_result(tmp_path / "a.npz")


def test_foreign_and_missing_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", a=[1])
    np.save(tmp_path / "array.npy", [1])
    for path in (*tmp_path.iterdir(), PAIRS, tmp_path, tmp_path / "absent"):
        with pytest.raises(mg.InputError, match=path.name):
            mg.load_result(path)


def test_a_damaged_file_is_refused_or_read_right(tmp_path):
    path, result = tmp_path / "saved", RESULTS["sweep"]()
    mg.save_result(result, path)
    whole = path.read_bytes()
    for at in range(0, len(whole), 5):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x11]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                loaded = mg.load_result(path)
            except mg.InputError:
                continue
            np.testing.assert_equal(contents(loaded), contents(result))
