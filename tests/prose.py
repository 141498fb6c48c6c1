"""Checks the numbers in our prose: in notebooks, in the claims files and in the README.

python tests/prose.py REPORT_FOLDER       checks a run of `matchgauge reproduce`
python tests/prose.py --pin NOTEBOOK...   accepts edited prose, if its numbers have a source
"""

import re
import sys
from itertools import takewhile
from pathlib import Path

from matchgauge.claims.files import select
from matchgauge.claims.judging import judge_runs
from matchgauge.claims.placeholders import PLACEHOLDER
from matchgauge.claims.runs import Run
from matchgauge.formulas import parse_printed
from matchgauge.running.notebooks import (
    default_parameters,
    notebook_bytes,
    read_notebook,
    records_of,
)
from matchgauge.running.records import record_in

ROOT = Path(__file__).parents[1]
NUMBER = re.compile(
    r"(?:(?<![\w)\]}])[−-])?(?<![\w.])(?:\d{1,3}(?:[,_]\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d+)?%?"
)
_LABEL = r"\d+(?:\.\d+)*(?![\d%])"
REFERENCE = re.compile(
    rf"\b(?:tables?|figs?\.|figures?|sections?|eqs?\.|equations?|references?)\s+{_LABEL}"
    rf"(?:(?:,\s+{_LABEL})*\s+(?:and|to|or)\s+{_LABEL})?"
    r"|\b(?:19|20)\d\d(?=\))|\b\d+\(\d+\)|\]\([^)]*\)|^\s*\d+\.\s",
    re.IGNORECASE | re.MULTILINE,
)
FORMULA = re.compile(r"\$\$.*?\$\$|\$[^$]*\$|`[^`]*`", re.DOTALL)


def numbers_in(text):
    return NUMBER.findall(text)


def quoted_numbers(text):
    """Those that need a source: neither a reference nor a whole number in a formula."""
    text = FORMULA.sub(lambda found: " ".join(re.findall(r"\d+\.\d+", found[0])), text)
    return numbers_in(REFERENCE.sub(" ", text))


def values_in(source):
    """Every number in nested lists of values and texts."""
    if isinstance(source, str):
        return [float(_printed(number).value) for number in numbers_in(source)]
    if isinstance(source, list | tuple):
        return [value for item in source for value in values_in(item)]
    return [source] if type(source) in (int, float) else []


def _printed(number):
    return parse_printed(number.replace("_", ","))


def unsourced(text, stated, computed=()):
    """The numbers that neither equal a stated one nor are a computed one, rounded."""
    stated, computed = set(values_in(stated)), values_in(computed)

    def has_source(number):
        # In "10, 20 and 30%" each may stand for a share or for a number of percent.
        forms = [_printed(number.rstrip("%") + unit) for unit in ("", "%")]
        return any(float(form.value) in stated for form in forms) or any(
            map(_printed(number).admits, computed)
        )

    return [number for number in quoted_numbers(text) if not has_source(number)]


def _code_beside(cells, position):
    before, after = reversed(cells[:position]), cells[position + 1 :]
    for side in (before, after):
        yield from takewhile(lambda cell: cell.cell_type == "code", side)


def unsourced_in_notebook(notebook, published):
    literals = values_in([cell.source for cell in notebook.cells if cell.cell_type == "code"])
    whole = [literal for literal in literals if literal.is_integer()]
    everywhere = [published, whole, list(default_parameters(notebook).values())]
    for position, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            code = list(_code_beside(notebook.cells, position))
            records = [record_in(output) for each in code for output in each.outputs]
            tables = [record for record in records if record and record.kind != "figure"]
            labels = [[table.rows, table.columns] for table in tables]
            stated = [everywhere, labels, [each.source for each in code]]
            for number in unsourced(cell.source, stated, [table.data for table in tables]):
                yield f"cell {position + 1}: {number} is not published, a parameter, or beside it"


def pin(notebook):
    """Keep each cell's numbers, since an edited one might find another source by chance."""
    for cell in notebook.cells:
        cell.metadata.pop("numbers", None)
        if cell.cell_type == "markdown" and (numbers := numbers_in(cell.source)):
            cell.metadata.numbers = " ".join(numbers)


def notebook_faults(notebook, published):
    yield from unsourced_in_notebook(notebook, published)
    for position, cell in enumerate(notebook.cells):
        pinned, found = cell.metadata.get("numbers", ""), " ".join(numbers_in(cell.source))
        if cell.cell_type == "markdown" and pinned != found:
            yield f"cell {position + 1}: its numbers were [{pinned}], and are now [{found}]"


