"""What every result on records keeps of the tables that it was read from."""

from dataclasses import dataclass, field
from typing import Any

from matchgauge.display import wording
from matchgauge.display.text import Evaluation


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FromRecords(Evaluation):
    """A result for one system, exact or estimated, of pairs or of clusters."""

    columns: dict[str, str] = field(default_factory=dict)  # the header used for each role
    untidy: dict[str, int] = field(default_factory=dict)  # keys are those of wording.UNTIDY
    notes: tuple[str, ...] = ()
    errors: Any = None  # a frame of the false and missed matches; never saved or reported

    def input_rows(self) -> wording.Rows:
        """The columns that were used, and whatever had to be tidied."""
        used = {f"Column for {role.replace('_', ' ')}": name for role, name in self.columns.items()}
        return used | {wording.UNTIDY[name]: count for name, count in self.untidy.items() if count}

    def _input_dict(self, *untidy: str) -> dict[str, Any]:
        """The same for JSON, where the counts named in `untidy` appear even if they are 0."""
        return {
            "columns": self.columns,
            "untidy": dict.fromkeys(untidy, 0) | self.untidy,
            "notes": self.remarks(),
        }
