"""Checking claims files from start to end: once, or for each combination of some parameters.

A check plans its runs, makes a working copy, runs the code in it and judges the records. A sweep
does so at each point of a grid, side by side, and combines the verdicts. A single check is a grid
of one point at which nothing is varied.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from threading import Event
from typing import Any
from zlib import crc32

from matchgauge.claims.files import Paper, load_claims
from matchgauge.claims.judging import judge_runs
from matchgauge.claims.runs import Run, Runs, copy_for, execute, plan, plan_one
from matchgauge.claims.spread import Trial, VariedAudit
from matchgauge.claims.verdicts import Audit, Judgement
from matchgauge.display.progress import progress_bar
from matchgauge.errors import InputError, located, option
from matchgauge.running.changes import Changes
from matchgauge.running.parameters import as_written, describe_parameters, typed_like
from matchgauge.running.runner import side_by_side
from matchgauge.running.working_copy import WorkingCopy, working_copy

MAX_RUNS = 1000


def verify_claims(path: str | Path, *, vary: Mapping[str, Iterable[Any]] | None = None) -> Audit:
    """Run the notebooks and commands of a claims file, in a working copy, and judge its claims.

    Parameters
    ----------
    path : str or Path
        A claims file in TOML.
    vary : mapping, optional
        Values for some parameters, such as ``{"seed": range(5)}``. Every combination is run, and
        the result is a `VariedAudit`.

    Returns
    -------
    Audit
        A claim that fails raises nothing: it is listed in `failures`.

    Examples
    --------
    >>> audit = verify_claims("data/examples/claims/claims.toml")
    >>> audit.counts, audit.failures
    ({'reproduced': 1}, [])
    """
    typed = {}
    for key, values in (vary or {}).items():
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise InputError(f"vary needs a list of values for {key!r}, not {values!r}.")
        plain = (str(value) if isinstance(value, Path) else as_written(value) for value in values)
        typed[key] = [value if isinstance(value, str) else repr(value) for value in plain]
    return run_and_judge([load_claims(path)], {}, typed)[0]


def run_and_judge(
    papers: Sequence[Paper], settings: dict[str, str], vary: Mapping[str, Sequence[str]]
) -> tuple[Audit, Runs]:
    """Values are as typed. Of a sweep, the runs are those of the point that a report shows."""
    firsts = {key: values[0] for key, values in vary.items() if values}
    plans = plan(papers, settings | firsts, vary)
    typed = _combinations(settings, vary)
    grid = _grid(plans, typed)
    # A notebook with none of the parameters is run only once, unless others make files for it.
    again = [run for run in plans if run.paper.results or {*settings, *vary} & {*run.in_effect}]

    def plans_at(position: int) -> list[Run]:
        if position == 0:
            return plans
        return [plan_one(run.paper, run.name, settings | typed[position], vary) for run in again]

    # Each point may name other files, and the copy must hold those of all.
    with copy_for(run for at in range(len(grid)) for run in plans_at(at)) as (copy, changes):
        if vary:
            audit, runs = _sweep(papers, grid, plans_at, again, copy)
        else:
            runs = execute(plans, copy)
            audit = judge_runs(papers, runs)
    if not changes:
        return audit, runs
    runs = {name: replace(run, earlier=changes) for name, run in runs.items()}
    return _with_caveat(audit, changes), runs


def _with_caveat(audit: Audit, changes: Changes) -> Audit:
    """Each verdict says that files changed, so that this shows wherever the verdict does."""
    first, *others = changes
    names = f"{first.name} and {len(others):,} more" if others else first.name
    caveat = f"Checked against the files as they were at the start; {names} changed meanwhile."
    judgements = {
        name: replace(each, reason=f"{each.reason} {caveat}", caveats=(*each.caveats, caveat))
        for name, each in audit.judgements.items()
    }
    return replace(audit, judgements=judgements)


def _sweep(
    papers: Sequence[Paper],
    grid: list[dict[str, Any]],
    plans_at: Callable[[int], list[Run]],
    again: list[Run],
    untouched: WorkingCopy,
) -> tuple[Audit, Runs]:
    """Run each point of the grid. `again` has the sources that are run at every one.

    Each gets its own copy of `untouched`, so that all start from the same files.
    """
    at_once = side_by_side(len(grid)) // max(1, sum(bool(run.notebook) for run in again))
    stop, pool = Event(), ThreadPoolExecutor(max(1, at_once))
    errors: list[Exception] = []

    def run_point(position: int) -> Runs:
        try:
            with (
                located(f"With {describe_parameters(grid[position])}"),
                working_copy(untouched.kinds, untouched) as copy,
            ):
                return execute(plans_at(position), copy, stop)
        except Exception as error:
            errors.append(error)
            stop.set()
            raise errors[0] from None  # the others only say that they were stopped

    audits: list[Audit] = []
    checksums = []
    runs: Runs = {}
    shown, shown_runs = 0, runs
    with progress_bar("Running", len(grid)) as advance:
        try:
            for point, fresh in zip(grid, pool.map(run_point, range(len(grid))), strict=True):
                runs = runs | fresh
                checksums.append(crc32(repr([run.records for run in runs.values()]).encode()))
                with located(f"With {describe_parameters(point)}"):
                    audits.append(judge_runs(papers, runs))
                if not shown_runs or _rank(audits[-1]) < _rank(audits[shown]):
                    shown, shown_runs = len(audits) - 1, runs
                advance(1)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    repeated = [run.name for run in again if not runs[run.name].is_stored]
    return _combined(grid, audits, checksums, shown, repeated), shown_runs


def _rank(audit: Audit) -> tuple[int, int]:
    """A report shows the run with the most failures; among equals, the nearest to the paper's."""
    return -len(audit.failures), len(audit.changed)


