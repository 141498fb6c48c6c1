"""The claims file: what a paper says, and where its code gives the same thing.

`load_claims` reads one and its manuscript into a `Paper`, and runs nothing.
The keys of the file are the fields of the structs below, so those are a stored format, and a saved
`Audit` holds them too. A file of format 1 is put into today's terms as it is loaded.
"""

from __future__ import annotations

import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from matchgauge.bundled import DATA, NOTEBOOKS
from matchgauge.claims.placeholders import Formula
from matchgauge.claims.quotes import Number, Printout, Printouts
from matchgauge.claims.table_claims import cell_claims
from matchgauge.errors import InputError, Questions, located
from matchgauge.formulas.extensions.printed import Printed, parse_numbers, parse_printed
from matchgauge.running.parameters import as_written
from matchgauge.running.working_copy import files_in
from matchgauge.tables.formats.toml_files import convert, read_toml
from matchgauge.tables.writing import write_files

FORMATS = (1, 2, 3)
# As a notebook's kernel: ours if the notebook is in Python, whichever it was saved with.
THIS_PYTHON = "(this Python)"
PAPERS = ("christen-goiser", "doerr-papagelis")
BLANKS = ("-", "--", "---", "–", "—", "−", "n/a", "na", "n.a.", "nan")  # a cell without a value
Agreed = Literal["reproduced", "coherent", "calibrated", "consistent"]
Expected = Literal[Agreed, "differs", "contradicted", "not checkable"]
Verdict = Literal[Expected, "not judged", "holds", "fails"]
# By a claim's basis: its verdict if the value agrees, and if not.
_VERDICTS: dict[str, tuple[Verdict, Verdict]] = {
    "paper": ("reproduced", "contradicted"),
    "printed": ("coherent", "contradicted"),
    "fitted": ("calibrated", "differs"),
    "stand-in": ("consistent", "differs"),
}


