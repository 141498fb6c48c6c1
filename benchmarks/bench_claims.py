"""Verifying a claims file, beside running its code and reading or exporting by hand."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import nbformat
from harness import MATCHGAUGE, Case, Size, run_process
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from nbformat.v4 import new_code_cell, new_notebook

import matchgauge as mg

CLAIMS = {"small": 3, "usual": 300, "large": 3000}
PAGES = {"small": 1, "usual": 30, "large": 300}
PROSE = "Nothing in this line is a result, but it is as long as most of the lines in a paper are."
SEEDS = range(8)
TEXT = """import sys, pypdfium2
for page in pypdfium2.PdfDocument(sys.argv[1]): print(page.get_textpage().get_text_range())
"""
SCRIPT = """import sys
rows = (f"{n},{n**0.5}\\n" for n in range(int(sys.argv[1])))
open("roots.csv", "w").writelines(["n,root\\n", *rows])
"""


def cases(folder: Path, size: Size) -> Iterator[Case]:
    yield from _with_a_notebook(folder, size)
    yield from _with_a_pdf(folder, PAGES[size])


def _with_a_pdf(folder: Path, pages: int) -> Iterator[Case]:
    """Each page has 30 lines of prose, one quoted number and a table of ten roots."""
    blocks = []
    with matplotlib.rc_context({"pdf.use14corefonts": True}), PdfPages(folder / "a.pdf") as pdf:
        for page in range(pages):
            figure, rows = Figure(figsize=(8, 11)), range(10 * page, 10 * page + 10)
            lines = [*[PROSE] * 30, f"In part {page} we find a root of {rows[3] ** 0.5:.2f}."]
            for i, line in enumerate([*lines, "", "", f"Table {page + 1}: Some roots."]):
                figure.text(0.1, 0.85 - 0.015 * i, line, weight="medium")
            for i, cells in enumerate([("n", "root"), *((n, f"{n**0.5:.3f}") for n in rows)]):
                for j, cell in enumerate(cells):
                    figure.text(0.12 + 0.1 * j, 0.33 - 0.015 * i, cell, weight="medium")
            pdf.savefig(figure)
            blocks.append(
                f'[[table]]\nid = "t{page}"\npublished = "a.pdf#Table {page + 1}"\n[[claim]]\n'
                f'id = "c{page}"\nquote = "part {page} we find a root of {{}}"\nrow = "{rows[3]}"\n'
            )
    (folder / "roots.py").write_text(SCRIPT)
    script = [sys.executable, "roots.py", str(10 * pages)]
    (claims := folder / "pdf.toml").write_text(
        'format = 3\nmanuscript = "a.pdf"\n[results.roots]\npath = "roots.csv"\n'
        f"command = {json.dumps(script)}\n{''.join(blocks)}"
    )

    def by_hand() -> str:
        subprocess.run(script, cwd=folder, check=True)
        return run_process([sys.executable, "-c", TEXT, folder / "a.pdf"])

    def agree(printed: str, text: str) -> None:
        claims = json.loads(printed)
        assert len(claims) == 11 * pages and {claim["published"] for claim in claims} <= {
            word.rstrip(".") for word in text.split()
        }

    verify, work = [*MATCHGAUGE, "verify", claims, "--json"], f"{pages} pages of PDF and a script"
    peer = "the script and PDFium's text alone"
    yield Case(f"{work}, Python", lambda: mg.verify_claims(claims).coverage)
    yield Case(f"{work}, command", lambda: run_process(verify), peer, by_hand, agree)
    yield Case(f"{work}, report", lambda: run_process([*verify, "--out", folder / "marked"]))

    def draft() -> None:
        (drafted := folder / "draft.toml").unlink(missing_ok=True)
        options = ["--init", folder / "roots.csv", "--manuscript", folder / "a.pdf"]
        run_process([*MATCHGAUGE, "verify", drafted, *options])

    subprocess.run(script, cwd=folder, check=True)
    yield Case(f"{work}, draft", draft)


def _with_a_notebook(folder: Path, size: Size) -> Iterator[Case]:
    count = CLAIMS[size]
    cells = [
        new_code_cell("count = 0\nseed = 0", metadata={"tags": ["parameters"]}),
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

    quiet = ["--log-level", "ERROR"]

    def papermill(seed: int = 0) -> None:
        options = ["-p", "count", str(count), "-p", "seed", str(seed), "--no-progress-bar"]
        output = executed.with_stem(f"b{seed or ''}")
        run_process([sys.executable, "-m", "papermill", notebook, output, *options, *quiet])

    def papermill_on_every_core() -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(papermill, SEEDS))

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
    if size == "usual":
        yield Case(
            f"{count:,} claims, {len(SEEDS)} seeds",
            lambda: run_process([*verify, "--vary", f"seed={','.join(map(str, SEEDS))}"]),
            "papermill on every core",
            papermill_on_every_core,
            agree,
        )

    (folder / "roots.py").write_text(SCRIPT)
    rows = "".join(f"{n} & {n**0.5:.3f} \\\\\n" for n in range(count))
    table = f"\\begin{{tabular}}{{rr}}\nn & root \\\\\n{rows}\\end{{tabular}}"
    (folder / "paper.tex").write_text(f"\\begin{{table}}\\label{{t}}{table}\\end{{table}}")
    (manuscript := folder / "table.toml").write_text(
        'format = 2\n[results.roots]\npath = "roots.csv"\n'
        f"command = {json.dumps([sys.executable, 'roots.py', str(count)])}\n"
        '[[table]]\nid = "t"\npublished = "paper.tex#t"\n'
    )
    yield Case(
        f"{count:,} cells of LaTeX and a script, command",
        lambda: run_process([*MATCHGAUGE, "verify", manuscript, "--json"]),
        "papermill alone",
        papermill,
        agree,
    )
