"""What the placenames command tells a curator to look at, and to run next."""

import os
import shlex
from collections import Counter
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matchgauge.cli.reading import split_setting
from matchgauge.display.text import text_table
from matchgauge.errors import option

if TYPE_CHECKING:
    from matchgauge.placenames.checking.curation import Curation

_OF_ONE_RUN = ("review", "size", "pick", "seed", "linked", "matches", "report", "json")
_SHOWN = 5


def print_guidance(work: "Curation", steps: dict[str, str], linked: Path | None) -> None:
    """The few most doubtful matches, what was linked, and the next commands."""
    from matchgauge.display.checking import place_in_words

    names, matches = work.first(_SHOWN), work.matches
    written = matches.names.cells["name"].take(matches.names.first_row[names]).to_pylist()
    places = map(place_in_words, matches.gazetteer.describe(work.matched[names]).to_pylist())
    if len(names):
        rows = zip(written, places, work.reasons(names), strict=True)
        tidy = [[" ".join(text.split())[:120] for text in row] for row in rows]
        print("\n" + text_table([("Look first at", "matched to", "why"), *tidy]))
    _print_doubted_areas(work)
    if linked:
        written, found = len(matches.names.name_of_row), work.cited[work.place >= 0].sum()
        print(f"\nWrote {written:,} rows to {linked}, {found:,} of them with a place.")
        if doubted := work.cited[work.are("contradicted")].sum():
            print(f"Left unlinked until you label them, as the list contradicts them: {doubted:,}.")
    for purpose, command in steps.items():
        print(f"\n{purpose}:\n  {command}")


def _print_doubted_areas(work: "Curation") -> None:
    """How many rows are held back, for each reason."""
    is_held, rows = work.are("area in doubt"), Counter[str]()
    reasons = work.matches.area_doubts.filter(is_held).to_pylist()
    for reason, cited in zip(reasons, work.cited[is_held].tolist(), strict=True):
        rows[reason] += cited
    if rows:
        print("\n" + text_table([("Area in doubt, so not linked", "rows"), *rows.most_common()]))


def next_steps(
    given: dict[str, Any], work: "Curation", values: dict[str, Any], suspects: int = 0
) -> dict[str, str]:
    """Whole commands, by what they are for. None of them writes over a file.

    They repeat the options that were `given`. A report also lists so many `suspects`.
    """
    from matchgauge.display.checking import is_measured

    again, checked = _command(given), values.get("checked") or {}
    if sheet := given.get("review"):
        return {
            f"Label the rows of {sheet}: 1 if the place is right (of several, its number), 0 if"
            " not, ? if unsure. Then run": f"{again} {option('labels', sheet)}"
        }
    is_sampled = checked.get("precision") is not None and not checked["gaps"]
    is_held = work.are("contradicted", "area in doubt")
    held = int((is_held & work.unchecked).sum())
    steps, riskiest = {}, f"{again} --review {_free('riskiest', '.xlsx')} --pick riskiest --size"
    if checked.get("unchecked"):
        steps["Label the rest, and run again"] = again
    elif not (is_sampled or is_measured(values)) and work.unchecked.any():
        size = f" --size {checked['gaps']}" if checked.get("gaps") else ""
        steps["Check a random sample"] = f"{again} --review {_free('sample', '.xlsx')}{size}"
    elif held:
        steps["Check the matches that are held back"] = f"{riskiest} {held}"
    elif work.are("ambiguous", "outdated", "area in doubt").any():
        sheet = f"--review {_free('open', '.xlsx')} --pick open"
        steps["Choose places for the open names"] = f"{again} {sheet}"
    if suspects and not checked.get("unchecked") and riskiest not in "".join(steps.values()):
        steps["Put the riskiest rows on a sheet, with their names"] = f"{riskiest} {suspects}"
    if "linked" not in given:
        files = f"--linked {_free('linked', '.csv')} --report {_free('report', '.html')}"
        steps["Write the links as they stand, and a report"] = f"{again} {files}"
    if not checked.get("unchecked"):
        steps |= _for_names_not_found(given, work)
    return steps


def _for_names_not_found(given: dict[str, Any], work: "Curation") -> dict[str, str]:
    """A sheet for them, and first a larger gazetteer if they outnumber the unique matches."""
    from matchgauge.placenames.inputs.geonames import BUNDLED

    steps, missing = {}, int(work.are("not found").sum())
    if missing > len(work.unique) and given.get("gazetteer", BUNDLED[0]) in BUNDLED:
        purpose = (
            "Many names were not found, and this gazetteer has only towns. For villages, sites and"
            " natural features, download allCountries.zip from"
            " https://download.geonames.org/export/dump/ and search that"
        )
        steps[purpose] = _command(given | {"gazetteer": "allCountries.zip"})
    if missing:
        purpose = f"Find places for the names not found ({missing:,}), near spellings first"
        sheet = _free("not-found", ".xlsx")
        steps[purpose] = f"{_command(given)} --review {sheet} --pick not-found"
    return steps


def _command(given: dict[str, Any]) -> str:
    """The command with the options that were given, but without those of one run."""
    words = [option(key, given[key]) for key in given if key not in ("names", *_OF_ONE_RUN)]
    return " ".join(["matchgauge placenames", shlex.quote(str(given["names"])), *words])


def without_folders(given: dict[str, Any], inputs: list[Path]) -> dict[str, Any]:
    """The options for a report, which is handed on: each path is cut down to its last part."""

    def cut(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [cut(name, each) for each in value]
        if name in ("read", "encoding") and "=" in value:
            path, setting = split_setting(name, value, inputs)
            return f"{path.name}={setting}"
        return value.name if isinstance(value, Path) else value

    return {name: cut(name, value) for name, value in given.items()}


def _free(stem: str, suffix: str) -> Path:
    names = (Path(f"{stem}{number if number > 1 else ''}{suffix}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
