"""Placename matching beside a plain dictionary, and against a dump the size of allCountries."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from harness import CAPPED, MATCHGAUGE, Case, Size, run_process

import matchgauge as mg
from matchgauge.placenames.indices import joined
from matchgauge.placenames.inputs.gazetteers import load_gazetteer
from matchgauge.placenames.inputs.geonames import bundled_blocks

NAMES = {"small": 1_000, "usual": 100_000, "large": 1_000_000}
DUMP_ROWS = {"small": 120_000, "usual": 1_200_000, "large": 12_000_000}
PEER = (sys.executable, Path(__file__).with_name("peer_placenames.py"))
REAL = ("NA", "None")  # Namibia, and a town in Piedmont
OPTIONS = ("--json", *(f"--not-missing={text}" for text in REAL))
SCRIPT = (
    "import json, sys, matchgauge as mg;"
    f"matches = mg.match_placenames(sys.argv[1], not_missing={REAL});"
    "assert matches.to_frame()['match_risk'].any();"
    "print(json.dumps(matches.to_dict()))"
)


def write_names(path: Path, cities: pa.Table, count: int) -> None:
    """Real names with their countries, three in ten of them with a letter added."""
    rng = np.random.default_rng(0)
    names = cities.select(["name", "country"]).take(rng.integers(len(cities), size=count))
    frame = names.to_pandas()
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), count)
    frame["name"] += pd.Series(np.where(rng.random(count) < 0.3, letters, ""))
    frame.to_csv(path, index=False)


def write_dump(path: Path, cities: pa.Table, rows: int) -> None:
    """Copies of cities500 in the native format, each with two alternate names a place at most.

    Every copy after the first adds a word to its names, so phrases find far more than in GeoNames.
    """
    alternates = pc.binary_join(pc.list_slice(cities["alternates"], 0, 2), ",")
    lat, lon = (cities[axis].cast(pa.string()) for axis in ("lat", "lon"))
    with path.open("w", encoding="utf-8", newline="") as file:
        for start in range(0, rows, len(cities)):
            ids = pa.array(np.arange(len(cities)) + start).cast(pa.string())
            word = f" Hill{start // len(cities)}" if start else ""
            name = pc.binary_join_element_wise(cities["name"], word, "")
            cells = [ids, name, name, alternates, lat, lon, "P", "PPL", cities["country"], ""]
            cells += [cities["admin1"], "101", "", "", "0", "", "99", "Etc/UTC", "2020-01-01\n"]
            lines = pc.binary_join_element_wise(*cells, "\t")[: rows - start]
            file.write(joined(lines.combine_chunks(), ""))


def same_counts(ours: str, theirs: str) -> None:
    """The dictionary searches a name only as written, and not in its country's territories."""
    found, plain = json.loads(ours), json.loads(theirs)["histogram"]
    gained = np.array(found["histogram"]) - np.pad(plain, (0, len(found["histogram"]) - len(plain)))
    assert -gained[0] == gained[1:].sum()
    in_territories = -gained[0] - found["found_on_second_try"]
    assert 0 <= in_territories <= found["decisions"].get("area in doubt", 0)
    assert (gained[1:] >= 0).all()


def cases(folder: Path, size: Size) -> Iterator[Case]:
    cities = pa.concat_tables(bundled_blocks("cities500"))
    names, count = folder / "names.csv", NAMES[size]
    write_names(names, cities, count)

    os.environ["MATCHGAUGE_CACHE"] = str(folder.resolve() / "cache")
    run_process([*MATCHGAUGE, "placenames", names, *OPTIONS])  # fills it

    def command(*options: str | Path) -> partial[str]:
        return partial(run_process, [*MATCHGAUGE, "placenames", names, *OPTIONS, *options])

    def first_run() -> str:
        shutil.rmtree(folder / "cache")
        return command()()

    work = f"{count:,} names against cities500"
    dictionary = ("a plain dictionary", partial(run_process, [*PEER, names]), same_counts, 2)
    script = partial(run_process, [sys.executable, "-c", SCRIPT, names])
    yield Case(f"{work}, Python with every row and its risk", script, *dictionary)
    if size == "small":
        yield Case(f"{work}, a repeat run", command(), "the first run", first_run, target=3)
    yield Case(f"{work}, the command's first run", first_run, *dictionary)
    yield Case(f"{work}, the command with its estimate", command(), *dictionary)
    phrase = command("--match", "phrase")
    yield Case(f"{work}, the command by phrase", phrase, "by equals", command(), target=0.333)
    yield Case(
        f"{work}, with risks in --matches",
        command("--matches", folder / "matches.csv"),
        *dictionary,
    )
    yield Case(f"{work}, with --report", command("--report", folder / "report.html"))

    loaded = partial(mg.match_placenames, names, load_gazetteer("cities500"), not_missing=REAL)
    phrase_loaded = partial(loaded, match="phrase")
    yield Case(f"{work} once loaded, by phrase", phrase_loaded, "by equals", loaded, target=0.333)

    dump, sample = folder / "dump.txt", folder / "sample.csv"
    write_dump(dump, cities, DUMP_ROWS[size])
    write_names(sample, cities, min(count, NAMES["usual"]))
    work = f"{min(count, NAMES['usual']):,} names against a dump of {DUMP_ROWS[size]:,} rows"
    capped = [*CAPPED, *MATCHGAUGE, "placenames", sample, *OPTIONS, "--gazetteer", dump]
    yield Case(f"{work}, capped at 4 GB", partial(run_process, capped))
    widest = [*capped, "--match", "phrase", "--scope", "world"]
    yield Case(f"{work}, capped, by phrase worldwide", partial(run_process, widest))
