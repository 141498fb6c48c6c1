"""Commands that run notebooks: to check claims, or to rebuild a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from matchgauge.cli.building import argument, command, variant
from matchgauge.cli.calls import print_json
from matchgauge.errors import InputError, option
from matchgauge.options import Option

if TYPE_CHECKING:
    from matchgauge.claims.files import Paper


@command(
    argument("claims", "[CLAIMS]", "A claims file in TOML. With --init, claims.toml by default."),
    example="matchgauge verify paper/claims.toml",
    main="init manuscript set vary kernel report out json",
)
def verify(
    claims: Path | None = None,
    init: Path | None = None,
    manuscript: Path | None = None,
    kernel: Sequence[str] = (),
    **given: Any,
) -> None:
    """Check the claims of your own paper.

    This runs the notebooks and commands that the claims file names.
    """
    if init:
        from matchgauge.claims.drafts import write_draft

        print(write_draft(init, claims or Path("claims.toml"), manuscript))
    elif claims:
        from matchgauge.claims.files import load_claims

        _check([load_claims(claims).on_kernels(_by_key(kernel, "kernel"))], ["verify"], **given)
    else:
        raise InputError("Give a claims file, or draft one with --init FILE.")


@command(
    Option("name", "[NAME]", "christen-goiser, doerr-papagelis or one notebook. By default, all."),
    example="matchgauge reproduce linkage-spaces",
    main="set vary out figures json",
)
def reproduce(name: str | None = None, out: Path = Path("matchgauge-report"), **given: Any) -> None:
    """Re-run the two papers' experiments and audit their claims.

    The report goes to the folder matchgauge-report, unless --out names another.
    """
    from matchgauge.claims.files import select

    _check(select(name), ["reproduce", name] if name else ["reproduce"], out=out, **given)


@command(
    argument("saved", "FILE.counts.npz", "A report's counts, or a saved result."),
    example="matchgauge clusters clusters.csv --truth truth.csv --report first.html\n"
    "matchgauge report first.counts.npz --report again.html",
    main="report",
    variants=[variant("report", help="The page to write. By default, beside the counts.")],
)
def report(saved: Path, report: Path | None = None) -> None:
    """Rebuild a report from its saved counts, without the data."""
    from matchgauge.reports.data_report import rebuild_report

    page = report or saved.parent / f"{saved.stem.removesuffix('.counts')}.html"
    for kept in rebuild_report(saved, page):
        print(f"Kept the earlier file as {page.with_name(kept.name)}")
    print(f"Report: {page}")


@command(argument("folder", "FOLDER", "Where the copies go."), example="matchgauge copy work")
def copy(folder: Path) -> None:
    """Copy out the notebooks, claims files and examples."""
    from matchgauge.claims.files import copy_bundled

    copy_bundled(folder)
    print(f"Copied to {folder}. The first notebook is a map of the others. Open it with:")
    print(f"  jupyter lab {folder / 'notebooks' / 'start.ipynb'}")
    print("After editing a notebook, check the paper's claims again with, for example:")
    print(f"  matchgauge verify {folder / 'data' / 'christen-goiser.toml'}")


def _check(
    papers: list["Paper"],
    call: list[str],
    set: Sequence[str] = (),
    vary: Sequence[str] = (),
    report: Path | None = None,
    out: Path | None = None,
    figures: Path | None = None,
    json: bool = False,
) -> None:
    """Check the papers and print the verdicts. A report says that `call` rebuilds it."""
    from matchgauge.claims.checking import run_and_judge
    from matchgauge.running.parameters import describe_parameters, split_values
    from matchgauge.running.runner import keeping_failures

    typed = _by_key(set, "set")
    varied = {key: split_values(text) for key, text in _by_key(vary, "vary").items()}
    if page := out / "index.html" if out else report:
        from matchgauge.reports.audit_report import check_and_report

        call += [*(f"--set={each}" for each in set), *(f"--vary={each}" for each in vary)]
        audit, notes = check_and_report(papers, typed, varied, page, out, call, figures)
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
        typer.echo(f"Changed parameters: {changed}. {effect}", err=json)
    if json:
        for sentence in audit.lead():  # a list of claims has no place for them
            typer.echo(sentence, err=True)
        print_json(audit.to_list())
    else:
        print(audit)
        for failure in audit.failures:
            outcome = f"{failure.verdict}, expected {failure.claim.expected}"
            print(f"FAILED {failure.claim.id}: {outcome}. {failure.reason}")
        if page:
            print(f"Report: {page}")
    if not (audit.judgements or audit.findings):
        raise InputError(f"{papers[0].path} claims nothing yet; add a [[table]] or a [[claim]].")
    raise typer.Exit(1 if audit.failures else 0)


def _by_key(settings: Sequence[str], flag: str) -> dict[str, str]:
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
