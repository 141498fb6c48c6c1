"""The all-pairs histogram against a brute force that shares no code with it."""

import itertools
import random
from collections import Counter
from fractions import Fraction

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import JaroWinkler

import matchgauge as mg
from matchgauge.allpairs import comparisons, counting
from matchgauge.allpairs.model import Field, Model
from matchgauge.datasets.births import mdc_like
from matchgauge.datasets.candidates import candidate_pairs, deduplicate, pair_weights

BOUNDS = {
    "exact": [1.0],
    "jaro_winkler": [1.0, 0.9, 0.8, 0.75, 0.5, 0.0],
    "levenshtein": [1.0, 0.8, 0.75, 0.6, 0.5, 0.2, 0.0],
    "numeric": [0, 0.1, 0.2, 0.3, 1, 2.5],
}


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, start=1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def holds(compare, a, b, bound):
    if compare == "exact":
        return a == b
    if compare == "numeric":
        return abs(Fraction(a) - Fraction(b)) <= Fraction(str(bound))
    if compare == "levenshtein":
        return 1 - Fraction(edit_distance(a, b), max(len(a), len(b))) >= Fraction(str(bound))
    return round(JaroWinkler.similarity(a, b), 11) >= bound


def score(model, one, other):
    total = Fraction(0)
    for field in model.fields:
        a, b = one[field.column], other[field.column]
        weight = field.missing
        if a and b:
            reached = (w for bound, w in field.levels if holds(field.compare, a, b, bound))
            weight = next(reached, field.disagree)
        total += Fraction(str(weight))
    return float(total)


def all_pairs(sides):
    return itertools.product(*sides) if len(sides) == 2 else itertools.combinations(sides[0], 2)


def agree(key, one, other):
    return all(one[column] and one[column] == other[column] for column in key)


def histogram(sweep):
    rows = zip(sweep.thresholds, sweep.matches, sweep.non_matches, strict=True)
    return +Counter({(t, m): n for t, *ns in rows for m, n in zip((True, False), ns, strict=True)})


def check(result, model, sides, is_match):
    pairs = [(a, b, score(model, a, b), is_match(a, b)) for a, b in all_pairs(sides)]
    assert histogram(result.sweep) == Counter((s, m) for _, _, s, m in pairs)
    assert result.sweep.total_pairs == len(pairs)
    if not model.blocking:
        assert result.blocked_sweep is None
        return
    kept = [(s, m) for a, b, s, m in pairs if any(agree(key, a, b) for key in model.blocking)]
    assert histogram(result.blocked_sweep) == Counter(kept)
    assert result.blocked_sweep.total_matches == sum(m for *_, m in pairs)
    for key, cost in zip(model.blocking, result.blocking_keys, strict=True):
        found = [m for a, b, _, m in pairs if agree(key, a, b)]
        assert (cost.candidates, cost.true_candidates) == (len(found), sum(found))


def random_job(rng, sizes):
    """A model and records with few distinct values, so that every level and key often holds."""

    def weight():
        return rng.randint(-900, 900) / 100

    def value(compare):
        if rng.random() < 0.2:
            return rng.choice([None, ""])
        if compare == "numeric":
            return f"{rng.randint(-8, 20) / 10:.{rng.randint(1, 2)}f}"
        return "".join(rng.choices("abé", k=rng.randint(1, 2 if compare == "exact" else 6)))

    kinds = {f"f{i}": rng.choice(list(BOUNDS)) for i in range(rng.randint(1, 5))}
    fields = []
    for column, compare in kinds.items():
        bounds = rng.sample(BOUNDS[compare], rng.randint(1, min(3, len(BOUNDS[compare]))))
        levels = tuple((b, weight()) for b in sorted(bounds, reverse=compare != "numeric"))
        weights = {"disagree": weight(), "missing": weight()}
        fields.append(Field(column=column, compare=compare, levels=levels, **weights))
    keys = rng.sample([("k",), ("l",), ("k", "f0"), ("k", "l")], rng.randint(0, 3))
    kinds |= {"k": "exact", "l": "exact"}
    entities = rng.choice([1, 4, 30])
    sides = [
        [
            {"id": f"r{i}", "entity": f"e{rng.randrange(entities)}"}
            | {column: value(compare) for column, compare in kinds.items()}
            for i in range(size)
        ]
        for size in sizes
    ]
    return Model(fields=tuple(fields), blocking=tuple(keys)), sides


