"""Commands that measure a linkage against its truth."""

from pathlib import Path
from typing import Any

from matchgauge.cli.building import argument, command, variant
from matchgauge.cli.calls import READING, Call, print_json
from matchgauge.cli.reading import split_setting
from matchgauge.errors import InputError

_TRUE_PAIRS = "close_true_pairs true_left true_right label"
_THRESHOLD_RULES = "min_precision min_recall beta max_false max_missed"


@command(
    argument("pairs", "PAIRS...", "Scored pairs, in one file for each system."),
    example="matchgauge linkage pairs.csv --truth truth.csv --threshold 0.6",
    main="truth true_pairs records labels threshold errors report json",
    more="sample totals max_entity mode resolution closure one_to_one by by_missing scale show"
    f" floor sweep {_TRUE_PAIRS} true_pairs_order {_THRESHOLD_RULES} id left right score distance"
    f" decision source entity left_source {READING} ids_as memory",
    variants=[
        variant(
            "threshold",
            value="[FILE=]T",
            help="A match is a score >= T, in all PAIRS or in one. By default, the T with the best"
            " F, or that at which the --labels were drawn.",
            type=str,
            repeats=True,
        )
    ],
)
def linkage(**given: Any) -> None:
    """Measure scored pairs against a truth or checked pairs.

    Give --truth, or --true-pairs with --records, for exact measures. All pairs of records count,
    so true matches that blocking removed are false negatives. Give --labels for an estimate,
    which has no lists of errors, groups, closure or sweep.
    """
    if "threshold" in given:
        systems = given["pairs"][:1] if "labels" in given else given["pairs"]
        given["threshold"] = _thresholds(given["threshold"], systems)
    call = Call(given)
    if "labels" in given:
        _deliver(call, _estimate(call))
    else:
        from matchgauge.linkage.evaluate import evaluate_linkage

        if "floor" in given:
            raise InputError("--floor goes with --labels. A truth gives the full recall.")
        _deliver(call, evaluate_linkage(_systems(call, "pairs"), **call.options))


def _estimate(call: Call) -> Any:
    from matchgauge.linkage.sampling import estimate_linkage

    call.refuse_beyond(estimate_linkage, "needs a truth, and does not go with --labels.")
    pairs = call.first_before_sheets("pairs")
    return estimate_linkage(pairs, **call.options)


def _thresholds(texts: list[str], systems: list[Path]) -> float | list[float | None] | None:
    """One for all systems, or one for each: in order, or as FILE=T with any T for the rest."""
    named: dict[Path, float] = {}
    bare = []
    for text in texts:
        try:
            value = float(text.rpartition("=")[2])
        except ValueError as error:
            raise InputError(f"--threshold is {text!r}; give a number, or FILE=NUMBER.") from error
        if "=" not in text:
            bare.append(value)
            continue
        path, _ = split_setting("--threshold", text, systems)
        if named.setdefault(path, value) != value:
            raise InputError(f"--threshold is given twice for {path}; keep one.")
    if len(bare) > 1:
        if named or len(bare) != len(systems):
            raise InputError("Give --threshold once, once for each system, or as FILE=T.")
        return list(bare)
    if bare and named.keys() == set(systems):
        raise InputError("Each system has its own --threshold; leave out the one for the rest.")
    each = [named.get(path, bare[0] if bare else None) for path in systems]
    return each if len(set(each)) > 1 else each[0]


@command(
    argument("predicted", "PREDICTED...", "Each record's cluster, in one file for each system."),
    example="matchgauge clusters clusters.csv --truth truth.csv",
    main="truth true_pairs errors show by report json",
    more=f"sample records totals max_entity by_missing max_size {_TRUE_PAIRS} id cluster"
    f" entity source {READING} ids_as memory",
    variants=[
        variant(
            "sample",
            help="How a partial truth was chosen: the whole entities of random 'records', equally"
            " likely 'entities', or a 'subset' of records labelled only among themselves.",
        )
    ],
)
def clusters(**given: Any) -> None:
    """Measure predicted clusters against true ones.

    The measures are pairwise, B-cubed and of exact clusters.
    """
    from matchgauge.linkage.clusters import evaluate_clusters

    call = Call(given)
    _deliver(call, evaluate_clusters(_systems(call, "predicted"), **call.options))


@command(
    argument("first", "RECORDS", "The records to deduplicate or link."),
    argument("second", "[OTHERS]", "The records to link them to."),
    example="matchgauge allpairs people.csv --model people-model.toml",
    main="model true_pairs threshold sweep report json",
    more=f"sample {_TRUE_PAIRS} {_THRESHOLD_RULES} id {READING} ids_as max_pairs threads",
    required="model",
    variants=[
        variant("sample", value="subset", help="The records were labelled only among themselves."),
        variant("id", help="A record's id, in place of the column that the model names."),
    ],
)
def allpairs(model: Path, **given: Any) -> None:
    """Score every pair of records, and measure without blocking.

    The truth is the records' entity column, unless --true-pairs is given. If the model has
    blocking keys, the result with them is shown as well.
    """
    from matchgauge.allpairs.evaluate import evaluate_all_pairs

    call = Call(given, model)
    first, second = call.options.pop("first"), call.options.pop("second", None)
    _deliver(call, evaluate_all_pairs(first, model, right=second, **call.options))


def _systems(call: Call, name: str) -> Any:
    """One file gives one result, and a list of several a ranking."""
    files = call.options.pop(name)
    return files if len(files) > 1 else files[0]


def _deliver(call: Call, result: Any) -> None:
    """Write the files that were asked for, then print the result."""
    from matchgauge.linkage.results.ranking import Ranked

    tables = {}
    if path := call.outputs.get("sweep"):
        tables[path] = result.to_frame()
    if path := call.outputs.get("errors"):
        tables[path] = result.errors
    files = ("truth", "true_pairs", "labels", "show")  # the footer lists these with their hashes
    call.write(result, tables, {name: v for name, v in call.options.items() if name not in files})
    if call.as_json:
        print_json(result.to_list() if isinstance(result, Ranked) else result.to_dict())
    else:
        print(result)
