"""Rebuild the counts in data/linkage-counts, which the notebooks on Christen & Goiser read.

python -m data_builders.linkage_counts public      # needs MATCHGAUGE_TEST_DATA
python -m data_builders.linkage_counts stand-ins   # scores 15 billion pairs many times over
"""

import os
import sys
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

import matchgauge as mg
from matchgauge import datasets, formulas
from matchgauge.allpairs.model import Field

COUNTS = Path(__file__).parents[1] / "data" / "linkage-counts"

# Each variant changes one thing in the stand-in: size, moves, the fields left out; then the seeds.
STAND_INS = {
    "as built": (175_211, 0.22, [], [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]),
    "no postcode or hospital": (175_211, 0.22, ["postcode", "hospital"], [1, 2, 3]),
    "no hospital": (175_211, 0.22, ["hospital"], [1, 2, 3]),
    "5% move": (175_211, 0.05, [], [1, 2, 3]),
    "12% move": (175_211, 0.12, [], [1, 2, 3]),
    "40% move": (175_211, 0.40, [], [1, 2, 3]),
    "60,000 records": (60_000, 0.22, [], [1, 2, 3]),
    "20,000 records": (20_000, 0.22, [], [1, 2, 3]),
}

# These comparisons and keys were fixed before any pair was scored. Do not tune them to a verdict.
EXACT = ("exact", [1.0])
NAME = ("jaro_winkler", [1.0, 0.92])  # as in data/mdc-model.toml
CODE = ("levenshtein", [1.0, 0.75])  # likewise
COMPARISONS = {
    "DBLP-ACM": {  # as in data/examples/dblp-acm-model.toml
        "title": ("levenshtein", [0.9, 0.7, 0.5]),
        "authors": ("jaro_winkler", [0.9, 0.7]),
        "year": EXACT,
    },
    "FEBRL 3": {
        **dict.fromkeys(["given_name", "surname", "address_1", "address_2", "suburb"], NAME),
        **dict.fromkeys(["postcode", "date_of_birth", "soc_sec_id"], CODE),
        **dict.fromkeys(["street_number", "state"], EXACT),
    },
    "Historical figures": {
        **dict.fromkeys(["first_name", "surname"], NAME),
        **dict.fromkeys(["dob", "postcode_fake"], CODE),
        **dict.fromkeys(["birth_place", "gender", "occupation"], EXACT),
    },
}
KEYS = {
    "DBLP-ACM": [["year"], ["title"]],
    "FEBRL 3": [["given_name"], ["surname"], ["date_of_birth"], ["postcode"]],
    "Historical figures": [["first_name", "surname"], ["dob"], ["postcode_fake"]],
}
OTHER_KEYS = {"Historical figures": [["surname"]]}  # tried alone only


def blockings(name: str) -> dict[str, list[list[str]]]:
    """A data set's keys together, and each key alone."""
    alone = {f"{' + '.join(key)} alone": [key] for key in KEYS[name] + OTHER_KEYS.get(name, [])}
    return {"several keys": KEYS[name]} | alone


def counts_of(result: mg.LinkageResult) -> pd.DataFrame:
    """The matches and non-matches with each weight: among all pairs, and among those kept."""
    exact, kept = result.sweep, result.blocked_sweep.on_thresholds_of(result.sweep)
    columns = {
        "matches": exact.matches,
        "non_matches": exact.non_matches,
        "kept_matches": kept.matches,
        "kept_non_matches": kept.non_matches,
    }
    return pd.DataFrame(columns, index=pd.Index(exact.thresholds, name="weight"))


def stand_in_counts(variant: str, seed: int) -> pd.DataFrame:
    size, moves, left_out, _ = STAND_INS[variant]
    records, model = datasets.mdc_like(size, rng=seed, moves=moves)
    fields = tuple(field for field in model.fields if field.column not in left_out)
    return counts_of(mg.evaluate_all_pairs(records, msgspec.structs.replace(model, fields=fields)))


