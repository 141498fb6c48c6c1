"""Delimited text. Its opening rows give the layout, and Arrow's reader gives every value."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from matchgauge.errors import InputError
from matchgauge.tables.formats import layout
from matchgauge.tables.formats.files import FORMATS_READ, decoded, open_bytes
from matchgauge.tables.settings import File
from matchgauge.tables.table import SPACES

MAX_ROW = 2_000_000  # characters
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # for a single column, in which "Washington, DC" is one value
_END = "\n\x1e\n"  # a blank row after the last, which a quotation that is still open swallows
# Excel's way to name the separator, which a spreadsheet may have quoted or padded on saving.
_SEP_LINE = re.compile(r'"?sep=([\t -~])"?[,;\t]*\s*', re.IGNORECASE)
_WHOLLY_QUOTED = '"((?:[^"]|"")*)"'


@dataclass
class TextFile:
    """One file. `opening` has its header and the next rows, by their numbers.

    Once it is made, `encoding` is the one in use, and `file` has the row of a header under a title.
    """

    file: File
    encoding: str
    names: Collection[str] = ()  # of the columns looked for, by which that header is found
    separator: str = field(init=False)
    opening: dict[int, list[str]] = field(init=False)
    skipped: list[int] = field(default_factory=list)  # rows of spaces, which Arrow does not give

    def __post_init__(self) -> None:
        self._settle_encoding()
        self._refuse_garbling()
        with self._decoded() as text:
            start = text.read(MAX_ROW + 1)
        if "\0" in start:
            raise self._not_text()
        lines = io.StringIO(start.removeprefix("\ufeff"), newline="").readlines()
        if len(start) > MAX_ROW and len(lines) < 3:
            raise self._too_long()
        self._declared = _SEP_LINE.fullmatch(lines[0]) if lines else None
        if self._declared:
            lines[0] = "\n"
        if self.file.header is not None or not self._find_header_under_title(lines):
            below = lines[max((self.file.header or 1) - 1, 0) :]
            self.separator = self._separator_of(next(filter(str.strip, below), ""))
        self._read_opening(lines)

    def _settle_encoding(self) -> None:
        with open_bytes(Path(self.file)) as stream:
            start = stream.read(4)
        try:
            "".encode(self.encoding)  # which also refuses a codec such as base64
            # The library knows the marks of UTF-8 and UTF-16, and that of UTF-32 starts alike.
            if not codecs.lookup(self.encoding).name.startswith("utf-32"):
                _, self.encoding = decoded(start, self.encoding, "replace")
        except LookupError as error:
            raise InputError(f"{self.encoding!r} is not a known text encoding.") from error

    def _separator_of(self, header: str) -> str:
        if given := self.file.separator or (self._declared and self._declared[1]):
            return given
        marks = re.sub('"[^"]*"', "", header)
        widest = max(SEPARATORS, key=marks.count)
        return widest if widest in marks else NO_SEPARATOR

    def _find_header_under_title(self, lines: list[str]) -> bool:
        """A title need not have the table's separator, so the line with a known name gives that."""
        for line in islice(filter(str.strip, lines), layout.TITLE_ROWS):
            self.separator = self._separator_of(line)
            if layout.has_name(map(_unquoted, line.split(self.separator)), self.names):
                self._read_opening(lines)
                row = layout.header_under_title(self.opening, self.names)
                self.file = replace(self.file, header=row)
                break
        return self.file.header is not None

    def _read_opening(self, lines: list[str]) -> None:
        reader = csv.reader(
            (line[: csv.field_size_limit()] for line in lines),
            delimiter=self.separator,
            skipinitialspace=self.separator != " ",
            quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
        )
        self.opening = {}
        self._lines_above = self._rows_above = 1 if self._declared else 0
        try:
            for number, cells in enumerate(reader, start=1):
                if number >= (self.file.header or 0) and any(map(str.strip, cells)):
                    if not self.opening and self.file.header != 0:
                        self._lines_above, self._rows_above = reader.line_num, number
                    self.opening[number] = cells if self.is_quoted else [*map(_unquoted, cells)]
                if len(self.opening) == layout.OPENING_ROWS:
                    break
        except csv.Error as error:  # a very long value, which is no concern of the layout
            if not self.opening:
                raise InputError(f"{self.file} does not start with a header: {error}.") from error

    @property
    def is_quoted(self) -> bool:
        """Tab-separated text seldom is, and then a quotation mark is a character like any other."""
        return self.separator != "\t" if self.file.quoted is None else self.file.quoted

    def row_number(self, loaded: int) -> int:
        """Of a row that was read, counted from 1, as a spreadsheet would show it."""
        for skipped in sorted(set(self.skipped)):
            loaded += skipped <= loaded
        return loaded + self._rows_above

    def batches(self, width: int) -> Iterator[pa.RecordBatch]:
        """The rows under the header, in the columns c0, c1 and so on, without outer spaces."""
        [first] = [*self.opening.values(), []][self.file.header != 0 :][:1]
        trailing = 0 if any(map(str.strip, first[width:])) else len(first[width:])
        names = [f"c{position}" for position in range(width + trailing)]
        ragged: list[pyarrow.csv.InvalidRow] = []

        def on_other_length(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.replace(self.separator, "").strip():
                ragged.append(row)
                return "error"
            self.skipped.append(row.number)
            return "skip"

        try:
            with self._decoded() as text:
                for _ in range(self._lines_above):
                    text.readline()
                reader = pyarrow.csv.open_csv(
                    _Blocks(text),
                    pyarrow.csv.ReadOptions(
                        column_names=names, block_size=4 * MAX_ROW, use_threads=False
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.separator,
                        quote_char=self.is_quoted and '"',
                        newlines_in_values=self.is_quoted,
                        ignore_empty_lines=False,
                        invalid_row_handler=on_other_length,
                    ),
                    pyarrow.csv.ConvertOptions(
                        check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                    ),
                )
                above = 0
                for batch in reader:
                    columns = [self._checked(values, above, width) for values in batch.columns]
                    for values in columns[width:]:
                        self._refuse_unheaded(values, above, width)
                    yield pa.record_batch([*map(_trimmed, columns[:width])], names[:width])
                    above += len(batch)
        except pa.ArrowInvalid as error:
            raise (self._ragged(ragged[0], width) if ragged else self._too_long()) from error

    def _checked(self, values: pa.Array, above: int, width: int) -> pa.Array:
        """Arrow takes a stray quotation mark in its stride, so look at what came out."""
        content = values.buffers()[2].to_pybytes()
        if b"\0" in content:
            raise self._not_text()
        if b"\n" in content or b"\r" in content:
            for index, value in enumerate(values.to_pylist()):
                # A line break at either end swallows a row too, between ditto marks.
                inner = value if self.separator in value else value.strip()
                breaks = len(re.findall(r"[\r\n]+", inner))
                holds_rows = breaks and value.count(self.separator) >= breaks * (width - 1)
                is_unclear = holds_rows and self.file.quoted is None and self._has_doubtful_quotes
                if value.endswith(_END) or is_unclear:
                    raise self._open_quotation(self.row_number(above + index + 1), value)
        if b'"' not in content:
            return values
        import pyarrow.compute as pc

        # Where quotation marks enclose values, Arrow leaves only those that follow a space.
        pattern = f"(?s)^ {'+' if self.is_quoted else '*'}{_WHOLLY_QUOTED} *$"
        is_wrapped = pc.match_substring_regex(values, pattern)
        inner = pc.replace_substring(pc.replace_substring_regex(values, pattern, r"\1"), '""', '"')
        return values if self.file.quoted is False else pc.if_else(is_wrapped, inner, values)

    @cached_property
    def _has_doubtful_quotes(self) -> bool:
        """Whether the file is no valid CSV, or is as good a table with its marks as plain text."""
        separators = set()

        def rows(text: IO[str]) -> Iterator[str]:
            for line in filter(str.strip, islice(text, self._lines_above, None)):
                separators.add(line.count(self.separator))
                yield line

        with self._decoded() as text:
            try:
                deque(csv.reader(rows(text), delimiter=self.separator, strict=True), maxlen=0)
            except csv.Error:
                return True
        return len(separators) == 1

    def _refuse_unheaded(self, values: pa.Array, above: int, width: int) -> None:
        if values.buffers()[2].to_pybytes().strip():
            for index, value in enumerate(values.to_pylist()):
                if value.strip():
                    raise InputError(
                        f"{self.file}, row {self.row_number(above + index + 1)}: {value[:60]!r} "
                        f"lies beyond the {width} columns of the header."
                    )

    def _open_quotation(self, row: int, value: str) -> InputError:
        shown = f"{self.file}, row {row}: a quotation mark opens {value.strip()[:60]!r}"
        unquoted = f"{self.file.advice('quoted', False)} if such marks are plain text"
        if value.endswith(_END):
            return InputError(
                f"{shown} and is never closed.\nMend or complete the file, or give {unquoted}."
            )
        return InputError(
            f"{shown}, which seems to swallow rows.\nGive {unquoted}, or "
            f"{self.file.advice('quoted', True)} if this is one value."
        )

    def _ragged(self, row: pyarrow.csv.InvalidRow, width: int) -> InputError:
        place = f"{self.file}, row {row.number + self._rows_above}"
        if row.text.count('"') % 2 or (self.is_quoted and "\n" in row.text.strip()):
            meaning = "are plain text" if self.is_quoted else "enclose values"
            return InputError(
                f"{place}: a quotation mark is not closed in {row.text.strip()[:80]!r}.\n"
                f"Mend the row, or give {self.file.advice('quoted', not self.is_quoted)} if such "
                f"marks {meaning}."
            )
        remedy = "Look for a missing value, a note, or a separator in a value that is not quoted."
        if len(self.opening) > 1 and all(
            len(cells) == width + 1 for cells in [*self.opening.values()][1 : layout.TITLE_ROWS]
        ):
            remedy = (
                f"If each row starts with a row name, give {self.file.advice('row_names', True)}. "
                "If a number has a decimal comma, put it in quotation marks."
            )
        elif f'{self.separator} "' in row.text:
            remedy = "A quoted value must follow its separator at once; remove the space between."
        elif not self.is_quoted and '"' in row.text:
            remedy += f" If values are quoted, give {self.file.advice('quoted', True)}."
        return InputError(
            f"{place}: {row.actual_columns} values {row.text[:120]!r} under "
            f"{row.expected_columns} columns.\n{remedy}"
        )

    def _too_long(self) -> InputError:
        return InputError(
            f"{self.file} has a row beyond the limit of {MAX_ROW:,} characters, or a quotation "
            "mark that is never closed."
        )

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.file} holds NUL bytes, so it is not {self.encoding} text. {FORMATS_READ}\n"
            f"For UTF-16 without its mark, give {self.file.advice('encoding', 'utf-16-le')}."
        )

    @contextmanager
    def _decoded(self) -> Iterator[IO[str]]:
        try:
            with (
                open_bytes(Path(self.file)) as stream,
                io.TextIOWrapper(stream, self.encoding, newline="") as text,
            ):
                yield text
        except UnicodeError as error:
            raise self._misencoded(error) from error

    def _misencoded(self, error: UnicodeError) -> InputError:
        content, at = getattr(error, "object", b""), getattr(error, "start", 0)
        problem = f"{self.file} is not {self.encoding} text.\nName its encoding:"
        if not self._is_utf8:
            return InputError(f"{problem} for example {self.file.advice('encoding', 'utf-8')}.")
        if b"\0" in content:
            return self._not_text()
        line = content[max(at - 30, content.rfind(b"\n", 0, at) + 1) : at + 30].splitlines()[0]
        # Latin-1 gives every byte a character, but lacks the quotation marks of its Windows twin.
        is_windows = "\N{REPLACEMENT CHARACTER}" not in content.decode("cp1252", "replace")
        codec = "cp1252" if is_windows else "latin-1"
        advice = self.file.advice("encoding", codec)
        return InputError(f"{problem} {advice} if {line.decode(codec)!r} reads right.")

    @property
    def _is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def _refuse_garbling(self) -> None:
        """An encoding that was given for another file would turn this one's ü into Ã¼."""
        if self.file.encoding or self._is_utf8:
            return
        with open_bytes(Path(self.file)) as stream:
            blocks = iter(lambda: stream.read(MAX_ROW), b"")
            first = next((block for block in blocks if not block.isascii()), b"\xff")
            first += stream.read(4)
        if (
            "\N{REPLACEMENT CHARACTER}" not in first.decode(errors="replace")[:-1]
            and first != b"\xff"
        ):
            raise InputError(
                f"{self.file} reads as UTF-8, which {self.encoding} would garble.\nGive "
                f"{self.file.advice('encoding', 'utf-8')} as well, or "
                f"{self.file.advice('encoding', self.encoding)} if that is what it is."
            )


class _Blocks(io.RawIOBase):
    """Text as the blocks of UTF-8 that Arrow asks for, followed by `_END`."""

    def __init__(self, text: IO[str]) -> None:
        self._text, self._end = text, _END

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if len(block := self._text.read(MAX_ROW)) < MAX_ROW:
            block, self._end = block + self._end, ""
        return block.encode()


def _trimmed(values: pa.Array) -> pa.Array:
    """Trimming is slow, so it is kept from columns that evidently need none."""
    content = np.frombuffer(values.buffers()[2], np.int8)
    if content.min(initial=127) > ord(" "):  # bytes beyond ASCII are negative here
        return values
    starts = np.frombuffer(values.buffers()[1], np.int32)[values.offset :][: len(values) + 1]
    if content.take(np.r_[starts[:-1], starts[1:] - 1], mode="clip").min() > ord(" "):
        return values
    import pyarrow.compute as pc

    return pc.utf8_trim(values, SPACES)


def _unquoted(cell: str) -> str:
    wrapped = re.fullmatch(_WHOLLY_QUOTED, cell.strip())
    return wrapped[1].replace('""', '"') if wrapped else cell