def claims_faults(paper, records):
    """Results come from placeholders. `records` are each notebook's, by name."""
    published = {claim.id: claim.published for claim in paper.claims}
    texts = [("summary", paper.summary, [])]
    for finding in paper.findings:
        tables = [records[finding.notebook][name] for name in finding.sensitivity]
        stated = [[table.rows, table.columns] for table in tables]
        stated += [published[claim_id] for claim_id in finding.claims]
        texts.append((finding.id, f"{finding.title} {finding.text}", stated))
    for name, text, stated in texts:
        for number in unsourced(PLACEHOLDER.sub(" ", text), stated):
            yield f"{name}: {number} is typed; take it from a record with a placeholder"


def sentences_of(text):
    plain = " ".join(re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", text).split())
    return re.split(r"(?<=[.!?])(?<!Fig\.)(?<!Figs\.)(?<!eq\.) (?=[A-Z\"\d])", plain)


def readme_faults(readme, audit):
    """Under "What we found", each sentence is a finding's or a summary's. A table is the tally."""
    section = readme.partition("\n## What we found\n")[2].partition("\n## ")[0]
    findings = [finding for paper in audit.papers for finding in paper.findings]
    known = {
        sentence
        for finding in findings
        if audit.findings[finding.id].verdict == "holds"
        for text in (finding.title, finding.text)
        for sentence in sentences_of(text)
    }
    for paper in audit.papers:
        known |= {*sentences_of(paper.summary), *sentences_of(audit.outcome(paper))}
    # Names in bold, tables, pictures and their captions in italics are no sentences.
    prose = re.sub(r"^\*\*[^*\d]{,30}\*\*|^\|.*|^<img .*|^\*[^* ][^*]+\*$", "", section, flags=re.M)
    sentences = sentences_of(re.sub(r"^- |\*\*", "", prose, flags=re.M))
    yield from (f"no finding that holds says: {each}" for each in sentences if each not in known)
    if re.findall(r"^\|.*", section, re.M) not in ([], tally := tally_of(audit)):
        yield "\n".join(["the table of verdicts must read:", *tally])
    about_papers = readme.partition("\n## What we found\n")[0] + section
    published = [claim.published for paper in audit.papers for claim in paper.claims]
    for caption in re.findall(r"^\*[^* ][^*]+\*$", about_papers, re.M):
        yield from (f"{number} in a caption" for number in unsourced(caption, published))


def tally_of(audit):
    rows = [["claims", *audit.counts], ["---"] * (len(audit.counts) + 1)]
    for paper in audit.papers:
        groups = audit.by_verdict(paper.claims)
        authors = paper.title.partition(" (")[0]
        rows.append([authors, *(str(len(groups.get(verdict, ()))) for verdict in audit.counts)])
    return [f"| {' | '.join(row)} |" for row in rows]


def stored_runs(papers, folder):
    """The papers' notebooks as they lie in `folder`, without running them."""
    runs = {}
    for paper in papers:
        for name in paper.notebooks:
            notebook = read_notebook(folder / f"{name}.ipynb")
            defaults, files = default_parameters(notebook), paper.files_of(name)
            records = records_of(notebook)
            runs[name] = Run(
                paper, name, files, defaults, defaults, notebook=notebook, records=records
            )
    return runs


def published_for(path):
    papers = [paper for paper in select(None) if path.stem in paper.notebooks]
    return [claim.published for paper in papers for claim in paper.claims]


def faults(folder):
    papers = select(None)
    runs = stored_runs(papers, folder)
    for name, run in runs.items():
        found = notebook_faults(run.notebook, published_for(run.files[0]))
        yield from (f"{name}.ipynb: {fault}" for fault in found)
    for paper in papers:
        found = claims_faults(paper, {name: run.records for name, run in runs.items()})
        yield from (f"{paper.path.name}: {fault}" for fault in found)
    found = readme_faults((ROOT / "README.md").read_text("utf-8"), judge_runs(papers, runs))
    yield from (f"README.md: {fault}" for fault in found)


def pin_files(paths):
    """Pin each notebook whose numbers all have a source, and give the faults of the others."""
    for path in paths:
        notebook = read_notebook(path)
        if found := list(unsourced_in_notebook(notebook, published_for(path))):
            yield from (f"{path}: {fault}" for fault in found)
        else:
            pin(notebook)
            path.write_bytes(notebook_bytes(notebook))


if __name__ == "__main__":
    first, *rest = sys.argv[1:]
    if first == "--pin":
        sys.exit("\n".join(pin_files(map(Path, rest))) or None)
    sys.exit("\n".join(faults(Path(first) / "executed" / "notebooks")) or None)
