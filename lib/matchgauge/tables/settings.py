"""What users say about their input where it cannot speak for itself."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from string import ascii_lowercase
from typing import Literal, TypeAlias

from matchgauge.errors import ON_COMMAND_LINE, InputError, option

# What R, pandas, Stata, databases, spreadsheets and clusterers write where they have no value.
# Case counts, since Na and Nan are names.
MARKERS = (
    *("NA", "N/A", "#N/A", "<NA>", "na", "n/a", "NaN", "nan", "NaT"),
    *("NULL", "null", "None", "none", "\\N", ".", "-", "?", "-1", "-1.0"),
    *("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"),
    *(f"{word}:{code}" for word in ("Err", "Fehler") for code in range(501, 541)),  # LibreOffice's
    *(f".{letter}" for letter in ascii_lowercase),
)
Markers: TypeAlias = str | float | Iterable[str | float]
IdsAs: TypeAlias = Literal["text", "numbers"]


def plain(header: str) -> str:
    """A header whatever its case and spacing."""
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


@dataclass(frozen=True)
class File(os.PathLike[str]):
    """A path, with how its file is to be read. It goes wherever a path does.

    Parameters
    ----------
    path : str or path
    encoding : str, optional
        The encoding of a text file, if it is not that of the other files. A byte-order mark
        overrules it.
    header : int, optional
        The row that holds the header, counted from 1, or 0 if there is none.
    sheet : str, optional
        The sheet of a workbook. By default, the first visible one with more than notes, unless
        another could hold rows of the same table.
    separator : str, optional
        By default the header decides between comma, semicolon, tab and bar.
    decimal : {"point", "comma"}, optional
        The decimal mark. The other one may then part thousands.
    quoted : bool, optional
        Whether quotation marks can enclose separators and line breaks. By default they can,
        except between tabs.
    row_names : bool
        Whether each row starts with a name that the header leaves out, as R writes it.

    Examples
    --------
    >>> File("export.csv", encoding="cp1252", header=3).header
    3
    """

    path: str | os.PathLike[str]
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    quoted: bool | None = None
    row_names: bool = False

    def __post_init__(self) -> None:
        for is_valid, rule in (
            ((self.header or 0) >= 0, "the header is a row from 1 up, or 0 for none"),
            (self.decimal in (None, "point", "comma"), "the decimal mark is point or comma"),
            (len((self.separator or ",").encode()) == 1, "the separator is one ASCII character"),
        ):
            if not is_valid:
                raise InputError(f"{self}: {rule}.")

    def refuse_settings(self, kind: str, allowed: Collection[str]) -> None:
        """Refuse a setting that would have no effect on a file of this `kind`."""
        for setting in fields(self)[1:]:
            if setting.name not in allowed and getattr(self, setting.name) is not setting.default:
                raise InputError(
                    f"{self} is read as {kind}, and has no setting {setting.name!r}. Leave it out."
                )

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self)

    def advice(self, setting: str, value: str | int) -> str:
        """How to read this file with a setting, as the user would type it."""
        if not ON_COMMAND_LINE.get():
            return f"mg.File({str(self)!r}, {setting}={value!r})"
        if setting == "encoding":
            return option("encoding", f"{self}={value}")
        if isinstance(value, bool):
            value = "yes" if value else "no"
        return option("read", f"{self}={setting.replace('_', '-')}:{value}")


@dataclass(frozen=True)
class Reading:
    """What holds for every input of one call."""

    encoding: str = "utf-8"
    missing: tuple[str, ...] = ()  # texts that mean no value
    not_missing: tuple[str, ...] = ()  # markers that are values
    ids_as: IdsAs | None = None
    names: frozenset[str] = frozenset()  # of the columns looked for, which show where a header is

    @classmethod
    def of(
        cls,
        encoding: str = "utf-8",
        missing: Markers = (),
        not_missing: Markers = (),
        ids_as: IdsAs | None = None,
    ) -> "Reading":
        """From the keywords of a public function."""
        absent, present = _texts(missing), _texts(not_missing)
        if both := set(absent) & set(present):
            raise InputError(f"{min(both)!r} cannot be both missing and not missing.")
        if ids_as not in (None, "text", "numbers"):
            raise InputError(f"{option('ids_as', ids_as)} is unknown; choose text or numbers.")
        return cls(encoding, absent, present, ids_as)

    def looking_for(self, names: Iterable[object]) -> "Reading":
        """With the usual names of a command's columns and those that its options give, if any."""
        wanted = {plain(name) for name in names if isinstance(name, str)}
        headers = {name for name in wanted if not re.fullmatch(r"@?\d*", name)}  # no positions
        return replace(self, names=self.names | headers)

    @property
    def unexplained(self) -> list[str]:
        """The markers that are asked about."""
        return [marker for marker in MARKERS if marker not in self.missing + self.not_missing]

    def ask_about(self, marker: str, place: str) -> InputError:
        return InputError(
            f"{place}: found {marker!r}, which may stand for no value.\n"
            f"Add {option('missing', [marker])} if it does, or "
            f"{option('not_missing', [marker])} if it is a value like any other."
        )


def _texts(markers: Markers) -> tuple[str, ...]:
    """A whole number counts with and without the .0 that a column with gaps gives it."""
    listed = (
        markers if isinstance(markers, Iterable) and not isinstance(markers, str) else [markers]
    )
    texts = [str(marker).strip() for marker in listed if marker is not None]
    wholes = [text.removesuffix(".0") for text in texts if re.fullmatch(r"-?\d+(\.0)?", text)]
    return tuple(dict.fromkeys([*texts, *wholes, *(f"{whole}.0" for whole in wholes)]))
