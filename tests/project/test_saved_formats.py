"""Every result that a release could save opens whole.

The files were saved by the releases themselves, and between them they hold every class that lies
inside a result. Never regenerate one: if it fails here, add a step to `saved.MIGRATIONS`.
"""

import json
from collections import Counter
from dataclasses import make_dataclass
from pathlib import Path

import msgspec
import numpy as np
import pytest

import matchgauge as mg
from matchgauge.reports import saved

RELEASED = Path(__file__).parent / "released"
FILES = sorted(RELEASED.rglob("*.counts.npz"))


def stored(path):
    """The header of a file, with a list in the place of each array's name."""
    with np.load(path) as file:
        arrays = {name: file[name].tolist() for name in file.files}

    def with_arrays(part):
        if isinstance(part, dict):
            return {key: with_arrays(item) for key, item in part.items()}
        if isinstance(part, list):
            return list(map(with_arrays, part))
        return arrays.get(part, part)

    return with_arrays(json.loads(arrays["header"]))


def leaves(part, place=""):
    """Each value with its place. An empty list or table counts as a value."""
    if isinstance(part, dict | list | tuple) and part:
        for key, item in part.items() if isinstance(part, dict) else enumerate(part):
            yield from leaves(item, f"{place}/{key}")
    else:
        yield place, part


def as_plain(result):
    def plain(value):
        return str(value) if isinstance(value, Path) else value.tolist()

    return msgspec.to_builtins(result, enc_hook=plain)


def lost(path):
    """The fields that loading passes over, and the values that are nowhere in what it gives."""
    header, loaded = stored(path), dict(leaves(as_plain(mg.load_result(path))))

    def values(pairs):
        return Counter(value if value == value else "NaN" for _, value in pairs if value)

    # The prior of an estimate from pairs held constants of that release, and nothing of the user's.
    missing = values(leaves(header["fields"] | {"prior": None})) - values(loaded.items())
    fields = saved.migrated(header["format"], header["kind"], header["fields"])
    # An empty list in the file may have been given a content on loading.
    filled = {place.rsplit("/", up)[0] for place in loaded for up in range(3)}
    return [place for place, _ in leaves(fields) if place not in filled], list(missing)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(RELEASED).as_posix())
def test_it_opens_whole_and_can_be_shown_and_saved_again(path, tmp_path):
    assert lost(path) == ([], [])
    result = mg.load_result(path)
    mg.save_result(result, tmp_path / "again")
    again = mg.load_result(tmp_path / "again")
    assert (type(again), repr(again)) == (type(result), repr(result))


def test_every_kind_has_a_pinned_file():
    assert {stored(path)["kind"] for path in FILES} == set(saved.KINDS)


def test_blocking_and_review_of_the_first_release():
    review = mg.load_result(RELEASED / "1/saved/ReviewBand.counts.npz")
    assert (review.upper, review.lower, review.to_review) == (0.92, 0.59, 21)
    blocking = mg.load_result(RELEASED / "1/saved/Blocking.counts.npz")
    [whole] = mg.load_result(RELEASED / "1/allpairs.counts.npz")
    assert blocking.pairs_completeness == whole.blocking.pairs_completeness
    assert blocking.reduction_ratio == whole.blocking.reduction_ratio


def test_a_renamed_field_is_noticed_until_it_has_a_migration(monkeypatch):
    path = RELEASED / "1/saved/Scores.counts.npz"
    reshaped = make_dataclass("Renamed", [("precision", float), ("sensitivity", float, 0.0)])
    monkeypatch.setitem(saved.KINDS, "Scores", reshaped)
    assert lost(path) == (["/recall"], [1.0])

    def step(kind, fields):
        return {"precision": fields["precision"], "sensitivity": fields["recall"]}

    monkeypatch.setattr(saved, "MIGRATIONS", {saved.FORMAT: step})
    monkeypatch.setattr(saved, "FORMAT", saved.FORMAT + 1)
    assert lost(path) == ([], [])


@pytest.mark.parametrize("fields", [None, {}, {"threshold_source": 1}])
def test_damage_that_a_migration_meets_is_explained(fields, tmp_path):
    header = {"format": 2, "kind": "EntityEstimate", "fields": fields}
    np.savez(tmp_path / "a.npz", header=np.bytes_(json.dumps(header)))
    with pytest.raises(mg.InputError, match="is damaged"):
        mg.load_result(tmp_path / "a.npz")
