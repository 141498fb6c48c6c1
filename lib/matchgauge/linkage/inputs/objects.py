"""Pairs and clusters as linkage libraries hold them in Python, other than in a frame."""

import sys
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from matchgauge.errors import InputError
from matchgauge.tables.reading import Source, is_table, source_name, unwrapped

_IDS = ("id_l", "id_r")
# np.void is a row of a structured array. dedupe's join gives those unless it is one to one.
_ROW: tuple[type[Any], ...] = (list, tuple, np.ndarray, np.void)


def named_systems(pairs: Source) -> dict[str, Source] | None:
    """Several systems by name, or None if `pairs` is a single table."""
    if _rows_of(pairs) is not None:
        return None
    if isinstance(pairs, Mapping) and (not pairs or any(map(_is_system, pairs.values()))):
        named = {str(name): system for name, system in pairs.items()}
    elif isinstance(pairs, list | tuple):
        paths = [Path(source_name(p, f"system {i}")) for i, p in enumerate(pairs, start=1)]
        for labels in (
            [path.name for path in paths],
            [f"{path.parent.name}/{path.name}" for path in paths],
            [f"{i}: {path.name}" for i, path in enumerate(paths, start=1)],
        ):
            if len(named := dict(zip(labels, pairs, strict=True))) == len(pairs):
                break
    else:
        return None
    if not named:
        raise InputError("There are no systems to evaluate; give at least one table of pairs.")
    return named


def _is_system(value: Any) -> bool:
    """Whether a dictionary's value is a set of pairs, and not one column, perhaps an empty one."""
    return is_table(value) or (is_table(pair_table(value)) and len(value) > 0)


def _rows_of(pairs: Any) -> Any:
    """The (id, id) or (id, id, value) of each pair, or None if this is no collection of pairs."""
    is_collection = isinstance(pairs, (*_ROW, set, frozenset))
    if not is_collection:
        return None
    first = next(iter(pairs), ())
    if not isinstance(first, _ROW):
        return None
    is_scalar = [not isinstance(part, _ROW) for part in islice(first, 3)]
    if is_scalar == [False, True]:  # from dedupe's join
        return [(*ids, score) for ids, score in pairs]
    if is_scalar == [True, False]:  # from dedupe's search
        return [(id, *hit) for id, hits in pairs for hit in hits]
    return pairs if all(is_scalar[:1]) else None


def pair_table(pairs: Any, third: str = "score") -> Source:
    """Give the pairs columns, and any value beside their ids the name `third`."""
    if (pd := sys.modules.get("pandas")) and isinstance(pairs, pd.MultiIndex | pd.Series):
        index = getattr(pairs, "index", pairs)  # recordlinkage's pairs, perhaps with their scores
        if index.nlevels != 2:
            return pairs
        is_named = all(index.names) and index.names[0] != index.names[1]
        ids = index.to_frame(index=False, name=index.names if is_named else _IDS)
        return ids if index is pairs else ids.assign(**{str(pairs.name or third): pairs.array})
    if isinstance(pairs, np.ndarray) and pairs.dtype.names == ("pairs", "score"):  # dedupe's
        return dict(zip((*_IDS, third), (*pairs["pairs"].T, pairs["score"]), strict=True))
    if (rows := _rows_of(pairs)) is None:
        return unwrapped(pairs)
    if {len(row) if isinstance(row, _ROW) else 1 for row in rows} not in (set(), {2}, {3}):
        raise InputError(f"Give every pair as (id, id), or every pair as (id, id, {third}).")
    third = getattr(next(iter(rows), ()), "_fields", (third,))[-1]  # a named tuple's own
    columns = list(zip(*rows, strict=True)) or [(), (), ()]
    return dict(zip((*_IDS, third), columns, strict=False))


def label_table(labels: Any) -> Source:
    """Labels that come with their record ids as a table. Anything else stays as it is."""
    if isinstance(labels, Mapping) and not any(map(np.ndim, labels.values())):
        return {"id": list(labels), "cluster": list(labels.values())}
    if (pd := sys.modules.get("pandas")) and isinstance(labels, pd.Series):
        return {"id": labels.index.to_flat_index(), "cluster": labels}
    if isinstance(labels, list) and labels and all(map(_is_partition, labels)):
        members = [(id, cluster) for cluster, (ids, _) in enumerate(labels) for id in ids]
        return dict(zip(("id", "cluster"), zip(*members, strict=True), strict=True))
    return unwrapped(labels)


def _is_partition(item: Any) -> bool:
    """As dedupe's partition gives a cluster: its ids, and a score for each."""
    is_two_rows = isinstance(item, tuple) and [isinstance(p, _ROW) for p in item] == [True, True]
    return is_two_rows and len(item[0]) == len(item[1])