def evaluate(model, sides, **options):
    left, *right = map(pd.DataFrame, sides)
    return mg.evaluate_all_pairs(left, model, right=right[0] if right else None, **options)


def same_entity(a, b):
    return a["entity"] == b["entity"]


seeds = st.integers(0, 10**6)
sizes = st.lists(st.integers(1, 28), min_size=1, max_size=2)


@settings(max_examples=40)
@given(seeds, sizes, st.sampled_from([1, 2, 5]), st.booleans())
def test_histogram_equals_brute_force(seed, sizes, threads, in_small_pieces):
    model, sides = random_job(random.Random(seed), sizes)
    with pytest.MonkeyPatch.context() as patch:
        if in_small_pieces:
            patch.setattr(counting, "TILE_ROWS", 5)
            patch.setattr(counting, "TILE_COLUMNS", 3 + seed % 7)
            patch.setattr(counting, "MAX_AGREEMENTS", 150)
            patch.setattr(comparisons, "_SHORT_TEXTS_PER_TASK", 6)
        result = evaluate(model, sides, threads=threads)
    check(result, model, sides, same_entity)


@settings(max_examples=20)
@given(seeds, sizes)
def test_true_pairs_equal_brute_force(seed, sizes):
    rng = random.Random(seed)
    model, sides = random_job(rng, sizes)
    pairs = list(all_pairs(sides))
    if len(sides) == 2:  # both files have the same ids, and links need not be transitive
        true = {(a["id"], b["id"]) for a, b in pairs if rng.random() < 0.1}
        listed = sorted(true)
    else:
        true = {(a["id"], b["id"]) for a, b in pairs if same_entity(a, b)}
        listed = [pair[:: rng.choice([1, -1])] for pair in sorted(true)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "TILE_COLUMNS", 7)
        patch.setattr(counting, "MAX_AGREEMENTS", 150)
        frame = pd.DataFrame(listed + listed[:1], columns=["id_l", "id_r"], dtype="string")
        result = evaluate(model, sides, true_pairs=frame)
    check(result, model, sides, lambda a, b: (a["id"], b["id"]) in true)


@settings(max_examples=20)
@given(seeds, sizes)
def test_a_partial_truth_is_asked_about_if_a_match_is_half_labelled(seed, sizes):
    rng = random.Random(seed)
    model, sides = random_job(rng, sizes)
    for record in itertools.chain(*sides):
        record["entity"] = rng.choice([record["entity"], record["entity"], ""])
    labelled = [[record for record in side if record["entity"]] for side in sides]
    check(evaluate(model, sides, sample="subset"), model, labelled, same_entity)
    half = [
        score(model, a, b) for a, b in all_pairs(sides) if bool(a["entity"]) != bool(b["entity"])
    ]
    evaluate(model, sides, threshold=max(half, default=0) + 0.01)
    if half:
        threshold = rng.choice(half)
        with pytest.raises(mg.InputError, match=f"in {sum(s >= threshold for s in half)} of the"):
            evaluate(model, sides, threshold=threshold)


@pytest.mark.parametrize("compare", ["jaro_winkler", "levenshtein"])
def test_long_and_non_latin_texts(compare):
    rng = random.Random(1)
    stem = rng.choices("abcdж漢😀", k=140)
    texts = [
        "".join(rng.choice("xy") if rng.random() < 0.1 else letter for letter in stem[:length])
        for length in (7, 8, 9, 16, 17, 32, 33, 64, 65, 70, 129, 140) * 2
    ]
    levels = ((0.9, 3.0), (0.8, 2.0), (0.5, 1.0))
    model = Model(fields=(Field(column="text", compare=compare, levels=levels, disagree=0),))
    sides = [[{"entity": i % 12, "text": text} for i, text in enumerate(texts)]]
    check(evaluate(model, sides), model, sides, same_entity)