def _combinations(
    settings: Mapping[str, str], vary: Mapping[str, Sequence[str]]
) -> list[dict[str, str]]:
    """The varied values at each point, as typed."""
    if both := [key for key in vary if key in settings]:
        raise InputError(f"{both[0]} is both set and varied; leave out its {option('set')}.")
    if not 1 <= (count := math.prod(map(len, vary.values()))) <= MAX_RUNS:
        raise InputError(f"{option('vary')} gives {count:,} runs; it takes 1 to {MAX_RUNS:,}.")
    return [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]


def _grid(plans: list[Run], typed: list[dict[str, str]]) -> list[dict[str, Any]]:
    """The values as the code gets them. So a wrong one is refused before anything runs."""
    defaults = {key: value for run in plans for key, value in run.of_paper.items()}
    grid = [{key: typed_like(defaults[key], key, texts[key]) for key in texts} for texts in typed]
    [(name, count)] = Counter(map(describe_parameters, grid)).most_common(1)
    if count > 1:
        raise InputError(f"{option('vary')} gives {name} more than once.")
    return grid


def _combined(
    grid: list[dict[str, Any]],
    audits: list[Audit],
    checksums: list[int],
    position: int,
    repeated: list[str],
) -> VariedAudit:
    """One audit for all points: that of `position`, but a claim that failed anywhere fails."""
    seen: defaultdict[str, list[tuple[Trial, Judgement]]] = defaultdict(list)
    for point, audit, checksum in zip(grid, audits, checksums, strict=True):
        for name, each in (audit.judgements | audit.findings).items():
            trial = Trial({}, each.computed, each.shown, each.verdict)
            if each.claim.notebook in repeated or each.claim.compute or name in audit.findings:
                basis = checksum if isinstance(each.computed, bool) else 0
                seen[name].append((replace(trial, parameters=point, basis=basis), each))
            else:
                seen[name] = [(trial, each)]
    shown = audits[position]

    def worst(name: str, first: Judgement) -> Judgement:
        failures = [(t.parameters, each) for t, each in seen[name] if each.failed and t.parameters]
        if not failures:
            return first
        point, each = next((pair for pair in failures if pair[1] is first), failures[0])
        often = f"Failed in {len(failures)} of {len(grid)} runs"
        return replace(each, reason=f"{often}. With {describe_parameters(point)}: {each.reason}")

    trials = {name: [t for t, j in own if not j.claim.needs] for name, own in seen.items()}
    claims = {name: worst(name, each) for name, each in shown.judgements.items()}
    findings = {name: worst(name, each) for name, each in shown.findings.items()}
    changed = {key: value for key, value in shown.changed.items() if key not in grid[0]}
    return VariedAudit(shown.papers, claims, changed, findings, grid, trials, position)
