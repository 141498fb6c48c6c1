"""Error, coverage and width of the estimates from whole entities, for docs/entities.md.

The oracle is the result with the complete truth. For speed the repeats call the formulas, on pairs
that are listed in sparse matrices. The first draw of each must agree with the public function.

    python -m studies.entity_samples [REPEATS [DESIGN SIZE]]
"""

import sys
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from matchgauge.formulas import EntityDraw, Partners
from studies.entity_cases import Case, made_up, shared
from studies.entity_data import draws
from studies.markdown_tables import print_markdown

SHARES = ("precision", "recall", "f_measure")
Key = tuple[str, str, str]  # the question, the group or rival, and the measure


def matrix(one: Any, other: Any, size: int) -> Any:
    ends = np.r_[one, other], np.r_[other, one]
    return (coo_array((np.ones(2 * len(one)), ends), (size, size)).tocsr() > 0) * 1.0


def kept(pairs: Any, is_kept: Callable[[Any, Any], Any]) -> Any:
    one, other = pairs.nonzero()
    return matrix(one[mask := is_kept(one, other)], other[mask], pairs.shape[0])


def sharing(labels: np.ndarray) -> Any:
    members = coo_array((np.ones(labels.size), (np.arange(labels.size), labels))).tocsr()
    return kept(members @ members.T, np.not_equal)


def seen_by(predicted: Any, true: Any, compared: Any) -> Callable[[np.ndarray], Partners]:
    """From each record's number among the sampled entities to the partners in these pairs."""
    degree, right, whole, found = (
        each.sum(1).astype(int) for each in (predicted, predicted * true, true, compared * true)
    )

    def partners(entity: np.ndarray) -> Partners:
        is_blank = entity < 0
        opened = (predicted @ is_blank).astype(int) + right * ~is_blank
        own = np.array(
            [entity, 0 * entity + 1, degree, opened, right, whole - right, whole - found]
        )
        kinds, records = np.unique((degree << 20 | opened)[is_blank], return_counts=True)
        rest = np.zeros((7, kinds.size), int)
        rest[:4] = rest[0] - 1, records, kinds >> 20, kinds % 2**20
        return Partners(*np.c_[own[:, ~is_blank], rest])

    return partners


def estimator(case: Case, design: str) -> Callable[[np.ndarray], dict[Key, Any]]:
    entities, size = case.records.entity.to_numpy(), len(case.records)
    true = sharing(entities)
    if case.has_pairs:
        taken = {name: pairs[pairs.score >= 0] for name, pairs in case.systems.items()}
        systems = {name: matrix(each.id_l, each.id_r, size) for name, each in taken.items()}
        compared = matrix(case.systems["first"].id_l, case.systems["first"].id_r, size)
    else:
        systems, compared = {name: sharing(each) for name, each in case.systems.items()}, true
    first = systems.pop("first")
    whole, (codes, values) = seen_by(first, true, compared), case.records.group.factorize()

    def group_of(one: Any, other: Any) -> Any:
        same = np.where(codes[one] == codes[other], codes[one], len(values))
        return np.where((codes[one] < 0) | (codes[other] < 0), len(values) + 1, same)

    groups = {
        name: seen_by(
            *(kept(m, lambda *ends, at=at: group_of(*ends) == at) for m in (first, true, true))
        )
        for at, name in enumerate([*values, "(mixed)", "(missing)"])
    }
    rivals = {}
    for name, rival in systems.items():
        both = first * rival
        ours, theirs = first - both, rival - both
        rest = true - true * (ours + theirs)
        rivals[name] = [seen_by(m, t, t) for m, t in ((both, rest), (ours, true), (theirs, true))]

    def estimate(labelled: np.ndarray) -> dict[Key, Any]:
        _, number, sizes = np.unique(entities[labelled], return_inverse=True, return_counts=True)
        entity = np.full(size, -1)
        entity[labelled] = number
        draw, pairs = EntityDraw(design, sizes, size, case.max_entity), whole(entity)
        found = {("whole", ""): draw.pairwise(pairs, blocking=case.has_pairs)}
        if not case.has_pairs:
            found["whole", "b_cubed"] = draw.b_cubed(pairs)
        for name, partners in groups.items():
            found["group", name] = draw.pairwise(partners(entity))
        for name, parts in rivals.items():
            found["difference", name] = draw.differences(*(part(entity) for part in parts))
        flat = {(*key, name): each for key, own in found.items() for name, each in own.items()}
        return flat | {("asked", "", ""): [draw.contradiction(pairs) is not None] * 3}

    return estimate


