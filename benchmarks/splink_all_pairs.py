"""The peer of `matchgauge allpairs`: Splink with the rule 1=1, on the same fields and levels.

python benchmarks/splink_all_pairs.py RECORDS.csv MODEL.toml
"""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

import duckdb
from splink import DuckDBAPI, Linker, SettingsCreator

# Equal values are settled first, as in Splink's own comparisons, which spares it the similarity.
_EQUAL = "{0}_l = {0}_r"
_CONDITIONS = {
    "jaro_winkler": "jaro_winkler_similarity({0}_l, {0}_r) >= {1} - 1e-12",
    "levenshtein": (
        "1 - levenshtein({0}_l, {0}_r) / greatest(length({0}_l), length({0}_r)) >= {1} - 1e-12"
    ),
    "numeric": "abs({0}_l - {0}_r) <= {1}",
}


def comparison(field: dict[str, Any]) -> dict[str, Any]:
    """A field whose missing values weigh nothing, as they do in Splink."""
    column, kind = field["column"], field["compare"]

    def level(condition: str, weight: float) -> dict[str, Any]:
        m = 2**weight / (1 + 2**weight)  # so that log2(m / u) is the weight
        return {"sql_condition": condition, "m_probability": m, "u_probability": 1 - m}

    levels = [{"sql_condition": f"{column}_l IS NULL OR {column}_r IS NULL", "is_null_level": True}]
    for bound, weight in field["levels"]:
        condition = _EQUAL if bound == 1 and kind != "numeric" else _CONDITIONS[kind]
        levels.append(level(condition.format(column, bound), weight))
    levels.append(level("ELSE", field["disagree"]))
    return {"output_column_name": column, "comparison_levels": levels}


def histogram(records: Path, model: Path) -> list[list[float]]:
    """Rows of weight, matches and non-matches, the highest weight first."""
    fields = tomllib.loads(model.read_text())["field"]
    types = {f["column"]: "DOUBLE" if f["compare"] == "numeric" else "VARCHAR" for f in fields}
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.read_csv(str(records), dtype=types).create("records")
    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="rec_id",
        comparisons=[comparison(field) for field in fields],
        blocking_rules_to_generate_predictions=["1=1"],
        probability_two_random_records_match=0.5,
        retain_matching_columns=False,
        additional_columns_to_retain=["entity"],
    )
    linker = Linker(DuckDBAPI(connection).register("records"), settings, log_level="ERROR")
    pairs = linker.inference.predict(warning_mode="never").as_duckdbpyrelation()
    counts = pairs.aggregate(
        """round(match_weight, 2) + 0 AS weight, count(*) FILTER (entity_l = entity_r),
        count(*) FILTER (entity_l <> entity_r)"""
    )
    return [list(row) for row in counts.order("weight DESC").fetchall()]


if __name__ == "__main__":
    print(json.dumps(histogram(*map(Path, sys.argv[1:]))))