def public_records(folder: Path) -> dict[str, list[pd.DataFrame]]:
    """One table to deduplicate, or two to link, each with the column `entity`."""

    def read(name: str, encoding: str = "utf-8") -> pd.DataFrame:
        return pd.read_csv(folder / name, dtype=str, encoding=encoding, keep_default_na=False)

    acm, dblp = read("dblp-acm/ACM.csv"), read("dblp-acm/DBLP2.csv", "latin-1")
    same = read("dblp-acm/DBLP-ACM_perfectMapping.csv").set_index("idDBLP")["idACM"]
    acm["entity"], dblp["entity"] = acm["id"], dblp["id"].map(same).fillna(dblp["id"])
    dblp["authors"] = dblp["authors"].replace("?", "")  # DBLP's unknown authors
    return {
        "DBLP-ACM": [acm, dblp],
        "FEBRL 3": [read("febrl3/splink_clusters.csv").drop(columns="cluster_id")],
        "Historical figures": [pd.read_parquet(folder / "historical/records.parquet")],
    }


def weighed_fields(tables: list[pd.DataFrame], comparisons: dict) -> list[dict]:
    """Weigh each outcome by log2(m / u): m among the true pairs, u among random false ones."""
    records = pd.concat(tables, ignore_index=True)
    entity = pd.factorize(records["entity"])[0]
    true = datasets.agreeing_pairs(records, [["entity"]])
    draw = np.random.default_rng(1).integers
    left = draw(len(tables[0]), size=200_000)
    right = draw(len(records) - len(tables[-1]), len(records), size=200_000)
    false = np.array([left, right])[:, entity[left] != entity[right]]
    fields = []
    for column, (compare, bounds) in comparisons.items():
        field = Field(column=column, compare=compare, levels=[(b, 0) for b in bounds], disagree=0)
        outcomes = (datasets.field_outcomes(records, field, *pairs) for pairs in (true, false))
        m, u = (formulas.outcome_shares(found, len(field.weights)) for found in outcomes)
        *agree, disagree, _ = formulas.match_weight(m, u).round(1).tolist()
        levels = [list(level) for level in zip(bounds, agree, strict=True)]
        fields.append(
            {"column": column, "compare": compare, "levels": levels, "disagree": disagree}
        )
    return fields


def public_files(folder: Path) -> dict[str, str]:
    """The text of the counts, and of the models that gave them, by file name."""
    counts, fields, keys = {}, {}, {}
    for name, tables in public_records(folder).items():
        weighed = weighed_fields(tables, COMPARISONS[name])
        fields[name] = pd.DataFrame(weighed).set_index("column")
        for blocking, columns in blockings(name).items():
            model = {
                "entity": "entity",
                "missing_values": [],
                "blocking": columns,
                "field": weighed,
            }
            right = tables[1] if len(tables) > 1 else None
            counts[name, blocking] = counts_of(mg.evaluate_all_pairs(tables[0], model, right=right))
            keys[name, blocking] = "; ".join(map(" + ".join, columns))
    tables = {
        "public.csv": pd.concat(counts, names=["data", "blocking"]),
        "public-fields.csv": pd.concat(fields, names=["data"]),
        "public-keys.csv": pd.Series(keys, name="keys").rename_axis(["data", "blocking"]),
    }
    return {name: table.to_csv(lineterminator="\n") for name, table in tables.items()}


def write_public() -> None:
    for name, text in public_files(Path(os.environ["MATCHGAUGE_TEST_DATA"]) / "linkage").items():
        (COUNTS / name).write_text(text, encoding="utf-8", newline="")


def write_stand_ins() -> None:
    runs = [(variant, seed) for variant, (*_, seeds) in STAND_INS.items() for seed in seeds]
    counts = pd.concat({run: stand_in_counts(*run) for run in runs}, names=["variant", "seed"])
    counts.to_csv(COUNTS / "stand-ins.csv.gz", compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    {"public": write_public, "stand-ins": write_stand_ins}[sys.argv[1]]()
