"""Verifying a claims file, beside running its notebook and exporting it by hand."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat
from harness import MATCHGAUGE, Case, Size, run_process
from nbformat.v4 import new_code_cell, new_notebook

import matchgauge as mg

CLAIMS = {"small": 3, "usual": 300, "large": 3000}


def cases(folder: Path, size: Size) -> Iterator[Case]:
    count = CLAIMS[size]
    cells = [
        new_code_cell("count = 0", metadata={"tags": ["parameters"]}),
        new_code_cell(
            "import matchgauge as mg\nmg.record('roots', {n: n**0.5 for n in range(count)})"
        ),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook, executed, claims = folder / "a.ipynb", folder / "b.ipynb", folder / "claims.toml"
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), notebook)
    claims.write_text(
        f'format = 1\n[notebooks.a]\npath = "a.ipynb"\nparameters.count = {count}\n'
        + "".join(
            f'[[claim]]\nid = "c{n}"\npublished = "{n**0.5:.3f}"\nvalue = "roots"\nrow = "{n}"\n'
            for n in range(count)
        )
    )

    def papermill() -> None:
        options = ["-p", "count", str(count), "--no-progress-bar", "--log-level", "ERROR"]
        run_process([sys.executable, "-m", "papermill", notebook, executed, *options])

    def papermill_and_nbconvert() -> None:
        papermill()
        run_process([sys.executable, "-m", "nbconvert", "--to=html", "--log-level=ERROR", executed])

    def agree(printed: str, _: None) -> None:
        [output] = nbformat.read(executed, 4).cells[-1].outputs
        [record] = (value for kind, value in output.data.items() if kind.endswith("+json"))
        assert [[claim["computed"]] for claim in json.loads(printed)] == record["data"]

    verify = [*MATCHGAUGE, "verify", claims, "--json"]
    yield Case(f"{count:,} claims, Python", lambda: mg.verify_claims(claims))
    yield Case(
        f"{count:,} claims, command",
        lambda: run_process(verify),
        "papermill alone",
        papermill,
        agree,
    )
    yield Case(
        f"{count:,} claims, report",
        lambda: run_process([*verify, "--out", folder / "report"]),
        "papermill and nbconvert",
        papermill_and_nbconvert,
        agree,
    )