class Claim(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One printed number or statement. docs/claims.md describes each key."""

    id: str
    place: str = ""
    statement: str = ""
    published: str = ""  # with a `quote`, it is filled in from the manuscript
    quote: str = ""
    notebook: str = ""  # once the file is loaded, the name of either kind of source
    results: str = ""
    value: str = ""
    row: str | tuple[str, ...] = ()
    column: str | tuple[str, ...] = ""
    compute: str = ""
    scale: float = 1.0
    rule: Literal["digits", "within", "holds"] = "digits"
    tolerance: str = ""
    relative_tolerance: str = ""
    basis: Literal["paper", "printed", "fitted", "stand-in"] = "paper"
    needs: str = ""
    expect: Expected | None = None
    note: str = ""
    figure: str = ""
    evidence: str = ""
    show: tuple[str, ...] = ()
    # The rest are no keys of the file.
    origin: Literal["format 1", "format 2", "format 3", "finding"] = "format 1"
    other_columns: tuple[str, ...] = ()  # what else a cell's column may be called
    table: str = ""  # the id of the [[table]] that it is a cell of
    needs_unit: bool = False  # its column mixes units, as ms and h, so the result must name one
    label_unit: str = ""  # what the paper's own labels name, whatever they are renamed to

    def __post_init__(self) -> None:
        has_tolerance = bool(self.tolerance or self.relative_tolerance)
        if not self.id.strip():
            raise ValueError("`id` is empty")
        if sum(map(bool, (self.value, self.compute, self.needs))) != 1:
            raise ValueError(
                "give either `value`, a recorded name, or `compute`, or `needs`, what is missing"
            )
        if self.compute and (self.row or self.column or self.rule != "digits"):
            raise ValueError("`compute` takes no `row`, `column` or `rule`")
        if self.compute:
            Formula(self.compute)
        if self.tolerance and self.relative_tolerance:
            raise ValueError("give `tolerance` or `relative_tolerance`, not both")
        if has_tolerance and self.rule != "digits":
            raise ValueError(f"rule {self.rule!r} takes no tolerance")
        if self.rule == "holds" and self.published:
            raise ValueError('with rule "holds", `published` would go unchecked; use `statement`')
        if self.needs or self.rule == "holds":
            return
        if not self.published:
            raise ValueError('give `published`, the value as printed, or rule = "holds"')
        if not 0 < self.scale < math.inf:
            raise ValueError("`scale` must be above 0")
        if self.is_strict or self.rule == "within":
            parse_printed(self.published)
        if has_tolerance or self.rule == "within":
            read = parse_numbers(self.published)
            first = read.numbers[0] if read else parse_printed(self.published)
            if first.bound:
                raise ValueError(f"the bound {self.published!r} takes no tolerance or other rule")
            is_bare = self.tolerance and not parse_printed(self.tolerance).is_percentage
            if first.is_percentage and is_bare and self.origin == "format 3":
                raise ValueError(
                    f"{self.published} is a percentage, so write its tolerance as one too:"
                    ' "1%" is one percentage point'
                )
        if has_tolerance and parse_printed(self.tolerance or self.relative_tolerance).value < 0:
            raise ValueError("a tolerance cannot be negative")

    @property
    def is_strict(self) -> bool:
        """Whether it takes one plain number on each side, and any disagreement contradicts it.

        Claims of format 1 keep this meaning, which no key of a later format asks for.
        """
        return self.origin == "format 1"

    @property
    def is_blank(self) -> bool:
        """Whether the paper prints a dash or the like in place of a value."""
        return self.published.casefold() in BLANKS

    def verdict(self, agrees: bool) -> Verdict:
        """The verdict if the computed value agrees, or if it does not."""
        if self.origin == "finding":
            return "holds" if agrees else "fails"
        if self.is_strict and not agrees:
            return "contradicted"
        return _VERDICTS[self.basis][0 if agrees else 1]

    @property
    def expected(self) -> Verdict:
        return self.expect or ("not checkable" if self.needs else self.verdict(agrees=True))

    @property
    def rule_in_words(self) -> str:
        if self.rule != "digits":
            return "must hold" if self.rule == "holds" else "must lie in our range"
        if tolerance := self.tolerance or self.relative_tolerance:
            return f"± {tolerance}{' of it' if self.relative_tolerance else ''}"
        if not (read := parse_numbers(self.published)):
            return "as text"
        return "as a bound" if read.numbers[0].bound else "to its digits"

    @property
    def row_labels(self) -> tuple[str, ...]:
        return (self.row,) if isinstance(self.row, str) else self.row

    def allowance(self, printed: Printed) -> Decimal | None:
        """The explicit tolerance of one printed number, in its own units, if there is one."""
        if self.relative_tolerance:
            return parse_printed(self.relative_tolerance).value * abs(printed.value)
        return parse_printed(self.tolerance).value if self.tolerance else None


class Source(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Where results come from. Paths are relative to the claims file."""

    path: str
    parameters: dict[str, Any] = {}
    inputs: tuple[str, ...] = ()
    assumes: dict[str, Any] = {}
    free: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if both := [key for key in self.free if key in self.assumes]:
            raise ValueError(f"{both[0]!r} cannot be both assumed and free")
        try:
            json.dumps([self.parameters, self.assumes])
        except TypeError as error:
            raise ValueError("we cannot pass a date or time; put it in quotes") from error


class NotebookEntry(Source, frozen=True, kw_only=True):
    """A notebook to run."""

    kernel: str = ""


class ResultsEntry(Source, frozen=True, kw_only=True):
    """A file of results, and the command or notebook that makes it, if any."""

    command: tuple[str, ...] = ()
    notebook: str = ""
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.command and self.notebook:
            raise ValueError("give `command` or `notebook`, not both")
        for key in self.parameters:
            if not any(f"{{{key}}}" in argument for argument in self.command):
                raise ValueError(f"the parameter {key!r} needs {{{key}}} somewhere in `command`")


_Source = TypeVar("_Source", bound=Source)


class Finding(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A conclusion in plain words, with the claims and records that bear it out."""

    title: str
    text: str
    claims: tuple[str, ...] = ()
    notebook: str = ""
    results: str = ""
    show: tuple[str, ...] = ()
    id: str = ""
    sensitivity: tuple[str, ...] = ()


class ScorecardRow(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One of the paper's tables or figures: what was run again, on what data, and its claims."""

    place: str
    title: str = ""
    rerun: str
    data: str
    claims: tuple[str, ...] = ()

    def takes(self, claim: Claim) -> bool:
        """Whether the claim belongs in this row."""
        if self.claims:
            return any(claim.id == each or fnmatchcase(claim.id, each) for each in self.claims)
        return bool(re.search(rf"(?<!\w){re.escape(self.place)}(?!\w|\.\d)", claim.place))


class _Layout(Struct, forbid_unknown_fields=True, kw_only=True):
    """The top level of the file. Its parts are checked one by one, so that errors name them."""

    format: int
    title: str = ""
    citation: str = ""
    summary: str = ""
    manuscript: str = ""
    read_only: tuple[str, ...] = ()
    notebooks: dict[str, dict[str, Any]] = {}
    results: dict[str, Any] = {}
    finding: list[dict[str, Any]] = []
    claim: list[dict[str, Any]] = []
    table: list[dict[str, Any]] = []
    scorecard: list[dict[str, Any]] = []


class Paper(Struct, frozen=True, kw_only=True):
    """A claims file that has been read and checked, from `paper` or `load_claims`.

    Attributes
    ----------
    claims : tuple of Claim
    format, title, citation, summary, manuscript, findings, scorecard, notebooks, results
        As in the file.
    """

    path: Path
    title: str = ""
    citation: str = ""
    summary: str = ""
    notebooks: dict[str, NotebookEntry]
    findings: tuple[Finding, ...] = ()
    claims: tuple[Claim, ...] = ()
    variables: Mapping[str, Any] = {}
    format: int = 1
    scorecard: tuple[ScorecardRow, ...] = ()
    is_part: bool = False  # only one of the file's notebooks is kept
    results: dict[str, ResultsEntry] = {}
    read_only: tuple[str, ...] = ()
    manuscripts: tuple[Path, ...] = ()  # every file that published numbers were read from
    manuscript: str = ""  # the one whose numbers are all counted, as the claims file names it
    pages: tuple[tuple[float, float], ...] = ()  # of a PDF, the width and height of each
    numbers: tuple[Number, ...] = ()
    other_numbers: tuple[Number, ...] = ()  # of the tables that claims read in other files
    typed: dict[str, bool] = {}  # by a claim's id, whether the manuscript prints its typed value

    @property
    def file(self) -> Path:
        """The full path of the claims file. `path` is as the user gave it."""
        return self.located(self.path.name)

    @property
    def sources(self) -> dict[str, Source]:
        return {**self.notebooks, **self.results}

    def __repr__(self) -> str:
        return f"<Paper {self.title!r}: {len(self.claims)} claims>"

    def number(self, claim_id: str) -> float:
        """A published number, for a notebook that declares it as an input."""
        published = {claim.id: claim.published for claim in self.claims}.get(claim_id)
        if not published:
            raise InputError(f"{self.path.name} has no claim {claim_id!r} with a published number.")
        read = parse_numbers(published)
        printed = read.numbers[0] if read and read.roles[0] == "value" else parse_printed(published)
        return int(printed.value) if printed.last_digit >= 1 else float(printed.value)

    def is_changed(self, notebook: str) -> bool:
        """Whether `variables` depart from the inputs that this notebook's claims assume."""
        entry = self.sources[notebook]
        return any(
            (as_written(self.variables.get(key, value)) == value) is not True  # it may be a frame
            for key, value in (entry.parameters | entry.assumes).items()
            if key not in entry.free
        )

    def located(self, path: str) -> Path:
        """The full path for one that the claims file gives."""
        return Path(os.path.normpath(self.path.parent.resolve() / path))

    def on_kernels(self, kernels: Mapping[str, str]) -> Paper:
        """The paper with other kernels for these notebooks, or programs for these commands."""
        notebooks, results = dict(self.notebooks), dict(self.results)
        for name, kernel in kernels.items():
            if Path(kernel).name != kernel:  # a path is typed as seen from the user's folder
                kernel = str(Path(kernel).expanduser().absolute())
            if name in notebooks:
                notebooks[name] = replace(notebooks[name], kernel=kernel)
            elif name in results and results[name].command:
                results[name] = replace(results[name], command=(kernel, *results[name].command[1:]))
            else:
                names = ", ".join(notebooks) or "none"
                raise InputError(f"No notebook {name!r}; there are: {names}.")
        return replace(self, notebooks=notebooks, results=results)

    def files_of(self, source: str) -> list[Path]:
        """Where a notebook or a file of results is, and then its declared inputs."""
        entry = self.sources[source]
        files = [self.located(entry.path)]
        for path in map(self.located, entry.inputs):
            files += files_in(path) if path.is_dir() else [path]
        return files


def check_name(name: str) -> None:
    """Refuse a record's or notebook's name that could not also name a file."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise InputError(
            f"{name!r} also names a file, so use up to 100 letters, digits, spaces, points,"
            " hyphens and underscores."
        )


def load_claims(path: str | Path, variables: Mapping[str, Any] | None = None) -> Paper:
    """Read and check a claims file, without running anything.

    Parameters
    ----------
    path : str or Path
        A claims file in TOML.
    variables : mapping, optional
        In a notebook, its ``globals()``. While one of them differs from the value that the
        file assumes or gives, `record` marks neither agreement nor disagreement.

    Returns
    -------
    Paper

    Examples
    --------
    >>> load_claims("data/examples/claims/claims.toml").number("precision")
    0.72222
    """
    path = Path(path)
    content = read_toml(path)
    if content.get("format") not in FORMATS:
        found = f"has format {content['format']!r}" if "format" in content else "has no format"
        raise InputError(f"{path} {found}; this version reads formats 1 to {FORMATS[-1]}.")
    layout = convert(content, _Layout, str(path))
    _refuse_newer_keys(layout, path)
    if layout.format == 1:
        return _from_format_1(_paper(layout, path, variables))
    read = _paper(layout, path, variables)
    for finding in read.findings:
        if not (finding.id and (finding.sensitivity or finding.claims)):
            raise InputError(
                f"{path}: finding {finding.title!r}: give an `id`, and `sensitivity` or `claims` to"
                " judge it by."
            )
    return read


def _paper(layout: _Layout, path: Path, variables: Mapping[str, Any] | None) -> Paper:
    """Check each part of the file, and tie each claim and finding to its source."""

    def source(name: str, table: Any, kind: type[_Source], noun: str) -> _Source:
        check_name(name)
        given = convert(table, kind, f"{path}: {noun} {name!r}")
        return given if "seed" in given.assumes else replace(given, free=(*given.free, "seed"))

    notebooks = {k: source(k, v, NotebookEntry, "notebook") for k, v in layout.notebooks.items()}
    results = {k: source(k, v, ResultsEntry, "results") for k, v in layout.results.items()}
    for name, made in results.items():
        if name in notebooks:
            raise InputError(f"{path}: {name!r} names both a notebook and results; rename one.")
        if made.notebook and made.notebook not in notebooks:
            raise InputError(f"{path}: results {name!r}: there is no notebook {made.notebook!r}.")

    def source_of(entry: Mapping[str, Any], where: str) -> str:
        """The name of the notebook or results that an entry means. An only source needs no name."""
        keys = [key for key in ("notebook", "results") if entry.get(key)]
        if len(keys) > 1:
            raise InputError(f"{where}: give `notebook` or `results`, not both.")
        if not keys and len(notebooks) + len(results) == 1:
            return next(iter(notebooks or results))
        key = keys[0] if keys else "results" if results else "notebook"
        heading, names = ("results", results) if key == "results" else ("notebooks", notebooks)
        if (name := str(entry.get(key, ""))) not in names:
            raise InputError(
                f"{where}: `{key}` is {name!r}; it must name a [{heading}.NAME] table"
                f" ({', '.join(names) or 'the file has none'})."
            )
        return name

    def claim_from(entry: dict[str, Any], where: str) -> Claim:
        is_of_file = entry.get("results") or (results and not notebooks)
        if is_of_file and not (entry.get("needs") or entry.get("compute")):
            # A file's only table has the name of its results.
            entry = {"value": source_of(entry, where)} | entry
        claim = convert(entry | {"origin": f"format {layout.format}"}, Claim, where)
        if claim.value or claim.notebook or claim.results or claim.figure or claim.show:
            return replace(claim, notebook=source_of(entry, where))
        return claim

    folder = path.parent.resolve()
    with located(f"{path}: `manuscript`"):
        printouts = Printouts(folder, layout.manuscript)
    stored = {
        name: Path(os.path.normpath(folder / each.path))
        for name, each in results.items()
        if not (each.command or each.notebook)
    }
    claims = []
    with Questions() as questions:
        for where, entry in _entries(path, "claim", layout.claim):
            with questions.collecting():
                claims.append(claim_from(_with_quoted(entry, printouts.main, where), where))
        for where, entry in _entries(path, "table", layout.table):
            with questions.collecting():
                for keys, cell in cell_claims(entry, printouts, where):
                    claims.append(claim := claim_from(keys, f"{path}: claim {keys['id']!r}"))
                    printed_in = Path(os.path.normpath(cell.words[0].place.file))
                    if printed_in == stored.get(claim.notebook):
                        raise InputError(
                            f"{where}: {printed_in.name} would be compared with itself. Give the"
                            " `command` or `notebook` that makes it afresh."
                        )
    if not (claims or printouts.main):
        raise InputError(f"{path} has no [[claim]] or [[table]], so there is nothing to check.")
    ids = [claim.id for claim in claims]

    findings = []
    for position, entry in enumerate(layout.finding, start=1):
        where = f"{path}: finding {entry.get('title') or position!r}"
        finding = convert(entry, Finding, where)
        if unknown := [claim_id for claim_id in finding.claims if claim_id not in ids]:
            raise InputError(f"{where}: there is no claim {unknown[0]!r}.")
        if finding.show or finding.notebook or finding.results or finding.sensitivity:
            finding = replace(finding, notebook=source_of(entry, where))
        findings.append(finding)
    uses = Counter([*ids, *(finding.id for finding in findings if finding.id)])
    if repeated := [claim_id for claim_id, count in uses.items() if count > 1]:
        raise InputError(f"{path}: claim {repeated[0]!r} appears more than once.")

    main = printouts.main
    return Paper(
        path=path,
        title=layout.title or Path(layout.manuscript).name or path.stem,
        citation=layout.citation,
        summary=layout.summary,
        notebooks=notebooks,
        findings=tuple(findings),
        claims=tuple(claims),
        variables=variables or {},
        format=layout.format,
        results=results,
        read_only=layout.read_only,
        manuscripts=printouts.files(),
        manuscript=layout.manuscript,
        pages=tuple(main.manuscript.pages) if main else (),
        numbers=tuple(main.numbers()) if main else (),
        other_numbers=printouts.numbers_elsewhere(),
        typed={
            claim.id: main.prints(claim.published)
            for claim in claims
            if main and claim.published and not (claim.quote or claim.table or claim.needs)
        },
        scorecard=tuple(_scorecard_row(entry, claims, path) for entry in layout.scorecard),
    )


def _entries(
    path: Path, kind: str, entries: list[dict[str, Any]]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each [[claim]] or [[table]], after what an error calls it."""
    for position, entry in enumerate(entries, start=1):
        where = f"{path}: {kind} {entry.get('id') or position!r}"
        for key in entry.keys() & {"origin", "other_columns", "table", "needs_unit", "label_unit"}:
            raise InputError(f"{where}: unknown key `{key}`.")
        yield where, entry


def _with_quoted(entry: dict[str, Any], manuscript: Printout | None, where: str) -> dict[str, Any]:
    """The keys of a [[claim]], with what the manuscript prints at its `quote` if it has one."""
    if not isinstance(quote := entry.get("quote"), str):
        return entry
    with located(where):
        if not manuscript:
            raise InputError('`quote` needs a line such as `manuscript = "paper.pdf"` at the top')
        if "published" in entry:
            raise InputError("give `quote` or `published`, not both")
        published, place = manuscript.read_quote(quote, str(entry.get("id")))
    statement = f"“{quote.replace('{}', published)}”"
    return {"place": place, "statement": statement, "published": published} | entry


def _from_format_1(old: Paper) -> Paper:
    """Say in today's terms what a file of format 1 meant, so that no other code need ask.

    Its seed is not free, its Python notebooks run in our Python, and its braces are text.
    """
    escaped = with_prose(old, lambda text, _: text.replace("{", "{{").replace("}", "}}"))
    notebooks = {k: replace(v, free=(), kernel=THIS_PYTHON) for k, v in old.notebooks.items()}
    return replace(escaped, notebooks=notebooks)


def with_prose(whole: Paper, change: Callable[[str, Any], str]) -> Paper:
    """The paper with each text that may hold placeholders changed. `change` also gets its owner."""

    def changed(part: Any, *keys: str) -> Any:
        return replace(part, **{key: change(getattr(part, key), part) for key in keys})

    claims = tuple(changed(claim, "evidence", "note") for claim in whole.claims)
    findings = tuple(changed(finding, "title", "text") for finding in whole.findings)
    return replace(whole, summary=change(whole.summary, whole), claims=claims, findings=findings)


def _refuse_newer_keys(layout: _Layout, path: Path) -> None:
    parts = [*layout.notebooks.values(), *layout.claim]
    keys = ("assumes", "free", "evidence", "show", "kernel", "results", "scale")
    used = [key for part in parts for key in keys if key in part]
    used += [key for finding in layout.finding for key in ("id", "sensitivity") if key in finding]
    values = (("basis", "printed"), ("expect", "coherent"), ("expect", "differs"))
    used += [f'{key} = "{new}"' for part in parts for key, new in values if part.get(key) == new]
    used += [key for key in ("scorecard", "results", "table") if getattr(layout, key)]
    newest = ["manuscript"] if layout.manuscript else []
    newest += [key for key in ("quote", "compute") for part in layout.claim if key in part]
    for needed, new_keys in ((3, newest), (2, used)):
        if new_keys and layout.format < needed:
            raise InputError(
                f"{path}: `{new_keys[0]}` needs `format = {needed}` at the top of the file."
            )


def _scorecard_row(entry: dict[str, Any], claims: list[Claim], path: Path) -> ScorecardRow:
    """Read one row, and refuse it if a pattern or its place finds no claim."""
    where = f"{path}: scorecard row {entry.get('place', '')!r}"
    row = convert(entry, ScorecardRow, where)
    for pattern in row.claims:
        if not any(map(replace(row, claims=(pattern,)).takes, claims)):
            raise InputError(f"{where}: there is no claim {pattern!r}.")
    if not any(map(row.takes, claims)):
        raise InputError(f"{where}: no claim has this `place`; list the row's `claims`.")
    return row


def paper(name: str, variables: Mapping[str, Any] | None = None) -> Paper:
    """The claims of a paper that ships with the package.

    Parameters
    ----------
    name : {"christen-goiser", "doerr-papagelis"}
    variables : mapping, optional
        In a notebook, its ``globals()``, as for `load_claims`.

    Returns
    -------
    Paper

    Examples
    --------
    >>> paper("doerr-papagelis").is_changed("gazetteer-removal")
    False
    """
    if name not in PAPERS:
        raise InputError(f"No paper {name!r}; choose from {', '.join(PAPERS)}.")
    return load_claims(DATA / f"{name}.toml", variables)


def select(name: str | None) -> list[Paper]:
    """Both papers, the named paper, or the part of a paper that the named notebook reproduces."""
    if name in PAPERS:
        return [paper(name)]
    papers = [paper(each) for each in PAPERS]
    if name is None:
        return papers
    notebook = Path(name).name.removesuffix(".ipynb")
    for candidate in papers:
        if notebook in candidate.notebooks:
            return [_part(candidate, notebook)]
    names = [*PAPERS, *(each for candidate in papers for each in candidate.notebooks)]
    raise InputError(f"No paper or notebook {name!r}; choose from {', '.join(names)}.")


def _part(whole: Paper, notebook: str) -> Paper:
    """The claims and findings that rest on one notebook alone."""
    claims = tuple(claim for claim in whole.claims if claim.notebook == notebook)
    ids = {claim.id for claim in claims}
    findings = tuple(
        finding
        for finding in whole.findings
        if finding.notebook in ("", notebook) and ids.issuperset(finding.claims)
    )
    notebooks = {notebook: whole.notebooks[notebook]}
    part = replace(whole, summary="", notebooks=notebooks, claims=claims, findings=findings)
    return replace(part, is_part=True, other_numbers=())


def copy_bundled(folder: Path) -> None:
    """Copy the notebooks, claims and examples into `folder`, overwriting nothing."""
    copies = {
        folder.resolve() / source.relative_to(root.parent): source
        for root in (NOTEBOOKS, DATA)
        for source in sorted(root.rglob("*"))
        if source.is_file() and ".ipynb_checkpoints" not in source.parts
    }
    if taken := [path for path in copies if os.path.lexists(path)]:
        raise InputError(f"{taken[0]} exists and may hold your edits; copy to another folder.")
    write_files(copies, [NOTEBOOKS, DATA])