@pytest.mark.parametrize(
    ("compare", "a", "b", "bound", "reached"),
    [
        ("levenshtein", "abcde", "avwxy", 0.2, True),  # 1 - 4/5 < 0.2 in floating point
        ("levenshtein", "abcdefghij", "abcdefgxyz", 0.7, True),
        ("levenshtein", "abcdefghij", "abcdefgxyz", 0.7000001, False),
        ("jaro_winkler", "abcde", "abcdx", 0.92, True),  # 13/15 + 0.4 × 2/15
        ("jaro_winkler", "abcde", "abcdx", 0.9200001, False),
        ("jaro_winkler", "martha", "marhta", 0.961, True),  # Winkler's example, 0.9611
        ("jaro_winkler", "martha", "marhta", 0.962, False),
        ("numeric", "1.1", "0.8", 0.3, True),
        ("numeric", "1000000.4", "1000000.1", 0.3, True),
        ("numeric", "7", "7.00", 0, True),
        ("numeric", "9007199254740993", "9007199254740992", 0, False),
        ("numeric", "1" * 99 + ".01", "1" * 99 + ".02", 0.01, True),
        ("numeric", "1e-200", "1", 1, True),
        ("numeric", "-1e-200", "1", 1, False),
        ("exact", "007", "7", 1, False),
        ("exact", " Na ", "Na", 1, True),
        ("exact", "Zo\u00eb", "Zoe\u0308", 1, True),
        ("exact", "Smith", "smith", 1, False),
    ],
)
def test_a_value_on_the_bound_reaches_it(compare, a, b, bound, reached):
    model = Model(fields=(Field(column="x", compare=compare, levels=((bound, 1),), disagree=-1),))
    records = pd.DataFrame({"entity": [1, 1], "x": [a, b]})
    expected = [1.0 if reached else -1.0]
    assert mg.evaluate_all_pairs(records, model).sweep.thresholds.tolist() == expected
    assert pair_weights(records, model, [0], [1]).tolist() == expected


@given(seeds)
def test_candidates_equal_brute_force(seed):
    model, [records] = random_job(random.Random(seed), [15])
    model = Model(fields=model.fields, blocking=model.blocking or (("k",),))
    expected = [
        (i, j, score(model, a, b))
        for (i, a), (j, b) in itertools.combinations(enumerate(records), 2)
        if any(agree(key, a, b) for key in model.blocking)
    ]
    found = candidate_pairs(pd.DataFrame(records), model)
    assert list(found.itertuples(index=False, name=None)) == expected


def test_blocked_sweep_is_that_of_the_listed_candidates():
    records, model = mdc_like(6_000, rng=2)
    result = mg.evaluate_all_pairs(records, model)
    assert histogram(result.blocked_sweep) == histogram(deduplicate(records, model))
    assert result.sweep.blocking.candidates == 6_000 * 5_999 // 2


def test_counts_beyond_32_bits():
    size, half = 100_000, 50_000
    field = Field(column="x", compare="exact", levels=((1, 0.1),), disagree=-0.2)
    records = {"entity": list(range(size)), "x": ["same"] * half + list(map(str, range(half)))}
    agreeing = half * (half - 1) // 2
    assert histogram(mg.evaluate_all_pairs(records, Model(fields=(field,))).sweep) == {
        (0.1, False): agreeing,
        (-0.2, False): size * (size - 1) // 2 - agreeing,
    }


@pytest.mark.parametrize("most_agreements", [150, 10**6])
def test_progress_ends_at_the_number_of_pairs(monkeypatch, most_agreements):
    steps = []
    add = counting.PairCounter.__init__
    monkeypatch.setattr(
        counting.PairCounter, "__init__", lambda self, m, t, _: add(self, m, t, steps.append)
    )
    monkeypatch.setattr(counting, "MAX_AGREEMENTS", most_agreements)
    monkeypatch.setattr(comparisons, "_SHORT_TEXTS_PER_TASK", 6)
    mg.evaluate_all_pairs(*mdc_like(60, rng=1))
    assert sum(steps) == pytest.approx(60 * 59 / 2)
