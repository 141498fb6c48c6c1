"""The two papers that ship with the package."""

from matchgauge.bundled import DATA
from matchgauge.errors import InputError
from matchgauge.research.claims import Paper, load_claims

PAPERS = ("christen-goiser", "doerr-papagelis")


def paper(name: str) -> Paper:
    """The claims of "christen-goiser" or "doerr-papagelis"."""
    if name not in PAPERS:
        raise InputError(f"No paper {name!r}; choose from {', '.join(PAPERS)}.")
    return load_claims(DATA / f"{name}.toml")
