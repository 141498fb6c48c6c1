"""Commands that run notebooks: to check claims, or to rebuild a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matchgauge.cli.common import JsonOption, ReportOption, print_json
from matchgauge.errors import InputError, option

if TYPE_CHECKING:
    from matchgauge.claims.files import Paper

commands = typer.Typer()

_SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a parameter in each notebook or command that has it. Unless it is free, as the"
        " seed is in format 2, their claims are then not judged.",
    ),
]
_VaryOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=A,B,C",
        help="Run with each of these values, or with each combination if given for several keys."
        " A claim fails if it does so in any run.",
    ),
]
_OUT_HELP = "Folder for index.html, claims.json, and the tables, figures and executed notebooks."


@commands.command()
def reproduce(
    name: Annotated[str | None, typer.Argument(help="One paper or notebook.")] = None,
    settings: _SetOption = None,
    vary: _VaryOption = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help=_OUT_HELP)] = Path("matchgauge-report"),
    figures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Copy the figures here, unless parameters were changed."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Re-run the two papers' experiments and audit their claims."""
    from matchgauge.claims.files import select

    if figures and vary:
        raise InputError("--figures copies only the figures of the paper's own run; drop --vary.")
    call = ["reproduce", name] if name else ["reproduce"]
    _check(
        select(name), call, settings or [], vary or [], out / "index.html", out, figures, as_json
    )


@commands.command()
def verify(
    claims: Annotated[Path | None, typer.Argument(help="A claims file in TOML.")] = None,
    init: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Draft the claims file (by default claims.toml) from a notebook or results file.",
        ),
    ] = None,
    settings: _SetOption = None,
    vary: _VaryOption = None,
    kernel: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NOTEBOOK=KERNEL",
            help="Run a notebook on this Jupyter kernel, or it or the script of some [results]"
            " in the Python at this path.",
        ),
    ] = None,
    report: ReportOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_OUT_HELP)] = None,
    as_json: JsonOption = False,
) -> None:
    """Check your own claims file. This runs the notebooks and commands that it names."""
    if init:
        from matchgauge.claims.drafts import write_draft

        if settings or vary or kernel or report or out or as_json:
            raise InputError(
                "--init only writes a draft; give the other options when you check it."
            )
        write_draft(init, claims := claims or Path("claims.toml"))
        print(f"Drafted {claims}. It checks nothing until you fill in what the paper prints.")
        return
    if not claims:
        raise InputError("Give a claims file, or draft one with --init FILE.")
    if report and out:
        raise InputError("Give --report or --out, not both.")
    from matchgauge.claims.files import load_claims

    paper = load_claims(claims).on_kernels(_by_key(kernel or [], "kernel"))
    page = out / "index.html" if out else report
    _check([paper], ["verify"], settings or [], vary or [], page, out, None, as_json)


@commands.command("report")
def rebuild(
    saved: Annotated[
        Path,
        typer.Argument(metavar="FILE.counts.npz", help="A report's counts, or a saved result."),
    ],
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="The page; by default beside the counts."),
    ] = None,
) -> None:
    """Rebuild a report's page and notebook from its saved counts, without the data."""
    from matchgauge.reports.data_report import rebuild_report

    page = report or saved.parent / f"{saved.stem.removesuffix('.counts')}.html"
    for kept in rebuild_report(saved, page):
        print(f"Kept the earlier file as {page.with_name(kept.name)}")
    print(f"Report: {page}")


@commands.command()
def copy(folder: Annotated[Path, typer.Argument(help="Where the copies go.")]) -> None:
    """Copy the notebooks, claims files and examples out for editing."""
    from matchgauge.claims.files import copy_bundled

    copy_bundled(folder)
    print(f"Copied to {folder}. After editing, check them with, for example:")
    print(f"  matchgauge verify {folder / 'data' / 'christen-goiser.toml'}")


def _check(
    papers: list["Paper"],
    call: list[str],
    settings: list[str],
    vary: list[str],
    page: Path | None,
    folder: Path | None,
    figures: Path | None,
    as_json: bool,
) -> None:
    """Check the papers, with a report if there is a `page`, and print the verdicts."""
    from matchgauge.claims.checking import run_and_judge
    from matchgauge.running.parameters import describe_parameters, split_values
    from matchgauge.running.runner import keeping_failures

    typed = _by_key(settings, "set")
    varied = {key: split_values(text) for key, text in _by_key(vary, "vary").items()}
    if page:
        from matchgauge.reports.audit_report import check_and_report

        call += [*(f"--set={each}" for each in settings), *(f"--vary={each}" for each in vary)]
        audit, notes = check_and_report(papers, typed, varied, page, folder, call, figures)
        for note in notes:
            typer.echo(note, err=True)
    else:
        with keeping_failures(None, ()):
            audit, _ = run_and_judge(papers, typed, varied)
    if audit.changed:
        changed = describe_parameters(audit.changed)
        unjudged = audit.counts.get("not judged")
        advice = f"Claims not judged: {unjudged}. A value given with --vary is always judged."
        effect = advice if unjudged else "The claims are still judged."
        typer.echo(f"Changed parameters: {changed}. {effect}", err=as_json)
    if as_json:
        print_json(audit.to_list())
    else:
        print(audit)
        for failure in audit.failures:
            outcome = f"{failure.verdict}, expected {failure.claim.expected}"
            print(f"FAILED {failure.claim.id}: {outcome}. {failure.reason}")
        if page:
            print(f"Report: {page}")
    raise typer.Exit(1 if audit.failures else 0)


def _by_key(settings: list[str], flag: str) -> dict[str, str]:
    """The values of an option that is given as KEY=VALUE, once for each key."""
    typed: dict[str, str] = {}
    for setting in settings:
        key, sign, text = setting.partition("=")
        if not sign:
            raise InputError(f"--{flag} takes KEY=VALUE, not {setting!r}.")
        if key in typed:
            both = option(flag, [f"{key}={typed[key]}", setting])
            raise InputError(f"{both} sets {key} twice; give it once.")
        typed[key] = text
    return typed