def answers(systems: Any, has_pairs: bool) -> Iterator[tuple[Key, Any]]:
    """The same keys from a public result, each with an exact value or with an estimate."""
    first, estimates = systems[0], getattr(systems[0], "estimates", None)
    names = [*SHARES, "fn", "total_matches", *["blocking.pairs_completeness"] * has_pairs]
    paths = {("whole", "", name): name if has_pairs else f"pairwise.{name}" for name in names}
    if not has_pairs:
        paths |= {("whole", "b_cubed", name): f"b_cubed.{name}" for name in SHARES}
    for key, path in paths.items():
        yield key, estimates[path] if estimates else attrgetter(path)(first)
    for group in first.groups:
        for name in SHARES:
            found = group.estimates[name] if estimates else getattr(group, name)
            yield ("group", group.group, name), found
    for gap in systems.differences:
        if gap.system == 0 and gap.measure in SHARES:
            found = (gap.difference, gap.low, gap.high) if estimates else gap.difference
            yield ("difference", systems[gap.against].name, gap.measure), found


def measured(case: Case, design: str, size: int, repeats: int) -> tuple[pd.DataFrame, float]:
    """A row for each interval, and how often the sample was said to contradict the totals."""
    true, estimate = case.records.entity.to_numpy(), estimator(case, design)
    found = [estimate(labelled) for labelled in draws(true, design, size, repeats)]
    options = {"sample": design, "totals": "known", "max_entity": case.max_entity}
    public = case.evaluated(next(draws(true, design, size, 1)), **options)
    for key, (value, low, high) in answers(public, case.has_pairs):
        _, *ends = found[0][key]
        if key[0] == "difference":  # the public interval is stretched to hold its own estimate
            assert low - 1e-9 <= ends[0] <= ends[1] <= high + 1e-9, key
        else:
            np.testing.assert_allclose(found[0][key], [value, low, high], 1e-6, 1e-9, err_msg=key)
    rows = {}
    for key, target in answers(case.evaluated(), case.has_pairs):
        value, low, high = np.array([each[key] for each in found]).T
        if not np.isnan(target):
            rows[key] = {
                "true": target,
                "error": pd.Series((value - target) ** 2).mean() ** 0.5,
                "coverage": np.mean((low - 1e-9 <= target) & (target <= high + 1e-9)),
                "width": np.median(high - low),
                "without zero": np.mean((low > 0) | (high < 0)),
            }
    return pd.DataFrame(rows).T.sort_index(), np.mean([each["asked", "", ""][0] for each in found])


def summary(table: pd.DataFrame) -> dict[str, Any]:
    shares = table[~table.index.isin(["fn", "total_matches"], level=2)]
    precision, recall = (table.loc["whole", "", name] for name in SHARES[:2])
    least = shares.coverage.groupby(level=0).min()
    return {
        "Precision: error, width": f"{precision.error:.3f}, {precision.width:.3f}",
        "Recall: error, width": f"{recall.error:.3f}, {recall.width:.3f}",
        "Held: measures": least["whole"],
        "Counts": table.drop(shares.index).coverage.min(),
        "Groups": least["group"],
        "Differences": least["difference"],
    }


if __name__ == "__main__":
    repeats, design, size = [*sys.argv[1:], *(400, "records", 200)[len(sys.argv) - 1 :]]
    rows, asked = {}, []
    for case in (*shared(), *made_up()):
        table, alarms = measured(case, design, int(size), int(repeats))
        print(case.name, alarms, table.to_string(), sep="\n", file=sys.stderr, flush=True)
        rows[case.name] = summary(table)
        asked.append(alarms)
    print_markdown(f"{size} {design}", pd.DataFrame(rows).T.rename_axis("Data"))
    print(f"Share of these fair samples that were asked about: {np.mean(asked):.4f}")
