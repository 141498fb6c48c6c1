"""What the commands on tables share: from flags to the library's keywords, and on to the output."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from matchgauge.cli.reading import files_with_settings
from matchgauge.errors import InputError, option

READING = "encoding read missing not_missing"
# The paths of these options are written. Those of all others are read.
_OUTPUTS = ("report", "sweep", "errors", "matches", "review", "linked")


class Call:
    """What a command was given. Outputs that could not be written are refused at once.

    Attributes
    ----------
    options : dict
        The keywords for the library, where each input is a `File` with its settings. An option
        and its keyword have one name, so none can be forgotten on the way.
    inputs : list of Path
        Those, and any `other_inputs`, which are no tables.
    outputs : dict
        The path of each output that was asked for, by its option.
    as_json : bool
    """

    def __init__(self, given: Mapping[str, Any], *other_inputs: Path) -> None:
        options = dict(given)
        self.as_json = options.pop("json", False)
        self.outputs = {name: options.pop(name) for name in _OUTPUTS if name in options}
        self.options, self.inputs = files_with_settings(options)
        self.inputs += other_inputs
        if "records" in options:
            self.options["records"] = record_counts(options["records"])
        if "errors" in self.outputs:
            self.options["errors"] = True
        if self.outputs:  # the writers are slow to load
            self._check_outputs()

    def _check_outputs(self) -> None:
        from matchgauge.tables.writing import check_distinct, check_table

        check_distinct(self.outputs.values())
        for name, path in self.outputs.items():
            if name == "report":
                from matchgauge.reports.data_report import check_report_path

                check_report_path(path, self.inputs)
            elif name != "review":  # a sheet is checked where it is drawn, since it may be kept
                check_table(path, self.inputs, or_map=name == "linked")

    def first_before_sheets(self, argument: str) -> Any:
        """Take an argument's first file. In --labels a.csv b.csv, the parser gave it b.csv too."""
        from matchgauge.tables.sheets import has_draw, is_blank, open_table, open_tabs

        first, *others = self.options.pop(argument)
        for other in others:
            if "labels" not in self.options:
                raise InputError(f"Give one table, not both {first} and {other}.")
            tabs = open_tabs(
                other, partial(open_table, encoding=self.options.get("encoding", "utf-8"))
            )
            if not (any(map(has_draw, tabs)) or is_blank(tabs)):
                raise InputError(
                    f"{other} is not a sheet that matchgauge drew, and --labels measures one "
                    f"system, {first}.\nLeave it out if it holds predictions. If it holds checked "
                    f"pairs, give it as {option('labels', other)}."
                )
            self.options["labels"].append(other)
        return first

    def refuse_beyond(self, function: Callable[..., Any], reason: str) -> None:
        """For a command that has two functions behind it: refuse what this one does not take."""
        for name in self.options:
            if name not in signature(function).parameters:
                raise InputError(f"{option(name)} {reason}")

    def write(self, result: Any, tables: Mapping[Path, Any], settings: Mapping[str, Any]) -> None:
        """Write the tables, and the report if one was asked for, with `settings` in its footer."""
        if not self.outputs:
            return
        from matchgauge.tables.writing import check_replaceable, write_table

        for path, frame in tables.items():  # a refusal comes before anything is written
            check_replaceable(path, frame)
        for path, frame in tables.items():
            write_table(frame, path, self.inputs)
        if page := self.outputs.get("report"):
            from matchgauge.reports.data_report import write_report

            write_report(result, page, inputs=self.inputs, settings=settings)


def record_counts(text: str) -> list[int]:
    """What --records says: a count for each source."""
    # 5,000 is more likely one count than a source of five records and an empty one.
    if not re.fullmatch(r"\s*\d{1,30}(\s*,\s*[1-9]\d{0,29})*\s*", text, re.ASCII):
        raise InputError(
            f"--records is {text!r}; give N, or N,M to link, with no thousands separators."
        )
    return [int(count) for count in text.split(",")]


def print_json(value: Any) -> None:
    """Print strict JSON, in which NaN and infinity are null. It is ASCII, to suit any console."""
    import msgspec

    lenient = json.dumps(msgspec.to_builtins(value, enc_hook=lambda array: array.tolist()))
    print(json.dumps(json.loads(lenient, parse_constant=lambda _: None), indent=2))
