"""Commands that run notebooks and check claims."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matchgauge.cli.common import JsonOption, ReportOption, print_json, print_table
from matchgauge.errors import InputError

if TYPE_CHECKING:
    from matchgauge.research.audit import Audit
    from matchgauge.research.claims import Paper

commands = typer.Typer()

_LONGEST_LIST = 20
_SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a parameter in each notebook that has it. Its claims are then not judged.",
    ),
]
_OUT_HELP = "Folder for index.html, claims.json, and the tables, figures and executed notebooks."


@commands.command()
def reproduce(
    name: Annotated[str | None, typer.Argument(help="One paper or notebook.")] = None,
    settings: _SetOption = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help=_OUT_HELP)] = Path("matchgauge-report"),
    figures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Copy the figures here, unless parameters were changed."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Re-run the two papers' experiments and audit their claims."""
    from matchgauge.research.audit_report import save_figures
    from matchgauge.research.papers import select

    page = out / "index.html"
    audit = _audit(select(name), settings, page, out)
    if figures and audit.changed:
        typer.echo(f"Parameters were changed, so {figures} is left as it was.", err=True)
    elif figures and not audit.failures:
        save_figures(audit, figures)
    _conclude(audit, page, as_json)


@commands.command()
def verify(
    claims: Annotated[Path, typer.Argument(help="A claims file in TOML.")],
    settings: _SetOption = None,
    report: ReportOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_OUT_HELP)] = None,
    as_json: JsonOption = False,
) -> None:
    """Check your own claims file. This runs the code in the notebooks that it names."""
    from matchgauge.research.claims import load_claims

    if report and out:
        raise InputError("Give --report or --out, not both.")
    page = out / "index.html" if out else report
    folder = report.parent / f"{report.stem}_files" if report else out
    _conclude(_audit([load_claims(claims)], settings, page, folder), page, as_json)


@commands.command()
def copy(folder: Annotated[Path, typer.Argument(help="Where the copies go.")]) -> None:
    """Copy the notebooks, claims files and examples out for editing."""
    from matchgauge.research.papers import copy_bundled

    copy_bundled(folder)
    print(f"Copied to {folder}. After editing, check them with, for example:")
    print(f"  matchgauge verify {folder / 'data' / 'christen-goiser.toml'}")


def _audit(
    papers: list["Paper"], settings: list[str] | None, page: Path | None, folder: Path | None
) -> "Audit":
    from matchgauge.research.audit import audit
    from matchgauge.research.audit_report import check_audit_paths, save_audit
    from matchgauge.research.execution import keeping_failures

    if malformed := [setting for setting in settings or () if "=" not in setting]:
        raise InputError(f"--set takes KEY=VALUE, not {malformed[0]!r}.")
    if page and folder:
        check_audit_paths(page, folder)
    with keeping_failures(folder):
        result = audit(papers, dict(setting.split("=", 1) for setting in settings or ()))
    if page and folder:
        save_audit(result, page, folder)
    return result


def _conclude(audit: "Audit", page: Path | None, as_json: bool) -> None:
    from matchgauge.research.audit import describe_parameters

    if audit.changed:
        changed = describe_parameters(audit.changed)
        typer.echo(f"Changed parameters: {changed}. Their claims are not judged.", err=as_json)
    if as_json:
        print_json(audit.to_list())
    else:
        if 0 < len(audit.judgements) <= _LONGEST_LIST:
            rows = [
                (claim_id, judgement.claim.published, judgement.shown, judgement.verdict)
                for claim_id, judgement in audit.judgements.items()
            ]
            print_table([("claim", "published", "computed", "verdict"), *rows])
            print()
        for failure in audit.failures:
            outcome = f"{failure.verdict}, expected {failure.claim.expected}"
            print(f"FAILED {failure.claim.id}: {outcome}. {failure.reason}")
        totals = [("claims in all", len(audit.judgements)), ("failed", len(audit.failures))]
        print_table([*audit.counts.items(), *totals])
        if page:
            print(f"Report: {page}")
    raise typer.Exit(1 if audit.failures else 0)
